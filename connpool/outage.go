package connpool

import (
	"math/rand/v2"

	"github.com/basin/basin/connpool/internal/pace"
)

// dialFailed tells the callers whom the failure of d concerns, and frees its slot.
func (p *core[T]) dialFailed(d *pace.Dial, f *failure, began instant) {
	p.mu.Lock()
	defer p.unlock()
	now := p.now()
	if !d.Cancelled() && p.ctx.Err() == nil {
		p.stats.DialErrors++
	}
	if !p.pacer.Failing() {
		p.starvedAt = -1
	}
	if waitingBy, news := p.pacer.Failed(d, now, rand.Float64()); news {
		p.failure = f
		since := now
		if now.Sub(began) >= p.cfg.DialTimeout {
			since = began
		}
		p.tellWaitersLocked(since, waitingBy, now)
		if p.pacer.Live() == 0 || waitingBy != never { // a dial that hung ends a round by itself
			p.failReadyLocked(f.err)
		}
	}
	p.freeSlotLocked(nil)
}

// tellWaitersLocked gives out the error of a dial that has been failing since
// the given time. It concerns the callers who were waiting by waitingBy.
//
// One failure may be one server of several, and open connections may serve the
// queue however many dials fail, so it costs only the longest waiter. But once
// failures have gone on for a second with nothing to lend, the rest would each
// wait for a failure of their own. Those with no limit of their own get this one.
// Only a failure ends their wait, never a timer: a slow dial may yet succeed.
func (p *core[T]) tellWaitersLocked(since, waitingBy, now instant) {
	err := p.failure.err
	if p.cfg.FailFast && p.conns == 0 {
		p.failWaitersLocked(err, now)
		return
	}
	first := p.longestWaiterLocked(now)
	if first == nil || first.since > waitingBy {
		return
	}
	p.answerLocked(first, nil, err, now)
	if p.starvedAt < p.offeredAt {
		p.starvedAt = max(since, p.offeredAt)
	}
	if now.Sub(p.starvedAt) < pace.StallAfter || p.cfg.AcquireTimeout > 0 && !p.cfg.FailFast {
		return
	}
	for w := range p.waiters.All() {
		if w.since <= waitingBy && (w.deadline == never || p.cfg.FailFast) {
			p.answerLocked(w, nil, err, now)
		}
	}
}
