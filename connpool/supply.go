package connpool

import (
	"context"

	"github.com/basin/basin/connpool/internal/pace"
)

// supplyLocked starts the checks and dials that are needed and allowed.
func (p *core[T]) supplyLocked(now instant) {
	if p.key.forgotten {
		return
	}
	short := 0
	if !p.closed {
		if p.ready.Len() > 0 && p.unreadyLocked() <= 0 {
			p.answerReadyLocked(nil)
		}
		p.useIdleLocked(now)
		short = p.dialLocked(now)
		p.preemptChecksLocked(now)
	}
	if p.total != nil {
		p.total.settleLocked(p, short, now)
	}
}

// resupply is the function of the pool's alarm.
func (p *core[T]) resupply() {
	p.mu.Lock()
	defer p.unlock()
	p.alarm.stop()
	p.supplyLocked(p.now())
}

// unservedLocked returns the number of waiters that no check or dial can be
// counted on to serve.
func (p *core[T]) unservedLocked() int { return p.waiters.Len() - p.checks.counted - p.pacer.Live() }

// demandLocked returns what the pacer needs to know of the pool.
func (p *core[T]) demandLocked(now instant) pace.Demand {
	// Waiters do not count on checks that seem stuck, but MinIdle can.
	unserved := p.waiters.Len() - p.idle.Len() - p.checks.counted
	stuck := p.checks.running - p.checks.counted
	d := pace.Demand{
		Want:    max(unserved+max(p.minIdle-stuck, 0), 0) + p.renewals.Len(),
		Room:    p.limit - p.open,
		Callers: unserved > 0,
	}
	if w := p.waiters.Front(); w != nil {
		d.Waited = now.Sub(w.since)
	}
	if r := p.ready.Front(); r != nil {
		d.Want, d.Callers = max(d.Want, p.unreadyLocked()), true
		d.Waited = max(d.Waited, now.Sub(r.since))
	}
	if p.total != nil && p.pacer.Troubled(now) {
		// A key in trouble takes room from the others for one dial at most, and
		// does not keep itself alive for the sake of MinIdle.
		if p.pacer.InFlight() > 0 {
			d.Room = min(d.Room, p.roomLocked())
		}
		if p.conns == 0 {
			d.Want = p.waiters.Len()
		}
	}
	return d
}

// dialLocked carries out the pacer's plans. It returns how many more dials it
// would have started but for the total of a Keyed.
func (p *core[T]) dialLocked(now instant) (short int) {
	for {
		plan := p.pacer.Plan(now, p.demandLocked(now))
		n := min(plan.Start, max(p.roomLocked(), 0))
		for range n {
			p.startDialLocked(now)
		}
		if plan.Cancel != nil {
			plan.Cancel.Cancel()
		} else if n == 0 {
			p.alarm.ringBy(plan.Again, now)
			return plan.Start
		}
	}
}

// startDialLocked takes a slot, and starts the dial that will fill or free it.
func (p *core[T]) startDialLocked(now instant) {
	p.open++
	p.stats.Open++
	d, era := p.pacer.Begin(now), p.era
	ctx, cancel := context.WithTimeout(p.ctx, p.cfg.DialTimeout)
	d.Cancel = cancel
	var value T
	p.spawn("Dial", func() (err error) {
		value, err = p.cfg.Dial(ctx)
		return err
	}, func(err error) {
		d.Cancel()
		if err != nil {
			p.dialFailed(d, p.newFailure(err), now)
			return
		}
		p.mu.Lock()
		defer p.unlock()
		now := p.now()
		p.stats.Dialed++
		p.pacer.Succeeded(d, now)
		p.admitLocked(value, era, now)
		p.supplyLocked(now)
	})
}

// freeSlotLocked gives up a slot. In a Keyed, heir is the pool that it was
// promised to, if any.
func (p *core[T]) freeSlotLocked(heir *core[T]) {
	p.open--
	p.stats.Open--
	now := p.now()
	if p.total != nil {
		p.total.shareLocked(heir, now)
	}
	p.supplyLocked(now)
	p.noteDrainedLocked()
}
