package sched

import (
	"sync/atomic"
	"time"
)

// A worker that has run a task of a lane usually runs the next too. This file lets it do
// so in the same slot and frame, and for a while with no lock.

// stay gives f, whose task has returned, the next task of the same lane, and reports
// whether it could. That is what release and a search for a task would come to.
func (f *frame) stay() bool {
	if f.failed() || f.nest.Idle() || !f.mayStay() {
		return false
	}
	p, s := f.pool, f.lane()
	if s.next().Value().entry.waiter() != nil {
		return false
	}
	f.set.finish(f.task, nil)
	f.task, f.entry, f.at = s.remove(s.next())
	f.tasks, f.serial, f.excess = f.tasks+1, f.serial+1, 0
	if p.timed {
		f.began = p.s.clock()
	}
	s.vacate()
	f.set.attend()
	p.settle()
	return true
}

// mayStay reports whether f's lane has another task, and none has a better claim to f's slots.
func (f *frame) mayStay() bool {
	p, s := f.pool, f.lane()
	switch {
	case s == nil || s.cells.Len() == 0 || s.blocked.Len() > 0:
		return false
	case s.nest.Awaited() || f.set.nest.Awaited():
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
	if !f.mayStay() || p.cfg.LIFO || s.tuner != nil || s.doers+p.blocked.Len()+l.outside.Len() > 0 || !leasable(f.task) {
		return
	}
	tasks := w.lease.tasks
	next, anyOrder := l.next().Value().turn, p.hasSlotsBeside(l)
	for place := range l.cells.All() {
		c := place.Value()
		if len(tasks) == min(minLease+2*w.lease.last, maxLease) || c.entry != nil || !leasable(c.task) || c.turn != next && !anyOrder {
			break
		}
		tasks = append(tasks, leased{c.task, c.at})
		next.number++
	}
	w.lease.tasks, s.lessee = tasks, w
	w.lease.used.Store(0)
}

// leasable reports whether t can do without Finish.
func leasable(t Task) bool { return t.Call().follower() == nil }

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
	for range used {
		l.remove(l.next())
	}
	f.set.n -= used
	l.review()
	f.pool.settle()
}
