package connpool

import (
	"context"
	"errors"
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A waiter is a call of Acquire that found no connection to take.
//
// No wake-up is lost, for three reasons.
//
// A caller looks for an idle connection and joins the queue in one critical
// section, and a connection is offered to the queue and made idle in one
// critical section. So nobody waits beside an idle connection, unless a check
// is running for it.
//
// A waiter leaves the queue only through answerLocked, and the unlock that
// follows sends it exactly one signal. A waiter that gives up answers itself,
// unless it finds that it has been answered already, and then it takes that
// answer. So no connection is left with a caller that has gone.
//
// Whatever adds a waiter, frees a slot, ends or writes off a dial or a check,
// raises the limit or ends a back-off calls supplyLocked before it unlocks. So
// while anybody waits, a dial or a check is running, the pool's alarm is set, or
// every slot is taken by something that will offer its connection or free it.
type waiter[T any] struct {
	ready chan struct{} // holds the one signal
	timer *time.Timer   // for AcquireTimeout; only the caller touches it

	// Guarded by the hub's lock until the signal, then the caller's.
	node list.Node[*waiter[T]] // in the pool's queue
	next *waiter[T]            // among those answered
	caller
	since  instant
	era    uint64 // the pool's, on arrival
	waited time.Duration
	conn   *conn[T]
	err    error // with no conn either, the caller gave up
}

// A caller is what the pool needs of a context, whose methods the lock forbids.
type caller struct {
	done     <-chan struct{}
	deadline instant // or never
}

func (h *hub[T]) callerOf(ctx context.Context) caller {
	c := caller{ctx.Done(), never}
	if deadline, ok := ctx.Deadline(); ok {
		c.deadline = instant(max(deadline.Sub(h.born), 0))
	}
	return c
}

// joinLocked queues a caller.
func (p *core[T]) joinLocked(from caller, now instant) (*waiter[T], error) {
	switch {
	case p.closed:
		return nil, ErrClosed
	case p.cfg.FailFast && p.conns == 0 && p.pacer.TurnAway(now):
		p.supplyLocked(now)
		return nil, p.failure.err
	case p.waiters.Len() < p.cfg.MaxWaiters:
	case p.pacer.Failing():
		return nil, p.failure.crowded
	default:
		return nil, ErrTooManyWaiters
	}
	w, ok := p.spare.Get().(*waiter[T])
	if !ok {
		w = &waiter[T]{ready: make(chan struct{}, 1)}
	}
	if !p.crowded.Load() {
		p.crowded.Store(true)
	}
	if p.waiters.Len() == 0 {
		p.overloaded = false
	}
	w.caller, w.since, w.era = from, now, p.era
	p.waiters.PushBack(&w.node, w)
	p.stats.Waiting++
	p.stats.Waited++
	if full := p.conns >= p.limit && p.conns == p.open; !full || p.idle.Len()+p.checks.running > 0 {
		p.supplyLocked(now)
	}
	return w, nil
}

// longestWaiterLocked returns the first waiter that still wants an answer, or
// nil. It dismisses those before it: lent a connection, they would fail at once
// on their ended contexts, and Do would discard it.
func (p *core[T]) longestWaiterLocked(now instant) *waiter[T] {
	for {
		w := p.waiters.Front()
		if w == nil || !isClosed(w.done) {
			return w
		}
		p.answerLocked(w, nil, nil, now)
	}
}

// nextWaiterLocked returns the waiter to lend a connection to, or nil.
//
// That is the longest waiter, until the pool is overloaded. A queue that keeps
// growing brings each caller to its head with no time left, so every loan times
// out and costs a connection. From the first such loss until the queue is empty,
// a caller that has waited away half of its time yields to the newest.
func (p *core[T]) nextWaiterLocked(now instant) *waiter[T] {
	first := p.longestWaiterLocked(now)
	if p.overloaded && first != nil && first.late(now) {
		for w := range p.waiters.Backward() {
			if !isClosed(w.done) {
				return w
			}
		}
	}
	return first
}

// noteOverloadLocked is called when a connection fails in use.
func (p *core[T]) noteOverloadLocked(now instant) {
	if w := p.waiters.Front(); w != nil && w.late(now) {
		p.overloaded = true
	}
}

// late reports whether w has waited for longer than it has left.
func (w *waiter[T]) late(now instant) bool { return now.Sub(w.since) > w.deadline.Sub(now) }

// answerLocked ends w's wait with a connection, an error, or neither.
func (p *core[T]) answerLocked(w *waiter[T], c *conn[T], err error, now instant) {
	w.node.Remove()
	p.stats.Waiting--
	w.conn, w.err = c, err
	w.waited = max(now.Sub(w.since), 0) // now may have been read before w joined
	p.stats.WaitTime += min(w.waited, time.Duration(never)-p.stats.WaitTime)
	if c != nil {
		p.stats.InUse++
		p.stats.Acquired++
	}
	p.countRefusalLocked(err)
	w.next, p.answered = p.answered, w
}

// failWaitersLocked ends every wait with err.
func (p *core[T]) failWaitersLocked(err error, now instant) {
	for w := range p.waiters.All() {
		p.answerLocked(w, nil, err, now)
	}
}

// await blocks until w is answered or gives up, and then disposes of w.
func (p *core[T]) await(ctx context.Context, w *waiter[T]) (Lease[T], error) {
	if !w.sleep(ctx.Done(), p.cfg.AcquireTimeout) {
		p.mu.Lock()
		if w.node.Linked() {
			now := p.now()
			p.answerLocked(w, nil, nil, now)
			p.supplyLocked(now) // a key may now be forgotten
		}
		p.unlock()
		<-w.ready
	}
	c, waited, err := w.conn, w.waited, w.err
	w.conn, w.err, w.done = nil, nil, nil
	p.spare.Put(w)
	switch {
	case c != nil:
		return p.lease(c, waited), nil
	case err == nil:
		return Lease[T]{}, p.gaveUp(ctx.Err(), waited)
	}
	return Lease[T]{}, err
}

// sleep reports whether w got its signal before done was closed and before
// timeout, if that is not zero, had passed.
func (w *waiter[T]) sleep(done <-chan struct{}, timeout time.Duration) bool {
	var expired <-chan time.Time
	switch {
	case timeout > 0:
		if w.timer == nil {
			w.timer = time.NewTimer(timeout)
		} else {
			w.timer.Reset(timeout)
		}
		defer w.stopTimer()
		expired = w.timer.C
	case done == nil:
		<-w.ready // much cheaper than a select
		return true
	}
	select {
	case <-w.ready:
		return true
	case <-done:
	case <-expired:
	}
	return false
}

// stopTimer leaves no tick for w's next user, even in a program that runs with
// GODEBUG=asynctimerchan=1.
func (w *waiter[T]) stopTimer() {
	if !w.timer.Stop() {
		w.timer = nil
	}
}

// gaveUp returns the error for a caller that stopped waiting because of its
// context's error or, if that is nil, AcquireTimeout.
func (p *core[T]) gaveUp(cause error, waited time.Duration) error {
	if cause == nil {
		cause = context.DeadlineExceeded
	}
	timedOut := errors.Is(cause, context.DeadlineExceeded)
	p.mu.Lock()
	if timedOut {
		p.stats.Timeouts++
	}
	s := p.situationLocked(waited)
	p.unlock()
	if !timedOut && !s.failing {
		return cause
	}
	return p.cfg.errorf("no connection after %v (%w): %w", waited.Round(time.Millisecond), s.describe(), cause)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
