package workpool

import (
	"context"

	"github.com/basin/basin/workpool/internal/sched"
)

// Do waits for a slot, calls fn in it on the calling goroutine, and returns fn's
// error. If the pool is full it does what Overflow says.
//
// fn's context is cancelled with ctx. If that happens before fn starts, fn is
// dropped and Do returns ctx.Err(). If fn panics, Do returns a [*PanicError]. If it
// calls [runtime.Goexit], that is reported likewise, and then ends the caller.
func (p *Pool) Do(ctx context.Context, fn func(context.Context) error) error {
	if err := checkCall(ctx, fn == nil); err != nil {
		return err
	}
	return p.core.Do(ctx, fn)
}

// checkCall is checkArgs for a task that ctx cancels.
func checkCall(ctx context.Context, nilFunc bool) error {
	if err := checkArgs(ctx, nilFunc); err != nil {
		return err
	}
	return ctx.Err()
}

// A Future is the result of a task that [Async] submitted.
type Future[T any] struct {
	task  sched.Handle
	done  chan struct{}
	value T
	err   error
}

// Async submits fn and returns without waiting for it. If the pool is full it
// does what Overflow says. fn's context is cancelled with ctx, and if that
// happens before fn starts, fn is dropped. Every failure, a refusal too, is
// reported by the Future.
func Async[T any](ctx context.Context, p *Pool, fn func(context.Context) (T, error)) *Future[T] {
	f := &Future[T]{task: sched.Handle{Pool: p.core}, done: make(chan struct{})}
	if err := f.start(ctx, fn); err != nil {
		f.finish(err)
	}
	return f
}

func (f *Future[T]) start(ctx context.Context, fn func(context.Context) (T, error)) error {
	if err := checkCall(ctx, fn == nil); err != nil {
		return err
	}
	t := &futureTask[T]{fn: fn, future: f}
	r := sched.Request{Task: t, Ctx: ctx, Caller: t.ctx.Init(&f.task.Pool.Origin, ctx)}
	r.Watch(ctx, &t.watch)
	return f.task.Start(&r)
}

func (f *Future[T]) finish(err error) {
	f.err = err
	close(f.done)
}

func (f *Future[T]) isDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// Wait blocks until the task has finished or will never start, and returns its
// result. If ctx ends first it returns ctx.Err(), and the task is unaffected.
// Wait may be called repeatedly and concurrently.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	var zero T
	if ctx == nil {
		return zero, errNilContext
	}
	if !f.isDone() {
		if err := f.task.Await(ctx, f.task.Pool.Caller(ctx)); err != nil {
			return zero, err
		}
	}
	return f.value, f.err
}

// Done returns a channel that is closed when Wait would not block. The pool cannot
// see whether a task that takes it is waiting, so it lets the Future run beside that
// task, over the limit if need be. Wait keeps the limit exact.
func (f *Future[T]) Done() <-chan struct{} {
	if !f.isDone() {
		f.task.Glance()
	}
	return f.done
}

// A futureTask is apart from its Future so that neither the result nor the
// context, both of which users may keep, keeps the other alive.
type futureTask[T any] struct {
	ctx    sched.Follower
	watch  sched.Watch
	fn     func(context.Context) (T, error)
	future *Future[T]
}

func (t *futureTask[T]) Call() *sched.Call { return &t.ctx.Call }

func (t *futureTask[T]) Run(ctx context.Context) (err error) {
	t.future.value, err = t.fn(ctx)
	return err
}

func (t *futureTask[T]) Finish(err error) {
	t.future.finish(err)
	t.fn, t.future = nil, nil
}
