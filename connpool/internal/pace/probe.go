package pace

import (
	"math"
	"time"
)

const (
	// StallAfter is the least time after which a dial or a check seems stuck.
	StallAfter = time.Second

	// firstPatience is how long the only dial keeps the only slot, at first.
	// It is also the time between the probes that are left to run.
	firstPatience = 4 * time.Second

	// knownPatience is the most that it gets at a server that has been quicker,
	// which is enough to sit out a name server's timeout of 5s.
	knownPatience = 6 * time.Second

	// shortTurns is how long dials are cut short, in all, before one is left to
	// run, so that a server that has turned slower than that is still reached.
	shortTurns = 100 * time.Second
)

// probes is the state of the search for a server whose dials are all overdue.
//
// Nothing tells a dial that will never be answered from one that is slow, so
// the pool bets on both. Old dials run on, and reach a slow server. A new one,
// the probe, starts at intervals, and reaches a server that has come back. Each
// probe takes the place of the last, except that one is left to run every few
// seconds if there is room, in case the server comes back slow.
//
// With a single slot the bets must take turns, and no rule can win both. To reach
// a server that takes 20s, some dial must keep the slot for 20s. Until it ends,
// the pool has seen just what it would of a server that hung, and came back as
// that dial began. So the longest dial that can succeed is also the longest that
// a recovery can go unnoticed. All that a rule can choose is when to run that risk.
//
// The callers choose. One that stays is owed the outcome of a dial, so one gives
// way under it at most once. For those that do not, the dial gives way after a
// time, the patience, that grows by half whenever it runs out. A server that has
// been quick is more likely to be failing over than to have turned slow, so there
// the patience is at most knownPatience, until shortTurns have been spent.
type probes struct {
	patience  time.Duration // zero stands for firstPatience
	spent     time.Duration // on cancelled dials, since one last ran to its end
	notBefore Instant       // a cancelled dial has until then to free its slot
}

// OverdueAfter returns how long a dial may take before it seems stuck.
func (p *Pacer) OverdueAfter() time.Duration { return max(StallAfter, 2*p.dialTime) }

// overdueAt returns the first instant at which d is overdue.
func (p *Pacer) overdueAt(d *Dial) Instant { return d.start.Add(p.OverdueAfter()).Add(1) }

// writeOff stops counting on the overdue dials that a success has shown to be
// stuck. They run on until their slots are needed.
func (p *Pacer) writeOff(now Instant) {
	for d := range p.live.All() {
		if d.start > p.provedAt || now < p.overdueAt(d) {
			return
		}
		d.node.Remove()
		p.lost.PushBack(&d.node, d)
	}
}

// planProbe adds to plan what to do for callers who wait on live dials.
func (p *Pacer) planProbe(plan *Plan, now Instant, d Demand) {
	oldest, newest, room := p.live.Front(), p.live.Back(), d.Room > 0
	due := p.overdueAt(newest)
	switch {
	case newest.moot:
		due = 0
	case newest.probe && p.provedAt >= 0: // so the usual dial time is known
		due = newest.start.Add(max(p.backoff.longest(true), 2*p.dialTime))
	}
	alone := !room && newest == oldest && p.lost.Len() == 0
	if alone {
		due = p.outOfPatienceAt(oldest)
		if p.provedAt >= 0 && p.probes.spent < shortTurns {
			due = min(due, max(p.overdueAt(oldest), oldest.start.Add(knownPatience)))
		}
	}
	switch due = max(due, p.probes.notBefore); {
	case now < due:
		plan.Again = min(plan.Again, due)
		if oldest.start <= p.provedAt {
			plan.Again = min(plan.Again, p.overdueAt(oldest)) // to write it off
		}
	case alone && p.owed(oldest, now-Instant(d.Waited)):
	case room && (newest == oldest || !newest.spare):
		plan.Start = 1
	case !room && p.lost.Len() > 0:
		plan.Cancel = p.cancel(p.lost.Front(), now)
	default:
		plan.Cancel = p.cancel(newest, now)
	}
}

// owed reports whether d, which has the only slot, is to run to its end for a
// caller that has waited since the given time. If the server has been quicker
// before, a second dial is worth one try.
func (p *Pacer) owed(d *Dial, since Instant) bool {
	return since < p.overdueAt(d) && !d.moot && (p.provedAt < 0 || p.GaveWay())
}

func (p *Pacer) outOfPatienceAt(d *Dial) Instant {
	return max(p.overdueAt(d), d.start.Add(max(p.probes.patience, firstPatience)).Add(1))
}

// cancel records that d is to give way, and returns it.
func (p *Pacer) cancel(d *Dial, now Instant) *Dial {
	if d == p.live.Front() {
		p.probes.patience = min(max(p.probes.patience, firstPatience, now.Sub(d.start)), math.MaxInt64/2) / 2 * 3
	}
	d.node.Remove()
	d.cancelled = true
	p.cancelled++
	p.probes.notBefore = now.Add(StallAfter)
	return d
}

// Yield returns an overdue dial to cancel so that another pool can have its
// slot, or nil. The last live dial yields early only if the need is urgent.
func (p *Pacer) Yield(now Instant, urgent bool) *Dial {
	p.writeOff(now)
	if d := p.lost.Front(); d != nil {
		return p.cancel(d, now)
	}
	for d := range p.live.Backward() {
		if now >= p.overdueAt(d) && (urgent || d != p.live.Front() || now >= p.outOfPatienceAt(d)) {
			return p.cancel(d, now)
		}
	}
	return nil
}
