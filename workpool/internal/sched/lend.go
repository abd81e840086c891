package sched

import (
	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/stacks"
)

// A task that waits gives up its slot, but must never need a stranger's to
// resume, because the stranger may be blocked on a lock that it holds. So at
// each moment of a wait, one of two things is true:
//
//   - It is backed: a task of the set that it waits for is under way, and owes
//     it a slot. Either that task was started in the waiter's slot (Set.feed), or
//     the waiter has let other tasks have that (wait.open). When the task ends,
//     its slot goes to the waiter (wait.meet) or on to the set's next task.
//   - It holds its slot, idle, until it can resume or its set can use it.
//
// Work outside the waiter's sub-pool has no slot there to hand back, so a backed
// waiter keeps that one too. stall.go has the one case in which it may lose it.
//
// A wait whose context has ended takes a slot, free or not (wait.hurry).

// A frame is the state of a running task that has nested.
type frame struct {
	worker    *worker
	pool      *Pool
	goroutine stacks.ID
	depth     int
	sets      list.List[*Set] // those nested in it that have a task ready

	waits  int  // under way, on any goroutine
	stalls int  // those of them that stall it
	lent   bool // it has no slot
	ended  bool // it has returned

	// While it is lent, it keeps its slots in the pools from its own up to, but
	// not including, keptTo.
	keptTo *Pool
	firm   bool  // nothing else may use them; see stall.go
	handed *Pool // where it last had or was handed a slot, if it has been firm ever since

	// These say what has happened since it last ran.
	yielded  bool // it has been stalled, so a slot that it keeps may have been borrowed
	urgent   bool // a slow callback may have cost it a slot, so it resumes though none be free
	slotless bool // it has let go of its slot, and none of its work owes it one

	resuming *wait             // its last wait, while that needs only a slot
	node     list.Node[*frame] // in pool.resuming
}

// giveUp makes f hold its slot instead of running in it. The caller must then
// settle f's pool.
func (f *frame) giveUp() {
	p, w := f.pool, f.worker
	p.vacate(w.since, w.tasks)
	f.setLent(true)
	f.keep(nil)
	f.handed = p
	p.s.peakLent = max(p.s.peakLent, p.s.root.n.lent)
}

func (f *frame) setLent(lent bool) {
	if !lent {
		f.keep(f.pool)
		f.worker.entry.setStalled(false)
		f.setSlotless(false)
		f.yielded, f.urgent = false, false
	}
	f.lent = lent
	for q := f.pool; q != nil; q = q.parent {
		q.n.lent += step(lent)
	}
}

// letGo gives up the slot that f holds, for a callback that may need it. The caller must
// then update f's pool.
func (f *frame) letGo() {
	f.urgent = true
	f.setSlotless(true)
	f.keep(f.pool)
}

func (f *frame) setSlotless(slotless bool) {
	if slotless != f.slotless {
		f.slotless = slotless
		f.pool.s.slotless += step(slotless)
	}
}

// holds reports whether f keeps a slot in every pool, up to the root.
func (f *frame) holds() bool { return f.keptTo == nil }

// workSeat is seat for f's work. If f has let go of its slot, it takes one for that
// work as it would to resume: free or not.
func (f *frame) workSeat() *Pool {
	if f.slotless && f.keptTo == f.pool {
		return f.pool
	}
	return f.seat()
}

// seat returns the root if f holds a slot there, and otherwise nil; see hasSeat.
func (f *frame) seat() *Pool {
	if f.holds() {
		return f.pool.s.root
	}
	return nil
}

// keep makes f keep its slots in the pools that do not contain work, which may
// be nil.
func (f *frame) keep(work *Pool) {
	f.setFirm(false)
	for q := f.pool; q != f.keptTo; q = q.parent {
		q.n.kept--
	}
	for f.keptTo = f.pool; f.keptTo != nil && !work.within(f.keptTo); f.keptTo = f.keptTo.parent {
		f.keptTo.n.kept++
	}
}

func (f *frame) setFirm(firm bool) {
	if !firm {
		f.handed = nil
	}
	if firm == f.firm {
		return
	}
	f.firm = firm
	for q := f.pool; q != f.keptTo; q = q.parent {
		q.n.firm += step(firm)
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
		f.resuming = nil
		w.end()
	}
}

// end records that f's task has returned, and gives up what it has. It returns
// the pool of that slot, as for hasSeat. If a goroutine that the task started has
// lent it, that is at best the root, since work may have borrowed the slots below.
func (f *frame) end() (from *Pool) {
	f.ended = true
	for f.sets.Len() > 0 {
		f.sets.Front().review()
	}
	if !f.lent {
		f.pool.vacate(f.worker.since, f.worker.tasks)
		return f.pool
	}
	if from = f.seat(); from == nil && f.urgent { // the slot that it lost was owed to these
		for _, w := range f.waiters() {
			w.frame.urgent = w.frame.urgent || w.backed
		}
	}
	f.setLent(false)
	f.dismiss()
	return from
}

// hasSeat reports whether p has a slot for a waiting task or its work. from is a
// pool in which, and above which, that has one already, or nil. To pass a slot on
// is allowed even over the limit, as it makes the excess no greater.
//
// owed, if not nil, is the pool of a slot that has been given up and may yet be
// passed on to another task. That slot does not count as free.
func (p *Pool) hasSeat(from, owed *Pool) bool {
	for q := p; q != nil && !from.within(q); q = q.parent {
		spoken := 0
		if owed.within(q) {
			spoken = 1
		}
		if q.n.running+q.n.firm+spoken >= q.limit() || q.parent == nil && q.free() <= spoken {
			return false
		}
	}
	return true
}

// hasSeat is Pool.hasSeat for f to resume, which the slots that f itself keeps do not hinder.
func (f *frame) hasSeat(from *Pool) bool {
	defer f.setFirm(f.firm)
	f.setFirm(false)
	return f.resuming.lacks().hasSeat(from, nil)
}

// canFeed reports whether a task that is waited for may start in p.
func (p *Pool) canFeed(from *Pool) bool {
	for q := p; q != nil; q = q.parent {
		if q.halted() {
			return false
		}
	}
	return p.hasSeat(from, nil)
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
		e = p.s.spareEntries.Get()
		e.task, e.pool, e.set, e.at = j.task, p, j.set, j.at
		if j.set != nil { // a member, which its set and lane already count
			e.lane = j.set.lane
			j.set.started(e)
		}
	}
	e.since = p.occupy()
	p.s.granted.PushBack(&e.turn, e)
	p.update()
}
