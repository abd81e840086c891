package workpool

import (
	"context"
	"errors"

	"github.com/basin/basin/workpool/internal/sched"
)

var errBadKey = errors.New("workpool: key is not equal to itself")

// A Keyed runs the tasks of each key one at a time, in the order in which they
// were submitted, whatever the pool's Order and even after a panic or a drop.
// Tasks of different keys run in parallel. Make one with [NewKeyed].
//
// A task that waits for its key holds no worker, and counts against the pool's
// QueueSize. A key takes no memory while it has no task. A task keeps its key
// during a nested wait, so it must not wait for a later task of that key.
type Keyed[K comparable] struct {
	pool *Pool
	keys sched.Keys[K]
}

// NewKeyed returns a Keyed that runs its tasks on p.
func NewKeyed[K comparable](p *Pool) *Keyed[K] {
	k := &Keyed[K]{pool: p}
	k.keys.Init(p.core)
	return k
}

// SetKeyQueue lets at most n tasks wait behind the one that a key is running, or
// is about to run, so that a stuck key cannot fill the pool's queue. A negative
// n means no bound but the pool's, which is the default. Call it before adding
// tasks.
//
// A task that finds its key full is treated as if the pool were: it blocks, is
// refused with [ErrFull] or, under [DropOldest], displaces the oldest task that
// waits for that key. A nested submission passes this bound as it does the pool's.
func (k *Keyed[K]) SetKeyQueue(n int) {
	if n < 0 {
		n = Unlimited
	}
	k.keys.SetBound(n)
}

// Go is like [Pool.Go] for a task of the given key.
func (k *Keyed[K]) Go(key K, fn func()) error { return k.post(key, fn, sched.Obey) }

// TryGo is like [Keyed.Go] but never blocks: if the pool or the key is full it
// returns [ErrFull].
func (k *Keyed[K]) TryGo(key K, fn func()) error { return k.post(key, fn, sched.Try) }

func (k *Keyed[K]) post(key K, fn func(), ifFull sched.IfFull) error {
	if fn == nil {
		return errNilFunc
	}
	if err := checkKey(key); err != nil {
		return err
	}
	return k.keys.Submit(key, &sched.Request{Task: sched.Func(fn), IfFull: ifFull})
}

// Submit is like [Pool.Submit] for a task of the given key.
func (k *Keyed[K]) Submit(ctx context.Context, key K, fn func(context.Context)) error {
	return k.submit(ctx, key, fn, sched.Obey)
}

// TrySubmit is like [Keyed.Submit] but never blocks: if the pool or the key is
// full it returns [ErrFull], even to a running task.
func (k *Keyed[K]) TrySubmit(ctx context.Context, key K, fn func(context.Context)) error {
	return k.submit(ctx, key, fn, sched.Try)
}

func (k *Keyed[K]) submit(ctx context.Context, key K, fn func(context.Context), ifFull sched.IfFull) error {
	if err := checkArgs(ctx, fn == nil); err != nil {
		return err
	}
	if err := checkKey(key); err != nil {
		return err
	}
	t := k.pool.newDetachedTask(ctx, fn)
	return k.keys.Submit(key, &sched.Request{Task: t, IfFull: ifFull, Ctx: ctx, Caller: k.pool.core.Caller(ctx)})
}

// Do is like [Pool.Do] for a task of the given key. A task of that same key
// gets an error instead of waiting for itself.
func (k *Keyed[K]) Do(ctx context.Context, key K, fn func(context.Context) error) error {
	if err := checkKey(key); err != nil {
		return err
	}
	if err := checkCall(ctx, fn == nil); err != nil {
		return err
	}
	return k.keys.Do(ctx, key, fn)
}

// Wait is like [Pool.Wait] for the tasks of all keys.
func (k *Keyed[K]) Wait(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	return k.keys.Wait(ctx)
}

// checkKey refuses a NaN, which could never be found again. A key that cannot be
// compared panics here, as it would in a map, and not with the lock held.
func checkKey[K comparable](key K) error {
	if same := key; same != key {
		return errBadKey
	}
	return nil
}
