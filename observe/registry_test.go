package observe_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/connpool"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/observe"
	"github.com/basin/basin/slab"
	"github.com/basin/basin/workpool"
)

func TestAddRefusesWhatItCannotReport(t *testing.T) {
	reg := registry(t, new(bufpool.Pool))
	for _, c := range []struct {
		name string
		pool any
		want string
	}{
		{"", new(bufpool.Pool), "name is empty"},
		{"a\xff", new(bufpool.Pool), "not valid UTF-8"},
		{"p", objpool.Of[int](), `"p" is taken`},
		{"x", nil, "want a pointer to the Pool"},
		{"x", new(sync.Pool), "is a *sync.Pool, want"},
		{"x", new(slab.Slab[int]), "want a pointer to the Pool"},
		{"x", (*workpool.Pool)(nil), "nil *workpool.Pool"},
		{"x", (*connpool.Pool[int])(nil), "nil *connpool.Pool[int]"},
		{"x", (*objpool.Pool[int])(nil), "nil *objpool.Pool[int]"},
		{"x", (*sql.DB)(nil), "nil *sql.DB"},
		{"x", observe.ConnFunc(nil), "nil observe.ConnFunc"},
		{"x", (*observe.Transport)(nil), "nil *observe.Transport"},
		{"x", new(http.Transport), "or observe.Transport"},
		{"x", (*bufpool.Pool)(nil), "nil *bufpool.Pool"},
	} {
		if err := reg.Add(c.name, c.pool); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Add(%q, %T) = %v, want an error with %q", c.name, c.pool, err, c.want)
		}
	}
	if s := reg.Snapshot(); len(s.BufPools) != 1 || len(s.WorkPools)+len(s.ConnPools)+len(s.ObjPools) != 0 {
		t.Errorf("the refusals changed the registry: %+v", s)
	}
}

func TestSnapshotHoldsEveryKindInOrderOfName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		work, conns := workPool(t, workpool.Config{MaxWorkers: 3}), connPool(t, connpool.Config[int]{MaxOpen: 2})
		objects, buffers := objpool.Of[int](), new(bufpool.Pool)
		var reg observe.Registry
		for name, pool := range map[string]any{"w": work, "c": conns, "o": objects, "b2": new(bufpool.Pool), "b1": buffers} {
			must(t, reg.Add(name, pool))
		}
		must(t, work.Go(func() {}))
		_, err := conns.Acquire(t.Context())
		must(t, err)
		objects.Get()
		buffers.Put(buffers.Get(1024))
		synctest.Wait()

		s := reg.Snapshot()
		if got, want := s.WorkPools[0].Work, (observe.Work{Stats: work.Stats()}); got != want || got.Completed != 1 {
			t.Errorf("workpool = %+v, want %+v", got, want)
		}
		if got, want := s.ConnPools[0], (observe.ConnPool{Name: "c", Stats: conns.Stats()}); got != want {
			t.Errorf("connpool = %+v, want %+v", got, want)
		}
		if got, want := s.ObjPools[0], (observe.ObjPool{Name: "o", Stats: objects.Stats()}); got != want {
			t.Errorf("objpool = %+v, want %+v", got, want)
		}
		if want := []observe.BufPool{{Name: "b1", Stats: buffers.Stats()}, {Name: "b2"}}; !slices.Equal(s.BufPools, want) {
			t.Errorf("bufpools = %+v, want %+v", s.BufPools, want)
		}
	})
}

func TestHistogramsAreCumulative(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := workPool(t, workpool.Config{MaxWorkers: 3, Timings: true})
		for _, d := range []time.Duration{time.Millisecond, time.Second, time.Hour} {
			must(t, p.Go(func() { time.Sleep(d) }))
		}
		must(t, p.Wait(t.Context()))
		run := registry(t, p).Snapshot().WorkPools[0].Run
		if run.Count != 3 || run.Seconds < 3601 || run.Seconds > 3601.002 {
			t.Errorf("Count, Seconds = %d, %v; want 3, 3601.001", run.Count, run.Seconds)
		}
		for _, want := range []observe.Bucket{{Max: 500 * time.Microsecond}, {Max: time.Millisecond, Count: 1}, {Max: 100 * time.Second, Count: 2}} {
			if !slices.Contains(run.Buckets, want) {
				t.Errorf("no bucket %v in %v", want, run.Buckets)
			}
		}
	})
}

func TestRemoveFreesTheNameAndThePool(t *testing.T) {
	p := objpool.Of[int]()
	reg, gone := registry(t, p), weak.Make(p)
	look(t, reg)
	reg.Remove("p")
	reg.Remove("never added")
	runtime.GC()
	if gone.Value() != nil {
		t.Error("the pool is still reachable")
	}
	must(t, reg.Add("p", new(bufpool.Pool)))
	if s := reg.Snapshot(); len(s.ObjPools) != 0 || len(s.BufPools) != 1 {
		t.Errorf("snapshot = %+v, want only the new pool", s)
	}
}

func wantSubs(t *testing.T, reg *observe.Registry, want ...string) {
	t.Helper()
	var got []string
	for _, sub := range reg.Snapshot().WorkPools[0].Subs {
		got = append(got, fmt.Sprintf("%s %d %d", sub.Path, sub.Depth, sub.Accepted))
	}
	if !slices.Equal(got, want) {
		t.Errorf("path, depth and tasks = %q, want %q", got, want)
	}
}

func TestEverySubPoolHasItsOwnPath(t *testing.T) {
	root := workPool(t, workpool.Config{MaxWorkers: 1})
	a := subPool(t, root, "a")
	must(t, subPool(t, a, "b").Go(func() {}))
	subPool(t, a, "")
	for _, name := range []string{"a/b", "a", "a#2", "", "", "x\xff", "x\xfe"} {
		subPool(t, root, name)
	}
	wantSubs(t, registry(t, root), "a 1 1", "a/b 2 1", "a/#1 2 0",
		"a/b#2 1 0", "a#2 1 0", "a#2#2 1 0", "#1 1 0", "#2 1 0", "x\uFFFD 1 0", "x\uFFFD#2 1 0")
}

func TestSubPoolKeepsItsPathWhenANamesakeCloses(t *testing.T) {
	root := workPool(t, workpool.Config{MaxWorkers: 1})
	first, second := subPool(t, root, "t"), subPool(t, root, "t")
	must(t, second.Go(func() {}))
	reg := registry(t, root)
	wantSubs(t, reg, "t 1 0", "t#2 1 1")
	must(t, first.Close())
	wantSubs(t, reg, "t#2 1 1")
	subPool(t, root, "t")
	wantSubs(t, reg, "t#2 1 1", "t 1 0")
}

func TestRegistryIsSafeWhilePoolsComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := workPool(t, workpool.Config{MaxWorkers: 2, Timings: true})
		reg := registry(t, root)
		var wg sync.WaitGroup
		for i := range 4 {
			wg.Go(func() {
				for range 25 {
					sub, name := subPool(t, root, "same"), fmt.Sprint(i)
					must(t, sub.Go(func() {}))
					must(t, reg.Add(name, new(bufpool.Pool)))
					seen := make(map[string]bool)
					for _, s := range look(t, reg).WorkPools[0].Subs {
						if seen[s.Path] {
							t.Errorf("two sub-pools are called %q", s.Path)
						}
						seen[s.Path] = true
					}
					reg.Remove(name)
					must(t, sub.Close())
				}
			})
		}
		wg.Wait()
	})
}

// With thousands of sub-pools, a collection that a snapshot starts costs more than the snapshot.
func TestFirstSnapshotAllocatesLittle(t *testing.T) {
	const subs, most = 1000, 3300
	pool, err := workpool.New(workpool.Config{MaxWorkers: 1, Timings: true})
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	for range subs {
		if _, err := pool.Sub(workpool.SubConfig{}); err != nil {
			t.Fatal(err)
		}
	}
	var reg observe.Registry
	if err := reg.Add("jobs", pool); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	reg.Snapshot()
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / subs; each > most {
		t.Errorf("it allocated %d bytes a sub-pool, want at most %d", each, most)
	}
}
