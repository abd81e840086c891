package workpool_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// spawners are the ways for a task to start three children.
var spawners = map[string]func(context.Context, *workpool.Pool, func(context.Context) error) error{
	"Submit": func(ctx context.Context, p *workpool.Pool, child func(context.Context) error) error {
		for range 3 {
			if err := p.Submit(ctx, func(ctx context.Context) { _ = child(ctx) }); err != nil {
				return err
			}
		}
		return nil
	},
	"Do": func(ctx context.Context, p *workpool.Pool, child func(context.Context) error) error {
		for range 3 {
			if err := p.Do(ctx, child); err != nil {
				return err
			}
		}
		return nil
	},
	"Group": func(ctx context.Context, p *workpool.Pool, child func(context.Context) error) error {
		g, ctx := p.Group(ctx)
		for range 3 {
			g.Submit(ctx, child)
		}
		return g.Wait()
	},
	"Async": func(ctx context.Context, p *workpool.Pool, child func(context.Context) error) error {
		var futures []*workpool.Future[int]
		for range 3 {
			futures = append(futures, workpool.Async(ctx, p, func(ctx context.Context) (int, error) { return 0, child(ctx) }))
		}
		for _, f := range futures {
			if _, err := f.Wait(ctx); err != nil {
				return err
			}
		}
		return nil
	},
	"Map": func(ctx context.Context, p *workpool.Pool, child func(context.Context) error) error {
		fn := func(ctx context.Context, _ int) (int, error) { return 0, child(ctx) }
		for _, err := range workpool.Map(ctx, p, slices.Values([]int{1, 2, 3}), fn) {
			if err != nil {
				return err
			}
		}
		return nil
	},
}

// ants#197
func TestNestingNeverDeadlocksOnOneWorker(t *testing.T) {
	for name, spawn := range spawners {
		for _, overflow := range []workpool.Overflow{workpool.Block, workpool.Reject, workpool.CallerRuns, workpool.DropOldest} {
			t.Run(name+"/"+overflow.String(), func(t *testing.T) {
				bothPaths(t, workpool.Config{MaxWorkers: 1, QueueSize: 1, Overflow: overflow}, func(t *testing.T, p *workpool.Pool) {
					var m meter
					var ran atomic.Int64
					work := func() { m.enter(); time.Sleep(time.Millisecond); m.leave() }
					var level func(int) func(context.Context) error
					level = func(depth int) func(context.Context) error {
						return func(ctx context.Context) error {
							ran.Add(1)
							work()
							defer work() // the slot is regained
							if depth == 5 {
								return nil
							}
							return spawn(ctx, p, level(depth+1))
						}
					}
					must(t, p.Do(background, level(0)))
					must(t, p.Wait(background))
					wantEqual(t, "ran", ran.Load(), 1+3+9+27+81+243)
					wantEqual(t, "peak", m.peak.Load(), 1)
				})
			})
		}
	}
}

func TestNestingTenThousandDeep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue})
		depth := 0
		var descend func(context.Context) error
		descend = func(ctx context.Context) error {
			if depth++; depth == 10_000 {
				return errBoom
			}
			return p.Do(ctx, descend)
		}
		wantErr(t, p.Do(t.Context(), descend), errBoom)
	})
}

func TestNestingThroughAnotherPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue}
		a, b := newPool(t, cfg), newPool(t, cfg)
		err := a.Do(background, func(ctx context.Context) error {
			return b.Do(ctx, func(ctx context.Context) error {
				wantEqual(t, "slots held in a while its task waits on b", a.Stats().Running, 1)
				return a.Do(ctx, func(ctx context.Context) error {
					return b.Do(ctx, func(context.Context) error { return errBoom })
				})
			})
		})
		wantErr(t, err, errBoom)
	})
}

func TestNestedSubmitNeverRunsInlineAndTryStillRefuses(t *testing.T) {
	cfg := workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.CallerRuns}
	bothPaths(t, cfg, func(t *testing.T, p *workpool.Pool) {
		var ran journal[string]
		must(t, p.Submit(background, func(ctx context.Context) {
			must(t, p.Submit(ctx, func(context.Context) { ran.add("child") }))
			wantErr(t, p.TrySubmit(ctx, func(context.Context) {}), workpool.ErrFull)
			ran.add("parent")
		}))
		ran.want(t, "parent", "child")
	})
}

func TestContextIsOrdinaryOnceItsTaskHasReturned(t *testing.T) {
	cfg := workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.Reject}
	bothPaths(t, cfg, func(t *testing.T, p *workpool.Pool) {
		parent, cancel := context.WithCancel(background)
		var kept context.Context
		var done <-chan struct{}
		must(t, p.Do(parent, func(ctx context.Context) error { kept, done = ctx, ctx.Done(); return nil }))
		hold(t, p, 1)
		must(t, kept.Err())
		wantErr(t, p.Submit(kept, func(context.Context) {}), workpool.ErrFull)
		cancel()
		<-done
		wantErr(t, kept.Err(), context.Canceled)
	})
}

func TestSlotStaysLentUntilTheLastWaitReturns(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		var m meter
		must(t, p.Do(background, func(ctx context.Context) error {
			results := make(chan error)
			for range 8 {
				go func() {
					var err error
					for range 20 {
						err = p.Do(ctx, func(context.Context) error { m.enter(); time.Sleep(time.Nanosecond); m.leave(); return nil })
					}
					results <- err
				}()
			}
			for range 8 {
				must(t, <-results)
			}
			wantEqual(t, "Running", p.Stats().Running, 1)
			return nil
		}))
		wantEqual(t, "peak", m.peak.Load(), 1)
	})
}

func TestTaskMayReturnWhileItsSlotIsLent(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		g := newGate(t)
		result := make(chan error)
		must(t, p.Submit(background, func(ctx context.Context) {
			started := make(chan struct{})
			go func() { result <- p.Do(ctx, func(context.Context) error { close(started); g.wait(); return errBoom }) }()
			<-started
		}))
		synctest.Wait()
		must(t, p.Go(nothing))
		wantLoad(t, p, 1, 1, 0)
		g.open()
		wantErr(t, <-result, errBoom)
		wantLoad(t, p, 0, 0, 0)
	})
}

func TestResumingTaskGoesBeforeTheQueueAndIgnoresPause(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		var ran journal[string]
		child := newGate(t)
		must(t, p.Submit(background, func(ctx context.Context) {
			must(t, p.Go(ran.task("queued")))
			must(t, p.Do(ctx, func(context.Context) error { child.wait(); return nil }))
			ran.add("resumed")
		}))
		ran.want(t)
		p.Pause()
		child.open()
		ran.want(t, "resumed")
		p.Resume()
		ran.want(t, "resumed", "queued")
	})
}

func TestWaitingForItselfIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		if err := p.Do(background, p.Wait); err == nil {
			t.Error("Pool.Wait from its own task succeeded")
		}
		k := workpool.NewKeyed[int](p)
		must(t, k.Submit(background, 1, func(ctx context.Context) {
			if k.Wait(ctx) == nil {
				t.Error("Keyed.Wait from its own task succeeded")
			}
			wantMention(t, p.Wait(ctx), "wait for itself")
		}))
	})
}

func TestTaskThatNobodyAwaitsCannotLendItsSubmittersSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newPool(t, workpool.Config{MaxWorkers: 1}), newPool(t, workpool.Config{MaxWorkers: 1})
		var ran journal[string]
		must(t, a.Do(background, func(ctx context.Context) error {
			defer ran.add("submitter")
			defer time.Sleep(time.Second)
			return b.Submit(context.WithValue(ctx, key{}, 1), func(ctx context.Context) {
				must(t, a.Do(ctx, func(context.Context) error { ran.add("visitor"); return nil }))
			})
		}))
		ran.want(t, "submitter", "visitor")
	})
}

func TestATasksContextLeadsBackThroughAnotherPoolOnlyWhileItRuns(t *testing.T) {
	cfg := workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.Reject}
	for _, name := range []string{"Do", "Group", "Async", "Map"} {
		bubble(t, name, func(t *testing.T) {
			a, b := newPool(t, cfg), newPool(t, workpool.Config{MaxWorkers: 1})
			must(t, a.Do(background, func(ctx context.Context) error {
				var kept context.Context
				must(t, spawners[name](ctx, b, func(ctx context.Context) error {
					kept = ctx
					fromOutside(func() { must(t, a.Do(ctx, succeed)) })
					return nil
				}))
				wantErr(t, a.Submit(kept, func(context.Context) {}), workpool.ErrFull)
				return nil
			}))
		})
	}
}

func TestContextIsOrdinaryOnceItsTaskHasPanicked(t *testing.T) {
	cfg := workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.Reject}
	bothPaths(t, cfg, func(t *testing.T, p *workpool.Pool) {
		var kept context.Context
		must(t, p.Submit(background, func(ctx context.Context) { kept = ctx; panic(errBoom) }))
		synctest.Wait()
		for range 3 { // whichever of them takes over its memory
			busy := hold(t, p, 1)
			wantErr(t, p.Submit(kept, func(context.Context) {}), workpool.ErrFull)
			busy.open()
			synctest.Wait()
		}
	})
}

func TestContextIsOrdinaryOnceItsDoHasPanicked(t *testing.T) {
	cfg := workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.Reject}
	bothPaths(t, cfg, func(t *testing.T, p *workpool.Pool) {
		var kept context.Context
		wantErr(t, p.Do(background, func(ctx context.Context) error { kept = ctx; panic(errBoom) }), errBoom)
		hold(t, p, 1)
		wantErr(t, p.Submit(kept, func(context.Context) {}), workpool.ErrFull)
	})
}
