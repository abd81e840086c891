package sched

import (
	"time"

	"github.com/basin/basin/internal/base/list"
)

// An entry is the engine's record of a task that is not on the ring.
type entry struct {
	turn   list.Node[*entry] // in line, knocking or a lane
	member list.Node[*entry] // in set.ready

	task      Task
	pool      *Pool
	set       *Set       // as in Request
	also      *Set       // as in Request, or the set of its key while it is the active task
	lane      *lane      // nil if it has none
	held      bool       // it waits for its lane
	watch     *Watch     // as in Request
	doer      *wait      // the caller of Do that is to run it, if any
	sponsor   frameRef   // the task in whose excess it counts, if any
	submitter *submitter // while it is blocked
	frame     *frame     // once it has started

	at       time.Duration // when it was accepted, if the pool is stamped
	serial   uint64        // its number among the pool's entries
	accepted uint64        // the ring's tail when it was accepted
	queued   uint64        // the ring's tail when it joined the line

	age        list.Node[*entry] // in laned, blocked or outside
	alsoMember list.Node[*entry] // in also.ready
}

func (p *Pool) newEntry(r *Request) *entry {
	e := p.s.spareEntries.Get()
	e.task, e.pool, e.set, e.also, e.lane, e.watch, e.doer = r.Task, p, r.Set, r.Also, r.lane, r.Watch, r.doer
	if r.Set != nil {
		r.Set.n++
	}
	if e.doer != nil {
		p.s.doers++
	}
	return e
}

// finish ends the wait of e's doer, takes e out of its lane and recycles it. e must
// be in no list. If it is lost, finish notes whether e.also waits for the report.
func (e *entry) finish(lost *loss) {
	s := e.pool.s
	if e.doer != nil {
		e.doer.end()
	} else if lost != nil && (e.set == nil || !e.set.keyed) { // a callback holds no key
		lost.also = e.also
	}
	if e.lane != nil {
		e.leaveLane()
	}
	e.task, e.pool, e.set, e.also, e.lane, e.watch, e.doer, e.frame = nil, nil, nil, nil, nil, nil, nil, nil
	e.held = false
	s.spareEntries.Put(e)
}

// accept counts e as queued, and lines it up unless its lane holds it.
func (p *Pool) accept(e *entry) {
	p.countAccepted(1)
	e.serial, e.at = p.serial, p.stamp()
	if e.watch != nil {
		e.watch.entry = e
	} else if e.doer != nil {
		e.doer.entry = e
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
	e.set.offer(&e.member, e)
	e.also.offer(&e.alsoMember, e)
}

// dequeue undoes accept. The caller must then review e's sets.
func (p *Pool) dequeue(e *entry) {
	p.countQueued(-1)
	if e.watch != nil {
		e.watch.entry = nil
	} else if e.doer != nil {
		e.doer.entry = nil
		p.s.doers--
	}
	if f := e.sponsor.live(); f != nil {
		f.excess--
	}
	e.sponsor = frameRef{}
	e.leaveLine()
	e.age.Remove()
}

// leaveLine takes e out of the lists of what needs a slot, or its lane.
func (e *entry) leaveLine() {
	e.turn.Remove()
	e.member.Remove()
	e.alsoMember.Remove()
}

func (e *entry) job() job { return job{item{e.task, e.set}, e.at, e} }
