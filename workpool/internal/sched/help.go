package sched

import (
	"context"

	"github.com/basin/basin/workpool/internal/nest"
)

// A task that waits for work of its own pool runs it, as a guest in its own slots. Those
// stay at work, so the guest takes over its host's place in the counts, and its bill.

// canHost reports whether f could run a task of p as its guest.
func (f *frame) canHost(p *Pool) bool {
	return f.pool == p && f.mode == nest.Counted && p.spare() >= 0
}

// host makes f wait for j, and returns a frame for j on the same goroutine. The
// wait is for the lane that j came from, if any. The caller must then settle the pool.
func (f *frame) host(j job) *frame {
	guest := f.pool.s.spareFrames.Get()
	guest.pool, guest.mode, guest.helped = f.pool, nest.Counted, true
	guest.depth, guest.since = max(f.depth+1, j.set.nesting()), f.since
	guest.home, guest.outer, f.home.Value = f.home, f, guest
	f.nest.Run(&guest.nest, j.set.node(), j.inner.node())
	f.setHosting(true)
	guest.begin(j)
	guest.watch()
	return guest
}

// resume undoes host.
func (f *frame) resume(guest *frame) {
	f.since = guest.since
	f.setHosting(false)
	f.watch()
}

func (f *frame) setHosting(hosting bool) {
	f.waiting = hosting
	f.pool.tally(func(n *counts) { n.hosting += step(hosting) })
}

// help has f, which waits for s, run its tasks for as long as one can start. It
// releases the lock meanwhile. ctx is as for runHere. If s has a cond, it has only one task.
func (s *Set) help(ctx context.Context, f *frame) {
	p, exiting := s.pool, true
	s.depth = max(s.depth, f.depth+1)
	s.helpers++
	defer func() {
		if exiting { // a task has called Goexit
			p.s.lock()
			s.helpers--
			s.attend()
			_ = s.await(context.Background(), nil, nil, nil)
		}
	}()
	s.rank()
	for s.wantsSlot() && !s.done() && f.canHost(p) {
		for guest := f.host(s.take()); ; guest.succeed(s) {
			p.settleQuickly()
			p.s.unlock()
			lost := guest.runGuarded(ctx)
			if p.s.lock(); lost != nil {
				break
			}
			if !guest.reusable(s) || !f.canHost(p) {
				guest.release(nil)
				break
			}
		}
	}
	s.helpers--
	if s.attend(); s.wantsSlot() {
		p.settle() // the limit of s may have held that task back until now
	}
	exiting = false
}
