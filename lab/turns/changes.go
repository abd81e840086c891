package turns

import (
	"maps"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"

	"github.com/basin/basin/lab/result"
)

// leanness says how two arms differ in what they allocate, and in the work's own
// metrics. These do not depend on a steady speed.
func leanness(pairs []pair, look Look) []result.Change {
	t := look.critical(len(pairs))
	// The runtime allocates a little for itself, as when it starts a thread. That
	// rounds to nothing for a quick operation, and is under stray in a whole trial.
	allocation := func(of result.Measure, field func(result.Metrics) float64, stray float64) result.Change {
		xs, ys := columns(pairs, field)
		change := amounts(of, xs, ys, 0, 0, t)
		xs, ys = columns(pairs, func(m result.Metrics) float64 { return field(m) * attempts(m) })
		if change.Direction == result.Unclear && max(slices.Max(xs), slices.Max(ys)) < stray {
			change.Direction, change.Interval = result.Same, nil
		}
		return change
	}
	list := []result.Change{allocation(result.Allocation, bytesPerOp, 16<<10), allocation(result.Allocations, allocsPerOp, 100)}

	for _, unit := range slices.Sorted(maps.Keys(pairs[0].arm.Own)) {
		has := func(m result.Metrics) bool { _, ok := m.Own[unit]; return ok }
		if !slices.ContainsFunc(pairs, func(p pair) bool { return !has(p.arm) || !has(p.against) }) {
			xs, ys := columns(pairs, func(m result.Metrics) float64 { return m.Own[unit] })
			change := amounts(result.Own, xs, ys, 0, 0, t)
			change.Unit = unit
			list = append(list, change)
		}
	}
	return list
}

func bytesPerOp(m result.Metrics) float64  { return math.Round(m.BytesPerOp) }
func allocsPerOp(m result.Metrics) float64 { return math.Round(100*m.AllocsPerOp) / 100 }

// timings says how two arms differ in their collections and their latency.
func timings(pairs []pair, look Look) (list []result.Change) {
	t := look.critical(len(pairs))
	// An arm may see few collections or none, and that is no proof of how few it
	// would see in time. So its figure is never surer than one collection allows.
	var collections, spent float64
	for _, p := range pairs {
		collections += float64(p.arm.GCCycles + p.against.GCCycles)
		spent += float64(p.arm.GCTime + p.against.GCTime)
	}
	xs, ys := columns(pairs, attempts)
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
		_, i := look.Ratio(xs, ys)
		list = append(list, result.Change{Of: result.P99, Direction: direction(i), From: stats.GeoMean(ys), To: stats.GeoMean(xs), Interval: i})
	}
	return list
}

// amounts compares the means of paired figures that may be zero. The grains are
// the least by which each mean could have differed, if it is a count.
//
// The interval is Fieller's: every r for which x - r×y could have a mean of zero.
// It reaches t standard errors either way. It is left out if the mean of y could
// itself be zero, or either is negative.
func amounts(of result.Measure, xs, ys []float64, grainX, grainY, t float64) result.Change {
	x, y := stats.Mean(xs), stats.Mean(ys)
	change := result.Change{Of: of, Direction: result.Unclear, From: y, To: x}
	if x <= 0 && slices.Equal(xs, ys) {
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
	case a > 0 && x >= 0 && y > 0:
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
