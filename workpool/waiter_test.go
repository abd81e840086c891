package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// These tests are of work that runs on the goroutine that waits for it, and of tasks
// that are known by their goroutines.

func TestDoAndATasksWaitsNeedNoWorker(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		check := func(ctx context.Context) error {
			st := p.Stats()
			wantEqual(t, "workers and running tasks", [2]int{st.Workers, st.Running}, [2]int{0, 1})
			return ctx.Err()
		}
		must(t, p.Do(background, check))
		must(t, workpool.NewKeyed[int](p).Do(background, 1, check))
		for _, spawn := range []string{"Do", "Group", "Map"} {
			must(t, p.Do(background, func(ctx context.Context) error { return spawners[spawn](ctx, p, check) }))
		}
	})
}

func TestCallersOfDoTakeTheirTurnsAmongOtherTasks(t *testing.T) {
	for order, want := range map[workpool.Order][]int{workpool.FIFO: {0, 1, 2, 3, 4, 5}, workpool.LIFO: {5, 4, 3, 2, 1, 0}} {
		bothPaths(t, workpool.Config{MaxWorkers: 1, Order: order}, func(t *testing.T, p *workpool.Pool) {
			first := newGate(t)
			inBackground(func() error { return p.Do(background, func(context.Context) error { first.wait(); return nil }) })
			var ran journal[int]
			for i := range 6 {
				if i%3 == 1 {
					must(t, p.Go(ran.task(i)))
				} else {
					inBackground(func() error { return p.Do(background, func(context.Context) error { ran.add(i); return nil }) })
				}
			}
			first.open()
			ran.want(t, want...)
		})
	}
}

func TestGoexitInATaskEndsTheWaiterThatRanIt(t *testing.T) {
	exit := func(context.Context) error { runtime.Goexit(); return nil }
	bothPaths(t, workpool.Config{MaxWorkers: 2}, func(t *testing.T, p *workpool.Pool) {
		var events journal[string]
		go func() {
			defer events.add("caller ended")
			_ = p.Do(background, exit)
			events.add("Do returned")
		}()
		events.want(t, "caller ended")
		wantEqual(t, "Panicked", p.Stats().Panicked, 1)

		must(t, p.Go(func() {
			defer events.add("waiter ended")
			g, ctx := p.Group(background)
			g.Go(func() error { time.Sleep(time.Second); events.add("sibling ended"); return nil })
			time.Sleep(time.Millisecond)
			g.Submit(ctx, exit)
			_ = g.Wait()
			events.add("Wait returned")
		}))
		must(t, p.Wait(background))
		events.want(t, "caller ended", "sibling ended", "waiter ended")
		wantEqual(t, "Panicked", p.Stats().Panicked, 3)
	})
}

func TestTasksWithNoContextMayWaitForTheirPool(t *testing.T) {
	for way, wait := range waysToWait() {
		for _, overflow := range []workpool.Overflow{workpool.Block, workpool.CallerRuns} {
			bubble(t, way, func(t *testing.T) {
				p := newPool(t, workpool.Config{MaxWorkers: 2, QueueSize: 1, Overflow: overflow})
				lock := make(latch, 1)
				job := func() { lock.around(func() { must(t, wait(background, p, takeASecond)) }) }
				if way == "Keyed.Do" || way == "Keyed.Wait" { // their detached work must wait for room
					job = func() { must(t, wait(background, p, takeASecond)) }
				}
				bound := workpool.Bind(p, func(int) { job() })
				g, _ := p.Group(background)
				for i := range 3 {
					must(t, p.Go(job))
					must(t, bound.Go(i))
					g.Go(func() error { job(); return nil })
				}
				must(t, errors.Join(g.Wait(), p.Wait(background)))
			})
		}
	}
}

func TestATaskMayWaitForAGroupThatWasFilledOutsideThePool(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		g, _ := p.Group(background)
		start := newGate(t)
		var ran journal[string]
		must(t, p.Go(func() { start.wait(); must(t, g.Wait()); ran.add("waiter") }))
		must(t, p.Go(ran.task("a")))
		g.Go(func() error { ran.add("g1"); return nil })
		workpool.Async(background, p, func(context.Context) (int, error) { ran.add("b"); return 0, nil })
		must(t, p.Go(ran.task("c")))
		g.Go(func() error { ran.add("g2"); return nil })
		start.open()
		ran.want(t, "g1", "g2", "waiter", "a", "b", "c")
	})
}

func TestAFutureWhoseDoneWasTakenRunsBesideItsTaskOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		var m meter
		must(t, p.Do(background, func(ctx context.Context) error {
			var done []<-chan struct{}
			for range 3 {
				f := workpool.Async(ctx, p, func(ctx context.Context) (int, error) { m.enter(); defer m.leave(); return 0, takeASecond(ctx) })
				done = append(done, f.Done(), f.Done())
			}
			wantLoad(t, p, 2, 2, 0)
			for _, c := range slices.Backward(done) {
				<-c
			}
			return nil
		}))
		wantEqual(t, "peak", m.peak.Load(), 1)
	})
}

func TestAGoroutineMayWaitForTheGroupOfATaskThatReadsItsResults(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		var got journal[int]
		must(t, p.Go(func() {
			results := make(chan int)
			g, _ := p.Group(background)
			for i := range 3 {
				g.Go(func() error { results <- i; return nil })
			}
			go func() { must(t, g.Wait()); close(results) }()
			for i := range results {
				got.add(i)
			}
		}))
		got.want(t, 0, 1, 2)
	})
}

func TestATaskThatClosesItsOwnPoolIsToldAndDoesNotHang(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		wantMention(t, p.Do(background, func(context.Context) error { return p.Close() }), "itself")
		wantErr(t, p.Go(nothing), workpool.ErrClosed)
	})
}

func TestAStandstillPassesALimitByOneTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 8})
		subs := [2]*workpool.Pool{newSub(t, p, workpool.SubConfig{MaxWorkers: 1}), newSub(t, p, workpool.SubConfig{MaxWorkers: 1})}
		var m meter
		for i, sub := range subs {
			must(t, sub.Go(func() {
				time.Sleep(time.Second)
				must(t, subs[1-i].Do(background, func(ctx context.Context) error { m.enter(); defer m.leave(); return takeASecond(ctx) }))
			}))
		}
		must(t, p.Wait(background))
		wantEqual(t, "peak", m.peak.Load(), 1)
	})
}

func TestATaskMayWaitForItsOwnPoolThroughAnother(t *testing.T) {
	for _, through := range []string{"Async", "Map"} {
		bubble(t, through, func(t *testing.T) {
			a, b := newPool(t, workpool.Config{MaxWorkers: 1}), newPool(t, workpool.Config{MaxWorkers: 1})
			back := func(ctx context.Context) (int, error) {
				return workpool.Async(ctx, b, func(ctx context.Context) (int, error) {
					return 7, a.Do(ctx, func(context.Context) error { return nil })
				}).Wait(ctx)
			}
			must(t, a.Do(background, func(ctx context.Context) error {
				if through == "Async" {
					_, err := workpool.Async(ctx, b, back).Wait(ctx)
					return err
				}
				for n, err := range workpool.Map(ctx, b, count(2, new(int)), func(ctx context.Context, _ int) (int, error) { return back(ctx) }) {
					must(t, err)
					wantEqual(t, "result", n, 7)
				}
				return nil
			}))
		})
	}
}

func TestATaskThatItsWaiterRunsCanUseASlotThatFallsVacantLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 3})
		narrow := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		met := make(chan struct{})
		outer := workpool.Async(background, p, func(ctx context.Context) (int, error) {
			g, _ := p.Group(ctx)
			g.Go(func() error { <-met; return nil })
			g.Go(func() error {
				time.Sleep(time.Minute)
				return narrow.Do(ctx, func(context.Context) error { close(met); return nil })
			})
			return 0, g.Wait()
		})
		time.Sleep(time.Second)
		must(t, narrow.Do(background, func(ctx context.Context) error { _, err := outer.Wait(ctx); return err }))
	})
}

func TestAGroupThatATaskWaitsForGoesBeforeOlderWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		var ran journal[string]
		g, _ := p.Group(background)
		must(t, p.Go(func() { time.Sleep(time.Second); must(t, g.Wait()) }))
		must(t, p.Go(func() { time.Sleep(2 * time.Second) }))
		must(t, p.Go(ran.task("older")))
		g.Go(func() error { time.Sleep(time.Minute); return nil })
		g.Go(func() error { ran.add("awaited"); return nil })
		must(t, p.Wait(background))
		ran.want(t, "awaited", "older")
	})
}

func TestCallersOfDoThatWaitForASlotOrForRoomNeedNoWorker(t *testing.T) {
	for _, queue := range []int{workpool.NoQueue, 1, 10} {
		bubble(t, fmt.Sprint(queue), func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: queue})
			for range 4 {
				inBackground(func() error { return p.Do(background, takeASecond) })
			}
			must(t, p.Wait(background))
			st := p.Stats()
			wantEqual(t, "tasks and workers", [2]int{int(st.Completed), st.Workers}, [2]int{4, 0})
		})
	}
}

func TestAStrangersWaitForAFutureIsNotThatOfTheTaskThatStartedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, busy := newPool(t, workpool.Config{MaxWorkers: 1}), newGate(t)
		futures := make(chan *workpool.Future[int], 1)
		must(t, p.Submit(background, func(ctx context.Context) {
			futures <- workpool.Async(ctx, p, func(context.Context) (int, error) { return 0, nil })
			busy.wait()
		}))
		done := inBackground(func() error { _, err := (<-futures).Wait(background); return err })
		wantLoad(t, p, 1, 1, 0)
		busy.open()
		must(t, <-done)
	})
}

func TestOneTaskAfterAnotherMayTakeDoneOfTheSameFuture(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		later := newSub(t, p, workpool.SubConfig{})
		later.Pause()
		f := workpool.Async(background, later, func(context.Context) (int, error) { return 0, nil })
		must(t, p.Do(background, func(context.Context) error { f.Done(); return nil }))
		must(t, p.Do(background, func(context.Context) error { later.Resume(); <-f.Done(); return nil }))
	})
}

func TestAWaitWhoseContextHasEndedStartsNothing(t *testing.T) {
	ended, end := context.WithCancel(background)
	end()
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		sub, keyed := newSub(t, p, workpool.SubConfig{}), workpool.NewKeyed[int](p)
		b, err := workpool.NewBatcher(p, workpool.BatchConfig[int]{MaxItems: 1, MaxDelay: time.Second, Flush: func(context.Context, []int) error { return nil }})
		must(t, err)
		must(t, p.Do(background, func(ctx context.Context) error {
			future := workpool.Async(ctx, p, func(context.Context) (int, error) { return 0, nil })
			_, err := future.Wait(ended)
			wantErr(t, err, context.Canceled)
			must(t, sub.Go(nothing))
			wantErr(t, sub.Wait(ended), context.Canceled)
			must(t, keyed.Go(0, nothing))
			wantErr(t, keyed.Wait(ended), context.Canceled)
			must(t, b.Add(ctx, 0))
			wantErr(t, b.Flush(ended), context.Canceled)
			wantLoad(t, p, 1, 4, 0)
			return nil
		}))
		must(t, b.Close())
	})
}

func TestEachCallerOfDoThatWaitedIsATaskOfItsOwn(t *testing.T) {
	const callers, timeout = 5, 10 * time.Second
	bothPaths(t, workpool.Config{MaxWorkers: 1, TaskTimeout: timeout}, func(t *testing.T, p *workpool.Pool) {
		failure := errors.New("failure")
		var results []<-chan error
		for i := range callers {
			results = append(results, inBackground(func() error {
				return p.Do(background, func(ctx context.Context) error {
					deadline, _ := ctx.Deadline()
					wantEqual(t, "time left", time.Until(deadline), timeout)
					must(t, p.Do(background, succeed)) // hangs unless it is known by its goroutine
					time.Sleep(time.Second)
					return []error{nil, nil, failure, nil, nil}[i]
				})
			}))
		}
		for i, result := range results {
			wantEqual(t, "failed", errors.Is(<-result, failure), i == 2)
		}
		st := p.Stats()
		wantEqual(t, "completed and failed", [2]uint64{st.Completed, st.Failed}, [2]uint64{2 * callers, 1})
	})
}

func TestALimitedGroupGoesOnAfterAPauseStopsItsWaiter(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		sub := newSub(t, p, workpool.SubConfig{})
		var ran journal[int]
		done := inBackground(func() error {
			return sub.Do(background, func(ctx context.Context) error {
				g, _ := sub.Group(ctx)
				g.SetLimit(1)
				g.Go(func() error {
					g.Go(func() error { ran.add(2); return nil })
					p.Pause()
					ran.add(1)
					return nil
				})
				return g.Wait()
			})
		})
		ran.want(t, 1)
		p.Resume()
		must(t, <-done)
		ran.want(t, 1, 2)
	})
}

func TestADoThatWaitedInheritsNoKeyAndNoSlotOverTheLimit(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1, QueueSize: 1, Overflow: workpool.CallerRuns}, func(t *testing.T, p *workpool.Pool) {
		k, keyed, extra := workpool.NewKeyed[int](p), newGate(t), newGate(t)
		var ran journal[string]
		task := func(name string, wait func()) func(context.Context) error {
			return func(context.Context) error { wait(); ran.add(name); return nil }
		}
		inBackground(func() error { return k.Do(background, 1, task("keyed", keyed.wait)) })
		inBackground(func() error { return p.Do(background, task("queued", nothing)) })
		inBackground(func() error { return p.Do(background, task("extra", extra.wait)) })
		extra.open()
		ran.want(t, "extra")
		keyed.open()
		ran.want(t, "extra", "keyed", "queued")
		must(t, k.Wait(background))
		wantEqual(t, "completed", p.Stats().Completed, 3)
		must(t, k.Do(background, 1, succeed))
	})
}

func TestAProducerAtItsGroupsLimitGoesOnWithinThePoolsLimit(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		var m meter
		work := func() { m.enter(); time.Sleep(time.Second); m.leave() }
		must(t, p.Do(background, func(ctx context.Context) error {
			g, _ := p.Group(ctx)
			g.SetLimit(2)
			for range 5 {
				g.Go(func() error { work(); return nil })
				work()
			}
			return g.Wait()
		}))
		wantEqual(t, "most at work", m.peak.Load(), 1)
	})
}

// A slowContext takes a second to say whether it has ended.
type slowContext struct{ context.Context }

func (c slowContext) Err() error { time.Sleep(time.Second); return c.Context.Err() }

func TestAWaitWhoseWorkIsDoneSucceedsThoughItsContextHasEnded(t *testing.T) {
	ended, end := context.WithCancel(background)
	end()
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		must(t, p.Wait(ended))
		b, err := workpool.NewBatcher(p, workpool.BatchConfig[int]{MaxItems: 2, MaxDelay: time.Hour, Flush: func(context.Context, []int) error { return nil }})
		must(t, err)
		for _, ctx := range []context.Context{background, ended} {
			must(t, b.Add(background, 0))
			must(t, b.Flush(slowContext{ctx}))
		}
		must(t, b.Close())
	})
}

// Callers that come straight back would otherwise keep the queue full, and each call would park.
func TestAConvoyOfDoersBreaksUp(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		const callers, calls = 8, 200
		p, err := workpool.New(workpool.Config{MaxWorkers: 1})
		must(t, err)
		defer p.Close()
		var order []int
		behind := 0
		p.Pause()
		for i := range callers {
			go func() {
				for range calls {
					must(t, p.Do(background, func(context.Context) error {
						order, behind = append(order, i), behind+min(p.Stats().Queued, 1)
						return nil
					}))
				}
			}()
			synctest.Wait()
		}
		p.Resume()
		synctest.Wait()
		if first := order[:callers]; len(order) != callers*calls || !slices.IsSorted(first) || first[callers-1] != callers-1 {
			t.Errorf("%d calls ran, beginning with those of %v", len(order), first)
		}
		if behind > len(order)/2 {
			t.Errorf("%d of %d calls had a queue behind them", behind, len(order))
		}
	})
}

func TestATaskMayTakeDoneOfOneFutureAfterAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		must(t, p.Do(background, func(ctx context.Context) error {
			for range 4 {
				<-workpool.Async(ctx, p, func(context.Context) (int, error) { return 0, nil }).Done()
			}
			return nil
		}))
	})
}

func TestATaskThatWaitsForASubPoolRunsItsWorkOnceThePoolAboveResumes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		middle := newSub(t, p, workpool.SubConfig{})
		leaf := newSub(t, middle, workpool.SubConfig{})
		var ran journal[string]
		middle.Pause()
		must(t, leaf.Go(ran.task("leaf")))
		must(t, p.Go(func() { must(t, leaf.Wait(background)); ran.add("waiter") }))
		ran.want(t)
		middle.Resume()
		ran.want(t, "leaf", "waiter")
	})
}
