package compare

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"golang.org/x/perf/benchmath"

	"github.com/basin/basin/internal/tool/lab/result"
)

const (
	// alpha is stricter than the usual 0.05, at which one run in three of nine
	// scenarios would find a winner by chance.
	alpha = 0.01
	// minTrials is the fewest a side with which the test can reach alpha.
	minTrials = 5
	// margin is how far from 1 the interval must stay for there to be a winner.
	// Code layout alone moves a benchmark by about as much.
	margin = 1.02
	// negligible is how near to 1 it must stay for there to be no difference.
	negligible = 1.05
	// maxErrors is the share of failed operations that spoils a comparison.
	maxErrors = 0.01
)

const tooWide = "the interval is too wide to tell"

// judge compares the throughput of two summarized arms.
func judge(arm, against result.Arm) result.Comparison {
	c := result.Comparison{Arm: arm.Name, Against: against.Name, Verdict: result.Inconclusive, P: 1}
	xs, ys := throughputs(arm), throughputs(against)
	var ratios []float64
	for _, x := range xs {
		for _, y := range ys {
			ratios = append(ratios, x/y)
		}
	}
	slices.Sort(ratios)
	if len(ratios) > 0 {
		c.Ratio = result.Ratio(arm.Summary.Throughput, against.Summary.Throughput)
		c.P = pValue(xs, ys, 1)
	}
	if n := min(len(xs), len(ys)); n < minTrials {
		c.Reason = fmt.Sprintf("a verdict needs at least %d trials a side, not %d", minTrials, n)
		return c
	}

	// The interval holds every factor that, applied to one side, leaves the test
	// unable to tell the two apart. The test's answer changes only at a ratio.
	const nudge = 1 + 1e-9
	half := len(ratios) / 2
	low := ratios[sort.Search(half, func(i int) bool { return pValue(xs, ys, ratios[i]*nudge) > alpha })]
	high := ratios[half+sort.Search(len(ratios)-half-1, func(i int) bool { return pValue(xs, ys, ratios[half+i]*nudge) <= alpha })]
	c.Interval = &result.Interval{Low: low, High: high, Confidence: 1 - alpha}

	switch {
	case errorShare(arm) > maxErrors || errorShare(against) > maxErrors:
		c.Reason = "too many operations failed"
	case low >= 1/negligible && high <= negligible:
		c.Verdict = result.NoDifference
	case low > margin:
		c.Verdict = result.Pays
	case high < 1/margin:
		c.Verdict = result.Costs
	default:
		c.Reason = tooWide
	}
	return c
}

// pValue tests xs against ys times factor, with the Mann-Whitney U test.
func pValue(xs, ys []float64, factor float64) float64 {
	scaled := make([]float64, len(ys))
	for i, y := range ys {
		scaled[i] = y * factor
	}
	thresholds := &benchmath.Thresholds{CompareAlpha: alpha}
	p := benchmath.AssumeNothing.Compare(benchmath.NewSample(xs, thresholds), benchmath.NewSample(scaled, thresholds)).P
	return min(p, 1)
}

func throughputs(a result.Arm) []float64 {
	var list []float64
	for _, t := range a.Trials {
		if t.Throughput > 0 {
			list = append(list, t.Throughput)
		}
	}
	return list
}

func errorShare(a result.Arm) float64 {
	return result.Ratio(float64(a.Summary.Errors), float64(a.Summary.Errors+a.Summary.Completed))
}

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
	slices.Sort(values)
	return median(values)
}

func median[T number](sorted []T) T {
	if len(sorted) == 0 {
		return 0
	}
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
