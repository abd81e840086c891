package nest

import "math"

// A new vacancy searches downward until it is filled, and reopens each wait that it passes
// so that the tasks below can find it. If it is filled, the bookmarks that it did not reach
// are true again. If not, it has seen every task below it, and the next vacancy need not:
// in a settled tree, nothing below a vacant slot has a use for another in the same limit.
//
// So a search is long and fruitless only for a vacancy that is the one of its limit above
// many tasks that wait, or for a new wait that has many waits both above and below it. To
// spare those too would take an index of who is below whom, for each limit.

// A vacancy is a task's slot that may have come within reach of a guest.
type vacancy struct {
	task  *Task
	kind  kind   // of the waits through which it may have
	limit *Limit // if nil, it stands for the slots of all the tasks above task
}

func (w *Wait) noteVacancy(l *Limit) {
	tree := w.set.limit.tree
	tree.vacancies, tree.unsettled = append(tree.vacancies, vacancy{w.task, w.kind, l}), true
}

// announce notes the vacant slots that w, which is new, brings within reach of its set.
func (w *Wait) announce() {
	if w.set.idle.empty() {
		return // they reach no further
	}
	w.noteVacancy(nil)
	for i := range w.task.slots {
		w.noteVacancy(w.task.slots[i].limit)
	}
}

// open reports whether v may still be vacant.
func (v vacancy) open(tree *Tree) bool {
	if v.limit == nil {
		return tree.vacant > 0
	}
	return v.task.vacantIn(v.limit, v.kind)
}

// fill finds guests for v.
func (v vacancy) fill(tree *Tree) {
	for v.open(tree) {
		// Starting a task can change the graph, so it waits until the search is over.
		s := v.below(v.task, v.kind, tree.tick())
		if s == nil {
			return
		}
		s.queue.StartNext()
	}
}

// below calls seekHosts on each set below those waits of t that are of kind k, until v
// is filled or a set has a task that can start. It returns that set, or nil.
func (v vacancy) below(t *Task, k kind, visit uint64) *Set {
	if k == own && t.wait != nil {
		return v.through(t.wait, visit)
	}
	for w := range t.others.All() {
		if w.kind == k {
			if s := v.through(w, visit); s != nil {
				return s
			}
		}
	}
	return nil
}

// through is below for one wait.
func (v vacancy) through(w *Wait, visit uint64) *Set {
	w.reopen(v.limit)
	return v.within(w.set, visit)
}

// within is below for s and the sets below it.
func (v vacancy) within(s *Set, visit uint64) *Set {
	tree := s.limit.tree
	if tree.clock++; s.down >= visit { // a later visit is one that withinEach made for v
		return nil
	}
	if s.down = visit; s.seekHosts() {
		return s
	}
	for i, last := 0, s.idle.back; last != nil && v.open(tree); i++ {
		// A climb may save the rest of the search, or be longer still. So each time
		// that the search doubles in length, it tries one of about that length.
		if i&(i-1) == 0 {
			if steps := i + 2; v.limit == nil {
				if slots, ok := v.task.slotsAbove(steps); ok {
					return withinEach(slots, s)
				}
			} else if v.surplus(s, steps) {
				break
			}
		}
		e := s.idle.front
		for _, k := range [...]kind{own, beside} {
			if found := v.below(e.value, k, visit); found != nil || !v.open(tree) {
				return found
			}
		}
		s.idle.push(e, e.value) // so that the next search begins where this one stops
		if e == last {
			break
		}
	}
	return nil
}

// surplus reports whether a slot as good as v was vacant above s when the tree last
// settled, and still is. It gives up after so many steps.
func (v vacancy) surplus(s *Set, steps int) (found bool) {
	n, c := need{v.limit, v.kind == own}, climb{steps, s.limit.tree.settled}
	c.fromSet(s, func(w *Wait) bool {
		if found = w.meets(n) && w.task.vacated <= c.until; found {
			w.task.touch() // in a circle it is below s, and the one task that cannot use that slot
		}
		return !found
	})
	return found
}

// slotsAbove returns the slots of the waits above t, and whether so many steps found them all.
func (t *Task) slotsAbove(steps int) (slots []vacancy, ok bool) {
	c := climb{steps, math.MaxUint64}
	ok = c.fromTask(t, func(w *Wait) bool {
		for i := range w.task.slots {
			slots = append(slots, vacancy{w.task, w.kind, w.task.slots[i].limit})
		}
		return true
	})
	return slots, ok
}

// withinEach calls within for each of slots, until one returns a set.
func withinEach(slots []vacancy, s *Set) *Set {
	for _, v := range slots {
		if found := v.within(s, s.limit.tree.tick()); found != nil {
			return found
		}
	}
	return nil
}

// A climb visits the waits above some tasks, newest first, until it runs out of steps.
// It leaves no marks, so it may visit a wait twice.
type climb struct {
	steps int
	until uint64 // it keeps to waits that have not changed since
}

// fromSet calls more for the waits above s, and reports whether it came to the end of them.
func (c *climb) fromSet(s *Set, more func(*Wait) bool) bool {
	for w := range s.waits.backward {
		s.limit.tree.clock++
		if c.steps--; c.steps < 0 || w.since <= c.until && (!more(w) || !c.fromTask(w.task, more)) {
			return false
		}
	}
	return true
}

// fromTask is fromSet for the waits above t.
func (c *climb) fromTask(t *Task, more func(*Wait) bool) bool {
	for s := range t.place.awaited {
		if !c.fromSet(s, more) {
			return false
		}
	}
	return true
}
