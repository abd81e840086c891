package sched

import (
	"context"
	"maps"

	"github.com/basin/basin/internal/base/list"
)

// A lane lets only so many of its tasks compete for slots, and holds the rest
// back in order. It serves one key, or a set with a limit.
type lane struct {
	limit    int               // on active
	bound    int               // on held
	active   int               // tasks that have been let through and have not ended
	held     list.List[*entry] // accepted, or blocked for room in the pool
	outside  list.List[*entry] // blocked for room in held
	visitors int               // submitters for whom it must stay, though it be idle

	// These are only for a key.
	key     interface{ forget() } // called when the lane is idle
	current *entry                // the active task
	awaited *Set                  // its tasks, once a task has waited for one
}

// busy reports whether l, which may be nil, would hold a new task back.
func (l *lane) busy() bool { return l != nil && l.active >= l.limit }

// full reports whether l, which may be nil, has no room for a new task.
func (l *lane) full() bool { return l.busy() && l.held.Len() >= l.bound }

// enterLane lets e through its lane, if it has one, or else holds it there.
func (e *entry) enterLane() {
	switch l := e.lane; {
	case l == nil:
	case l.busy():
		e.held = true
		l.held.PushBack(&e.turn, e)
	default:
		l.pass(e)
	}
}

func (l *lane) pass(e *entry) {
	l.active++
	e.held = false
	if l.key != nil {
		l.current, e.also = e, l.awaited
	}
}

// leaveLane records that e, which has a lane, is gone, and moves the others in its lane up. The
// caller must then settle the pool.
func (e *entry) leaveLane() {
	l, p := e.lane, e.pool
	if !e.held {
		l.active--
		l.current = nil
		if next := l.held.Front(); next != nil {
			next.turn.Remove()
			l.pass(next)
			p.lineUp(next)
		}
	}
	for l.outside.Len() > 0 && !l.full() {
		next := l.outside.Front()
		next.turn.Remove()
		next.age.Remove()
		p.knock(next)
	}
	l.noteIdle()
}

func (l *lane) noteIdle() {
	if l.active == 0 && l.visitors == 0 && l.key != nil {
		l.key.forget()
	}
}

// await returns a set that follows the tasks of l, which serves a key.
func (l *lane) await(all *Set) *Set {
	if l.awaited == nil {
		l.awaited = &Set{pool: all.pool, within: all}
		if e := l.current; e != nil {
			e.also = l.awaited
			if e.member.Linked() {
				e.also.offer(&e.alsoMember, e)
			} else {
				e.also.running++
			}
			if e.lent {
				e.also.lent++
			}
		}
	}
	return l.awaited
}

// Keys is a set whose tasks run one at a time, in order, for each key.
type Keys[K comparable] struct {
	set   Set
	bound int
	lanes map[K]*keyLane[K]
	peak  int // the most that lanes has held
	spare spares[keyLane[K]]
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
// itself. It sets r.Set.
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
		l = k.spare.get()
		l.limit, l.key, l.keys, l.name = 1, l, k, key
		k.lanes[key] = l
		k.peak = max(k.peak, len(k.lanes))
	}
	r.Set, r.lane, l.bound = &k.set, &l.lane, k.bound
	if awaited {
		r.also = l.await(&k.set)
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
		k.spare.put(l)
	}
}
