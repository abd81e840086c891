package health

import "time"

// A spell is a run of looks at which a counter of harm had grown, with no pause
// as long as patience. It sees what a history cannot: counters are exact however
// seldom they are read, so harm that nobody watched is still found.
type spell struct {
	from, to      time.Time // the harm was done between these
	before, after Sample
}

// note extends or begins the spell if harm has grown since the previous look.
func (s *spell) note(previous, current look, harm func(Sample) int64) {
	if harm(current.Sample) <= harm(previous.Sample) {
		return
	}
	if previous.time.Sub(s.to) >= patience || current.time.Sub(previous.time) > maxGap {
		s.from, s.before = previous.time, previous.Sample
	}
	s.to, s.after = current.time, current.Sample
}

func (s spell) change() Sample { return s.after.minus(s.before) }

// A look is a sample and the time at which it was taken.
type look struct {
	time time.Time
	Sample
}

// A record is what a Watch remembers of one pool.
type record struct {
	history history
	last    look

	shed, failed, broken spell
	halted               time.Time // since when it has been seen paused or closed
}

func (r *record) add(now look, at time.Duration, halted bool) {
	if now.Taken < r.last.Taken || now.Made < r.last.Made { // another pool has taken the name
		*r = record{last: look{time: r.last.time}}
	}
	r.history = r.history.add(point{at, now.Sample})
	r.shed.note(r.last, now, Sample.lost)
	r.failed.note(r.last, now, func(s Sample) int64 { return s.Failed })
	r.broken.note(r.last, now, func(s Sample) int64 { return s.Broken })
	r.last = now
	if !halted {
		r.halted = time.Time{}
	} else if r.halted.IsZero() {
		r.halted = now.time
	}
}

// fresh reports whether the spell has harm that is recent enough to be a finding.
func (r *record) fresh(s spell) bool { return r.last.time.Sub(s.to) < patience }

// oftenBroken reports whether more tasks or loans end badly than the few that do
// in any pool, either over the whole spell or of late.
func (r *record) oftenBroken() bool {
	often := func(c Sample) bool { return c.Broken >= 3 && 20*c.Broken >= c.Done }
	return r.fresh(r.broken) && (often(r.broken.change()) || often(r.history.recent(patience).change()))
}
