package nest

import "cmp"

// A guest and a vacant slot can come within reach of each other in two ways. The
// guest may be new, and then it searches upward (host.go). Or the vacancy may be new,
// and then it searches downward (vacancy.go).

// serve finds hosts for the tasks of s.
func (s *Set) serve() {
	for s.seekHosts() {
		s.queue.StartNext()
	}
}

// seekHosts reports whether the next task of s has a host, and can start. If not,
// it claims the slot which that task lacks, and moves running tasks in.
func (s *Set) seekHosts() (canStart bool) {
	if !s.Awaited() {
		return false
	}
	s.moveIn(true)   // before a new guest could keep a pool over its limit
	var claim *Limit // a task with no host is left to take its turn
	if p, _ := s.queue.Next(); !p.halted() {
		p.makeWay()
		if lacks, hosted := p.lacks(); hosted && lacks == nil {
			return !s.relieve() || s.seekHosts()
		} else if hosted {
			claim = lacks
			s.touchClaimants(&p, lacks)
		}
	}
	s.setClaim(claim)
	s.moveIn(false)
	return false
}

// touchClaimants is for a pool whose next task, at p, has a host, but lacks a slot above the
// pool. A set within the pool may have a host in just that limit, and lack only what p has.
func (s *Set) touchClaimants(p *Place, lacks *Limit) {
	pool := s.limit
	for l := pool.parent; l != nil && s == pool.all && lacks.level < pool.level; l = l.parent {
		if l.claims.Len() == 0 || p.host(l) == nil {
			continue
		}
		for c := range l.claims.All() {
			if l.tree.clock++; c != s && c.limit.within(pool) {
				c.Touch()
			}
		}
	}
}

// within reports whether l is top, or is below it.
func (l *Limit) within(top *Limit) bool {
	for l.level > top.level {
		l = l.parent
	}
	return l == top
}

// moveIn makes guests of the started tasks of s: in every limit, or only in those that are passed.
func (s *Set) moveIn(onlyPassed bool) {
	for l := s.limit; l != nil; l = l.parent {
		if !onlyPassed || l.Free() < 0 {
			s.moveAllIn(&s.busy, l, false)
			s.moveAllIn(&s.idle, l, false)
		}
	}
}

// relieve reports whether it could move a task of s in, in a limit that is passed. It
// ignores bookmarks, which may hide a vacancy that Settle has yet to look at.
func (s *Set) relieve() bool {
	for l := s.limit; l != nil; l = l.parent {
		if free := l.Free(); free < 0 {
			s.moveAllIn(&s.busy, l, true)
			if s.moveAllIn(&s.idle, l, true); l.Free() > free {
				return true
			}
		}
	}
	return false
}

// moveAllIn makes guests in l of some tasks of s, for as long as there are hosts.
func (s *Set) moveAllIn(tasks *roll[*Task], l *Limit, afresh bool) {
	n := need{l, true}
	for e := tasks.first(n); e != nil && l.vacant > 0; e = e.next {
		l.tree.clock++
		for t := e.value; t.countedIn(l); {
			q := hostSearch{need: n, began: l.tree.tick(), mover: t, afresh: afresh}
			w := s.host(&q)
			if w == nil {
				return
			}
			w.takeIn(cmp.Or(q.between, t), l)
		}
		if tasks.front != tasks.back { // a bookmark is not worth its allocation otherwise
			tasks.pass(e, n)
		}
	}
}

// makeWay moves in the tasks that stand between p and its hosts.
func (p *Place) makeWay() {
	for l := p.Limit; l != nil; l = l.parent {
		for l.vacant > 0 {
			q := hostSearch{need: need{limit: l}, began: l.tree.tick()}
			w := p.search(&q)
			if q.between == nil {
				break
			}
			w.takeIn(q.between, l)
		}
	}
}

// takeIn makes a guest of t, which gives up its own slot in l.
func (w *Wait) takeIn(t *Task, l *Limit) {
	slot := &t.slots[l.level]
	if slot.host != nil {
		slot.host.dismiss(slot)
	}
	w.admit(t, slot)
	l.used--
	l.noteChange()
}

// setClaim gives s a claim on l, or on nothing if l is nil.
func (s *Set) setClaim(l *Limit) {
	t := s.limit.tree
	if s.claim.Linked() {
		if l != nil && l.claims.Has(&s.claim) {
			return
		}
		s.claim.Remove()
		t.claims--
	}
	if l != nil {
		l.claims.PushBack(&s.claim, s)
		t.claims++
		l.noteChange()
	}
}

func (p *Place) halted() bool {
	l := p.Limit
	for l != nil && !l.Halted {
		l = l.parent
	}
	return l != nil
}

// lacks returns the lowest limit in which a task at p would have neither a host
// nor a free slot, if there is one, and whether it would have any host.
func (p *Place) lacks() (lowest *Limit, hosted bool) {
	for l := p.Limit; l != nil; l = l.parent {
		if l.vacant > 0 && p.host(l) != nil {
			hosted = true
		} else if lowest == nil && l.Free() <= 0 {
			lowest = l
		}
	}
	return lowest, hosted
}
