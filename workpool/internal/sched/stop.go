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
	p.s.Lock()
	defer p.s.Unlock()
	return p.stop != open
}

// Accepts reports whether the pool of s, which is closed, still takes work from the calling
// task. caller is as in [Request].
func (s *Set) Accepts(caller *Call) bool {
	p := s.pool
	p.s.Lock()
	defer p.s.Unlock()
	return p.drains(&Request{Set: s, Caller: caller})
}

// A Sink gathers work for a pool, and submits it later. The pool calls one of its
// functions, without the lock, and then forgets it.
type Sink struct {
	// Drain says that the pool is closing and has nothing else to do. The pool does
	// not stop before it returns, and takes what it submits as Owed.
	Drain func()
	// Abandon says that Shutdown has given up.
	Abandon func()

	node list.Node[*Sink]
}

// AddSink makes p know s, unless it is too late, and reports whether p is open.
func (p *Pool) AddSink(s *Sink) bool {
	p.s.Lock()
	defer p.s.Unlock()
	p.sinks.Include(&s.node, s, p.stop <= draining)
	return p.stop == open
}

// RemoveSink undoes AddSink.
func (p *Pool) RemoveSink(s *Sink) { p.Locked(s.node.Remove) }

// empty reports whether p and its sub-pools have nothing left to do.
func (p *Pool) empty() bool {
	n := &p.n
	return n.underway()+n.working+n.blocked+n.reporting == 0
}

// hold keeps p from being empty until release, which takes the lock, is called.
func (p *Pool) hold() (release func()) {
	p.tally(func(n *counts) { n.reporting++ })
	return func() { p.Locked(func() { p.tally(func(n *counts) { n.reporting-- }); p.settle() }) }
}

// Wait blocks until p is empty or ctx ends.
func (p *Pool) Wait(ctx context.Context) error { return p.waitFor(ctx, nil) }

// waitFor is Wait for the tasks of set, unless that is nil. It takes the lock.
func (p *Pool) waitFor(ctx context.Context, set *Set) error {
	caller, ended := p.Caller(ctx), ctx.Err()
	p.s.Lock()
	if f, _ := p.s.caller(goroutine.Current(), caller); f.runsIn(p, set) {
		p.s.Unlock()
		return ErrSelfWait
	}
	if set == nil {
		set = p.wholeSet()
	}
	return set.await(ctx, ended, caller, nil)
}

func (p *Pool) wholeSet() *Set {
	if p.whole == nil {
		p.whole = &Set{pool: p, cond: p.empty}
	}
	return p.whole
}

// HasCaller reports whether the calling task is in s, is a callback for it, or is nested in
// either. caller is as in [Request].
func (s *Set) HasCaller(caller *Call) bool {
	s.pool.s.Lock()
	defer s.pool.s.Unlock()
	f, _ := s.pool.s.caller(goroutine.Current(), caller)
	return f.nestedIn(s, nil)
}

// Shutdown closes p and its sub-pools, and waits for their tasks. If ctx ends
// first, it gives up on them and returns ctx.Err().
func (p *Pool) Shutdown(ctx context.Context) error {
	s, caller := p.s, p.Caller(ctx)
	s.Lock()
	tree := p.tree()
	p.closing = true
	raise(tree, draining)
	whole, own := p.wholeSet(), s.frameOf(goroutine.Current()).runsIn(p, nil)
	if s.Unlock(); own && ctx.Done() == nil {
		return ErrSelfWait
	}
	if err := whole.Await(ctx, caller, nil); err != nil {
		if losses, ok := p.abandon(); ok {
			s.report(caller, losses...)
			return err
		}
	}
	for _, q := range tree {
		q.endGroups()
		q.Halt.Retire(ErrClosed)
	}
	if p.parent == nil {
		s.crew.Alive.Wait()
	}
	return nil
}

// abandon gives up on the pool's tasks, and returns those that it has dropped and
// announced. It reports false if no task was left. It takes the lock.
func (p *Pool) abandon() (losses []Loss, ok bool) {
	p.s.Lock()
	if p.stop == stopped {
		p.s.Unlock()
		return nil, false
	}
	p.s.takeBack()
	p.s.shutGates()
	tree := p.tree()
	var sinks []*Sink
	for _, q := range tree {
		sinks = append(sinks, q.takeSinks()...)
	}
	raise(tree, abandoned)
	p.s.Unlock()

	for _, q := range tree {
		losses = append(losses, q.shed(func() (Loss, bool) { return q.evictOldest(ErrShutdown, anyAge) })...)
	}
	// A group reports its first error, and the drop says more than the
	// cancellation does.
	for i := range losses {
		losses[i].announce()
	}
	for _, sink := range sinks {
		sink.Abandon()
	}
	for _, q := range tree {
		q.Halt.Cancel(ErrClosed)
		q.endGroups()
	}
	return losses, true
}

// endGroups has p's groups dropped, because it will run no more. It takes the lock.
func (p *Pool) endGroups() {
	for {
		p.s.Lock()
		g := p.groups.Front()
		if g == nil {
			p.s.Unlock()
			return
		}
		listener := g.listener
		p.s.Unlock()
		listener.PoolEnded()
	}
}

// raise brings some pools to the given state.
func raise(tree []*Pool, state stopState) {
	for _, q := range tree {
		q.setState(max(q.stop, state), false)
		for _, w := range slices.AppendSeq(slices.Collect(q.outside.All()), q.blocked.All()) {
			if q.stop != draining || !w.ongoing {
				w.turnAway(ErrClosed)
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
	if p.stop != draining || r.Owed || r.ongoing() {
		return p.stop == draining
	}
	caller := p.nestedIn(r)
	// A task that a Shutdown is not waiting for must not prolong it.
	for q := p; q != nil; q = q.parent {
		for q.closing && caller != nil && !caller.pool.within(q) {
			caller = caller.parent()
		}
	}
	return caller != nil
}

func (p *Pool) takeSinks() []*Sink {
	sinks := slices.Collect(p.sinks.All())
	for _, sink := range sinks {
		sink.node.Remove()
	}
	return sinks
}

// finish drains the sinks of p, which is closed and empty. If there are none, it
// releases what p still holds.
func (p *Pool) finish() {
	tree := p.tree()
	for _, q := range tree {
		for _, sink := range q.takeSinks() {
			go func(release func()) {
				sink.Drain()
				release()
			}(q.hold())
		}
	}
	if !p.empty() {
		return
	}
	for i := len(tree) - 1; i >= 0; i-- {
		q := tree[i]
		if q.stop = stopped; q.parent != nil {
			q.inSubs.Remove()
		}
		q.shutGate()
		q.expiry.Stop()
		q.ring.Shrink()
	}
	if s := p.s; p.parent == nil {
		s.crew.Bound(0, 0)
		s.reaper.Stop()
		s.patrol.Stop()
		if s.tuner != nil {
			s.tuner.Stop()
		}
		s.shrink(0)
	}
}
