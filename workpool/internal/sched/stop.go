package sched

import (
	"context"
	"slices"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/goroutine"
)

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

// Accepts reports whether p is open, or drains and still takes work from the calling
// task. caller is as in [Request].
func (p *Pool) Accepts(caller *Call) bool {
	p.s.mu.Lock()
	defer p.s.unlock()
	return p.stop == open || p.drains(&Request{Set: new(Set), Caller: caller})
}

// A Sink gathers work for a pool, and submits it later.
type Sink struct {
	// Drain is called, without the lock, when the pool begins to close. The pool
	// does not stop before it returns, and takes what it submits as Owed.
	Drain func()
	node  list.Node[*Sink]
}

// AddSink makes p drain s, and reports false if it is too late for that.
func (p *Pool) AddSink(s *Sink) bool {
	p.s.mu.Lock()
	defer p.s.unlock()
	include(&p.sinks, &s.node, s, p.stop == open)
	return p.stop == open
}

// RemoveSink undoes AddSink.
func (p *Pool) RemoveSink(s *Sink) { p.Locked(s.node.Remove) }

// empty reports whether p and its sub-pools have nothing left to do.
func (p *Pool) empty() bool {
	n := &p.n
	return n.underway()+n.working+n.blocked+n.reporting == 0
}

// Wait blocks until p is empty or ctx ends.
func (p *Pool) Wait(ctx context.Context) error {
	caller := p.Caller(ctx)
	if p.awaitsItself(caller, nil) {
		return ErrSelfWait
	}
	return p.awaitEmpty(ctx, caller)
}

// awaitEmpty takes the lock.
func (p *Pool) awaitEmpty(ctx context.Context, caller *Call) error {
	p.Locked(func() {
		if p.whole == nil {
			p.whole = &Set{pool: p}
		}
	})
	return p.whole.Await(ctx, caller, p.empty)
}

// awaitsItself reports whether the calling task is in p, and in set unless that is
// nil. It takes the lock.
func (p *Pool) awaitsItself(caller *Call, set *Set) bool {
	p.s.mu.Lock()
	defer p.s.unlock()
	f, _ := p.s.caller(goroutine.Current(), caller)
	return f.runsIn(p, set)
}

// Shutdown closes p and its sub-pools, and waits for their tasks. If ctx ends
// first, it gives up on them and returns ctx.Err().
func (p *Pool) Shutdown(ctx context.Context) error {
	s, caller, tree := p.s, p.Caller(ctx), p.close()
	if ctx.Done() == nil && p.awaitsItself(nil, nil) {
		return ErrSelfWait
	}
	if err := p.awaitEmpty(ctx, caller); err != nil {
		if losses, ok := p.abandon(); ok {
			s.report(caller, losses...)
			return err
		}
	}
	for _, q := range tree {
		q.endGroups()
		q.halt.Retire(ErrClosed)
	}
	if p.parent == nil {
		s.alive.Wait()
	}
	return nil
}

// close makes p and its sub-pools drain, and returns them. It takes the lock.
func (p *Pool) close() []*Pool {
	var drains []func()
	p.s.mu.Lock()
	tree := p.tree()
	for _, q := range tree {
		for sink := range q.sinks.All() {
			sink.node.Remove()
			q.countReporting(1)
			drains = append(drains, func() {
				sink.Drain()
				q.Locked(func() { q.countReporting(-1); q.settle() })
			})
		}
	}
	p.closing = true
	raise(tree, draining)
	p.s.unlock()
	for _, drain := range drains {
		drain()
	}
	return tree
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
	tree := p.tree()
	raise(tree, abandoned)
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
		g.listener.PoolEnded()
	}
}

// raise brings some pools to the given state.
func raise(tree []*Pool, state stopState) {
	for _, q := range tree {
		q.setState(max(q.stop, state), false)
		for _, blocked := range []*list.List[*entry]{&q.outside, &q.blocked} {
			for _, e := range slices.Collect(blocked.All()) {
				if q.stop != draining || !e.submitter.ongoing {
					q.turnAway(e, ErrClosed)
				}
			}
		}
	}
	for _, q := range tree {
		q.update()
	}
	for _, q := range tree {
		q.settle()
	}
}

// drains reports whether p, which is closed, still accepts r.
func (p *Pool) drains(r *Request) bool {
	if p.stop != draining || r.Owed || r.Set.ongoing() {
		return p.stop == draining
	}
	caller := p.nestedIn(r)
	if caller == nil {
		return false
	}
	// A task that a Shutdown is not waiting for must not prolong it.
	for q := p; q != nil; q = q.parent {
		if q.closing && !caller.runsIn(q, nil) {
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
