package nest

import "github.com/basin/basin/internal/base/list"

// A guest and a vacant slot can come within reach of each other in two ways. The
// guest may be new, and then it searches upward (host.go). Or the vacancy may be new,
// and then it searches downward, until it is filled.

// Unsettled reports whether Settle has anything to do.
func (t *Tree) Unsettled() bool { return t.unsettled }

// Settle starts every awaited task that has a host and lacks no slot, moves
// running ones into vacant slots, and ends any standstill.
func (t *Tree) Settle() {
	for t.unsettled {
		switch {
		case t.hidden.Len() > 0 && t.searching():
			t.reveal()
		case len(t.stirred) > 0:
			s := pop(&t.stirred)
			if s.stirred = false; t.searching() {
				s.serve()
				s.suspect()
			}
		case len(t.vacancies) > 0:
			last := len(t.vacancies) - 1
			v := t.vacancies[last]
			t.vacancies[last], t.vacancies = vacancy{}, t.vacancies[:last]
			v.fill(t)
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
		if !t.counted(slot) {
			continue
		}
		if l.vacant == 0 {
			return false
		}
		w := s.host(&hostSearch{limit: l, began: l.tree.tick(), mover: t})
		if w == nil {
			return false
		}
		if slot.host != nil {
			slot.host.dismiss(slot)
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

// vacantIn reports whether w could take a guest in l.
func (w *Wait) vacantIn(l *Limit) bool {
	t := w.task
	return l.level < len(t.slots) && t.slots[l.level].limit == l && t.slots[l.level].guests[w.kind] == nil && t.mode != Slotless
}

// A vacancy is a task whose slot in some limit may have found a guest.
type vacancy struct {
	task  *Task
	level int // of that limit, or one of these
}

const (
	anywhere   = -1 // any of its slots
	everywhere = -2 // the slots of the tasks above it, too
)

func (t *Task) noteVacancy(level int) {
	tree := t.place.Limit.tree
	tree.vacancies, tree.unsettled = append(tree.vacancies, vacancy{t, level}), true
}

// announce notes the vacant slots that w, which is new, brings within reach of its set.
func (w *Wait) announce() {
	t, tree := w.task, w.set.limit.tree
	w.since = tree.tick()
	if w.set.Touch(); w.set.idle.Len() == 0 {
		return // they reach no further
	}
	for i := range t.slots {
		t.slots[i].limit.vacated = w.since
	}
	if t.place.awaited() {
		tree.joined = w.since
		t.noteVacancy(everywhere)
	} else {
		t.noteVacancy(anywhere)
	}
}

// open reports whether v may still be vacant.
func (v vacancy) open(tree *Tree) bool {
	t := v.task
	if v.level == everywhere {
		return tree.vacant > 0
	}
	for i := 0; i < len(t.slots) && t.mode != Slotless; i++ {
		g := &t.slots[i].guests
		if (v.level == anywhere || v.level == i) && (t.wait != nil && g[own] == nil || t.besides > 0 && g[beside] == nil) {
			return true
		}
	}
	return false
}

// fill finds guests for v.
func (v vacancy) fill(tree *Tree) {
	for v.open(tree) {
		// Starting a task can change the graph, so it waits until the search is over.
		s, canStart := v.below(v.task, tree.tick())
		if !canStart {
			return
		}
		s.queue.StartNext()
		s.Touch()
	}
}

// below calls seekHosts on each set below t, until one has a task that can start or v is
// filled. It returns that set, or nil.
func (v vacancy) below(t *Task, visit uint64) (found *Set, canStart bool) {
	if t.wait != nil {
		found, canStart = v.within(t.wait.set, visit)
	}
	for w := range t.others.All() {
		if found != nil {
			break
		}
		if w.kind == beside {
			found, canStart = v.within(w.set, visit)
		}
	}
	return found, canStart
}

func (v vacancy) within(s *Set, visit uint64) (found *Set, canStart bool) {
	if s.down == visit {
		return nil, false
	}
	s.down = visit
	if canStart = s.seekHosts(); canStart || !v.open(s.limit.tree) {
		return s, canStart
	}
	for t := range s.idle.All() {
		if found, canStart = v.below(t, visit); found != nil {
			break
		}
	}
	return found, canStart
}

// admit makes w the host of s, a slot of t.
func (w *Wait) admit(t *Task, s *slot) {
	s.host, w.task.slots[s.limit.level].guests[w.kind] = w, t
	s.limit.countVacant(-1)
}

// dismiss undoes admit, and notes the vacancy.
func (w *Wait) dismiss(s *slot) {
	s.host, w.task.slots[s.limit.level].guests[w.kind] = nil, nil
	l := s.limit
	l.countVacant(1)
	w.since = l.tree.tick()
	if w.set.waits.Back() != w {
		w.inSet.Remove()
		w.set.waits.PushBack(&w.inSet, w)
	}
	if w.kind == own && w.set.idle.Len() == 0 {
		w.set.Touch() // the vacancy reaches no further
	} else {
		l.vacated = w.since
		w.task.noteVacancy(l.level)
	}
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
