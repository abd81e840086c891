package workpool

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/basin/basin/workpool/internal/joinctx"
	"github.com/basin/basin/workpool/internal/sched"
)

// A Group is a set of tasks that succeed or fail together, like an
// errgroup.Group whose goroutines come from a pool. Make one with
// [Pool.Group], and use it once.
//
// The first task to return an error, panic, be refused or be dropped cancels
// the group's context, unless [Group.KeepGoing] was called. Tasks that have not
// started by then are dropped.
type Group struct {
	// These never change.
	parent context.Context // what it was made with
	caller *sched.Call     // the task that parent is from, if any
	nested bool            // it was made by a task, or with a task's context
	silent bool            // it ignores its tasks' errors

	keepGoing atomic.Bool
	failures  atomic.Pointer[failure] // the last, or the only one unless keepGoing

	ctx    joinctx.Scope
	source atomic.Pointer[joinctx.Source] // see join
	tasks  sched.Handle
}

type failure struct {
	err     error
	cause   error // for the group's context
	earlier *failure
}

// Group returns a new group, and a context derived from ctx that is cancelled
// when a task of the group fails, when Wait returns, or when a later Close ends
// or Shutdown expires. A group that a task makes is nested in that task. Like the functions of package context, Group
// panics if ctx is nil.
func (p *Pool) Group(ctx context.Context) (*Group, context.Context) {
	if ctx == nil {
		panic(errNilContext)
	}
	g := p.newGroup(ctx, false)
	return g, &g.ctx
}

func (p *Pool) newGroup(ctx context.Context, silent bool) *Group {
	g := &Group{parent: ctx, caller: p.core.Caller(ctx), silent: silent}
	g.tasks.Pool, g.tasks.Listener = p.core, (*groupEvents)(g)
	outer := p.core.ScopeOf(ctx)
	g.ctx.Init(p.core.Label(ctx), outer, (*groupEvents)(g))
	g.nested = g.tasks.Enlist(g.caller, outer != nil)
	return g
}

// SetLimit lets at most n of the group's tasks be unfinished at once. At the limit,
// Go and Submit wait, as errgroup's Go does. If one of the group's own tasks calls
// them they do not, and the new task waits its turn instead.
//
// A negative n means no limit but the pool's, and with 0 every task is refused. SetLimit panics
// if the group has unfinished tasks.
func (g *Group) SetLimit(n int) {
	if !g.tasks.SetLimit(n) {
		panic("workpool: SetLimit on a group with unfinished tasks")
	}
}

// KeepGoing makes the group run all its tasks whatever becomes of the others:
// errors cancel nothing, and Wait returns them all, as [errors.Join] does, in
// the order that they happened. Call it before adding tasks.
func (g *Group) KeepGoing() { g.keepGoing.Store(true) }

// Go adds fn to the group, whatever the pool's QueueSize and Overflow. It waits only
// at the limit of [Group.SetLimit]. Use that or [Group.Submit] for back-pressure.
func (g *Group) Go(fn func() error) {
	if fn == nil {
		g.fail(errNilFunc)
		return
	}
	_ = g.tasks.Submit(&sched.Request{Task: plainFunc(fn), IfFull: sched.Insist}) // a refusal fails the group
}

// A plainFunc is a task whose context is its group's.
type plainFunc func() error

func (plainFunc) Call() *sched.Call           { return nil }
func (plainFunc) Finish(error)                {}
func (f plainFunc) Run(context.Context) error { return f() }

// TryGo adds fn to the group only if the group has not ended and is below its
// limit, and the pool is open and not full. It reports whether it did. It never
// blocks, and being refused does not fail the group.
func (g *Group) TryGo(fn func() error) bool {
	if fn == nil {
		g.fail(errNilFunc)
		return false
	}
	return g.ctx.Err() == nil && g.tasks.Submit(&sched.Request{Task: plainFunc(fn), IfFull: sched.Try}) == nil
}

// Submit adds fn to the group. If the pool is full it does what Overflow says,
// which by default is to block, unless the caller or the group is nested in a
// running task. fn's context has the values of ctx, and is cancelled with ctx
// or with the group.
func (g *Group) Submit(ctx context.Context, fn func(context.Context) error) {
	if err := checkArgs(ctx, fn == nil); err != nil {
		g.fail(err)
		return
	}
	t := &sched.Awaited{Fn: fn}
	r := sched.Request{Task: t, Ctx: t.Call()}
	if g.outlasts(ctx) {
		r.Caller = t.Ctx.InitFollowing(&g.tasks.Pool.Origin, ctx, &g.ctx, nil)
	} else {
		r.Caller = t.Ctx.InitFollowing(&g.tasks.Pool.Origin, ctx, ctx, g.join())
		r.Watch(ctx, new(sched.Watch))
	}
	if r.Caller == g.caller {
		r.Caller = nil // the task that made the group is at least as near
	}
	_ = g.tasks.Submit(&r) // a refusal fails the group
}

// outlasts reports whether ctx cannot end before the group does.
func (g *Group) outlasts(ctx context.Context) bool {
	p := g.tasks.Pool
	if scope := p.ScopeOf(ctx); scope != nil && (scope == &g.ctx || scope == p.ScopeOf(g.parent)) {
		return true
	}
	done := ctx.Done()
	return done == nil || done == g.parent.Done() || done == g.ctx.Done()
}

// Wait blocks until every task has finished or will never start, and returns
// the first error, or all of them after [Group.KeepGoing]. A task that calls Wait
// may run the group's queued tasks itself. If one of them calls [runtime.Goexit],
// that then ends the caller too, once the others have finished.
func (g *Group) Wait() error {
	g.tasks.Join(g.parent)
	err := g.result()
	g.abort(err, false)
	return err
}

func (g *Group) result() error {
	var errs []error
	for f := g.failures.Load(); f != nil; f = f.earlier {
		if !g.keepGoing.Load() {
			return f.err
		}
		errs = append(errs, f.err)
	}
	slices.Reverse(errs)
	return errors.Join(errs...)
}

// fail records err, and unless the group keeps going, cancels it.
func (g *Group) fail(err error) {
	// The methods of err may panic. It must not have been recorded by then, and to
	// hear of that panic must not cause another.
	f := &failure{err: err, cause: err}
	if _, panicked := err.(*PanicError); !panicked && errors.Is(err, sched.ErrShutdown) { //nolint:errorlint // a task's own is never wrapped
		f.cause = ErrClosed // as for the pool's other tasks
	}
	for {
		f.earlier = g.failures.Load()
		if f.earlier != nil && !g.keepGoing.Load() || g.failures.CompareAndSwap(f.earlier, f) {
			break
		}
	}
	if !g.keepGoing.Load() {
		g.abort(g.failures.Load().cause, true)
	}
}

// abort cancels the contexts of the group and its tasks. If purge is set, the
// tasks that are queued are then dropped, by another goroutine.
func (g *Group) abort(cause error, purge bool) {
	g.ctx.Cancel(cause, purge)
	if source := g.source.Load(); source != nil {
		source.Cancel(context.Cause(&g.ctx))
	}
}

// groupEvents is a Group as the engine and its context see it.
type groupEvents Group

func (e *groupEvents) Scope() *joinctx.Scope { return &e.ctx }

func (e *groupEvents) Failed(err error) {
	if !e.silent {
		(*Group)(e).fail(err)
	}
}

func (e *groupEvents) PoolEnded() { (*Group)(e).purge(ErrClosed) }

func (e *groupEvents) Ended() { go (*Group)(e).purge(nil) }

// purge cancels the group, and returns when its queued tasks have been dropped.
func (g *Group) purge(cause error) {
	g.abort(cause, false)
	g.tasks.Set().Drop(g.ctx.Err())
}

// join returns a Source that ends with the group, for tasks that have another
// context to follow as well.
func (g *Group) join() *joinctx.Source {
	if g.source.Load() == nil {
		g.ctx.Watch()
		g.source.CompareAndSwap(nil, joinctx.NewSource(&g.ctx))
	}
	return g.source.Load()
}
