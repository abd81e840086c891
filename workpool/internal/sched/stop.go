package sched

import "context"

// A stopState only ever rises. Shutdown raises it for a whole subtree, and
// closes each ring to pushes, in one critical section. So each task is either
// refused or counted before the pool can be seen to be empty.
type stopState int8

const (
	open      stopState = iota
	draining            // accepts only what its running tasks may need
	abandoned           // Shutdown gave up: accepts nothing, starts nothing
	stopped             // closed and empty, for good
)

// Closed reports whether Shutdown has been called on p or an ancestor.
func (p *Pool) Closed() bool {
	p.s.mu.Lock()
	defer p.s.unlock()
	return p.stop != open
}

// Accepts reports whether p is open, or drains and still takes work from caller,
// which may be nil.
func (p *Pool) Accepts(caller *Call) bool {
	p.s.mu.Lock()
	defer p.s.unlock()
	return p.stop == open || p.drains(&Request{Caller: caller})
}

// empty reports whether p and its sub-pools have nothing left to do.
func (p *Pool) empty() bool {
	n := &p.n
	return n.underway()+n.working+n.blocked+n.reporting == 0
}

// Wait blocks until p is empty or ctx ends.
func (p *Pool) Wait(ctx context.Context) error {
	caller := p.Caller(ctx)
	if caller.Live() && caller.pool.within(p) {
		return ErrSelfWait
	}
	return p.awaitEmpty(ctx, caller)
}

// awaitEmpty takes the lock.
func (p *Pool) awaitEmpty(ctx context.Context, caller *Call) error {
	p.s.mu.Lock()
	if p.whole == nil {
		p.whole = &Set{pool: p, wide: true}
	}
	whole := p.whole
	p.s.unlock()
	return whole.Await(ctx, caller, p.empty)
}

// Shutdown closes p and its sub-pools, and waits for their tasks. If ctx ends
// first, it gives up on them and returns ctx.Err().
func (p *Pool) Shutdown(ctx context.Context) error {
	s := p.s
	s.mu.Lock()
	p.closing = true
	tree := p.raise(draining)
	s.unlock()

	caller := p.Caller(ctx)
	if err := p.awaitEmpty(ctx, caller); err != nil {
		if losses, ok := p.abandon(); ok {
			p.reportFor(ctx, caller, losses)
			return err
		}
	}
	for _, q := range tree {
		q.endGroups()
		q.halt.Retire()
	}
	if p.parent == nil {
		s.alive.Wait()
	}
	return nil
}

// abandon gives up on the pool's tasks, and returns those that it has dropped and
// announced. It reports false if no task was left. It takes the lock.
func (p *Pool) abandon() (losses []loss, ok bool) {
	p.s.mu.Lock()
	if p.stop == stopped {
		p.s.unlock()
		return nil, false
	}
	p.s.takeBack()
	p.s.shutGates()
	tree := p.raise(abandoned)
	p.s.unlock()

	for _, q := range tree {
		losses = append(losses, q.shed(func() (loss, bool) { return q.evictOldest(ErrShutdown, anyAge) })...)
	}
	// A group reports its first error, and the drop says more than the
	// cancellation does.
	for i := range losses {
		losses[i].announce()
	}
	for _, q := range tree {
		q.halt.Cancel(ErrClosed)
		q.endGroups()
	}
	return losses, true
}

// reportFor reports losses and waits for that as for any other work, since the
// callbacks may need the caller's slot. ctx has ended. It takes the lock.
func (p *Pool) reportFor(ctx context.Context, caller *Call, losses []loss) {
	if len(losses) == 0 {
		return
	}
	set := &Set{pool: p, reporting: 1}
	go func() {
		for i := range losses {
			losses[i].report()
		}
		p.s.mu.Lock()
		defer p.s.unlock()
		set.reporting = 0
		set.attend(nil)
		p.settle()
	}()
	set.Join(ctx, caller, func() bool { return set.reporting == 0 })
}

// endGroups tells p's groups that it will run no more. It takes the lock.
func (p *Pool) endGroups() {
	for {
		p.s.mu.Lock()
		g := p.groups.Front()
		if g != nil {
			g.listed.Remove()
		}
		p.s.unlock()
		if g == nil {
			return
		}
		g.onEnd(ErrClosed)
	}
}

// raise brings p and its sub-pools to the given state, and returns them.
func (p *Pool) raise(state stopState) []*Pool {
	tree := p.tree()
	for _, q := range tree {
		q.stop, q.paused = max(q.stop, state), false
		for q.outside.Len() > 0 {
			q.turnAway(q.outside.Front(), ErrClosed)
		}
		for e := range q.blocked.All() {
			if q.stop != draining || !e.submitter.ongoing {
				q.turnAway(e, ErrClosed)
			}
		}
	}
	for _, q := range tree {
		q.update()
	}
	for _, q := range tree {
		q.settle()
	}
	return tree
}

// drains reports whether p, which is closed, still accepts r.
func (p *Pool) drains(r *Request) bool {
	caller := r.Caller
	if !caller.Live() {
		caller = r.Owner
	}
	switch {
	case p.stop != draining:
		return false
	case r.Owed || r.Set.ongoing():
		return true
	case !caller.Live():
		return false
	}
	// A task that a Shutdown is not waiting for must not prolong it.
	for q := p; q != nil; q = q.parent {
		if q.closing && !caller.pool.within(q) {
			return false
		}
	}
	return true
}

// finish releases what p, which is closed and empty, still holds.
func (p *Pool) finish() {
	tree := p.tree()
	for i := len(tree) - 1; i >= 0; i-- {
		q := tree[i]
		q.stop = stopped
		q.sibling.Remove()
		q.shutGate()
		q.expiry.stop()
		q.lockDoor()
		q.ring.Shrink()
		pushed := q.ring.Pushed()
		q.unlockDoor()
		for above := q.parent; above != nil; above = above.parent {
			above.n.accepted += pushed // its stats can no longer find q's ring
		}
	}
	if s := p.s; p.parent == nil {
		for s.idle.Len() > 0 {
			s.retire()
		}
		s.reaper.stop()
		s.patrol.stop()
		if s.tuner != nil {
			s.tuner.alarm.stop()
		}
		s.shrink(0)
	}
}
