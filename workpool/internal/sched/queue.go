package sched

import (
	"math"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/alarm"
	"github.com/basin/basin/workpool/internal/rank"
	"github.com/basin/basin/workpool/internal/ring"
)

// A queue holds the tasks of one pool that have not started: detached ones on the
// ring, and the others in the lanes of sets.
type queue struct {
	ring       ring.Queue[Task]
	room       int    // a task may be pushed while the ring is shorter than this
	serial     uint64 // how many tasks have been queued
	hasOwnWork bool   // some task needed only a slot, when the scheduler last looked
	admitted   int32  // submitters that have been answered and have not yet run

	gate    list.Node[*Pool] // in scheduler.gates
	nextPop uint64           // the ring's head after the last call of popRing

	line     rank.Heap[*Set] // the sets whose next task needs only a slot; see Set.rank
	knocking rank.Heap[*Set] // those with a blocked task that could use one, oldest first
	aged     rank.Heap[*Set] // those with an accepted task, oldest first
	ready    int             // the sum of lane.ready
	knockers int             // the sum of lane.knockers
	inLanes  int             // accepted tasks in lanes
	turns    int64           // the last turn.number
	letIn    uint64          // how many tasks had been accepted, once the last that was blocked had
	expiry   *alarm.Alarm    // enforces MaxQueueDelay; nil without it

	blocked list.List[*wait] // submitters that need room in the pool, oldest first
	outside list.List[*wait] // those that first need it in a key's lane
	loose   *Set             // for tasks that are in no set, and cannot be on the ring; made when needed
}

// stamp returns the time, if p is stamped.
func (p *Pool) stamp() time.Duration {
	if !p.stamped {
		return 0
	}
	return p.s.clock()
}

// newTurn returns a turn after that of every task so far.
func (p *Pool) newTurn() turn {
	p.turns++
	return turn{p.turns, p.ring.Tail()}
}

// pushRing accepts t onto the ring.
func (p *Pool) pushRing(t Task, at time.Duration) {
	p.tally(func(n *counts) { n.accepted++ })
	p.serial++
	p.ring.Push(t, at)
}

// A job is a task that has left the queue to run.
type job struct {
	task  Task
	set   *Set          // nil if the task is in none
	inner *Set          // the inner set of that, if it is in one
	entry *entry        // as in cell
	at    time.Duration // likewise
}

// first returns the set that is first in line, or nil.
func (p *Pool) first() *Set {
	s := p.line.Top()
	for ; s != nil && s.misplaced(); s = p.line.Top() {
		s.rank()
	}
	return s
}

// choose returns the set whose task is to start next, and whether that task is blocked.
// It returns nil if the task is on the ring, or there is none.
func (p *Pool) choose() (s *Set, blocked bool) {
	s, knocker := p.first(), p.knocking.Top()
	if s == nil && knocker == nil || s != nil && s.inLine.Key() < 0 {
		return s, false
	}
	head, tail := p.ring.Head(), p.ring.Tail()
	switch {
	case knocker != nil && (s == nil && head == tail || p.overdue(knocker.blocked.Front())):
		return knocker, true
	case s != nil && (head == tail || !p.cfg.LIFO && head >= s.barrier || p.cfg.LIFO && tail <= s.barrier):
		return s, false
	}
	return nil, false
}

// peek returns the task that choose has chosen, and its entry, if it has one.
func (s *Set) peek(blocked bool) (Task, *entry) {
	if s = s.source(); blocked || s.ready == 0 {
		r := &s.blocked.Front().request
		return r.Task, r.entry
	}
	c := s.next().Value()
	return c.task, c.entry
}

// next takes the task of p itself that is to start next. It reports false if it
// finds none, because workers have emptied the ring.
func (p *Pool) next() (job, bool) {
	switch s, blocked := p.choose(); {
	case blocked:
		return s.blocked.Front().start(), true
	case s != nil:
		return s.take(), true
	}
	return p.popRing()
}

// popRing takes the task on the ring that choose has chosen. In FIFO order, workers
// may have left only those that come after the first in line.
func (p *Pool) popRing() (j job, ok bool) {
	if p.cfg.LIFO {
		j.task, j.at, ok = p.ring.PopBack()
		return j, ok
	}
	head := p.ring.Head()
	if head != p.nextPop {
		p.s.crew.Progress() // a worker has finished a task and popped another
	}
	p.nextPop = head
	if j.task, j.at, ok = p.ring.PopBefore(p.barrier()); ok {
		p.nextPop++
	}
	return j, ok
}

// popNewest is the ring's Pop under LIFO. It takes the lock.
func (p *Pool) popNewest() (t Task, at time.Duration, ok bool) {
	p.s.mu.Lock()
	if p.s.crew.Progress(); p.ring.Gate() == noBarrier {
		t, at, ok = p.ring.PopBack()
	}
	p.s.mu.Unlock()
	return t, at, ok
}

// refresh brings up to date what Post reads, and what follows from it.
func (p *Pool) refresh() {
	room := 0
	if free := p.free(); p.stop == open && free >= 0 {
		room = p.cfg.QueueSize - p.inLanes
		if room >= 0 && p.share == nil && !p.paused && p.ready+p.knockers == 0 {
			room += min(free, Unlimited-room) // the free slots are all the ring's
		}
	}
	had, has := p.hasOwnWork, p.ready+p.knockers > 0 || !p.ring.Below(1)
	p.room, p.hasOwnWork = room, has
	if has != had {
		for q := p; q != nil; q = q.parent {
			if q.n.working += step(has); q.parent != nil {
				q.parent.working.Include(&q.inWorking, q, q.n.working > 0)
			}
		}
		s := p.s
		if contested := s.root.n.working > 1; contested != s.contested.Load() {
			s.contested.Store(contested)
		}
		if has && s.exactShares && !p.gate.Linked() {
			s.shutGates()
		}
	}
	if p.expiry != nil && !p.expiry.IsSet() && (has || p.inLanes > 0) {
		p.armExpiry()
	}
}

// left returns how many of the tasks that p itself has queued have left the queue.
func (p *Pool) left() uint64 { return p.serial - uint64(p.ring.Len()+p.inLanes) }

// hasRoom reports whether p is not full, for a task that could or could not use
// a free slot.
func (p *Pool) hasRoom(held bool) bool {
	room := p.cfg.QueueSize - p.inLanes
	if !p.paused {
		room += min(p.free(), 0) // after a Resize down, the excess takes up room
	}
	if p.ring.Below(room) {
		return true
	}
	// Tasks that lack only a worker take no room.
	onRing := p.ring.Len()
	ready, slots := onRing+p.ready, p.slotsLeft()
	return onRing-min(ready, slots) < room || !held && slots > ready+p.knockers
}

// A pool's gate is the position on its ring up to which a worker that has finished a
// task may keep its slot and pop another. It is shut when it is at 0.

// noBarrier is the barrier while nothing is in line.
const noBarrier = math.MaxUint64

// barrier returns the position on the ring of the first task that came after
// the first in line.
func (p *Pool) barrier() uint64 {
	if s := p.line.Top(); s != nil {
		return s.barrier
	}
	return noBarrier
}

// disputed reports whether a policy or the tuner must hear of each task that ends.
func (s *scheduler) disputed() bool {
	return s.exactShares && s.root.n.working > 1 || s.tuner != nil && s.tuner.Listening()
}

// openGate lets the workers that have slots in p pop its ring without the lock. A task in
// no set has just started, so p is neither paused nor over a limit, and no set in line is begun.
func (p *Pool) openGate() {
	if barrier := p.barrier(); p.ring.Gate() != barrier && !p.s.disputed() {
		p.ring.SetGate(barrier)
		p.s.gates.Include(&p.gate, p, true)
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
