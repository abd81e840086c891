package workpool_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// These are scenes in which two of the pool's features meet.

func TestATaskThatShutsItsOwnPoolDownKeepsTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, OnDrop: func(context.Context, error) {}})
		var m meter
		_ = p.Do(background, func(context.Context) error {
			for range 100 {
				must(t, p.Go(func() { m.enter(); time.Sleep(time.Second); m.leave() }))
			}
			ctx, cancel := context.WithTimeout(background, 5*time.Second)
			defer cancel()
			return p.Shutdown(ctx)
		})
		p.Close()
		if m.peak.Load() > 2 {
			t.Errorf("peak %d, limit 2", m.peak.Load())
		}
	})
}

// Needs -race.
func TestADroppedDoSharesNothingWithItsReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, MaxQueueDelay: time.Second, OnDrop: func(context.Context, error) { time.Sleep(time.Second) }})
		hold(t, p, 1)
		for range 50 {
			wantErr(t, p.Do(background, func(context.Context) error { return nil }), workpool.ErrStale)
		}
	})
}

func TestAGuestBesideItsTaskMovesInOnceThatWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		gate := newGate(t)
		must(t, p.Go(func() {
			f := workpool.Async(background, p, func(context.Context) (int, error) { gate.wait(); return 0, nil })
			f.Done()
			_, _ = f.Wait(background)
		}))
		synctest.Wait()
		must(t, p.Resize(2))
		var ran atomic.Bool
		must(t, p.Go(func() { ran.Store(true) }))
		synctest.Wait()
		wantEqual(t, "second task ran", ran.Load(), true)
	})
}

func TestADoThatDisplacesATaskHoldsNoSlotWhileOnDropRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1, Overflow: workpool.DropOldest, OnDrop: func(context.Context, error) { time.Sleep(time.Minute) }})
		gate := hold(t, p, 1)
		must(t, p.Go(nothing))
		done := inBackground(func() error { return p.Do(background, func(context.Context) error { return nil }) })
		gate.open()
		synctest.Wait()
		var ran atomic.Bool
		must(t, p.Go(func() { ran.Store(true) }))
		synctest.Wait()
		if !ran.Load() {
			t.Errorf("nothing runs while OnDrop does: %+v", p.Stats())
		}
		must(t, <-done)
	})
}

func TestWaitsThatEndEarlyDoNotRatchetThePoolOverItsLimit(t *testing.T) {
	bubble(t, "batcher", func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		var m meter
		rng, mu := rand.New(rand.NewPCG(1, 2)), sync.Mutex{}
		b, _ := workpool.NewBatcher(p, workpool.BatchConfig[int]{MaxItems: 100, MaxDelay: time.Second, Flush: func(context.Context, []int) error {
			m.enter()
			defer m.leave()
			mu.Lock()
			d := time.Duration(1+rng.IntN(100)) * time.Millisecond
			mu.Unlock()
			time.Sleep(d)
			return nil
		}})
		for range 4 {
			_ = p.Go(func() {
				for i := range 5000 {
					_ = b.Add(background, i)
					time.Sleep(time.Microsecond)
				}
			})
		}
		_ = p.Wait(background)
		b.Close()
		if m.peak.Load() > 8 {
			t.Errorf("%d flushes at once, limit 4", m.peak.Load())
		}
	})
	bubble(t, "poll", func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		s := newSub(t, p, workpool.SubConfig{})
		var m meter
		_ = p.Do(background, func(ctx context.Context) error {
			for range 100 {
				_ = s.Go(func() { m.enter(); time.Sleep(time.Minute); m.leave() })
			}
			for {
				tick, cancel := context.WithTimeout(ctx, time.Second)
				err := s.Wait(tick)
				cancel()
				if err == nil {
					return nil
				}
			}
		})
		if m.peak.Load() > 3 {
			t.Errorf("%d at once, limit 2", m.peak.Load())
		}
	})
}

func TestATimeoutThatPrecedesACancellationIsTheError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, TaskTimeout: time.Second})
		ctx, cancel := context.WithCancel(background)
		time.AfterFunc(2*time.Second, cancel)
		err := p.Do(ctx, func(ctx context.Context) error { time.Sleep(3 * time.Second); return ctx.Err() })
		wantErr(t, err, context.DeadlineExceeded)
		wantEqual(t, "TimedOut", p.Stats().TimedOut, 1)
	})
}

func TestTaskTimeoutKeepsTheCauseOfAnEarlierDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, TaskTimeout: time.Hour})
		lost := 0
		for range 100 {
			ctx, cancel := context.WithTimeoutCause(background, time.Second, errBoom)
			if err := p.Do(ctx, func(ctx context.Context) error { <-ctx.Done(); return context.Cause(ctx) }); !errors.Is(err, errBoom) {
				lost++
			}
			cancel()
		}
		wantEqual(t, "causes lost", lost, 0)
	})
}

func TestWhatIsNestedInAGroupsTaskIsNotHeldBackByItsLimit(t *testing.T) {
	for _, late := range []string{"child", "parent"} {
		bubble(t, late, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 8})
			ctx, cancel := context.WithTimeout(background, time.Hour)
			defer cancel()
			g, gctx := p.Group(ctx)
			g.SetLimit(1)
			g.Go(func() error {
				in, _ := p.Group(gctx)
				in.Go(func() error {
					if late == "child" {
						time.Sleep(time.Second)
					}
					g.Go(func() error { return nil })
					return nil
				})
				if late == "parent" {
					time.Sleep(time.Second)
				}
				return in.Wait()
			})
			must(t, g.Wait())
		})
	}
}

// A group's task, run from within Wait or not, submits to the closing sub-pool of its waiter.
func TestADrainingPoolTakesWorkThatIsNestedInItsTasks(t *testing.T) {
	for _, how := range []string{"inline", "worker"} {
		bubble(t, how, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: map[string]int{"inline": 1, "worker": 8}[how]})
			s := newSub(t, p, workpool.SubConfig{})
			_ = s.Submit(background, func(ctx context.Context) {
				time.Sleep(time.Second)
				g, _ := p.Group(ctx)
				g.Submit(ctx, func(ctx context.Context) error {
					time.Sleep(time.Second)
					return s.Do(ctx, func(context.Context) error { return nil })
				})
				time.Sleep(time.Millisecond)
				must(t, g.Wait())
			})
			s.Close()
		})
	}
}

func TestOnDropMayCallDoForATaskThatADoDisplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *workpool.Pool
		var fallback error
		var once atomic.Bool
		p = newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1, Overflow: workpool.DropOldest, OnDrop: func(context.Context, error) {
			if !once.Swap(true) {
				time.Sleep(2 * time.Second)
				ctx, cancel := context.WithTimeout(background, time.Hour)
				defer cancel()
				fallback = p.Do(ctx, func(context.Context) error { return nil })
			}
		}})
		must(t, p.Go(func() { time.Sleep(time.Second) }))
		synctest.Wait()
		must(t, p.Go(nothing))
		must(t, p.Do(background, func(context.Context) error { return nil }))
		must(t, fallback)
	})
}

// The errgroup idiom of waiting on another goroutine, in tasks that capture one context.
func TestAGoroutinesWaitForAGroupIsThatOfTheTaskThatMadeIt(t *testing.T) {
	for _, name := range []string{"background", "captured"} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1})
			outer, cancel := context.WithTimeout(background, time.Hour)
			defer cancel()
			must(t, p.Do(outer, func(ctx context.Context) error {
				if name == "background" {
					ctx = outer
				}
				var walk func(depth int) error
				walk = func(depth int) error {
					if depth == 0 {
						return nil
					}
					g, _ := p.Group(ctx)
					g.Go(func() error { return walk(depth - 1) })
					done := make(chan error)
					go func() { done <- g.Wait() }()
					return <-done
				}
				return walk(2)
			}))
		})
	}
}

func TestOnPanicMayWaitForThePoolAfterATaskThatItsCallerRan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *workpool.Pool
		var paged error
		p = newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.CallerRuns, OnPanic: func(context.Context, *workpool.PanicError) {
			ctx, cancel := context.WithTimeout(background, time.Hour)
			defer cancel()
			paged = p.Subs()[0].Do(ctx, func(context.Context) error { return nil })
		}})
		newSub(t, p, workpool.SubConfig{})
		must(t, p.Do(background, func(context.Context) error { return p.Go(func() { panic("x") }) }))
		must(t, paged)
	})
}

func TestOnePoolsDropsAreNotReportedBehindAnothers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var db *workpool.Pool
		var errs journal[error]
		p := newPool(t, workpool.Config{MaxWorkers: 8, OnDrop: func(_ context.Context, reason error) {
			if !errors.Is(reason, workpool.ErrClosed) {
				return
			}
			ctx, cancel := context.WithTimeout(background, time.Hour)
			defer cancel()
			errs.add(db.Do(ctx, func(context.Context) error { return nil }))
		}})
		db = newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		mid := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		a, b := newSub(t, mid, workpool.SubConfig{}), newSub(t, mid, workpool.SubConfig{})
		hold(t, mid, 1)
		must(t, a.Go(nothing))
		must(t, b.Go(nothing))
		must(t, db.Go(func() { b.Close() }))
		ctx, cancel := context.WithTimeout(background, time.Second)
		defer cancel()
		_ = mid.Shutdown(ctx)
		errs.want(t, nil, nil)
	})
}

func TestNoTaskIsLostWhenATaskWaitsForAGroupOnTheRing(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 3))
			p := newPool(t, workpool.Config{MaxWorkers: 1 + r.IntN(3), OnDrop: func(context.Context, error) {}})
			q := p
			if r.IntN(2) == 0 {
				q = newSub(t, p, workpool.SubConfig{MaxWorkers: 1 + r.IntN(2)})
			}
			var ran atomic.Uint64
			ready, n := make(chan bool), 0
			var gs []*workpool.Group
			for range 3 {
				g, _ := q.Group(background)
				if r.IntN(3) == 0 {
					g.SetLimit(100)
				}
				gs = append(gs, g)
			}
			_ = p.Go(func() { <-ready; ran.Add(1); _ = gs[0].Wait() })
			for range 60 {
				fail, sleep := r.IntN(60) == 0, r.IntN(8) == 0
				f := func() error {
					if ran.Add(1); sleep {
						time.Sleep(time.Millisecond)
					}
					if fail {
						return errBoom
					}
					return nil
				}
				switch n++; r.IntN(5) {
				case 0:
					_ = q.Go(func() { _ = f() })
				case 1:
					workpool.Async(background, q, func(context.Context) (int, error) { return 0, f() })
				default:
					gs[r.IntN(3)].Go(f)
				}
			}
			close(ready)
			_ = gs[1].Wait()
			_ = gs[2].Wait()
			_ = p.Wait(background)
			st := p.Stats()
			wantEqual(t, "completed", st.Completed, ran.Load())
			wantEqual(t, "accepted", st.Completed+st.Dropped, uint64(n+1))
		})
	}
}
