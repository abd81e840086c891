package basinexpvar_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"expvar"
	"strings"
	"testing"
	"time"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/observe"
	"github.com/basin/basin/observe/basinexpvar"
	"github.com/basin/basin/workpool"
)

func TestPublishRefusesATakenNameAndNoRegistry(t *testing.T) {
	if err := basinexpvar.Publish("memstats", new(observe.Registry)); err == nil || !strings.Contains(err.Error(), `"memstats" is taken`) {
		t.Errorf("for a taken name, Publish = %v", err)
	}
	if err := basinexpvar.Publish("none", nil); err == nil || expvar.Get("none") != nil {
		t.Errorf("for no registry, Publish = %v", err)
	}
}

func TestValuesAreAddressedByName(t *testing.T) {
	work, err1 := workpool.New(workpool.Config{MaxWorkers: workpool.Unlimited, Timings: true})
	conns, err2 := connpool.New(connpool.Config[int]{MaxOpen: 5, Dial: func(context.Context) (int, error) { return 0, nil }})
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	defer work.Close()
	defer conns.Close()
	sub, err := work.Sub(workpool.SubConfig{Name: "s\xff", MaxWorkers: 2})
	if err != nil {
		t.Fatal(err)
	}
	rows, err1 := workpool.NewBatcher(work, workpool.BatchConfig[int]{MaxItems: 9, MaxDelay: time.Hour, Flush: func(context.Context, []int) error { return nil }})
	jobs, err2 := dispatch.New(work, dispatch.Config[int]{MaxPending: workpool.Unlimited, Run: func(context.Context, int) error { return nil }})
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	defer jobs.Close()
	objects := objpool.Of[int]()
	objects.Get()

	var reg observe.Registry
	name := rand.Text() // expvar keeps it, and the test may be repeated
	err = errors.Join(basinexpvar.Publish(name, &reg), reg.Add("w\"\n", work), reg.Add("c", conns), reg.Add("o", objects),
		reg.Add("b", rows), reg.Add("q", jobs), reg.Add("h", observe.NewTransport(nil)),
		sub.Go(func() {}), work.Wait(t.Context()), rows.Add(t.Context(), 1))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"WorkPools.w\"\n.Limit":              "null",
		"WorkPools.w\"\n.Completed":          "1",
		"WorkPools.w\"\n.Run.Count":          "1",
		"WorkPools.w\"\n.Subs.s\uFFFD.Limit": "2",
		"WorkPools.w\"\n.Subs.s\uFFFD.Depth": "1",
		"ConnPools.c.Limit":                  "5",
		"ConnPools.h.Limit":                  "null",
		"Batchers.b.Pending":                 "1",
		"Queues.q.MaxPending":                "null",
		"ObjPools.o.Misses":                  "1",
		"BufPools":                           "{}",
	} {
		value := json.RawMessage(expvar.Get(name).String())
		for key := range strings.SplitSeq(path, ".") {
			var object map[string]json.RawMessage
			if err := json.Unmarshal(value, &object); err != nil {
				t.Fatalf("%q, before %q: %v", path, key, err)
			}
			value = object[key]
		}
		if string(value) != want {
			t.Errorf("%q = %s, want %s", path, value, want)
		}
	}
}
