package connpool

import (
	"context"
	"errors"
	"time"
)

// A Lease is one loan of a connection. The first call of Release, Discard or
// Hijack, on the lease or any copy of it, ends the loan. After that, Release
// and Discard do nothing, so either can be deferred, and neither can touch the
// connection's next borrower. The zero Lease has already ended.
type Lease[T any] struct {
	conn *conn[T]
	gen  uint64 // equals conn.gen until the lease ends
}

// lease begins the caller's loan of c.
func (p *core[T]) lease(c *conn[T], waited time.Duration) Lease[T] {
	if p.watched {
		p.watch(c, waited)
	}
	return Lease[T]{c, c.gen.Load()}
}

// watch records the start of a loan, for Timings and leak reports.
func (p *core[T]) watch(c *conn[T], waited time.Duration) {
	if p.cfg.Timings {
		p.timings.Load().wait.Record(waited)
		c.lentAt = p.now()
	}
	if p.cfg.traced() {
		p.traceLease(c)
	}
}

// end ends the lease, and reports whether this call was the one to do so.
func (l Lease[T]) end() bool { return l.conn != nil && l.conn.gen.CompareAndSwap(l.gen, l.gen+1) }

// recordHold records the end of a loan, for Timings.
func (p *core[T]) recordHold(c *conn[T]) {
	if p.cfg.Timings {
		p.timings.Load().hold.Record(p.now().Sub(c.lentAt))
	}
}

// Value returns the connection, which the caller may use until the lease ends.
// It panics if the lease has ended: the connection may be somebody else's.
func (l Lease[T]) Value() T {
	if l.conn == nil || l.conn.gen.Load() != l.gen {
		panic("connpool: Value of a lease that has ended")
	}
	return l.conn.value
}

// Release gives the connection back for reuse. It blocks only while Recycle
// runs, and while the connection is closed if the pool no longer wants it.
func (l Lease[T]) Release() { l.release(context.Background()) }

// release is Release, but stops waiting for callbacks when ctx ends.
func (l Lease[T]) release(ctx context.Context) {
	if !l.end() {
		return
	}
	c, p := l.conn, l.conn.pool
	if p.watched {
		p.recordHold(c)
	}
	switch {
	case p.recycles:
		within(ctx, func(done func()) { p.recycle(c, done) })
	case !p.takeBack(c, true):
		within(ctx, func(done func()) { p.destroy(c, done) })
	}
}

// Discard closes the connection and frees its slot, blocking until that is
// done. Use it whenever the connection's state is in doubt.
func (l Lease[T]) Discard() { l.discard(context.Background()) }

// discard is Discard, but stops waiting for Close when ctx ends.
func (l Lease[T]) discard(ctx context.Context) {
	if l.end() {
		c, p := l.conn, l.conn.pool
		p.recordHold(c)
		c.doubted = true
		p.takeBack(c, false)
		within(ctx, func(done func()) { p.destroy(c, done) })
	}
}

// Hijack takes the connection out of the pool and frees its slot, without
// blocking. The caller owns the connection, and must close it. Hijack panics if
// the lease has ended.
func (l Lease[T]) Hijack() T {
	if !l.end() {
		panic("connpool: Hijack of a lease that has ended")
	}
	p := l.conn.pool
	p.recordHold(l.conn)
	p.mu.Lock()
	defer p.unlock()
	p.stats.InUse--
	p.stats.Retired++
	p.forgetLocked(l.conn)
	p.freeSlotLocked(nil)
	return l.conn.value
}

// do calls fn with the connection, and ends the lease as [Pool.Do] describes.
func (l Lease[T]) do(ctx context.Context, fn func(context.Context, T) error) error {
	defer l.discard(ctx) // does nothing after release
	err := fn(ctx, l.conn.value)
	if err != nil {
		reusable, failure := l.conn.pool.reusable(err)
		if failure != nil {
			return errors.Join(err, failure)
		}
		if !reusable {
			return err
		}
	}
	l.release(ctx)
	return err
}

// reusable reports whether Reusable vouches for err, or how it failed to say.
func (p *core[T]) reusable(err error) (bool, error) {
	if p.cfg.Reusable == nil {
		return false, nil
	}
	var ok bool
	if failure := p.call("Reusable", func() error {
		ok = p.cfg.Reusable(err)
		return nil
	}); failure != nil {
		return false, p.cfg.errorf("%w", failure)
	}
	return ok, nil
}

// recycle runs Recycle on c in the background, unless c is to be closed anyway.
// It calls done once c has been taken back or closed.
func (p *core[T]) recycle(c *conn[T], done func()) {
	finish := func(sound bool) {
		if p.takeBack(c, sound) {
			done()
		} else {
			p.destroy(c, done)
		}
	}
	now := p.nowIfNeeded()
	p.mu.Lock()
	wanted := p.wantedLocked(c, now)
	p.unlock()
	if !wanted {
		finish(false)
		return
	}
	p.spawn("Recycle", func() error {
		ctx, cancel := context.WithTimeout(p.ctx, p.cfg.DialTimeout)
		defer cancel()
		return p.cfg.Recycle(ctx, c.value)
	}, func(err error) {
		c.doubted = err != nil
		finish(err == nil)
	})
}

// takeBack receives a connection whose lease has ended. If it returns false, as
// it does for any that is not sound, the caller must destroy c.
func (p *core[T]) takeBack(c *conn[T], sound bool) (kept bool) {
	h := p.hub
	now := h.nowIfNeeded()
	h.mu.Lock()
	switch {
	case now != 0:
	case p.waiters.Len() > 0:
		now = h.now()
	case h.coarse.frozen():
		now = h.coarse.last
	default:
		now = h.readCoarseLocked()
	}
	h.stats.InUse--
	if sound {
		p.discards = 0
		c.idleSince, c.provedAt = now, now
		kept = h.total != nil && h.total.noteReturnLocked(c, now) || p.offerLocked(c, now)
	} else if p.wantedLocked(c, now) {
		p.stats.Discarded++
		p.noteDiscardLocked()
		p.noteOverloadLocked(now)
	}
	if !kept {
		p.forgetLocked(c)
	}
	h.unlock()
	return kept
}
