package turns

import (
	"cmp"
	"math"
	"time"

	"github.com/aclements/go-moremath/stats"

	"github.com/basin/basin/lab/result"
)

// summarize returns an arm's own figures. Each is the kind of mean that judges
// it, so that two arms' figures have the ratio that their comparison states.
func summarize(trials []result.Metrics) (sum result.Metrics) {
	if len(trials) == 0 {
		return sum
	}
	type m = result.Metrics
	sum = m{
		Throughput:  geoMean(trials, func(t m) float64 { return t.Throughput }),
		Elapsed:     mean(trials, func(t m) time.Duration { return t.Elapsed }),
		BytesPerOp:  mean(trials, bytesPerOp),
		AllocsPerOp: mean(trials, allocsPerOp),
		GCCycles:    int64(math.Round(mean(trials, func(t m) float64 { return float64(t.GCCycles) }))),
		GCPause:     mean(trials, func(t m) time.Duration { return t.GCPause }),
		GCTime:      mean(trials, func(t m) time.Duration { return t.GCTime }),
		CPUTime:     mean(trials, func(t m) time.Duration { return t.CPUTime }),
		CPUPerOp:    geoMean(trials, func(t m) float64 { return t.CPUPerOp }),
		PageFaults:  mean(trials, func(t m) float64 { return t.PageFaults }),
		HeapGoal:    mean(trials, func(t m) int64 { return t.HeapGoal }),
		PeakMemory:  mean(trials, func(t m) int64 { return t.PeakMemory }),
		Latency: result.Latency{
			Mean: geoMean(trials, func(t m) time.Duration { return t.Latency.Mean }),
			P50:  geoMean(trials, func(t m) time.Duration { return t.Latency.P50 }),
			P95:  geoMean(trials, func(t m) time.Duration { return t.Latency.P95 }),
			P99:  geoMean(trials, func(t m) time.Duration { return t.Latency.P99 }),
			Max:  geoMean(trials, func(t m) time.Duration { return t.Latency.Max }),
		},
	}
	if own := trials[0].Own; own != nil {
		sum.Own = make(map[string]float64)
		for unit := range own {
			sum.Own[unit] = mean(trials, func(t m) float64 { return t.Own[unit] })
		}
	}
	cold := 0
	for _, t := range trials {
		sum.Completed += t.Completed
		sum.Errors += t.Errors
		sum.FirstError = cmp.Or(sum.FirstError, t.FirstError)
		if t.Cold {
			cold++
		}
	}
	sum.Cold = 2*cold > len(trials) // fewer only widen the interval
	return sum
}

type number interface{ ~int64 | ~float64 }

func mean[T number](trials []result.Metrics, field func(result.Metrics) T) T {
	var values []float64
	for _, t := range trials {
		values = append(values, float64(field(t)))
	}
	return T(stats.Mean(values))
}

// geoMean leaves out the trials that lack the figure, and is 0 if all do.
func geoMean[T number](trials []result.Metrics, field func(result.Metrics) T) T {
	var values []float64
	for _, t := range trials {
		if v := field(t); v > 0 {
			values = append(values, float64(v))
		}
	}
	if values == nil {
		return 0
	}
	return T(stats.GeoMean(values))
}
