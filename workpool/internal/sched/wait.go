package sched

import (
	"cmp"
	"context"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/stacks"
)

// grace is how long a waiting task holds its slot while its work is being
// reported lost. After that it lets go, because the callback may need the slot.
const grace = 100 * time.Millisecond

// A wait is a goroutine that waits for a condition on a set.
type wait struct {
	set     *Set
	frame   *frame    // the task on whose behalf it waits, or nil
	only    *Follower // as in Set.await
	cond    func() bool
	signal  chan struct{}    // says that it is over, or that its grace has begun
	node    list.Node[*wait] // in set.waits
	lender  list.Node[*wait] // in set.lenders
	timing  list.Node[*wait] // in scheduler.graced
	overdue list.Node[*wait] // in scheduler.overdue
	lulls   uint             // set.lulls when its grace began

	backed  bool // a task of the set owes it a slot
	urgent  bool // its context has ended, so it takes a slot though none be free
	stalled bool // see stall.go
	met     bool // its condition has held, and it needs only a slot
	over    bool // it may return
}

// Await blocks until cond reports true, or else until ctx ends, when it returns
// ctx.Err(). If caller is a running task, its slot is lent meanwhile to the tasks
// of s.
//
// cond is called under the lock: at once, after each task of s finishes, and
// by Recheck. Like [Task.Finish], it must not block or use the pool.
func (s *Set) Await(ctx context.Context, caller *Call, cond func() bool) error {
	return s.await(ctx, caller, cond, nil, false)
}

// Join is like Await, but when ctx ends it calls Drop, and still waits for cond.
func (s *Set) Join(ctx context.Context, caller *Call, cond func() bool) {
	_ = s.await(ctx, caller, cond, nil, true)
}

// Recheck ends the waits on s whose conditions have come true.
func (s *Set) Recheck() {
	s.pool.s.mu.Lock()
	defer s.pool.s.unlock()
	s.attend(nil)
	s.pool.settle()
}

// await is Join if join is set, and otherwise Await. If only is not nil, it is
// the context of the one task that cond depends on, and that Join drops. await
// takes the lock.
func (s *Set) await(ctx context.Context, caller *Call, cond func() bool, only *Follower, join bool) (err error) {
	sc := s.pool.s
	sc.mu.Lock()
	if s.pushed > 0 {
		s.watched.Store(true) // before cond, as a worker finishes a member before it looks
	}
	if cond() {
		s.noteUnwatched()
		sc.unlock()
		return nil
	}
	w := s.newWait(cond, only)
	doubtful := w.lend(caller)
	sc.unlock()
	if doubtful {
		w.checkGoroutine()
	}

	var timeUp <-chan time.Time
	for done := ctx.Done(); ; {
		var ended error
		expired := false
		if done == nil && timeUp == nil {
			<-w.signal // cheaper than a select
		} else {
			select {
			case <-w.signal:
			case <-timeUp:
				expired, timeUp = true, nil
			case <-done:
				ended, done = ctx.Err(), nil
			}
		}
		if ended == nil && w.frame == nil { // such a wait is signalled only when it is over
			w.free()
			return nil
		}

		sc.mu.Lock()
		if ended != nil && w.hurry(!join) {
			err = ended
		}
		if expired {
			w.letGo()
		}
		over, timing := w.over, w.timing.Linked()
		if over {
			w.free()
		}
		sc.unlock()

		switch {
		case over:
			return err
		case ended != nil: // the callbacks may need this goroutine to let go of its slot
			if only != nil {
				go only.withdraw(ended)
			} else {
				go s.Drop(ended)
			}
		}
		if timing && timeUp == nil {
			timeUp = time.After(grace)
		}
	}
}

func (s *Set) noteUnwatched() {
	if s.pushed > 0 && s.waits.Len() == 0 {
		s.watched.Store(false)
	}
}

func (s *Set) newWait(cond func() bool, only *Follower) *wait {
	w, _ := s.pool.s.spareWaits.Get().(*wait)
	if w == nil {
		w = &wait{signal: make(chan struct{}, 1)}
	}
	w.set, w.only, w.cond = s, only, cond
	if only != nil {
		only.wait = w // see Set.finish
	} else {
		s.waits.PushBack(&w.node, w)
	}
	return w
}

// free recycles w, which is over. It needs no lock.
func (w *wait) free() {
	select {
	case <-w.signal:
	default:
	}
	s := w.set.pool.s
	*w = wait{signal: w.signal}
	s.spareWaits.Put(w)
}

func (w *wait) notify() {
	select {
	case w.signal <- struct{}{}:
	default:
	}
}

// lend makes w a wait of the caller's task, if that is running, and lends its
// slot. It reports whether checkGoroutine may open that slot to other tasks.
func (w *wait) lend(caller *Call) (doubtful bool) {
	s, f := w.set, caller.frame()
	if f == nil {
		return false
	}
	w.frame = f
	s.lenders.PushBack(&w.lender, w)
	s.deepen(f.depth + 1)
	f.waits++
	if f.lent {
		// If another wait is about to take the slot back, it is no longer the
		// last, and the slot must stay lent for this one.
		f.dismiss()
	} else if f.giveUp(); !w.awaitsReport() && s.feed(f.pool) {
		w.back()
	} else if s.known == f {
		w.open()
	} else {
		doubtful = s.canBack()
	}
	s.review()
	f.pool.settle()
	return doubtful
}

// awaitsReport reports whether w is for one task of a key, which is lost. The key's
// other tasks are then strangers, and must not have the slot of w's task.
func (w *wait) awaitsReport() bool { return w.only != nil && w.only.withdrawn != nil && !w.met }

// needsWork reports whether a task of the set may yet have to run for w to end.
func (w *wait) needsWork() bool { return !w.met && !w.awaitsReport() }

// checkGoroutine calls open if the goroutine that waits is the task's own. If it
// is another that has the task's context, the task may well be still at work.
// It takes the lock.
func (w *wait) checkGoroutine() {
	f, s := w.frame, w.set
	if stacks.Current() == f.goroutine {
		s.pool.s.mu.Lock()
		defer s.pool.s.unlock()
		s.known = f
		w.open()
		s.review()
		f.pool.settle()
	}
}

// open lets other tasks have the slot that w's task holds, its own nested ones
// first, if the set has a task under way that can owe it one.
func (w *wait) open() {
	if f, s := w.frame, w.set; w.needsWork() && f.holds() && s.canBack() {
		w.back()
		// Nobody need be waiting for this work, so it may use no slot that a task keeps.
		if own := f.sets.Front(); own != nil && own.pool.freeBelowRoot() {
			own.feed(f.pool.s.root)
		}
	}
}

// canBack reports whether a task of s is under way that owes its slot to nobody.
// The sets that span others cannot tell, and their waiters may have started it.
func (s *Set) canBack() bool {
	if s.wide || s.backed >= s.underway() || s.within != nil && s.within.backed > 0 {
		return false
	}
	for q := s.pool; q != nil; q = q.parent {
		if q.whole != nil && q.whole.backed > 0 {
			return false
		}
	}
	return true
}

// back records that w's task has exchanged its slot for a claim on that of one
// of the set's tasks.
func (w *wait) back() {
	s := w.set
	w.frame.setSlotless(false)
	if !w.backed {
		w.backed = true
		s.backed++
		w.lender.Remove()
		s.lenders.PushFront(&w.lender, w)
	}
	w.frame.keep(s.pool)
}

// unback ends that claim. If from is not nil, w's task takes the slot that has
// been given up there, and holds it.
func (w *wait) unback(from *Pool) {
	s, f := w.set, w.frame
	w.backed = false
	s.backed--
	w.lender.Remove()
	s.lenders.PushBack(&w.lender, w)
	if from != nil && f.lent {
		f.keep(nil)
	}
}

// letGo acts on the end of w's grace.
func (w *wait) letGo() {
	w.timing.Remove()
	f, s := w.frame, w.set
	switch {
	case w.lulls != s.lulls:
		s.reviewLenders() // that report has ended, and a later one gets its own grace
		return
	case w.mayLetGo():
		f.letGo()
	case w.met || w.backed || w.overdue.Linked() || !s.losing():
		return
	case f.lent: // another of its waits has lent the slot, and may end without getting it back
		f.urgent = true
	}
	include(&s.pool.s.overdue, &w.overdue, w, true)
	s.reviewLenders()
	f.pool.settle()
}

// mayLetGo reports whether w's task holds its slot while its work is being reported lost.
func (w *wait) mayLetGo() bool { return !w.met && w.frame.holds() && w.set.losing() }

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
		early = true
	}
	w.set.pool.settle()
	return early
}

// attend ends the waits on s whose conditions hold. from is the pool of a slot
// that a task of s has just given up, or nil. If that slot is owed to a waiting
// task, attend uses it and returns nil, and otherwise from. s may be nil.
func (s *Set) attend(from *Pool) *Pool {
	if s == nil || s.waits.Len()+s.lenders.Len() == 0 {
		return from
	}
	return s.attendWaits(from)
}

func (s *Set) attendWaits(from *Pool) *Pool {
	for w := range s.waits.All() {
		if w.cond() {
			from = w.meet(from)
		}
	}
	// A wide set takes the first slot that it is offered, as the later ones may be
	// owed to the waiters of the sets within it.
	for ; s.backed > s.underway() || s.wide && s.backed > 0 && from != nil; from = nil {
		if w := s.lenders.Front(); from == nil || w.met || w.awaitsReport() || !s.feed(from) {
			w.repay(from)
		}
	}
	s.review()
	return from
}

// repay ends w's claim as unback does, and resumes its task if that lacked only this slot.
func (w *wait) repay(from *Pool) {
	f := w.frame
	if w.unback(from); !f.lent || from == nil {
		return
	}
	f.handed = from
	if f.resuming == w && f.hasSeat(from) {
		f.resume()
		f.dismiss()
	}
}

// meet ends w's wait for its set. Its task, if it has one, then needs a slot.
// from and the result are as for attend.
func (w *wait) meet(from *Pool) *Pool {
	w.node.Remove()
	w.set.noteUnwatched()
	w.met = true
	if f := w.frame; f != nil {
		handed := f.handed
		f.setFirm(false)
		if w.backed && from != nil {
			w.unback(from)
			handed, from = from, nil
		}
		if f.waits--; f.waits == 0 && f.lent {
			if !w.urgent && !f.urgent && !w.lacks().hasSeat(cmp.Or(handed, f.seat()), from) {
				f.queueUp(w) // and if it is backed, it stays so
				return from
			}
			f.resume()
		}
	}
	w.end()
	return from
}

// lacks returns the lowest pool in which w's task may have no slot to resume in. Those that
// it has kept firmly are its own, even if their sub-pools are now over their limits.
func (w *wait) lacks() *Pool {
	p := w.frame.pool
	for !w.frame.yielded && !w.set.pool.within(p) {
		p = p.parent
	}
	return p
}

// end lets w return, and so be recycled.
func (w *wait) end() {
	w.timing.Remove()
	w.overdue.Remove()
	if w.backed {
		w.unback(nil)
	}
	if w.lender.Linked() {
		w.lender.Remove()
		w.setStalled(false)
		w.set.review()
	}
	w.over = true
	w.notify()
}
