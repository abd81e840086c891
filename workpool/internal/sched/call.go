package sched

import (
	"context"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/basin/basin/workpool/internal/joinctx"
)

// A Call is the context of one task. It has the values of its submitter's, and
// ends only if its pool gives up, unless it has a [Follower].
//
// No method in this file needs the lock, unless it says so. Those that are not
// part of context.Context do nothing for a nil Call.
type Call struct {
	values  context.Context
	pool    *Pool
	follows *Follower             // the one that it is part of or shares, if any
	frame   atomic.Pointer[frame] // while the task runs, unless doneBy is set
}

// Init makes c a context for a task of p, with the values of ctx.
func (c *Call) Init(p *Pool, ctx context.Context) {
	// Step over the submitter's own Call, so that contexts do not grow with
	// each generation of tasks.
	if timed, ok := ctx.(*joinctx.Timeout); ok {
		ctx = timed.Parent()
	}
	if from, ok := ctx.(*Call); ok {
		ctx = from.values
	}
	if l, ok := ctx.(*labelled); ok {
		ctx = l.without
	}
	if p.s.cfg.Labels && ctx.Value(labelKey) != nil {
		ctx = p.Label(ctx) // otherwise Value answers with the pool's
	}
	c.pool, c.values = p, ctx
}

// ends returns the context that says when c ends.
func (c *Call) ends() context.Context {
	if c.follows != nil {
		return &c.follows.join
	}
	return c.pool.halt.Context()
}

// Deadline implements context.Context.
func (c *Call) Deadline() (time.Time, bool) { return c.ends().Deadline() }

// Done implements context.Context.
func (c *Call) Done() <-chan struct{} { return c.ends().Done() }

// Err implements context.Context.
func (c *Call) Err() error { return c.ends().Err() }

type callKey struct{}

// Value implements context.Context.
func (c *Call) Value(key any) any {
	switch {
	case key == callKey{}:
		return c
	case key == joinctx.CancelKey:
		return c.ends().Value(key)
	case key == labelKey && c.pool.s.cfg.Labels:
		return c.pool.labelsOf(c, nil).Value(key)
	}
	return c.values.Value(key)
}

// String keeps package fmt from reading the fields.
func (c *Call) String() string { return "workpool task context" }

func nearestCall(ctx context.Context) *Call {
	c, _ := ctx.Value(callKey{}).(*Call)
	return c
}

// Caller returns the task of p's tree on whose behalf ctx is used, or nil.
func (p *Pool) Caller(ctx context.Context) *Call { return p.callerAt(nearestCall(ctx)) }

func (p *Pool) callerAt(c *Call) *Call {
	for c != nil && c.pool.s != p.s {
		c = c.outer()
	}
	return c
}

func (c *Call) outer() *Call {
	if f := c.follows; f == nil || &f.Call != c && c.frame.Load() == nil { // a shared one outlives the task
		return nil
	}
	return c.follows.waiter.Load()
}

func (c *Call) follower() *Follower {
	if c == nil {
		return nil
	}
	return c.follows
}

// end makes c an ordinary context.
func (c *Call) end() {
	if c == nil {
		return
	}
	if f := c.follows; f != nil && &f.Call == c {
		f.Release()
	}
	c.frame.Store(nil)
}

// running returns the task's frame, from its start until it returns. It needs the lock.
func (c *Call) running() *frame {
	switch {
	case c == nil:
		return nil
	case c.follows != nil && c.follows.doneBy != nil:
		return c.follows.doneBy
	}
	return c.frame.Load()
}

// ScopeOf returns the group's context that ctx ends with exactly, if that is plain to see.
func ScopeOf(ctx context.Context) *joinctx.Scope {
	if c, ok := ctx.(*Call); ok && c.follows != nil && c.follows.join.Source == nil {
		ctx = c.follows.join.Parent
	}
	scope, _ := ctx.(*joinctx.Scope)
	return scope
}

// A Follower is a Call that also ends with another context.
type Follower struct {
	Call
	join joinctx.Context
	// waiter is the task, in another tree of pools, that waits for this one.
	// It is forgotten at the end, or pools that fed each other for ever would
	// build an endless chain.
	waiter atomic.Pointer[Call]
	// doneBy is frame for doQuickly, which holds the lock anyway as it begins and ends.
	doneBy *frame
}

// Init makes f a context for a task of p, which the task of ctx, if there is
// one, waits for. It has the values of ctx, and ends with ctx or when p gives up.
// It returns p.Caller(ctx).
func (f *Follower) Init(p *Pool, ctx context.Context) *Call {
	return f.InitFollowing(p, ctx, ctx, p.halt)
}

// InitFollowing is like Init, but f ends with parent or with source, which may
// be nil.
func (f *Follower) InitFollowing(p *Pool, ctx, parent context.Context, source *joinctx.Source) *Call {
	f.Call.Init(p, ctx)
	f.follows = f
	f.join.Parent, f.join.Source = parent, source
	if from, ok := parent.(*Call); ok && from.endsWith(source) {
		f.join.Parent, f.join.Source = context.Background(), from.pool.halt
		if from.follows != nil {
			f.join.Parent, f.join.Source = from.follows.join.Parent, from.follows.join.Source
		}
	}

	nearest := nearestCall(ctx)
	waiter := nearest
	if waiter != nil && waiter.pool.s == p.s {
		waiter = waiter.outer()
	}
	if waiter != nil {
		f.waiter.Store(waiter)
	}
	return p.callerAt(nearest)
}

// Share makes c a context like f, for one of many tasks that only ever leave the queue
// together. f must be no task's own.
func (c *Call) Share(f *Follower) { c.values, c.pool, c.follows = f.values, f.pool, f }

// Release must be called on a Follower that was shared, once its tasks have finished.
func (f *Follower) Release() {
	if f.waiter.Load() != nil {
		f.waiter.Store(nil)
	}
}

// endsWith reports whether source ends c. A task that c's task starts can then
// share c's parents instead of following c, so that no chain of contexts is
// longer than the number of pools that it passes through.
func (c *Call) endsWith(source *joinctx.Source) bool {
	for c != nil && c.follows != nil {
		if c.follows.join.Source == source {
			return true
		}
		c, _ = c.follows.join.Parent.(*Call)
	}
	return c != nil && c.pool.halt == source
}

// labelKey is the key under which package pprof keeps a context's labels.
var labelKey = joinctx.KeyOf(func(ctx context.Context) { pprof.Label(ctx, "") })

// labelled is a context to which a pool has added its profile label.
type labelled struct {
	context.Context
	without context.Context
}

// Label returns ctx with the pool's profile label, if labels are on.
func (p *Pool) Label(ctx context.Context) context.Context {
	if !p.s.cfg.Labels {
		return ctx
	}
	return &labelled{pprof.WithLabels(ctx, pprof.Labels("pool", p.path)), ctx}
}

// labelsOf returns a context with the labels that a task is profiled under. Labels
// must be on.
func (p *Pool) labelsOf(c *Call, set *Set) context.Context {
	if c == nil {
		return p.values(nil, set)
	}
	if l, ok := c.values.(*labelled); ok {
		return l.Context
	}
	return p.labels
}

// values returns a context with the values that a task was submitted with.
func (p *Pool) values(c *Call, set *Set) context.Context {
	switch {
	case c != nil:
		return c
	case set != nil && set.scope != nil:
		return set.scope
	}
	return p.labels
}
