package sched

import (
	"context"
	"sync/atomic"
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

// A tally is what workers read and write in a set as they go from one of its members
// to the next, with no lock.
type tally struct {
	taken   atomic.Uint64 // members ever popped
	ended   atomic.Int64  // members that have ended, and are still in lane.active
	watched atomic.Bool   // the set may have a wait
	pressed atomic.Bool   // something may be waiting for its lane
}

// A plainFunc is a task whose context is its set's.
type plainFunc func() error

func (plainFunc) Call() *Call                 { return nil }
func (plainFunc) Finish(error)                {}
func (f plainFunc) Run(context.Context) error { return f() }

// Push submits t as a task of s, if that is quick and the pool has room, and reports
// whether it did. s must have no limit. Unlike after Submit, t's Finish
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
	if p.stop != open || p.cfg.LIFO || s.nested || s.dropped != nil || s.lane.press() {
		return false
	}
	p.lockDoor()
	ok := p.ring.Below(room)
	if ok {
		if s.lane != nil {
			s.lane.active++
		}
		s.n++
		s.pushed++
		p.ring.Push(item{t, s}, p.stamp())
	}
	p.unlockDoor()
	if !p.hasOwnWork {
		p.settle()
	}
	return ok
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

// moveOn makes next, which has been popped, f's task, where that takes more than an
// assignment. It reports false if next is a tombstone. It takes the lock.
func (f *frame) moveOn(next item, at time.Duration) bool {
	s, p, last := f.pool.s, f.pool, f.set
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
		if f.task.Call() != nil {
			f.task.Finish(nil)
			tell = tell || last.watched.Load()
		}
		if f.owed++; last.lane != nil {
			last.ended.Add(1)
			tell = tell || last.pressed.Load()
		}
		tell = tell || last != next.set
	}
	f.item, f.at = next, at
	if !tell {
		return true
	}
	s.mu.Lock()
	limited := last != nil && last.lane != nil
	if limited {
		last.lane.moveUp()
	}
	if last != nil {
		last.n -= f.owed
		f.owed = 0
		last.attend()
	}
	if shut || limited {
		p.settle()
	}
	s.unlock()
	return true
}

// memberLeft takes a member of s, which may be nil, out of its lane. The caller must
// then settle the pool.
func (s *Set) memberLeft() {
	if s != nil && s.lane != nil {
		s.lane.active--
		s.lane.moveUp()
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

// spill gives entries to the members of s that are on the ring, so that they can be
// guests. They can only leave the ring in order, so all the other tasks there get
// entries too, in their places in line.
func (s *Set) spill() {
	if s.pushed <= s.taken.Load() {
		return
	}
	p := s.pool
	p.shutGate()
	p.lockDoor()
	tail := p.ring.Tail()
	p.unlockDoor()
	spillBefore := func(limit uint64, next *entry) {
		for j, ok := p.pop(limit); ok; j, ok = p.pop(limit) {
			e := p.s.spareEntries.Get()
			e.task, e.pool, e.set, e.at, e.serial = j.task, p, j.set, j.at, p.serial
			e.accepted, e.queued = p.ring.Head(), p.ring.Head()
			if p.countQueued(1); next == nil {
				p.line.PushBack(&e.turn, e)
			} else {
				e.serial = next.serial
				p.line.InsertBefore(&e.turn, e, &next.turn)
			}
			if e.set != nil {
				e.lane = e.set.lane
				e.set.offer(&e.member, e)
			}
		}
	}
	for next := range p.line.All() {
		spillBefore(next.queued, next)
	}
	spillBefore(tail, nil)
	p.update()
}

// sweep empties a ring that holds only tombstones, which no worker will come for.
// While a worker has a slot, it may have popped one and not yet said so.
func (p *Pool) sweep() {
	if onRing, tail := p.ringLen(); onRing == 0 && p.n.running == 0 {
		p.pop(tail)
	}
}
