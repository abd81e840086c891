package sched

import (
	"context"

	"github.com/basin/basin/workpool/internal/crew"
	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/nest"
)

// This file has the shortcuts for a task that joins others in the lanes or leaves others
// behind, or finds a free slot in a root with no sub-pools. They change only counts, so
// nothing needs settling.

// addQuickly accepts r's task into the lane of s, if it is not the first there or in line,
// and there is plainly room. It reports whether it did. Its caller need not have ended the lease.
func (p *Pool) addQuickly(r *Request, s *Set) bool {
	if s.cells.Len() == 0 {
		if p.s.endLease(); p.ready == 0 || r.Set != nil && r.Set.dropped != nil {
			return false
		}
	}
	if p.stop != open || s.busy() && (s.key == nil || s.full() || s.keyBlocked()) {
		return false
	}
	if r.IfFull != Insist && !p.ring.Below(min(p.room, p.cfg.QueueSize-p.inLanes)) {
		return false
	}
	if p.room--; r.Set != nil {
		r.Set.n++
	}
	s.push(r.Task, r.entry)
	s.review()
	return true
}

// settleQuickly is settle, after tasks have left a lane for slots that were at work already.
// It may leave room too low, as a pop from the ring does.
func (p *Pool) settleQuickly() {
	if p.ready == 0 || p.n.blocked > 0 || p.s.tuner != nil {
		p.settle()
	}
}

// occupyQuickly accepts t, and gives it a frame and that slot.
func (p *Pool) occupyQuickly(t Task) *frame {
	f := p.s.spareFrames.Get()
	f.pool, f.mode, f.task, f.Count = p, nest.Counted, t, 1
	f.nest.EnterRoot(&p.slots)
	p.n.accepted++
	p.n.running++
	p.room-- // it counted that slot as free
	return f
}

// releaseQuickly is release, if f's task has returned and nothing can be waiting for it
// or its slot. It reports whether it was.
func (f *frame) releaseQuickly() bool {
	p := f.pool
	wanted := p.hasOwnWork || p.share != nil || p.n.blocked > 0 || p.room <= 0 // a closed pool has no room
	watched := p.whole != nil && p.whole.waits.Len() > 0
	if wanted || watched || !p.plain || f.set != nil || f.Err != nil || f.nested.Load() {
		return false
	}
	f.nest.Leave()
	if p.n.running--; f.visitor {
		p.n.visitors--
	}
	f.task = nil
	f.moveOut(p.s)
	return true
}

// doQuickly is Do for a plain pool. It releases the lock.
func (p *Pool) doQuickly(ctx context.Context, derived bool, fn func(context.Context) error, id goroutine.ID) (err error) {
	s, f := p.s, p.occupyQuickly(nil)
	s.homes.Add(&f.ownHome, id) // as moveIn would, for a goroutine that has no frame
	f.home, f.ownHome.Value, f.visitor = &f.ownHome, f, true
	p.n.visitors++
	s.mu.Unlock()

	own, c := p.Begin(ctx, derived, f)
	returned := false
	defer func() {
		if !returned {
			err = s.cfg.Reporter.Panic(recover())
			c.End()
			f.task, _ = p.NewAwaited(ctx, nil) // for the report
			f.abandon(err, true)
		}
	}()
	if err = fn(own); err != nil {
		f.Fail(err) // the error's methods may panic
	}
	returned = true
	s.mu.Lock()
	c.EndLocked()
	if s.endLease(); f.releaseQuickly() {
		s.mu.Unlock()
		return nil
	}
	f.passOn()
	return err
}

// A caller that waits for each task before it submits the next pays for a wake-up
// every time, and so gains nothing from the ring. Its tasks are handed with a slot
// to an idle worker, which then need not take the lock to start. That worker does
// not count as being on its way, so in a burst the next task would wake a second.

// singly takes note of a detached task for a pool that has room and no work. It reports whether
// both that task and the one before found the pool at rest, and it is alone in its tree.
func (s *scheduler) singly() bool {
	p := s.root
	if p.n.running+p.n.waiting+s.crew.Waking() > 0 || p.paused || p.timed || p.share != nil {
		return false
	}
	singly := p.n.accepted == s.rested
	s.rested = p.n.accepted + 1
	return singly
}

// handOver accepts t, and returns a worker, which the caller must rouse. Whichever
// worker wakes first takes t, and then another does what that one was woken for.
func (s *scheduler) handOver(t Task) *crew.Worker {
	s.handed.Store(s.root.occupyQuickly(t))
	return s.crew.Take()
}

// claimHanded takes the task that was handed over, and reports whether there was one. It
// needs no lock, because no other goroutine looks at w's home.
func (w *worker) claimHanded() bool {
	if w.s.handed.Load() == nil {
		return false
	}
	f := w.s.handed.Swap(nil)
	if f != nil {
		w.take(f)
	}
	return f != nil
}

// takeBack returns a task that was handed over to the front of the queue, unless a worker has
// it. There is at most one, since it has a slot. The caller must then shut the gates, and
// update the root.
func (s *scheduler) takeBack() {
	p, f := s.root, s.handed.Swap(nil)
	if f == nil {
		return
	}
	front := p.newLoose()
	front.push(f.task, nil).Value().turn = turn{}
	front.review()
	f.moveIn(goroutine.Current())
	f.leave()
	p.n.accepted--
	s.crew.Redirect()
}
