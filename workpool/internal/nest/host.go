package nest

// A task looks for a host by searching upward, and nearly always finds one a step away.
// But a search may pass many waits that lead to none. So it leaves a bookmark in each
// set (roll.go), and the next search for the same need begins there.

// A hostSearch looks for a wait that has a vacant slot.
type hostSearch struct {
	need
	began  uint64
	mover  *Task // the started task that it is for, if any
	afresh bool  // it ignores bookmarks
	circle bool  // it has met a circle, so what it passes may be of use to another search

	// between is the highest task on the way to the host that could move in there itself. It
	// has the better claim, because below it only its own guests could ever use its slot.
	between *Task
}

// host returns a wait above p that has a vacant slot in l, or nil.
func (p *Place) host(l *Limit) *Wait {
	return p.search(&hostSearch{need: need{limit: l}, began: l.tree.tick()})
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
	l, e := q.limit, s.waits.first(q.need)
	if q.afresh {
		e = s.waits.front
	}
	if e != nil && s.up == q.began {
		q.circle = true
		return nil
	}
	for s.up = q.began; e != nil; e = e.next {
		l.tree.clock++
		w, t := e.value, e.value.task
		if t != q.mover && w.meets(q.need) {
			return w
		}
		if found := t.place.search(q); found != nil {
			if q.between == nil && found.kind == own && found.task != t && t.countedIn(l) {
				q.between = t
			}
			return found
		}
		if !q.circle {
			s.waits.pass(e, q.need)
		}
	}
	return nil
}
