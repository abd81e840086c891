package report

import (
	"html/template"
	"math"

	"github.com/basin/basin/internal/tool/lab/present"
	"github.com/basin/basin/internal/tool/lab/result"
)

// compareFuncs are the functions that only compare.html calls.
var compareFuncs = template.FuncMap{
	"arms": present.Arms, "main": present.Main, "sentence": present.Sentence,
	"interval": present.Interval, "times": present.Times, "armCharts": armCharts, "ratioAxis": newRatioAxis,
	"slug": func(v result.Verdict) string { return present.Slug(string(v)) },
}

// armCharts sets a scenario's arms side by side.
func armCharts(s result.Scenario) []chart {
	var charts []chart
	add := func(title, note, unit string, field func(result.Metrics) float64) {
		c := chart{Title: title, Note: note, Unit: unit}
		for _, arm := range s.Arms {
			bar := series{Label: arm.Name, Values: []*float64{new(field(arm.Summary))}}
			for _, m := range arm.Trials {
				bar.Trials = append(bar.Trials, field(m))
			}
			if len(bar.Trials) > 0 {
				c.Series = append(c.Series, bar)
			}
		}
		if len(c.Series) > 0 {
			charts = append(charts, c)
		}
	}
	add("Throughput", "a second", "", func(m result.Metrics) float64 { return m.Throughput })
	add("Latency", "p99", "ns", func(m result.Metrics) float64 { return float64(m.Latency.P99) })
	add("CPU", "an operation", "ns", func(m result.Metrics) float64 { return m.CPUPerOp })
	add("Memory", "allocated an operation", "bytes", func(m result.Metrics) float64 { return m.BytesPerOp })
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
