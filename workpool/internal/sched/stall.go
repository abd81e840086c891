package sched

// A waiting task keeps its slots in the sub-pools that its work is outside, so that it
// can resume there whatever locks it holds. But if that work in turn needs a slot in a
// full sub-pool, tasks could keep each other's for ever. So:
//
//   - A task is stalled once its claim, to resume or for its work, has found a sub-pool
//     full. So is a task whose started work is all stalled.
//   - So is a task whose grace has run out, since the callback may be waiting for a slot.
//   - A claim may borrow a slot that a stalled task keeps. The other waiters are firm.

// maxRecovery is how many levels of waiters hear at once that a stall is over. Those above
// stay stalled until the nest unwinds towards them. Otherwise work that goes in and out of a
// full sub-pool would stall the whole nest, and make it firm again, at every level.
const maxRecovery = 16

// findStalls stalls the tasks whose claims need more than a slot in the root, and reports
// whether it found any.
func (s *scheduler) findStalls() (found bool) {
	// At a standstill even that is out of reach, for those who hold it wait for sub-pools.
	still := s.root.n.running == 0 && !s.aboutToLetGo()
	for p := range s.claims.All() {
		for f := range p.resuming.All() {
			if w := f.resuming; !w.stalled && (still || !f.hasSeat(s.root)) {
				w.setStalled(true)
				found = true
			}
		}
		if !p.pinched && p.starved.Len() > 0 && (!p.hasSeat(s.root, nil) || still && p.canFeed(s.root)) {
			p.pinched, found = true, true
			for set := range p.starved.All() {
				set.review()
			}
		}
	}
	return found
}

// aboutToLetGo reports whether some task holds its slot only until its grace runs out.
func (s *scheduler) aboutToLetGo() bool {
	for w := range s.graced.All() {
		if w.mayLetGo() {
			return true
		}
	}
	return false
}

// stalls reports whether the tasks that need the work of s are stalled.
func (s *Set) stalls() bool {
	p := s.pool
	if s == p.whole { // it does not know its tasks, and assumes the worst
		return p.n.running == 0 && (p.n.lent > 0 || p.hasWork())
	}
	return s.running == s.stalled && (s.stalled > 0 || s.ready.Len() > 0 && p.pinched)
}

// setStalled records whether w stalls its task, and makes that firm or not.
func (w *wait) setStalled(stalled bool) {
	f := w.frame
	if stalled != w.stalled {
		w.stalled = stalled
		f.stalls += step(stalled)
	}
	if f.lent {
		s := f.pool.s
		if f.setFirm(f.stalls == 0); !f.firm {
			f.yielded = true
			// A callback that is only slow must not leave it behind a borrower that needs its lock.
			f.urgent = f.urgent || s.overdue.Len() > 0 && f.keptTo != f.pool
		}
		if f.stalls > 0 || s.spread < maxRecovery {
			s.spread++
			f.worker.entry.setStalled(f.stalls > 0)
			s.spread--
		}
	}
}

// setStalled tells the sets of e, which may be nil, whether its task is stalled, and so
// in turn the tasks that wait for those.
func (e *entry) setStalled(stalled bool) {
	if e == nil || stalled == e.stalled {
		return
	}
	e.stalled = stalled
	for _, s := range [...]*Set{e.set, e.also} {
		if s != nil {
			s.stalled += step(stalled)
			s.review()
		}
	}
}
