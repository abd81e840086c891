package workpool_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

func TestSubmitPassesValuesButNotCancellation(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		ctx, cancel := context.WithTimeout(context.WithValue(background, key{}, "v"), time.Hour)
		cancel()
		must(t, p.Submit(ctx, func(ctx context.Context) {
			wantEqual(t, "value", ctx.Value(key{}), "v")
			must(t, ctx.Err())
			must(t, context.Cause(ctx))
			_, ok := ctx.Deadline()
			wantEqual(t, "has a deadline", ok, false)
		}))
		must(t, p.Wait(background))
		wantEqual(t, "Completed", p.Stats().Completed, 1)
	})
}

func TestDoInheritsCancellationAndWaitsForItsTask(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		start := time.Now()
		ctx, cancel := context.WithTimeoutCause(background, time.Second, errBoom)
		defer cancel()
		err := p.Do(ctx, func(ctx context.Context) error {
			deadline, _ := ctx.Deadline()
			wantEqual(t, "deadline", deadline.Sub(start), time.Second)
			<-ctx.Done()
			wantErr(t, context.Cause(ctx), errBoom)
			time.Sleep(time.Second)
			return ctx.Err()
		})
		wantErr(t, err, context.DeadlineExceeded)
		wantEqual(t, "waited", time.Since(start), 2*time.Second)
	})
}

// eachDo calls f with a pool of one slot, and with each way that a Do can come by its context.
func eachDo(t *testing.T, f func(t *testing.T, p *workpool.Pool, do func(context.Context, func(context.Context) error) error)) {
	t.Helper()
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) { f(t, p, p.Do) })
	bubble(t, "from another pool", func(t *testing.T) {
		outer, p := newPool(t, workpool.Config{MaxWorkers: 1}), newPool(t, workpool.Config{MaxWorkers: 1})
		f(t, p, func(ctx context.Context, fn func(context.Context) error) error {
			return outer.Do(ctx, func(ctx context.Context) error { return p.Do(ctx, fn) })
		})
	})
}

func TestTheContextOfADoOutlivesItAndStillEndsWithItsParent(t *testing.T) {
	eachDo(t, func(t *testing.T, _ *workpool.Pool, do func(context.Context, func(context.Context) error) error) {
		parent, cancel := context.WithCancelCause(context.WithValue(background, key{}, "v"))
		var kept context.Context
		must(t, do(parent, func(ctx context.Context) error { kept = ctx; return nil }))
		child, stop := context.WithCancel(kept)
		defer stop()
		must(t, kept.Err())
		wantEqual(t, "value", kept.Value(key{}), "v")
		cancel(errBoom)
		for _, ctx := range []context.Context{kept, child} {
			<-ctx.Done()
			wantErr(t, ctx.Err(), context.Canceled)
			wantErr(t, context.Cause(ctx), errBoom)
		}
	})
}

func TestTheContextOfADoEndsWhenItsPoolGivesUp(t *testing.T) {
	eachDo(t, func(t *testing.T, p *workpool.Pool, do func(context.Context, func(context.Context) error) error) {
		expired, cancel := context.WithTimeout(background, 0)
		defer cancel()
		must(t, do(t.Context(), func(ctx context.Context) error {
			go func() { wantErr(t, p.Shutdown(expired), context.DeadlineExceeded) }()
			synctest.Wait()
			wantErr(t, ctx.Err(), context.Canceled)
			<-ctx.Done()
			wantErr(t, context.Cause(ctx), workpool.ErrClosed)
			return nil
		}))
	})
}

func TestTheContextOfADoStandsForItOnlyWhileItRuns(t *testing.T) {
	eachDo(t, func(t *testing.T, p *workpool.Pool, do func(context.Context, func(context.Context) error) error) {
		fromAside := func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			result := make(chan error)
			go func() { result <- p.Do(ctx, succeed) }()
			return <-result
		}
		var kept context.Context
		must(t, do(background, func(ctx context.Context) error { kept = ctx; return fromAside(ctx) }))
		err := do(background, func(context.Context) error { return fromAside(kept) })
		wantErr(t, err, context.DeadlineExceeded)
	})
}

func TestCancelledTasksLeaveTheQueueAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d drops
		p := newPool(t, workpool.Config{MaxWorkers: 1, OnDrop: d.onDrop})
		hold(t, p, 2)
		ctx, cancel := context.WithCancel(background)
		never := func(ctx context.Context) error { t.Error("a cancelled task ran"); return ctx.Err() }
		do := inBackground(func() error { return p.Do(ctx, never) })
		future := workpool.Async(ctx, p, func(ctx context.Context) (int, error) { return 0, never(ctx) })
		whole, _ := p.Group(ctx)
		whole.Go(func() error { return never(ctx) })
		part, _ := p.Group(background)
		part.Submit(ctx, never)
		wantLoad(t, p, 1, 5, 0)

		cancel()
		wantLoad(t, p, 1, 1, 0)
		d.wantAll(t, 4, context.Canceled)
		<-future.Done()
		_, err := future.Wait(ctx)
		for _, err := range []error{err, <-do, whole.Wait(), part.Wait(), p.Do(ctx, never)} {
			wantEqual(t, "error", err, context.Canceled)
		}
		wantEqual(t, "Dropped", p.Stats().Dropped, 4)
	})
}

func TestFutureOutlastsAWaitThatGivesUp(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		f := workpool.Async(background, p, func(context.Context) (int, error) { time.Sleep(time.Hour); return 42, errBoom })
		ctx, cancel := context.WithTimeout(background, time.Second)
		defer cancel()
		_, err := f.Wait(ctx)
		wantErr(t, err, context.DeadlineExceeded)
		for range 2 {
			v, err := f.Wait(background)
			wantEqual(t, "value", v, 42)
			wantErr(t, err, errBoom)
		}
	})
}

func TestRefusalFailsAFuture(t *testing.T) {
	cfg := workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.Reject}
	bothPaths(t, cfg, func(t *testing.T, p *workpool.Pool) {
		async := func() error {
			_, err := workpool.Async(t.Context(), p, func(context.Context) (int, error) { return 1, nil }).Wait(background)
			return err
		}
		g := hold(t, p, 1)
		wantErr(t, async(), workpool.ErrFull)
		g.open()
		must(t, p.Close())
		wantErr(t, async(), workpool.ErrClosed)
	})
}

func TestTaskTimeoutRunsFromTheStartOfEachTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, TaskTimeout: time.Second})
		heir := newSub(t, p, workpool.SubConfig{})
		patient := newSub(t, p, workpool.SubConfig{TaskTimeout: time.Minute})
		var took journal[time.Duration]
		task := func(ctx context.Context) error {
			start := time.Now()
			<-ctx.Done()
			took.add(time.Since(start))
			return ctx.Err()
		}
		must(t, p.Submit(background, func(ctx context.Context) { _ = task(ctx) }))
		wantErr(t, p.Do(background, task), context.DeadlineExceeded) // after a second in the queue
		wantErr(t, heir.Do(background, task), context.DeadlineExceeded)
		wantErr(t, patient.Do(background, task), context.DeadlineExceeded)
		wantErr(t, p.Do(background, func(ctx context.Context) error { return patient.Do(ctx, task) }), context.DeadlineExceeded)
		took.want(t, time.Second, time.Second, time.Second, time.Minute, time.Second)

		_, err := p.Sub(workpool.SubConfig{TaskTimeout: -1})
		wantMention(t, err, "TaskTimeout")
	})
}

func TestAGroupTaskThatTwoCausesEndKeepsOneError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		soon, stop := context.WithTimeout(background, time.Second)
		defer stop()
		g, _ := newPool(t, workpool.Config{MaxWorkers: 1}).Group(soon)
		own, cancel := context.WithCancel(background)
		g.Submit(own, func(ctx context.Context) error {
			child, stop := context.WithCancel(ctx)
			defer stop()
			<-child.Done()
			wantErr(t, ctx.Err(), context.DeadlineExceeded)
			cancel()
			wantErr(t, ctx.Err(), context.DeadlineExceeded)
			return child.Err()
		})
		wantErr(t, g.Wait(), context.DeadlineExceeded)
	})
}

// A nosyContext looks at a pool whenever it is used.
type nosyContext struct {
	context.Context
	pool *workpool.Pool
}

func (c nosyContext) Err() error            { c.pool.Stats(); return c.Context.Err() }
func (c nosyContext) Done() <-chan struct{} { c.pool.Stats(); return c.Context.Done() }
func (c nosyContext) Value(any) any         { c.pool.Stats(); return nil }

func TestAContextMayUseThePool(t *testing.T) {
	task := func(context.Context) error { return nil }
	for name, call := range map[string]func(context.Context, *workpool.Pool) error{
		"Do": func(ctx context.Context, p *workpool.Pool) error { return p.Do(ctx, task) },
		"Async": func(ctx context.Context, p *workpool.Pool) error {
			_, err := workpool.Async(ctx, p, func(context.Context) (int, error) { return 0, nil }).Wait(background)
			return err
		},
		"Group": func(ctx context.Context, p *workpool.Pool) error {
			g, _ := p.Group(ctx)
			g.SetLimit(1)
			g.Submit(ctx, task)
			g.Submit(ctx, task)
			return g.Wait()
		},
	} {
		for _, queue := range []int{workpool.NoQueue, 2} {
			bubble(t, name, func(t *testing.T) {
				p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: queue})
				hold(t, p, 1)
				ctx, cancel := context.WithTimeout(background, time.Second)
				defer cancel()
				wantErr(t, call(nosyContext{ctx, p}, p), context.DeadlineExceeded)
			})
		}
	}
}

func TestANestedTaskEndsWithTheOutermostCallerAndWithItsOwnPool(t *testing.T) {
	awaitEnd := func(ctx context.Context) error { <-ctx.Done(); return context.Cause(ctx) }
	for _, name := range []string{"Do", "Group", "Async", "Map"} {
		spawn := spawners[name]
		bubble(t, name+", by its caller", func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1})
			ctx, cancel := context.WithTimeoutCause(background, time.Second, errBoom)
			defer cancel()
			var cause journal[error]
			_ = p.Do(ctx, func(ctx context.Context) error {
				return spawn(ctx, p, func(ctx context.Context) error { cause.add(awaitEnd(ctx)); return nil })
			})
			cause.want(t, errBoom)
		})
		bubble(t, name+", by its pool", func(t *testing.T) {
			outer, inner := newPool(t, workpool.Config{MaxWorkers: 1}), newPool(t, workpool.Config{MaxWorkers: 1})
			must(t, outer.Submit(background, func(ctx context.Context) { wantErr(t, spawn(ctx, inner, awaitEnd), workpool.ErrClosed) }))
			synctest.Wait()
			ctx, cancel := context.WithTimeout(background, time.Second)
			defer cancel()
			wantErr(t, inner.Shutdown(ctx), context.DeadlineExceeded)
		})
	}
}
