package sched

import (
	"context"
	"maps"

	"github.com/basin/basin/internal/base/list"
)

// Keys is a set whose tasks run one at a time, in order, for each key.
type Keys[K comparable] struct {
	set   Set
	bound int
	lanes map[K]*keyLane[K]
	peak  int // the most that lanes has held
	spare list.Spares[keyLane[K]]
}

type keyLane[K comparable] struct {
	lane
	keys *Keys[K]
	name K
}

// Init makes k an empty set of p's tasks.
func (k *Keys[K]) Init(p *Pool) {
	k.set.Init(p)
	k.set.wide = true
	k.bound, k.lanes = Unlimited, make(map[K]*keyLane[K])
}

// SetBound lets at most n tasks wait behind each key's active one.
func (k *Keys[K]) SetBound(n int) {
	k.set.pool.s.mu.Lock()
	defer k.set.pool.s.unlock()
	k.bound = n
}

// Submit is [Pool.Submit] for a task of the given key, which must be equal to
// itself. r.Set is ignored.
func (k *Keys[K]) Submit(key K, r *Request) error { return k.submit(key, r, false) }

// Do is Submit followed by a wait like that of [Set.Join], in which the key's
// earlier tasks count as the caller's work. The task must have a Follower.
func (k *Keys[K]) Do(key K, r *Request, done func() bool) error {
	if err := k.submit(key, r, true); err != nil {
		return err
	}
	return r.also.await(r.Ctx, r.Caller, done, r.Task.Call().follower(), true)
}

func (k *Keys[K]) submit(key K, r *Request, awaited bool) error {
	p := k.set.pool
	var v verdict
	p.s.mu.Lock()
	l := k.lanes[key]
	if l == nil {
		l = k.spare.Get()
		l.set, l.limit, l.key, l.keys, l.name = &k.set, 1, l, k, key
		k.lanes[key] = l
		k.peak = max(k.peak, len(k.lanes))
	}
	if l.bound = k.bound; l.holdQuickly(r.Task, r.IfFull) {
		p.s.unlock()
		return nil
	}
	r.Set, r.lane = &k.set, &l.lane
	if awaited {
		r.also = l.await()
	}
	if e := r.Caller.entry(); awaited && e != nil && e.lane == r.lane {
		v.err = ErrSelfWait
	} else {
		p.decide(r, &v)
	}
	l.noteIdle()
	p.s.unlock()
	return p.carryOut(r, &v)
}

// Wait waits until no key has a task.
func (k *Keys[K]) Wait(ctx context.Context) error {
	p := k.set.pool
	caller := p.Caller(ctx)
	p.s.mu.Lock()
	e := caller.entry()
	own := e != nil && e.set == &k.set
	p.s.unlock()
	if own {
		return ErrSelfWait
	}
	return k.set.Await(ctx, caller, func() bool { return k.set.n == 0 })
}

// forget removes an idle key. A map never shrinks, so one that has become far
// too large is replaced.
func (l *keyLane[K]) forget() {
	k := l.keys
	delete(k.lanes, l.name)
	if k.peak > 4096 && len(k.lanes) < min(k.peak/16, 4096) {
		k.lanes, k.peak = maps.Collect(maps.All(k.lanes)), len(k.lanes)
	}
	var none K
	l.name, l.awaited = none, nil
	if len(k.spare) < keepCapacity {
		k.spare.Put(l)
	}
}

// await returns a set that follows the tasks of l, which serves a key.
func (l *lane) await() *Set {
	if l.awaited == nil {
		l.awaited = &Set{pool: l.set.pool, within: l.set}
		if e := l.current; e != nil {
			e.also = l.awaited
			if e.member.Linked() {
				e.also.offer(&e.alsoMember, e)
			} else {
				e.also.running++
			}
			if e.stalled {
				e.also.stalled++
			}
		}
	}
	return l.awaited
}
