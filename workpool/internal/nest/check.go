package nest

import "slices"

// Check panics unless the tasks under root, which is settled, keep the rules. It
// recounts everything, so it passes over a tree that has many.
func Check(root *Limit) {
	const most = 32
	all, tree := root.all, root.tree
	assert(tree.hidden.Len() == 0 || !tree.searching(), "a task is hidden from a search")
	if all.idle.empty() && !tree.searching() || countUpTo(most, &all.busy)+countUpTo(most, &all.idle)+tree.hidden.Len() > most {
		return
	}
	type count struct{ used, vacant int }
	counts := map[*Limit]count{root: {used: int(tree.bare)}}
	add := func(l *Limit, used, vacant int) { counts[l] = count{counts[l].used + used, counts[l].vacant + vacant} }
	for t := range tree.hidden.All() {
		for l := t.place.Limit; l != nil && t.mode == Counted && t.runner == nil; l = l.parent {
			add(l, 1, 0)
		}
	}
	for t := range all.busy.backward {
		t.check(false, add)
	}
	for t := range all.idle.backward {
		t.check(true, add)
		if t.wait != nil {
			t.wait.set.checkQueue()
		}
	}
	for l, c := range counts {
		assert(c == count{l.used, l.vacant}, "a limit's counts are wrong")
		assert(l.Free() <= 0 || l.claims.Len() == 0, "a claimed slot is free")
	}
}

// countUpTo returns how many tasks r has, or most+1 if it has more than most.
func countUpTo(most int, r *roll[*Task]) (n int) {
	for e := r.front; e != nil && n <= most; e = e.next {
		n++
	}
	return n
}

// check checks t, and tells add what t contributes to each of its limits.
func (t *Task) check(idle bool, add func(l *Limit, used, vacant int)) {
	assert(t.idle == idle, "a task is in the wrong list")
	for i := range t.slots {
		s := &t.slots[i]
		used, vacant := 0, t.besides
		if t.counted(s) {
			used++
		}
		if t.wait != nil {
			vacant++
		}
		for _, g := range s.guests {
			if g != nil {
				assert(g.slots[i].host.task == t, "a guest does not know its host")
				vacant--
			}
		}
		if t.mode != Slotless {
			add(s.limit, used, vacant)
		}
	}
}

// checkQueue checks that the next task of s, which is awaited, has not missed a host.
func (s *Set) checkQueue() {
	if p, _ := s.queue.Next(); s != s.limit.all && !p.halted() { // a pool's next task changes with the clock
		lacks, hosted := p.lacks()
		assert(!hosted || lacks != nil || p.underCircle(nil), "an awaited task could start as a guest")
	}
}

// underCircle reports whether a task above p waits for itself, which can hide a vacancy
// from a search. path has the sets that led here.
func (p *Place) underCircle(path []*Set) bool {
	for s := range p.awaited {
		if slices.Contains(path, s) {
			return true
		}
		for w := range s.waits.backward {
			if w.task.place.underCircle(append(path, s)) {
				return true
			}
		}
	}
	return false
}

func assert(ok bool, otherwise string) {
	if !ok {
		panic("workpool: internal error: " + otherwise)
	}
}
