package turns

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"

	"github.com/basin/basin/lab/result"
)

const (
	// alpha is the chance that an interval misses the truth. At the usual 0.05,
	// one run in three of nine scenarios would have such an interval.
	alpha = 0.01
	// minTrials is the fewest that give an interval.
	minTrials = 5
	// margin is how far from 1 the interval must stay for there to be a winner.
	// Code layout alone moves a benchmark by about as much.
	margin = 1.02
	// negligible is how near to 1 it must stay for there to be no difference.
	negligible = 1.05
	// maxErrors is the share of failed operations that spoils a comparison.
	maxErrors = 0.01
)

// A contest may stop early only after these numbers of trials. Each look is
// another chance to be wrong, so they share half of alpha, and the look at the
// end of the budget has the other half. The chance that any of the intervals
// misses is then at most alpha, whichever one is reported.
var (
	earlyLooks = []int{minTrials, 8, 12, 18, 27, 40, 60}
	earlyRisk  = lastRisk / float64(len(earlyLooks))
)

const lastRisk = alpha / 2

// A Look is a contest's trials so far. Its intervals allow for the other looks
// that the contest takes, so that each misses the truth in at most 1 run of 100.
type Look struct {
	Arms []result.Arm
	Risk float64 // of any one interval
}

// Mean returns the mean of one figure from each trial, and Student's interval
// for it. That is nil if there are too few.
func (l Look) Mean(xs []float64) (float64, *result.Interval) {
	mean := stats.Mean(xs)
	if len(xs) < minTrials {
		return mean, nil
	}
	reach := l.critical(len(xs)) * standardError(xs)
	return mean, interval(mean-reach, mean+reach)
}

// Ratio is like Mean, for the geometric mean of the ratios of two positive
// figures. As it looks only at ratios, it does not matter which is the noisier.
func (l Look) Ratio(xs, ys []float64) (float64, *result.Interval) {
	mean, i := l.Mean(logRatios(xs, ys))
	if i != nil {
		i = interval(math.Exp(i.Low), math.Exp(i.High))
	}
	return math.Exp(mean), i
}

// critical returns how many standard errors an interval from n trials reaches.
func (l Look) critical(n int) float64 {
	return stats.InvCDF(stats.TDist{V: float64(n - 1)})(1 - l.Risk/2)
}

// judge compares two arms, trial by trial. Each of its intervals misses the truth
// with at most that risk.
func judge(arm, against result.Arm, risk float64) result.Comparison {
	look := Look{Risk: risk}
	c := result.Comparison{Arm: arm.Name, Against: against.Name, Verdict: result.Inconclusive, P: 1}
	var pairs []pair
	for i, x := range arm.Trials[:min(len(arm.Trials), len(against.Trials))] {
		if y := against.Trials[i]; x.Throughput > 0 && y.Throughput > 0 {
			pairs = append(pairs, pair{x, y})
		}
	}
	sound := errorShare(arm) <= maxErrors && errorShare(against) <= maxErrors
	if sound && len(pairs) >= minTrials {
		c.Changes = leanness(pairs, look)
	}
	if c.Reason = cmp.Or(unsteady(against), unsteady(arm)); c.Reason != "" {
		return c
	}
	xs, ys := columns(pairs, func(m result.Metrics) float64 { return m.Throughput })
	if len(pairs) > 0 {
		c.Ratio, c.Interval = look.Ratio(xs, ys)
	}
	if c.Interval == nil {
		c.Reason = fmt.Sprintf("a verdict needs at least %d trials, not %d", minTrials, len(pairs))
		return c
	}

	if logs := logRatios(xs, ys); stats.Mean(logs) != 0 {
		c.P = 2 * stats.TDist{V: float64(len(pairs) - 1)}.CDF(-math.Abs(stats.Mean(logs)/standardError(logs)))
	}
	switch d := direction(c.Interval); {
	case !sound:
		c.Reason = "too many operations failed"
		return c
	case d == result.Same:
		c.Verdict = result.NoDifference
	case d == result.Higher:
		c.Verdict = result.Pays
	case d == result.Lower:
		c.Verdict = result.Costs
	default:
		c.Reason = result.TooWide
	}
	c.Changes = append(c.Changes, timings(pairs, look)...)
	return c
}

// unsteady returns the reason why an arm has no speed worth quoting, or "".
//
// Go gives free pages back to the system, except from any 4 MiB of its heap that
// were nearly full. So where a tiny heap happens to lie decides whether its pages
// are faulted in again after each collection. One benchmark was seen to take 65 µs
// in some processes and 300 µs in others, also under "go test".
func unsteady(arm result.Arm) string {
	const (
		manyFaults      = 60_000 // a second: at 4 µs each, a quarter of the time
		manyCollections = 100    // a second: with fewer, the faults have another cause
		tinyHeap        = 16 << 20
	)
	switch m := arm.Summary; {
	case m.Cold:
		return result.NotSteady
	case m.HeapGoal < tinyHeap && m.PageFaults > manyFaults && float64(m.GCCycles) > manyCollections*m.Elapsed.Seconds():
		return result.TinyHeap
	}
	return ""
}

// rough reports whether a comparison is worth a few more trials even if its
// verdict is clear: its interval is too wide to quote, or allocation has changed
// and it is unclear whether the collector's time has.
func rough(c result.Comparison) bool {
	is := func(of result.Measure, directions ...result.Direction) bool {
		return slices.ContainsFunc(c.Changes, func(c result.Change) bool { return c.Of == of && slices.Contains(directions, c.Direction) })
	}
	return c.Reason == "" && c.Interval.High > 1.5*c.Interval.Low ||
		is(result.Allocation, result.Lower, result.Higher) && is(result.CollectorTime, result.Unclear)
}

// A pair is two arms' figures from one trial.
type pair struct{ arm, against result.Metrics }

func columns(pairs []pair, field func(result.Metrics) float64) (xs, ys []float64) {
	for _, p := range pairs {
		xs, ys = append(xs, field(p.arm)), append(ys, field(p.against))
	}
	return xs, ys
}

func logRatios(xs, ys []float64) []float64 {
	logs := make([]float64, len(xs))
	for i, x := range xs {
		logs[i] = math.Log(x / ys[i])
	}
	return logs
}

func standardError(xs []float64) float64 { return stats.StdDev(xs) / math.Sqrt(float64(len(xs))) }

func interval(low, high float64) *result.Interval {
	return &result.Interval{Low: low, High: min(high, math.MaxFloat64), Confidence: 1 - alpha}
}

func direction(i *result.Interval) result.Direction {
	switch {
	case i.Low >= 1/negligible && i.High <= negligible:
		return result.Same
	case i.Low > margin:
		return result.Higher
	case i.High < 1/margin:
		return result.Lower
	}
	return result.Unclear
}

func errorShare(a result.Arm) float64 {
	var errors, all float64
	for _, m := range a.Trials {
		errors, all = errors+float64(m.Errors), all+attempts(m)
	}
	return result.Ratio(errors, all)
}

func attempts(m result.Metrics) float64 { return float64(m.Completed + m.Errors) }
