package workpool_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// ants#113
func TestCloseAsTheOnlyTaskEndsLeavesNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		for i := range 3000 {
			p := newPool(t, workpool.Config{MaxWorkers: 2, MinWorkers: i % 2})
			must(t, p.Go(nothing))
			must(t, p.Close())
		}
		wantEqual(t, "time passed", time.Since(start), 0)
	})
}

// workerpool#76
func TestEachTaskIsRefusedOrRunsBeforeCloseReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for range 200 {
			p := newPool(t, workpool.Config{MaxWorkers: 4, QueueSize: 8})
			var accepted, ran atomic.Int64
			var atClose [2]int64
			var wg sync.WaitGroup
			for i := range 16 {
				wg.Go(func() {
					for range 20 {
						if err := p.Go(func() { ran.Add(1) }); err != nil {
							wantErr(t, err, workpool.ErrClosed)
							return
						}
						accepted.Add(1)
					}
				})
				if i%8 == 4 {
					wg.Go(func() { must(t, p.Close()); atClose[i/8] = ran.Load() })
				}
			}
			wg.Wait()
			wantEqual(t, "ran when each Close returned", atClose, [2]int64{accepted.Load(), accepted.Load()})
		}
	})
}

func TestCloseResumesFailsTheBlockedAndDrains(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1, QueueSize: 2}, func(t *testing.T, p *workpool.Pool) {
		p.Pause()
		g := hold(t, p, 2)
		blocked := inBackground(func() error { return p.Go(nothing) })
		closed := inBackground(p.Close)
		wantErr(t, <-blocked, workpool.ErrClosed)
		wantErr(t, p.Go(nothing), workpool.ErrClosed)
		wantErr(t, p.TryGo(nothing), workpool.ErrClosed)
		wantErr(t, p.Resize(2), workpool.ErrClosed)
		p.Pause()
		wantLoad(t, p, 1, 1, 0)
		g.open()
		must(t, <-closed)
		wantEqual(t, "Stats", p.Stats(), workpool.Stats{Limit: 1, Accepted: 2, Completed: 2})
	})
}

func TestDrainingPoolAcceptsWhatItsTasksNeed(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1, QueueSize: 1}, func(t *testing.T, p *workpool.Pool) {
		var ran journal[string]
		gate := newGate(t)
		must(t, p.Submit(background, func(ctx context.Context) {
			gate.wait()
			must(t, p.Do(ctx, func(context.Context) error { ran.add("nested"); return nil }))
		}))
		busy, ctx := p.Group(background)
		busy.Go(func() error {
			busy.Go(func() error { ran.add("recursive"); return nil })
			return nil
		})
		go busy.Submit(ctx, func(context.Context) error { return nil })
		wantLoad(t, p, 1, 1, 1)
		closed := inBackground(p.Close)

		empty, _ := p.Group(background)
		empty.Go(func() error { return nil })
		wantErr(t, empty.Wait(), workpool.ErrClosed)

		gate.open()
		must(t, busy.Wait())
		must(t, <-closed)
		ran.want(t, "nested", "recursive")
	})
}

func TestExpiredShutdownDropsTheQueueAndCancelsTheRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d drops
		p := newPool(t, workpool.Config{MaxWorkers: 5, OnDrop: d.onDrop})
		stubborn := newGate(t)
		var cancelled atomic.Int64
		task := func(ctx context.Context) error {
			child, cancel := context.WithCancel(ctx)
			defer cancel()
			<-child.Done()
			wantErr(t, ctx.Err(), context.Canceled)
			wantEqual(t, "cause", context.Cause(ctx), workpool.ErrClosed)
			wantErr(t, context.Cause(child), workpool.ErrClosed)
			cancelled.Add(1)
			stubborn.wait()
			return nil
		}
		live, stop := context.WithCancel(background)
		defer stop()
		must(t, p.Submit(live, func(ctx context.Context) { _ = task(ctx) }))
		must(t, newSub(t, p, workpool.SubConfig{}).Submit(live, func(ctx context.Context) { _ = task(ctx) }))
		inBackground(func() error { return p.Do(live, task) })
		g, gctx := p.Group(live)
		g.Go(func() error { return task(gctx) })
		g.Submit(t.Context(), task)
		g.Go(func() error { return nil })
		queued := inBackground(func() error { return p.Do(live, task) })
		must(t, p.Go(nothing))

		ctx, cancel := context.WithTimeout(background, time.Second)
		defer cancel()
		wantErr(t, p.Shutdown(ctx), context.DeadlineExceeded)
		wantErr(t, <-queued, workpool.ErrDropped, workpool.ErrClosed)
		d.wantAll(t, 3, workpool.ErrClosed)
		wantEqual(t, "cancelled", cancelled.Load(), 5)

		closed := inBackground(p.Close)
		wantEqual(t, "Close returned early", len(closed), 0)
		stubborn.open()
		must(t, <-closed)
		wantErr(t, g.Wait(), workpool.ErrDropped, workpool.ErrClosed)
	})
}

func TestShutdownOfAnEmptyPoolSucceedsWhateverItsContext(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 2, MinWorkers: 2}, func(t *testing.T, p *workpool.Pool) {
		ctx, cancel := context.WithCancelCause(background)
		cancel(errors.ErrUnsupported)
		must(t, p.Shutdown(ctx))
		must(t, p.Shutdown(ctx))
	})
}

func TestPausedAndClosedIncludeThePoolsAbove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		sub := newSub(t, p, workpool.SubConfig{})
		state := func() [4]bool { return [4]bool{p.Paused(), sub.Paused(), p.Closed(), sub.Closed()} }
		hold(t, sub, 1)
		wantEqual(t, "at first", state(), [4]bool{})
		sub.Pause()
		wantEqual(t, "sub-pool paused", state(), [4]bool{false, true})
		sub.Resume()
		p.Pause()
		wantEqual(t, "parent paused", state(), [4]bool{true, true})
		inBackground(p.Close)
		wantEqual(t, "draining", state(), [4]bool{false, false, true, true})
	})
}

func TestAnExpiredShutdownRefusesAGroupsBlockedSubmitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue})
		g, _ := p.Group(background)
		g.Go(func() error { time.Sleep(time.Hour); return nil })
		go g.Submit(background, func(context.Context) error { t.Error("it ran"); return nil })
		synctest.Wait()
		ctx, cancel := context.WithTimeout(background, time.Second)
		defer cancel()
		wantErr(t, p.Shutdown(ctx), context.DeadlineExceeded)
		wantErr(t, g.Wait(), workpool.ErrClosed)
	})
}

func TestATaskMayShutDownItsOwnPoolWithADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		var ran journal[int]
		must(t, p.Do(background, func(context.Context) error {
			must(t, p.Go(ran.task(1)))
			ctx, cancel := context.WithTimeout(background, time.Second)
			defer cancel()
			wantErr(t, p.Shutdown(ctx), context.DeadlineExceeded)
			return nil
		}))
		ran.want(t, 1)
	})
}

func TestCloseLetsInATaskThatWaitsForRoomPastItsExcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 4100
		p := newPool(t, workpool.Config{MaxWorkers: 2, QueueSize: 1})
		busy := hold(t, p, 1)
		must(t, p.Submit(background, func(ctx context.Context) {
			for range n {
				must(t, p.Submit(ctx, func(context.Context) {}))
			}
		}))
		wantLoad(t, p, 2, 4097, 1)
		closed := inBackground(p.Close)
		busy.open()
		must(t, <-closed)
		wantEqual(t, "Completed", p.Stats().Completed, n+2)
	})
}
