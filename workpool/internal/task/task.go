// Package task calls tasks, and provides the context that each is given: its values, its
// end, its profile labels, and the way from any context back to the task that it came from.
//
// The type parameter F is what the engine keeps for a running task. Nothing here takes a lock.
package task

import "context"

// A Func is a task with no context. Putting it in an interface does not allocate.
type Func[F any] func()

// Call returns nil.
func (Func[F]) Call() *Call[F] { return nil }

// Run calls f.
func (f Func[F]) Run(context.Context) error { f(); return nil }

// Finish does nothing.
func (Func[F]) Finish(error) {}

// An Awaited is a function that somebody waits for, in Do or in a group.
type Awaited[F any] struct {
	Ctx Follower[F]
	Fn  func(context.Context) error // forgotten once it is done with, as Ctx may outlive it
}

// NewAwaited returns a task of o whose context follows ctx, and o.Caller(ctx).
func (o *Origin[F]) NewAwaited(ctx context.Context, fn func(context.Context) error) (*Awaited[F], *Call[F]) {
	t := &Awaited[F]{Fn: fn}
	return t, t.Ctx.Init(o, ctx)
}

// Call returns t's context.
func (t *Awaited[F]) Call() *Call[F] { return &t.Ctx.Call }

// Run calls Fn.
func (t *Awaited[F]) Run(ctx context.Context) error {
	fn := t.Fn
	t.Fn = nil
	return fn(ctx)
}

// Finish forgets Fn, which may never have run.
func (t *Awaited[F]) Finish(error) { t.Fn = nil }
