package sched

import (
	"math"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/internal/base/lock"
	"github.com/basin/basin/workpool/internal/ring"
)

// A queue holds the tasks of one pool that have not started.
//
// Detached tasks and members are on the ring, and some held tasks are in backlogs. The
// others may have to leave from the middle, so each has an entry, in lists. An entry notes
// how far the ring reached when it was queued, which puts all the tasks in one order.
type queue struct {
	door *lock.Mutex // subDoor, or scheduler.mu for the root
	ring ring.Queue[item]

	// The door guards the ring's producer side, and under LIFO its pops too. Writing
	// these takes both the door and scheduler.mu, so reading them takes either.
	subDoor    lock.Mutex
	room       int   // a task may be pushed while the ring is shorter than this
	hasOwnWork bool  // some task needed only a slot, when the scheduler last looked
	admitted   int32 // submitters that have been answered and have not yet run; only under scheduler.mu

	gate       list.Node[*Pool] // in scheduler.gates
	nextPop    uint64           // how many tasks had left the ring after the last call of popNext
	tombstones int              // on the ring; see members.go

	line     list.List[*entry] // in need only of a slot, in the order that they came
	begun    setHeap           // the sets in line that go first; see Set.review
	laned    list.List[*entry] // accepted through a lane, oldest first
	backlogs list.List[*lane]  // the lanes that have a backlog
	entries  int               // tasks off the ring that are accepted and have not started
	serial   uint64            // tasks ever accepted off the ring, less those since moved to it
	expiry   alarm             // enforces MaxQueueDelay

	blocked  list.List[*entry] // in need of room in the pool, oldest first
	knocking list.List[*entry] // those of them that could use a slot
	outside  list.List[*entry] // blocked, and first in need of room in their lanes
}

// lockDoor takes the door, for a caller that holds scheduler.mu.
func (p *Pool) lockDoor() {
	if p.parent != nil {
		p.subDoor.Lock()
	}
}

func (p *Pool) unlockDoor() {
	if p.parent != nil {
		p.unlockSubDoor()
	}
}

//go:noinline
func (p *Pool) unlockSubDoor() { p.subDoor.Unlock() } // so that unlockDoor is inlined

// stamp returns the time, if p is stamped.
func (p *Pool) stamp() time.Duration {
	if !p.stamped {
		return 0
	}
	return p.s.clock()
}

// An item is what the ring holds.
type item struct {
	task Task
	set  *Set // nil if the task is detached
}

// A job is a task that has left the queue to run.
type job struct {
	item
	at    time.Duration // as in entry
	entry *entry        // nil if it comes from the ring
}

// next takes the task of p itself that is to start next. It reports false if
// there is none, because workers have emptied the ring.
func (p *Pool) next() (job, bool) {
	if len(p.begun) > 0 {
		return p.start(p.first(&p.begun[0].ready)), true
	}
	knocker := p.knocking.Front()
	if knocker == nil || !p.overdue(knocker) {
		if j, ok := p.popNext(); ok {
			return j, true
		}
		if e := p.first(&p.line); e != nil {
			return p.start(e), true
		}
	}
	if knocker == nil {
		return job{}, false
	}
	return p.start(knocker), true
}

// peek returns the entry that next would start, if there is no doubt of that.
func (p *Pool) peek() *entry {
	if len(p.begun) > 0 {
		return p.first(&p.begun[0].ready)
	}
	knocker, e := p.knocking.Front(), p.first(&p.line)
	p.lockDoor()
	head, tail := p.ring.Head(), p.ring.Tail()
	p.unlockDoor()
	switch {
	case knocker != nil && (e == nil && head == tail || p.overdue(knocker)):
		return knocker
	case e != nil && (head == tail || !p.cfg.LIFO && head >= e.queued || p.cfg.LIFO && tail <= e.queued):
		return e
	}
	return nil
}

// popNext takes the task on the ring that p's order prefers, unless it prefers one
// that is in line.
func (p *Pool) popNext() (j job, ok bool) {
	var popped uint64
	if p.cfg.LIFO {
		var floor uint64
		if e := p.line.Back(); e != nil {
			floor = e.queued
		}
		p.lockDoor()
		popped = p.ring.Pushed() - uint64(p.ring.Len())
		j.item, j.at, ok = p.ring.PopBack(floor)
		p.unlockDoor()
	} else if popped = p.ring.Head(); popped < p.barrier() {
		j, ok = p.pop(p.barrier())
	}
	if popped != p.nextPop {
		p.s.streak = 0 // a worker has finished a task and popped another
	}
	if p.nextPop = popped; ok {
		p.nextPop++
	}
	return j, ok
}

// popNewest is the ring's Pop under LIFO. It is called without the lock.
func (p *Pool) popNewest() (it item, at time.Duration, ok bool) {
	p.door.Lock()
	if p.ring.Gate() == noBarrier {
		it, at, ok = p.ring.PopBack(0)
	}
	p.door.Unlock()
	return it, at, ok
}

// first returns the entry of l that p's order prefers, or nil.
func (p *Pool) first(l *list.List[*entry]) *entry {
	if p.cfg.LIFO {
		return l.Back()
	}
	return l.Front()
}

// start takes e out of the queue, to run.
func (p *Pool) start(e *entry) job {
	if e.submitter != nil {
		p.letIn(e)
	}
	p.dequeue(e)
	e.set.review()
	e.also.review()
	return e.job()
}

// refresh brings up to date what Post reads, and what follows from it.
func (p *Pool) refresh() {
	if p.tombstones > 0 {
		p.sweep()
	}
	room := 0
	if free := p.free(); p.stop == open && free >= 0 {
		room = p.cfg.QueueSize - p.entries
		if room >= 0 && p.s.root.shares == nil && !p.paused && p.line.Len()+p.knocking.Len() == 0 {
			room += min(free, Unlimited-room) // the free slots are all the ring's
		}
	}
	p.lockDoor()
	had, has := p.hasOwnWork, p.line.Len() > 0 || p.knocking.Len() > 0 || !p.ring.Below(1+p.tombstones)
	p.room, p.hasOwnWork = room, has
	p.unlockDoor()

	if has != had {
		for q := p; q != nil; q = q.parent {
			q.n.working += step(has)
		}
		s := p.s
		if contested := s.root.n.working > 1; contested != s.contested.Load() {
			s.contested.Store(contested)
		}
		if has && s.exactShares && (s.gates.Len() > 1 || !p.gate.Linked()) {
			s.shutGates()
		}
	}
	if p.cfg.MaxQueueDelay > 0 && !p.expiry.set && (has || p.entries > 0) {
		p.armExpiry()
	}
}

// ringLen returns how many tasks are on the ring, and how many ever were.
func (p *Pool) ringLen() (n int, ever uint64) {
	p.lockDoor()
	n, ever = max(p.ring.Len()-p.tombstones, 0), p.ring.Pushed()
	p.unlockDoor()
	return n, ever
}

// progress returns how many tasks p itself has queued, and how many of those
// have left the queue.
func (p *Pool) progress() (joined, left uint64) {
	n, ever := p.ringLen()
	joined = ever + p.serial
	return joined, joined - uint64(n+p.entries)
}

// hasRoom reports whether p is not full, for a task that could or could not use
// a free slot. So that the answer stays true, Post takes the lock until p is settled.
func (p *Pool) hasRoom(held bool) bool {
	room := p.cfg.QueueSize - p.entries
	if !p.paused && room > 0 {
		room += min(p.free(), 0) // after a Resize down, the excess takes up room
	}
	p.lockDoor()
	if p.parent != nil {
		p.room = 0
	}
	roomy := p.ring.Below(room)
	p.unlockDoor()
	if roomy {
		return true
	}
	// Tasks that lack only a worker take no room.
	onRing, _ := p.ringLen()
	ready, slots := onRing+p.line.Len(), p.slotsLeft()
	return onRing-min(ready, slots) < room || !held && slots > ready+p.knocking.Len()
}

// A pool's gate is the position on its ring up to which a worker that has finished a
// task may keep its slot and pop another. It is shut when it is at 0.

// noBarrier is the barrier while nothing is in line.
const noBarrier = math.MaxUint64

// barrier returns the position on the ring of the first task that came after
// the first in line.
func (p *Pool) barrier() uint64 {
	if e := p.line.Front(); e != nil {
		return e.queued
	}
	return noBarrier
}

// openGate lets the workers that have slots in p pop its ring without the lock,
// if nothing has a better claim to their slots. A task of p has just started,
// so p is neither paused nor over a limit.
func (p *Pool) openGate() {
	s := p.s
	rivals := s.root.n.working
	if p.hasOwnWork {
		rivals--
	}
	if p.slots.Claimed() || len(p.begun) > 0 || p.crowded() || s.exactShares && rivals > 0 || s.tuner != nil && s.tuner.open {
		return
	}
	if barrier := p.barrier(); p.ring.Gate() != barrier {
		p.ring.SetGate(barrier)
		include(&s.gates, &p.gate, p, true)
	}
}

// guardLimit shuts the gates if a slot of p or of an ancestor must not be kept for
// another task.
func (p *Pool) guardLimit() {
	if p.s.gates.Len() == 0 {
		return
	}
	for q := p; q != nil; q = q.parent {
		if q.free() < 0 || q == p && q.slots.Claimed() {
			p.s.shutGates()
		}
	}
}

// shutGate sends p's workers to the lock for their next tasks.
func (p *Pool) shutGate() {
	if p.gate.Linked() {
		p.gate.Remove()
		p.ring.SetGate(0)
	}
}

func (s *scheduler) shutGates() {
	for s.gates.Len() > 0 {
		s.gates.Front().shutGate()
	}
}
