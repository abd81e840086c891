package command

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/internal/compare"
	"github.com/basin/basin/lab/internal/trial"
	"github.com/basin/basin/lab/result"
)

func nothing(context.Context) error { return nil }

func experiment() trial.Experiment {
	return trial.Experiment{Scenarios: []trial.Scenario{{
		Name: "demo", About: "a demonstration",
		Arms: []trial.Work{{Name: "no pool", Op: nothing}, {Name: "Basin", Op: nothing}},
	}}}
}

type outcome struct {
	status         int
	stdout, stderr string
	specs          []trial.Spec
}

// run runs a command line with made-up trials, in which Basin is twice as fast
// and workers help up to eight.
func run(e trial.Experiment, args string) (o outcome) {
	runner := func(_ context.Context, s trial.Spec) (r result.Run, _ *result.Failure) {
		o.specs = append(o.specs, s)
		r.Completed, r.Throughput = 100, 1000+float64(len(o.specs))
		r.Little.Holds = true
		r.Throughput *= float64(min(s.Point.Load.Workers, 8))
		return r, nil
	}
	measure := func(_ context.Context, p compare.Plan, f *result.File) {
		o.specs = append(o.specs, trial.Spec{})
		s := result.Scenario{Name: p.Scenarios[0].Name, Verdict: result.Pays}
		for i, w := range p.Scenarios[0].Arms {
			m := result.Metrics{Completed: 100, Throughput: 1000 * float64(i+1)}
			s.Arms = append(s.Arms, result.Arm{Name: w.Name, Summary: m, Trials: slices.Repeat([]result.Metrics{m}, f.Settings.Trials)})
		}
		s.Comparisons = []result.Comparison{{Arm: "Basin", Against: "no pool", Verdict: result.Pays, Ratio: 2, Changes: []result.Change{{Of: result.Allocation}}}}
		f.Compare = &result.Compare{Results: []result.Scenario{s}}
	}
	var stdout, stderr strings.Builder
	o.status = Lab{e, runner, measure}.Run("basin", strings.Fields(args), cli.Streams{Out: &stdout, Err: &stderr})
	o.stdout, o.stderr = stdout.String(), stderr.String()
	return o
}

func succeed(t *testing.T, args string) outcome {
	t.Helper()
	o := run(experiment(), args)
	if o.status != 0 {
		t.Fatalf("%s: status %d: %s", args, o.status, o.stderr)
	}
	return o
}

func (o outcome) isRefusal(t *testing.T, cause string) {
	t.Helper()
	if o.status != 2 || o.stdout != "" || len(o.specs) > 0 || strings.Count(o.stderr, "\n") != 1 || !strings.Contains(o.stderr, cause) {
		t.Errorf("status %d after %d trials, with %q and %q; want status 2 and one line with %q", o.status, len(o.specs), o.stdout, o.stderr, cause)
	}
}

func TestWrongUsageGetsOneLineAndRunsNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, "compare --out saved.json")
	for args, cause := range map[string]string{
		"compare --nope":                  "--nope",
		"compare nope":                    `unknown scenario "nope": choose from demo`,
		"compare --trials 0":              "--trials must be from 1 to 100",
		"compare --trials many":           "--trials",
		"compare --duration 0s":           "--duration",
		"compare --budget 0s":             "--budget",
		"compare --turn 1us":              "--turn",
		"compare --timeout 0s":            "--timeout",
		"compare --live-heap lots":        "--live-heap",
		"compare --live-heap 64":          "needs a unit",
		"compare --live-heap 99GiB":       "over the limit",
		"compare --json --benchfmt":       "--benchfmt",
		"compare --out missing/r.json":    "cannot write missing/r.json",
		"compare --out .":                 "is a directory",
		"compare --out -":                 "--json prints",
		"compare --html -":                "name of a file",
		"compare --html .":                "is a directory",
		"compare --out r --html ./r":      "both name",
		"compare --profile saved.json/in": "--profile",

		"report":                          "<file>",
		"report missing.json":             "missing.json",
		"report saved.json -o saved.json": "would overwrite",
		"report saved.json --json -o -":   "standard output",
	} {
		t.Run(args, func(t *testing.T) { run(experiment(), args).isRefusal(t, cause) })
	}
}

func TestMistakeInAnExperimentNamesItsField(t *testing.T) {
	for cause, spoil := range map[string]func(*trial.Experiment){
		"neither Scenarios nor a Task": func(e *trial.Experiment) { e.Scenarios = nil },
		"Task.Op":                      func(e *trial.Experiment) { e.Task.Setup = nothing },
		"Scenarios[0].Name":            func(e *trial.Experiment) { e.Scenarios[0].Name = "" },
		"Scenarios[1].Name":            func(e *trial.Experiment) { e.Scenarios = append(e.Scenarios, e.Scenarios[0]) },
		"Scenarios[0].Concurrency":     func(e *trial.Experiment) { e.Scenarios[0].Concurrency = -1 },
		"Scenarios[0].Arms needs":      func(e *trial.Experiment) { e.Scenarios[0].Arms = nil },
		"Scenarios[0].Arms[1].Op":      func(e *trial.Experiment) { e.Scenarios[0].Arms[1].Op = nil },
		"Scenarios[0].Arms[1].Name":    func(e *trial.Experiment) { e.Scenarios[0].Arms[1].Name = "No/Pool" },
	} {
		e := experiment()
		spoil(&e)
		run(e, "compare").isRefusal(t, cause)
	}
}

func TestListRunsNothing(t *testing.T) {
	if o := succeed(t, "compare --list"); o.stdout != "demo  a demonstration\n" || len(o.specs) > 0 {
		t.Errorf("printed %q after %d trials", o.stdout, len(o.specs))
	}
}

func TestJSONHasThePromisedNames(t *testing.T) {
	for args, want := range map[string][]string{
		"compare --seed 7":                          {`"format":1`, `"seed":7`, `"results":[{"scenario":"demo"`, `"verdict":"pays"`, `"go":"go`, `"trials":100`, `"budget_ns":55000000000`, `"turn_ns":5000000`},
		"compare --trials 7 --duration 1s --turn 0": {`"settings":{"trials":7,"duration_ns":1000000000,"warmup_ns":500000000,"timeout_ns":10000000000,"live_heap_bytes":16777216}`},
		"sweep --sleep 1ms --workers 4,8,16":        {`"format":1`, `"knee":8`, `"points":[{"workers":4,"queue":16,"throughput":4`},
		"sweep --sleep 1ms --workers 2,4":           {`"knee":null`},
	} {
		compact, err := json.Marshal(json.RawMessage(succeed(t, args+" --json").stdout))
		for _, w := range want {
			if !strings.Contains(string(compact), w) {
				t.Errorf("%s: want %s in %.400s (%v)", args, w, compact, err)
			}
		}
	}
}

func TestSavedRunGivesTheSameOutputAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, args := range []string{"compare", "sweep --sleep 1ms --p99 1s"} {
		first := succeed(t, args+" --out r.json --html first.html")
		if again := succeed(t, "report r.json --text"); again.stdout != first.stdout {
			t.Errorf("the run printed:\n%s\nand its report:\n%s", first.stdout, again.stdout)
		}
		succeed(t, "report r.json")
		a, _ := os.ReadFile("first.html")
		if b, _ := os.ReadFile("report.html"); len(a) == 0 || string(a) != string(b) {
			t.Errorf("%s: --html and report made different pages", args)
		}
	}
	if files, _ := filepath.Glob("*"); len(files) != 3 {
		t.Errorf("left behind %v", files)
	}
}

func TestFullAddsEachArmsFigures(t *testing.T) {
	t.Chdir(t.TempDir())
	short, full := succeed(t, "compare --out r.json").stdout, succeed(t, "compare --full").stdout
	if strings.Contains(short, "ops/s") || !strings.Contains(full, "ops/s") || succeed(t, "report r.json --full").stdout != full {
		t.Errorf("compare printed:\n%s\nand with --full:\n%s", short, full)
	}
}

func TestBenchfmtHasALineForEachTrial(t *testing.T) {
	for args, want := range map[string]string{
		"compare --trials 3":            "Compare/scenario=demo/arm=no-pool-",
		"sweep --sleep 1ms --workers 4": "Sweep/workers=4/queue=16-",
	} {
		lines := 0
		r := benchfmt.NewReader(strings.NewReader(succeed(t, args+" --benchfmt").stdout), "stdout")
		for r.Scan() {
			line, ok := r.Result().(*benchfmt.Result)
			if !ok {
				t.Fatal(r.Result())
			}
			if seconds, _ := line.Value("sec/op"); strings.HasPrefix(line.Name.String(), want) && seconds > 0 {
				lines++
			}
		}
		if lines != 3 {
			t.Errorf("%s: %d lines of %s, want 3", args, lines, want)
		}
	}
}
