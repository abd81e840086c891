package workpool

import (
	"context"
	"sync"

	"github.com/basin/basin/workpool/internal/sched"
)

// A Bound runs one function on a pool, for many values. Make one with [Bind].
type Bound[T any] struct {
	pool  *Pool
	fn    func(T)
	spare sync.Pool // of *boundTask[T]
}

// Bind returns a Bound that calls fn on p.
func Bind[T any](p *Pool, fn func(T)) *Bound[T] { return &Bound[T]{pool: p, fn: fn} }

// Go is like [Pool.Go] for a call of the bound function with v. It needs no
// closure, so once warm it does not allocate.
func (b *Bound[T]) Go(v T) error { return b.post(v, sched.Obey) }

// TryGo is like [Bound.Go] but never blocks: if the pool is full it returns
// [ErrFull], whatever Overflow says.
func (b *Bound[T]) TryGo(v T) error { return b.post(v, sched.Try) }

func (b *Bound[T]) post(v T, ifFull sched.IfFull) error {
	if b.fn == nil {
		return errNilFunc
	}
	t, _ := b.spare.Get().(*boundTask[T])
	if t == nil {
		t = &boundTask[T]{b: b}
	}
	t.arg = v
	err := b.pool.core.Post(nil, t, ifFull) //nolint:staticcheck // the submitter has no context
	if err != nil {
		t.take()
	}
	return err
}

type boundTask[T any] struct {
	b   *Bound[T]
	arg T
}

// take returns the argument, and recycles t.
func (t *boundTask[T]) take() T {
	var zero T
	arg := t.arg
	t.arg = zero
	t.b.spare.Put(t)
	return arg
}

func (t *boundTask[T]) Run(context.Context) error {
	fn := t.b.fn
	fn(t.take())
	return nil
}

// These are also called after take, so they must not touch t.

func (*boundTask[T]) Call() *sched.Call { return nil }
func (*boundTask[T]) Finish(error)      {}
