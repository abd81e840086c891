package workpool

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/joinctx"
)

var errZeroLimit = errors.New("workpool: group has a limit of 0")

// A Group is a set of tasks that succeed or fail together, like an
// errgroup.Group whose goroutines come from a pool. Make one with
// [Pool.Group], and use it once.
//
// The first task to return an error, panic, be refused or be dropped cancels
// the group's context. Tasks that have not started by then are dropped.
type Group struct {
	// These never change.
	pool    *Pool
	values  context.Context // what it was made with
	caller  *call           // the task that made it, if any
	ctx     context.Context
	cancel  context.CancelCauseFunc
	unwatch func() bool // stops the purge that follows cancellation

	err    atomic.Pointer[error]          // the first
	source atomic.Pointer[joinctx.Source] // see join

	_ [64]byte // workers read what is above for each task, and submitters write what is below

	// Guarded by the scheduler's mu.
	node   list.Node[*Group] // in pool.groups
	queued list.List[*entry]
	lane   *lane       // nil if there is no limit
	funcs  []groupFunc // the newest chunk; see newFuncLocked

	tasks tally
}

// Group returns a new group, and a context derived from ctx that is cancelled
// when a task of the group fails, when Wait returns, or when a Shutdown
// expires. If ctx is that of a running task, the group is nested in that task.
// Like the functions of package context, Group panics if ctx is nil.
func (p *Pool) Group(ctx context.Context) (*Group, context.Context) {
	if ctx == nil {
		panic(errNilContext)
	}
	g := &Group{pool: p, values: p.label(ctx), caller: p.s.caller(ctx)}
	g.ctx, g.cancel = context.WithCancelCause(g.values)
	p.s.mu.Lock()
	p.groups.PushBack(&g.node, g)
	p.s.unlock()
	g.unwatch = context.AfterFunc(g.ctx, func() { drop(g.purge()...) })
	return g, g.ctx
}

// SetLimit lets at most n of the group's tasks run at once. A negative n means
// no limit but the pool's, and with 0 every task is refused. SetLimit panics
// if the group has unfinished tasks.
func (g *Group) SetLimit(n int) {
	if g.tasks.len() != 0 {
		panic("workpool: SetLimit on a group with unfinished tasks")
	}
	g.pool.s.mu.Lock()
	defer g.pool.s.unlock()
	g.lane = nil
	if n >= 0 {
		g.lane = &lane{limit: n}
	}
}

// Go adds fn to the group. It never blocks, whatever the limits and Overflow,
// so tasks may call it to recurse. Its backlog is not bounded: use
// [Group.Submit] for back-pressure, and for a task that waits on the pool.
func (g *Group) Go(fn func() error) {
	if fn == nil {
		g.fail(errNilFunc)
		return
	}
	_ = g.submitFunc(fn, insist) // a refusal fails the group
}

// TryGo adds fn to the group only if the group is below its limit and the pool
// is open and not full, and reports whether it did. It never blocks, and being
// refused does not fail the group.
func (g *Group) TryGo(fn func() error) bool {
	if fn == nil {
		g.fail(errNilFunc)
		return false
	}
	return g.submitFunc(fn, try) == nil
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
	t := &groupTask{g: g, fn: fn}
	t.call.init(g.pool, ctx)
	t.call.nestIn(ctx)
	if done := ctx.Done(); done == nil || done == g.ctx.Done() || done == g.values.Done() {
		t.call.follow(g.ctx, nil)
	} else {
		t.call.follow(ctx, g.join())
		t.guard.watch(ctx, &t.call)
	}
	if g.submit(&request{task: t, ctx: &t.call, caller: g.pool.s.caller(ctx)}) == nil && ctx.Err() != nil {
		go t.call.withdraw(ctx.Err()) // the guard may have come too early
	}
}

// Wait blocks until every task has finished or will never start, and returns
// the first error. If the group is nested in a running task, that task's slot
// is lent meanwhile.
func (g *Group) Wait() error {
	if drained := g.tasks.drained(); !isClosed(drained) {
		defer g.caller.lend().regain()
		<-drained
	}
	err := g.firstError()
	g.end(err)
	return err
}

// end cancels the group, and drops its queued tasks unless that is under way.
func (g *Group) end(cause error) {
	unwatched := g.unwatch()
	g.abort(cause)
	if unwatched {
		drop(g.purge()...)
	}
}

// abort cancels the contexts of the group and its tasks.
func (g *Group) abort(cause error) {
	g.cancel(cause)
	if source := g.source.Load(); source != nil {
		source.Cancel(cause)
	}
}

func (g *Group) firstError() error {
	if err := g.err.Load(); err != nil {
		return *err
	}
	return nil
}

// fail records err, if it is the first, and cancels the group.
func (g *Group) fail(err error) {
	g.err.CompareAndSwap(nil, &err)
	cause := g.firstError()
	if errors.Is(cause, errShutdown) {
		cause = ErrClosed // as for the pool's other tasks
	}
	g.abort(cause)
}

// submit asks the pool to accept a task of the group. Unless the request is
// one that only tries, a refusal fails the task.
func (g *Group) submit(r *request) error {
	g.pool.s.mu.Lock()
	return g.submitAndUnlock(r)
}

// submitFunc is submit for a task that has no context.
func (g *Group) submitFunc(fn func() error, ifFull ifFull) error {
	g.pool.s.mu.Lock()
	return g.submitAndUnlock(&request{task: g.newFuncLocked(fn), ifFull: ifFull})
}

func (g *Group) submitAndUnlock(r *request) error {
	p := g.pool
	g.tasks.add()
	if !r.caller.live() {
		r.caller = g.caller
	}
	var err error
	switch r.lane = g.lane; {
	case r.lane != nil && r.lane.limit == 0:
		err = p.refuseAndUnlock(r, errZeroLimit)
	case r.ifFull == try && r.lane.full():
		err = p.refuseAndUnlock(r, errNoRoom)
	default:
		err = p.submitAndUnlock(r)
	}
	switch {
	case err == nil:
		if g.ctx.Err() == nil {
			break
		}
		// The purge may have come too early for this task. The caller may hold
		// a slot that OnDrop needs, so it must not wait for that.
		if losses := g.purge(); p.s.cfg.OnDrop != nil {
			go drop(losses...)
		} else {
			drop(losses...)
		}
	case r.ifFull == try:
		r.task.finish()
	case errors.Is(err, errNoRoom): // the caller will try again
		g.tasks.done()
	default:
		r.task.fail(err)
		r.task.finish()
	}
	return err
}

// purge evicts the queued tasks of a group whose context has ended.
func (g *Group) purge() []loss {
	g.abort(nil)
	p, err := g.pool, g.ctx.Err()
	p.s.mu.Lock()
	defer p.s.unlock()
	g.node.Remove()
	if g.tasks.len() == 0 {
		return nil
	}
	p.s.spillLocked()
	var losses []loss
	for e := range g.queued.All() {
		losses = append(losses, e.evictLocked(err))
	}
	p.settleLocked()
	return losses
}

// join returns a Source that ends with the group, for tasks that have another
// context to follow as well.
func (g *Group) join() *joinctx.Source {
	if g.source.Load() == nil {
		g.source.CompareAndSwap(nil, joinctx.NewSource(g.ctx))
	}
	return g.source.Load()
}
