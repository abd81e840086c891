package sched

import (
	"math"
	"time"
)

// anyAge is a time by which every task was accepted.
const anyAge = time.Duration(math.MaxInt64)

// oldest returns when the task of p that has been queued longest was accepted,
// and its entry, or else its position on the ring.
func (p *Pool) oldest() (at time.Duration, e *entry, pos uint64, ok bool) {
	e = p.line.Front()
	if laned := p.laned.Front(); laned != nil && (e == nil || laned.serial < e.serial) {
		e = laned
	}
	p.lockDoor()
	pos, at, ok = p.ring.Front()
	p.unlockDoor()
	// Under LIFO a newer task can take a position again, and only the time shows it.
	if e != nil && (!ok || e.accepted <= pos || p.cfg.LIFO && e.at < at) {
		return e.at, e, 0, true
	}
	return at, nil, pos, ok
}

// evictOldest drops the task of p that has been queued longest, if it was
// accepted by the time given.
func (p *Pool) evictOldest(reason error, by time.Duration) (loss, bool) {
	for {
		if l := p.backlogs.Front(); l != nil { // only Shutdown gets here, and needs no order
			return l.unhold().evict(reason), true
		}
		at, e, pos, ok := p.oldest()
		if !ok || at > by {
			return loss{}, false
		}
		if e != nil {
			return e.evict(reason), true
		}
		if j, ok := p.popOldest(pos); ok {
			l := loss{pool: p, task: j.task, set: j.set, err: reason}
			l.count(1)
			j.set.memberLeft()
			return l, true
		}
	}
}

// popOldest takes the task at the front of the ring, if that is still at pos.
func (p *Pool) popOldest(pos uint64) (job, bool) {
	p.lockDoor() // keeps PopBack away
	defer p.unlockDoor()
	return p.pop(pos + 1)
}

// armExpiry sets the alarm for when the oldest queued task goes stale. It is
// not stopped when the queue empties: to ring once in vain is cheaper.
func (p *Pool) armExpiry() {
	delay := p.cfg.MaxQueueDelay
	if at, _, _, ok := p.oldest(); ok {
		delay -= p.s.clock() - at
	}
	p.expiry.start(delay)
}

// expire drops the tasks that have waited for MaxQueueDelay.
func (p *Pool) expire() {
	p.s.lose(nil, p.shed(func() (loss, bool) {
		l, ok := p.evictOldest(ErrStale, p.s.clock()-p.cfg.MaxQueueDelay)
		if !ok {
			p.expiry.stop()
		}
		return l, ok
	})...)
}
