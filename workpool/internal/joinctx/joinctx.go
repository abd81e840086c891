// Package joinctx provides the contexts of tasks and groups. Each costs little
// until somebody asks for its Done channel, and only then makes a context of the
// standard library's to stand behind it.
//
// A [Context] has two parents. A [Scope] can be cancelled. A [Timeout] has a deadline.
package joinctx

import (
	"context"
	"sync/atomic"
	"time"
)

// A Context ends when its parent or its Source does. It has no values. It must
// not be copied after its first use.
//
// A task's context must follow its caller's, must end when its pool gives up,
// and must stay usable after the task returns. A child made for each task by
// context.WithCancel could never be released, and would pile up in a long-lived
// caller. So all Contexts with the same two parents share one child.
type Context struct {
	Parent context.Context // context.Background if there is none
	Source *Source         // may be nil

	join Join
}

// A Join is the state of a Context, for one that keeps its two parents elsewhere.
type Join struct{ shared atomic.Pointer[link] }

// Signal returns a standard context that ends when parent or source does. source may be nil.
func (j *Join) Signal(parent context.Context, source *Source) context.Context {
	if source == nil {
		return parent
	}
	if j.shared.Load() == nil {
		j.shared.CompareAndSwap(nil, source.join(parent))
	}
	return j.shared.Load().child
}

// Err returns nil until parent or source ends, and then the error of whichever did so first.
func (j *Join) Err(parent context.Context, source *Source) error {
	sourceEnded := source != nil && source.Cancelled()
	if !sourceEnded && j.shared.Load() == nil && parent.Err() == nil {
		return nil
	}
	signal := j.Signal(parent, source)
	if sourceEnded {
		source.Cancel(nil) // its own parent may have ended, and not yet been passed on
		<-signal.Done()    // at worst, a timer is due
	}
	return signal.Err()
}

func (c *Context) signal() context.Context { return c.join.Signal(c.Parent, c.Source) }

// Deadline returns the earlier of the parent's deadline and the Source's.
func (c *Context) Deadline() (time.Time, bool) {
	deadline, ok := c.Parent.Deadline()
	if c.Source != nil {
		if other, has := c.Source.Context().Deadline(); has && (!ok || other.Before(deadline)) {
			return other, true
		}
	}
	return deadline, ok
}

// Done returns a channel that is closed when c ends.
func (c *Context) Done() <-chan struct{} { return c.signal().Done() }

// Err returns nil until c ends, and then the error of whichever ended it.
func (c *Context) Err() error { return c.join.Err(c.Parent, c.Source) }

// Value answers only for CancelKey.
func (c *Context) Value(key any) any {
	if key == CancelKey {
		return c.signal().Value(key)
	}
	return nil
}

// CancelKey is the key by which package context finds the nearest cancellable
// ancestor, to read its cause or to attach a child without a goroutine.
var CancelKey = KeyOf(func(ctx context.Context) { _ = context.Cause(ctx) })

// owner returns the context that made the Done channel of ctx, if that can be found,
// and otherwise the fallback.
func owner(ctx, fallback context.Context) context.Context {
	if o, ok := ctx.Value(CancelKey).(context.Context); ok && o.Done() == ctx.Done() {
		return o
	}
	return fallback
}

// Bare returns a context that ends when ctx does, though perhaps with another error. To
// use it, even with context.AfterFunc, runs no code of the user's, so a lock may be held.
func Bare(ctx context.Context) context.Context {
	done := ctx.Done()
	if done == nil {
		return context.Background()
	}
	return owner(ctx, channel(done))
}

// A channel is a context that has nothing but its Done channel.
type channel <-chan struct{}

func (channel) Deadline() (time.Time, bool) { return time.Time{}, false }
func (c channel) Done() <-chan struct{}     { return c }
func (channel) Value(any) any               { return nil }

func (c channel) Err() error {
	select {
	case <-c:
		return context.Canceled
	default:
		return nil
	}
}

// KeyOf returns the key that use looks up in a context that has ended.
func KeyOf(use func(context.Context)) any {
	p := &probe{Context: context.Background()}
	use(p)
	return p.key
}

// A probe is a cancelled context that notes the key it is asked for.
type probe struct {
	context.Context
	key any
}

func (p *probe) Err() error { return context.Canceled }

func (p *probe) Value(key any) any {
	p.key = key
	return nil
}
