package sched

import (
	"context"
	"math"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/fifo"
	"github.com/basin/basin/workpool/internal/joinctx"
)

// This file drops queued tasks: the oldest, the stale, and those whose contexts end.

// anyAge is a time by which every task was accepted.
const anyAge = time.Duration(math.MaxInt64)

// evict drops a task from the lane of s. The caller must settle the pool, and then
// lose the result.
func (s *Set) evict(place fifo.Place[cell], reason error) Loss {
	var j job
	s.remove(place, &j)
	l := s.pool.newLoss(j, reason)
	if w := j.doer(); w != nil {
		if w.err = reason; s != &w.own {
			l.also = &w.own
		}
		w.end()
	}
	l.count()
	s.vacate()
	return l
}

// shed calls evict, each time in a critical section of its own, until that has no more
// losses, and returns them. It takes the lock.
func (p *Pool) shed(evict func() (Loss, bool)) (losses []Loss) {
	for {
		p.s.Lock()
		l, ok := evict()
		p.settle()
		if p.s.Unlock(); !ok {
			return losses
		}
		losses = append(losses, l)
	}
}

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

// expire drops the tasks that have waited for MaxQueueDelay. It leaves those that go stale
// meanwhile for the next alarm, or else under a flood it would never come to report any.
func (p *Pool) expire() {
	by := p.s.now() - p.cfg.MaxQueueDelay
	p.s.lose(nil, p.shed(func() (Loss, bool) {
		l, ok := p.evictOldest(ErrStale, by)
		if !ok {
			p.expiry.Stop()
		}
		return l, ok
	})...)
}

// A queued task is dropped when its context ends, though nobody may be there to see it.
// To watch a context costs as much as the rest of a task, and most tasks start at once,
// and look for themselves. So the watch begins only when no worker is on its way.

// A watcher is a group or a task that has yet to watch its context.
type watcher interface{ watch() }

func (s *Set) watch() {
	s.unwatched.Remove()
	s.watched = true
	s.scope.Watch()
}

// A Watch is for a task that has a context of its own.
type Watch struct {
	entry     entry
	ctx, bare context.Context
	node      list.Node[watcher] // in scheduler.unwatched
	unwatch   func() bool
}

// Watch has w drop r's task, if ctx ends before that starts.
func (r *Request) Watch(ctx context.Context, w *Watch) {
	if ctx.Done() != nil {
		w.ctx, w.bare, w.entry.watch, r.entry = ctx, joinctx.Bare(ctx), w, &w.entry
	}
}

func (w *Watch) watch() {
	w.node.Remove()
	e, p, ctx := &w.entry, w.entry.set.pool, w.ctx
	w.unwatch = context.AfterFunc(w.bare, func() {
		reason := ctx.Err()
		p.s.lose(nil, p.shed(func() (Loss, bool) {
			if e.set == nil {
				return Loss{}, false
			}
			return e.set.evict(e.place, reason), true
		})...)
	})
}

func (w *Watch) stop() {
	if w.node.Remove(); w.unwatch != nil {
		w.unwatch()
	}
	w.ctx, w.bare, w.unwatch = nil, nil, nil // the task's context keeps w
}
