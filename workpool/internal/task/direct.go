package task

import (
	"context"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/basin/basin/workpool/internal/joinctx"
)

// This file is for a task that its caller runs at once, with no Runner and no labels. To
// allocate its context is the largest part of what such a task costs.

// Derived reports whether ctx is, or derives from, the context of a task of any pool.
func Derived(ctx context.Context) bool { return ctx.Value(callKey{}) != nil }

// Begin returns a context like a [Follower] of ctx, and its Call, for a task that is about
// to run in f. derived is what [Derived] says of ctx.
func (o *Origin[F]) Begin(ctx context.Context, derived bool, f *F) (context.Context, *Call[F]) {
	if derived {
		c := new(Follower[F])
		c.Init(o, ctx)
		c.frame.set(f)
		return &c.Call, &c.Call
	}
	c := &direct[F]{Call: Call[F]{values: ctx, origin: o}}
	c.frame.set(f)
	return c, &c.Call
}

// EndLocked is End for a Call from Begin. It needs a lock that every caller of Running holds.
func (c *Call[F]) EndLocked() {
	if c.frame.set(nil); c.follows != nil {
		c.follows.Release()
	}
}

// A direct does in half the memory what a Follower does, for a context that derives from no task's.
// No task is then waiting, and the context that has its values is also the one that it ends with.
type direct[F any] struct {
	Call[F]
	join joinctx.Join
}

func (d *direct[F]) signal() context.Context { return d.join.Signal(d.values, d.origin.Halt) }

func (d *direct[F]) Deadline() (time.Time, bool) { return d.values.Deadline() }
func (d *direct[F]) Done() <-chan struct{}       { return d.signal().Done() }
func (d *direct[F]) Err() error                  { return d.join.Err(d.values, d.origin.Halt) }

func (d *direct[F]) Value(key any) any {
	if key == joinctx.CancelKey {
		return d.signal().Value(key)
	}
	return d.Call.Value(key)
}

// A pointer is an atomic.Pointer that also has a plain store, for when no goroutine can be loading it.
type pointer[T any] struct{ p unsafe.Pointer }

func (p *pointer[T]) Load() *T   { return (*T)(atomic.LoadPointer(&p.p)) }
func (p *pointer[T]) Store(v *T) { atomic.StorePointer(&p.p, unsafe.Pointer(v)) }
func (p *pointer[T]) set(v *T)   { p.p = unsafe.Pointer(v) }
