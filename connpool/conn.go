package connpool

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A conn is a connection with the pool's notes on it. Like a core, it keeps apart
// what a loan does not touch. The hub's lock guards what changes, except where
// noted.
type conn[T any] struct {
	pool      *core[T]
	gen       atomic.Uint64       // number of leases that have ended
	node      list.Node[*conn[T]] // in the pool's idle list
	era       uint64              // the pool's, when the dial began
	expires   instant             // end of its lifetime
	idleSince instant             // when it was dialled or last came back
	provedAt  instant             // the same, or when it last passed a check
	alarm     alarm               // for IdleTimeout, MaxLifetime, KeepAlive, LeakAfter and a promise to an heir
	use       uint64              // in a Keyed, its place in the order of last use
	ageIndex  int32               // in a Keyed's ages, counting from 1; 0 if it is not there
	doubted   bool                // it has failed, or is due a check however recently it worked
	value     T
	*notes[T]
}

type notes[T any] struct {
	keepAlive time.Duration       // its own interval, or zero
	member    list.Node[*conn[T]] // in the hub's list of all
	heir      *core[T]            // the key that its slot is promised to, as it closes
	heirUntil instant             // when that promise lapses
	checking  bool                // Check is running on it
	renewal   renewal[T]
	lentAt    instant // with Timings; only the borrower touches it
	trace     *trace  // of its latest lease, if the pool is traced
	sortedBy  uint64  // use, as ages last saw it
}

// jitter shortens d at random by up to a tenth.
func jitter(d time.Duration) time.Duration { return d - rand.N(d/10+1) }

// admitLocked takes in a new connection whose dial began in the given era.
func (p *core[T]) admitLocked(value T, era uint64, now instant) {
	c := &conn[T]{pool: p, value: value, era: era, expires: never, idleSince: now, provedAt: now}
	c.notes = &notes[T]{keepAlive: jitter(p.cfg.KeepAlive)}
	c.alarm = newAlarm(c.review)
	if p.total != nil {
		p.total.noteUseLocked(c)
	}
	if p.cfg.MaxLifetime > 0 {
		p.limitLifeLocked(c, now)
	}
	if p.renewals.Len() > 0 && p.waiters.Len() == 0 {
		p.succeedLocked()
	}
	p.conns++
	p.all.PushBack(&c.member, c)
	if p.offerLocked(c, now) {
		return
	}
	// A stream of Clears must not starve a waiter. One that has already sat
	// through a Clear may have a connection dialled since, for one loan.
	if w := p.longestWaiterLocked(now); w != nil && w.era < era && p.conns <= p.limit {
		p.answerLocked(w, c, nil, now)
		return
	}
	p.retireLocked(c)
}

// wantedLocked reports whether c may serve another borrower.
func (p *core[T]) wantedLocked(c *conn[T], now instant) bool {
	return !p.closed && c.era == p.era && now < c.expires && p.conns <= p.limit
}

// offerLocked lends c to the longest waiter, or else makes it idle. If it
// returns false it did neither, and the caller must retire c.
func (p *core[T]) offerLocked(c *conn[T], now instant) bool {
	if !p.wantedLocked(c, now) {
		return false
	}
	p.offeredAt = now
	if p.waiters.Len() > 0 {
		if w := p.nextWaiterLocked(now); w != nil {
			p.answerLocked(w, c, nil, now)
			return true
		}
	}
	if p.maxIdle > 0 && p.idle.Len() >= p.maxIdle {
		return false
	}
	h := p.hub
	if h.crowded.Load() {
		h.crowded.Store(false)
	}
	h.stats.Idle++
	if c.idleSince == now {
		p.idle.PushBack(&c.node, c)
		c.alarm.ringBy(min(now.Add(p.reviewAfter), c.expires), now)
	} else {
		p.restoreIdleLocked(c, now)
	}
	if t := h.total; t != nil && (c.ageIndex == 0 || t.hungry.Len() > 0) {
		t.noteIdleLocked(c, now)
	}
	return true
}

// restoreIdleLocked puts c back in its place among the idle, after a check.
func (p *core[T]) restoreIdleLocked(c *conn[T], now instant) {
	c.alarm.ringBy(now, now) // review knows what is due next
	for later := range p.idle.All() {
		if later.idleSince >= c.idleSince {
			p.idle.InsertBefore(&c.node, c, &later.node)
			return
		}
	}
	p.idle.PushBack(&c.node, c)
}

// nextIdleLocked returns the connection that has been idle longest, or else the
// most recently used.
func (p *core[T]) nextIdleLocked(longest bool) *conn[T] {
	if longest {
		return p.idle.Front()
	}
	return p.idle.Back()
}

func (p *core[T]) removeIdleLocked(c *conn[T]) {
	c.node.Remove()
	p.stats.Idle--
}

// takeIdleLocked lends the next idle connection, if it needs no check, or
// returns nil. now may be zero unless the pool is timed.
func (p *core[T]) takeIdleLocked(now instant, longest bool) *conn[T] {
	for p.idle.Len() > 0 && p.waiters.Len() == 0 {
		c := p.nextIdleLocked(longest)
		if p.timed {
			if now >= c.expires { // and its alarm is about to go off
				p.removeIdleLocked(c)
				p.retireLocked(c)
				continue
			}
			if p.dueCheck(c, now) {
				break
			}
		}
		c.node.Remove()
		s := &p.stats
		s.Idle--
		s.InUse++
		s.Acquired++
		if p.idle.Len() < p.minIdle && p.open < p.limit && p.roomLocked() > 0 {
			p.supplyLocked(p.now())
		}
		return c
	}
	return nil
}

// review is the function of c's alarm.
func (c *conn[T]) review() {
	p := c.pool
	p.mu.Lock()
	defer p.unlock()
	c.alarm.stop()
	now := p.now()
	if c.heir != nil {
		p.total.reviewPromiseLocked(c, now)
		return
	}
	if !c.node.Linked() {
		p.reviewLeaseLocked(c, now)
		return
	}
	retireAt, checkAt := c.idleSince.Add(p.cfg.IdleTimeout), never
	if now >= retireAt && p.idle.Len() <= p.minIdle {
		retireAt = never
	}
	if c.keepAlive > 0 {
		checkAt = c.provedAt.Add(c.keepAlive)
	}
	switch retireAt = min(retireAt, c.expires); {
	case now >= retireAt:
		p.removeIdleLocked(c)
		p.retireLocked(c)
	case now >= checkAt:
		p.startCheckLocked(c, now)
	default:
		c.alarm.ringBy(min(retireAt, checkAt), now)
	}
}

// retireLocked closes c in the background. c must not be idle.
func (p *core[T]) retireLocked(c *conn[T]) {
	p.forgetLocked(c)
	p.destroy(c, func() {})
}

// retireIdleLocked closes up to n idle connections, the least recently used
// first, in the background. The result lets the caller wait for that.
func (p *core[T]) retireIdleLocked(n int) *sync.WaitGroup {
	closing := new(sync.WaitGroup)
	for range min(n, p.idle.Len()) {
		c := p.idle.Front()
		p.removeIdleLocked(c)
		p.forgetLocked(c)
		closing.Add(1)
		p.destroy(c, closing.Done)
	}
	return closing
}

// forgetLocked takes c out of service. Its slot stays taken.
func (p *core[T]) forgetLocked(c *conn[T]) {
	p.conns--
	c.member.Remove()
	c.alarm.stop()
	c.renewal.stop()
	if p.total != nil {
		p.total.ages.remove(c)
	}
}

// destroy closes a forgotten connection and frees its slot, in the background,
// and then calls done. It may be called with or without the lock.
func (p *core[T]) destroy(c *conn[T], done func()) {
	p.spawn("Close", func() error { return p.cfg.Close(c.value) }, func(err error) {
		defer done()
		if err != nil {
			err = p.cfg.errorf("close: %w", err)
		}
		p.mu.Lock()
		defer p.unlock()
		if p.closed && p.closeErr == nil && !c.doubted {
			p.closeErr = err
		}
		p.stats.Retired++
		heir := c.heir
		if heir != nil {
			c.heir = nil
			c.alarm.stop()
		}
		p.freeSlotLocked(heir)
	})
}
