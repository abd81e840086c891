package workpool_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// In these tests OnPanic or OnDrop keeps a task waiting. Most fail by deadlocking their bubble.

// reportsTaking returns an OnPanic whose calls take these times in turn.
func reportsTaking(times ...time.Duration) func(context.Context, *workpool.PanicError) {
	var calls atomic.Int64
	return func(context.Context, *workpool.PanicError) { time.Sleep(times[calls.Add(1)-1]) }
}

func TestWorkThatIsLeftAfterASlowCallbackStillGetsASlot(t *testing.T) {
	for name, take := range map[string]func(s lockScene, jobs *workpool.Pool){
		"a stranger has the slot": func(s lockScene, _ *workpool.Pool) { s.stranger() },
		"a stranger in the sub-pool has it": func(s lockScene, jobs *workpool.Pool) {
			s.start(jobs, func(context.Context) { s.around(nothing) })
		},
		"a waiter has it": func(s lockScene, jobs *workpool.Pool) {
			s.start(s.root, func(ctx context.Context) { must(s.T, jobs.Wait(ctx)) })
		},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1, OnPanic: reportsTaking(time.Second)})
			jobs := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
			leaves := newSub(t, jobs, workpool.SubConfig{})
			s := lockScene{t, make(latch, 1), p}
			s.holder(jobs, func(ctx context.Context) {
				must(t, leaves.Go(func() { leaves.Pause(); panic(errBoom) }))
				must(t, leaves.Go(nothing))
				must(t, leaves.Wait(ctx))
			})
			take(s, jobs)
			time.Sleep(time.Minute)
			leaves.Resume()
			must(t, p.Wait(background))
		})
	}
}

func TestNoCallbackHoweverSlowPutsThePoolOverItsLimit(t *testing.T) {
	for _, second := range []time.Duration{10 * time.Millisecond, 300 * time.Millisecond} {
		bubble(t, second.String(), func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 4, OnPanic: reportsTaking(10*time.Millisecond, second, 10*time.Millisecond)})
			var m meter
			work := func() { m.enter(); time.Sleep(time.Minute); m.leave() }
			// The second is being reported 100 ms after the first was.
			k := workpool.NewKeyed[time.Duration](p)
			for _, d := range []time.Duration{time.Millisecond, 96 * time.Millisecond, time.Second} {
				must(t, k.Go(d, func() { time.Sleep(d); panic(errBoom) }))
			}
			synctest.Wait()
			must(t, p.Submit(background, func(ctx context.Context) { must(t, k.Wait(ctx)); work() }))
			for range 4 {
				must(t, p.Go(work))
			}
			must(t, p.Wait(background))
			wantEqual(t, "peak", m.peak.Load(), 4)
		})
	}
}

func TestOnDropMayUseThePoolAfterANestedMapBreaks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *workpool.Pool
		var audited atomic.Int64
		p = newPool(t, workpool.Config{MaxWorkers: 2, OnDrop: func(context.Context, error) {
			must(t, p.Do(background, func(context.Context) error { audited.Add(1); return nil }))
		}})
		hold(t, p, 1)
		must(t, p.Do(background, func(ctx context.Context) error {
			work := func(context.Context, int) (int, error) { time.Sleep(time.Second); return 0, nil }
			for _, err := range workpool.Map(ctx, p, slices.Values(make([]int, 10)), work) {
				must(t, err)
				break
			}
			return nil
		}))
		wantEqual(t, "calls of OnDrop", audited.Load(), 3)
	})
}

// doInOnPanic returns a pool whose OnPanic runs a task, and waits for it.
func doInOnPanic(t *testing.T, limit int, task func(context.Context) error) (p *workpool.Pool) {
	p = newPool(t, workpool.Config{MaxWorkers: limit, OnPanic: func(context.Context, *workpool.PanicError) {
		must(t, p.Do(background, task))
	}})
	return p
}

func TestACallbacksWorkGetsTheSubPoolSlotOfATaskThatItHoldsUp(t *testing.T) {
	for name, lends := range map[string]bool{"the lost task hands back a slot": false, "it has none": true} {
		bubble(t, name, func(t *testing.T) {
			var sub *workpool.Pool
			p := doInOnPanic(t, 4, func(ctx context.Context) error { return sub.Do(ctx, takeASecond) })
			sub = newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
			lost := func(ctx context.Context) error {
				if lends {
					go doOn(p)(context.WithoutCancel(ctx))
					time.Sleep(time.Millisecond)
				}
				return explode(ctx)
			}
			must(t, sub.Do(background, func(ctx context.Context) error {
				return p.Do(ctx, func(ctx context.Context) error { _ = p.Do(ctx, lost); return nil })
			}))
		})
	}
}

func TestACallbacksWorkGetsTheSlotOfATaskThatItHoldsUpIndirectly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := doInOnPanic(t, 1, takeASecond)
		f := workpool.Async(background, p, func(ctx context.Context) (int, error) { return 0, p.Do(ctx, explodeInASecond) })
		// These are ahead of the callback's task for the slot that f lets go of.
		for range 3 {
			must(t, p.Submit(background, func(ctx context.Context) { _, _ = f.Wait(ctx) }))
		}
		must(t, p.Wait(background))
	})
}

func TestOnDropMayUseThePoolWhenATasksShutdownExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *workpool.Pool
		var audited journal[int]
		p = newPool(t, workpool.Config{MaxWorkers: 1, OnDrop: func(context.Context, error) {
			must(t, p.Do(background, func(context.Context) error { audited.add(1); return nil }))
		}})
		must(t, p.Do(background, func(ctx context.Context) error {
			sub := newSub(t, p, workpool.SubConfig{})
			must(t, sub.Go(func() { time.Sleep(time.Minute) }))
			must(t, sub.Go(nothing))
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			wantErr(t, sub.Shutdown(ctx), context.DeadlineExceeded)
			audited.want(t, 1)
			return nil
		}))
	})
}

func TestATaskThatLosesItsSubPoolsSlotToASlowCallbackStillResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4, OnPanic: reportsTaking(time.Second)})
		sub := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		s := lockScene{t, make(latch, 1), p}
		s.holder(sub, func(ctx context.Context) {
			must(t, p.Do(ctx, func(ctx context.Context) error { _ = p.Do(ctx, explode); return nil }))
		})
		s.start(p, func(ctx context.Context) {
			must(t, sub.Do(ctx, func(context.Context) error { s.around(nothing); return nil }))
		})
		must(t, p.Wait(background))
	})
}

func TestACallbackThatWaitsForASlotProlongsNoStandstill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := doInOnPanic(t, 1, takeASecond)
		sub, jobs := newSub(t, p, workpool.SubConfig{MaxWorkers: 1}), newSub(t, p, workpool.SubConfig{})
		s := lockScene{t, make(latch, 1), p}
		// This keeps the slot in sub, and its work is left with none in p.
		s.start(sub, func(ctx context.Context) {
			must(t, p.Do(ctx, func(ctx context.Context) error {
				g, _ := jobs.Group(ctx)
				g.Submit(ctx, func(ctx context.Context) error {
					jobs.Pause()
					go doOn(p)(context.WithoutCancel(ctx))
					time.Sleep(time.Millisecond)
					return nil
				})
				g.Submit(ctx, takeASecond)
				return g.Wait()
			}))
		})
		must(t, p.Go(func() { panic(errBoom) }))
		// This takes the slot in p ahead of the callback's task, and holds it.
		s.start(p, doOn(sub))
		time.Sleep(time.Minute)
		jobs.Resume()
		must(t, p.Wait(background))
	})
}

func TestOnDropsWorkGetsTheSlotOfATaskWhoseDoWasCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *workpool.Pool
		p = newPool(t, workpool.Config{MaxWorkers: 1, OnDrop: func(context.Context, error) { must(t, p.Do(background, takeASecond)) }})
		paused := newSub(t, p, workpool.SubConfig{})
		paused.Pause()
		k := workpool.NewKeyed[int](paused)
		must(t, p.Do(background, func(ctx context.Context) error {
			for _, do := range []func(context.Context, func(context.Context) error) error{
				paused.Do,
				func(ctx context.Context, fn func(context.Context) error) error { return k.Do(ctx, 1, fn) },
			} {
				ctx, cancel := context.WithTimeout(ctx, time.Millisecond)
				wantErr(t, do(ctx, takeASecond), context.DeadlineExceeded)
				cancel()
			}
			return nil
		}))
		wantEqual(t, "Completed", p.Stats().Completed, 3)
	})
}

func TestASecondWaiterForAKeyResumesAfterASlowCallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, OnPanic: reportsTaking(time.Second, time.Second)})
		k := workpool.NewKeyed[int](p)
		s := lockScene{t, make(latch, 1), p}
		s.rivals(func(ctx context.Context) {
			_ = k.Do(ctx, 1, func(ctx context.Context) error { return p.Do(ctx, explodeInASecond) })
		})
		s.stranger()
		must(t, p.Wait(background))
	})
}

func TestASecondWaiterForAFutureResumesAfterASlowCallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, OnPanic: reportsTaking(time.Second)})
		sub := newSub(t, p, workpool.SubConfig{})
		sub.Pause()
		f := workpool.Async(background, sub, func(ctx context.Context) (int, error) { return 0, p.Do(ctx, explode) })
		s := lockScene{t, make(latch, 1), p}
		s.rivals(func(ctx context.Context) { _, _ = f.Wait(ctx) })
		s.stranger()
		sub.Resume()
		must(t, p.Wait(background))
	})
}

func TestAQuickCallbackAfterASlowOneCostsNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, OnPanic: reportsTaking(time.Second, time.Millisecond)})
		var m meter
		work := func() { m.enter(); time.Sleep(time.Second); m.leave() }
		must(t, p.Submit(background, func(ctx context.Context) {
			g, _ := p.Group(ctx)
			g.KeepGoing()
			g.Submit(ctx, explode)
			time.AfterFunc(500*time.Millisecond, func() {
				g.Submit(ctx, func(ctx context.Context) error { time.Sleep(time.Minute); return explode(ctx) })
			})
			time.AfterFunc(30*time.Second, func() { must(t, p.Go(work)) })
			_ = g.Wait()
			work()
		}))
		must(t, p.Wait(background))
		wantEqual(t, "peak", m.peak.Load(), 1)
	})
}

func TestAWaiterThatIsInLineAfterAReportResumesInASubPoolThatHasShrunk(t *testing.T) {
	for name, inside := range map[string]bool{"its work is outside": false, "its work is inside": true} {
		bubble(t, name, func(t *testing.T) {
			root := newPool(t, workpool.Config{MaxWorkers: 2, OnPanic: reportsTaking(time.Millisecond)})
			sub := newSub(t, root, workpool.SubConfig{MaxWorkers: 2})
			s, to := lockScene{t, make(latch, 1), root}, root
			if inside {
				to = sub
			}
			s.start(sub, func(context.Context) { time.Sleep(time.Millisecond); s.around(nothing) })
			s.holder(sub, func(ctx context.Context) {
				// The first item's report ends the wait while the second has the slot.
				items := slices.Values([]func(context.Context) error{explodeInASecond, takeASecond})
				call := func(ctx context.Context, item func(context.Context) error) (int, error) { return 0, item(ctx) }
				var panicked []bool
				for _, err := range workpool.Map(ctx, to, items, call) {
					panicked = append(panicked, errors.As(err, new(*workpool.PanicError)))
				}
				if want := []bool{true, false}; !slices.Equal(panicked, want) {
					t.Errorf("items that panicked = %v, want %v", panicked, want)
				}
			})
			must(t, sub.Resize(1))
			must(t, root.Wait(background))
		})
	}
}

func TestAWaiterResumesThoughItsChildLostTheSlotToASlowCallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, OnPanic: reportsTaking(time.Minute)})
		s := lockScene{t, make(latch, 1), p}
		s.holder(p, func(ctx context.Context) {
			must(t, p.Do(ctx, func(ctx context.Context) error {
				go func() { _ = p.Do(context.WithoutCancel(ctx), explodeInASecond) }()
				time.Sleep(time.Millisecond)
				return p.Do(ctx, takeASecond)
			}))
		})
		s.stranger()
		must(t, p.Wait(background))
	})
}

func TestASlowCallbackReleasesATaskWhoseOtherWaitHadItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, OnPanic: reportsTaking(time.Minute, time.Millisecond)})
		s := lockScene{t, make(latch, 1), p}
		s.holder(p, func(ctx context.Context) {
			var helper sync.WaitGroup
			defer helper.Wait()
			helper.Go(func() { _ = p.Do(ctx, explode) })
			time.Sleep(time.Millisecond)
			steps := slices.Values([]func(context.Context) error{explode, takeASecond})
			var errs []error
			for _, err := range workpool.Map(ctx, p, steps, func(ctx context.Context, step func(context.Context) error) (int, error) {
				return 0, step(ctx)
			}) {
				errs = append(errs, err)
			}
			if len(errs) != 2 || errs[0] == nil || errs[1] != nil {
				t.Errorf("Map's errors are %v, want a panic and then nil", errs)
			}
		})
		s.stranger()
		must(t, p.Wait(background))
	})
}

func TestADroppedDoReturnsOnlyAfterOnDrop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, MaxQueueDelay: time.Second, OnDrop: func(context.Context, error) { time.Sleep(time.Second) }})
		hold(t, p, 1)
		start := time.Now()
		wantErr(t, p.Do(background, func(context.Context) error { return nil }), workpool.ErrStale)
		wantEqual(t, "the time in Do", time.Since(start), 2*time.Second)
	})
}

func TestADoThatDisplacesATaskReturnsOnlyAfterOnDrop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1, Overflow: workpool.DropOldest, OnDrop: func(context.Context, error) { time.Sleep(time.Minute) }})
		must(t, p.Go(sleepFor(time.Second)))
		synctest.Wait()
		must(t, p.Go(nothing))
		start := time.Now()
		must(t, p.Do(background, succeed))
		wantEqual(t, "the time in Do", time.Since(start), time.Minute)
	})
}

func TestAWaitForOneKeyIsNotAWaitForTheCallbackOfAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *workpool.Pool
		p = newPool(t, workpool.Config{MaxWorkers: 1, OnPanic: func(ctx context.Context, _ *workpool.PanicError) {
			time.Sleep(time.Second)
			must(t, p.Do(ctx, succeed))
		}})
		sub := newSub(t, p, workpool.SubConfig{})
		k := workpool.NewKeyed[int](sub)
		must(t, k.Go(0, func() { panic(errBoom) }))
		synctest.Wait()
		sub.Pause()
		must(t, p.Go(func() { must(t, k.Do(background, 1, succeed)) }))
		time.Sleep(time.Minute)
		wantLoad(t, p, 0, 2, 0)
	})
}

func TestACircleThroughOneCallbackIsOpenedWhenAnotherReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var left, right *workpool.Pool
		p := newPool(t, workpool.Config{MaxWorkers: 8, OnDrop: func(ctx context.Context, _ error) {
			if time.Sleep(time.Second); ctx.Value(key{}) == nil {
				time.Sleep(time.Minute)
			} else {
				must(t, right.Do(ctx, succeed))
			}
		}})
		left, right = newSub(t, p, workpool.SubConfig{MaxWorkers: 1}), newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		doomed := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		hold(t, doomed, 1)
		for _, ctx := range []context.Context{background, context.WithValue(background, key{}, true)} {
			workpool.Async(ctx, doomed, func(context.Context) (int, error) { return 0, nil })
		}
		must(t, left.Go(func() {
			ctx, cancel := context.WithTimeout(background, 2*time.Second)
			defer cancel()
			wantErr(t, doomed.Shutdown(ctx), context.DeadlineExceeded)
		}))
		must(t, right.Go(func() { time.Sleep(time.Second); must(t, left.Do(background, succeed)) }))
		must(t, left.Wait(background))
	})
}

func TestOnPanicsWorkGetsTheSlotOfATaskThatRanTheLostOneItself(t *testing.T) {
	for name, labels := range map[string]bool{"plain": false, "labelled": true} {
		bubble(t, name, func(t *testing.T) {
			var p *workpool.Pool
			p = newPool(t, workpool.Config{Name: "p", MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.CallerRuns, Labels: labels,
				OnPanic: func(context.Context, *workpool.PanicError) {
					g, _ := p.Group(background)
					g.Go(func() error { return nil })
					must(t, g.Wait())
				}})
			must(t, p.Go(func() { must(t, p.Go(func() { panic(errBoom) })) }))
			wantLoad(t, p, 0, 0, 0)
			wantEqual(t, "completed", p.Stats().Completed, 2)
		})
	}
}

func TestOnPanicsWorkRunsBesideATaskWhoseHelperCalledDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ran journal[string]
		p := doInOnPanic(t, 1, func(context.Context) error { ran.add("OnPanic's work"); return nil })
		must(t, p.Do(background, func(ctx context.Context) error {
			fromOutside(func() { wantErr(t, p.Do(ctx, explode), errBoom) })
			return nil
		}))
		ran.want(t, "OnPanic's work")
	})
}
