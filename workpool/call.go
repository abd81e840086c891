package workpool

import (
	"context"
	"sync/atomic"

	"github.com/basin/basin/workpool/internal/joinctx"
)

// A call is the context of one task. When the task passes it back, the pool
// knows that the caller holds one of its slots.
//
// The methods begin, end, live, lend and regain do nothing for a nil call.
type call struct {
	joinctx.Context
	pool  *Pool
	keyed *tally // of the Keyed that the task belongs to, if any
	// outer is the task, in another tree of pools, that waits for this one.
	// It is forgotten at the end, or pools that fed each other for ever
	// would build an endless chain.
	outer atomic.Pointer[call]

	// state goes from callQueued to callRunning or callInline, and ends at
	// callDone. It moves between callRunning and callLent only under mu.
	state  atomic.Int32
	waits  int32   // nested waits under way; guarded by mu
	worker *worker // set before callRunning
	entry  *entry  // while it has one and is accepted; guarded by mu
}

const (
	callQueued = iota
	callRunning
	callLent
	callInline
	callDone
)

// init makes c a context for a task of p, with the values of ctx.
func (c *call) init(p *Pool, ctx context.Context) {
	// Here and in follow, step over the submitter's own call, so that contexts
	// do not grow with each generation of tasks.
	if from, ok := ctx.(*call); ok {
		ctx = from.Values
	}
	c.pool, c.Values = p, p.label(ctx)
	c.Parent, c.Source = context.Background(), p.halt
}

// follow makes c end with ctx, or with source, which may be nil.
func (c *call) follow(ctx context.Context, source *joinctx.Source) {
	c.Parent, c.Source = ctx, source
	if from, ok := ctx.(*call); ok && from.Source == source {
		c.Parent = from.Parent
	}
}

// nestIn records that the task of ctx, if there is one, waits for c's. If they
// belong to unrelated pools, c's task may then use that one's pool on its
// behalf.
func (c *call) nestIn(ctx context.Context) {
	outer := nearestCall(ctx)
	if outer != nil && outer.pool.s == c.pool.s {
		outer = outer.outer.Load()
	}
	if outer != nil {
		c.outer.Store(outer)
	}
}

type callKey struct{}

// Value answers nearestCall, and passes other keys on.
func (c *call) Value(key any) any {
	if key == (callKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func nearestCall(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{}).(*call)
	return c
}

// String keeps package fmt from reading the fields.
func (c *call) String() string { return "workpool task context" }

// caller returns the task of s on whose behalf ctx is used, or nil.
func (s *scheduler) caller(ctx context.Context) *call {
	c := nearestCall(ctx)
	for c != nil && c.pool.s != s {
		c = c.outer.Load()
	}
	return c
}

// begin records that the task starts on w, or inline if w is nil.
func (c *call) begin(w *worker) {
	switch {
	case c == nil:
	case w == nil:
		c.state.Store(callInline)
	default:
		c.worker = w
		c.state.Store(callRunning)
	}
}

// end makes c an ordinary context, and reports whether the task kept its
// slot. It may not have, if a goroutine that it started is still waiting.
func (c *call) end() bool {
	if c == nil {
		return true
	}
	if c.outer.Load() != nil {
		c.outer.Store(nil)
	}
	return c.state.Swap(callDone) != callLent
}

// live reports whether the task has started and has not returned.
func (c *call) live() bool {
	if c == nil {
		return false
	}
	state := c.state.Load()
	return state != callQueued && state != callDone
}
