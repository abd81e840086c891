// Package connpool lends out connections, or any other resource that is costly
// to make and serves one borrower at a time. A [Pool] serves one server, and a
// [Keyed] has a pool for each of many, under one total.
//
// Prefer [Pool.Do], which cannot leak a connection and discards one that an
// error may have left in the middle of an exchange. Use [Pool.Acquire] when a
// connection must outlive a function call.
//
// # Growth
//
// Callers wait on the pool, never on a dial of their own. Whichever connection
// comes first, returned or new, goes to the caller that has waited longest.
// Dials run in the background and outlive the callers that prompted them.
//
// A shortage starts two dials, and six more when those succeed, so a short burst
// is served mostly by the connections already open. If the queue is not draining
// half a dial time later, every waiting caller gets a dial. Each is thus served
// within three dial times, as far as MaxOpen allows.
//
// # Outages
//
// A dial that fails gives its error to the longest waiter. The pool goes on
// dialling, with pauses that double from 10ms to [Config.MaxBackoff]. If only some
// dials fail, they are retried after 10ms, and the pool grows as fast as the
// others allow. Once dials have failed for a second and no connection has come
// back, each failure goes to all the waiters that have no deadline and no
// AcquireTimeout. The others wait on, unless [Config.FailFast] is set.
//
// A dial is overdue after a second, or twice as long as the last one took if
// that is more. While callers wait and every dial is overdue, the pool starts
// new ones at intervals. If it has no room for them it cancels younger dials,
// and lets the oldest run on in case the server is only slow. Likewise, if checks
// hang for a second, the pool dials for the waiters, and cancels the checks if it
// needs their slots.
//
// With only one slot, a dial that is left to reach a slow server hides a recovery
// for as long, which is at most DialTimeout. So the callers' deadlines decide.
// One that keeps waiting has a dial run to its end, after at most one of 4s.
// Otherwise the dial gives way to newer callers, at first after 4s. If the server
// has answered before, later dials get 6s, and after 100s of those one runs to
// its end. If it has not, each gets half as long again as the last.
//
// # Overload
//
// In a queue that keeps growing, callers would get connections with no time left
// to use them. So if a loan ends in a discard when the longest waiter has less
// than half of its time left, then until the queue is empty, such waiters yield
// to the newest.
package connpool

import (
	"context"
	"slices"
)

// A Pool lends out connections of type T. Make one with [New]. Its methods are
// safe for concurrent use.
type Pool[T any] struct {
	core *core[T]
}

// New returns a pool, or an error that names the bad field of cfg. It does not
// block: the first MinIdle connections are dialled in the background, and
// [Pool.Ready] waits for them.
func New[T any](cfg Config[T]) (*Pool[T], error) {
	if err := cfg.validate(); err != nil {
		return nil, cfg.errorf("%w", err)
	}
	p := newCore(newHub[T](cfg.MaxOpen), cfg)
	p.mu.Lock()
	defer p.unlock()
	p.supplyLocked(p.now())
	return &Pool[T]{p}, nil
}

// Name returns [Config.Name].
func (p *Pool[T]) Name() string { return p.core.cfg.Name }

// Acquire borrows a connection, blocking until one is free. The caller must
// end the lease with Release, Discard or Hijack.
//
// After an error the caller holds nothing. The error matches [ErrClosed],
// [ErrTooManyWaiters], ctx's error, [context.DeadlineExceeded] after
// AcquireTimeout, or the error of a dial. While dials are failing, the errors
// for a wait that was given up or refused match the last dial's error too.
func (p *Pool[T]) Acquire(ctx context.Context) (Lease[T], error) { return p.core.acquire(ctx) }

// TryAcquire borrows an idle connection if one can be lent at once. It never
// blocks, dials or checks, so it passes over a connection that is due a Check.
func (p *Pool[T]) TryAcquire() (Lease[T], bool) { return p.core.tryAcquire() }

// Do borrows a connection, blocking as Acquire does, and calls fn with it. It
// returns Acquire's error or fn's. fn must not keep the connection.
//
// If fn panics, or returns an error that [Config.Reusable] does not vouch for,
// Do discards the connection: one that timed out may still deliver its reply
// to the next borrower. The panic then continues. Do waits for the Recycle and
// Close callbacks only until ctx ends, and they then finish in the background.
func (p *Pool[T]) Do(ctx context.Context, fn func(context.Context, T) error) error {
	if fn == nil {
		return p.core.cfg.errorf("Do was given a nil function")
	}
	l, err := p.Acquire(ctx)
	if err != nil {
		return err
	}
	return l.do(ctx, fn)
}

// Resize sets MaxOpen. It blocks while idle connections beyond the new limit
// are closed; borrowed ones beyond it are closed on their return. It fails if
// maxOpen is less than 1, and with [ErrClosed].
func (p *Pool[T]) Resize(maxOpen int) error { return p.core.resize(maxOpen) }

// Clear retires every connection and ends a back-off, as after a failover or a
// change of credentials: no later call of Acquire gets a connection whose dial
// began before Clear. It blocks while the idle ones are closed. Borrowed ones
// are closed on their return.
func (p *Pool[T]) Clear() { p.core.clear() }

// Close fails waiting and later callers with [ErrClosed], and cancels checks. It
// then blocks until every lease has ended, every callback has returned and every
// connection is closed, so a dial that hangs holds it up for DialTimeout. It
// returns the first error from closing a connection that was thought sound. Close
// and Shutdown may be called repeatedly, and together.
func (p *Pool[T]) Close() error {
	return p.Shutdown(context.Background())
}

// Shutdown is like Close, but if ctx ends first it cancels the callbacks'
// contexts, with cause [ErrClosed], and returns ctx.Err(). Borrowed connections
// then stay open until their return.
func (p *Pool[T]) Shutdown(ctx context.Context) error {
	return p.core.shutdown(ctx, slices.Values([]*core[T]{p.core}))
}
