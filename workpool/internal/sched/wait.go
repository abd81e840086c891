package sched

import (
	"context"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/stacks"
)

// grace is how long a slot is saved for a waiting task while the last of its
// work is being reported lost. After that the slot is lent again, because the
// callback may be what needs it.
const grace = 100 * time.Millisecond

// A wait is a goroutine that waits for a condition on a set.
type wait struct {
	set    *Set
	frame  *frame // the task on whose behalf it waits, or nil
	cond   func() bool
	signal chan struct{} // says that over or saved has changed
	node   list.Node[*wait]

	met    bool // it has left set.waits, and needs only a slot
	over   bool // it may return
	saved  bool // its task has a slot ahead of time; see grace
	urgent bool // its context has ended, so it takes a slot though none be free
}

// Await blocks until cond reports true, or else until ctx ends, when it returns
// ctx.Err(). If caller is a running task, its slot is lent meanwhile, first of
// all to the tasks of s.
//
// cond is called under the lock: at once, after each task of s finishes, and
// by Recheck. Like [Task.Finish], it must not block or use the pool.
func (s *Set) Await(ctx context.Context, caller *Call, cond func() bool) error {
	return s.await(ctx, caller, cond, nil)
}

// Join is like Await, but when ctx ends it calls Drop, and still waits for cond.
func (s *Set) Join(ctx context.Context, caller *Call, cond func() bool) {
	_ = s.await(ctx, caller, cond, s.Drop)
}

// Recheck ends the waits on s whose conditions have come true.
func (s *Set) Recheck() {
	s.pool.s.mu.Lock()
	defer s.pool.s.unlock()
	s.attend(nil)
	s.pool.settle()
}

// await is Join if cancel is not nil, and otherwise Await. It takes the lock.
func (s *Set) await(ctx context.Context, caller *Call, cond func() bool, cancel func(error)) (err error) {
	sc := s.pool.s
	sc.mu.Lock()
	if cond() {
		sc.unlock()
		return nil
	}
	w, doubtful := s.beginWait(caller, cond)
	sc.unlock()
	if doubtful {
		w.checkGoroutine()
	}

	var timeUp <-chan time.Time
	for done := ctx.Done(); ; {
		var ended error
		expired := false
		if done == nil && timeUp == nil {
			<-w.signal
		} else {
			select {
			case <-w.signal:
			case <-timeUp:
				expired, timeUp = true, nil
			case <-done:
				ended, done = ctx.Err(), nil
				if cancel != nil {
					cancel(ended)
				}
			}
		}

		sc.mu.Lock()
		if ended != nil && w.hurry(cancel == nil) {
			err = ended
		}
		if expired {
			w.unsave()
		}
		over, saved := w.over, w.saved
		if over {
			w.free()
		}
		sc.unlock()
		if over {
			return err
		}
		if saved && timeUp == nil {
			timeUp = time.After(grace)
		}
	}
}

// beginWait adds a wait to s, and lends the caller's slot. It reports whether
// other tasks may have that slot once checkGoroutine agrees.
func (s *Set) beginWait(caller *Call, cond func() bool) (w *wait, doubtful bool) {
	w = s.pool.s.spareWaits.get()
	if w.signal == nil {
		w.signal = make(chan struct{}, 1)
	}
	f := caller.frame()
	w.set, w.frame, w.cond = s, f, cond
	s.waits.PushBack(&w.node, w)
	if f == nil {
		return w, false
	}
	s.lenders++
	s.deepen(f.depth + 1)
	f.waits++
	if f.lent {
		// If another wait is about to take the slot back, it is no longer the
		// last, and the slot must stay lent for this one.
		f.dismiss()
	} else {
		f.lend(s.pool)
		if !s.feed(f.pool) && !f.sets.Front().feed(f.pool) && !w.save(f.pool) && s.known != f {
			doubtful = true
			f.keep(nil)
		}
	}
	s.review()
	f.pool.settle()
	return w, doubtful
}

// checkGoroutine opens a lent slot to all tasks, if the goroutine that waits is
// the task's own. If it is another that has the task's context, the task may
// well be still at work. It takes the lock.
func (w *wait) checkGoroutine() {
	f, s := w.frame, w.set
	if stacks.Current() != f.goroutine {
		return
	}
	s.pool.s.mu.Lock()
	defer s.pool.s.unlock()
	s.known = f
	if f.lent {
		f.keep(s.pool)
		f.pool.settle()
	}
}

func (w *wait) free() {
	select {
	case <-w.signal:
	default:
	}
	s := w.set.pool.s
	*w = wait{signal: w.signal}
	s.spareWaits.put(w)
}

func (w *wait) notify() {
	select {
	case w.signal <- struct{}{}:
	default:
	}
}

// hurry acts on the end of w's context. If quit is set, it also ends the wait,
// and reports whether that was before its condition held.
func (w *wait) hurry(quit bool) (early bool) {
	w.urgent = true
	switch f := w.frame; {
	case w.over:
	case w.met:
		f.resume()
		f.dismiss()
	case quit:
		w.meet(nil)
		w.set.review()
		early = true
	}
	w.set.pool.settle()
	return early
}

// attend ends the waits on s whose conditions hold. from is the pool of a slot
// that a task of s has just given up, or nil. That slot goes to the first task
// that can resume, or else keeps the set going; failing both, attend returns
// from. s may be nil.
func (s *Set) attend(from *Pool) *Pool {
	if s == nil || s.waits.Len() == 0 {
		return from
	}
	return s.attendWaits(from)
}

func (s *Set) attendWaits(from *Pool) *Pool {
	var lender *wait
	for w := range s.waits.All() {
		if w.cond() {
			from = w.meet(from)
		} else if lender == nil && w.frame != nil {
			lender = w
		}
	}
	if from != nil && lender != nil && s.idle() && (s.feed(from) || lender.save(from)) {
		from = nil
	}
	s.review()
	return from
}

// idle reports whether no task of s is under way.
func (s *Set) idle() bool {
	if p := s.pool; s == p.whole {
		return p.n.running+p.n.lent == 0
	}
	return s.running == 0
}

// meet ends w's wait for its set. Its task, if it has one, then needs a slot.
// meet returns nil if it took the one from the pool from, and otherwise from.
func (w *wait) meet(from *Pool) *Pool {
	w.node.Remove()
	w.met = true
	if f := w.frame; f != nil {
		w.set.lenders--
		if f.waits--; f.waits == 0 && f.lent {
			if !w.urgent && !f.pool.hasSeat(from) {
				f.queueUp(w)
				return from
			}
			f.resume()
			from = nil
		}
	}
	w.over = true
	w.notify()
	return from
}

// save gives w's task its slot back early, if the set has tasks that are being
// reported lost. They have no slot to hand over when they finish.
func (w *wait) save(from *Pool) bool {
	f, reporting := w.frame, w.set.reporting
	if p := w.set.pool; w.set == p.whole {
		reporting = p.n.reporting
	}
	if reporting == 0 || !f.lent || f.waits > 1 || !f.pool.hasSeat(from) {
		return false
	}
	f.resume()
	w.saved = true
	w.notify()
	return true
}

// unsave undoes save.
func (w *wait) unsave() {
	if f := w.frame; w.saved && !w.met && !f.lent && !f.ended {
		f.lend(w.set.pool)
		w.set.feed(f.pool)
		f.pool.settle()
	}
	w.saved = false
}
