package workpool

import (
	"context"
	"sync"

	"github.com/basin/basin/workpool/internal/sched"
)

var defaultPool = sync.OnceValue(func() *Pool {
	p, err := New(Config{Name: "default", MaxWorkers: Unlimited, QueueSize: Unlimited})
	if err != nil {
		panic(err)
	}
	return p
})

// Go runs fn on a process-wide pool that has no limit, so it never blocks. A
// panic in fn is logged. Like the go statement, Go panics if fn is nil.
//
// Do not call it in a [testing/synctest] bubble, which the pool would outlive.
func Go(fn func()) {
	if err := defaultPool().Go(fn); err != nil {
		panic(err)
	}
}

// Go submits fn and returns without waiting for it. If the pool is full it
// does what Overflow says, which by default is to block. After an error, fn
// will never run.
func (p *Pool) Go(fn func()) error {
	return p.post(fn, sched.Obey)
}

// TryGo is like [Pool.Go] but never blocks: if the pool is full it returns
// [ErrFull], whatever Overflow says.
func (p *Pool) TryGo(fn func()) error {
	return p.post(fn, sched.Try)
}

func (p *Pool) post(fn func(), ifFull sched.IfFull) error {
	if fn == nil {
		return errNilFunc
	}
	return p.core.Post(nil, sched.Func(fn), ifFull) //nolint:staticcheck // the submitter has no context
}

// Submit is like [Pool.Go], for work that outlives its caller. ctx bounds only
// the wait for room, and if it ends first Submit returns ctx.Err(). The context
// that fn gets has ctx's values, and is cancelled only by an expired
// [Pool.Shutdown] or by [Config.TaskTimeout].
//
// What a running task submits with its context is queued past the bound; see
// Bounds in the package's documentation.
func (p *Pool) Submit(ctx context.Context, fn func(context.Context)) error {
	return p.submitDetached(ctx, fn, sched.Obey)
}

// TrySubmit is like [Pool.Submit] but never blocks: if the pool is full it
// returns [ErrFull], even to a running task.
func (p *Pool) TrySubmit(ctx context.Context, fn func(context.Context)) error {
	return p.submitDetached(ctx, fn, sched.Try)
}

func (p *Pool) submitDetached(ctx context.Context, fn func(context.Context), ifFull sched.IfFull) error {
	if err := checkArgs(ctx, fn == nil); err != nil {
		return err
	}
	return p.core.Post(ctx, p.newDetachedTask(ctx, fn), ifFull)
}

func checkArgs(ctx context.Context, nilFunc bool) error {
	switch {
	case ctx == nil:
		return errNilContext
	case nilFunc:
		return errNilFunc
	}
	return nil
}

// A detachedTask has a context, and nobody waits for it.
type detachedTask struct {
	call sched.Call
	fn   func(context.Context)
}

func (p *Pool) newDetachedTask(ctx context.Context, fn func(context.Context)) *detachedTask {
	t := &detachedTask{fn: fn}
	t.call.Init(&p.core.Origin, ctx)
	return t
}

func (t *detachedTask) Call() *sched.Call { return &t.call }
func (t *detachedTask) Finish(error)      {}

func (t *detachedTask) Run(ctx context.Context) error {
	fn := t.fn
	t.fn = nil // its context may outlive it
	fn(ctx)
	return nil
}
