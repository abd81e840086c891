package workpool

import (
	"context"

	"github.com/basin/basin/workpool/internal/sched"
)

// Do runs fn on the pool and returns its error. If the pool is full it does
// what Overflow says. It returns only once fn has finished or will never
// start, so fn may use the caller's variables.
//
// fn's context is cancelled with ctx. If that happens before fn starts, fn is
// dropped and Do returns ctx.Err(). If fn panics, Do returns a [*PanicError].
// A running task that passes its context lends its slot while it waits.
func (p *Pool) Do(ctx context.Context, fn func(context.Context) error) error {
	t := new(struct {
		doTask
		set sched.Set
	})
	if err := t.init(ctx, p, fn); err != nil {
		return err
	}
	t.set.Init(p.core)
	caller := p.core.Caller(ctx)
	if err := p.core.Submit(&sched.Request{Task: &t.doTask, Set: &t.set, Ctx: ctx, Owner: caller}); err != nil {
		return err
	}
	t.set.Join(ctx, caller, t.isDone)
	return t.err
}

// A doTask is a task whose submitter waits for it.
type doTask struct {
	ctx  sched.Follower
	fn   func(context.Context) error
	err  error
	done bool
}

func (t *doTask) init(ctx context.Context, p *Pool, fn func(context.Context) error) error {
	if err := checkArgs(ctx, fn == nil); err != nil {
		return err
	}
	t.fn = fn
	t.ctx.Init(p.core, ctx)
	return ctx.Err()
}

func (t *doTask) Call() *sched.Call             { return &t.ctx.Call }
func (t *doTask) Run(ctx context.Context) error { return t.fn(ctx) }
func (t *doTask) Finish(err error)              { t.fn, t.err, t.done = nil, err, true }
func (t *doTask) isDone() bool                  { return t.done }

// A Future is the result of a task that [Async] submitted.
type Future[T any] struct {
	pool  *sched.Pool
	set   *sched.Set
	done  chan struct{}
	value T
	err   error
}

// Async submits fn and returns without waiting for it. If the pool is full it
// does what Overflow says. fn's context is cancelled with ctx, and if that
// happens before fn starts, fn is dropped. Every failure, a refusal too, is
// reported by the Future.
func Async[T any](ctx context.Context, p *Pool, fn func(context.Context) (T, error)) *Future[T] {
	both := new(struct {
		Future[T]
		tasks sched.Set
	})
	f := &both.Future
	f.pool, f.set, f.done = p.core, &both.tasks, make(chan struct{})
	f.set.Init(p.core)
	if err := f.start(ctx, fn); err != nil {
		f.finish(err)
	}
	return f
}

func (f *Future[T]) start(ctx context.Context, fn func(context.Context) (T, error)) error {
	if err := checkArgs(ctx, fn == nil); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	t := &futureTask[T]{fn: fn, future: f}
	t.ctx.Init(f.pool, ctx)
	t.ctx.Watch(ctx)
	return f.pool.Submit(&sched.Request{Task: t, Set: f.set, Ctx: ctx, Owner: f.pool.Caller(ctx)})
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
// A running task that passes its context lends its slot while it waits. Wait
// may be called repeatedly and concurrently.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	var zero T
	if ctx == nil {
		return zero, errNilContext
	}
	if !f.isDone() {
		if err := f.set.Await(ctx, f.pool.Caller(ctx), f.isDone); err != nil {
			return zero, err
		}
	}
	return f.value, f.err
}

// Done returns a channel that is closed when Wait would not block. A task that
// receives from it does not lend its slot.
func (f *Future[T]) Done() <-chan struct{} { return f.done }

// A futureTask is apart from its Future so that neither the result nor the
// context, both of which users may keep, keeps the other alive.
type futureTask[T any] struct {
	ctx    sched.Follower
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
