package nest

import "slices"

// This file states the rules, slowly. All that it takes from the tree is who is whose guest.

// A seat is room for one guest.
type seat struct {
	host *task
	pool *pool
	kind kind
}

// seatOf returns where t is a guest in p, if it is one.
func (w *world) seatOf(t *task, p *pool) (seat, bool) {
	if t.bare || t.hidden.Linked() {
		return seat{t.runner, p, own}, t.runner != nil
	}
	x := t.slots[p.level].host
	if x == nil {
		return seat{}, false
	}
	i := slices.IndexFunc(w.started, func(h *task) bool { return &h.Task == x.task })
	w.assert(i >= 0, "a guest's host has gone")
	return seat{w.started[i], p, x.kind}, true
}

// A view is the seats that are taken at one moment, and by whom.
type view struct {
	*world
	guests map[seat]*task
}

func (w *world) view() view {
	v := view{w, map[seat]*task{}}
	for _, t := range w.started {
		for p := t.pool; p != nil; p = p.parent {
			if s, ok := w.seatOf(t, p); ok {
				w.assert(v.guests[s] == nil, "a slot has two guests")
				v.guests[s] = t
			}
		}
	}
	return v
}

func (w *world) assert(ok bool, otherwise string) {
	if !ok {
		panic(otherwise)
	}
}

func with(sets []*set, s *set) []*set {
	if slices.Contains(sets, s) {
		return sets
	}
	return append(sets, s)
}

// above returns the waits for any of sets, however indirect, other than those for room.
func above(sets []*set) (waits []*wait) {
	for i := 0; i < len(sets); i++ {
		for x := range sets[i].waits {
			if x.kind == forRoom {
				continue
			}
			waits = append(waits, x)
			for _, s := range x.task.within() {
				sets = with(sets, s)
			}
		}
	}
	return waits
}

func (t *task) awaitsItself() bool {
	return slices.ContainsFunc(above(t.within()), func(x *wait) bool { return x.task == t })
}

func (x *wait) circular() bool { return x.task.awaitsItself() }

func (v view) vacant(x *wait, p *pool) bool {
	return x.task.mode != Slotless && x.task.pool.within(p) && v.guests[seat{x.task, p, x.kind}] == nil
}

func (w *world) counted(t *task, p *pool) bool {
	s, guest := w.seatOf(t, p)
	return t.mode == Counted && (!guest || s.kind == beside)
}

// couldMoveIn reports whether t could free its slot in p, by taking that of a task
// which waits for one of sets. A task that waits for itself need not be given a guest.
func (v view) couldMoveIn(t *task, p *pool, sets []*set) bool {
	return !t.bare && v.counted(t, p) && slices.ContainsFunc(above(sets), func(x *wait) bool {
		return x.kind == own && v.vacant(x, p) && !x.circular()
	})
}

// needs returns the lowest pool that keeps the next task of s from starting, and whether it
// has any host. ok is false if there is no such task, or its pool is halted.
func (v view) needs(s *set) (lacks *pool, hosted, ok bool) {
	t, sets := s.next()
	if t == nil || t.pool.halted() {
		return nil, false, false
	}
	waits := above(within(t.pool, sets))
	for _, p := range t.pool.path() {
		if slices.ContainsFunc(waits, func(x *wait) bool { return v.vacant(x, p) }) {
			hosted = true
		} else if lacks == nil && p.Free() <= 0 {
			lacks = p
		}
	}
	return lacks, hosted, true
}

// hosts reports whether the waits for s itself have a slot for its next task.
func (v view) hosts(s *set) bool {
	return slices.ContainsFunc(above([]*set{s}), func(x *wait) bool {
		return slices.ContainsFunc(s.pool.path(), func(p *pool) bool { return v.vacant(x, p) })
	})
}

// holding returns the waits that hold t up.
func (t *task) holding() []*wait {
	if x := t.blockedIn(); x != nil {
		return []*wait{x}
	}
	return t.waits
}

// stuck returns s and all that it depends on, or nil if any of that can go on.
func (v view) stuck(s *set) []*set {
	sets := []*set{s}
	for i := 0; i < len(sets); i++ {
		s := sets[i]
		if next, _ := s.next(); next != nil {
			lacks, _, _ := v.needs(s)
			if lacks == nil {
				return nil
			}
			sets = with(sets, lacks.all)
		} else if s.started == 0 {
			return nil
		}
		for _, t := range v.started {
			if !slices.Contains(t.within(), s) {
				continue
			}
			if len(t.waits) == 0 {
				return nil
			}
			for _, x := range t.holding() {
				sets = with(sets, x.set)
			}
		}
	}
	return sets
}

// circle returns the stuck sets that the next task of s depends on, if s is among them.
func (v view) circle(s *set) []*set {
	if lacks, _, _ := v.needs(s); lacks != nil {
		if sets := v.stuck(lacks.all); slices.Contains(sets, s) {
			return sets
		}
	}
	return nil
}

// roomCircle is circle for x, a wait for room.
func (v view) roomCircle(x *wait) []*set {
	sets := v.stuck(x.set)
	if x.task.blockedIn() == nil && slices.ContainsFunc(x.task.within(), func(s *set) bool { return slices.Contains(sets, s) }) {
		return sets
	}
	return nil
}

// standstill reports whether sets, a circle, depends on no other. That one would have to be opened first.
func (v view) standstill(sets []*set) bool {
	return sets != nil && !slices.ContainsFunc(sets, func(s *set) bool { return len(v.stuck(s)) < len(sets) })
}

// checkStart checks that Settle may start the next task of s.
func (w *world) checkStart(s *set) {
	v := w.view()
	lacks, hosted, ok := v.needs(s)
	w.assert(ok, "a halted pool starts a task")
	if lacks != nil {
		w.assert(v.circle(s) != nil, "a task starts over a limit with no standstill")
		return
	}
	w.assert(hosted, "a task with no host starts out of turn")
	for _, t := range w.started {
		for _, p := range s.pool.path() {
			w.assert(p.Free() >= 0 || !slices.Contains(t.within(), s) || !v.couldMoveIn(t, p, []*set{s}), "a new guest keeps a pool over its limit")
		}
	}
}

func (w *world) checkPass(x *wait) {
	w.assert(w.view().roomCircle(x) != nil, "a submitter passes a bound with no standstill")
}

// check checks a settled world.
func (w *world) check() {
	v := w.view()
	for s, t := range v.guests {
		w.assert(t.mode == Counted && s.host.mode != Slotless && s.host.pool.within(s.pool), "a guest or its host has no slot")
		w.assert(slices.ContainsFunc(s.host.waits, func(x *wait) bool { return x.kind == s.kind }), "a host does not wait")
		w.assert(t != s.host, "a task is its own guest")
	}
	for _, p := range w.pools {
		used := 0
		for _, t := range w.started {
			if t.pool.within(p) && w.counted(t, p) {
				used++
				w.assert(!v.couldMoveIn(t, p, t.within()), "a running task could move in")
			}
		}
		w.assert(p.Free() == p.Max-used, "a limit's count is wrong")
		w.assert(p.Claimed() == slices.ContainsFunc(p.path(), func(q *pool) bool { return q.claims.Len() > 0 }), "a limit is wrong about claims")
		w.assert(p.free == p.Free() && (p.claimed || p.claims.Len() == 0), "a limit has changed, and not said so")
	}
	for _, s := range w.sets {
		lacks, hosted, _ := v.needs(s)
		if w.assert(s.Awaited() || !s.claim.Linked(), "a set that nobody waits for has a claim"); hosted && s.Awaited() {
			next, _ := s.next()
			w.assert(lacks != nil || slices.ContainsFunc(above(next.within()), (*wait).circular), "an awaited task could start as a guest")
			w.assert(next.pool.Claimed() || !v.hosts(s), "an awaited task has a host, and no claim")
			w.assert(!v.standstill(v.circle(s)), "a standstill remains")
		}
	}
	for _, x := range w.waits() {
		w.assert(x.kind != forRoom || !v.standstill(v.roomCircle(x)), "a submitter is at a standstill")
	}
	for _, t := range w.started {
		w.assert(t.runs != nil || t.Idle() == (len(t.waits) > 0), "a task does not know whether it waits")
		if x := t.blockedIn(); x != nil && t.runs == nil {
			w.assert(t.Awaits() == &x.set.Set, "a task does not know what it waits for")
		}
	}
	// Whatever a standstill is taken to be, a program stops only for a circle of waits.
	if root := w.pools[0]; len(w.started) > 0 && v.stuck(root.all) != nil && !slices.ContainsFunc(root.all.queued, (*task).couldStart) {
		w.assert(slices.ContainsFunc(w.started, (*task).awaitsItself) || slices.ContainsFunc(w.pools, (*pool).halted), "everything has stopped")
	}
	Check(&w.pools[0].Limit)
}

// couldStart reports whether t, which is queued, needs only a worker.
func (t *task) couldStart() bool {
	return t.pool.hasSlots(nil) && (t.sets[1] == nil || t.sets[1].started == 0)
}
