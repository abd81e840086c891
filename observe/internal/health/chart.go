package health

import (
	"fmt"
	"math"
	"time"
)

// A Chart shows one quantity over time. Each value holds since the one before.
type Chart struct {
	Title  string
	Now    string     // the latest value
	Max    float64    // the top of the scale
	Top    string     // the same, in words
	Values []*float64 // nil where there is none
}

// A timeline is a history cut into the steps that a chart draws.
type timeline []mark

// A mark is the end of a step. The step is nil if nobody watched it.
type mark struct {
	at   time.Duration
	step history
}

// timeline returns the steps of h. None reaches back over a gap, for a rate that
// was spread over one would draw trouble where there may have been none.
func (h history) timeline() timeline {
	t, start := make(timeline, 0, len(h)), 0
	for i, p := range h {
		if p.afterGap && i > 0 {
			t, start = append(t, mark{at: p.at}), i
		}
		t = append(t, mark{p.at, h[start:].step(i - start)})
	}
	return t
}

// A measure returns a chart's value at the end of a step, or NaN if it has
// none.
type measure func(step history) float64

func busy(step history) float64    { return float64(step.now().Busy) }
func backlog(step history) float64 { return float64(step.now().Backlog) }
func kept(step history) float64    { return float64(step.now().Kept) }

var (
	doneRate    = rateOf(func(c Sample) int64 { return c.Done })
	takenRate   = rateOf(func(c Sample) int64 { return c.Taken })
	madeRate    = rateOf(func(c Sample) int64 { return c.Made })
	waitRate    = rateOf(func(c Sample) int64 { return c.Waits })
	lossRate    = rateOf(Sample.lost)
	failureRate = rateOf(func(c Sample) int64 { return c.lost() + c.Broken })
	errorRate   = rateOf(func(c Sample) int64 { return c.Erred + c.Broken + c.Failed })
)

func rateOf(events func(change Sample) int64) measure {
	return func(step history) float64 {
		if step.span() == 0 {
			return math.NaN()
		}
		return step.rate(events(step.change()))
	}
}

func hitRate(step history) float64 {
	c := step.change()
	if c.Taken == 0 {
		return math.NaN()
	}
	return 100 - share(c.Made, c.Taken)
}

func batchSize(step history) float64 {
	c := step.change()
	if c.Made == 0 {
		return math.NaN()
	}
	return float64(c.Done) / float64(c.Made)
}

// utilisation charts Busy as a share of the limit, or under the given title as
// it is if there is no limit.
func (t timeline) utilisation(title string) Chart {
	now := t[len(t)-1].step.now()
	if now.Limit == math.MaxInt {
		c := t.chart(title, number, busy)
		c.Now += ", no limit"
		return c
	}
	c := t.percentChart("Utilisation", func(step history) float64 { return share(step.now().Busy, step.now().Limit) })
	c.Now = whole(now.Busy) + " of " + whole(now.Limit)
	return c
}

func (t timeline) percentChart(title string, m measure) Chart {
	c := t.chart(title, func(x float64) string { return fmt.Sprintf("%.0f%%", x) }, m)
	c.Max, c.Top = 100, "100%"
	return c
}

func (t timeline) chart(title string, format func(float64) string, m measure) Chart {
	c, values := Chart{Title: title, Now: "–", Values: make([]*float64, len(t))}, make([]float64, len(t))
	for i, mark := range t {
		if mark.step == nil {
			continue
		}
		if x := math.Round(max(m(mark.step), 0)*100) / 100; !math.IsNaN(x) {
			values[i] = x
			c.Values[i], c.Max = &values[i], max(c.Max, x)
		}
	}
	if len(t) > 1 && c.Values[0] == nil {
		c.Values[0] = c.Values[1] // a rate holds from the start of its step, and a quiet pool has only one
	}
	if last := c.Values[len(t)-1]; last != nil {
		c.Now = format(*last)
	}
	c.Max = max(c.Max, 1)
	c.Top = format(c.Max)
	return c
}
