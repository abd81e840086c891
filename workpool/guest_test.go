package workpool_test

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// waysToWait are the ways for a task to run a child on p and wait for it.
func waysToWait() map[string]func(context.Context, *workpool.Pool, func(context.Context) error) error {
	ways := maps.Clone(spawners)
	delete(ways, "Submit")
	ways["Group.Go"] = func(ctx context.Context, p *workpool.Pool, child func(context.Context) error) error {
		g, ctx := p.Group(ctx)
		g.SetLimit(2)
		for range 5 {
			g.Go(func() error { return child(ctx) })
		}
		return g.Wait()
	}
	ways["Keyed.Do"] = func(ctx context.Context, p *workpool.Pool, child func(context.Context) error) error {
		k := workpool.NewKeyed[int](p)
		_ = k.Submit(ctx, 1, func(ctx context.Context) { _ = child(ctx) })
		return k.Do(ctx, 1, child)
	}
	ways["Keyed.Wait"] = func(ctx context.Context, p *workpool.Pool, child func(context.Context) error) error {
		k := workpool.NewKeyed[int](p)
		for i := range 4 {
			_ = k.Submit(ctx, i%2, func(ctx context.Context) { _ = child(ctx) })
		}
		return k.Wait(ctx)
	}
	ways["Shutdown"] = func(ctx context.Context, p *workpool.Pool, child func(context.Context) error) error {
		sub, err := p.Sub(workpool.SubConfig{})
		if err != nil {
			return err
		}
		for range 3 {
			_ = sub.Submit(ctx, func(ctx context.Context) { _ = child(ctx) })
		}
		return sub.Shutdown(ctx)
	}
	return ways
}

// fullSub returns a sub-pool of p whose one slot is taken for d.
func fullSub(t *testing.T, p *workpool.Pool, d time.Duration) *workpool.Pool {
	sub := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
	started := make(chan struct{})
	must(t, sub.Go(func() { close(started); time.Sleep(d) }))
	<-started
	return sub
}

func TestSubPoolsThatWaitOnEachOtherFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		subs := [2]*workpool.Pool{newSub(t, p, workpool.SubConfig{MaxWorkers: 1}), newSub(t, p, workpool.SubConfig{MaxWorkers: 1})}
		var inside [2]meter
		work := func(i int) { inside[i].enter(); time.Sleep(time.Millisecond); inside[i].leave() }
		for n := range 20 {
			must(t, subs[n%2].Submit(background, func(ctx context.Context) {
				work(n % 2)
				must(t, subs[1-n%2].Do(ctx, func(context.Context) error { work(1 - n%2); return nil }))
				work(n % 2)
			}))
		}
		must(t, p.Wait(background))
		wantEqual(t, "peaks", [2]int64{inside[0].peak.Load(), inside[1].peak.Load()}, [2]int64{1, 1})
	})
}

func TestTwoTasksThatWaitForOneFutureResumeWithinTheirSubPoolsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		narrow := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		inner := newSub(t, narrow, workpool.SubConfig{})
		inner.Pause()
		f := workpool.Async(background, inner, func(context.Context) (int, error) { return 0, nil })
		var m meter
		waiter := func(ctx context.Context) error {
			_, err := f.Wait(ctx)
			m.enter()
			defer m.leave()
			time.Sleep(time.Second)
			return err
		}
		must(t, narrow.Submit(background, func(ctx context.Context) { must(t, waiter(ctx)) }))
		synctest.Wait()
		// As a task's work, the second may use the slot that the first keeps in narrow.
		must(t, p.Submit(background, func(ctx context.Context) { must(t, narrow.Do(ctx, waiter)) }))
		synctest.Wait()
		inner.Resume()
		must(t, p.Wait(background))
		wantEqual(t, "peak", m.peak.Load(), 1)
	})
}

func TestASlotHeldWhileAPanicIsReportedServesNoOtherTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, OnPanic: func(context.Context, *workpool.PanicError) { time.Sleep(time.Millisecond) }})
		sub := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		leaves := newSub(t, sub, workpool.SubConfig{})
		var inside meter
		work := func() { inside.enter(); time.Sleep(time.Second); inside.leave() }
		must(t, sub.Submit(background, func(ctx context.Context) {
			must(t, leaves.Go(func() { panic(errBoom) }))
			must(t, sub.Go(work))
			must(t, leaves.Wait(ctx))
			work()
		}))
		must(t, p.Wait(background))
		wantEqual(t, "the most tasks at once", inside.peak.Load(), 1)
	})
}

func TestASlotThatAwaitedWorkHasBorrowedIsNotLentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		sub := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		var inside meter
		work := func(ctx context.Context) (int, error) {
			inside.enter()
			defer inside.leave()
			return 0, takeASecond(ctx)
		}
		// This task waits for a full sub-pool, so whoever waits for it lets others use its slot.
		full := fullSub(t, p, time.Minute)
		slow := workpool.Async(background, p, func(ctx context.Context) (int, error) { return 0, full.Do(ctx, takeASecond) })
		must(t, sub.Submit(background, func(ctx context.Context) {
			must(t, p.Submit(background, func(ctx context.Context) { _, _ = workpool.Async(ctx, sub, work).Wait(ctx) }))
			time.Sleep(time.Millisecond)
			workpool.Async(ctx, sub, work)
			_, _ = slow.Wait(ctx)
		}))
		must(t, p.Wait(background))
		wantEqual(t, "the most tasks at once", inside.peak.Load(), 1)
	})
}

func TestWorkThatNobodyWaitsForLeavesAWaiterItsSubPoolsSlot(t *testing.T) {
	for name, stalls := range map[string]bool{"the awaited task runs": false, "the awaited task is stalled": true} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 4})
			sub := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
			s, full := lockScene{t, make(latch, 1), p}, fullSub(t, p, time.Second)
			slow := workpool.Async(background, p, func(ctx context.Context) (int, error) {
				if stalls {
					return 0, full.Do(ctx, takeASecond)
				}
				return 0, takeASecond(ctx)
			})
			synctest.Wait()
			s.holder(sub, func(ctx context.Context) {
				workpool.Async(ctx, sub, func(context.Context) (int, error) { s.around(nothing); return 0, nil })
				_, _ = slow.Wait(ctx)
			})
			must(t, p.Wait(background))
		})
	}
}

func TestAKeysNextTaskStartsWhileThePanicBeforeItIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, Share: workpool.Priority, OnPanic: func(context.Context, *workpool.PanicError) { time.Sleep(time.Minute) }})
		k := workpool.NewKeyed[int](newSub(t, p, workpool.SubConfig{Priority: -1}))
		s := lockScene{t, make(latch, 1), p}
		s.start(p, func(ctx context.Context) { _ = k.Do(ctx, 1, explodeInASecond); s.around(nothing) })
		s.holder(p, func(ctx context.Context) { must(t, k.Do(ctx, 1, takeASecond)) })
		s.stranger()
		s.stranger()
		must(t, p.Wait(background))
	})
}

func TestAWaitThatOutlivesItsTaskHoldsUpNoOtherWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		sub := newSub(t, p, workpool.SubConfig{})
		s := lockScene{t, make(latch, 1), p}
		sub.Pause()
		f := workpool.Async(background, sub, func(context.Context) (int, error) { return 0, nil })
		s.holder(p, func(ctx context.Context) { _, _ = f.Wait(ctx) })
		s.start(p, func(ctx context.Context) {
			go func() { _, _ = f.Wait(ctx) }()
			time.Sleep(time.Second)
		})
		s.stranger()
		time.Sleep(time.Minute)
		sub.Resume()
		must(t, p.Wait(background))
	})
}

func TestATaskThatIsAboutToResumeLendsNothingToItsKeysNextTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 3})
		sub, full := newSub(t, p, workpool.SubConfig{MaxWorkers: 1}), fullSub(t, p, time.Second)
		k := workpool.NewKeyed[int](p)
		s := lockScene{t, make(latch, 1), p}
		// The key's task waits for a full sub-pool, so the holder lets awaited work use its slot in sub.
		s.holder(sub, func(ctx context.Context) {
			must(t, k.Do(ctx, 1, func(ctx context.Context) error { return full.Do(ctx, takeASecond) }))
		})
		s.start(p, func(ctx context.Context) {
			must(t, sub.Do(ctx, func(context.Context) error { time.Sleep(time.Minute); return nil }))
			s.around(nothing)
		})
		must(t, p.Resize(2))
		must(t, k.Go(1, func() { s.around(nothing) }))
		must(t, p.Wait(background))
	})
}

func TestATaskThatReturnsDuringAWaitPassesOnNoBorrowedSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		sub := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		full := fullSub(t, p, time.Hour)
		var inside meter
		work := func(ctx context.Context) error {
			inside.enter()
			time.Sleep(time.Minute)
			inside.leave()
			return ctx.Err()
		}
		must(t, sub.Submit(background, func(ctx context.Context) {
			must(t, sub.Do(ctx, func(ctx context.Context) error {
				go func() { must(t, full.Do(context.WithoutCancel(ctx), takeASecond)) }()
				return takeASecond(ctx)
			}))
			must(t, work(ctx))
		}))
		synctest.Wait()
		must(t, p.Submit(background, func(ctx context.Context) { must(t, sub.Do(ctx, work)) }))
		must(t, p.Wait(background))
		wantEqual(t, "the most tasks at once", inside.peak.Load(), 1)
	})
}

func TestATaskThatHasNoSlotGetsOneFromATaskThatWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		// This returns while its slot is lent, and so has none to hand back.
		leave := func(ctx context.Context) error {
			go doOn(p)(context.WithoutCancel(ctx))
			time.Sleep(time.Millisecond)
			return ctx.Err()
		}
		must(t, p.Submit(background, func(ctx context.Context) {
			// The slot ends up here, while the other wait goes on.
			time.AfterFunc(time.Millisecond, func() { doOn(p)(ctx) })
			must(t, p.Do(ctx, func(ctx context.Context) error {
				time.Sleep(time.Second)
				g, _ := p.Group(ctx)
				g.Submit(ctx, leave)
				g.Submit(ctx, takeASecond)
				return g.Wait()
			}))
		}))
		must(t, p.Wait(background))
	})
}

// rayon#1054
func TestBegunJobsFinishBeforeOthersOpen(t *testing.T) {
	for way, wait := range waysToWait() {
		bubble(t, way, func(t *testing.T) {
			const limit = 4
			p := newPool(t, workpool.Config{MaxWorkers: limit})
			var open meter
			for range 50 {
				must(t, p.Submit(background, func(ctx context.Context) {
					open.enter()
					defer open.leave()
					time.Sleep(time.Millisecond)
					must(t, wait(ctx, p, func(context.Context) error { time.Sleep(time.Millisecond); return nil }))
				}))
			}
			must(t, p.Wait(background))
			if peak := open.peak.Load(); peak > limit {
				t.Errorf("%d jobs were open at once", peak)
			}
		})
	}
}

func TestJobsThatWaitForANarrowPlaceOpenNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 4
		p := newPool(t, workpool.Config{MaxWorkers: limit})
		narrow, k := newSub(t, p, workpool.SubConfig{MaxWorkers: 2}), workpool.NewKeyed[int](p)
		var open meter
		for i := range 100 {
			must(t, p.Submit(background, func(ctx context.Context) {
				open.enter()
				defer open.leave()
				if i < 50 {
					must(t, narrow.Do(ctx, takeASecond))
				} else {
					must(t, k.Do(ctx, 1, takeASecond))
				}
			}))
		}
		must(t, p.Wait(background))
		wantEqual(t, "jobs open at once", open.peak.Load(), limit)
	})
}

func TestAHelperGoroutineMayWaitForABlockedSubmittersTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue})
		k := workpool.NewKeyed[int](p)
		must(t, p.Submit(background, func(ctx context.Context) {
			time.Sleep(time.Second)
			var helper sync.WaitGroup
			helper.Go(func() { must(t, k.Wait(ctx)) })
			helper.Wait()
		}))
		must(t, k.Go(1, nothing))
	})
}

func TestForkJoinNeedsGoroutinesOnlyForItsDepth(t *testing.T) {
	const limit, depth = 4, 12
	p := newPool(t, workpool.Config{MaxWorkers: limit})
	var open meter
	var tree func(int) func(context.Context) error
	tree = func(level int) func(context.Context) error {
		return func(ctx context.Context) error {
			open.enter()
			defer open.leave()
			if level == depth {
				return nil
			}
			g, ctx := p.Group(ctx)
			g.Submit(ctx, tree(level+1))
			g.Submit(ctx, tree(level+1))
			return g.Wait()
		}
	}
	must(t, p.Do(background, tree(0)))
	if peak := max(int(open.peak.Load()), p.Stats().Workers); peak > 2*limit*depth {
		t.Errorf("it took %d goroutines", peak)
	}
}

func TestNestedWorkGoesFirstButADetachedTaskKeepsItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		var ran journal[string]
		must(t, p.Submit(background, func(ctx context.Context) {
			must(t, p.Go(ran.task("queued")))
			must(t, p.Submit(ctx, func(context.Context) { ran.add("detached") }))
			must(t, p.Do(ctx, func(context.Context) error { ran.add("child"); return nil }))
			ran.add("parent")
		}))
		ran.want(t, "child", "parent", "queued", "detached")
	})
}

func TestALentSlotServesOthersWhileItsWorkRunsInAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		g := newGate(t)
		slow := workpool.Async(background, p, func(context.Context) (int, error) { g.wait(); return 0, nil })
		synctest.Wait()
		var ran journal[string]
		must(t, p.Submit(background, func(ctx context.Context) { _, _ = slow.Wait(ctx); ran.add("waiter") }))
		must(t, p.Go(ran.task("other")))
		ran.want(t, "other")
		g.open()
		ran.want(t, "other", "waiter")
	})
}

func TestAWaitWhoseContextEndsReturnsOverTheLimit(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		var ran journal[string]
		child, parent := newGate(t), newGate(t)
		must(t, p.Submit(background, func(ctx context.Context) {
			f := workpool.Async(ctx, p, func(context.Context) (int, error) { child.wait(); return 0, nil })
			must(t, p.Go(ran.task("queued")))
			start := time.Now()
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			_, err := f.Wait(ctx)
			wantErr(t, err, context.DeadlineExceeded)
			wantEqual(t, "waited", time.Since(start), time.Second)
			parent.wait()
		}))
		time.Sleep(time.Minute)
		wantLoad(t, p, 2, 1, 0)
		child.open()
		wantLoad(t, p, 1, 1, 0)
		parent.open()
		ran.want(t, "queued")
	})
}

func TestAWaitOnAnotherGoroutineLetsNoOtherTaskIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 3
		p := newPool(t, workpool.Config{MaxWorkers: limit})
		shared := workpool.Async(background, p, func(context.Context) (int, error) { time.Sleep(time.Hour); return 0, nil })
		synctest.Wait()
		var working meter
		var waiters sync.WaitGroup
		for n := range 100 {
			must(t, p.Submit(background, func(ctx context.Context) {
				working.enter()
				defer working.leave()
				workpool.Async(ctx, p, func(context.Context) (int, error) { return 0, nil })
				waiters.Go(func() {
					if n%2 == 0 {
						_, _ = shared.Wait(ctx)
					} else {
						must(t, p.Do(ctx, func(context.Context) error { time.Sleep(time.Millisecond); return nil }))
					}
				})
				time.Sleep(time.Second)
			}))
		}
		must(t, p.Wait(background))
		waiters.Wait()
		wantEqual(t, "tasks at work at once", working.peak.Load(), limit-1)
	})
}

func TestResubmissionDoesNotStarveABlockedSubmitter(t *testing.T) {
	for _, size := range []int{workpool.NoQueue, 2} {
		bubble(t, fmt.Sprint(max(size, 0)), func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 4, QueueSize: size})
			var stop atomic.Bool
			defer stop.Store(true)
			var poll func(context.Context)
			poll = func(ctx context.Context) {
				if time.Sleep(time.Millisecond); !stop.Load() {
					must(t, p.Submit(ctx, poll))
				}
			}
			must(t, p.Do(background, func(ctx context.Context) error {
				for range 10 {
					must(t, p.Submit(ctx, poll))
				}
				return nil
			}))
			ctx, cancel := context.WithTimeout(background, 10*time.Millisecond)
			defer cancel()
			must(t, p.Submit(ctx, func(context.Context) {}))
		})
	}
}

// If the grandchild took the slot, the child's own would later stand vacant.
func TestAVacantSlotGoesToAWaitingChildBeforeAGrandchild(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 3}, func(t *testing.T, p *workpool.Pool) {
		sibling, child, first, rest := newGate(t), newGate(t), newGate(t), newGate(t)
		waitFor := func(begin func(), tasks ...func()) {
			g, _ := p.Group(background)
			for _, task := range tasks {
				g.Go(func() error { task(); return nil })
				begin()
			}
			must(t, g.Wait())
		}
		must(t, p.Go(func() {
			waitFor(func() { time.Sleep(time.Second) }, sibling.wait, func() {
				child.wait()
				waitFor(nothing, first.wait, rest.wait)
			})
		}))
		time.Sleep(time.Minute)
		must(t, p.Go(rest.wait))
		must(t, p.Go(rest.wait))
		for _, g := range []*gate{child, sibling, first} {
			synctest.Wait()
			g.open()
		}
		wantLoad(t, p, 3, 0, 0)
	})
}
