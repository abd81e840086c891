package sched

import "github.com/basin/basin/internal/base/list"

// A task that is ready to resume, and a set that is starved, have a claim on the next
// slot that they can use, ahead of every task that nobody waits for.

// starve records whether s, a set of p, is starved; see Set.review.
func (p *Pool) starve(s *Set, starved bool) {
	if !starved {
		s.hungry.Remove()
		return
	}
	if !s.hungry.Linked() {
		p.addStarved(s)
	}
	p.stakeClaim()
}

// addStarved keeps the deepest sets first, so that the slot of a stalled task serves its
// own work before a newcomer's.
func (p *Pool) addStarved(s *Set) {
	if last := p.starved.Back(); last != nil && last.depth < s.depth {
		for other := range p.starved.All() {
			if other.depth < s.depth {
				p.starved.InsertBefore(&s.hungry, s, &other.hungry)
				return
			}
		}
	}
	p.starved.PushBack(&s.hungry, s)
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
			if f.urgent || f.hasSeat(f.seat()) {
				f.resume()
				f.dismiss()
			}
		}
	}
	for p := range s.claims.All() {
		if p.mayRelieve() {
			p.relieveStarved()
		}
		p.pinched = p.pinched && p.starved.Len() > 0
		if p.resuming.Len()+p.starved.Len() == 0 {
			p.claim.Remove()
		}
	}
	if s.recallOverdue() || s.root.n.running == 0 && s.breakStandstill() || s.claims.Len() > 0 && s.findStalls() {
		s.serveClaims()
	}
}

// recallOverdue makes a task let go of a slot that it has come by since its grace ran out,
// and reports whether there was one.
func (s *scheduler) recallOverdue() bool {
	for w := range s.overdue.All() {
		if w.mayLetGo() {
			w.frame.letGo()
			w.frame.pool.update()
			return true
		}
	}
	return false
}

// mayRelieve reports whether p has a starved set, and a slot that it might use.
func (p *Pool) mayRelieve() bool {
	return p.starved.Len() > 0 && (p.s.slotless > 0 || p.canFeed(p.s.root))
}

// relieveStarved tries each of p's starved sets once, in order, while there are slots.
func (p *Pool) relieveStarved() {
	var tried list.List[*Set] // a set leaves it when it is no longer starved
	for p.mayRelieve() {
		set := p.starved.Front()
		set.hungry.Remove()
		tried.PushBack(&set.hungry, set)
		set.relieve()
	}
	for set := range tried.Backward() {
		set.hungry.Remove()
		p.starved.PushFront(&set.hungry, set)
	}
}

// breakStandstill is called when waiting tasks may hold every slot. If one of them waits,
// however indirectly, for a task that lacks only a slot in the root to resume or to start
// its work, or whose callback may, it gives up its own, and breakStandstill reports true.
func (s *scheduler) breakStandstill() bool {
	var stuck []*frame
	for w := range s.overdue.All() {
		stuck = append(stuck, w.frame)
	}
	for p := range s.claims.All() {
		for f := range p.resuming.All() {
			if f.hasSeat(s.root) {
				stuck = append(stuck, f)
			}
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
				if s.overdue.Len() > 0 {
					w.frame.letGo() // f may already owe its slot to another
				} else {
					w.back()
				}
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
	if w := s.sponsor(); w != nil && s.feed(w.frame.workSeat()) && w.frame.lent {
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
		case found == nil || w.frame.workSeat() != nil:
			found = w
		}
	}
	return found
}
