package present

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/basin/basin/lab/result"
)

// A Table is a grid of text, as wide as its header.
type Table struct {
	Header []string
	Rows   [][]string
}

type column[T any] struct {
	name string
	cell func(T) string
}

func tabulate[T any](rows []T, columns []column[T]) Table {
	t := Table{Rows: make([][]string, len(rows))}
	for _, c := range columns {
		t.Header = append(t.Header, c.name)
		for i, row := range rows {
			t.Rows[i] = append(t.Rows[i], c.cell(row))
		}
	}
	return t
}

// Arms returns a scenario's figures, one arm a row. It leaves out an arm that
// has none, and a figure that no arm has.
func Arms(s result.Scenario) Table {
	type arm = result.Arm
	var measured []arm
	for _, a := range s.Arms {
		if len(a.Trials) > 0 {
			measured = append(measured, a)
		}
	}
	columns := []column[arm]{
		{"arm", func(a arm) string { return a.Name }},
		{"ops/s", func(a arm) string { return Number(a.Summary.Throughput) }},
		{"p50", func(a arm) string { return latency(a.Summary.Latency.P50) }},
		{"p95", func(a arm) string { return latency(a.Summary.Latency.P95) }},
		{"p99", func(a arm) string { return latency(a.Summary.Latency.P99) }},
		{"errors", func(a arm) string { return Number(float64(a.Summary.Errors)) }},
		{"bytes/op", func(a arm) string { return Bytes(a.Summary.BytesPerOp) }},
		{"allocs/op", func(a arm) string { return Number(a.Summary.AllocsPerOp) }},
		{"GCs", func(a arm) string { return strconv.FormatInt(a.Summary.GCCycles, 10) }},
		{"GC pause", func(a arm) string { return latency(a.Summary.GCPause) }},
		{"CPU/op", func(a arm) string { return Nanoseconds(a.Summary.CPUPerOp) }},
		{"peak memory", func(a arm) string {
			return cmp.Or(when(a.Summary.PeakMemory == 0, none), Bytes(float64(a.Summary.PeakMemory)))
		}},
	}
	for _, m := range measuresIn(s) {
		if m.of == result.Own {
			columns = append(columns, column[arm]{m.name, func(a arm) string { return own(a.Summary.Own[m.name]) }})
		}
	}
	return tabulate(measured, slices.DeleteFunc(columns, func(c column[arm]) bool {
		return len(measured) > 0 && !slices.ContainsFunc(measured, func(a arm) bool { return c.cell(a) != none })
	}))
}

// Sentence gives the grounds for a comparison's verdict.
func Sentence(c result.Comparison) string {
	s := fmt.Sprintf("%s against %s", c.Arm, c.Against)
	if c.Ratio > 0 {
		s = fmt.Sprintf("%s has %s the throughput of %s", c.Arm, Times(c.Ratio), c.Against)
	}
	if i := c.Interval; i != nil {
		s += fmt.Sprintf(" (%.0f%% interval %s)", 100*i.Confidence, Interval(i))
	}
	if c.Reason == result.TooWide && c.Interval != nil {
		s += ", so it is " + bounds(c.Interval)
	} else if c.Reason != "" {
		s += "; " + c.Reason
	}
	return s
}

// Interval formats an interval of ratios, which may be nil.
func Interval(i *result.Interval) string {
	if i == nil {
		return "none"
	}
	return Times(i.Low) + " to " + Times(i.High)
}

func ratio(c result.Comparison) string {
	if c.Ratio == 0 {
		return none
	}
	return Times(c.Ratio)
}

// Main returns the comparison that gave a scenario its verdict.
func Main(s result.Scenario) result.Comparison {
	if len(s.Comparisons) == 0 {
		return result.Comparison{Verdict: s.Verdict}
	}
	return s.Comparisons[0]
}

func compareHeadline(c *result.Compare) string {
	phrases := map[result.Verdict]string{
		result.Pays: "pays", result.Costs: "costs",
		result.NoDifference: "makes no difference", result.Inconclusive: "is inconclusive",
	}
	if len(c.Results) == 1 && len(Main(c.Results[0]).Changes) > 0 { // the gist has more to say
		phrases[result.NoDifference] += " to speed"
		phrases[result.Inconclusive] += " on speed"
	}
	switch len(c.Results) {
	case 0:
		return "No scenario was measured."
	case 1:
		return fmt.Sprintf("Pooling %s in %s.", phrases[c.Results[0].Verdict], c.Results[0].Name)
	}
	counts := make(map[result.Verdict]int)
	for _, s := range c.Results {
		counts[s.Verdict]++
	}
	var parts []string
	for _, v := range result.Verdicts {
		if counts[v] > 0 {
			parts = append(parts, fmt.Sprintf("%s in %d", phrases[v], counts[v]))
		}
	}
	parts[0] += fmt.Sprintf(" of %d scenarios", len(c.Results))
	return "Pooling " + join(parts...) + "."
}
