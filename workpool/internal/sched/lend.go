package sched

import (
	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/stacks"
)

// Nesting keeps three rules:
//
//  1. A waiting task's slot goes to its work, and while that work has a task
//     that can start, it always has a slot (Set.feed).
//  2. The task that ends a wait hands its slot to the waiter (wait.meet).
//  3. A wait whose context has ended takes a slot, free or not (wait.hurry).
//
// So a slot travels down a chain of nested tasks and back, and the chain never
// depends on a stranger, who might be blocked on a lock that the chain holds.

// A frame is the state of a running task that has nested.
type frame struct {
	worker    *worker
	pool      *Pool
	goroutine stacks.ID
	depth     int
	sets      list.List[*Set] // those nested in it that have a task ready

	waits int  // under way, on any goroutine
	lent  bool // it has no slot
	ended bool // it has returned

	// While it is lent, it keeps its slots in the pools from its own up to, but
	// not including, keptTo. Only work that a task waits for may use those.
	keptTo *Pool

	resuming *wait             // its last wait, while that needs only a slot
	node     list.Node[*frame] // in pool.resuming
}

// lend gives up f's slot, to wait for work in the given pool. The caller must
// then settle f's pool.
func (f *frame) lend(work *Pool) {
	p, w := f.pool, f.worker
	p.vacate(w.since, w.tasks)
	f.setLent(true)
	f.keep(work)
	p.s.peakLent = max(p.s.peakLent, p.s.root.n.lent)
}

func (f *frame) setLent(lent bool) {
	change := 1
	if !lent {
		change = -1
		f.keep(f.pool)
	}
	f.lent = lent
	for q := f.pool; q != nil; q = q.parent {
		q.n.lent += change
	}
}

// keep makes f keep its slots in the pools that do not contain work, which may
// be nil. Work that runs outside a sub-pool has no slot there to hand back.
func (f *frame) keep(work *Pool) {
	for q := f.pool; q != f.keptTo; q = q.parent {
		q.n.kept--
	}
	for f.keptTo = f.pool; f.keptTo != nil && !work.within(f.keptTo); f.keptTo = f.keptTo.parent {
		f.keptTo.n.kept++
	}
}

// resume gives f a slot, whether or not one is free. Pause does not stop it,
// because its task has already started.
func (f *frame) resume() {
	p, w := f.pool, f.worker
	f.setLent(false)
	f.node.Remove()
	w.since = p.occupy()
	if w.meter != nil {
		w.watch()
	}
	for q := p; q != nil; q = q.parent {
		if q.free() < 0 {
			p.s.shutGates()
		}
	}
	p.update()
}

// queueUp makes w, which is f's last wait, first in line for a slot.
func (f *frame) queueUp(w *wait) {
	f.resuming = w
	f.pool.resuming.PushBack(&f.node, f)
	f.pool.stakeClaim()
}

// dismiss lets f's last wait return, if it is in line for a slot.
func (f *frame) dismiss() {
	if w := f.resuming; w != nil {
		f.node.Remove()
		f.resuming, w.over = nil, true
		w.notify()
	}
}

// end records that f's task has returned, and reports whether it had a slot. It
// may not have, if a goroutine that it started is still waiting.
func (f *frame) end() bool {
	f.ended = true
	for f.sets.Len() > 0 {
		f.sets.Front().review()
	}
	if !f.lent {
		return true
	}
	f.setLent(false)
	f.dismiss()
	return false
}

// hasSeat reports whether p has a slot for a waiting task or its work. from is
// the pool of a slot that has just been given up, or nil. Passing that one on
// is allowed even over the limit, as it makes the excess no greater.
func (p *Pool) hasSeat(from *Pool) bool {
	for q := p; q != nil && !from.within(q); q = q.parent {
		if q.n.running >= q.limit {
			return false
		}
	}
	return true
}

// canFeed reports whether a task that is waited for may start in p.
func (p *Pool) canFeed(from *Pool) bool {
	for q := p; q != nil; q = q.parent {
		if q.halted() {
			return false
		}
	}
	return p.hasSeat(from)
}

// feed gives a slot to a task of s, which may be nil, and reports whether it
// could. from is as for hasSeat.
func (s *Set) feed(from *Pool) bool {
	if s == nil || !s.pool.canFeed(from) {
		return false
	}
	p := s.pool
	if s != p.whole {
		if s.ready.Len() == 0 {
			return false
		}
		p.grant(p.start(p.first(&s.ready)))
		return true
	}
	for p.hasWork() {
		q := p.pick()
		if j, ok := q.next(); ok {
			q.grant(j)
			return true
		}
		q.update()
	}
	return false
}

// grant gives j a slot now, and leaves it for the next worker that looks.
func (p *Pool) grant(j job) {
	e := j.entry
	if e == nil {
		e = p.newEntry(&Request{Task: j.task})
		e.at = j.at
	}
	e.since = p.occupy()
	p.s.granted.PushBack(&e.turn, e)
	p.update()
}

// starve records whether s, a set of p, is starved; see Set.review.
func (p *Pool) starve(s *Set, starved bool) {
	include(&p.starved, &s.hungry, s, starved)
	if starved {
		p.stakeClaim()
	}
}

// stakeClaim sends the next free slots to p's resuming tasks and starved sets.
// The caller must then settle some pool.
func (p *Pool) stakeClaim() {
	include(&p.s.claims, &p.claim, p, true)
	p.s.shutGates()
}

// serveClaims gives free slots to the tasks that wait to resume, and then to the
// sets that are starved.
func (s *scheduler) serveClaims() {
	for p := range s.claims.All() {
		for p.resuming.Len() > 0 && p.hasSeat(nil) {
			f := p.resuming.Front()
			f.resume()
			f.dismiss()
		}
	}
	for p := range s.claims.All() {
		for p.starved.Len() > 0 && p.canFeed(nil) {
			set := p.starved.Front()
			set.feed(nil)
			set.review()
		}
		if p.resuming.Len()+p.starved.Len() == 0 {
			p.claim.Remove()
		}
	}
}
