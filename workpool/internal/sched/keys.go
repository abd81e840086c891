package sched

import (
	"context"
	"maps"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/goroutine"
)

// keepKeys is how many sets of idle keys a Keys keeps for reuse.
const keepKeys = 128

// Keys is a set whose tasks run one at a time, in order, for each key.
type Keys[K comparable] struct {
	set   Set
	bound int
	lanes map[K]*keyLane[K]
	peak  int // the most that lanes has held
	spare list.Spares[keyLane[K]]
}

type keyLane[K comparable] struct {
	set  Set
	keys *Keys[K]
	name K
}

// Init makes k an empty set of p's tasks.
func (k *Keys[K]) Init(p *Pool) {
	k.set.Init(p)
	k.set.keyed = true
	k.bound, k.lanes = Unlimited, make(map[K]*keyLane[K])
}

// SetBound lets at most n tasks wait behind each key's active one.
func (k *Keys[K]) SetBound(n int) {
	k.set.pool.s.lock()
	defer k.set.pool.s.unlock()
	k.bound = n
}

// Submit is [Pool.Submit] for a task of the given key, which must be equal to
// itself. r.Set is ignored.
func (k *Keys[K]) Submit(key K, r *Request) error {
	p := k.set.pool
	p.s.mu.Lock()
	r.Set, r.Inner = &k.set, k.lane(key)
	return p.submit(r)
}

// Do is [Pool.Do] for a task of the given key. To wait for that is also to wait
// for the key's earlier tasks.
func (k *Keys[K]) Do(ctx context.Context, key K, fn func(context.Context) error) error {
	p, id := k.set.pool, goroutine.Current()
	t, caller := p.newDoTask(ctx, fn)
	p.s.lock()
	s := k.lane(key)
	if s.running > 0 {
		f, _ := p.s.caller(id, caller)
		for ; f != nil; f = f.outer {
			if f.inner == s {
				p.s.unlock()
				return ErrSelfWait
			}
		}
	}
	return p.do(&Request{Task: t, Set: &k.set, Inner: s, Ctx: ctx, Caller: caller}, id)
}

// lane returns the set of a key, which is forgotten when it is next vacated and idle.
func (k *Keys[K]) lane(key K) *Set {
	l := k.lanes[key]
	if l == nil {
		l = k.spare.Get()
		l.set.Init(k.set.pool)
		l.set.outer, l.set.limit, l.set.key, l.keys, l.name = &k.set, 1, l, k, key
		k.lanes[key] = l
		k.peak = max(k.peak, len(k.lanes))
	}
	l.set.bound = k.bound
	return &l.set
}

// Wait waits until no key has a task.
func (k *Keys[K]) Wait(ctx context.Context) error {
	p := k.set.pool
	caller := p.Caller(ctx)
	if p.awaitsItself(caller, &k.set) {
		return ErrSelfWait
	}
	return k.set.Await(ctx, caller, nil)
}

// forget removes an idle key. A map never shrinks, so one that has become far
// too large is replaced.
func (l *keyLane[K]) forget() {
	k := l.keys
	delete(k.lanes, l.name)
	if k.peak > 1024 && len(k.lanes) < min(k.peak/16, 4096) {
		k.lanes, k.peak = maps.Collect(maps.All(k.lanes)), len(k.lanes)
	}
	var none K
	l.name = none
	if len(k.spare) < keepKeys {
		k.spare.Put(l)
	}
}
