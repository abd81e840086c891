package task

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/basin/basin/workpool/internal/joinctx"
)

// A Call is the context of one task. It has the values of its submitter's, and
// ends only if its pool gives up, unless it has a [Follower] or is part of a direct.
type Call[F any] struct {
	values  context.Context
	origin  *Origin[F]
	follows *Follower[F] // the one that it is part of or shares, if any
	frame   pointer[F]   // while the task runs
}

// Init makes c a context for a task of o, with the values of ctx.
func (c *Call[F]) Init(o *Origin[F], ctx context.Context) {
	// Step over the submitter's own Call, so that contexts do not grow with
	// each generation of tasks.
	if timed, ok := ctx.(*joinctx.Timeout); ok {
		ctx = timed.Parent()
	}
	switch from := ctx.(type) {
	case *Call[F]:
		ctx = from.values
	case *direct[F]:
		ctx = from.values
	}
	if l, ok := ctx.(*labelled); ok {
		ctx = l.without
	}
	if o.labelled() && HasLabels(ctx) {
		ctx = o.label(ctx) // otherwise Value answers with the pool's
	}
	c.origin, c.values = o, ctx
}

// ends returns the context that says when c ends.
func (c *Call[F]) ends() context.Context {
	if c.follows != nil {
		return &c.follows.join
	}
	return c.origin.Halt.Context()
}

// Deadline implements context.Context.
func (c *Call[F]) Deadline() (time.Time, bool) { return c.ends().Deadline() }

// Done implements context.Context.
func (c *Call[F]) Done() <-chan struct{} { return c.ends().Done() }

// Err implements context.Context.
func (c *Call[F]) Err() error { return c.ends().Err() }

type callKey struct{}

// Value implements context.Context.
func (c *Call[F]) Value(key any) any {
	switch {
	case key == callKey{}:
		return c
	case key == joinctx.CancelKey:
		return c.ends().Value(key)
	case key == labelKey && c.origin.labelled():
		return c.labels().Value(key)
	}
	return c.values.Value(key)
}

// String keeps package fmt from reading the fields.
func (c *Call[F]) String() string { return "workpool task context" }

// End makes c, which may be nil, an ordinary context.
func (c *Call[F]) End() {
	if c == nil {
		return
	}
	if f := c.follows; f != nil && &f.Call == c {
		f.Release()
	}
	c.frame.Store(nil)
}

// Running returns the frame of c's task, while that runs. c may be nil.
func (c *Call[F]) Running() *F {
	if c == nil {
		return nil
	}
	return c.frame.Load()
}

// Ended returns the error of the context that keeps c's task from starting once it has
// ended: c, if that has a Follower, or else scope. Both may be nil.
func (c *Call[F]) Ended(scope *joinctx.Scope) error {
	switch {
	case c != nil && c.follows != nil:
		return c.follows.join.Err()
	case scope != nil:
		return scope.Err()
	}
	return nil
}

// outer returns the task, in another tree of pools, that waits for c's.
func (c *Call[F]) outer() *Call[F] {
	if f := c.follows; f == nil || &f.Call != c && c.frame.Load() == nil { // a shared one outlives the task
		return nil
	}
	return c.follows.waiter.Load()
}

// A Follower is a Call that also ends with another context.
type Follower[F any] struct {
	Call[F]
	join joinctx.Context
	// waiter is the task, in another tree of pools, that waits for this one.
	// It is forgotten at the end, or pools that fed each other for ever would
	// build an endless chain.
	waiter atomic.Pointer[Call[F]]
}

// Init makes f a context for a task of o, which the task of ctx, if there is
// one, waits for. It has the values of ctx, and ends with ctx or when the pool gives up.
// It returns o.Caller(ctx).
func (f *Follower[F]) Init(o *Origin[F], ctx context.Context) *Call[F] {
	return f.InitFollowing(o, ctx, ctx, o.Halt)
}

// InitFollowing is like Init, but f ends with parent or with source, which may
// be nil.
func (f *Follower[F]) InitFollowing(o *Origin[F], ctx, parent context.Context, source *joinctx.Source) *Call[F] {
	f.Call.Init(o, ctx)
	f.follows = f
	f.join.Parent, f.join.Source = parent, source
	if from, ok := parent.(*direct[F]); ok && from.origin.Halt == source {
		f.join.Parent = from.values
	} else if from, _ := parent.(*Call[F]); from.endsWith(source) {
		f.join.Parent, f.join.Source = context.Background(), from.origin.Halt
		if from.follows != nil {
			f.join.Parent, f.join.Source = from.follows.join.Parent, from.follows.join.Source
		}
	}

	nearest, _ := ctx.Value(callKey{}).(*Call[F])
	if nearest == nil {
		return nil
	}
	waiter := nearest
	if waiter.origin.root == o.root {
		waiter = waiter.outer()
	}
	if waiter != nil {
		f.waiter.Store(waiter)
	}
	return o.callerAt(nearest)
}

// Share makes c a context like f, for one of many tasks that only ever leave the queue
// together. f must be no task's own.
func (c *Call[F]) Share(f *Follower[F]) { c.values, c.origin, c.follows = f.values, f.origin, f }

// Release must be called on a Follower that End is not, once its tasks have finished.
func (f *Follower[F]) Release() {
	if f.waiter.Load() != nil {
		f.waiter.Store(nil)
	}
}

// endsWith reports whether source ends c, which may be nil. A task that c's task starts can then
// share c's parents instead of following c, so that no chain of contexts is
// longer than the number of pools that it passes through.
func (c *Call[F]) endsWith(source *joinctx.Source) bool {
	for c != nil && c.follows != nil {
		if c.follows.join.Source == source {
			return true
		}
		c, _ = c.follows.join.Parent.(*Call[F])
	}
	return c != nil && c.origin.Halt == source
}
