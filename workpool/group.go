package workpool

import (
	"context"
	"errors"
	"sync"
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
	pool    *sched.Pool
	parent  context.Context // what it was made with
	owner   *sched.Call     // the task that made it, if any
	ctx     context.Context
	cancel  context.CancelCauseFunc
	unwatch func() bool // stops the purge that follows cancellation

	source atomic.Pointer[joinctx.Source] // see join

	mu        sync.Mutex
	errs      []error // only the first, unless keepGoing
	keepGoing bool

	tasks sched.Set
}

// Group returns a new group, and a context derived from ctx that is cancelled
// when a task of the group fails, when Wait returns, or when a later Close ends
// or Shutdown expires. If ctx is that of a running task, the
// group is nested in that task. Like the functions of package context, Group
// panics if ctx is nil.
func (p *Pool) Group(ctx context.Context) (*Group, context.Context) {
	if ctx == nil {
		panic(errNilContext)
	}
	g := p.newGroup(ctx)
	g.tasks.OnError = g.fail
	return g, g.ctx
}

// newGroup returns a group that ignores its tasks' errors.
func (p *Pool) newGroup(ctx context.Context) *Group {
	g := &Group{pool: p.core, parent: ctx, owner: p.core.Caller(ctx)}
	g.ctx, g.cancel = context.WithCancelCause(p.core.Label(ctx))
	g.tasks.Init(p.core)
	g.tasks.Ctx = g.ctx
	g.tasks.Enlist(g.abort)
	g.unwatch = context.AfterFunc(g.ctx, g.purge)
	return g
}

// SetLimit lets at most n of the group's tasks run at once. A negative n means
// no limit but the pool's, and with 0 every task is refused. SetLimit panics
// if the group has unfinished tasks.
func (g *Group) SetLimit(n int) {
	if !g.tasks.SetLimit(n) {
		panic("workpool: SetLimit on a group with unfinished tasks")
	}
}

// KeepGoing makes the group run all its tasks whatever becomes of the others:
// errors cancel nothing, and Wait returns them all, as [errors.Join] does, in
// the order that they happened. Call it before adding tasks.
func (g *Group) KeepGoing() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.keepGoing = true
}

// Go adds fn to the group. It never blocks, whatever the limits and Overflow,
// so tasks may call it to recurse. Its backlog is not bounded: use
// [Group.Submit] for back-pressure.
//
// fn has no context of its own, and the group's does not stand for it. If fn
// waits on the pool, in Do for example, it keeps its slot and can deadlock. Add
// such a task with [Group.Submit].
func (g *Group) Go(fn func() error) {
	if fn == nil {
		g.fail(errNilFunc)
		return
	}
	_ = g.tasks.Go(fn, g.owner, sched.Insist) // a refusal fails the group
}

// TryGo adds fn to the group only if the group has not ended and is below its
// limit, and the pool is open and not full. It reports whether it did. It never
// blocks, and being refused does not fail the group.
func (g *Group) TryGo(fn func() error) bool {
	if fn == nil {
		g.fail(errNilFunc)
		return false
	}
	return g.ctx.Err() == nil && g.tasks.Go(fn, g.owner, sched.Try) == nil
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
	t := &groupTask{fn: fn}
	if done := ctx.Done(); done == nil || done == g.ctx.Done() || done == g.parent.Done() {
		t.ctx.InitFollowing(g.pool, ctx, g.ctx, nil)
	} else {
		t.ctx.InitFollowing(g.pool, ctx, ctx, g.join())
		t.ctx.Watch(ctx)
	}
	_ = g.submit(&sched.Request{Task: t, Ctx: t.Call(), Caller: g.pool.Caller(ctx)}) // a refusal fails the group
}

func (g *Group) submit(r *sched.Request) error {
	r.Set, r.Owner = &g.tasks, g.owner
	return g.pool.Submit(r)
}

// Wait blocks until every task has finished or will never start, and returns
// the first error, or all of them after [Group.KeepGoing]. If the group is
// nested in a running task, that task's slot is lent meanwhile.
func (g *Group) Wait() error {
	g.await(func() bool { return g.tasks.Len() == 0 })
	err := g.result()
	unwatched := g.unwatch()
	g.abort(err)
	if unwatched {
		g.purge()
	}
	return err
}

// await waits for cond, which is as for [sched.Set.Await].
func (g *Group) await(cond func() bool) {
	ctx := context.Background() // g.purge sees to cancellation
	if g.owner != nil {
		ctx = g.parent // once this ends, the wait needs no free slot to return
	}
	g.tasks.Join(ctx, g.owner, cond)
}

func (g *Group) result() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.errs) > 0 && !g.keepGoing {
		return g.errs[0]
	}
	return errors.Join(g.errs...)
}

// fail records err, and unless the group keeps going, cancels it.
func (g *Group) fail(err error) {
	g.mu.Lock()
	keepGoing := g.keepGoing
	if keepGoing || len(g.errs) == 0 {
		g.errs = append(g.errs, err)
	}
	cause := g.errs[0]
	g.mu.Unlock()
	if keepGoing {
		return
	}
	if errors.Is(cause, sched.ErrShutdown) {
		cause = ErrClosed // as for the pool's other tasks
	}
	g.abort(cause)
}

// abort cancels the contexts of the group and its tasks.
func (g *Group) abort(cause error) {
	g.cancel(cause)
	if source := g.source.Load(); source != nil {
		source.Cancel(cause)
	}
}

// purge drops the queued tasks of a group whose context has ended.
func (g *Group) purge() {
	g.abort(nil)
	g.tasks.Drop(g.ctx.Err())
}

// join returns a Source that ends with the group, for tasks that have another
// context to follow as well.
func (g *Group) join() *joinctx.Source {
	if g.source.Load() == nil {
		g.source.CompareAndSwap(nil, joinctx.NewSource(g.ctx))
	}
	return g.source.Load()
}

// A groupTask is a task from Group.Submit.
type groupTask struct {
	ctx sched.Follower
	fn  func(context.Context) error
}

func (t *groupTask) Call() *sched.Call             { return &t.ctx.Call }
func (t *groupTask) Run(ctx context.Context) error { return t.fn(ctx) }
func (t *groupTask) Finish(error)                  { t.fn = nil } // its context may outlive it
