package dispatch_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/workpool"
)

// A meter measures the worker time that a tenant gets.
type meter struct{ time, starts atomic.Int64 }

// backlog gives a tenant enough jobs of the given length, over so many keys, to outlast the test.
func backlog(q *dispatch.Queue[task], tenant string, keys int, lasts time.Duration) *meter {
	m := new(meter)
	for i := range 200 {
		j := task{tenant: tenant, key: fmt.Sprint(tenant, i%keys)}
		j.run = func(ctx context.Context) error {
			m.starts.Add(1)
			time.Sleep(lasts)
			m.time.Add(int64(lasts))
			shuffle()
			return q.Add(ctx, j)
		}
		check(q.TryAdd(j))
	}
	return m
}

// shuffle varies the order in which the queue hears of jobs that end at the same time.
func shuffle() {
	for rand.N(2) == 0 {
		runtime.Gosched()
	}
}

func wantEqual(t *testing.T, what string, a, b *atomic.Int64) {
	t.Helper()
	if ratio := float64(a.Load()) / float64(b.Load()); !(ratio > 0.85 && ratio < 1/0.85) {
		t.Errorf("one tenant got %.2f times the %s of the other", ratio, what)
	}
}

func TestTenantsGetEqualTime(t *testing.T) {
	for name, c := range map[string]struct {
		workers int
		cfg     config
	}{
		"on one worker":          {1, config{}},
		"on three":               {3, config{}},
		"on three, with keys":    {3, config{Order: byKey, Limits: limits{{Key: byKey, MaxRunning: 1}}}},
		"at a limit of three":    {8, config{Limits: limits{{MaxRunning: 3}}}},
		"on many":                {8, config{}},
		"with ordered keys":      {8, config{Order: byKey}},
		"with limited keys":      {8, config{Limits: limits{{Key: byKey, MaxRunning: 1}}}},
		"at a limit of one":      {8, config{Limits: limits{{MaxRunning: 1}}}},
		"at a limit of four":     {8, config{Limits: limits{{MaxRunning: 4}}}},
		"at a limit of five":     {8, config{Limits: limits{{MaxRunning: 5}}}},
		"at two limits, one odd": {8, config{Limits: limits{{MaxRunning: 3}, {Key: byKey, MaxRunning: 1}}}},
		"at a limit out of play": {4, config{Limits: limits{{MaxRunning: 8}}}},
		"at two limits":          {8, config{Limits: limits{{Key: byKey, MaxRunning: 1}, {MaxRunning: 4}}}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				c.cfg.Tenant = byTenant
				q, _ := open(t, c.workers, c.cfg)
				long := backlog(q, "long", 100, 20*time.Millisecond)
				time.Sleep(time.Second) // alone, which leaves no debt
				long.time.Store(0)
				short := backlog(q, "short", 10, time.Millisecond)
				time.Sleep(time.Second)
				wantEqual(t, "time", &long.time, &short.time)
			})
		})
	}
}

// Whichever of the jobs that end together is heard of first, neither tenant gets a third start.
func TestJobsThatEndTogetherKeepALimitEvenlyShared(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 8, config{Tenant: byTenant, Limits: limits{{MaxRunning: 4}}})
		var running [2]atomic.Int64
		for i, lasts := range []time.Duration{20 * time.Millisecond, time.Millisecond} {
			j := task{tenant: fmt.Sprint(i)}
			j.run = func(ctx context.Context) error {
				running[i].Add(1)
				time.Sleep(lasts)
				running[i].Add(-1)
				shuffle()
				return q.Add(ctx, j)
			}
			check(q.TryAdd(slices.Repeat([]task{j}, 20)...))
			time.Sleep(40 * time.Millisecond)
		}
		for range 1000 {
			time.Sleep(time.Millisecond)
			if synctest.Wait(); running[0].Load() != 2 || running[1].Load() != 2 {
				t.Fatalf("the tenants run %d and %d jobs, want 2 each", running[0].Load(), running[1].Load())
			}
		}
	})
}

func TestTenantsGetEqualTurnsAtARate(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 8, config{Tenant: byTenant, Limits: limits{{Key: byKey, MaxRunning: 1}, {PerSecond: 100}}})
		long, short := backlog(q, "long", 100, 20*time.Millisecond), backlog(q, "short", 2, time.Millisecond)
		time.Sleep(2 * time.Second)
		wantEqual(t, "turns", &long.starts, &short.starts)
	})
}

func TestTenantWhoseJobsHangGetsNoFurtherWorker(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 8, config{Tenant: byTenant})
		good := backlog(q, "good", 1, time.Millisecond)
		check(q.TryAdd(slices.Repeat([]task{{tenant: "bad", run: hang}}, 100)...))
		time.Sleep(time.Second)
		if got := time.Duration(good.time.Load()); got < 3500*time.Millisecond {
			t.Errorf("the healthy tenant got %v of 8s", got)
		}
	})
}

func TestTenantsThatComeAndGoStarveNoOther(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var q *dispatch.Queue[task]
		var visitors atomic.Int64
		visit := func() {
			_ = q.TryAdd(task{tenant: fmt.Sprint(visitors.Add(1)), size: 1, // fails only as the test ends
				run: func(context.Context) error { time.Sleep(time.Millisecond); return nil }})
		}
		q, _ = open(t, 1, config{Tenant: byTenant, OnDone: func(j task, _ error) {
			if j.size == 1 {
				visit()
			}
		}})
		resident := backlog(q, "resident", 1, time.Millisecond)
		visit()
		visit()
		visit()
		time.Sleep(time.Second)
		if got := resident.starts.Load(); got < 200 {
			t.Errorf("the resident got %d turns, and three visitors at a time got %d", got, visitors.Load())
		}
	})
}

func TestQueueSharesThePoolWithItsOtherTasks(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, pool := openOn(t, workpool.Config{MaxWorkers: 4, QueueSize: 5000}, config{})
		var others meter
		for range 5000 {
			check(pool.Go(func() { time.Sleep(time.Millisecond); others.time.Add(int64(time.Millisecond)) }))
		}
		jobs := backlog(q, "", 1, 2*time.Millisecond)
		time.Sleep(time.Second)
		wantEqual(t, "time", &jobs.time, &others.time)
	})
}

func TestThePastEarnsNeitherCreditNorDebt(t *testing.T) {
	long := task{tenant: "a", run: func(context.Context) error { time.Sleep(5 * time.Second); return nil }}
	for name, past := range map[string]func(*dispatch.Queue[task]){
		"idle while others competed": func(q *dispatch.Queue[task]) {
			for _, tenant := range []string{"b", "c"} {
				j := task{tenant: tenant, run: func(context.Context) error { time.Sleep(100 * time.Millisecond); return nil }}
				check(q.TryAdd(slices.Repeat([]task{j}, 100)...))
			}
			time.Sleep(time.Minute)
		},
		"alone on a long job": func(q *dispatch.Queue[task]) {
			check(q.TryAdd(long))
			time.Sleep(time.Minute)
		},
		"alone on most of a long job": func(q *dispatch.Queue[task]) {
			check(q.TryAdd(long))
			time.Sleep(5*time.Second - time.Millisecond)
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				q, _ := open(t, 1, config{Tenant: byTenant, Retry: dispatch.Retry{Attempts: 2, MinDelay: time.Hour}})
				for _, tenant := range []string{"a", "b"} { // so that neither is forgotten
					check(q.TryAdd(task{tenant: tenant, run: func(context.Context) error { return errScripted }}))
				}
				synctest.Wait()
				past(q)
				a, b := backlog(q, "a", 1, 10*time.Millisecond), backlog(q, "b", 1, 10*time.Millisecond)
				time.Sleep(15 * time.Second)
				wantEqual(t, "time", &a.time, &b.time)
			})
		})
	}
}

func TestTenantThatIsBusyElsewhereKeepsItsTurnAtALimit(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 4, config{Tenant: byTenant, Order: byKey, Limits: limits{{
			Key: func(j task) string { return fmt.Sprint(j.key == "") }, MaxRunning: 1,
		}}})
		check(q.TryAdd(task{tenant: "busy", run: hang}))
		busy, other := backlog(q, "busy", 1, time.Millisecond), backlog(q, "other", 1, time.Millisecond)
		time.Sleep(time.Second)
		wantEqual(t, "time", &busy.time, &other.time)
	})
}

func TestJobsThatALimitHeldBackAreNotOvertaken(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, pool := open(t, 1, config{Limits: limits{{Key: byKey, PerSecond: 1, Burst: 10}}})
		var started record[int]
		add := func(from, to int, key string) {
			for i := from; i < to; i++ {
				check(q.TryAdd(task{key: key, run: func(context.Context) error { started.add(i); return nil }}))
			}
		}
		add(0, 13, "paced")
		synctest.Wait()
		pool.Pause()
		time.Sleep(time.Minute)
		add(13, 16, "paced")
		add(100, 109, "other")
		pool.Resume()
		q.Close()
		got := started.get()
		if paced := slices.DeleteFunc(slices.Clone(got), func(i int) bool { return i >= 100 }); !slices.IsSorted(paced) || got[len(got)-1] < 100 {
			t.Errorf("the jobs started in the order %v", got)
		}
	})
}

func TestStartKeptForATenantWithNoWorkerHoldsUpNoLaterStart(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 3, config{Tenant: byTenant, Limits: limits{{Key: byKey, PerSecond: 1, Burst: 2}}})
		stuck, paced := task{tenant: "stuck", run: hang}, task{tenant: "stuck", key: "paced"}
		check(q.TryAdd(stuck, stuck, paced, paced, paced))
		synctest.Wait()
		var ran atomic.Bool
		check(q.TryAdd(task{tenant: "other", key: "paced", run: func(context.Context) error { ran.Store(true); return nil }}))
		synctest.Wait()
		backlog(q, "busy", 200, 100*time.Millisecond) // always goes before the stuck tenant
		if time.Sleep(3 * time.Second); !ran.Load() {
			t.Errorf("the key has earned a second start, and the job still waits: %+v", q.Stats())
		}
	})
}
