package observe_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/workpool"
)

// queue returns one that drops its jobs when the test ends.
func queue(t *testing.T, pool *workpool.Pool, cfg dispatch.Config[int]) *dispatch.Queue[int] {
	t.Helper()
	cfg.OnDone = func(int, error) {}
	q, err := dispatch.New(pool, cfg)
	must(t, err)
	t.Cleanup(func() { _ = q.Shutdown(t.Context()) })
	return q
}

// jobs offers one at each tick to a queue on two workers. Each attempt takes
// length, and then returns what result does.
func jobs(cfg dispatch.Config[int], length time.Duration, result func(attempt int) error) scenario {
	return func(t *testing.T) (any, func(int)) {
		cfg.Run = func(ctx context.Context, _ int) error { hold(t, length); return result(dispatch.Attempt(ctx)) }
		q := queue(t, workPool(t, workpool.Config{MaxWorkers: 2}), cfg)
		return q, func(i int) { _ = q.TryAdd(i) } // some are refused
	}
}

func succeed(int) error { return nil }

func TestFindingsSayWhatJobsWaitFor(t *testing.T) {
	type config = dispatch.Config[int]
	slowly := []dispatch.Limit[int]{{PerSecond: 2}}
	retry := dispatch.Retry{Attempts: 2, MinDelay: 15 * time.Second, MaxDelay: 15 * time.Second}
	checkFindings(t, []story{
		{"a sound queue", ``, jobs(config{}, 150*time.Millisecond, succeed)},
		{"waiting for a rate", ``, jobs(config{Limits: slowly}, 0, succeed)},
		{"waiting for retries that succeed", ``, jobs(config{Retry: retry}, 150*time.Millisecond/2, func(attempt int) error {
			if attempt == 1 {
				return errBroken
			}
			return nil
		})},
		{"too few workers", `saturated : Saturated for 39 s: 2 jobs running, 31\d waiting for a worker\. Each second, 2 end\. .*MaxWorkers.*`,
			jobs(config{}, 990*time.Millisecond, succeed)},
		{"full, for a rate", `saturated : Out of room: \d+ of \d+ jobs \(\d+%\) refused within \d+ s\. .*PerSecond.*`,
			jobs(config{Limits: slowly, MaxPending: 20}, 0, succeed)},
		{"Add waits for a rate", `saturated : .*waiting for a PerSecond\. Each second, 2 end, and Add keeps \d+ callers waiting for room\. .*PerSecond.*`,
			func(t *testing.T) (any, func(int)) {
				p, _ := jobs(config{Limits: slowly, MaxPending: 20}, 0, succeed)(t)
				return p, func(i int) { go func() { _ = p.(*dispatch.Queue[int]).Add(t.Context(), i) }() }
			}},
		{"blocked jobs", `stuck : Stuck for 39 s: no job has ended, with 1 job running, 399 waiting for a MaxRunning\. .*TaskTimeout.*`,
			jobs(config{Limits: []dispatch.Limit[int]{{MaxRunning: 1}}}, time.Hour, succeed)},
		{"every job fails", `failing : 400 of 400 jobs \(100%\) failed for good within 40 s\. .*`, jobs(config{}, 0, func(int) error { return errBroken })},
		{"panics", `failing : 400 jobs panicked within 40 s\. .*`, jobs(config{}, 0, func(int) error { panic("oops") })},
		{"stopped with jobs pending", `failing : The queue stopped, and dropped \d+ jobs within 1 s\. .*Shutdown.*`, func(t *testing.T) (any, func(int)) {
			p, add := jobs(config{Limits: slowly}, 0, succeed)(t)
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			return p, func(i int) {
				if add(i); i == 395 {
					_ = p.(*dispatch.Queue[int]).Shutdown(ended) // reports the drops
				}
			}
		}},
	})
}

func TestAQueuesKeysNeverBecomeNames(t *testing.T) {
	pool := workPool(t, workpool.Config{MaxWorkers: 1})
	pool.Pause()
	key := func(i int) string { return fmt.Sprint("secret", i) }
	q := queue(t, pool, dispatch.Config[int]{Run: func(context.Context, int) error { return nil },
		Tenant: key, Order: key, Limits: []dispatch.Limit[int]{{Key: key, MaxRunning: 1}}})
	for i := range 1000 {
		must(t, q.TryAdd(i))
	}
	reg := registry(t, q)
	must(t, reg.Add("pool", pool))
	v := look(t, reg)
	text, err := json.Marshal(v)
	must(t, err)
	if got := v.Queues[0]; got.Stats != q.Stats() || got.Tenants != 1000 || len(v.Page.Panels) > 3 || strings.Contains(string(text), "secret") {
		t.Errorf("got %s", text)
	}
}

func TestAQueueIsAsPatientAsItsPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := workPool(t, workpool.Config{MaxWorkers: 2, StuckAfter: time.Minute, OnStuck: func(workpool.Stuck) {}})
		q := queue(t, pool, dispatch.Config[int]{Run: func(context.Context, int) error { hang(t)(); return nil }, Limits: []dispatch.Limit[int]{{MaxRunning: 1}}})
		must(t, q.TryAdd(1, 2))
		synctest.Wait()
		reg := registry(t, q)
		must(t, reg.Add("pool", pool))
		for second := range 62 {
			if found := look(t, reg).Findings; (len(found) > 0) != (second >= 60) {
				t.Fatalf("after %d s the findings are %+v", second, found)
			}
			time.Sleep(time.Second)
		}
	})
}
