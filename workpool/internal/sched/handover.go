package sched

// A caller that waits for each task before it submits the next pays for a wake-up
// every time, and so gains nothing from the ring. Its tasks are handed with a slot
// to an idle worker, which then need not take the lock to start. That worker does
// not count as being on its way, so in a burst the next task would wake a second.

// singly takes note of a detached task for the root, which has room and no work.
// It reports whether both that task and the one before found the pool at rest.
func (s *scheduler) singly() bool {
	p := s.root
	if p.n.running+p.n.lent+s.waking > 0 || s.idle.Len() == 0 || p.paused || p.stamped || p.shares != nil || s.cfg.StuckAfter > 0 {
		return false
	}
	accepted := p.n.accepted + p.ring.Pushed()
	singly := accepted == s.rested
	s.rested = accepted + 1
	return singly
}

// handOver accepts t, and gives it to an idle worker, which the caller must rouse.
func (s *scheduler) handOver(t Task) *worker {
	p, w := s.root, s.idle.Back()
	w.node.Remove()
	p.n.accepted++
	p.n.running++
	p.room-- // it counted that slot as free
	w.pool, w.task, w.since, w.tasks = p, t, 0, 1
	w.handed++
	s.handedTo = w
	return w
}

// claimHanded reports whether w has been handed a task that nobody has claimed, and
// claims it. The worker itself may call it without the lock.
func (w *worker) claimHanded() bool {
	return w.claimed.Load() != w.handed && w.claimed.Swap(w.handed) != w.handed
}

// runHanded runs the task that w was handed. If its end changes nothing but the count
// of slots, as is usual, it then parks w and reports true. It takes the lock.
func (w *worker) runHanded() (parked bool) {
	s, p := w.s, w.pool
	f, ok := w.task.(Func)
	if !ok || s.cfg.Labels || s.tuner != nil {
		w.drain()
		return false
	}
	f()
	unlabel()

	s.mu.Lock()
	wanted := p.hasOwnWork || p.shares != nil || s.granted.Len()+p.n.lent+p.n.blocked > 0
	watched := p.stop != open || p.tombstones > 0 || p.whole != nil && p.whole.waits.Len() > 0
	if parked = !wanted && !watched; parked {
		p.n.running--
		w.pool, w.task, s.streak = nil, nil, 0
		s.park(w)
	}
	s.mu.Unlock()
	return parked
}

// takeBack returns a task that was handed over to the front of the queue, unless
// its worker has started it. There is at most one, since it has a slot.
func (s *scheduler) takeBack() {
	p, w := s.root, s.handedTo
	if w == nil || !w.claimHanded() {
		return
	}
	s.shutGates()
	p.vacate(w.since, 1)
	p.n.accepted--
	e := p.newEntry(&Request{Task: w.task})
	p.accept(e)
	e.turn.Remove()
	p.line.PushFront(&e.turn, e)
	e.serial, e.accepted, e.queued = 0, 0, 0
	w.pool, w.job = nil, job{}
	s.waking++ // w will now look for a task, as any woken worker does
	p.update()
}
