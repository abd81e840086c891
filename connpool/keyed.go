package connpool

import (
	"context"
	"errors"
	"fmt"
	"maps"
)

// KeyedConfig describes a [Keyed]. Both fields are required.
type KeyedConfig[K comparable, T any] struct {
	// Config describes the pool of one key. It is called, on the goroutine of
	// the caller, whenever a key that has no pool is used. Callers that arrive
	// together may each call it, and only one result is kept.
	//
	// Errors and logs show the Name that it returns, and never the key. MinIdle
	// is kept only from slots that no other key's callers need.
	Config func(K) Config[T]

	// MaxOpen limits the number of connections over all the keys, counting
	// those being dialled and those being closed.
	MaxOpen int
}

// A Keyed has a pool for each key, such as a host, a shard or a tenant, under
// one limit. Make one with [NewKeyed]. Its methods are safe for concurrent use.
//
// At the limit, a key that needs a connection gets the slot of the connection
// that has been idle longest, which is closed. If that takes more than 250ms,
// another is closed. If none is idle, the busy keys end up with equal shares, or
// take turns, so that none starves.
//
// In an outage, each key backs off by itself. While its dials are failing or
// overdue, it takes room from the others for only one dial at a time. If another
// key needs their slots, its overdue dials are cancelled, and so are checks that
// have run for a second. Because the server may only be slow, the key's next dial
// gets longer before that happens. Such longer dials hold at most a quarter of
// the slots, rounded up.
//
// A key with no connection and no caller is forgotten, and takes no memory. If
// its last dial failed, that happens once MaxBackoff has passed.
type Keyed[K comparable, T any] struct {
	hub    *hub[T]
	config func(K) Config[T]

	// Guarded by the hub's lock.
	pools map[K]*core[T]
	peak  int // the most that pools has held
}

// NewKeyed returns a Keyed, or an error that names the bad field of cfg. It does
// not block.
func NewKeyed[K comparable, T any](cfg KeyedConfig[K, T]) (*Keyed[K, T], error) {
	if cfg.Config == nil {
		return nil, errors.New("connpool: a Config function is required")
	}
	if cfg.MaxOpen < 1 {
		return nil, fmt.Errorf("connpool: MaxOpen is %d, and must be at least 1", cfg.MaxOpen)
	}
	h := newHub[T](cfg.MaxOpen)
	h.total = &total[T]{hub: h}
	h.total.alarm = newAlarm(h.total.preempt)
	return &Keyed[K, T]{hub: h, config: cfg.Config, pools: make(map[K]*core[T])}, nil
}

// Acquire is [Pool.Acquire] on the pool of key. It also fails if the key's
// Config is bad, with an error that names the field.
func (k *Keyed[K, T]) Acquire(ctx context.Context, key K) (Lease[T], error) {
	if err := ctx.Err(); err != nil {
		return Lease[T]{}, err
	}
	if !findable(key) {
		return Lease[T]{}, errors.New("connpool: the key holds a NaN, so it could never be found again")
	}
	h := k.hub
	var now instant
	if h.anyTimed.Load() {
		now = h.now()
	}
	h.mu.Lock()
	if p := k.pools[key]; p != nil && (now != 0 || !p.timed) {
		if c := p.takeIdleLocked(now, p.rotates); c != nil {
			h.unlock()
			return p.lease(c, 0), nil
		}
	}
	h.unlock()
	return k.acquireSlow(ctx, key)
}

// findable reports whether key equals itself. If it is an interface that cannot
// be hashed, this panics before a map would do so with the lock held.
func findable[K comparable](key K) bool {
	same := key
	return same == key
}

// acquireSlow is Acquire for a key that has no pool, or no connection to lend.
func (k *Keyed[K, T]) acquireSlow(ctx context.Context, key K) (Lease[T], error) {
	from := k.hub.callerOf(ctx)
	var made *core[T]
	for {
		k.hub.mu.Lock()
		p := k.pools[key]
		if p == nil && k.hub.closed {
			k.hub.unlock()
			return Lease[T]{}, ErrClosed
		}
		if p == nil && made != nil {
			p = made
			k.pools[key] = p
			k.peak = max(k.peak, len(k.pools))
		}
		if p != nil {
			c, w, err := p.requestLocked(from, k.hub.now())
			k.hub.unlock()
			return p.collect(ctx, c, w, err)
		}
		k.hub.unlock()

		var err error
		if made, err = k.newCore(key); err != nil {
			return Lease[T]{}, err
		}
	}
}

// newCore returns a pool for key, which is not yet in the map.
func (k *Keyed[K, T]) newCore(key K) (*core[T], error) {
	cfg := k.config(key)
	if err := cfg.validate(); err != nil {
		return nil, cfg.errorf("%w", err)
	}
	p := newCore(k.hub, cfg)
	p.key.forget = func() { k.forgetLocked(key) }
	return p, nil
}

func (k *Keyed[K, T]) forgetLocked(key K) {
	delete(k.pools, key)
	if oversized(len(k.pools), k.peak) && !k.hub.closed { // a map never shrinks by itself
		k.pools, k.peak = maps.Collect(maps.All(k.pools)), len(k.pools)
	}
}

// Do is [Pool.Do] on the pool of key.
func (k *Keyed[K, T]) Do(ctx context.Context, key K, fn func(context.Context, T) error) error {
	if fn == nil {
		return errors.New("connpool: Do was given a nil function")
	}
	l, err := k.Acquire(ctx, key)
	if err != nil {
		return err
	}
	return l.do(ctx, fn)
}

// Clear is [Pool.Clear] on the pool of key, if it has one.
func (k *Keyed[K, T]) Clear(key K) {
	if !findable(key) {
		return
	}
	k.hub.mu.Lock()
	p := k.pools[key]
	if p == nil {
		k.hub.unlock()
		return
	}
	closing := p.clearLocked()
	k.hub.unlock()
	closing.Wait()
}

// Keys returns the number of keys that have a pool. It does not block.
func (k *Keyed[K, T]) Keys() int {
	k.hub.mu.Lock()
	defer k.hub.unlock()
	return len(k.pools)
}

// Stats returns the sums over all the keys, including those since forgotten.
// Limit is [KeyedConfig.MaxOpen]. It does not block.
func (k *Keyed[K, T]) Stats() Stats { return k.hub.readStats() }

// Timings returns the distributions over all the keys whose Config has Timings,
// and whether there has been one. It does not block.
func (k *Keyed[K, T]) Timings() (t Timings, ok bool) { return k.hub.readTimings() }

// Close is [Pool.Close] on the pools of all the keys.
func (k *Keyed[K, T]) Close() error { return k.Shutdown(context.Background()) }

// Shutdown is [Pool.Shutdown] on the pools of all the keys.
func (k *Keyed[K, T]) Shutdown(ctx context.Context) error {
	return k.hub.shutdown(ctx, func(yield func(*core[T]) bool) { maps.Values(k.pools)(yield) })
}
