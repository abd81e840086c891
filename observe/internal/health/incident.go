package health

import (
	"slices"
	"strings"
	"time"
)

// maxIncidents is how many incidents are remembered once they have ended.
const maxIncidents = 20

// An Incident is a time during which a pool, or any of its sub-pools, had a
// finding graver than [Useless]. It is described by the gravest.
type Incident struct {
	ID
	State State
	Text  string
	Start time.Time
	End   time.Time `json:",omitzero"` // zero while it lasts
	// Unwatched means that nobody looked for a time, so the trouble may have
	// begun well after Start, or ended well before End.
	Unwatched bool
	// What it cost: tasks or callers that were refused or timed out, tasks that
	// were dropped, panics or failed dials, and tasks that timed out or loans that failed.
	Refused, Dropped, Failed, Broken int64
	Cost                             string // the same, in words

	before Sample
	seen   time.Time // the last sign of it
}

// A logbook holds incidents, oldest first.
type logbook []*Incident

// note follows the findings of one pool and its sub-pools, gravest first. root
// is the pool's record, and previous the look before its latest.
func (l *logbook) note(id ID, findings []Finding, root *record, previous look) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.State == Useless })
	now := root.last
	i := slices.IndexFunc(*l, func(in *Incident) bool { return in.Pool == id.Pool && in.End.IsZero() })
	if i >= 0 && (len(findings) == 0 || now.time.Sub(previous.time) > maxGap && findings[0].from.After((*l)[i].Start)) {
		(*l)[i].End, i = (*l)[i].seen, -1
	}
	if len(findings) == 0 {
		return
	}
	if i < 0 {
		i = len(*l)
		*l = append(*l, &Incident{State: Idle, Start: now.time, before: previous.Sample})
	}
	in, gravest := (*l)[i], findings[0]
	if gravest.State.rank() <= in.State.rank() {
		in.ID, in.State, in.Text = gravest.ID, gravest.State, gravest.Text
	}
	for _, f := range findings {
		if f.from.Before(in.Start) {
			in.Start = f.from
		}
		if f.to.After(in.seen) {
			in.seen = f.to
		}
	}
	cost := now.minus(in.before)
	if now.time.Sub(previous.time) > patience && now.minus(previous.Sample).harm() > 0 {
		in.Unwatched = true
	}
	if id.Kind == WorkPool || id.Kind == ConnPool {
		in.Refused, in.Dropped, in.Failed, in.Broken = cost.Refused, cost.Dropped, cost.Failed, cost.Broken
		in.Cost = describeCost(id.Kind, cost)
	}
}

// close ends the open incidents of the pools for which over is true, and forgets
// the oldest of those that have ended.
func (l *logbook) close(over func(pool string) bool) {
	ended := 0
	for i, in := range slices.Backward(*l) {
		if in.End.IsZero() && over(in.Pool) {
			in.End = in.seen
		}
		if in.End.IsZero() {
			continue
		}
		if ended++; ended > maxIncidents {
			*l = slices.Delete(*l, i, i+1)
		}
	}
}

// list returns the incidents, newest first.
func (l logbook) list() []Incident {
	all := make([]Incident, 0, len(l))
	for _, in := range slices.Backward(l) {
		all = append(all, *in)
	}
	return all
}

func describeCost(kind Kind, c Sample) string {
	var parts []string
	add := func(n int64, noun, fate string) {
		if n > 0 {
			parts = append(parts, count(n, noun)+" "+fate)
		}
	}
	if kind == WorkPool {
		add(c.Refused, "task", "rejected")
		add(c.Dropped, "task", "dropped")
		add(c.Broken, "task", "timed out")
		add(c.Failed, "task", "panicked")
	} else {
		add(c.Refused, "caller", "refused or timed out")
		add(c.Broken, "loan", "failed")
		add(c.Failed, "dial", "failed")
	}
	return strings.Join(parts, ", ")
}
