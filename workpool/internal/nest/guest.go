package nest

import (
	"cmp"

	"github.com/basin/basin/internal/base/list"
)

// A guest and a vacant slot can come within reach of each other in two ways. The
// guest may be new, and then it searches upward (host.go). Or the vacancy may be new,
// and then it searches downward, until it is filled.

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
			return true
		} else if hosted {
			claim = lacks
		}
	}
	s.setClaim(claim)
	s.moveIn(false)
	return false
}

// moveIn makes guests of the started tasks of s: in every limit, or only in those that are passed.
func (s *Set) moveIn(onlyPassed bool) {
	for l := s.limit; l != nil; l = l.parent {
		bit := uint16(1) << l.level
		if s.housed&bit == 0 && (!onlyPassed || l.Free() < 0) && s.moveAllIn(&s.busy, l) && s.moveAllIn(&s.idle, l) {
			s.housed |= bit
		}
	}
}

// moveAllIn makes guests in l of some tasks of s, and reports whether it had hosts for all.
// Each guest goes to the back, so that the next call begins where this one stopped.
func (s *Set) moveAllIn(tasks *list.List[*Task], l *Limit) bool {
	for range tasks.Len() {
		if l.vacant == 0 {
			return false
		}
		l.tree.clock++
		t := tasks.Front()
		for t.countedIn(l) {
			q := hostSearch{limit: l, began: l.tree.tick(), mover: t}
			w := s.host(&q)
			if w == nil {
				return false
			}
			w.takeIn(cmp.Or(q.between, t), l)
		}
		t.list(s)
	}
	return true
}

// makeWay moves in the tasks that stand between p and its hosts.
func (p *Place) makeWay() {
	for l := p.Limit; l != nil; l = l.parent {
		for l.vacant > 0 {
			q := hostSearch{limit: l, began: l.tree.tick()}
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
	if w.set.idle.Len() == 0 {
		return // they reach no further
	}
	for i := range t.slots {
		t.slots[i].limit.vacated = w.since
	}
	level := anywhere
	for range t.place.awaited {
		level, tree.joined = everywhere, w.since
	}
	t.noteVacancy(level)
}

// open reports whether v may still be vacant.
func (v vacancy) open(tree *Tree) bool {
	t := v.task
	if v.level == everywhere {
		return tree.vacant > 0
	}
	for i := range t.slots {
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
