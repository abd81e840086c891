package nest

// A task looks for a host by searching upward, and nearly always finds one a step away.
// But a search that fails has seen every task above it. So each set remembers its last
// failure, and the next search there looks only at the waits that have changed since.
// A change further up makes all the sets forget, but only one above a task that itself
// waits, since only then can it matter to a set further down.

// A hostSearch looks for a wait that has a vacant slot in a limit.
type hostSearch struct {
	limit *Limit
	began uint64
	mover *Task // if not nil, a started task, which gains only from a slot that is not at work
	picky bool  // it has passed over a vacant slot

	// between is the highest task on the way to the host that could move in there itself. It
	// has the better claim, because below it only its own guests could ever use its slot.
	between *Task
}

// host returns a wait above p that has a vacant slot in l, or nil.
func (p *Place) host(l *Limit) *Wait {
	return p.search(&hostSearch{limit: l, began: l.tree.tick()})
}

func (p *Place) search(q *hostSearch) *Wait {
	for s := range p.awaited {
		if w := s.host(q); w != nil {
			return w
		}
	}
	return nil
}

// awaited yields those sets of a task at p that some task waits for.
func (p *Place) awaited(yield func(*Set) bool) {
	for _, s := range &p.Sets {
		if s != nil && s.Awaited() && !yield(s) {
			return
		}
	}
	for l := p.Limit; l != nil; l = l.parent {
		if l.all.Awaited() && !yield(l.all) {
			return
		}
	}
}

// host is Place.host for the tasks of s.
func (s *Set) host(q *hostSearch) *Wait {
	l, known := q.limit, s.searched
	if known == q.began {
		q.picky = q.picky || s.dry == nil // it is in a circle, or was picky before
		return nil
	}
	if s.dry != l || known < l.vacated || known < l.tree.joined {
		known = 0
	}
	passed := 0
	for w := range s.waits.Backward() {
		if l.tree.clock++; w.since < known {
			break
		}
		if w.vacantIn(l) {
			if q.mover == nil || w.kind == own && w.task != q.mover {
				if passed > s.limit.level { // more than the other hosts of a guest that has just left
					s.turnTo(w)
				}
				return w
			}
			q.picky = true
		}
		passed++
	}
	s.searched, s.dry = q.began, nil
	for w := range s.waits.Backward() {
		if l.tree.clock++; w.since < known {
			break
		}
		if found := w.task.place.search(q); found != nil {
			if t := w.task; q.between == nil && found.kind == own && found.task != t && t.countedIn(l) {
				q.between = t
			}
			return found
		}
	}
	if !q.picky {
		s.dry = l
	}
	return nil
}

// turnTo makes w the last wait for s, so that the next search begins where this one stopped.
func (s *Set) turnTo(w *Wait) {
	for last := s.waits.Back(); last != w; last = s.waits.Back() {
		last.inSet.Remove()
		s.waits.PushFront(&last.inSet, last)
		s.dry = nil // the waits are no longer in order of change
	}
}
