package health

import (
	"slices"
	"strings"
	"time"
)

// maxIncidents is how many incidents are remembered once they have ended.
const maxIncidents = 20

// An Incident is a time during which a pool or a sub-pool had a finding graver
// than [Useless]. It is described by the gravest.
type Incident struct {
	ID
	State State
	Text  string
	Start time.Time
	// Noticed is set if nobody watched it begin, which it did between Start and then.
	Noticed time.Time `json:",omitzero"`
	End     time.Time `json:",omitzero"` // zero while it lasts
	// Unwatched means that nobody looked for a time, so the trouble may have
	// begun well after Start, or ended well before End.
	Unwatched bool
	// What it cost: tasks or callers that were refused or timed out, tasks that
	// were dropped, panics or failed dials, and tasks that timed out or loans that failed.
	Refused, Dropped, Failed, Broken int64
	Cost                             string // the same, in words

	before    Sample    // the counts that its cost starts from
	seen      time.Time // the last sign of it
	current   time.Time // the last look at which it had a finding
	forgotten bool      // it is no longer in the logbook
}

// A logbook holds incidents, oldest first.
type logbook []*Incident

// note adds the findings of a tree, gravest first, to its incidents. Unless they
// are current, they are of a trouble that may be over.
func (l *logbook) note(findings []Finding, current bool) {
	for _, f := range findings {
		if f.State == Useless {
			continue
		}
		s := f.owner()
		in := s.incidents[f.group]
		if !in.goesOn(s, f) {
			in = &Incident{ID: s.ID, State: f.State, Start: s.last.time, before: s.previous.Sample}
			*l, s.incidents[f.group] = append(*l, in), in
			s.absorb(f)
		}
		if s == f.of && f.State.rank() <= in.State.rank() {
			in.State, in.Text = f.State, f.Text
		}
		if f.from.Before(in.Start) {
			in.Start, in.Noticed = f.from, time.Time{}
			if f.spell != nil {
				in.Noticed = f.spell.noticed
			}
		}
		if f.to.After(in.seen) {
			in.seen = f.to
		}
		if current {
			in.current = s.last.time
		}
		in.charge(s, f.group)
	}
}

// A trouble may spread from a sub-pool to the pool above, and shrink back. So
// that its cost is counted once, it stays one incident, of the pool above.

// owner returns the pool whose incident f belongs to.
func (f Finding) owner() *subject {
	owner := f.of
	for s := owner.parent; s != nil; s = s.parent {
		if in := s.incidents[f.group]; in != nil && in.State == f.State && f.from.Before(in.seen) {
			owner = s
		}
	}
	return owner
}

// absorb withdraws the incidents of s's sub-pools that f's evidence covers.
func (s *subject) absorb(f Finding) {
	for _, sub := range s.below {
		if in := sub.incidents[f.group]; in != nil && in.State == f.State && !in.Start.Before(f.from) {
			in.forgotten, sub.incidents[f.group] = true, nil
		}
	}
}

// goesOn reports whether f is more of in, which is the latest incident of s or nil.
func (in *Incident) goesOn(s *subject, f Finding) bool {
	if in == nil || in.forgotten {
		return false
	}
	overlaps := f.from.Before(in.seen) || f.from.Equal(in.Start)
	return overlaps || in.current.Equal(s.last.time) || in.current.Equal(s.previous.time) && s.sincePrevious() <= maxGap
}

// charge brings the cost of in up to date. It counts from the start of each
// spell, as the findings do, which may be before the harm was enough for one.
func (in *Incident) charge(s *subject, group int) {
	b := &in.before
	if s.fresh(s.shed) {
		b.Refused, b.Dropped = min(b.Refused, s.shed.before.Refused), min(b.Dropped, s.shed.before.Dropped)
	}
	if s.fresh(s.failed) {
		b.Failed = min(b.Failed, s.failed.before.Failed)
	}
	if s.fresh(s.broken) {
		b.Broken = min(b.Broken, s.broken.before.Broken)
	}
	if s.sincePrevious() > blink && s.last.minus(s.previous.Sample).harm() > 0 {
		in.Unwatched = true
	}

	cost := s.last.minus(*b)
	var parts []string
	add := func(field *int64, n int64, noun, fate string) {
		if *field = n; n > 0 {
			parts = append(parts, count(n, noun)+" "+fate)
		}
	}
	switch _, conns := remedies[s.Kind]; {
	case s.Kind == WorkPool && group == flowGroup:
		add(&in.Refused, cost.Refused, "task", "rejected")
		add(&in.Dropped, cost.Dropped, "task", "dropped")
		add(&in.Broken, cost.Broken, "task", "timed out")
	case s.Kind == WorkPool && group == panicGroup:
		add(&in.Failed, cost.Failed, "task", "panicked")
	case s.Kind == Queue && group == flowGroup:
		add(&in.Refused, cost.Refused, "job", "refused")
		add(&in.Dropped, cost.Dropped, "job", "dropped")
		add(&in.Broken, cost.Broken, "job", "failed")
	case s.Kind == Queue:
		add(&in.Failed, cost.Failed, "job", "panicked")
	case s.Kind == Batcher:
		add(&in.Failed, cost.Failed, "item", "not flushed")
	case conns:
		add(&in.Refused, cost.Refused, "caller", "refused or timed out")
		add(&in.Broken, cost.Broken, "loan", "failed")
		add(&in.Failed, cost.Failed, "dial", "failed")
	}
	in.Cost = strings.Join(parts, ", ")
}

// settle ends the incidents that had no finding at the look taken now, and
// forgets the oldest of those that have ended.
func (l *logbook) settle(now time.Time) {
	ended := 0
	for _, in := range slices.Backward(*l) {
		in.End = time.Time{}
		if !in.current.Equal(now) && !in.forgotten {
			in.End = in.seen
			ended++
			in.forgotten = ended > maxIncidents
		}
	}
	*l = slices.DeleteFunc(*l, func(in *Incident) bool { return in.forgotten })
}

// list returns the incidents, newest first.
func (l logbook) list() []Incident {
	all := make([]Incident, 0, len(l))
	for _, in := range slices.Backward(l) {
		all = append(all, *in)
	}
	return all
}
