package sched

import (
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/fifo"
	"github.com/basin/basin/workpool/internal/rank"
)

// A lane is the part of a Set that has its tasks until they start, and lets only
// so many run at once. Whoever changes it calls review, or else vacate.
type lane struct {
	limit int // on running
	bound int // on the tasks that a key has past its limit

	cells    fifo.Queue[cell] // the tasks that are accepted
	running  int              // those that have started
	reserved int              // places kept for submitters that are about to use them
	blocked  list.List[*wait] // submitters that need room in the pool
	outside  list.List[*wait] // those that first need it in the lane

	// These follow from the rest; see review.
	ready    int             // accepted tasks that need only a slot
	knockers int             // blocked ones that could use a slot
	inner    list.List[*Set] // the inner sets that have either
	barrier  uint64          // the position on the ring that the next task goes before

	inLine, inKnocking, inAged rank.Node[*Set] // in the pool's heaps
	inOuter                    list.Node[*Set] // in outer.inner
}

// A cell holds a task in a lane.
type cell struct {
	task  Task
	entry *entry        // nil for most
	at    time.Duration // when it was accepted, if the pool is stamped
	turn  turn
}

// A turn puts the tasks of a pool's lanes and ring in one order.
type turn struct {
	number int64  // among the lanes
	tail   uint64 // of the ring, at that moment
}

// An entry follows a task that may have to leave its lane by itself, or has a sponsor.
type entry struct {
	set     *Set // that has it in a cell, at place, or nil
	place   fifo.Place[cell]
	doer    *wait    // the caller of Do that is to run it, if any
	sponsor frameRef // the task in whose excess it counts, if any
	watch   *Watch   // nil unless a context can drop it
}

// waiter returns the doer of e, which may be nil.
func (e *entry) waiter() *wait {
	if e == nil {
		return nil
	}
	return e.doer
}

// load returns how many tasks have a place in l.
func (l *lane) load() int { return l.running + l.cells.Len() + l.blocked.Len() + l.reserved }

// busy reports whether l would hold a new task back.
func (l *lane) busy() bool { return l.load() >= l.limit }

// full reports whether l has no room for a new task.
func (l *lane) full() bool { return l.load()-l.limit >= l.bound }

// wantsSlot reports whether l or an inner lane has a task that could use a slot.
func (l *lane) wantsSlot() bool { return l.ready+l.knockers+l.inner.Len() > 0 }

// sets returns the sets that a task in the lane of s belongs to.
func (s *Set) sets() (set, inner *Set) {
	switch {
	case s.loose:
		return nil, nil
	case s.outer != nil:
		return s.outer, s
	}
	return s, nil
}

// push accepts t into the lane of s. e may be nil.
func (s *Set) push(t Task, e *entry) fifo.Place[cell] {
	p := s.pool
	p.tally(func(n *counts) { n.accepted++; n.queued++ })
	p.inLanes++
	p.serial++
	if s.cells.Len() == 0 {
		p.aged.Put(&s.inAged, s, 0)
		if s.scope != nil && !s.watched {
			p.s.unwatched.PushBack(&s.unwatched, s)
		}
	}
	place := s.cells.Push(&p.s.spareChunks)
	c := place.Value()
	if c.task, c.turn = t, p.newTurn(); p.stamped {
		c.at = p.s.clock()
	}
	if e != nil {
		c.entry, e.set, e.place = e, s, place
		if e.doer != nil {
			p.s.doers++
		} else if w := e.watch; w != nil {
			p.s.unwatched.PushBack(&w.node, w)
		}
	}
	return place
}

// remove takes a task out of the lane of s, and makes j of it.
func (s *Set) remove(place fifo.Place[cell], j *job) {
	p, c := s.pool, place.Value()
	e := c.entry
	j.task, j.entry, j.at = c.task, e, c.at
	j.set, j.inner = s.sets()
	s.cells.Remove(place, &p.s.spareChunks)
	if s.removed(1); e == nil {
		return
	}
	if f := e.sponsor.live(); f != nil {
		f.excess--
	}
	if e.set, e.place, e.sponsor = nil, (fifo.Place[cell]{}), (frameRef{}); e.doer != nil {
		p.s.doers--
	} else if e.watch != nil {
		e.watch.stop()
	}
}

// removed counts out tasks that have left s.cells.
func (s *Set) removed(tasks int) {
	p := s.pool
	p.tally(func(n *counts) { n.queued -= tasks })
	if p.inLanes -= tasks; s.cells.Len() == 0 {
		p.aged.Remove(&s.inAged)
		s.unwatched.Remove()
	}
}

// source returns the set, s or an inner one, whose lane has the next task of s.
func (s *Set) source() *Set {
	switch {
	case s.inner.Len() == 0:
		return s
	case s.pool.cfg.LIFO:
		return s.inner.Back()
	}
	return s.inner.Front()
}

// next returns the place of the accepted task that is to start next.
func (s *Set) next() fifo.Place[cell] {
	if s.pool.cfg.LIFO && s.key == nil {
		return s.cells.Back()
	}
	return s.cells.Front()
}

// take removes the next task of s, to run. s must want a slot.
func (s *Set) take() job {
	if s = s.source(); s.ready == 0 {
		return s.blocked.Front().start()
	}
	return s.start(s.next())
}

func (s *Set) start(place fifo.Place[cell]) (j job) {
	s.remove(place, &j)
	if !s.loose {
		s.running++
	}
	s.review()
	return j
}

// vacate is review, after a task has given up its place in the lane of s.
func (s *Set) vacate() {
	for w := s.outside.Front(); w != nil; w = s.outside.Front() {
		if s.full() || s.key == nil && s.busy() && s.dropped == nil {
			break
		}
		if s.key != nil {
			w.knock()
		} else {
			s.reserved++
			w.end()
		}
	}
	if s.review(); s.key != nil && s.load() == 0 {
		s.key.Forget()
	}
}

// review works out what in s could use a slot, and gives s its places in its pool's heaps.
//
// A key in those may be left too low, as when the first of several tasks has started. It
// is put right when its set comes to the top; see Pool.first and Pool.oldest.
func (s *Set) review() {
	p, was := s.pool, s.ready
	s.ready = min(s.cells.Len(), s.limit-s.running)
	blocked := s.knockers+s.blocked.Len() > 0
	if blocked {
		s.reviewBlocked()
	}
	p.ready += s.ready - was
	if s.nest.Touch(); (s.ready > 0) == (was > 0) && !blocked && !p.cfg.LIFO {
		return
	}
	if s.rank(); s.outer != nil {
		s.outer.inner.Include(&s.inOuter, s, s.wantsSlot())
		s.outer.nest.Touch()
		s.outer.rank()
	}
}

func (s *Set) reviewBlocked() {
	p := s.pool
	p.knockers -= s.knockers
	s.knockers = min(s.blocked.Len(), s.limit-s.running-s.ready)
	if p.knockers += s.knockers; s.knockers > 0 {
		p.knocking.Put(&s.inKnocking, s, s.blocked.Front().number)
	} else {
		p.knocking.Remove(&s.inKnocking)
	}
}

// ageBits is how much of a begun set's key tells when it joined the line. The rest is
// its depth, negated, so that begun sets go first: the deepest, and of those the oldest.
const ageBits = 40

// rank gives s its place in line.
func (s *Set) rank() {
	p, n := s.pool, &s.inLine
	switch {
	case s.wantsSlot() && s.begun():
		if depth := -int64(s.depth); !n.Ranked() || n.Key()>>ageBits != depth {
			p.turns++
			p.line.Put(n, s, depth<<ageBits|p.turns&(1<<ageBits-1))
			p.shutGate()
		}
	case s.ready == 0:
		p.line.Remove(n)
	case s.key == nil:
		s.lineUp(s.next().Value().turn)
	case !n.Ranked() || n.Key() < 0:
		s.lineUp(p.newTurn()) // so that a busy key does not hold up the others
	}
}

// misplaced reports whether s, which is in line, belongs further back.
func (s *Set) misplaced() bool {
	if s.inLine.Key() < 0 {
		return !s.begun()
	}
	return s.key == nil && !s.pool.cfg.LIFO && s.inLine.Key() != s.next().Value().turn.number
}

func (s *Set) lineUp(t turn) {
	p, key := s.pool, t.number
	if p.cfg.LIFO {
		key = 1<<62 - key
	}
	p.line.Put(&s.inLine, s, key)
	if s.barrier = t.tail; p.ring.Gate() > t.tail {
		p.ring.SetGate(t.tail)
	}
}
