package nest

import "github.com/basin/basin/internal/base/list"

// A guest and a vacant slot can come within reach of each other in two ways. The
// guest may be new, and then it searches upward, if any slot in that limit is
// vacant. Or the vacancy may be new, and then it searches downward. Either stops
// at its first match, which is nearly always one step away.

// Unsettled reports whether Settle has anything to do.
func (t *Tree) Unsettled() bool { return t.unsettled }

// Settle starts every awaited task that has a host and lacks no slot, moves
// running ones into vacant slots, and ends any standstill.
func (t *Tree) Settle() {
	for t.unsettled {
		switch {
		case len(t.stirred) > 0:
			s := pop(&t.stirred)
			if s.stirred = false; t.vacant+t.claims+t.rooms > 0 {
				s.serve()
				s.suspect()
			}
		case len(t.hosts) > 0:
			pop(&t.hosts).fill()
		case len(t.changed) > 0:
			l := pop(&t.changed)
			for l.Free() > 0 && l.claims.Len() > 0 {
				l.claims.Front().serve()
			}
			l.onChange()
		case len(t.suspects) > 0:
			pop(&t.suspects).endStandstill()
		default:
			t.unsettled = false
		}
	}
}

func pop[T any](stack *[]*T) *T { return (*list.Spares[T])(stack).Get() }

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
	if p, ok := s.queue.Next(); ok && !p.halted() {
		if lacks, hosted := p.lacks(); hosted && lacks == nil {
			return true
		} else if hosted {
			claim = lacks
		}
	}
	if claim != nil || s.claim.Linked() {
		s.setClaim(claim)
	}
	s.moveIn(false)
	return false
}

// moveIn makes guests of the started tasks of s: in every limit, or only in those that are passed.
func (s *Set) moveIn(onlyPassed bool) {
	for l := s.limit; l != nil; l = l.parent {
		if l.vacant > 0 && (!onlyPassed || l.Free() < 0) && s.moveSomeIn(&s.busy, l) {
			s.moveSomeIn(&s.idle, l)
		}
	}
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
		s.suspect()
	}
}

// moveSomeIn makes guests in l of some tasks of s, and reports whether it may have
// hosts to spare.
func (s *Set) moveSomeIn(tasks *list.List[*Task], l *Limit) bool {
	for t := range tasks.All() {
		slot := &t.slots[l.level]
		if slot.host != nil || t.mode != Counted {
			continue
		}
		if l.vacant == 0 {
			return false
		}
		l.tree.visit++
		w := s.above(func(w *Wait) bool { return w.kind == own && w.task != t && w.vacantIn(l) })
		if w == nil {
			return false
		}
		w.admit(t, slot)
		l.used--
		l.noteChange()
	}
	return true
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

// host returns the nearest wait above p that has a vacant slot in l, or nil.
func (p *Place) host(l *Limit) *Wait {
	for _, s := range &p.Sets {
		if s != nil && s.Awaited() && s.waits.Front().vacantIn(l) {
			return s.waits.Front() // as is usual
		}
	}
	l.tree.visit++
	return p.above(func(w *Wait) bool { return w.vacantIn(l) })
}

// above returns the first wait above p that matches, or nil. It passes over the
// sets that the current visit has seen.
func (p *Place) above(match func(*Wait) bool) *Wait {
	for _, s := range &p.Sets {
		if s != nil && s.Awaited() {
			if w := s.above(match); w != nil {
				return w
			}
		}
	}
	for l := p.Limit; l != nil; l = l.parent {
		if l.all.Awaited() {
			if w := l.all.above(match); w != nil {
				return w
			}
		}
	}
	return nil
}

func (s *Set) above(match func(*Wait) bool) *Wait {
	visit := s.limit.tree.visit
	if s.up == visit {
		return nil
	}
	s.up = visit
	for w := range s.waits.All() {
		if match(w) {
			return w
		}
	}
	for w := range s.waits.All() {
		if found := w.task.place.above(match); found != nil {
			return found
		}
	}
	return nil
}

// Serves reports whether t, or a task that waits for it, is in s.
func (t *Task) Serves(s *Set) bool {
	s.limit.tree.visit++
	return t.place.Sets[0] == s || t.place.above(func(w *Wait) bool { return w.task.place.Sets[0] == s }) != nil
}

// CanHost reports whether a task of l should start now, as a guest of w in every limit.
func (w *Wait) CanHost(l *Limit) bool {
	for ; l != nil; l = l.parent {
		if l.Halted || l.Free() < 0 || w.task == nil || !w.vacantIn(l) {
			return false
		}
	}
	return true
}

// vacantIn reports whether w could take a guest in l.
func (w *Wait) vacantIn(l *Limit) bool {
	t := w.task
	return l.level < len(t.slots) && t.slots[l.level].limit == l && t.slots[l.level].guests[w.kind] == nil && t.mode != Slotless
}

// hasVacancy reports whether a wait of t could take a guest in some limit.
func (t *Task) hasVacancy() bool {
	for i := 0; i < len(t.slots) && t.mode != Slotless; i++ {
		if g := &t.slots[i].guests; t.wait != nil && g[own] == nil || t.besides > 0 && g[beside] == nil {
			return true
		}
	}
	return false
}

func (t *Task) noteVacancy() {
	tree := t.place.Limit.tree
	tree.hosts, tree.unsettled = append(tree.hosts, t), true
}

// noteVacancy notes that a guest of w has left.
func (w *Wait) noteVacancy() {
	if w.kind == own && w.set.idle.Len() == 0 {
		w.set.Touch() // the search would go no further
	} else {
		w.task.noteVacancy()
	}
}

func (t *Task) noteVacanciesAbove() {
	if tree := t.place.Limit.tree; tree.vacant > 0 {
		tree.visit++
		t.place.above(func(w *Wait) bool {
			if w.task.hasVacancy() {
				w.task.noteVacancy()
			}
			return false
		})
	}
}

// fill finds guests for the vacant slots of t.
func (t *Task) fill() {
	for t.hasVacancy() {
		tree := t.place.Limit.tree
		tree.visit++
		// Starting a task can change the graph, so it waits until the search is over.
		s := t.below(tree.visit, t)
		if s == nil {
			return
		}
		if s.Touch(); t.hasVacancy() {
			s.queue.StartNext()
		}
	}
}

// below calls seekHosts on each set below t. It returns the first that has a task
// which can start, or after which host has no vacancy, and otherwise nil.
func (t *Task) below(visit uint64, host *Task) *Set {
	if t.wait != nil {
		if s := t.wait.set.below(visit, host); s != nil {
			return s
		}
	}
	for w := range t.others.All() {
		if w.kind == beside {
			if s := w.set.below(visit, host); s != nil {
				return s
			}
		}
	}
	return nil
}

func (s *Set) below(visit uint64, host *Task) *Set {
	if s.down == visit {
		return nil
	}
	s.down = visit
	if s.seekHosts() || !host.hasVacancy() {
		return s
	}
	for t := range s.idle.All() {
		if found := t.below(visit, host); found != nil {
			return found
		}
	}
	return nil
}

// admit makes w the host of s, a slot of t.
func (w *Wait) admit(t *Task, s *slot) {
	s.host, w.task.slots[s.limit.level].guests[w.kind] = w, t
	s.limit.countVacant(-1)
}

// dismiss undoes admit.
func (w *Wait) dismiss(s *slot) {
	s.host, w.task.slots[s.limit.level].guests[w.kind] = nil, nil
	s.limit.countVacant(1)
}

// turnOutGuests gives the guests of w slots of their own, until they find other hosts.
func (w *Wait) turnOutGuests() {
	for i := range w.task.slots {
		g := w.task.slots[i].guests[w.kind]
		if g == nil || g.slots[i].host != w {
			continue
		}
		s := &g.slots[i]
		if !g.counted(s) {
			s.limit.used++
			s.limit.noteChange()
		}
		w.dismiss(s)
		g.touch()
	}
}
