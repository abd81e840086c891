package health

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// maxPanels bounds the work of a look and of the browser. Findings have no bound.
	maxPanels = 100
	maxNotes  = 3
)

// A Page is everything that the live page draws but the findings.
type Page struct {
	Window   float64 // seconds that a chart spans
	Patience float64 // seconds of watching before most findings
	Panels   []Panel
	Omitted  int // pools with no panel, none of them graver than those with one
}

// A Panel shows one pool.
type Panel struct {
	ID
	Depth  int
	State  State
	Facts  []string
	Notes  []string  `json:",omitempty"` // the latest changes to its limit, newest first
	Times  []float64 // of each chart's values, in seconds from now
	Charts []Chart
}

func layOut(now time.Time, subjects []subject) Page {
	page := Page{Window: window.Seconds(), Patience: patience.Seconds(), Panels: []Panel{}}
	order := make([]int, len(subjects))
	for i := range order {
		order[i] = i
	}
	if len(order) > maxPanels {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(subjects[a].state().rank(), subjects[b].state().rank()) })
		order, page.Omitted = order[:maxPanels], len(order)-maxPanels
		slices.Sort(order)
	}
	for _, i := range order {
		page.Panels = append(page.Panels, subjects[i].panel(now))
	}
	return page
}

func (s *subject) panel(now time.Time) Panel {
	p := Panel{ID: s.ID, Depth: s.Depth, State: s.state(), Facts: s.facts()}
	for _, c := range slices.Backward(s.Changes[max(len(s.Changes)-maxNotes, 0):]) {
		p.Notes = append(p.Notes, fmt.Sprintf("%s ago, the limit went from %d to %d: %s", roughly(now.Sub(c.Time)), c.From, c.To, c.Reason))
	}
	t := s.history.timeline()
	for _, step := range t {
		p.Times = append(p.Times, math.Round((step.at-s.history.now().at).Seconds()*100)/100)
	}
	switch s.Kind {
	case WorkPool:
		p.Charts = []Chart{t.utilisation("Running"), t.chart("Queue", number, backlog), t.chart("Finished a second", number, doneRate),
			t.chart("Shed a second", number, lossRate), t.chart("Failed a second", number, errorRate)}
	case Queue:
		p.Charts = []Chart{t.chart("Pending", number, kept), t.chart("Running", number, busy), t.chart("Ended a second", number, doneRate),
			t.chart("Retries a second", number, madeRate), t.chart("Refused or failed a second", number, failureRate)}
		p.Charts[0].Now += " of " + whole(s.Limit)
	case Batcher:
		p.Charts = []Chart{t.chart("Pending", number, backlog), t.chart("Batches a second", number, madeRate),
			t.chart("Items in a batch", number, batchSize), t.chart("Items failed a second", number, errorRate)}
	case ConnPool, HTTP, Foreign:
		p.Charts = []Chart{t.utilisation("Borrowed"), t.chart("Callers waiting", number, backlog), t.chart("Leases a second", number, takenRate),
			t.chart("Refused or failed a second", number, failureRate), t.percentChart("Hit rate", hitRate)}
		if s.Kind == Foreign { // few other pools say how many wait now
			p.Charts[1] = t.chart("Waits a second", number, waitRate)
		}
	case SQL:
		p.Charts = []Chart{t.utilisation("Borrowed"), t.chart("Idle", number, kept), t.chart("Waits a second", number, waitRate),
			t.chart("Dials a second", number, madeRate)}
	case ObjPool, BufPool:
		held := t.chart("Idle values", number, kept)
		if s.Kind == BufPool {
			held = t.chart("Retained", func(x float64) string { return size(int64(x)) }, kept)
		}
		p.Charts = []Chart{t.percentChart("Hit rate", hitRate), t.chart("Not put back", number, busy), t.chart("Gets a second", number, takenRate), held}
	}
	return p
}

// facts returns the pool's figures since it was made.
func (s *subject) facts() []string {
	var facts []string
	switch s.Kind {
	case WorkPool:
		facts = []string{whole(s.Taken) + " accepted", whole(s.Refused) + " rejected", whole(s.Dropped) + " dropped", whole(s.Cancelled) + " cancelled",
			count(s.Erred, "error"), whole(s.Broken) + " timed out", whole(s.Failed) + " panicked"}
	case Queue:
		facts = append([]string{whole(s.Taken) + " accepted", whole(s.Refused) + " refused", whole(s.Dropped) + " dropped",
			whole(s.Made) + " retried", whole(s.Broken) + " failed", whole(s.Failed) + " panicked"}, s.Reasons.list()...)
	case Batcher:
		facts = []string{count(s.Done-s.Failed, "item") + " flushed", whole(s.Failed) + " failed"}
	case SQL:
		facts = []string{count(s.Waits, "wait"), "about " + count(s.Made, "dial"), whole(s.Surplus) + " closed at the idle limit"}
	case ConnPool, HTTP, Foreign:
		facts = []string{count(s.Taken, "lease"), whole(s.Refused) + " refused or timed out", count(s.Broken, "failed loan"), count(s.Made, "dial"), count(s.Failed, "failed dial")}
		if s.Kind == Foreign { // it may not count them
			facts = slices.DeleteFunc(facts, func(fact string) bool { return fact[0] == '0' })
		}
	case ObjPool, BufPool:
		facts = []string{count(s.Taken, "Get"), whole(s.Made) + " missed", count(s.Done, "Put"), whole(s.Dropped) + " dropped"}
	}
	for _, t := range s.Timings {
		if t.Name == "" {
			continue
		}
		fact := t.Name + ": mean " + duration(t.Mean)
		if t.Tail > 0 {
			fact += ", 99% within " + duration(t.Tail)
		}
		facts = append(facts, fact)
	}
	return facts
}
