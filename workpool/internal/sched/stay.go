package sched

import "time"

// When a task of a lane ends, the next of that lane usually starts. This file lets it do
// so in the same slot and frame, and on a worker for a while with no lock.

// stay gives f, a worker's frame whose task has returned, the next task of the same lane, and
// reports whether it could. That is what release and a search for a task would come to.
func (f *frame) stay() bool {
	s := f.lane()
	if s == nil || !f.reusable(s) || s.next().Value().entry.waiter() != nil || !f.mayStay(s) {
		return false
	}
	f.succeed(s)
	f.pool.settleQuickly()
	return true
}

// reusable reports whether f's task, which has returned, leaves nothing to do but
// take the next of s.
func (f *frame) reusable(s *Set) bool {
	return s.cells.Len() > 0 && !f.Failed() && !f.nest.Idle()
}

// succeed ends f's task, and gives f the next of s. The caller must then settle the pool.
func (f *frame) succeed(s *Set) {
	f.set.finish(f.task, nil)
	s.remove(s.next(), &f.job)
	f.Count, f.serial, f.excess = f.Count+1, f.serial+1, 0
	if f.pool.timed {
		f.began = f.pool.s.clock()
	}
	s.vacate()
	f.set.attend()
}

// mayStay reports whether no task has a better claim to f's slots than the next of s.
func (f *frame) mayStay(s *Set) bool {
	p := f.pool
	switch {
	case s.blocked.Len() > 0:
		return false
	case s.nest.Awaited():
		return false // a wait could end, and leave f behind
	case p.spare() < 0:
		return false
	case p.hasSlotsBeside(s):
		return true
	}
	next, _ := p.choose()
	return next == s && !p.slots.Claimed() && (p.s.root.n.working == 1 || !p.s.exactShares && !f.turnIsOver())
}

// hasSlotsBeside reports whether every task that needs a slot, other than those of s, has one free.
// If more than a few pools have work, it does not go through them to find out.
func (p *Pool) hasSlotsBeside(s *Set) bool {
	return p.s.root.n.working <= 16 && p.slotsLeft() > p.ownDemand()-s.ready
}

// A leased is a task of a worker's lane, which it may run with no lock. To the rest of the engine
// it is still queued. That does no harm to code that only adds a later task. All other code calls
// scheduler.Lock, which ends the lease and takes out of the lane the tasks that have started. So a
// tree has at most one lease.
type leased struct {
	task Task
	at   time.Duration
}

// takeLease gives w, which has a task, as long a lease as it can use.
func (w *worker) takeLease() {
	f, s := w.frame, w.s
	p, l := f.pool, f.lane()
	if l == nil || l.cells.Len() == 0 || l.key == nil && l.handle == nil || // see Task.Finish
		p.cfg.LIFO || s.tuner != nil || s.doers+p.blocked.Len()+l.outside.Len() > 0 || !f.mayStay(l) {
		return
	}
	next, anyOrder := l.next().Value().turn, p.hasSlotsBeside(l)
	for place := range l.cells.All() {
		if c := place.Value(); c.entry != nil || c.turn != next && !anyOrder || !w.lease.Add(leased{c.task, c.at}) {
			break
		}
		next.number++
	}
	s.lessee = w
}

// Lock takes mu, and ends any lease.
func (s *scheduler) Lock() {
	s.mu.Lock()
	s.endLease()
}

func (s *scheduler) endLease() {
	if s.lessee != nil {
		s.lessee.endLease()
	}
}

func (w *worker) endLease() {
	f, l := w.frame, w.frame.lane()
	used := w.lease.End()
	w.s.lessee = nil
	l.cells.Discard(used, &w.s.spareChunks)
	l.removed(used)
	f.set.n -= used
	l.review()
}
