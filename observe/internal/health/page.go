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

// A Chart shows one quantity over time. Each value holds since the one before.
type Chart struct {
	Title  string
	Now    string     // the latest value
	Max    float64    // the top of the scale
	Top    string     // the same, in words
	Values []*float64 // nil where there is none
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

func (s subject) panel(now time.Time) Panel {
	h := s.history
	p := Panel{ID: s.ID, Depth: s.Depth, State: s.state(), Facts: s.facts()}
	for _, c := range slices.Backward(s.Changes[max(len(s.Changes)-maxNotes, 0):]) {
		p.Notes = append(p.Notes, fmt.Sprintf("%s ago, the limit went from %d to %d: %s", roughly(now.Sub(c.Time)), c.From, c.To, c.Reason))
	}
	for _, pt := range h {
		p.Times = append(p.Times, math.Round((pt.at-h.now().at).Seconds()*100)/100)
	}
	busy := func(step history) float64 { return float64(step.now().Busy) }
	backlog := func(step history) float64 { return float64(step.now().Backlog) }
	kept := func(step history) float64 { return float64(step.now().Kept) }
	switch s.Kind {
	case WorkPool:
		p.Charts = []Chart{h.utilisation("Running"), h.chart("Queue", number, backlog), h.chart("Finished a second", number, doneRate),
			h.chart("Rejected or dropped a second", number, lossRate)}
	case ConnPool:
		p.Charts = []Chart{h.utilisation("Borrowed"), h.chart("Callers waiting", number, backlog), h.chart("Leases a second", number, takenRate),
			h.chart("Refused or failed a second", number, failureRate), h.percentChart("Hit rate", hitRate)}
	case ObjPool, BufPool:
		held := h.chart("Idle values", number, kept)
		if s.Kind == BufPool {
			held = h.chart("Retained", func(x float64) string { return size(int64(x)) }, kept)
		}
		p.Charts = []Chart{h.percentChart("Hit rate", hitRate), h.chart("Not put back", number, busy), h.chart("Gets a second", number, takenRate), held}
	}
	return p
}

// facts returns the pool's figures since it was made.
func (s subject) facts() []string {
	var facts []string
	switch s.Kind {
	case WorkPool:
		facts = []string{whole(s.Taken) + " accepted", whole(s.Refused) + " rejected", whole(s.Dropped) + " dropped", whole(s.Broken) + " timed out", whole(s.Failed) + " panicked"}
	case ConnPool:
		facts = []string{count(s.Taken, "lease"), whole(s.Refused) + " refused or timed out", count(s.Broken, "failed loan"), count(s.Made, "dial"), count(s.Failed, "failed dial")}
	case ObjPool, BufPool:
		facts = []string{count(s.Taken, "Get"), whole(s.Made) + " missed", count(s.Done, "Put"), whole(s.Dropped) + " dropped"}
	}
	for _, t := range s.Timings {
		fact := t.Name + ": mean " + duration(t.Mean)
		if t.Tail > 0 {
			fact += ", 99% within " + duration(t.Tail)
		}
		facts = append(facts, fact)
	}
	return facts
}

// A measure returns a chart's value at the end of a step, or NaN if it has
// none.
type measure func(step history) float64

func doneRate(step history) float64  { return perSecond(step, step.change().Done) }
func takenRate(step history) float64 { return perSecond(step, step.change().Taken) }
func lossRate(step history) float64  { return perSecond(step, step.change().lost()) }
func failureRate(step history) float64 {
	return perSecond(step, step.change().lost()+step.change().Broken)
}

func perSecond(step history, n int64) float64 {
	if step.span() == 0 {
		return math.NaN()
	}
	return step.rate(n)
}

func hitRate(step history) float64 {
	c := step.change()
	if c.Taken == 0 {
		return math.NaN()
	}
	return 100 - share(c.Made, c.Taken)
}

// utilisation charts Busy as a share of the limit, or under the given title as
// it is if there is no limit.
func (h history) utilisation(title string) Chart {
	now := h.now()
	if now.Limit == math.MaxInt {
		c := h.chart(title, number, func(step history) float64 { return float64(step.now().Busy) })
		c.Now += ", no limit"
		return c
	}
	c := h.percentChart("Utilisation", func(step history) float64 { return share(step.now().Busy, step.now().Limit) })
	c.Now = whole(now.Busy) + " of " + whole(now.Limit)
	return c
}

func (h history) percentChart(title string, m measure) Chart {
	c := h.chart(title, func(x float64) string { return fmt.Sprintf("%.0f%%", x) }, m)
	c.Max, c.Top = 100, "100%"
	return c
}

func (h history) chart(title string, format func(float64) string, m measure) Chart {
	c := Chart{Title: title, Now: "–", Values: make([]*float64, len(h))}
	for i := range h {
		if x := math.Round(max(m(h.step(i)), 0)*100) / 100; !math.IsNaN(x) {
			c.Values[i], c.Max = &x, max(c.Max, x)
		}
	}
	if len(h) > 1 && c.Values[0] == nil {
		c.Values[0] = c.Values[1] // a rate holds from the start of its step, and a quiet pool has only one
	}
	if last := c.Values[len(h)-1]; last != nil {
		c.Now = format(*last)
	}
	c.Max = max(c.Max, 1)
	c.Top = format(c.Max)
	return c
}
