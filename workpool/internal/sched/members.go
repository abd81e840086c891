package sched

import (
	"context"
	"time"
)

// The tasks of a group or Map that is not nested go on the ring, as detached tasks
// do, if they only ever leave the queue all together. Such a task is a member. It
// needs no entry: its set counts the members that have been taken, and Drop turns the
// rest into tombstones by sealing that count.
const (
	// maxTombstones is how long a ring may be for a member to go on it. That
	// bounds the memory of its tombstones, and the time to skip them.
	maxTombstones = 1 << 15
	// sealed is added to Set.taken by Drop.
	sealed = 1 << 62
)

// A plainFunc is a task whose context is its set's.
type plainFunc func() error

func (plainFunc) Call() *Call                 { return nil }
func (plainFunc) Finish(error)                {}
func (f plainFunc) Run(context.Context) error { return f() }

// Go submits fn, whose context is s.Ctx, as a task of s. ifFull must be Insist or
// Try, and owner is as in [Request].
func (s *Set) Go(fn func() error, owner *Call, ifFull IfFull) error {
	p := s.pool
	p.s.mu.Lock()
	s.lane.prepare(ifFull)
	t, plain := plainFunc(fn), ifFull == Insist && !owner.Live() && s.dropped == nil
	if plain && (s.addMember(t, maxTombstones) || s.lane.holdQuickly(t, ifFull)) {
		p.s.unlock()
		return nil
	}
	var v verdict
	r := Request{Task: t, Set: s, IfFull: ifFull, Owner: owner, lane: s.lane}
	p.decide(&r, &v)
	p.s.unlock()
	return p.carryOut(&r, &v)
}

// Push submits t as a task of s, if that is quick and the pool has room, and reports
// whether it did. s must have no limit and no owner. Unlike after Submit, t's Finish
// may be called without the lock, and is not called if Drop drops t.
func (s *Set) Push(t Task) bool {
	p := s.pool
	p.s.mu.Lock()
	ok := s.addMember(t, min(p.room, maxTombstones))
	p.s.unlock()
	return ok
}

// addMember accepts t as a member if it can be one, and the ring is shorter than room.
// It reports whether it did, and settles the pool.
func (s *Set) addMember(t Task, room int) bool {
	p := s.pool
	if p.stop != open || p.cfg.LIFO || s.dropped != nil || s.lane.busy() {
		return false
	}
	p.lockDoor()
	ok := p.ring.Below(room)
	if ok {
		s.n++
		s.push(t, p.stamp())
	}
	p.unlockDoor()
	if !p.hasOwnWork {
		p.settle()
	}
	return ok
}

// push puts t on the ring, and lets it through the set's lane. It needs the door.
func (s *Set) push(t Task, at time.Duration) {
	if s.lane != nil {
		s.lane.active++
	}
	s.pushed++
	s.pool.ring.Push(item{t, s}, at)
}

// claim reports whether a member of s that has been popped is a task rather
// than a tombstone. It needs no lock.
func (s *Set) claim() bool { return s.taken.Add(1) < sealed }

// pop takes the first task that is before limit on p's ring.
func (p *Pool) pop(limit uint64) (job, bool) {
	for {
		it, at, ok := p.ring.PopBefore(limit)
		if it.set == nil || it.set.claim() {
			return job{item: it, at: at}, ok
		}
		p.tombstones--
	}
}

// moveOn makes next, which has been popped, the worker's task, where that takes more
// than an assignment. It reports false if next is a tombstone. It takes the lock.
func (w *worker) moveOn(next item, at time.Duration) bool {
	s, p, last := w.s, w.pool, w.set
	if next.set != nil && !next.set.claim() {
		s.mu.Lock()
		defer s.unlock()
		p.tombstones--
		p.settle()
		return false
	}
	// If the gate was shut during the pop, a blocked submitter may have missed the
	// room that it made.
	shut := p.ring.Gate() == 0
	tell := shut
	if last != nil {
		// A set cannot be finished while its next member runs, so counting can wait.
		// But one that has a context may be waited for by itself.
		if w.task.Call() != nil {
			w.task.Finish(w.err)
			tell = tell || last.watched.Load()
		}
		if w.owed++; last.lane != nil {
			last.ended.Add(1)
		}
		tell = tell || last != next.set
	}
	w.item, w.at, w.err = next, at, nil
	if tell || next.set.behind() {
		w.tell(last, shut)
	}
	return true
}

// tell counts the members of last, which may be nil, that w has run. It settles the
// pool if that is needed or settle is set, and takes the lock.
func (w *worker) tell(last *Set, settle bool) {
	w.s.mu.Lock()
	if last != nil {
		last.n -= w.owed
		w.owed = 0
		last.lane.catchUp()
		last.attend(nil)
		settle = settle || last.lane != nil
	}
	if w.set.behind() {
		w.set.lane.catchUp()
		settle = true
	}
	if settle {
		w.pool.settle()
	}
	w.s.unlock()
}

// memberLeft takes a member of s, which may be nil, out of its lane. The caller must
// then settle the pool.
func (s *Set) memberLeft() {
	if s != nil && s.lane != nil {
		s.lane.active--
		s.lane.catchUp()
	}
}

// seal drops the members of s that are on the ring, and returns how many there
// were. The caller must count them as lost, and settle the pool.
func (s *Set) seal() int {
	if s.pushed == 0 || s.taken.Load() >= sealed {
		return 0
	}
	n := int(s.pushed - (s.taken.Add(sealed) - sealed))
	s.pool.tombstones += n
	return n
}

// sweep empties a ring that holds only tombstones, which no worker will come for.
// While a worker has a slot, it may have popped one and not yet said so.
func (p *Pool) sweep() {
	if onRing, tail := p.ringLen(); onRing == 0 && p.n.running == 0 {
		p.pop(tail)
	}
}
