package sched

import (
	"math"
	"time"
)

// anyAge is a time by which every task was accepted.
const anyAge = time.Duration(math.MaxInt64)

// oldest returns when the task of p that has been queued longest was accepted,
// and the set that has it, or else its position on the ring.
func (p *Pool) oldest() (at time.Duration, s *Set, pos uint64, ok bool) {
	pos, at, ok = p.ring.Front()
	for s = p.aged.Top(); s != nil; s = p.aged.Top() {
		c := s.cells.Front().Value()
		if s.inAged.Key() != c.turn.number {
			p.aged.Put(&s.inAged, s, c.turn.number)
			continue
		}
		// Under LIFO a newer task can take a position again, and only the time shows it.
		if !ok || c.turn.tail <= pos || c.at < at {
			return c.at, s, 0, true
		}
		break
	}
	return at, nil, pos, ok
}

// evictOldest drops the task of p that has been queued longest, if it was
// accepted by the time given.
func (p *Pool) evictOldest(reason error, by time.Duration) (Loss, bool) {
	for {
		at, s, pos, ok := p.oldest()
		if !ok || at > by {
			return Loss{}, false
		}
		if s != nil {
			return s.evict(s.cells.Front(), reason), true
		}
		if t, _, ok := p.ring.PopBefore(pos + 1); ok {
			l := Loss{Pool: p, Task: t, Err: reason}
			l.count()
			return l, true
		}
	}
}

// armExpiry sets the alarm for when the oldest queued task goes stale. It is
// not stopped when the queue empties: to ring once in vain is cheaper.
func (p *Pool) armExpiry() {
	delay := p.cfg.MaxQueueDelay
	if at, _, _, ok := p.oldest(); ok {
		delay -= p.s.clock() - at
	}
	p.expiry.Start(delay)
}

// expire drops the tasks that have waited for MaxQueueDelay.
func (p *Pool) expire() {
	p.s.lose(nil, p.shed(func() (Loss, bool) {
		l, ok := p.evictOldest(ErrStale, p.s.clock()-p.cfg.MaxQueueDelay)
		if !ok {
			p.expiry.Stop()
		}
		return l, ok
	})...)
}
