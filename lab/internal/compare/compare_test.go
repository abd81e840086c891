package compare

import (
	"strings"
	"testing"
	"time"

	"github.com/basin/basin/lab/result"
)

func TestWarningsNameWhatToChange(t *testing.T) {
	for want, tt := range map[string]struct {
		trial  result.Metrics
		reason string
		set    result.Settings
	}{
		"":                   {},
		"--live-heap":        {trial: result.Metrics{GCCycles: 500, Elapsed: time.Second}},
		"raise --duration":   {trial: result.Metrics{BytesPerOp: 1e3, Throughput: 1e6}},
		"1 of 10 operations": {trial: result.Metrics{Completed: 9, Errors: 1}},
		"more --trials":      {reason: result.TooWide},
		"a larger --budget":  {reason: result.TooWide, set: result.Settings{Budget: time.Second}},
	} {
		list := warnings(&result.File{Settings: tt.set, Compare: &result.Compare{Results: []result.Scenario{{
			Comparisons: []result.Comparison{{Reason: tt.reason}},
			Arms:        []result.Arm{{Summary: tt.trial, Trials: []result.Metrics{tt.trial}}},
		}}}})
		if len(list) != min(len(want), 1) || !strings.Contains(strings.Join(list, ""), want) {
			t.Errorf("warnings = %q, want one with %q", list, want)
		}
	}
}
