package sched

import (
	"slices"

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
// waiter keeps that one too. Sub-pools whose tasks wait on each other would then
// deadlock. So while the waiter's work itself needs a slot, the work that other
// tasks wait for may use that one, and the waiter may have to wait for it.
//
// A wait whose context has ended takes a slot, free or not (wait.hurry).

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
	// not including, keptTo.
	keptTo *Pool
	firm   bool  // nothing else may use them; see Set.reviewLenders
	handed *Pool // where it was handed a slot, if it has been firm ever since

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
	if e := f.worker.entry; e != nil {
		e.lent = lent
		for _, s := range [...]*Set{e.set, e.also} {
			if s != nil {
				s.lent += change
				s.review()
			}
		}
	}
}

// holds reports whether f keeps a slot in every pool, up to the root.
func (f *frame) holds() bool { return f.keptTo == nil }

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
	change := -1
	if f.firm = firm; firm {
		change = 1
	}
	for q := f.pool; q != f.keptTo; q = q.parent {
		q.n.firm += change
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
	from = f.seat()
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
		for f := range p.resuming.All() {
			if p.hasSeat(f.seat(), nil) {
				f.resume()
				f.dismiss()
			}
		}
	}
	for p := range s.claims.All() {
		for n := p.starved.Len(); n > 0 && p.starved.Len() > 0 && (s.slotless > 0 || p.canFeed(s.root)); n-- {
			set := p.starved.Front()
			set.hungry.Remove() // if it is still starved, it goes to the back
			set.relieve()
		}
		if p.resuming.Len()+p.starved.Len() == 0 {
			p.claim.Remove()
		}
	}
	if s.root.n.running == 0 && s.claims.Len() > 0 && s.breakStandstill() {
		s.serveClaims()
	}
}

// breakStandstill is called when waiting tasks may hold every slot. If one of them waits,
// however indirectly, for a task that lacks only a slot in the root to resume or to start
// its work, it gives up its own, and breakStandstill reports true.
func (s *scheduler) breakStandstill() bool {
	var stuck []*frame
	for p := range s.claims.All() {
		if p.hasSeat(s.root, nil) {
			stuck = slices.AppendSeq(stuck, p.resuming.All())
		}
		if p.canFeed(s.root) {
			for set := range p.starved.All() {
				for w := range set.lenders.All() {
					if w.needsWork() {
						stuck = append(stuck, w.frame)
					}
				}
			}
		}
	}
	seen := map[*frame]bool{}
	for i := 0; i < len(stuck); i++ {
		f := stuck[i]
		if f.ended || seen[f] {
			continue
		}
		seen[f] = true
		for _, w := range f.waiters() {
			if w.frame.holds() {
				w.back()
				w.set.review()
				w.frame.pool.update()
				return true
			}
			stuck = append(stuck, w.frame)
		}
	}
	return false
}

// waiters returns the waits of other tasks for the sets that f's task is in.
func (f *frame) waiters() (waits []*wait) {
	var sets []*Set
	if e := f.worker.entry; e != nil {
		sets = append(sets, e.set, e.also)
	}
	for q := f.pool; q != nil; q = q.parent {
		sets = append(sets, q.whole)
	}
	for _, s := range sets {
		if s == nil {
			continue
		}
		for w := range s.lenders.All() {
			if w.needsWork() {
				waits = append(waits, w)
			}
		}
	}
	return waits
}

// relieve tries to start a task of s, which is starved, in the slot that one of
// its waiters holds, or else in a free one.
func (s *Set) relieve() {
	if w := s.sponsor(); w != nil && s.feed(w.seat()) && w.frame.lent {
		w.back()
		w.frame.pool.update()
	}
	s.review()
}

// sponsor returns a wait that still needs a task of s to run, if possible one whose
// task holds a slot, or nil.
func (s *Set) sponsor() (found *wait) {
	for w := range s.lenders.Backward() {
		switch {
		case !w.needsWork():
		case w.frame.holds():
			return w
		case found == nil || w.seat() != nil:
			found = w
		}
	}
	return found
}
