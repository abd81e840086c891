package workpool_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

func TestAdaptiveIsNotDisturbedByACeilingThatMovesFarAboveIt(t *testing.T) {
	for _, every := range []time.Duration{100 * time.Millisecond, 300 * time.Millisecond} {
		bubble(t, every.String(), func(t *testing.T) {
			p := newAdaptive(t, workpool.Config{MaxWorkers: 1000, QueueSize: 16})
			task := downstream(12, 20*time.Millisecond)
			keepBusy(t, 1, func() { must(t, p.Go(task)) })
			keepBusy(t, 1, func() {
				for _, ceiling := range []int{900, 1000} {
					must(t, p.Resize(ceiling))
					time.Sleep(every)
				}
			})
			wantSettled(t, p, 600, 12)
		})
	}
}

func TestAdaptiveNoticesANestedWaitThatEndsWhenNothingElseHappens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 50})
		g := newGate(t)
		must(t, p.Submit(background, func(ctx context.Context) {
			defer g.open()
			child := func(context.Context) (int, error) { g.wait(); return 0, nil }
			workpool.Async(ctx, p, child)
			soon, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, err := workpool.Async(ctx, p, child).Wait(soon)
			wantErr(t, err, context.DeadlineExceeded)
		}))
		time.Sleep(time.Minute)
		wantEqual(t, "completed", p.Stats().Completed, 3)
	})
}

func TestAdaptiveDoesNotMeasureAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 1000, QueueSize: 16})
		task := downstream(12, 20*time.Millisecond)
		keepBusy(t, 1, func() { must(t, p.Go(task)) })
		for range 30 {
			time.Sleep(170 * time.Millisecond)
			p.Pause()
			time.Sleep(time.Hour)
			p.Resume()
		}
		if limit := p.Stats().Limit; limit < 10 || limit > 24 {
			t.Errorf("limit = %d, want about 12\n%s", limit, adjustments(p))
		}
	})
}

func TestAdaptiveDoesNotTakeACancelledInlineTaskForProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 50, QueueSize: 1, Overflow: workpool.CallerRuns})
		hold(t, p, 3)
		cancelled, cancel := context.WithCancel(background)
		cancel()
		keepBusy(t, 1, func() {
			g, _ := p.Group(background)
			g.Submit(cancelled, func(context.Context) error { return nil })
			wantErr(t, g.Wait(), context.Canceled)
			time.Sleep(time.Millisecond)
		})
		time.Sleep(2 * time.Second)
		if log := adjustments(p); !strings.Contains(log, "every worker is blocked") {
			t.Errorf("the pool did not grow:\n%s", log)
		}
	})
}

func TestAdaptiveSaysWhenFewerWorkersEndedTheFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1000, Adaptive: true})
		var most, inside atomic.Int64 // the downstream fails with more than most inside
		most.Store(1000)
		keepBusy(t, 100, func() {
			_ = p.Do(background, func(context.Context) error {
				defer inside.Add(-1)
				crowded := inside.Add(1) > most.Load()
				time.Sleep(20 * time.Millisecond)
				if crowded || inside.Load() > most.Load() {
					return errBoom
				}
				return nil
			})
		})
		must(t, p.Resize(64))
		time.Sleep(5 * time.Second)
		most.Store(5)
		time.Sleep(4 * time.Second)
		if log := adjustments(p); !strings.Contains(log, "tasks succeed again") {
			t.Errorf("no reason says that the failures ended:\n%s", log)
		}
	})
}

// Random calls, at moments that coincide with the controller's, must keep the
// limit within its bounds and leave no task waiting for ever.
func TestAdaptiveUnderRandomControl(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			p := newAdaptive(t, workpool.Config{MaxWorkers: 64, QueueSize: workpool.Unlimited})
			pools := []*workpool.Pool{p, newSub(t, p, workpool.SubConfig{}), newSub(t, p, workpool.SubConfig{MaxWorkers: 3})}
			ceiling := 64
			for range 100 {
				q, d := pools[r.IntN(len(pools))], time.Duration(r.IntN(80))*time.Millisecond
				switch r.IntN(8) {
				case 0:
					ceiling = 1 + r.IntN(64)
					must(t, p.Resize(ceiling))
				case 1:
					q.Pause()
				case 2, 3:
					q.Resume()
				case 4:
					must(t, q.Go(func() { panic(errBoom) }))
				default:
					for range r.IntN(20) {
						must(t, q.Submit(background, func(ctx context.Context) {
							must(t, p.Do(ctx, func(context.Context) error { time.Sleep(d); return nil }))
						}))
					}
				}
				time.Sleep(time.Duration(r.IntN(10)) * (5*time.Millisecond + 1))
				if limit := p.Stats().Limit; limit < min(2, ceiling) || limit > ceiling {
					t.Errorf("seed %d: limit = %d under a ceiling of %d\n%s", seed, limit, ceiling, adjustments(p))
				}
			}

			// Whatever state that has left, it must still free a deadlock.
			must(t, p.Resize(100))
			task := rendezvous(100)
			for range 100 {
				must(t, p.Go(task))
			}
			must(t, p.Close())
		})
	}
}

// The controller waits its turn behind a pile, so it may be slow to end.
func TestAdaptiveLeavesNoGoroutineBehindAPile(t *testing.T) {
	if testing.Short() {
		t.Skip("keeps the processors busy")
	}
	keepBusy(t, 8*runtime.GOMAXPROCS(0), runtime.Gosched)
	buf := make([]byte, 1<<20)
	looking := func() bool {
		return strings.Contains(string(buf[:runtime.Stack(buf, true)]), "(*PileGauge).Look")
	}
	for range 5 {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Adaptive: true})
		g := newGate(t)
		for ceiling := 2; !looking(); ceiling++ {
			// With a backlog, and room to grow, it keeps looking.
			must(t, p.Resize(ceiling))
			for p.Stats().Queued == 0 {
				must(t, p.Go(g.wait))
			}
			runtime.Gosched()
		}
		g.open()
		must(t, p.Close())
		if looking() {
			t.Fatal("the controller is still running after Close")
		}
	}
}

func TestAdaptiveDoesNotTakeATaskThatItsCallerRanForProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newAdaptive(t, workpool.Config{MaxWorkers: 50, QueueSize: 1, Overflow: workpool.CallerRuns})
		hold(t, p, 3)
		time.Sleep(200 * time.Millisecond)
		must(t, p.Go(nothing))
		time.Sleep(500 * time.Millisecond)
		if log := adjustments(p); !strings.Contains(log, "every worker is blocked") {
			t.Errorf("the pool did not see that it was blocked:\n%s", log)
		}
	})
}

func TestAdaptiveGoesBackToItsLimitWhenTheFirstTaskOfAStallEnds(t *testing.T) {
	// stall returns what ends one task.
	run := func(name string, ceiling int, stall func(*testing.T, *workpool.Pool) func()) {
		bubble(t, name, func(t *testing.T) {
			p := newAdaptive(t, workpool.Config{MaxWorkers: ceiling})
			task := downstream(2, 100*time.Millisecond)
			for range 400 {
				must(t, p.Go(task))
			}
			must(t, p.Wait(background))
			end := stall(t, p)
			time.Sleep(time.Minute)
			grown := p.Stats().Limit
			end()
			if time.Sleep(2 * time.Second); p.Stats().Limit >= grown {
				t.Errorf("the limit stayed up:\n%s", adjustments(p))
			}
		})
	}
	run("a Do with no backlog behind it", 100, func(t *testing.T, p *workpool.Pool) func() {
		first := newGate(t)
		go func() { must(t, p.Do(background, func(context.Context) error { first.wait(); return nil })) }()
		synctest.Wait()
		hold(t, p, 15)
		return first.open
	})
	for _, way := range feedNames {
		run(way, 16, func(t *testing.T, p *workpool.Pool) func() {
			submit, busy := feeds(t, p)[way], newGate(t)
			for range 30 {
				submit(busy.wait)
			}
			return busy.releaseOne
		})
	}
}
