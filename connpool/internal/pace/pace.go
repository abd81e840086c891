// Package pace decides when a connection pool dials, and which dials it gives
// up. A [Pacer] is plain data, with no lock, clock or source of randomness. Its
// owner tells it what happened, asks for a [Plan], and carries that out.
//
// It joins three policies, each in a file of its own:
//
//   - The ramp says how many dials a shortage of connections deserves: few while
//     it may be a burst, and one for every caller once it has lasted.
//   - The back-off spaces out dials at a server that refuses them.
//   - The probes find out when a server that stopped answering is back, without
//     giving up on one that is only slow.
package pace

import (
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A Pacer paces the dials of one pool. Make one with [New], and do not copy it
// once it is used.
type Pacer struct {
	// A dial in flight is in one of three states.
	live      list.List[*Dial] // callers count on it; oldest first
	lost      list.List[*Dial] // overdue, though one begun no earlier has succeeded
	cancelled int              // told to give way

	dialTime time.Duration // of the last success
	provedAt Instant       // the latest start of a success, or -1 before the first
	asked    bool          // a caller was turned away since the last dial began

	ramp    ramp
	backoff backoff
	probes  probes
}

// A Dial is one attempt to connect.
type Dial struct {
	// Cancel is for the Pacer's owner to set and call.
	Cancel func()

	node      list.Node[*Dial]
	start     Instant
	probe     bool // begun while older dials seemed stuck
	spare     bool // a probe that the next one replaces
	moot      bool // begun before a Reset, so its failure says nothing
	cancelled bool
}

// Cancelled reports whether d was told to give way.
func (d *Dial) Cancelled() bool { return d.cancelled }

// New returns a Pacer that may begin with up to first dials at once. If
// maxBackoff is zero, the defaults apply.
func New(first int, maxBackoff time.Duration) Pacer {
	return Pacer{provedAt: -1, ramp: newRamp(first), backoff: backoff{limit: maxBackoff}}
}

// A Demand is what a pool needs, and can hold.
type Demand struct {
	Want    int  // connections lacking, whether or not they are being dialled
	Room    int  // free slots
	Callers bool // whether anybody waits for them, or they are only to be kept idle

	Waited time.Duration // by the caller that has waited longest
}

// A Plan is the next step. After starting or cancelling a dial, ask again.
type Plan struct {
	Start  int     // dials to begin, each announced with Begin
	Cancel *Dial   // a dial to cancel, or nil
	Again  Instant // when to ask again if nothing else happens; may be Never
}

// Plan returns the next step. Call it whenever the demand grows or a dial ends.
func (p *Pacer) Plan(now Instant, d Demand) Plan {
	if p.asked {
		d.Want, d.Callers = max(d.Want, 1), true
	}
	if d.Want <= 0 || d.Room <= 0 && p.InFlight() == 0 {
		p.ramp = newRamp(0)
		return Plan{Again: Never}
	}
	p.writeOff(now)
	plan := Plan{Again: p.ramp.review(now, d.Want)}
	if at := p.backoff.retryAt(d.Callers); now < at {
		plan.Again = min(plan.Again, at)
		return plan
	}
	switch n := p.backoff.allow(min(d.Want, p.ramp.window)) - p.live.Len(); {
	case n > 0 && d.Room > 0:
		plan.Start = min(n, d.Room)
	case n > p.cancelled && p.lost.Len() > p.live.Len()+p.cancelled:
		// Half of the lost dials make room at a time, in case they are only slow.
		plan.Cancel = p.cancel(p.lost.Front(), now)
	case d.Callers && p.live.Len() > 0:
		p.planProbe(&plan, now, d)
	}
	return plan
}

// Begin records the start of a dial. End it with Succeeded or Failed.
func (p *Pacer) Begin(now Instant) *Dial {
	d := &Dial{start: now}
	if oldest, newest := p.live.Front(), p.live.Back(); oldest == nil {
		p.backoff.resume(now)
	} else if now >= p.overdueAt(oldest) || newest.probe && newest.start > p.provedAt {
		d.probe, d.spare = true, now.Sub(newest.start) < firstPatience
	}
	p.live.PushBack(&d.node, d)
	p.asked = false
	return d
}

func (p *Pacer) end(d *Dial) {
	d.node.Remove()
	if d.cancelled {
		p.cancelled--
		p.probes.notBefore = 0
	}
}

// Succeeded records that d made a connection.
func (p *Pacer) Succeeded(d *Dial, now Instant) {
	p.end(d)
	p.dialTime, p.provedAt = now.Sub(d.start), max(p.provedAt, d.start)
	p.asked, p.probes = false, probes{}
	p.backoff.reset()
	p.ramp.landed(now, p.dialTime)
}

// Failed records that d made no connection. luck is a random number in [0, 1).
//
// It reports whether the failure is news of the server as it is now. If so, it
// concerns the callers who were waiting by the time returned: one that has only
// just come is not to be failed by a dial that hung long before.
func (p *Pacer) Failed(d *Dial, now Instant, luck float64) (waitingBy Instant, news bool) {
	p.end(d)
	if p.probes.spent += now.Sub(d.start); !d.cancelled {
		p.probes.spent = 0
	}
	overdue := now >= p.overdueAt(d)
	if d.cancelled || d.moot || overdue && d.start <= p.provedAt {
		return 0, false
	}
	if again := p.backoff.failed(d.start, now, p.live.Len(), luck); again && p.live.Len() == 0 {
		p.ramp = newRamp(0) // an outage: do not greet the server's return with a crowd
	}
	if overdue {
		return now - Instant(p.OverdueAfter()), true
	}
	return Never, true
}

// Reset forgets the server's troubles, as when its address has changed.
func (p *Pacer) Reset() {
	p.backoff.reset()
	p.probes = probes{}
	for _, dials := range []*list.List[*Dial]{&p.live, &p.lost} {
		for d := range dials.All() {
			d.moot = true
		}
	}
}

// TurnAway reports whether the last failure is recent enough to answer a caller
// with, sparing it the wait. If so, the caller still counts as demand for the
// next dial.
func (p *Pacer) TurnAway(now Instant) bool {
	b := &p.backoff
	if !p.Failing() || now >= b.retryAt(true) && (p.live.Len() == 0 || b.lapsed) {
		return false
	}
	p.asked = true
	return true
}

// Failing reports whether the latest news of the server is a failure.
func (p *Pacer) Failing() bool { return p.backoff.pause > 0 }

// Troubled reports whether dials are failing, hanging or have had to give way.
func (p *Pacer) Troubled(now Instant) bool {
	oldest := p.live.Front()
	return p.Failing() || p.GaveWay() || oldest != nil && now >= p.overdueAt(oldest)
}

// GaveWay reports whether the oldest dial has had to give way since the last success.
func (p *Pacer) GaveWay() bool { return p.probes.patience > 0 }

// KeepUntil returns how long a Pacer that is no longer used is worth keeping,
// because a new one would not know to back off.
func (p *Pacer) KeepUntil() Instant {
	if !p.Failing() {
		return 0
	}
	return p.backoff.failedAt.Add(p.backoff.longest(true))
}

// Live returns the number of dials that callers can count on.
func (p *Pacer) Live() int { return p.live.Len() }

// InFlight returns the number of dials that have begun and not ended.
func (p *Pacer) InFlight() int { return p.live.Len() + p.lost.Len() + p.cancelled }

// DialTime returns how long the last successful dial took, or else zero.
func (p *Pacer) DialTime() time.Duration { return p.dialTime }
