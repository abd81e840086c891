package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// pond#138
func TestCancelledGroupWaitsOnlyForItsRunningTask(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		ctx, cancel := context.WithCancel(background)
		g, _ := p.Group(ctx)
		for range 11 {
			g.Go(func() error { time.Sleep(time.Second); return nil })
		}
		wantLoad(t, p, 1, 10, 0)
		start := time.Now()
		cancel()
		wantErr(t, g.Wait(), context.Canceled)
		wantEqual(t, "waited", time.Since(start), time.Second)
		wantEqual(t, "Dropped", p.Stats().Dropped, 10)
	})
}

func TestFirstFailureCancelsTheGroup(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error": func() error { return errBoom },
		"panic": func() error { panic(errBoom) },
	} {
		t.Run(name, func(t *testing.T) {
			bothPaths(t, workpool.Config{MaxWorkers: 3}, func(t *testing.T, p *workpool.Pool) {
				g, ctx := p.Group(background)
				follow := func(ctx context.Context) error {
					<-ctx.Done()
					wantErr(t, context.Cause(ctx), errBoom)
					return ctx.Err()
				}
				g.Submit(background, follow)
				g.Submit(t.Context(), follow)
				g.Go(func() error { time.Sleep(time.Second); return fail() })
				g.Go(func() error { t.Error("started after the failure"); return nil })
				wantErr(t, g.Wait(), errBoom)
				wantErr(t, context.Cause(ctx), errBoom)
			})
		})
	}
}

func TestWaitCancelsTheContextOfAGroupThatSucceeded(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		g, ctx := p.Group(background)
		g.Go(ctx.Err)
		must(t, g.Wait())
		must(t, g.Wait())
		wantErr(t, ctx.Err(), context.Canceled)
		g.Go(func() error { t.Error("ran after Wait"); return nil })
		wantErr(t, g.Wait(), context.Canceled)
	})
}

func TestGroupGoRecursesPastAFullQueue(t *testing.T) {
	cfg := workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.Reject}
	bothPaths(t, cfg, func(t *testing.T, p *workpool.Pool) {
		for _, limit := range []int{-1, 1} {
			g, _ := p.Group(background)
			g.SetLimit(limit)
			var ran atomic.Int64
			var walk func(depth int)
			walk = func(depth int) {
				g.Go(func() error {
					if ran.Add(1); depth < 10 {
						walk(depth + 1)
						walk(depth + 1)
					}
					return nil
				})
			}
			walk(1)
			must(t, g.Wait())
			wantEqual(t, "ran", ran.Load(), 1023)
		}
	})
}

func TestGroupSubmitObeysOverflow(t *testing.T) {
	for overflow, want := range map[workpool.Overflow]error{
		workpool.Block: nil, workpool.CallerRuns: nil, workpool.Reject: workpool.ErrFull, workpool.DropOldest: workpool.ErrDropped,
	} {
		bubble(t, overflow.String(), func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1, Overflow: overflow})
			g, ctx := p.Group(background)
			for range 5 {
				g.Submit(ctx, func(context.Context) error { time.Sleep(time.Second); return nil })
				if queued := p.Stats().Queued; queued > 1 {
					t.Errorf("%d queued", queued)
				}
			}
			wantErr(t, g.Wait(), want)
		})
	}
}

func TestGroupLimit(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 8, QueueSize: 1}, func(t *testing.T, p *workpool.Pool) {
		g, _ := p.Group(background)
		g.SetLimit(2)
		gate := newGate(t)
		task := func() error { gate.wait(); return t.Context().Err() }
		for i := range 3 {
			wantEqual(t, "TryGo", g.TryGo(task), i < 2)
		}
		producer := inBackground(func() error {
			for range 20 {
				g.Go(task)
			}
			return nil
		})
		wantLoad(t, p, 2, 0, 1)
		must(t, p.Do(background, func(context.Context) error { return nil })) // a free slot is still usable

		func() {
			defer func() { wantEqual(t, "SetLimit panicked", recover() != nil, true) }()
			g.SetLimit(3)
		}()
		gate.open()
		must(t, <-producer)
		must(t, g.Wait())
	})
}

func TestGroupWithZeroLimitFailsRatherThanHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, ctx := newPool(t, workpool.Config{MaxWorkers: 1}).Group(background)
		g.SetLimit(0)
		wantEqual(t, "TryGo", g.TryGo(ctx.Err), false)
		must(t, ctx.Err())
		g.Go(ctx.Err)
		wantMention(t, g.Wait(), "limit of 0")
	})
}

func TestGroupTaskHasTheGroupsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(background, time.Second)
		defer cancel()
		g, _ := newPool(t, workpool.Config{MaxWorkers: 1}).Group(ctx)
		g.Submit(t.Context(), func(ctx context.Context) error {
			deadline, _ := ctx.Deadline()
			wantEqual(t, "time left", time.Until(deadline), time.Second)
			<-ctx.Done()
			return ctx.Err()
		})
		wantErr(t, g.Wait(), context.DeadlineExceeded)
	})
}

func TestGroupGoDoesNotWaitForOnDrop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p *workpool.Pool
		p = newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue,
			OnDrop: func(context.Context, error) { must(t, p.Go(nothing)) }})
		ctx, cancel := context.WithCancel(background)
		g, _ := p.Group(ctx)
		g.Go(func() error {
			cancel()
			g.Go(ctx.Err) // while holding the only slot, which OnDrop needs
			return nil
		})
		wantErr(t, g.Wait(), context.Canceled)
	})
}

func TestKeepGoingRunsEveryTaskAndJoinsTheErrors(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		g, ctx := p.Group(background)
		g.KeepGoing()
		g.Go(func() error { return io.EOF })
		g.Submit(ctx, explode)
		g.Go(ctx.Err)
		g.Go(func() error { return io.ErrClosedPipe })
		err := g.Wait()
		wantErr(t, err, io.EOF, errBoom, io.ErrClosedPipe)
		wantEqual(t, "errors", strings.Count(err.Error(), "\n")+1, 3)
		wantEqual(t, "Dropped", p.Stats().Dropped, 0)

		g, _ = p.Group(background)
		g.KeepGoing()
		g.Go(func() error { return nil })
		must(t, g.Wait())
	})
}

func TestTryGoAfterWaitIsFalse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, ctx := newPool(t, workpool.Config{MaxWorkers: 1}).Group(background)
		must(t, g.Wait())
		wantEqual(t, "TryGo", g.TryGo(ctx.Err), false)
		must(t, g.Wait())
	})
}

func TestCancellingAGroupSparesTheTasksAmongItsOwn(t *testing.T) {
	for _, paused := range []bool{false, true} {
		bubble(t, fmt.Sprint("paused ", paused), func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 9})
			busy := hold(t, p, 1)
			ctx, cancel := context.WithCancel(background)
			doomed, _ := p.Group(ctx)
			spared, _ := p.Group(background)
			var ran journal[int]
			for i := range 3 {
				doomed.Go(func() error { ran.add(-1); return nil })
				spared.Go(func() error { ran.add(2 * i); return nil })
				must(t, p.Go(ran.task(2*i+1)))
			}
			if paused {
				p.Pause()
			}
			cancel()
			wantErr(t, doomed.Wait(), context.Canceled)
			wantLoad(t, p, 1, 6, 0)
			for i := range 3 {
				must(t, p.TryGo(ran.task(6+i)))
			}
			wantErr(t, p.TryGo(nothing), workpool.ErrFull)
			busy.open()
			p.Resume()
			must(t, spared.Wait())
			ran.want(t, 0, 1, 2, 3, 4, 5, 6, 7, 8)
		})
	}
}

func TestAProducerAtTheLimitHeedsItsContextAndItsGroup(t *testing.T) {
	for _, whose := range []string{"own", "group's"} {
		bubble(t, whose, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 2})
			ctx, cancel := context.WithTimeout(background, time.Second)
			defer cancel()
			own, parent := ctx, background
			if whose == "group's" {
				own, parent = parent, own
			}
			g, _ := p.Group(parent)
			g.SetLimit(1)
			g.Go(func() error { time.Sleep(time.Hour); return nil })
			start := time.Now()
			g.Submit(own, func(context.Context) error { t.Error("it ran"); return nil })
			synctest.Wait()
			if whose == "own" {
				wantEqual(t, "Accepted", p.Stats().Accepted, 1)
			}
			g.Go(func() error { t.Error("a later task ran"); return nil })
			wantEqual(t, "the wait", time.Since(start), time.Second)
			wantErr(t, g.Wait(), context.DeadlineExceeded)
		})
	}
}

func TestARefusedProducerPassesItsPlaceOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.Reject})
		g, _ := p.Group(background)
		g.SetLimit(1)
		g.KeepGoing()
		g.Go(func() error { time.Sleep(time.Second); p.Pause(); return nil })
		for range 2 {
			go g.Submit(background, func(context.Context) error { return nil })
		}
		synctest.Wait()
		wantErr(t, g.Wait(), workpool.ErrFull)
		wantEqual(t, "Rejected", p.Stats().Rejected, 2)
	})
}

func TestAGroupDropsWhatComesAfterItsWaitWithoutWaitingForOnDrop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d drops
		p := newPool(t, workpool.Config{MaxWorkers: 1, OnDrop: func(ctx context.Context, err error) { time.Sleep(time.Hour); d.onDrop(ctx, err) }})
		g, _ := p.Group(background)
		must(t, g.Wait())
		start := time.Now()
		g.Go(func() error { t.Error("it ran"); return nil })
		wantEqual(t, "the time in Go", time.Since(start), 0)
		must(t, p.Wait(background))
		d.wantAll(t, 1, context.Canceled)
	})
}

func TestCloseCancelsAGroupThatWasNeverWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		_, ctx := p.Group(background) //basin:ignore never waited for, on purpose
		must(t, p.Close())
		wantErr(t, context.Cause(ctx), workpool.ErrClosed)
	})
}

func TestAGroupInATaskEndsWithThatTasksContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := newPool(t, workpool.Config{MaxWorkers: 1}), newPool(t, workpool.Config{MaxWorkers: 1})
		_, outer := b.Group(background) //basin:ignore only its context is wanted
		var inner context.Context
		workpool.Async(outer, a, func(ctx context.Context) (int, error) {
			var g *workpool.Group
			g, inner = b.Group(ctx)
			g.Go(func() error { time.Sleep(time.Minute); return nil })
			return 0, g.Wait()
		})
		synctest.Wait()
		ctx, cancel := context.WithCancel(background)
		cancel()
		wantErr(t, a.Shutdown(ctx), context.Canceled)
		wantErr(t, inner.Err(), context.Canceled)
	})
}

func TestACancelledGroupThatNobodyWaitsForDropsItsQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d drops
		p := newPool(t, workpool.Config{MaxWorkers: 1, OnDrop: d.onDrop})
		hold(t, p, 1)
		ctx, cancel := context.WithCancel(background)
		g, _ := p.Group(ctx)
		g.Go(func() error { return nil })
		cancel()
		d.wantAll(t, 1, context.Canceled)
		wantErr(t, g.Wait(), context.Canceled)
	})
}

// endedGroups makes more groups than a pool keeps the memory of, and then waits for each.
func endedGroups(ctx context.Context, t *testing.T, p *workpool.Pool) []*workpool.Group {
	t.Helper()
	groups := make([]*workpool.Group, 2000)
	for i := range groups {
		groups[i], _ = p.Group(ctx)
	}
	for _, g := range groups {
		must(t, g.Wait())
	}
	return groups
}

func TestASecondWaitDoesNotHarmALaterGroup(t *testing.T) {
	p := newPool(t, workpool.Config{MaxWorkers: 1})
	for _, old := range endedGroups(background, t, p) {
		first, _ := p.Group(background)
		must(t, old.Wait())
		second, _ := p.Group(background)
		second.Go(func() error { return nil })
		must(t, errors.Join(second.Wait(), first.Wait()))
	}
}

func TestAGroupsTasksThatLackOnlyAWorkerCountAsRunning(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that workers lag behind
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		submit, busy := feeds(t, p)["Group.Go"], newGate(t)
		for range 3 {
			submit(busy.wait)
		}
		wantEqual(t, "Running", p.Stats().Running, 3)
	})
}

func TestEveryGroupDropsALaterTaskAtOnceHoweverManyHaveEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		hold(t, p, 1)
		outer, ctx := p.Group(background)
		for _, g := range endedGroups(ctx, t, p) {
			g.Go(func() error { return nil })
		}
		wantLoad(t, p, 1, 0, 0)
		must(t, outer.Wait())
	})
}

func TestAGroupDropsALaterTaskForTheReasonThatItEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d drops
		p := newPool(t, workpool.Config{MaxWorkers: 1, OnDrop: d.onDrop})
		hold(t, p, 1)
		ctx, cancel := context.WithTimeout(background, time.Second)
		defer cancel()
		g, _ := p.Group(ctx)
		g.Go(func() error { return nil })
		time.Sleep(time.Minute)
		wantErr(t, g.Wait(), context.DeadlineExceeded)
		g.Go(func() error { return nil })
		d.wantAll(t, 2, context.DeadlineExceeded)
	})
}
