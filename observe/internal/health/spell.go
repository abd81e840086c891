package health

import "time"

// A spell is a run of looks at which a counter of harm had grown, with no pause
// as long as patience. It sees what a history cannot: counters are exact however
// seldom they are read, so harm that nobody watched is still found.
type spell struct {
	from, to      time.Time // the harm was done between these
	before, after Sample
	noticed       time.Time // the look that found the first harm, if that came after a gap
	endUnseen     bool      // the look that found the last came after a gap
}

// noting returns s, which may be nil. If harm has grown since the previous look,
// it extends s, or returns a new spell.
func (s *spell) noting(previous, current *look, harm func(*Sample) int64) *spell {
	if harm(&current.Sample) <= harm(&previous.Sample) {
		return s
	}
	gap := current.time.Sub(previous.time)
	if s == nil || previous.time.Sub(s.to) >= patience || gap > maxGap {
		s = &spell{from: previous.time, before: previous.Sample}
		if gap > blink {
			s.noticed = current.time
		}
	}
	s.to, s.after, s.endUnseen = current.time, current.Sample, gap > blink
	return s
}

func (s *spell) change() Sample { return s.after.minus(s.before) }

// mostlySound reports whether no more tasks or loans ended badly in the spell
// than the few that do in any pool.
func (s *spell) mostlySound() bool {
	return 20*(s.after.Broken-s.before.Broken) < s.after.Done-s.before.Done
}
