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
// Dials run in the background and outlive the callers that prompted them. A
// shortage starts with two, so a short burst is served by the connections
// already open. If it lasts, every caller is served within three dial times.
//
// # Outages
//
// A dial that fails gives its error to the longest waiter. The others wait on,
// unless [Config.FailFast] is set, while the pool dials with pauses that double
// from 10ms to [Config.MaxBackoff].
//
// A dial is overdue after a second, or twice as long as the last one took if
// that is more. While callers wait and every dial is overdue, the pool starts
// new ones at intervals, and cancels younger dials to make room for them. The
// oldest runs on, in case the server is only slow. If it has the only slot, it
// gives way to newer callers after 4s, and each successor gets half as long
// again. A caller that stays gets a dial's outcome within DialTimeout, or 4s more
// if the server has answered before.
package connpool

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/basin/basin/connpool/internal/pace"
	"github.com/basin/basin/internal/base/list"
)

// A Pool lends out connections of type T. Make one with [New]. Its methods are
// safe for concurrent use.
type Pool[T any] struct {
	// Among thousands of keys, every cache line that a loan touches is a miss.
	// So this struct holds only what a loan needs, with copies of a few
	// settings, and fits in two. The hub's lock guards all that changes.
	*hub[T]
	watched     bool                  // whether leases are traced or their timings recorded
	timed       bool                  // whether lending an idle connection depends on the time
	recycles    bool                  // cfg.Recycle != nil
	rotates     bool                  // cfg.Rotate
	discards    uint8                 // connections discarded since one came back sound
	idle        list.List[*conn[T]]   // the longest idle first
	waiters     list.List[*waiter[T]] // the longest waiting first
	era         uint64                // number of calls of Clear
	limit       int                   // MaxOpen, as last resized
	conns       int                   // those idle, borrowed or being checked
	minIdle     int
	maxIdle     int
	reviewAfter time.Duration // the soonest that an idle connection needs attention
	*upkeep[T]
}

// upkeep is the part of a Pool that opens, checks and closes connections.
type upkeep[T any] struct {
	cfg     Config[T]
	open    int // slots taken: conns, and those being dialled or closed
	pacer   pace.Pacer
	alarm   alarm    // for the pacer's next step
	failure *failure // of the last dial that failed, or nil
	checks  checks
	ready   list.List[*readyCall]
	key     keyState[T] // unused except in a Keyed
}

// New returns a pool, or an error that names the bad field of cfg. It does not
// block: the first MinIdle connections are dialled in the background, and
// [Pool.Ready] waits for them.
func New[T any](cfg Config[T]) (*Pool[T], error) {
	if err := cfg.validate(); err != nil {
		return nil, cfg.errorf("%w", err)
	}
	p := newPool(newHub[T](cfg.MaxOpen), cfg)
	p.mu.Lock()
	defer p.unlock()
	p.supplyLocked(p.now())
	return p, nil
}

// newPool returns a pool that has started nothing. cfg must be valid.
func newPool[T any](h *hub[T], cfg Config[T]) *Pool[T] {
	cfg.setDefaults()
	p := &Pool[T]{
		hub:         h,
		watched:     cfg.Timings || cfg.traced(),
		timed:       cfg.Check != nil || cfg.MaxLifetime > 0,
		recycles:    cfg.Recycle != nil,
		rotates:     cfg.Rotate,
		limit:       cfg.MaxOpen,
		minIdle:     cfg.MinIdle,
		maxIdle:     cfg.MaxIdle,
		reviewAfter: cfg.IdleTimeout,
		upkeep:      &upkeep[T]{cfg: cfg, pacer: pace.New(cfg.MinIdle, cfg.MaxBackoff)},
	}
	if cfg.KeepAlive > 0 {
		p.reviewAfter = min(cfg.IdleTimeout, cfg.KeepAlive-cfg.KeepAlive/10)
	}
	p.alarm = newAlarm(p.resupply)
	p.checks.stall = newAlarm(p.checksStalled)
	if p.timed {
		h.anyTimed.Store(true)
	}
	if cfg.Timings && h.timings.Load() == nil {
		h.timings.CompareAndSwap(nil, new(timings))
	}
	return p
}

// Name returns [Config.Name].
func (p *Pool[T]) Name() string { return p.cfg.Name }

// Acquire borrows a connection, blocking until one is free. The caller must
// end the lease with Release, Discard or Hijack.
//
// After an error the caller holds nothing. The error matches [ErrClosed],
// [ErrTooManyWaiters], ctx's error, [context.DeadlineExceeded] after
// AcquireTimeout, or the error of a dial. While dials are failing, the errors
// for a wait that was given up or refused match the last dial's error too.
func (p *Pool[T]) Acquire(ctx context.Context) (Lease[T], error) {
	if err := ctx.Err(); err != nil {
		return Lease[T]{}, err
	}
	// Done may allocate, and must not run under the lock. So unless a wait is
	// likely, look for an idle connection without it first.
	if h := p.hub; !h.crowded.Load() {
		var now instant
		if p.timed {
			now = h.now()
		}
		h.mu.Lock()
		c := p.takeIdleLocked(now, p.rotates)
		h.unlock()
		if c != nil {
			return p.lease(c, 0), nil
		}
	}
	done, now := ctx.Done(), p.now()
	p.mu.Lock()
	c, w, err := p.requestLocked(done, now)
	p.unlock()
	return p.collect(ctx, c, w, err)
}

// requestLocked returns one of three things: an idle connection, the caller's
// place in the queue, or the reason that it can have neither.
func (p *Pool[T]) requestLocked(done <-chan struct{}, now instant) (*conn[T], *waiter[T], error) {
	if c := p.takeIdleLocked(now, p.rotates); c != nil {
		return c, nil, nil
	}
	w, err := p.joinLocked(done, now)
	return nil, w, err
}

// collect turns the results of requestLocked into those of Acquire.
func (p *Pool[T]) collect(ctx context.Context, c *conn[T], w *waiter[T], err error) (Lease[T], error) {
	switch {
	case c != nil:
		return p.lease(c, 0), nil
	case w != nil:
		return p.await(ctx, w)
	}
	return Lease[T]{}, p.refuse(err)
}

// TryAcquire borrows an idle connection if one can be lent at once. It never
// blocks, dials or checks, so it passes over a connection that is due a Check.
func (p *Pool[T]) TryAcquire() (Lease[T], bool) {
	now := p.nowIfNeeded()
	p.mu.Lock()
	c := p.takeIdleLocked(now, p.rotates)
	if c == nil && p.rotates {
		c = p.takeIdleLocked(now, false)
	}
	p.unlock()
	if c == nil {
		return Lease[T]{}, false
	}
	return p.lease(c, 0), true
}

// Do borrows a connection, blocking as Acquire does, and calls fn with it. It
// returns Acquire's error or fn's. fn must not keep the connection.
//
// If fn panics, or returns an error that [Config.Reusable] does not vouch for,
// Do discards the connection: one that timed out may still deliver its reply
// to the next borrower. The panic then continues. Do waits for the Recycle and
// Close callbacks only until ctx ends, and they then finish in the background.
func (p *Pool[T]) Do(ctx context.Context, fn func(context.Context, T) error) error {
	if fn == nil {
		return p.cfg.errorf("Do was given a nil function")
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
func (p *Pool[T]) Resize(maxOpen int) error {
	if maxOpen < 1 {
		return p.cfg.errorf("Resize(%d): MaxOpen must be at least 1", maxOpen)
	}
	p.mu.Lock()
	if p.closed {
		p.unlock()
		return ErrClosed
	}
	p.limit, p.stats.Limit = maxOpen, maxOpen
	closing := p.retireIdleLocked(p.conns - maxOpen)
	p.supplyLocked(p.now())
	p.unlock()
	closing.Wait()
	return nil
}

// Clear retires every connection and ends a back-off, as after a failover or a
// change of credentials: no later call of Acquire gets a connection whose dial
// began before Clear. It blocks while the idle ones are closed. Borrowed ones
// are closed on their return.
func (p *Pool[T]) Clear() {
	p.mu.Lock()
	closing := p.clearLocked()
	p.unlock()
	closing.Wait()
}

func (p *Pool[T]) clearLocked() *sync.WaitGroup {
	p.era++
	p.pacer.Reset()
	closing := p.retireIdleLocked(p.idle.Len())
	p.supplyLocked(p.now())
	return closing
}

// Close fails waiting and later callers with [ErrClosed]. It then blocks until
// every lease has ended, every callback has returned and every connection is
// closed, so a dial that hangs holds it up for DialTimeout. It returns the first
// error from closing a connection. Close and Shutdown may be called repeatedly,
// and together.
func (p *Pool[T]) Close() error {
	return p.Shutdown(context.Background())
}

// Shutdown is like Close, but if ctx ends first it cancels the callbacks'
// contexts, with cause [ErrClosed], and returns ctx.Err(). Borrowed connections
// then stay open until their return.
func (p *Pool[T]) Shutdown(ctx context.Context) error {
	return p.shutdown(ctx, slices.Values([]*Pool[T]{p}))
}
