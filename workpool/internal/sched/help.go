package sched

import (
	"context"

	"github.com/basin/basin/workpool/internal/nest"
)

// A task that waits for work of its own pool runs it, as a guest in its own slots. That
// leaves no slot vacant and takes none, so it matters to package nest only as a way
// from one task to others. So nest is not told until it has reason to search: the
// guest's frame, and the wait for it, are hidden until then.

// canHost reports whether f could run a task of p as its guest.
func (f *frame) canHost(p *Pool) bool {
	return f.pool == p && f.mode != nest.Slotless && p.spare() >= 0
}

// host makes f wait for j, and returns a hidden frame for j on the same goroutine. The
// wait is for the lane that j came from, if any. The caller must then settle the pool.
func (f *frame) host(j job) *frame {
	s := f.pool.s
	guest := s.spareFrames.Get()
	guest.pool, guest.mode, guest.helped = f.pool, nest.Counted, true
	guest.depth = max(f.depth+1, j.set.nesting())
	s.hidden.PushBack(&guest.listed, guest)
	f.setWaiting(true)
	guest.begin(j)
	guest.setRunning(true)
	guest.stackOn(f.home)
	return guest
}

// reveal tells package nest of the hidden frames.
func (s *scheduler) reveal() {
	for f := range s.hidden.All() {
		f.listed.Remove()
		place, awaited := f.pool.place(f.set, f.inner, nil), f.lane()
		if awaited == nil {
			awaited = f.pool.newLoose()
			place.Sets[0] = &awaited.nest
		}
		f.outer.nest.Await(&f.edge, &awaited.nest, true)
		f.nest.Enter(&place, nest.Counted)
	}
}

// settleNest has package nest act on all that has changed.
func (s *scheduler) settleNest() {
	if s.nest.Settle(); s.hidden.Len() > 0 && s.nest.Searching() {
		s.reveal()
		s.nest.Settle()
	}
}

// help has f, which waits for cond, run the tasks of s for as long as one can start. It
// releases the lock meanwhile. ctx is as for runHere.
func (s *Set) help(ctx context.Context, f *frame, cond func() bool) {
	p, exiting := s.pool, true
	s.depth = max(s.depth, f.depth+1)
	s.helpers++
	defer func() {
		if exiting { // a task has called Goexit
			p.s.lock()
			s.helpers--
			s.attend()
			_ = s.await(context.Background(), nil, cond)
		}
	}()
	for s.wantsSlot() && !s.holds(cond) && f.canHost(p) {
		guest := f.host(s.take())
		s.rank()
		p.settle()
		p.s.unlock()
		lost := guest.runGuarded(ctx)
		if p.s.lock(); lost == nil {
			guest.release(nil)
		}
	}
	s.helpers--
	s.attend()
	p.settle()
	exiting = false
}
