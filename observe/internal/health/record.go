package health

import (
	"math"
	"time"
)

// A look is a sample and the time at which it was taken.
type look struct {
	time time.Time
	Sample
}

// A record is what a Watch remembers of one pool.
type record struct {
	history        history
	previous, last look

	shed, failed, broken *spell               // nil until there is harm, which most pools never have
	incidents            [numGroups]*Incident // the latest of each group of rules

	// These can reach back further than the history.
	watched time.Time // since when no look has come later than a blink
	moved   time.Time // the last look at which it was not stalled
	halted  time.Time // since when it has been seen paused or closed

	// usual is the longest stall that a task has lately ended by finishing. It
	// halves each time that four tasks finish for each that was running.
	usual time.Duration
}

// add records a reading that was taken now, which is at on the history's clock.
func (r *record) add(reading *Reading, now time.Time, at time.Duration) {
	if reading.Taken < r.last.Taken || reading.Made < r.last.Made { // another pool has taken the name
		*r = record{last: look{time: r.last.time}}
	}
	first := r.history == nil
	r.previous, r.last = r.last, look{now, reading.Sample}
	gap := r.sincePrevious()
	if first || gap > blink {
		r.watched = now
	}
	if gap > maxGap {
		r.history = nil
	}
	r.history = r.history.add(point{at, gap > blink, reading.Sample})
	if done := reading.Done - r.previous.Done; !first && done > 0 {
		if r.previous.Busy > 0 {
			r.usual = max(r.usual, r.previous.time.Sub(r.moved))
		}
		r.usual = time.Duration(float64(r.usual) * math.Exp2(-float64(done)/float64(4*max(r.previous.Busy, 1))))
	}
	if first || !r.stalled() {
		r.moved = now
	}
	if !reading.Paused && !reading.Closed {
		r.halted = time.Time{}
	} else if r.halted.IsZero() {
		r.halted = now
	}

	if r.broken != nil && r.broken.mostlySound() {
		r.broken = nil // or a trickle of hours would dilute a burst
	}
	r.shed = r.shed.noting(&r.previous, &r.last, func(s *Sample) int64 { return s.lost() })
	r.failed = r.failed.noting(&r.previous, &r.last, func(s *Sample) int64 { return s.Failed })
	r.broken = r.broken.noting(&r.previous, &r.last, func(s *Sample) int64 { return s.Broken })
}

func (r *record) sincePrevious() time.Duration { return r.last.time.Sub(r.previous.time) }

// stalled reports whether nothing has finished or started since the previous
// look, because the pool was full or in spite of demand.
func (r *record) stalled() bool {
	was, is := &r.previous, &r.last
	if is.Done != was.Done || is.Busy != was.Busy || is.Pulse != was.Pulse {
		return false
	}
	return is.Busy >= is.Limit || was.Backlog > 0 || r.history.tail(spacing).change().lost() > 0
}

// stall returns for how long the pool has been stalled.
func (r *record) stall() time.Duration { return r.last.time.Sub(r.moved) }

func (r *record) forgetSpells() { r.shed, r.failed, r.broken = nil, nil, nil }

// fresh reports whether the spell, which may be nil, has harm that is recent enough to be a finding.
func (r *record) fresh(s *spell) bool { return s != nil && r.last.time.Sub(s.to) < patience }

// lately returns the part of a spell that is still fresh. A pool's spell outlasts
// those of the sub-pools that began it, so only these parts can be compared.
func (r *record) lately(s *spell) Sample {
	if recent := r.history.tail(patience); recent.span() >= patience && r.last.time.Sub(s.from) > patience {
		return s.after.minus(recent[0].Sample)
	}
	return s.change()
}

// oftenBroken reports whether enough tasks or loans have ended badly to be a finding.
func (r *record) oftenBroken() bool {
	return r.fresh(r.broken) && r.broken.change().Broken >= 3 && !r.broken.mostlySound()
}
