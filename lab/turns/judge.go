package turns

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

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

// judge compares two arms, trial by trial. Each of its intervals misses the truth
// with at most that risk.
//
// The interval is Student's, for the mean logarithm of the trials' ratios. As it
// looks only at the ratios, it does not matter which arm is the noisier.
func judge(arm, against result.Arm, risk float64) result.Comparison {
	c := result.Comparison{Arm: arm.Name, Against: against.Name, Verdict: result.Inconclusive, P: 1}
	var pairs []pair
	for i, x := range arm.Trials[:min(len(arm.Trials), len(against.Trials))] {
		if y := against.Trials[i]; x.Throughput > 0 && y.Throughput > 0 {
			pairs = append(pairs, pair{x, y})
		}
	}
	xs, ys := columns(pairs, func(m result.Metrics) float64 { return m.Throughput })
	mean, spread := logRatio(xs, ys)
	if len(pairs) > 0 {
		c.Ratio = math.Exp(mean)
	}
	if len(pairs) < minTrials {
		c.Reason = fmt.Sprintf("a verdict needs at least %d trials, not %d", minTrials, len(pairs))
		return c
	}

	student := stats.TDist{V: float64(len(pairs) - 1)}
	t := stats.InvCDF(student)(1 - risk/2)
	c.Interval = interval(math.Exp(mean-t*spread), math.Exp(mean+t*spread))
	if mean != 0 {
		c.P = 2 * student.CDF(-math.Abs(mean/spread))
	}
	switch d := direction(c.Interval); {
	case errorShare(arm) > maxErrors || errorShare(against) > maxErrors:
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
	c.Changes = changes(pairs, t)
	return c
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

// logRatio returns the mean of log(x/y), and its standard error.
func logRatio(xs, ys []float64) (mean, spread float64) {
	logs := make([]float64, len(xs))
	for i, x := range xs {
		logs[i] = math.Log(x / ys[i])
	}
	return stats.Mean(logs), stats.StdDev(logs) / math.Sqrt(float64(len(logs)))
}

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

// summarize returns the trials' medians, with their total counts.
func summarize(trials []result.Metrics) result.Metrics {
	type m = result.Metrics
	sum := m{
		Throughput:  medianOf(trials, func(t m) float64 { return t.Throughput }),
		Elapsed:     medianOf(trials, func(t m) time.Duration { return t.Elapsed }),
		BytesPerOp:  medianOf(trials, func(t m) float64 { return t.BytesPerOp }),
		AllocsPerOp: medianOf(trials, func(t m) float64 { return t.AllocsPerOp }),
		GCCycles:    medianOf(trials, func(t m) int64 { return t.GCCycles }),
		GCPause:     medianOf(trials, func(t m) time.Duration { return t.GCPause }),
		GCTime:      medianOf(trials, func(t m) time.Duration { return t.GCTime }),
		CPUTime:     medianOf(trials, func(t m) time.Duration { return t.CPUTime }),
		CPUPerOp:    medianOf(trials, func(t m) float64 { return t.CPUPerOp }),
		PeakMemory:  medianOf(trials, func(t m) int64 { return t.PeakMemory }),
		Latency: result.Latency{
			Mean: medianOf(trials, func(t m) time.Duration { return t.Latency.Mean }),
			P50:  medianOf(trials, func(t m) time.Duration { return t.Latency.P50 }),
			P95:  medianOf(trials, func(t m) time.Duration { return t.Latency.P95 }),
			P99:  medianOf(trials, func(t m) time.Duration { return t.Latency.P99 }),
			Max:  medianOf(trials, func(t m) time.Duration { return t.Latency.Max }),
		},
	}
	for _, t := range trials {
		sum.Completed += t.Completed
		sum.Errors += t.Errors
		sum.FirstError = cmp.Or(sum.FirstError, t.FirstError)
	}
	return sum
}

type number interface{ ~int64 | ~float64 }

func medianOf[T number](trials []result.Metrics, field func(result.Metrics) T) T {
	values := make([]T, len(trials))
	for i, t := range trials {
		values[i] = field(t)
	}
	return median(values)
}

func median[T number](values []T) T {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
