package turns

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"

	"github.com/basin/basin/lab/result"
)

// changes says what else differs between two arms. Each interval reaches t
// standard errors either way.
func changes(pairs []pair, t float64) []result.Change {
	// The runtime allocates a little for itself, as when it starts a thread. That
	// is under a byte for a quick operation, and under stray in a whole trial.
	const stray = 16 << 10
	xs, ys := columns(pairs, func(m result.Metrics) float64 { return math.Round(m.BytesPerOp) })
	allocation := amounts(result.Allocation, xs, ys, 0, 0, t)
	xs, ys = columns(pairs, func(m result.Metrics) float64 { return m.BytesPerOp * attempts(m) })
	if allocation.Direction == result.Unclear && max(slices.Max(xs), slices.Max(ys)) < stray {
		allocation.Direction, allocation.Interval = result.Same, nil
	}
	list := []result.Change{allocation}

	// An arm may see few collections or none, and that is no proof of how few it
	// would see in time. So its figure is never surer than one collection allows.
	var collections, spent float64
	for _, p := range pairs {
		collections += float64(p.arm.GCCycles + p.against.GCCycles)
		spent += float64(p.arm.GCTime + p.against.GCTime)
	}
	xs, ys = columns(pairs, attempts)
	n := float64(len(pairs))
	oneX, oneY := 1/(n*stats.Mean(xs)), 1/(n*stats.Mean(ys))
	xs, ys = columns(pairs, func(m result.Metrics) float64 { return float64(m.GCCycles) / attempts(m) })
	list = append(list, amounts(result.Collections, xs, ys, oneX, oneY, t))
	each := result.Ratio(spent, collections)
	xs, ys = columns(pairs, func(m result.Metrics) float64 { return float64(m.GCTime) / attempts(m) })
	list = append(list, amounts(result.CollectorTime, xs, ys, each*oneX, each*oneY, t))

	// A stall multiplies a trial's p99, so it is judged by its logarithm.
	xs, ys = columns(pairs, func(m result.Metrics) float64 { return float64(m.Latency.P99) })
	if slices.Min(xs) > 0 && slices.Min(ys) > 0 {
		mean, spread := logRatio(xs, ys)
		i := interval(math.Exp(mean-t*spread), math.Exp(mean+t*spread))
		list = append(list, result.Change{Of: result.P99, Direction: direction(i), From: stats.GeoMean(ys), To: stats.GeoMean(xs), Interval: i})
	}
	return list
}

// amounts compares the means of paired figures that may be zero. The grains are
// the least by which each mean could have differed, if it is a count.
//
// The interval is Fieller's: every r for which x - r×y could have a mean of zero.
// It has no upper end, and is left out, if the mean of y could itself be zero.
func amounts(of result.Measure, xs, ys []float64, grainX, grainY, t float64) result.Change {
	x, y := stats.Mean(xs), stats.Mean(ys)
	change := result.Change{Of: of, Direction: result.Unclear, From: y, To: x}
	if x == 0 && y == 0 {
		change.Direction = result.Same
		return change
	}
	// These are the variances and the covariance of the means, times t².
	xx, yy, xy := 2*t*t*grainX*grainX, 2*t*t*grainY*grainY, 0.0
	scale := t * t / float64(len(xs)*(len(xs)-1))
	for i := range xs {
		dx, dy := xs[i]-x, ys[i]-y
		xx, yy, xy = xx+scale*dx*dx, yy+scale*dy*dy, xy+scale*dx*dy
	}
	switch a, b, c := y*y-yy, x*y-xy, x*x-xx; {
	case a > 0:
		root := math.Sqrt(max(b*b-a*c, 0))
		change.Interval = interval(max(b-root, 0)/a, (b+root)/a)
		change.Direction = direction(change.Interval)
	case (x-y)*(x-y) <= xx+yy-2*xy:
	case x > y:
		change.Direction = result.Higher
	default:
		change.Direction = result.Lower
	}
	return change
}
