package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// newAdaptive returns an adaptive pool whose first limit is 2 on every machine.
func newAdaptive(t *testing.T, cfg workpool.Config) *workpool.Pool {
	t.Helper()
	cfg.Adaptive = true
	ceiling := cfg.MaxWorkers
	cfg.MinWorkers, cfg.MaxWorkers = 2, 2
	p := newPool(t, cfg)
	must(t, p.Resize(ceiling))
	return p
}

// keepBusy calls submit over and over on each of n goroutines, until the test
// ends.
func keepBusy(t *testing.T, n int, submit func()) {
	var callers sync.WaitGroup
	for range n {
		callers.Go(func() {
			for t.Context().Err() == nil {
				submit()
			}
		})
	}
	t.Cleanup(callers.Wait)
}

// sleepFor returns a task that sleeps.
func sleepFor(d time.Duration) func() { return func() { time.Sleep(d) } }

// downstream returns a task that holds one of n servers for d.
func downstream(n int, d time.Duration) func() {
	servers := make(chan struct{}, n)
	return func() {
		servers <- struct{}{}
		time.Sleep(d)
		<-servers
	}
}

// rendezvous returns a task that waits until it has been called n times.
func rendezvous(n int) func() {
	var arrived sync.WaitGroup
	arrived.Add(n)
	return func() {
		arrived.Done()
		arrived.Wait()
	}
}

// watchLimit returns the highest limit that p has in the next d.
func watchLimit(p *workpool.Pool, d time.Duration) (peak int) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		peak = max(peak, p.Stats().Limit)
	}
	return peak
}

// wantSettled checks that after 5 s, p gets 90% of the given tasks a second
// with at most twice the given size.
func wantSettled(t *testing.T, p *workpool.Pool, rate float64, size int) {
	t.Helper()
	time.Sleep(5 * time.Second)
	before := p.Stats().Completed
	peak := watchLimit(p, 4*time.Second)
	if got := float64(p.Stats().Completed-before) / 4; got < 0.9*rate || peak > 2*size {
		t.Errorf("%v tasks a second with up to %d workers, want 90%% of %v with at most twice %d\n%s", got, peak, rate, size, adjustments(p))
	}
}

func adjustments(p *workpool.Pool) string {
	var b strings.Builder
	for _, a := range p.Adjustments() {
		fmt.Fprintf(&b, "%s %d → %d: %s\n", a.Time.Format("04:05.000000000"), a.From, a.To, a.Reason)
	}
	return b.String()
}

func TestAdaptiveStartsAtGOMAXPROCSWithinItsBounds(t *testing.T) {
	procs := runtime.GOMAXPROCS(0)
	for _, c := range []struct{ min, max, want int }{
		{0, workpool.Unlimited, procs}, {0, 1, 1}, {procs + 3, procs + 9, procs + 3},
	} {
		p := newPool(t, workpool.Config{Adaptive: true, MinWorkers: c.min, MaxWorkers: c.max})
		wantEqual(t, fmt.Sprintf("%+v: limit", c), p.Stats().Limit, c.want)
	}
}

func TestAdaptiveFindsTheSizeOfADownstream(t *testing.T) {
	for name, queue := range map[string]int{"queue": 16, "blocked submitters": workpool.NoQueue} {
		bubble(t, name, func(t *testing.T) {
			p := newAdaptive(t, workpool.Config{MaxWorkers: 1000, QueueSize: queue})
			task := downstream(12, 20*time.Millisecond)
			keepBusy(t, 1, func() { must(t, p.Go(task)) })
			wantSettled(t, p, 600, 12)
		})
	}
	bubble(t, "sub-pool", func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 1000})
		sub := newSub(t, p, workpool.SubConfig{QueueSize: 16})
		task := downstream(12, 20*time.Millisecond)
		keepBusy(t, 1, func() { must(t, sub.Go(task)) })
		wantSettled(t, p, 600, 12)
	})
	bubble(t, "rejected tasks", func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 1000, QueueSize: workpool.NoQueue, Overflow: workpool.Reject})
		task := downstream(6, 50*time.Millisecond)
		keepBusy(t, 1, func() {
			if p.Go(task) != nil {
				time.Sleep(time.Millisecond)
			}
		})
		wantSettled(t, p, 120, 6)
	})
	bubble(t, "Map", func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 1000})
		task := downstream(12, 20*time.Millisecond)
		keepBusy(t, 1, func() {
			for _, err := range workpool.Map(background, p, slices.Values(make([]int, 6000)), func(context.Context, int) (int, error) {
				task()
				return 0, nil
			}) {
				must(t, err)
			}
		})
		wantSettled(t, p, 600, 12)
	})
}

func TestAdaptiveFindsTheSizeOfADownstreamThatNestedTasksUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 1000})
		task := downstream(12, 40*time.Millisecond)
		keepBusy(t, 40, func() {
			must(t, p.Do(background, func(ctx context.Context) error {
				return p.Do(ctx, func(context.Context) error { task(); return nil })
			}))
		})
		wantSettled(t, p, 2*300, 12) // parents count too
	})
}

// This is the limitation that docs/adaptive.md describes: each pool gains by
// taking the others' places in the downstream's queue.
func TestAdaptivePoolsOutbidEachOtherUnlessTheyShareAParent(t *testing.T) {
	total := func(t *testing.T, pools ...*workpool.Pool) (running int) {
		task := downstream(24, 40*time.Millisecond)
		for _, p := range pools {
			keepBusy(t, 1, func() { must(t, p.Go(task)) })
			time.Sleep(137 * time.Millisecond)
		}
		time.Sleep(15 * time.Second)
		for _, p := range pools {
			running += p.Stats().Running
		}
		return running
	}
	cfg := workpool.Config{MaxWorkers: 256, QueueSize: 16}
	bubble(t, "apart", func(t *testing.T) {
		if n := total(t, newAdaptive(t, cfg), newAdaptive(t, cfg), newAdaptive(t, cfg)); n <= 48 {
			t.Errorf("%d tasks run, so the manual is out of date", n)
		}
	})
	bubble(t, "sub-pools", func(t *testing.T) {
		p, sub := newAdaptive(t, cfg), workpool.SubConfig{QueueSize: 16}
		if n := total(t, newSub(t, p, sub), newSub(t, p, sub), newSub(t, p, sub)); n > 48 {
			t.Errorf("%d tasks run, want at most twice 24\n%s", n, adjustments(p))
		}
	})
}

// concurrency-limits#37
func TestAdaptiveIsNotHeldBackByAMixOfFastAndSlowTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 32, QueueSize: 16})
		fast, slow := sleepFor(2*time.Millisecond), sleepFor(92*time.Millisecond)
		keepBusy(t, 1, func() {
			for _, task := range []func(){fast, fast, fast, slow, fast} {
				must(t, p.Go(task))
			}
		})
		wantSettled(t, p, 32/0.020, 32)
	})
}

// concurrency-limits#137
func TestAdaptiveDoesNotClimbWhileEveryTaskFails(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error": func() error { return context.DeadlineExceeded },
		"panic": func() error { panic(errBoom) },
	} {
		bubble(t, name, func(t *testing.T) {
			p := newAdaptive(t, workpool.Config{MaxWorkers: 1000})
			task := downstream(8, 20*time.Millisecond)
			var outage atomic.Bool
			keepBusy(t, 64, func() {
				_ = p.Do(t.Context(), func(context.Context) error {
					if outage.Load() {
						time.Sleep(time.Second)
						return fail()
					}
					task()
					return nil
				})
			})
			time.Sleep(3 * time.Second)
			before := watchLimit(p, 3*time.Second)
			outage.Store(true)
			if peak := watchLimit(p, 10*time.Minute); peak > before {
				t.Errorf("the limit climbed from %d to %d\n%s", before, peak, adjustments(p))
			}
			outage.Store(false)
			wantSettled(t, p, 400, 8)
		})
	}
}

// dotnet/runtime#46077
func TestAdaptiveGrowsWhenEveryWorkerIsBlocked(t *testing.T) {
	const n = 50
	for name, cfg := range map[string]workpool.Config{
		"queue":              {MaxWorkers: n},
		"blocked submitters": {MaxWorkers: n, QueueSize: workpool.NoQueue},
		"no ceiling":         {MaxWorkers: workpool.Unlimited},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newAdaptive(t, cfg)
			start, task := time.Now(), rendezvous(n)
			for range n {
				must(t, p.Go(task))
			}
			must(t, p.Close()) // it grows while it drains
			if d := time.Since(start); d > 5*time.Second || p.Stats().Limit > 2*n || !strings.Contains(adjustments(p), "every worker is blocked") {
				t.Errorf("took %v\n%s", d, adjustments(p))
			}
		})
	}

	// blockedAmong checks that what other tasks do is not taken for progress.
	blockedAmong := func(t *testing.T, cfg workpool.Config) {
		p := newAdaptive(t, cfg)
		hold(t, p, 3)
		keepBusy(t, 1, func() {
			must(t, p.Go(nothing))
			time.Sleep(time.Millisecond)
		})
		if peak := watchLimit(p, 2*time.Second); peak < 4 {
			t.Errorf("the limit reached only %d", peak)
		}
	}
	bubble(t, "callers run tasks", func(t *testing.T) {
		blockedAmong(t, workpool.Config{MaxWorkers: n, QueueSize: 1, Overflow: workpool.CallerRuns})
	})
	bubble(t, "tasks are dropped", func(t *testing.T) {
		blockedAmong(t, workpool.Config{MaxWorkers: n, MaxQueueDelay: 400 * time.Millisecond})
	})
	bubble(t, "a nested wait needs its slot back", func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: n})
		g := newGate(t)
		must(t, p.Do(background, func(ctx context.Context) error {
			defer g.open()
			return p.Do(ctx, func(context.Context) error {
				must(t, p.Go(g.wait))
				must(t, p.Go(g.wait))
				return nil
			})
		}))
	})
}

func TestAdaptiveComesDownAfterADownstreamHasBlocked(t *testing.T) {
	for name, ceiling := range map[string]int{"from the ceiling": 30, "from where the backlog ended": 1000} {
		bubble(t, name, func(t *testing.T) {
			p := newAdaptive(t, workpool.Config{MaxWorkers: ceiling})
			task := downstream(8, 20*time.Millisecond)
			resume := time.Now().Add(time.Hour)
			var outage atomic.Bool
			keepBusy(t, 50, func() {
				must(t, p.Do(background, func(context.Context) error {
					if outage.Load() {
						time.Sleep(time.Until(resume))
					}
					task()
					return nil
				}))
			})
			time.Sleep(5 * time.Second)
			outage.Store(true)
			time.Sleep(time.Until(resume) - time.Second)
			wantEqual(t, "running in the outage", p.Stats().Running, min(ceiling, 50))
			wantSettled(t, p, 400, 8)
		})
	}
}

func TestAdaptiveIsAsQuickToFreeEachDeadlockAsTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 1000})
		for n := 3; n < 1000; n *= 3 {
			start, task := time.Now(), rendezvous(n)
			for range n {
				must(t, p.Go(task))
			}
			must(t, p.Wait(background))
			if d := time.Since(start); d > 5*time.Second {
				t.Errorf("%d tasks took %v\n%s", n, d, adjustments(p))
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestAdaptiveIgnoresTasksThatMoreSlotsWouldNotStart(t *testing.T) {
	for name, submit := range map[string]func(*testing.T, *workpool.Pool, func()){
		"key": func(t *testing.T, p *workpool.Pool, task func()) {
			keyed := workpool.NewKeyed[int](p)
			for i := range 20 {
				must(t, keyed.Go(i%2, task))
			}
		},
		"sub-pool's limit": func(t *testing.T, p *workpool.Pool, task func()) {
			sub := newSub(t, p, workpool.SubConfig{MaxWorkers: 2, QueueSize: 1})
			for range 3 {
				must(t, sub.Go(task))
			}
			wantErr(t, sub.TryGo(task), workpool.ErrFull)
		},
		"Pause": func(t *testing.T, p *workpool.Pool, task func()) {
			for range 20 {
				must(t, p.Go(task))
			}
			p.Pause()
		},
		"Pause with every slot taken": func(t *testing.T, p *workpool.Pool, task func()) {
			for range 20 {
				must(t, p.Go(task))
			}
			synctest.Wait()
			p.Pause()
		},
		"full key": func(t *testing.T, p *workpool.Pool, task func()) {
			keyed := workpool.NewKeyed[int](p)
			keyed.SetKeyQueue(0)
			must(t, errors.Join(p.Go(task), keyed.Go(0, task)))
			wantErr(t, keyed.TryGo(0, task), workpool.ErrFull)
		},
		"full paused sub-pool": func(t *testing.T, p *workpool.Pool, task func()) {
			must(t, errors.Join(p.Go(task), p.Go(task)))
			sub := newSub(t, p, workpool.SubConfig{QueueSize: workpool.NoQueue})
			sub.Pause()
			wantErr(t, sub.TryGo(task), workpool.ErrFull)
		},
		"a backlog that has started": func(t *testing.T, p *workpool.Pool, task func()) {
			brief := sleepFor(time.Millisecond)
			must(t, errors.Join(p.Go(brief), p.Go(brief), p.Go(task), p.Go(task)))
		},
		"a backlog that was cancelled": func(t *testing.T, p *workpool.Pool, task func()) {
			must(t, errors.Join(p.Go(task), p.Go(task)))
			ctx, cancel := context.WithTimeout(background, time.Millisecond)
			defer cancel()
			wantErr(t, p.Do(ctx, succeed), context.DeadlineExceeded)
			time.Sleep(time.Second)
			must(t, p.Resize(99))
		},
		"paused sub-pool": func(t *testing.T, p *workpool.Pool, task func()) {
			sub := newSub(t, p, workpool.SubConfig{})
			for range 20 {
				must(t, sub.Go(task))
			}
			sub.Pause()
		},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newAdaptive(t, workpool.Config{MaxWorkers: 100})
			submit(t, p, newGate(t).wait)
			// A timer that kept running would take minutes to get through this.
			time.Sleep(10 * 365 * 24 * time.Hour)
			wantEqual(t, "adjustments", adjustments(p), "")
		})
	}
}

func TestAdaptiveRestsAtItsCeilingUntilResized(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 5})
		hold(t, p, 30)
		time.Sleep(10 * 365 * 24 * time.Hour) // as above
		wantLoad(t, p, 5, 25, 0)

		must(t, p.Resize(20))
		wantEqual(t, "limit just after Resize", p.Stats().Limit, 5)
		time.Sleep(time.Minute)
		wantLoad(t, p, 20, 10, 0)

		must(t, p.Resize(3))
		all := p.Adjustments()
		wantEqual(t, "last adjustment", all[len(all)-1], workpool.Adjustment{Time: time.Now(), From: 20, To: 3, Reason: "Resize moved the ceiling"})
		wantEqual(t, "limit", p.Stats().Limit, 3)
	})
}

func TestAdjustmentsAreTheLastFewInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if got := newPool(t, workpool.Config{MaxWorkers: 1}).Adjustments(); got != nil {
			t.Errorf("a fixed pool has adjustments %#v", got)
		}
		p := newAdaptive(t, workpool.Config{MaxWorkers: 100, QueueSize: 4})
		if got := p.Adjustments(); got == nil || len(got) > 0 {
			t.Errorf("a new pool has adjustments %#v", got)
		}
		task := downstream(4, 20*time.Millisecond)
		keepBusy(t, 1, func() { must(t, p.Go(task)) })
		time.Sleep(time.Minute)

		all := p.Adjustments()
		wantEqual(t, "adjustments", len(all), 32)
		for i, a := range all[1:] {
			if a.From != all[i].To || a.From == a.To || !a.Time.After(all[i].Time) || a.Reason == "" {
				t.Errorf("%+v follows %+v", a, all[i])
			}
		}
		wantEqual(t, "limit", p.Stats().Limit, all[31].To)
		if got := newSub(t, p, workpool.SubConfig{}).Adjustments(); got != nil {
			t.Errorf("a sub-pool has adjustments %#v", got)
		}
	})
}

func TestAdaptiveIsTheSameInEveryBubbleHoweverBusyTheProcess(t *testing.T) {
	run := func() (log string) {
		synctest.Test(t, func(t *testing.T) {
			p := newAdaptive(t, workpool.Config{MaxWorkers: 100, QueueSize: workpool.NoQueue})
			task := downstream(6, 50*time.Millisecond)
			keepBusy(t, 1, func() { must(t, p.Go(task)) })
			time.Sleep(3 * time.Second)
			log = adjustments(p)
		})
		return log
	}
	want := run()
	if !strings.Contains(want, "more workers helped") {
		t.Errorf("the pool did not grow:\n%s", want)
	}
	keepBusy(t, 4*runtime.GOMAXPROCS(0), runtime.Gosched)
	for range 3 {
		wantEqual(t, "adjustments", run(), want)
	}
}

// These two run in real time, which only decides how long they take.

func TestAdaptiveGrowsInRealTime(t *testing.T) {
	p := newAdaptive(t, workpool.Config{MaxWorkers: 100})
	task := rendezvous(4)
	for range 4 {
		must(t, p.Go(task))
	}
	must(t, p.Wait(background))
	if got := p.Stats().Limit; got < 4 {
		t.Errorf("limit = %d, want at least 4", got)
	}
}

func TestAdaptiveSeesRunnableGoroutinesPileUp(t *testing.T) {
	if testing.Short() {
		t.Skip("keeps the processors busy for a second")
	}
	keepBusy(t, 8*runtime.GOMAXPROCS(0), func() {})
	p := newAdaptive(t, workpool.Config{MaxWorkers: 100})
	task := rendezvous(p.Stats().Limit + 1)
	for range p.Stats().Limit + 1 {
		must(t, p.Go(task))
	}
	must(t, p.Wait(background))
	if log := adjustments(p); !strings.Contains(log, "waiting for a processor") {
		t.Errorf("the pile went unnoticed:\n%s", log)
	}
}

func TestAdaptiveGrowsOnlyOnceForOneTaskThatWasRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 100, QueueSize: workpool.NoQueue})
		hold(t, p, 2)
		wantErr(t, p.TryGo(nothing), workpool.ErrFull)
		time.Sleep(time.Hour)
		wantEqual(t, "adjustments", len(p.Adjustments()), 1)
	})
}

func TestAdaptiveForgetsARefusalOnceTasksFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 100, QueueSize: workpool.NoQueue})
		hold(t, p, 1)
		brief := hold(t, p, 1)
		wantErr(t, p.TryGo(nothing), workpool.ErrFull)
		brief.open()
		synctest.Wait()
		hold(t, p, 1)
		time.Sleep(time.Hour)
		wantEqual(t, "adjustments", adjustments(p), "")
	})
}

func TestAdaptiveGrowsForASubPoolThatRefusesTasksForWantOfItsSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 100})
		sub := newSub(t, p, workpool.SubConfig{QueueSize: workpool.NoQueue})
		hold(t, sub, 2)
		wantErr(t, sub.TryGo(nothing), workpool.ErrFull)
		time.Sleep(time.Hour)
		must(t, sub.TryGo(nothing))
	})
}
