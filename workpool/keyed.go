package workpool

import (
	"context"
	"errors"
	"maps"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/sched"
)

// keepLanes is how many lanes of idle keys a Keyed keeps for reuse.
const keepLanes = 128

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
	keys sched.Keys

	// Guarded by the engine's lock.
	lanes map[K]*keyLane[K]
	peak  int // the most that lanes has held
	spare list.Spares[keyLane[K]]
}

// A keyLane has the tasks of one key.
type keyLane[K comparable] struct {
	tasks sched.Set
	keyed *Keyed[K]
	key   K
}

// NewKeyed returns a Keyed that runs its tasks on p.
func NewKeyed[K comparable](p *Pool) *Keyed[K] {
	k := &Keyed[K]{pool: p, lanes: make(map[K]*keyLane[K])}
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
	return k.keys.Submit(k.finder(key), &sched.Request{Task: sched.Func(fn), IfFull: ifFull})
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
	return k.keys.Submit(k.finder(key), &sched.Request{Task: t, IfFull: ifFull, Ctx: ctx, Caller: k.pool.core.Caller(ctx)})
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
	return k.keys.Do(ctx, k.finder(key), fn)
}

// Wait is like [Pool.Wait] for the tasks of all keys.
func (k *Keyed[K]) Wait(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	return k.keys.Wait(ctx)
}

func (k *Keyed[K]) finder(key K) func() *sched.Set {
	return func() *sched.Set { return &k.lane(key).tasks }
}

// lane returns the lane of a key, which lasts until the engine next finds it idle.
func (k *Keyed[K]) lane(key K) *keyLane[K] {
	l := k.lanes[key]
	if l == nil {
		l = k.spare.Get()
		l.keyed, l.key, k.lanes[key] = k, key, l
		k.keys.InitKey(&l.tasks, l)
		k.peak = max(k.peak, len(k.lanes))
	}
	return l
}

// Forget removes an idle key. A map never shrinks, so one that has become far
// too large is replaced.
func (l *keyLane[K]) Forget() {
	k := l.keyed
	delete(k.lanes, l.key)
	if k.peak > 1024 && len(k.lanes) < min(k.peak/16, 4096) {
		k.lanes, k.peak = maps.Collect(maps.All(k.lanes)), len(k.lanes)
	}
	var none K
	if l.key = none; len(k.spare) < keepLanes {
		k.spare.Put(l)
	}
}

// checkKey refuses a NaN, which could never be found again. A key that cannot be
// compared panics here, as it would in a map, and not with the lock held.
func checkKey[K comparable](key K) error {
	if same := key; same != key {
		return errBadKey
	}
	return nil
}
