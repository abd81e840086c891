package present

import (
	"strings"
	"testing"

	"github.com/basin/basin/lab/result"
)

func auditOf(t *testing.T, fields string) string {
	t.Helper()
	f, err := result.Parse([]byte(`{"format": 1, "ran": "the tests of .", ` + fields + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return Text(f)
}

func TestAuditLeadsWithEveryChangeAndIsShortAboutTheRest(t *testing.T) {
	sound := strings.Repeat(`, {"position": "b.go:1", "kind": "sql", "advice": "keep it"}`, 10)
	text := auditOf(t, `"pools": [{"name": "p", "advice": "make it once"}],
		"goroutines": [{"position": "g.go:1", "finding": "unbounded", "advice": "bound these"}],
		"connections": [{"position": "a.go:1", "kind": "http", "finding": "waits", "advice": "raise it",
			"also": [{"finding": "idle-limit", "advice": "keep more"}]}`+sound+`]`)
	changes, rest, _ := strings.Cut(text, "need no change")
	for _, want := range []string{"4 things to change", "raise it", "keep more", "bound these", "make it once"} {
		if !strings.Contains(changes, want) {
			t.Errorf("the changes lack %q:\n%s", want, text)
		}
	}
	if strings.Count(rest, "b.go:1") != 3 || !strings.Contains(rest, "7 quieter lines") {
		t.Errorf("want 3 sound lines and a count of the rest:\n%s", text)
	}
}

func TestAuditFromBeforeConnectionsClaimsNothingOfThem(t *testing.T) {
	if text := auditOf(t, `"pools": []`); text != "This run used no sync.Pool of yours.\n" {
		t.Errorf("got %q", text)
	}
}

func TestAnUnsteadyTimingHasNoRatioButANextStep(t *testing.T) {
	for reason, timeHelps := range map[string]bool{result.NotSteady: true, result.TinyHeap: false} {
		text := auditOf(t, `"pools": [{"name": "p", "advice": "keep it", "verdict": "inconclusive", "benchmarks":
			[{"benchmark": "B", "verdict": "inconclusive", "reason": "`+reason+`"}]}]`)
		if strings.Contains(text, "×") || strings.Contains(text, "raise --budget") != timeHelps {
			t.Errorf("got:\n%s", text)
		}
	}
}
