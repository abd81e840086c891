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
	accepted := p.n.accepted + p.ring.Tail()
	singly := accepted == s.rested
	s.rested = accepted + 1
	return singly
}

// handOver accepts t, and gives it to an idle worker, which the caller must rouse.
func (s *scheduler) handOver(t Task) *worker {
	w := s.idle.Back()
	w.node.Remove()
	s.root.n.accepted++
	w.begin(s.root, job{task: t}, s.root.occupy())
	s.root.room-- // it counted that slot as free
	w.handed.Store(true)
	s.handedTo = w
	return w
}

// takeBack returns a task that was handed over to the front of the queue, unless
// its worker has started it. There is at most one, since it has a slot.
func (s *scheduler) takeBack() {
	p, w := s.root, s.handedTo
	if w == nil || !w.handed.Swap(false) {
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
