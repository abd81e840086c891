package report

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../result/testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestPageLeadsWithTheVerdictAndKeepsTextAsText(t *testing.T) {
	for name, headline := range map[string]string{"compare-v1.json": "<h1>Pooling pays in 1 of 3", "sweep-v1.json": "<h1>The knee is at 16"} {
		markup := strings.NewReplacer("no pool", "<marquee>", "buffer-1k", "<marquee>", "sleep 5ms", "<marquee>")
		f, err := result.Parse([]byte(markup.Replace(fixture(t, name))))
		if err != nil {
			t.Fatal(err)
		}
		f.Failures = []result.Failure{{Output: "<marquee>"}}
		data, err := HTML(f)
		if err != nil {
			t.Fatal(err)
		}
		top, _, _ := strings.Cut(string(data), "<figure")
		if !strings.Contains(top, headline) || !strings.Contains(top, "&lt;marquee&gt;") || strings.Contains(string(data), "<marquee>") {
			t.Errorf("%s: the verdict is not first, or markup got through", name)
		}
		if !strings.Contains(string(data), "Permission is hereby granted") {
			t.Errorf("%s: uPlot's licence is missing", name)
		}
	}
}

func TestPagePointsOutWhatMatters(t *testing.T) {
	render := func(name string) string {
		f, err := result.Parse([]byte(fixture(t, name)))
		if err != nil {
			t.Fatal(err)
		}
		f.Warnings = []string{"Do not quote this."}
		data, err := HTML(f)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	if page := render("sweep-v1.json"); strings.Count(page, `class="chosen"`) != 1 || !strings.Contains(page, `class="chosen"><td>16<`) {
		t.Error("the table does not mark the chosen size, and no other")
	}
	if top, _, ok := strings.Cut(render("turns-v1.json"), "What else changed"); !ok || !strings.Contains(top, "Do not quote this.") {
		t.Error("the warning does not follow the verdicts at once")
	}
}

func TestArmThatAlwaysFailedHasNoLatency(t *testing.T) {
	failed := result.Metrics{Errors: 10, CPUPerOp: 5}
	fine := result.Metrics{Completed: 10, Throughput: 10, Latency: result.Latency{P99: 7}}
	s := result.Scenario{Arms: []result.Arm{
		{Name: "fine", Summary: fine, Trials: []result.Metrics{fine}},
		{Name: "failed", Summary: failed, Trials: []result.Metrics{failed}},
	}}
	for _, c := range armCharts(s) {
		if drawn := len(c.Series) == 2; drawn != (c.Title == "Throughput") {
			t.Errorf("%s shows %d arms", c.Title, len(c.Series))
		}
	}
	table := present.Arms(s)
	if got := table.Rows[1][slices.Index(table.Header, "p99")]; got != "-" {
		t.Errorf("its p99 is %q", got)
	}
}

// Whatever file the reader accepts, every output can show.
func FuzzAcceptedFileRenders(f *testing.F) {
	for _, name := range []string{"faults-v1.json", "reject-v1.json", "unsteady-v1.json", "turns-v1.json"} {
		f.Add(fixture(f, name))
	}
	f.Add(`{"format":1,"results":[]}`)
	f.Add(`{"format":1,"points":[]}`)
	f.Add(`{"format":1,"results":[{"scenario":"a","verdict":"pays"}]}`)
	f.Add(`{"format":1,"results":[{"scenario":"a","verdict":"pays","comparisons":[{"verdict":"costs","ratio":1e308,"interval":{"low":1e-308}}],"arms":[{"trials":[{"completed":1}]}]}]}`)
	f.Add(`{"format":1,"knee":2,"points":[{"workers":4,"throughput":1},{"workers":2,"queue":3,"throughput":2}]}`)
	f.Add(`{"format":1,"recommended":{"workers":1},"meets_p99":true,"textbook":{},"points":[{"workers":1,"cpu_ns":-1,"elapsed_ns":1,"timeline":[{}],"trials":[{}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := result.Parse([]byte(text))
		if err != nil {
			return
		}
		if _, err := HTML(file); err != nil {
			t.Error(err)
		}
		if err := present.Benchfmt(io.Discard, file); err != nil || present.Text(file) == "" || present.Full(file) == "" {
			t.Errorf("no text, or %v", err)
		}
	})
}
