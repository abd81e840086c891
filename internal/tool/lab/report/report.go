// Package report makes one offline HTML page of a result.
package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"math"
	"strings"

	"github.com/basin/basin/internal/tool/lab/present"
	"github.com/basin/basin/internal/tool/lab/result"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed charts.js
	chartsJS string

	//go:embed uplot/uPlot.iife.min.js
	uplotJS string
	//go:embed uplot/uPlot.min.css
	uplotCSS string
	//go:embed uplot/LICENSE
	uplotLicense string
)

// A page is what the template sees.
type page struct {
	*result.File
	Style      template.CSS
	Script     template.JS
	ScriptHash string
	License    string
}

// HTML returns the page. It loads nothing, and runs no script but its own.
func HTML(f *result.File) ([]byte, error) {
	t, err := template.New("page").Funcs(template.FuncMap{
		"headline": present.Headline, "warnings": present.Warnings, "method": present.Method,
		"findings": present.Findings, "config": present.Config, "points": present.Points,
		"arms": present.Arms, "main": present.Main, "sentence": present.Sentence,
		"interval": present.Interval, "times": present.Times, "size": present.Size, "duration": present.Duration,
		"armCharts": armCharts, "sweepSections": sweepSections, "ratioAxis": newRatioAxis,
		"slug": func(v result.Verdict) string { return present.Slug(string(v)) },
		"json": func(c chart) (string, error) {
			data, err := json.Marshal(c)
			return string(data), err
		},
	}).Parse(pageHTML)
	if err != nil {
		return nil, err
	}
	// A browser hashes a script with its line ends normalized.
	script := strings.ReplaceAll(uplotJS+chartsJS, "\r\n", "\n")
	hash := sha256.Sum256([]byte(script))
	var b bytes.Buffer
	err = t.Execute(&b, page{
		File:       f,
		Style:      template.CSS(uplotCSS + pageCSS),
		Script:     template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		License:    uplotLicense,
	})
	return b.Bytes(), err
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
