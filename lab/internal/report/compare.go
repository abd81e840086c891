package report

import (
	"html/template"
	"math"

	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

// compareFuncs are the functions that only compare.html calls.
var compareFuncs = template.FuncMap{
	"arms": present.Arms, "main": present.Main, "sentence": present.Sentence,
	"interval": present.Interval, "times": present.Times, "armCharts": armCharts, "ratioAxis": newRatioAxis,
	"mainChanges": present.MainChanges, "changes": present.Changes, "notes": present.Notes,
	"slug": func(v result.Verdict) string { return present.Slug(string(v)) },
}

// armCharts sets a scenario's arms side by side.
func armCharts(s result.Scenario) []chart {
	var charts []chart
	add := func(title, note, unit string, known func(result.Metrics) bool, field func(result.Metrics) float64) {
		c := chart{Title: title, Note: note, Unit: unit}
		for _, arm := range s.Arms {
			bar := series{Label: arm.Name, Values: []*float64{new(field(arm.Summary))}}
			for _, m := range arm.Trials {
				if known(m) {
					bar.Trials = append(bar.Trials, field(m))
				}
			}
			if len(bar.Trials) > 0 && known(arm.Summary) {
				c.Series = append(c.Series, bar)
			}
		}
		if len(c.Series) > 0 {
			charts = append(charts, c)
		}
	}
	// An arm whose operations all failed has no latency, and no cost to compare.
	type m = result.Metrics
	always, worked, timed := func(m) bool { return true }, func(t m) bool { return t.Completed > 0 }, func(t m) bool { return t.Latency.P99 > 0 }
	add("Throughput", "a second", "", always, func(t m) float64 { return t.Throughput })
	add("Latency", "p99", "ns", timed, func(t m) float64 { return float64(t.Latency.P99) })
	add("CPU", "an operation", "ns", worked, func(t m) float64 { return t.CPUPerOp })
	add("Memory", "allocated an operation", "bytes", worked, func(t m) float64 { return t.BytesPerOp })
	return charts
}

// A ratioAxis is a logarithmic scale that holds 1 and every verdict's interval.
type ratioAxis struct{ low, high float64 }

func newRatioAxis(results []result.Scenario) ratioAxis {
	a := ratioAxis{low: 1 / 1.25, high: 1.25}
	for _, s := range results {
		c := present.Main(s)
		ratios := []float64{c.Ratio}
		if c.Interval != nil {
			ratios = append(ratios, c.Interval.Low, c.Interval.High)
		}
		for _, r := range ratios {
			if r > 0 {
				a.low, a.high = min(a.low, r), max(a.high, r)
			}
		}
	}
	return a
}

// At returns where a ratio lies, in percent of the width.
func (a ratioAxis) At(ratio float64) float64 {
	share := math.Log(min(max(ratio, a.low), a.high)/a.low) / math.Log(a.high/a.low)
	return math.Round(30+940*share) / 10
}
