package connpool

import (
	"context"
	"sync"
	"time"

	"github.com/basin/basin/connpool/internal/pace"
	"github.com/basin/basin/internal/base/list"
)

// A core is the pool behind a [Pool], or behind one key of a [Keyed].
//
// Among thousands of keys, every cache line that a loan touches is a miss. So
// this struct holds only what a loan needs, with copies of a few settings, and
// fits in two. The hub's lock guards all that changes.
type core[T any] struct {
	*hub[T]
	watched     bool                  // whether leases are traced or their timings recorded
	timed       bool                  // whether lending an idle connection depends on the time
	recycles    bool                  // cfg.Recycle != nil
	rotates     bool                  // cfg.Rotate
	discards    uint8                 // connections discarded since one came back sound
	overloaded  bool                  // see nextWaiterLocked
	idle        list.List[*conn[T]]   // the longest idle first
	waiters     list.List[*waiter[T]] // the longest waiting first
	era         uint64                // number of calls of Clear
	limit       int                   // MaxOpen, as last resized
	conns       int                   // those idle, borrowed or being checked
	minIdle     int
	maxIdle     int
	reviewAfter time.Duration // the soonest that an idle connection needs attention
	offeredAt   instant       // when a connection last became free to lend
	*upkeep[T]
}

// upkeep is the part of a core that opens, checks and closes connections.
type upkeep[T any] struct {
	cfg       Config[T]
	open      int // slots taken: conns, and those being dialled or closed
	pacer     pace.Pacer
	alarm     alarm    // for the pacer's next step
	failure   *failure // of the last dial that failed, or nil
	starvedAt instant  // since when dials have failed callers; void if before offeredAt
	checks    checks
	renewals  list.List[*conn[T]] // those that await a successor, the oldest first
	ready     list.List[*readyCall]
	key       keyState[T] // unused except in a Keyed
}

// newCore returns a pool that has started nothing. cfg must be valid.
func newCore[T any](h *hub[T], cfg Config[T]) *core[T] {
	cfg.setDefaults()
	p := &core[T]{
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

func (p *core[T]) acquire(ctx context.Context) (Lease[T], error) {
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
	from, now := p.callerOf(ctx), p.now()
	p.mu.Lock()
	c, w, err := p.requestLocked(from, now)
	p.unlock()
	return p.collect(ctx, c, w, err)
}

// requestLocked returns one of three things: an idle connection, the caller's
// place in the queue, or the reason that it can have neither.
func (p *core[T]) requestLocked(from caller, now instant) (*conn[T], *waiter[T], error) {
	if c := p.takeIdleLocked(now, p.rotates); c != nil {
		return c, nil, nil
	}
	w, err := p.joinLocked(from, now)
	p.countRefusalLocked(err)
	return nil, w, err
}

// collect turns the results of requestLocked into those of Acquire.
func (p *core[T]) collect(ctx context.Context, c *conn[T], w *waiter[T], err error) (Lease[T], error) {
	switch {
	case c != nil:
		return p.lease(c, 0), nil
	case w != nil:
		return p.await(ctx, w)
	}
	return Lease[T]{}, err
}

func (p *core[T]) tryAcquire() (Lease[T], bool) {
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

func (p *core[T]) resize(maxOpen int) error {
	if maxOpen < 1 {
		return p.cfg.errorf("Resize(%d): MaxOpen must be at least 1", maxOpen)
	}
	p.mu.Lock()
	if p.closed {
		p.unlock()
		return ErrClosed
	}
	binds := p.open >= min(p.limit, maxOpen) // or else neither limit holds anything back
	p.limit, p.stats.Limit = maxOpen, maxOpen
	if !binds {
		p.unlock()
		return nil
	}
	closing := p.retireIdleLocked(p.conns - maxOpen)
	p.supplyLocked(p.now())
	p.unlock()
	closing.Wait()
	return nil
}

func (p *core[T]) clear() {
	p.mu.Lock()
	closing := p.clearLocked()
	p.unlock()
	closing.Wait()
}

func (p *core[T]) clearLocked() *sync.WaitGroup {
	p.era++
	p.pacer.Reset()
	closing := p.retireIdleLocked(p.idle.Len())
	p.supplyLocked(p.now())
	return closing
}
