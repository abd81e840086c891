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
// Detached tasks in FIFO order are on the ring. The others may have to leave
// from the middle, so each has an entry, in lists. An entry notes how far the
// ring reached when it was queued, which puts all the tasks in one order.
type queue struct {
	door *lock.Mutex // subDoor, or scheduler.mu for the root
	ring ring.Queue[Task]

	// The door guards the ring's producer side. Writing these takes both the
	// door and scheduler.mu, so reading them takes either.
	subDoor    lock.Mutex
	room       int  // a task may be pushed while the ring is shorter than this
	hasOwnWork bool // some task needed only a slot, when the scheduler last looked

	gate       list.Node[*Pool] // in scheduler.gates
	nextPop    uint64           // the ring's head after the last pop under the lock
	tombstones int              // on the ring; see members.go

	line    list.List[*entry] // in need only of a slot, in the order that they came
	begun   setHeap           // the sets in line that go first; see Set.review
	laned   list.List[*entry] // accepted through a lane, oldest first
	entries int               // accepted, and not started
	serial  uint64            // entries ever accepted
	expiry  alarm             // enforces MaxQueueDelay

	blocked  list.List[*entry] // in need of room in the pool, oldest first
	knocking list.List[*entry] // those of them that could use a slot
	outside  list.List[*entry] // blocked, and first in need of room in their lanes
	admitted int               // submitters that have been answered and have not yet run
}

// lockDoor takes the door, for a caller that holds scheduler.mu.
func (p *Pool) lockDoor() {
	if p.parent != nil {
		p.subDoor.Lock()
	}
}

func (p *Pool) unlockDoor() {
	if p.parent != nil {
		p.subDoor.Unlock()
	}
}

// An entry is the engine's record of a task that is not on the ring.
type entry struct {
	turn   list.Node[*entry] // in line, knocking, a lane or scheduler.granted
	member list.Node[*entry] // in set.ready

	task      Task
	pool      *Pool
	set       *Set          // nil if the task is detached
	also      *Set          // the set of its key, if a task waits for that key
	lane      *lane         // nil if it has none
	follower  *Follower     // its context, if that can withdraw it
	submitter *submitter    // while it is blocked
	held      bool          // it waits for its lane
	lent      bool          // it has started, and is waiting
	depth     int           // of nesting; set when it starts
	since     time.Duration // from Pool.occupy, while it is in scheduler.granted

	at       time.Duration // when it was accepted, if the pool is stamped
	serial   uint64        // its number among the pool's entries
	accepted uint64        // the ring's tail when it was accepted
	queued   uint64        // the ring's tail when it joined the line

	age        list.Node[*entry] // in laned, blocked or outside
	alsoMember list.Node[*entry] // in also.ready
}

func (p *Pool) newEntry(r *Request) *entry {
	e := p.s.spareEntries.get()
	e.task, e.pool, e.set, e.also, e.lane = r.Task, p, r.Set, r.also, r.lane
	if set := r.Set; set != nil {
		set.n++
		e.follower = r.Task.Call().follower()
		if set.owner == nil && r.Owner != nil {
			set.nestIn(r.Owner)
		}
	}
	return e
}

// free takes e, which is in no list, out of its lane and recycles it.
func (e *entry) free() {
	if e.lane != nil {
		e.leaveLane()
	}
	s := e.pool.s
	e.task, e.pool, e.set, e.also, e.lane, e.follower = nil, nil, nil, nil, nil, nil
	e.held, e.depth = false, 0
	s.spareEntries.put(e)
}

// stamp returns the time, if p needs to know how long its tasks wait.
func (p *Pool) stamp() time.Duration {
	if !p.stamped {
		return 0
	}
	return p.s.clock()
}

// accept counts e as queued, and lines it up unless its lane holds it.
func (p *Pool) accept(e *entry) {
	for q := p; q != nil; q = q.parent {
		q.n.accepted++
		q.n.queued++
	}
	p.entries++
	p.serial++
	e.serial, e.at = p.serial, p.stamp()
	if f := e.follower; f != nil {
		f.entry = e
	}
	if e.lane != nil {
		p.laned.PushBack(&e.age, e)
	}
	if e.held {
		p.lockDoor()
		e.accepted = p.ring.Tail()
		p.unlockDoor()
	} else {
		p.lineUp(e)
		e.accepted = e.queued
	}
}

// lineUp puts e, which no lane holds, in line for a slot.
func (p *Pool) lineUp(e *entry) {
	if e.submitter != nil {
		p.knocking.PushBack(&e.turn, e)
	} else {
		p.line.PushBack(&e.turn, e)
		p.lockDoor()
		e.queued = p.ring.Tail()
		if p.ring.Gate() > e.queued {
			p.ring.SetGate(e.queued)
		}
		p.unlockDoor()
	}
	if e.set != nil {
		e.set.offer(&e.member, e)
	}
	if e.also != nil {
		e.also.offer(&e.alsoMember, e)
	}
}

// dequeue undoes accept. The caller must then review e's sets.
func (p *Pool) dequeue(e *entry) {
	for q := p; q != nil; q = q.parent {
		q.n.queued--
	}
	p.entries--
	if f := e.follower; f != nil {
		f.entry = nil
	}
	e.leaveLine()
	e.age.Remove()
}

// leaveLine takes e out of the lists of what needs a slot, or its lane.
func (e *entry) leaveLine() {
	e.turn.Remove()
	e.member.Remove()
	if e.also != nil {
		e.alsoMember.Remove()
	}
}

// A job is a task that has left the queue to run.
type job struct {
	task  Task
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
		if head, barrier := p.ring.Head(), p.barrier(); head < barrier {
			if head != p.nextPop {
				p.s.streak = 0
			}
			if j, ok := p.pop(barrier); ok {
				p.nextPop = head + 1
				return j, true
			}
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
	if e.set != nil {
		e.set.started(e)
	}
	if e.also != nil {
		e.also.started(e)
	}
	return job{task: e.task, at: e.at, entry: e}
}

// barrier returns the position on the ring of the first task that came after
// the first in line.
func (p *Pool) barrier() uint64 {
	if e := p.line.Front(); e != nil {
		return e.queued
	}
	return math.MaxUint64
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
	if s.claims.Len() > 0 || len(p.begun) > 0 || p.crowded() || s.exactShares && rivals > 0 || s.tuner != nil && s.tuner.open {
		return
	}
	if barrier := p.barrier(); p.ring.Gate() != barrier {
		p.ring.SetGate(barrier)
		include(&s.gates, &p.gate, p, true)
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

// refresh brings up to date what Post reads, and what follows from it.
func (p *Pool) refresh() {
	if p.tombstones > 0 {
		p.sweep()
	}
	room := 0
	if free := p.free(); p.stop == open && free >= 0 {
		room = p.cfg.QueueSize - p.entries
		if room > 0 && p.s.root.shares == nil && !p.paused && p.line.Len()+p.knocking.Len() == 0 {
			room += min(free, Unlimited-room) // the free slots are all the ring's
		}
	}
	p.lockDoor()
	had, has := p.hasOwnWork, p.line.Len() > 0 || p.knocking.Len() > 0 || !p.ring.Below(1+p.tombstones)
	p.room, p.hasOwnWork = room, has
	p.unlockDoor()

	if has != had {
		change := -1
		if has {
			change = 1
		}
		for q := p; q != nil; q = q.parent {
			q.n.working += change
		}
		if s := p.s; has && s.exactShares && (s.gates.Len() > 1 || !p.gate.Linked()) {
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
	n, ever = max(p.ring.Len()-p.tombstones, 0), p.ring.Tail()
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

// anyAge is a time by which every task was accepted.
const anyAge = time.Duration(math.MaxInt64)

// oldest returns when the task of p that has been queued longest was accepted,
// and its entry, or else its position on the ring.
func (p *Pool) oldest() (at time.Duration, e *entry, pos uint64, ok bool) {
	e = p.line.Front()
	if laned := p.laned.Front(); laned != nil && (e == nil || laned.serial < e.serial) {
		e = laned
	}
	p.lockDoor()
	pos, at, ok = p.ring.Front()
	p.unlockDoor()
	if e != nil && (!ok || e.accepted <= pos) {
		return e.at, e, 0, true
	}
	return at, nil, pos, ok
}

// evictOldest drops the task of p that has been queued longest, if it was
// accepted by the time given.
func (p *Pool) evictOldest(reason error, by time.Duration) (loss, bool) {
	for {
		at, e, pos, ok := p.oldest()
		if !ok || at > by {
			return loss{}, false
		}
		if e != nil {
			return e.evict(reason), true
		}
		if j, ok := p.pop(pos + 1); ok {
			l := loss{pool: p, task: j.task, set: ringSet(j.task), err: reason}
			l.count(1)
			return l, true
		}
	}
}
