package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/basin/basin/connpool"
)

// connConfigs are the bare pool, one with every option, and the smallest.
var connConfigs = []connpool.Config[*conn]{
	{Name: "bare", MaxOpen: 8},
	{Name: "fussy", MaxOpen: 12, MinIdle: 2, MaxIdle: 8, MaxWaiters: 6, Timings: true,
		CheckAfter: time.Millisecond, IdleTimeout: idleTimeout, MaxLifetime: 5 * idleTimeout,
		KeepAlive: idleTimeout / 4, Rotate: true, FailFast: true, MaxBackoff: 20 * time.Millisecond,
		LeakAfter: time.Millisecond, OnLeak: func(connpool.Leak) {}},
	{Name: "single", MaxOpen: 1},
}

// A conn is a connection to nothing, that knows how it has been treated.
type conn struct {
	borrowed atomic.Bool
	hijacked atomic.Bool
	closes   atomic.Int32
	uses     int // not atomic, so that the race detector checks each handover
}

// A backend is a pool, and the server that it thinks it dials.
type backend struct {
	books *books
	dice  dice
	cfg   connpool.Config[*conn]
	pool  *connpool.Pool[*conn]

	down            atomic.Bool
	dialled, closed atomic.Uint64
	pooled          atomic.Int64 // open, and not hijacked
}

func newBackend(books *books, d dice, cfg connpool.Config[*conn]) *backend {
	b := newServer(books, d, cfg)
	b.pool = must(connpool.New(b.cfg))
	return b
}

// newServer returns a backend with no pool, whose cfg has the callbacks.
func newServer(books *books, d dice, cfg connpool.Config[*conn]) *backend {
	b := &backend{books: books, dice: d}
	cfg.Dial, cfg.Close = b.dial, b.close
	cfg.DialTimeout, cfg.AcquireTimeout = 20*time.Millisecond, 20*time.Millisecond
	if cfg.CheckAfter > 0 {
		cfg.Check, cfg.Recycle = b.check, b.recycle
		cfg.Reusable = func(err error) bool { return errors.Is(err, errPlanned) && d.oneIn(2) }
	}
	b.cfg = cfg
	return b
}

func (b *backend) dial(ctx context.Context) (c *conn, err error) {
	defer func() {
		if c == nil {
			b.books.failedDials.Add(1)
		}
	}()
	b.dice.dawdle()
	if b.dice.oneIn(200) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if b.dice.misbehave(50) != nil || b.down.Load() {
		return nil, errPlanned
	}
	b.dialled.Add(1)
	b.books.dials.Add(1)
	if n := b.pooled.Add(1); n > int64(b.cfg.MaxOpen) {
		b.books.report(limitPassed, "%s: %d connections are open", b.cfg.Name, n)
	}
	return new(conn), nil
}

func (b *backend) close(c *conn) error {
	if c.borrowed.Load() || c.hijacked.Load() || c.closes.Add(1) > 1 {
		b.books.report(closedWrongly, "%s: closed a connection that was closed already, or not the pool's", b.cfg.Name)
		return nil
	}
	b.pooled.Add(-1)
	b.closed.Add(1)
	if b.dice.oneIn(100) {
		panic(errPlanned)
	}
	return nil
}

// touch is what every user of a connection does with it.
func (b *backend) touch(c *conn) {
	if c.borrowed.Swap(true) {
		b.books.report(twoOwners, "%s: a connection has two users", b.cfg.Name)
	}
	if c.closes.Load() > 0 || c.hijacked.Load() {
		b.books.report(closedWrongly, "%s: a connection is in use after it left the pool", b.cfg.Name)
	}
	c.uses++
	b.dice.dawdle()
	c.borrowed.Store(false)
}

func (b *backend) check(_ context.Context, c *conn) error {
	b.touch(c)
	return b.dice.misbehave(20)
}

// recycle runs on the borrower's goroutine, which Goexit would end.
func (b *backend) recycle(_ context.Context, c *conn) error {
	b.touch(c)
	return b.fail(200)
}

// fail returns an error or panics, one time in n.
func (b *backend) fail(n int) error {
	switch b.dice.IntN(2 * n) {
	case 0:
		panic(errPlanned)
	case 1:
		return errPlanned
	}
	return nil
}

// borrow uses a connection, in one of the ways that there are.
func (b *backend) borrow(d dice) {
	ctx, cancel := d.impatient(context.Background())
	defer cancel()
	switch d.IntN(5) {
	case 0:
		if lease, ok := b.pool.TryAcquire(); ok {
			b.hold(d, lease)
		}
	case 1, 2:
		if lease, err := b.pool.Acquire(ctx); err == nil {
			b.hold(d, lease)
		}
	default:
		survive(func() {
			_ = b.pool.Do(ctx, func(_ context.Context, c *conn) error { // failures are planned
				b.books.loans.Add(1)
				b.touch(c)
				return b.fail(50)
			})
		})
	}
}

func (b *backend) hold(d dice, lease connpool.Lease[*conn]) {
	b.books.loans.Add(1)
	b.touch(lease.Value())
	switch d.IntN(100) {
	case 0:
		lease.Discard()
	case 1:
		lease.Value().hijacked.Store(true)
		b.pooled.Add(-1)
		lease.Hijack()
		b.closed.Add(1) // by us
	default:
		lease.Release()
	}
	d.dawdle()
	pick(d, lease.Release, lease.Discard)() // must not touch the next borrower's
}

// disturb resizes or clears the pool, or takes its server down for a while.
func (b *backend) disturb(d dice) {
	switch d.IntN(16) {
	case 0:
		b.down.Store(true)
		b.pool.Clear()
		time.Sleep(d.upTo(50 * time.Millisecond))
		b.down.Store(false)
	case 1:
		b.pool.Clear()
	default:
		check(b.pool.Resize(1 + d.IntN(b.cfg.MaxOpen)))
	}
	time.Sleep(d.upTo(50 * time.Millisecond))
}

// shut closes the pool, which must close each connection that it still has.
func (b *backend) shut() {
	_ = b.pool.Close() // fails if closing a connection panicked
	for range b.dialled.Load() - b.closed.Load() {
		b.books.report(closedWrongly, "%s: a connection was never closed", b.cfg.Name)
	}
}

// audit checks the pool's books. Its upkeep never stops, so they need to
// balance only now and then.
func (b *backend) audit() {
	var s connpool.Stats
	if !eventually(func() bool {
		s = b.pool.Stats()
		return balanced(s, b.dialled.Load(), b.closed.Load())
	}) {
		b.books.report(wrongStats, "%s: Stats are %+v, with %d dialled and %d closed", b.cfg.Name, s, b.dialled.Load(), b.closed.Load())
	}
}

// balanced reports whether s is that of a pool at rest, with such a history.
func balanced(s connpool.Stats, dialled, closed uint64) bool {
	return s.InUse == 0 && s.Waiting == 0 && s.Open == s.Idle && uint64(s.Open) == s.Dialed-s.Retired &&
		s.Dialed == dialled && s.Retired == closed
}

// connLoad exercises connpool.
type connLoad struct {
	books    *books
	backends []*backend
	fleet    *fleet
}

func newConnLoad(b *books, d dice) *connLoad {
	l := &connLoad{books: b, fleet: newFleet(b, d)}
	for _, cfg := range connConfigs {
		l.backends = append(l.backends, newBackend(b, d.fork(), cfg))
	}
	return l
}

func (l *connLoad) actors() []func(dice) {
	actors := []func(dice){l.liveBriefly, l.fleet.disturb}
	for range fleetSize {
		actors = append(actors, l.fleet.borrow)
	}
	for _, b := range l.backends {
		actors = append(actors, b.disturb)
		for range b.cfg.MaxOpen + 2 {
			actors = append(actors, b.borrow)
		}
	}
	return actors
}

func (l *connLoad) use(d dice) { pick(d, l.backends...).borrow(d) }

// liveBriefly makes a pool, and stops it twice at once while it is under load.
func (l *connLoad) liveBriefly(d dice) {
	b := newBackend(l.books, d, pick(d, connConfigs...))
	stopUnderLoad(d, b.borrow, b.pool.Shutdown, b.pool.Close)
	b.shut()
	b.audit()
}

func (l *connLoad) audit() {
	l.fleet.audit()
	for _, b := range l.backends {
		b.audit()
	}
}

func (l *connLoad) close() {
	_ = l.fleet.pool.Close() // fails if closing a connection panicked
	for _, b := range l.backends {
		b.shut()
	}
	l.audit()
}
