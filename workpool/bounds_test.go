package workpool_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

func TestWorkThatATaskLeavesForAnotherPoolObeysItsShedding(t *testing.T) {
	for overflow, want := range map[workpool.Overflow]workpool.Stats{
		workpool.Reject:     {Queued: 2, Rejected: 8},
		workpool.DropOldest: {Queued: 2, Dropped: 8},
		workpool.Block:      {Queued: 10},
	} {
		for _, keyed := range []bool{false, true} {
			bubble(t, overflow.String(), func(t *testing.T) {
				p := newPool(t, workpool.Config{MaxWorkers: 4, OnDrop: func(context.Context, error) {}})
				cfg := workpool.SubConfig{MaxWorkers: 1, QueueSize: 2, Overflow: overflow}
				if keyed {
					cfg.QueueSize = 100
				}
				jobs, stuck := newSub(t, p, cfg), newGate(t)
				k := workpool.NewKeyed[int](jobs)
				k.SetKeyQueue(2)
				must(t, k.Go(1, stuck.wait))
				synctest.Wait()
				must(t, p.Do(background, func(ctx context.Context) error {
					for range 10 {
						if keyed {
							_ = k.Submit(ctx, 1, func(context.Context) {})
						} else {
							_ = jobs.Submit(ctx, func(context.Context) {})
						}
					}
					return nil
				}))
				st := jobs.Stats()
				wantEqual(t, "Stats", workpool.Stats{Queued: st.Queued, Rejected: st.Rejected, Dropped: st.Dropped}, want)
			})
		}
	}
}

func TestATaskWaitsForRoomOnceItHas4096PastTheBound(t *testing.T) {
	const n, bound = 10_000, 10
	for workers, want := range map[int]int{2: bound + 4096, 1: n} { // on one worker, nothing else can make room
		synctest.Test(t, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: workers, QueueSize: bound, Overflow: workpool.Reject})
			peak := 0
			must(t, p.Do(background, func(ctx context.Context) error {
				for range n {
					must(t, p.Submit(ctx, func(context.Context) { time.Sleep(time.Millisecond) }))
					peak = max(peak, p.Stats().Queued)
				}
				return p.Do(ctx, succeed)
			}))
			wantEqual(t, "the most tasks queued", peak, want)
		})
	}
}

func TestOnlyWhatIsStillQueuedCountsAgainstATask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, QueueSize: workpool.NoQueue})
		hold(t, p, 1)
		must(t, p.Do(background, func(ctx context.Context) error {
			for range 5000 {
				_, err := workpool.Async(ctx, p, func(context.Context) (int, error) { return 0, nil }).Wait(ctx)
				must(t, err)
			}
			return nil
		}))
	})
}

func TestATasksGoBlocksOnlyWhileSomethingElseCanMakeRoom(t *testing.T) {
	for name, post := range map[string]func(*workpool.Pool) func(func()) error{
		"pool": func(p *workpool.Pool) func(func()) error { return p.Go },
		"key": func(p *workpool.Pool) func(func()) error {
			k := workpool.NewKeyed[int](p)
			k.SetKeyQueue(0)
			return func(fn func()) error { return k.Go(1, fn) }
		},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 2, QueueSize: 1})
			post, other, start := post(p), newGate(t), newGate(t)
			var ran atomic.Int64
			fanOut := func() {
				for range 5 {
					must(t, post(func() { ran.Add(1) }))
				}
			}
			must(t, p.Go(func() { start.wait(); fanOut() }))
			must(t, p.Go(func() { other.wait(); fanOut() }))
			start.open()
			wantLoad(t, p, 2, 1, 1)
			other.open()
			must(t, p.Wait(background))
			wantEqual(t, "tasks that ran", ran.Load(), 10)
		})
	}
}

func TestAPausedPoolIsNeverAtAStandstill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1})
		must(t, p.Go(func() {
			p.Pause()
			must(t, p.Go(nothing))
			must(t, p.Go(nothing))
		}))
		wantLoad(t, p, 1, 1, 1)
		p.Resume()
		wantLoad(t, p, 0, 0, 0)
	})
}

func TestSetLimitHoldsBackItsProducer(t *testing.T) {
	for name, inTask := range map[string]bool{"outside the pool": false, "in a task": true} {
		for _, workers := range []int{1, 64} {
			bubble(t, name, func(t *testing.T) {
				p := newPool(t, workpool.Config{MaxWorkers: workers})
				var open meter
				produce := func(ctx context.Context) error {
					g, ctx := p.Group(ctx)
					g.SetLimit(8)
					task := func(ctx context.Context) error { defer open.leave(); return takeASecond(ctx) }
					for i := range 200 {
						if open.enter(); i%2 == 0 {
							g.Submit(ctx, task)
						} else {
							g.Go(func() error { return task(ctx) })
						}
					}
					return g.Wait()
				}
				if inTask {
					must(t, p.Do(background, produce))
				} else {
					must(t, produce(background))
				}
				wantEqual(t, "items open at once", open.peak.Load(), 9)
			})
		}
	}
}

func TestAGroupsOwnTasksAreNotHeldBackByItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		g, _ := p.Group(background)
		g.SetLimit(1)
		var m meter
		task := func() error { m.enter(); defer m.leave(); return takeASecond(background) }
		g.Go(func() error {
			g.Go(task)
			must(t, p.Do(background, func(context.Context) error { g.Go(task); return nil }))
			return task()
		})
		must(t, g.Wait())
		wantEqual(t, "peak", m.peak.Load(), 1)
		wantEqual(t, "Completed", p.Stats().Completed, 4)
	})
}

func TestAProducerAtTheLimitOutlastsCloseButNotItsContextOrShutdown(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*workpool.Pool, context.CancelFunc)
		want error
	}{
		"Close":  {func(p *workpool.Pool, _ context.CancelFunc) { p.Close() }, nil},
		"cancel": {func(_ *workpool.Pool, cancel context.CancelFunc) { cancel() }, context.Canceled},
		"Shutdown": {func(p *workpool.Pool, _ context.CancelFunc) {
			ctx, cancel := context.WithTimeout(background, time.Millisecond)
			defer cancel()
			_ = p.Shutdown(ctx)
		}, workpool.ErrClosed},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 4})
			ctx, cancel := context.WithCancel(background)
			defer cancel()
			g, _ := p.Group(ctx)
			g.SetLimit(1)
			var ran atomic.Int64
			task := func() error { ran.Add(1); return takeASecond(background) }
			g.Go(task)
			time.AfterFunc(time.Millisecond, func() { c.end(p, cancel) })
			start := time.Now()
			g.Go(task)
			wantEqual(t, "waited for the first task", time.Since(start) == time.Second, c.want == nil)
			wantErr(t, g.Wait(), c.want)
			wantEqual(t, "the second task ran", ran.Load() == 2, c.want == nil)
		})
	}
}

func TestAWaitTakesBackTheGuestOfAnEarlierOneBeforeItStartsAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		var m meter
		task := func(ctx context.Context) error { m.enter(); defer m.leave(); return takeASecond(ctx) }
		must(t, p.Do(background, func(ctx context.Context) error {
			g, _ := p.Group(ctx)
			g.KeepGoing()
			g.SetLimit(2)
			g.Submit(ctx, task)
			g.Submit(ctx, task)
			brief, cancel := context.WithTimeout(ctx, time.Millisecond)
			defer cancel()
			g.Submit(brief, task) // gives up while the first is its guest
			wantErr(t, g.Wait(), context.DeadlineExceeded)
			return nil
		}))
		wantEqual(t, "peak", m.peak.Load(), 1)
	})
}

func TestASubPoolsTaskPassesTheBoundOfAPoolWhoseCallersRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.CallerRuns})
		var ran journal[string]
		must(t, newSub(t, p, workpool.SubConfig{}).Do(background, func(ctx context.Context) error {
			defer ran.add("submitter")
			return p.Submit(ctx, func(context.Context) { ran.add("task") })
		}))
		ran.want(t, "submitter", "task")
	})
}

func TestAHelperOfATaskPassesTheBoundForItsGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.Reject})
		must(t, p.Do(background, func(context.Context) error {
			g, _ := p.Group(background)
			fromOutside(func() { g.Submit(background, func(context.Context) error { return nil }) })
			return g.Wait()
		}))
	})
}

func TestACallbackObeysTheBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *workpool.Pool
		var errs journal[error]
		p = newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.Reject, OnPanic: func(ctx context.Context, _ *workpool.PanicError) {
			p.Pause()
			errs.add(p.Do(ctx, func(context.Context) error { return nil }))
		}})
		must(t, p.Go(func() { panic(errBoom) }))
		errs.want(t, workpool.ErrFull)
	})
}

func TestAFullKeyWithNoQueueRefusesUnderDropOldest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, Overflow: workpool.DropOldest})
		k := workpool.NewKeyed[int](p)
		k.SetKeyQueue(0)
		must(t, k.Go(0, newGate(t).wait))
		wantErr(t, k.Go(0, nothing), workpool.ErrFull)
	})
}

func TestNestedWorkPassesTheBoundWithoutTheBlockedSubmitters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, busy := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1}), newGate(t)
		must(t, p.Submit(background, func(ctx context.Context) {
			busy.wait()
			must(t, p.Submit(ctx, func(context.Context) {}))
			busy.wait()
		}))
		for range 4 {
			inBackground(func() error { return p.Go(nothing) })
		}
		busy.releaseOne()
		wantLoad(t, p, 1, 2, 3)
	})
}

func TestAGroupsLimitHoldsBackOtherTasksButNotWhatItsOwnTaskDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		sub, busy := newSub(t, p, workpool.SubConfig{}), newGate(t)
		must(t, p.Do(background, func(ctx context.Context) error {
			g, _ := p.Group(ctx)
			g.SetLimit(1)
			add := func(ctx context.Context) error { g.Go(func() error { return nil }); return ctx.Err() }
			g.Go(func() error { defer busy.wait(); return sub.Do(background, add) })
			inBackground(func() error { return p.Do(background, add) })
			st := p.Stats()
			wantEqual(t, "tasks queued and submitters held back", [2]int{st.Queued, st.Waiting}, [2]int{1, 1})
			busy.open()
			synctest.Wait()
			return g.Wait()
		}))
	})
}

func TestEachTaskThatEndsLetsOneProducerPastTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		busy := newGate(t)
		g, _ := p.Group(background)
		g.SetLimit(1)
		for range 4 {
			go g.Go(func() error { busy.wait(); return nil })
		}
		for waiting := 3; waiting >= 0; waiting-- {
			wantLoad(t, p, 1, 0, waiting)
			busy.releaseOne()
		}
		must(t, g.Wait())
	})
}
