package sched

import (
	"time"

	"github.com/basin/basin/internal/base/list"
)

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
	stalled   bool          // it has started, and is stalled; see stall.go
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
	e := p.s.spareEntries.Get()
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
	s.spareEntries.Put(e)
}

// accept counts e as queued, and lines it up unless its lane holds it.
func (p *Pool) accept(e *entry) {
	p.countAccepted(1)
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

// countAccepted counts n more tasks, off the ring, as accepted and queued.
func (p *Pool) countAccepted(n int) {
	for q := p; q != nil; q = q.parent {
		q.n.accepted += uint64(n)
	}
	p.serial += uint64(n)
	p.countQueued(n)
}

func (p *Pool) countQueued(n int) {
	for q := p; q != nil; q = q.parent {
		q.n.queued += n
	}
	p.entries += n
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
	p.countQueued(-1)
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

func (e *entry) job() job { return job{item{e.task, e.set}, e.at, e} }
