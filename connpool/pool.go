// Package connpool lends out connections, or any other resource that is costly
// to make and serves one borrower at a time.
//
// Callers wait on the pool, never on a dial of their own. Whichever connection
// comes first, returned or new, goes to the caller that has waited longest.
// Dials run in the background, a few at first and more while the demand lasts,
// so a short burst is served by the connections already open.
//
// Prefer [Pool.Do], which cannot leak a connection and discards one that an
// error may have left in the middle of an exchange. Use [Pool.Acquire] when a
// connection must outlive a function call.
package connpool

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/internal/base/lock"
)

var (
	// ErrClosed means that the pool has been closed.
	ErrClosed = errors.New("connpool: pool is closed")

	// ErrTooManyWaiters means that no connection was free and
	// [Config.MaxWaiters] callers were already waiting.
	ErrTooManyWaiters = errors.New("connpool: too many waiters")
)

// A Pool lends out connections of type T. Make one with [New]. Its methods are
// safe for concurrent use.
type Pool[T any] struct {
	// Constant after New.
	cfg     Config[T]
	born    time.Time       // origin of every instant
	ctx     context.Context // parent of the callbacks' contexts
	cancel  context.CancelCauseFunc
	drained chan struct{} // closed once a closed pool holds nothing
	timings *timings      // nil when off
	traced  bool          // whether leases record their stacks
	timed   bool          // whether lending an idle connection depends on the time
	spare   sync.Pool     // of *waiter[T]

	// crowded hints that callers are having to wait, and so will need the time
	// and their Done channels.
	crowded atomic.Bool

	mu       lock.Mutex // guards the rest; release it with unlock
	idle     []*conn[T] // a stack: the most recently used is last
	waiters  queue[T]
	answered *waiter[T]            // a list of those that unlock is to signal
	stats    Stats                 // all but Idle and Waiting
	conns    map[*conn[T]]struct{} // those idle, borrowed or being checked
	era      uint64                // number of calls of Clear
	closed   bool
	closeErr error // first from closing a connection of a closed pool
	reports  int   // calls of OnLeak in progress
	supply   supply
	coarse   coarseClock
}

// New returns a pool, or an error that names the bad field of cfg. It does not
// block: the first MinIdle connections are dialled in the background.
func New[T any](cfg Config[T]) (*Pool[T], error) {
	if err := cfg.validate(); err != nil {
		return nil, cfg.errorf("%w", err)
	}
	p := &Pool[T]{
		cfg:     cfg,
		born:    time.Now(),
		drained: make(chan struct{}),
		traced:  cfg.LeakAfter > 0 || checkmode.Enabled,
		timed:   cfg.Check != nil || cfg.MaxLifetime > 0,
		stats:   Stats{Limit: cfg.MaxOpen},
		conns:   make(map[*conn[T]]struct{}),
	}
	p.cfg.setDefaults()
	p.ctx, p.cancel = context.WithCancelCause(context.Background())
	if cfg.Timings {
		p.timings = new(timings)
	}
	p.supply.window = max(firstWindow, cfg.MinIdle)
	p.supply.retry = newAlarm(p.retryDial)
	p.supply.stall = newAlarm(p.checksStalled)
	p.coarse.thaw = newAlarm(p.thawClock)

	p.mu.Lock()
	defer p.unlock()
	p.supplyLocked(p.now())
	return p, nil
}

// Acquire borrows a connection, blocking until one is free. The caller must
// end the lease with Release, Discard or Hijack.
//
// After an error the caller holds nothing. The error matches [ErrClosed],
// [ErrTooManyWaiters], ctx's error, [context.DeadlineExceeded] after
// AcquireTimeout, or the error of a dial that failed while this caller was the
// longest waiter.
func (p *Pool[T]) Acquire(ctx context.Context) (Lease[T], error) {
	if err := ctx.Err(); err != nil {
		return Lease[T]{}, err
	}
	// Done may allocate, and must not run under the lock. So unless a wait is
	// likely, look for an idle connection without it first.
	if !p.crowded.Load() {
		if c := p.takeIdle(); c != nil {
			return p.lease(c, 0), nil
		}
	}
	done, now := ctx.Done(), p.now()
	p.mu.Lock()
	if c := p.takeIdleLocked(now); c != nil {
		p.unlock()
		return p.lease(c, 0), nil
	}
	w, err := p.joinLocked(done, now)
	p.unlock()
	if err != nil {
		return Lease[T]{}, err
	}
	c, waited, err := p.await(ctx, w)
	if err != nil {
		return Lease[T]{}, err
	}
	return p.lease(c, waited), nil
}

// TryAcquire borrows an idle connection if one can be lent at once. It never
// blocks, dials or checks, so it passes over a connection that is due a Check.
func (p *Pool[T]) TryAcquire() (Lease[T], bool) {
	c := p.takeIdle()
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
// to the next borrower. The panic then continues.
func (p *Pool[T]) Do(ctx context.Context, fn func(context.Context, T) error) error {
	if fn == nil {
		return p.cfg.errorf("Do was given a nil function")
	}
	l, err := p.Acquire(ctx)
	if err != nil {
		return err
	}
	defer l.Discard() // does nothing after Release
	if err := fn(ctx, l.conn.value); err != nil {
		return p.releaseIfReusable(l, err)
	}
	l.Release()
	return nil
}

// releaseIfReusable releases l if Reusable vouches for err. It returns err,
// joined with the failure of Reusable if there was one.
func (p *Pool[T]) releaseIfReusable(l Lease[T], err error) error {
	if p.cfg.Reusable == nil {
		return err
	}
	var reusable bool
	if failure := p.call("Reusable", func() error {
		reusable = p.cfg.Reusable(err)
		return nil
	}); failure != nil {
		return errors.Join(err, p.cfg.errorf("%w", failure))
	}
	if reusable {
		l.Release()
	}
	return err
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
	p.stats.Limit = maxOpen
	closing := p.retireIdleLocked(len(p.conns) - maxOpen)
	p.supplyLocked(p.now())
	p.unlock()
	closing.Wait()
	return nil
}

// Clear retires every connection, as after a failover or a change of
// credentials: no later call of Acquire gets one whose dial began before
// Clear. It blocks while the idle ones are closed. Borrowed ones are closed on
// their return.
func (p *Pool[T]) Clear() {
	p.mu.Lock()
	p.era++
	closing := p.retireIdleLocked(len(p.idle))
	p.unlock()
	closing.Wait()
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
	// Shutdown is safe because stats.Open counts every slot from before its dial
	// starts until after its connection is closed or hijacked, and each slot has
	// one owner at a time: the idle stack, a lease, or a goroutine of the pool's.
	// Once closed is set, nothing adds a slot or a waiter, and wantedLocked sends
	// every connection that comes back to be closed, so Open only falls.
	// Whoever frees the last slot, or ends the last leak report, closes drained.
	p.mu.Lock()
	if !p.closed {
		p.closed = true
		p.supply.retry.stop()
		p.supply.stall.stop()
		p.coarse.thaw.stop()
		now := p.now()
		for p.waiters.head != nil {
			p.answerLocked(p.waiters.head, nil, ErrClosed, now)
		}
		p.retireIdleLocked(len(p.idle))
		p.noteDrainedLocked()
	}
	p.unlock()

	select {
	case <-p.drained:
	case <-ctx.Done():
		if !isClosed(p.drained) {
			p.cancel(ErrClosed)
			return ctx.Err()
		}
	}
	return p.closeErr // constant once drained
}

// noteDrainedLocked lets Shutdown return if nothing is left to wait for.
func (p *Pool[T]) noteDrainedLocked() {
	if p.closed && p.stats.Open == 0 && p.reports == 0 {
		close(p.drained)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
