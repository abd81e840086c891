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
		"same":                  change(result.Same, 1, 1),
		"same within 3%":        change(result.Same, 0.975, 1.01),
		"unclear, -20% to +31%": change(result.Unclear, 0.8, 1.31),
		"unclear":               {Direction: result.Unclear, To: 1},
		"up from none":          {Direction: result.Higher, To: 1},
		"none seen":             {Direction: result.Same},
		"-":                     nil,
	} {
		if got := Change(c); got != want {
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
	if !strings.Contains(full, "ops/s") || !strings.Contains(full, "allocation: down 100% (from 1.05 KiB to 0 B an operation)") {
		t.Errorf("the full text is:\n%s", full)
	}
}
