package sched

import (
	"sync/atomic"
	"time"
)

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
	if f.set != nil {
		f.set.finish(f.task, nil)
	}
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
func (p *Pool) hasSlotsBeside(s *Set) bool { return p.slotsLeft() > p.ownDemand()-s.ready }

// A lease is a copy of the next tasks of a worker's lane, which it may run one after
// another with no lock. To the rest of the engine they are still queued. That does no harm to
// code that only adds a later task. All other code calls scheduler.lock, which ends the lease
// and takes out of the lane the tasks that have started. So a tree has at most one lease.
type lease struct {
	tasks []leased
	used  atomic.Int64 // how many the worker has asked for, or maxLease or more once it has ended
	last  int          // how many of the last lease it used
}

type leased struct {
	task Task
	at   time.Duration
}

// A lease is about twice as long as what was used of the last, within these bounds.
const minLease, maxLease = 4, 64

// takeLease gives w, which has a task, as long a lease as it can use.
func (w *worker) takeLease() {
	f, s := w.frame, w.s
	p, l := f.pool, f.lane()
	if l == nil || l.cells.Len() == 0 || l.key == nil && l.handle == nil || // see Task.Finish
		p.cfg.LIFO || s.tuner != nil || s.doers+p.blocked.Len()+l.outside.Len() > 0 || !f.mayStay(l) {
		return
	}
	tasks, most := w.lease.tasks, min(minLease+2*w.lease.last, maxLease)
	next, anyOrder := l.next().Value().turn, p.hasSlotsBeside(l)
	for place := range l.cells.All() {
		c := place.Value()
		if len(tasks) == most || c.entry != nil || c.turn != next && !anyOrder {
			break
		}
		tasks = append(tasks, leased{c.task, c.at})
		next.number++
	}
	w.lease.tasks, s.lessee = tasks, w
	w.lease.used.Store(0)
}

// next returns the next task of the lease, unless that has ended. It needs no lock.
func (l *lease) next() (t Task, at time.Duration, ok bool) {
	if len(l.tasks) == 0 {
		return nil, 0, false
	}
	if i := l.used.Add(1) - 1; i < int64(len(l.tasks)) {
		return l.tasks[i].task, l.tasks[i].at, true
	}
	return nil, 0, false
}

// lock takes mu, and ends any lease.
func (s *scheduler) lock() {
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
	used := min(int(w.lease.used.Swap(maxLease)), len(w.lease.tasks))
	w.s.lessee, w.lease.last = nil, used
	l.cells.Discard(used, &w.s.spareChunks)
	l.removed(used)
	f.set.n -= used
	l.review()
}
