package sched

import (
	"context"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/basin/basin/workpool/internal/joinctx"
	"github.com/basin/basin/workpool/internal/stacks"
)

// A Call is the context of one task. It has the values of its submitter's, and
// ends only if its pool gives up, unless it has a [Follower].
//
// No method in this file needs the lock, unless it says so. Those that are not
// part of context.Context do nothing for a nil Call.
type Call struct {
	values  context.Context
	pool    *Pool
	follows *Follower // the one that it is part of or shares, if any
	worker  *worker   // set before callRunning
	state   atomic.Int32
}

// A Call's state only ever rises.
const (
	callQueued = iota
	callRunning
	callNesting // it runs, and its worker has a frame for it
	callInline
	callDone
)

// A timedCall is a Call under TaskTimeout.
type timedCall struct {
	context.Context
	call *Call
}

// Init makes c a context for a task of p, with the values of ctx.
func (c *Call) Init(p *Pool, ctx context.Context) {
	// Step over the submitter's own Call, so that contexts do not grow with
	// each generation of tasks.
	switch from := ctx.(type) {
	case *Call:
		ctx = from.values
	case *timedCall:
		ctx = from.call.values
	}
	if l, ok := ctx.(*labelled); ok && p.s.cfg.Labels {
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
func (p *Pool) Caller(ctx context.Context) *Call {
	c := nearestCall(ctx)
	for c != nil && c.pool.s != p.s {
		c = c.outer()
	}
	return c
}

func (c *Call) outer() *Call {
	if c.follows == nil || c.state.Load() == callDone {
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

// begin records that the task starts on w, or inline if w is nil.
func (c *Call) begin(w *worker) {
	switch {
	case c == nil:
	case w == nil:
		c.state.Store(callInline)
	default:
		if w.id == "" {
			w.id = stacks.Current()
		}
		c.worker = w
		c.state.Store(callRunning)
	}
}

// end makes c an ordinary context, and reports whether the task never nested.
func (c *Call) end() bool {
	if c == nil {
		return true
	}
	if f := c.follows; f != nil && &f.Call == c {
		f.Release()
	}
	return c.state.Swap(callDone) != callNesting
}

// Live reports whether the task has started and has not returned.
func (c *Call) Live() bool {
	if c == nil {
		return false
	}
	state := c.state.Load()
	return state != callQueued && state != callDone
}

// frame returns the frame of c's task, or nil unless that runs on a worker. It
// needs the lock, which the worker must then take to end the task.
func (c *Call) frame() *frame {
	switch {
	case c == nil:
		return nil
	case c.state.Load() == callNesting:
		return c.worker.frame
	case !c.state.CompareAndSwap(callRunning, callNesting):
		return nil
	}
	w := c.worker
	w.frame = &frame{worker: w, pool: c.pool, keptTo: c.pool, goroutine: w.id}
	if w.entry != nil {
		w.frame.depth = w.entry.depth
	}
	return w.frame
}

// entry returns the entry of c's task, if it is running and has one. It needs
// the lock.
func (c *Call) entry() *entry {
	if !c.Live() || c.worker == nil {
		return nil
	}
	return c.worker.entry
}

// A Follower is a Call that also ends with another context.
type Follower struct {
	Call
	join joinctx.Context
	// waiter is the task, in another tree of pools, that waits for this one.
	// It is forgotten at the end, or pools that fed each other for ever would
	// build an endless chain.
	waiter atomic.Pointer[Call]
	stop   func() bool // see Watch

	// Guarded by the lock.
	entry     *entry // while the task is accepted and has not started
	withdrawn error  // why it is no longer wanted or, for Keys.Do, was lost
	wait      *wait  // that of Keys.Do, until the task has finished
}

// Init makes f a context for a task of p, which the task of ctx, if there is
// one, waits for. It has the values of ctx, and ends with ctx or when p gives up.
func (f *Follower) Init(p *Pool, ctx context.Context) { f.InitFollowing(p, ctx, ctx, p.halt) }

// InitFollowing is like Init, but f ends with parent or with source, which may
// be nil.
func (f *Follower) InitFollowing(p *Pool, ctx, parent context.Context, source *joinctx.Source) {
	f.Call.Init(p, ctx)
	f.follows = f
	f.join.Parent, f.join.Source = parent, source
	if from, ok := parent.(*Call); ok && from.endsWith(source) {
		f.join.Parent, f.join.Source = context.Background(), from.pool.halt
		if from.follows != nil {
			f.join.Parent, f.join.Source = from.follows.join.Parent, from.follows.join.Source
		}
	}

	waiter := nearestCall(ctx)
	if waiter != nil && waiter.pool.s == p.s {
		waiter = waiter.outer()
	}
	if waiter != nil {
		f.waiter.Store(waiter)
	}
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

// Watch makes the task leave the queue when ctx ends. Call it before submitting
// a task whose waiter may not be there to drop it.
func (f *Follower) Watch(ctx context.Context) {
	if ctx.Done() != nil {
		f.stop = context.AfterFunc(ctx, func() { f.withdraw(ctx.Err()) })
	}
}

func (f *Follower) unwatch() {
	if f != nil && f.stop != nil {
		f.stop()
		f.stop = nil
	}
}

// withdraw drops the task, unless it has started. It takes the lock.
func (f *Follower) withdraw(reason error) {
	report(f.pool.shed(func() (loss, bool) {
		if f.withdrawn = reason; f.entry == nil {
			return loss{}, false
		}
		return f.entry.evict(reason), true
	})...)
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
	case set != nil && set.Ctx != nil:
		return set.Ctx
	}
	return p.labels
}
