package observe_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/observe"
	"github.com/basin/basin/workpool"
)

func TestHandlerAnswersReadsAtAnyPath(t *testing.T) {
	for _, c := range []struct {
		method, target string
		status         int
		kind, body     string
	}{
		{http.MethodGet, "/", http.StatusOK, "text/html", "function draw"},
		{http.MethodGet, "/a/b/pools", http.StatusOK, "text/html", "function draw"},
		{http.MethodGet, "/a/?format=json", http.StatusOK, "application/json", `"Findings":[]`},
		{http.MethodGet, "/?format=<b>", http.StatusBadRequest, "text/plain", "want html or json"},
		{http.MethodPost, "/?format=json", http.StatusMethodNotAllowed, "text/plain", "read-only"},
	} {
		w := request(new(observe.Registry), c.method, c.target)
		if kind := w.Header().Get("Content-Type"); w.Code != c.status || !strings.HasPrefix(kind, c.kind) || !strings.Contains(w.Body.String(), c.body) {
			t.Errorf("%s %s = %d %s, want %d %s with %q", c.method, c.target, w.Code, kind, c.status, c.kind, c.body)
		}
	}
}

// A countedPool counts how often it is read.
type countedPool struct {
	objpool.Pool[*int]
	reads atomic.Int64
}

func (p *countedPool) Stats() objpool.Stats {
	p.reads.Add(1)
	return p.Pool.Stats()
}

func TestNothingIsReadWhenNobodyLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p countedPool
		look(t, registry(t, &p))
		time.Sleep(time.Hour)
		if n := p.reads.Load(); n != 1 {
			t.Errorf("one look read the pool %d times", n)
		}
	})
}

func chartsOf(v view, panel int) string {
	var charts []string
	for _, c := range v.Page.Panels[panel].Charts {
		charts = append(charts, fmt.Sprintf("%s: %s", c.Title, c.Now))
	}
	return strings.Join(charts, "; ")
}

func TestChartsShowEachKindsFigures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limited, unlimited := workPool(t, workpool.Config{MaxWorkers: 2}), workPool(t, workpool.Config{MaxWorkers: workpool.Unlimited})
		var buffers bufpool.Pool
		reg := registry(t, limited)
		must(t, reg.Add("q", unlimited))
		must(t, reg.Add("r", &buffers))
		look(t, reg)
		for range 5 {
			must(t, limited.Go(hang(t)))
			must(t, unlimited.Go(hang(t)))
		}
		buffers.Get(1 << 20)
		buffers.Put(buffers.Get(1 << 20))
		time.Sleep(time.Second)
		v := look(t, reg)
		for i, want := range []string{
			"Utilisation: 2 of 2; Queue: 3; Finished a second: 0; Shed a second: 0; Failed a second: 0",
			"Running: 5, no limit; Queue: 0; Finished a second: 0; Shed a second: 0; Failed a second: 0",
			"Hit rate: 0%; Not put back: 1; Gets a second: 2; Retained: 1 MiB",
		} {
			if got := chartsOf(v, i); got != want {
				t.Errorf("charts = %q, want %q", got, want)
			}
		}
	})
}

func TestTimingsClaimOnlyWhatTheHistogramKnows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := workPool(t, workpool.Config{MaxWorkers: workpool.Unlimited, Timings: true})
		inner := subPool(t, subPool(t, root, "outer"), "inner")
		reg := registry(t, root)
		for _, c := range []struct {
			tasks int
			each  time.Duration
			want  string
		}{
			{0, 0, "0 panicked"},
			{99, 51 * time.Millisecond, "Wait: mean 0 ns, 99% within 1 µs; Run: mean 51 ms, 99% within 100 ms"},
			{1, 200 * time.Second, "Run: mean 2.05 s, 99% within 100 ms"},
			{1, 200 * time.Second, "Run: mean 4.01 s"},
		} {
			for range c.tasks {
				must(t, inner.Go(func() { time.Sleep(c.each) }))
			}
			must(t, root.Wait(t.Context()))
			panel := look(t, reg).Page.Panels[2]
			if got := strings.Join(panel.Facts, "; "); !strings.HasSuffix(got, c.want) || panel.Depth != 2 {
				t.Errorf("facts = %q at depth %d, want the ending %q at depth 2", got, panel.Depth, c.want)
			}
		}
	})
}

func TestAdaptivePoolShowsItsChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := workPool(t, workpool.Config{MaxWorkers: 64, Adaptive: true})
		for range 100 {
			must(t, p.Go(hang(t)))
		}
		time.Sleep(time.Minute)
		must(t, p.Resize(1))
		v := look(t, registry(t, p))
		changes, notes := v.WorkPools[0].Adjustments, v.Page.Panels[0].Notes
		if len(changes) == 0 || len(notes) == 0 || !strings.HasSuffix(notes[0], changes[len(changes)-1].Reason) {
			t.Errorf("notes = %q, want the last of %+v first", notes, changes)
		}
	})
}
