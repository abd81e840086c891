package nest

import "slices"

// A set depends on whatever its started tasks wait for and, if its next task lacks
// a slot in some limit, on all the tasks of that limit. It is stuck if nothing
// that it depends on, however indirectly, is at work. A standstill is a circle of
// stuck sets.
//
// Only a change to one of its sets can close a circle, so each search begins at
// a set that has changed. It ends at the first task that is at work, and so is
// long only where nearly everything waits.

// suspect notes that s may have become stuck.
func (s *Set) suspect() {
	if t := s.limit.tree; t.claims+t.rooms > 0 && !s.atWork() {
		t.suspects, t.unsettled = append(t.suspects, s), true
	}
}

// A search explores what a set depends on.
type search struct {
	visit  uint64
	claims []claim // those that it met
	rooms  []*Wait // the waits for room that it met
}

// A claim is that of a set whose next task lacks a slot.
type claim struct {
	set   *Set
	lacks *Limit
}

// explore returns the search of all that s depends on, and whether s is stuck.
func (s *Set) explore() (q search, stuck bool) {
	q.visit = s.limit.tree.tick()
	stuck = q.stuck(s)
	return q, stuck
}

// endStandstill opens a circle that s depends on, if s is stuck. It would rather
// let a submitter past a queue's bound than start a task over a limit.
func (s *Set) endStandstill() {
	all, stuck := s.explore()
	if !stuck {
		return
	}
	for _, w := range all.rooms {
		if q, _ := w.set.explore(); slices.Contains(q.rooms, w) {
			w.pass()
			return
		}
	}
	for _, c := range slices.Backward(all.claims) { // the later ones are likelier to be in the circle
		if q, _ := c.lacks.all.explore(); c.set.down == q.visit {
			c.set.queue.StartNext()
			c.set.Touch() // in case its task had gone
			return
		}
	}
}

// stuck reports whether s is stuck, given that the sets already met are.
func (q *search) stuck(s *Set) bool {
	if s.down == q.visit {
		return true
	}
	s.down = q.visit
	if s.atWork() {
		return false
	}
	p, queued := s.queue.Next()
	if queued {
		lacks, _ := p.lacks()
		if lacks == nil || p.halted() || !q.stuck(lacks.all) {
			return false
		}
		if s.claim.Linked() {
			q.claims = append(q.claims, claim{s, lacks})
		}
	}
	for t := range s.idle.backward {
		if !q.stuckTask(t) {
			return false
		}
	}
	// With no task to show, it waits for something outside the graph, such as a timer.
	return queued || !s.idle.empty()
}

// stuckTask is stuck for what t waits for. A task that only has waits beside it
// may well be blocked on them, and to doubt that would be to hang.
func (q *search) stuckTask(t *Task) bool {
	if t.wait != nil {
		return q.stuck(t.wait.set)
	}
	for w := range t.others.All() {
		if w.kind == forRoom {
			q.rooms = append(q.rooms, w)
		}
		if !q.stuck(w.set) {
			return false
		}
	}
	return true
}
