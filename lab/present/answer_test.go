package present

import (
	"strings"
	"testing"

	"github.com/basin/basin/lab/result"
)

func TestChangeSaysWhichWayAndHowFar(t *testing.T) {
	change := func(d result.Direction, low, high float64) *result.Change {
		return &result.Change{Direction: d, From: 1, To: low, Interval: &result.Interval{Low: low, High: high}}
	}
	for want, c := range map[string]*result.Change{
		"down 39% to 60%":       change(result.Lower, 0.405, 0.605),
		"down 100%":             change(result.Lower, 0, 0),
		"up 5% to 38%":          change(result.Higher, 1.055, 1.372),
		"up 2.50× to 4.00×":     change(result.Higher, 2.5, 4),
		"up 13.3×":              change(result.Higher, 13.31, 13.33),
		"same":                  change(result.Same, 1, 1),
		"same within 3%":        change(result.Same, 0.975, 1.01),
		"unclear, -20% to +31%": change(result.Unclear, 0.8, 1.31),
		"unclear":               {Direction: result.Unclear, To: 1},
		"up from none":          {Direction: result.Higher, To: 1},
		"none seen":             {Direction: result.Same},
		"-":                     nil,
	} {
		if got := trend(c); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCompareLeadsWithTheAnswerAndKeepsTheArmsForFull(t *testing.T) {
	f, err := result.Read("../result/testdata/turns-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	f.Results[0].Whole = "it must"
	short, full := Text(f), Full(f)
	if !strings.HasPrefix(short, Headline(f)) || strings.Count(short, "\n") > 24 || strings.Contains(short, "ops/s") {
		t.Errorf("the short text is:\n%s", short)
	}
	for _, want := range []string{"Basin / sync.Pool", "collector time", "down 100%", "whole trials, not in turns, because it must", "in turns of 5 ms"} {
		if !strings.Contains(short, want) || !strings.Contains(full, want) {
			t.Errorf("want %q in both:\n%s\n%s", want, short, full)
		}
	}
	if !strings.Contains(full, "ops/s") || !strings.Contains(full, "bytes: down 100% (from 1.05 KiB to 0 B an operation)") {
		t.Errorf("the full text is:\n%s", full)
	}
}

func TestFirstLineSaysHowFastAndHowLean(t *testing.T) {
	fewer := []result.Change{
		{Of: result.Allocation, Direction: result.Lower, From: 2048, To: 64},
		{Of: result.Allocations, Direction: result.Same, From: 1, To: 1},
		{Of: result.P99, Direction: result.Lower, From: 2, To: 1},
	}
	dials := []result.Change{{Of: result.Allocation, Direction: result.Same}, {Of: result.Own, Unit: "dials/op", Direction: result.Lower, From: 0.004}}
	open := func(low, high float64, changes []result.Change) result.Comparison {
		return result.Comparison{Verdict: result.Inconclusive, Reason: result.TooWide, Interval: &result.Interval{Low: low, High: high}, Changes: changes}
	}
	for want, comparisons := range map[string][]result.Comparison{
		"pays in X. It is 4.00× as fast, and is leaner, with bytes/op down from 2 KiB to 64 B.":                                               {{Verdict: result.Pays, Ratio: 4, Changes: fewer}},
		"is inconclusive on speed in X. It is at most 7% faster and at most 3% slower, and is leaner, with bytes/op down from 2 KiB to 64 B.": {open(0.97, 1.07, fewer)},
		"is inconclusive in X. It is at most 2.50× as fast and no slower.":                                                                    {open(1.01, 2.5, nil)},
		"makes no difference to speed in X. It is as fast, and allocates the same, with dials/op down from 0.004 to 0.":                       {{Verdict: result.NoDifference, Changes: dials}},
		"is inconclusive on speed in X. It is leaner, with bytes/op down from 2 KiB to 64 B.":                                                 {{Verdict: result.Inconclusive, Reason: result.NotSteady, Changes: fewer}},
		"is inconclusive in 3 of 3 scenarios. It takes bytes/op down in 2, and dials/op down in 1.":                                           {open(0.9, 1.1, fewer), open(0.9, 1.1, fewer), open(0.9, 1.1, dials)},
	} {
		f := &result.File{Compare: new(result.Compare)}
		for _, c := range comparisons {
			f.Results = append(f.Results, result.Scenario{Name: "X", Verdict: c.Verdict, Comparisons: []result.Comparison{c}})
		}
		if got, _, _ := strings.Cut(Text(f), "\n"); got != "Pooling "+want {
			t.Errorf("got  %s\nwant Pooling %s", got, want)
		}
	}
}

func TestArmsHaveOnlyTheFiguresThatWereMeasured(t *testing.T) {
	m := result.Metrics{Throughput: 1, GCCycles: 3, Own: map[string]float64{"dials/op": 2}}
	table := Arms(result.Scenario{
		Arms:        []result.Arm{{Summary: m, Trials: []result.Metrics{m}}},
		Comparisons: []result.Comparison{{Changes: []result.Change{{Of: result.Own, Unit: "dials/op"}}}},
	})
	if got := strings.Join(table.Header, ","); got != "arm,ops/s,errors,bytes/op,allocs/op,GCs,CPU/op,dials/op" {
		t.Errorf("the columns are %s", got)
	}
}
