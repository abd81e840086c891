package harness

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/turns"
)

var (
	sink    []byte
	armsRun int
	earlier = Metric{"earlier arms", Count}
	procs   = Metric{"procs", Count}
)

// allocating makes two allocations of size bytes an operation.
func allocating(size int) func(*B) {
	return func(b *B) {
		b.Once(func() {
			for range 2000 {
				sink = make([]byte, size)
			}
		})
		b.Report(earlier, float64(armsRun))
		b.Report(procs, float64(runtime.GOMAXPROCS(0)))
		armsRun++
	}
}

var fixtures = []Workload{
	{
		Name: "Alloc", Ops: 1000, Procs: 3, Peak: true,
		Arms:    []Arm{{Basin, allocating(4096)}, {"big", allocating(16384)}},
		Targets: []Target{Beats(Bytes, 3), NoAllocs()},
	},
	{Name: "Yield", Arms: []Arm{{Basin, func(b *B) {
		b.Time(func(n int) {
			for range n {
				runtime.Gosched()
			}
		})
	}}}},
	{Name: "Broken", Arms: []Arm{
		{"failing", func(*B) { Check(errors.New("no luck")) }},
		{"untimed", func(*B) {}},
	}},
}

func TestMain(m *testing.M) {
	Serve(fixtures)
	m.Run()
}

func expect(t *testing.T, args string, status int, patterns ...string) {
	t.Helper()
	var out strings.Builder
	got := Main(fixtures, strings.Fields(args), &out, &out)
	if got != status {
		t.Errorf("%s: status %d, want %d", args, got, status)
	}
	text := regexp.MustCompile(" +").ReplaceAllString(out.String(), " ")
	for _, p := range patterns {
		if !regexp.MustCompile(p).MatchString(text) {
			t.Errorf("%s: no %q in:\n%s", args, p, &out)
		}
	}
}

func TestEachTrialHasItsOwnProcess(t *testing.T) {
	expect(t, "-run alloc -trials 5", 0,
		`earlier arms \| procs \| peak memory`,
		`\| basin .* \| 8(\.\d+)? KiB \| 2(\.\d+)? \| 0 \| 3 \| [\d.]+ MiB`,
		`\| big .* \| 32(\.\d+)? KiB \| 2(\.\d+)? \| 0 \| 3 \|`,
		`\| Alloc \| [\d.]+ .s \| big, [\d.]+ .s \| \S+× \(\S+× to \S+×\) \| bytes 3× better than the best peer: met, [34]\.\d\d× .*; allocs .*missed`,
		`1 met, 1 \*\*missed`)
}

func TestFilteredPeerLeavesItsTargetUnjudged(t *testing.T) {
	expect(t, "-run alloc -arm basin -trials 1", 0, `1 unclear, 1 not run`)
}

func TestTheFlagsThatWarningsAdviseWork(t *testing.T) {
	expect(t, "-run alloc -arm basin -trials 1 --live-heap 128MiB", 0, `\| basin .* \| [12]\d\d MiB`, "live heap of 128 MiB")
	expect(t, "-run Yield -trials 1 -time 1ms --warmup 1s", 0, `, in [\d.]+ s\.`)
}

func TestMistakesAreNamed(t *testing.T) {
	expect(t, "-run Broken", 1, "no luck", "Broken, failing", "Broken, untimed: the arm measured nothing")
	expect(t, "-run All", 2, "nothing matches")
	expect(t, "-run (", 2, "invalid value")
	expect(t, "-trials -1", 2, "must be positive")
	expect(t, "Alloc", 2, "unexpected argument")
}

func TestProfilesOfAllTrialsAreMerged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cpu.pprof")
	var out strings.Builder
	if Main(fixtures, []string{"-run=Yield", "-trials=2", "-time=1ms", "-cpuprofile", path}, &out, &out) != 0 {
		t.Fatal(&out)
	}
	if _, err := profile.ParseData(Must(os.ReadFile(path))); err != nil {
		t.Error(err)
	}
}

func TestTargetsAreJudgedOnIntervals(t *testing.T) {
	r := &run{Look: turns.Look{Risk: 0.01}}
	for _, arm := range []struct {
		name         string
		time, allocs float64
		noise        float64
	}{{Basin, 100, 0, 0}, {"basin lite", 10, 0, 0}, {"quick", 90, 0, 0.01}, {"erratic", 110, 1, 0.3}, {"slow", 2100, 1, 0}, {"cold", 3000, 1, 0}} {
		a := result.Arm{Name: arm.name, Summary: result.Metrics{Completed: 1, Throughput: 1e9 / arm.time, AllocsPerOp: arm.allocs, Cold: arm.name == "cold"}}
		for _, x := range []float64{-1, -1, 0, 1, 1} {
			m := a.Summary
			m.Throughput *= math.Exp(x * arm.noise)
			a.Trials = append(a.Trials, m)
		}
		r.Workload.Arms, r.Look.Arms = append(r.Workload.Arms, Arm{Name: a.Name}), append(r.Look.Arms, a)
	}
	for _, c := range []struct {
		target Target
		figure string
		want   verdict
	}{
		{Beats(Time, 20, "slow"), "21× (21× to 21×)", met},
		{Beats(Time, 1, "quick", "erratic"), "0.90× (0.88× to 0.92×)", missed},
		{Beats(Time, 1.05, "erratic"), "1.10× (0.59× to 2.04×)", unclear},
		{Beats(Time, 8, "quick").For("basin lite"), "9.00× (8.82× to 9.19×)", met},
		{Within(Time, 15, "slow", "quick"), "0.90× (0.88× to 0.92×)", met},
		{Within(Time, 15, "erratic", "quick"), "0.90× (0.88× to 0.92×)", unclear}, // erratic may be the best
		{Within(Time, 10, "quick"), "0.90× (0.88× to 0.92×)", unclear},
		{Within(Time, 5, "quick"), "0.90× (0.88× to 0.92×)", missed},
		{Beats(Time, 2, "cold"), "", notSteady},
		{Beats(Allocs, 100, "cold"), "0 against 1", met},
		{Beats(Allocs, 1), "0 against 0", met},
		{AtMost(Time, 101), "100 ns", met},
		{AtMost(Time, 99), "100 ns", missed},
		{AtMost(Time, 120).For("erratic"), "110 ns", unclear},
		{AtMost(earlier, 1), "", notRun},
	} {
		if figure, v := c.target.judge(r); figure != c.figure || v != c.want {
			t.Errorf("%v: got %q, %s; want %q, %s", c.target, figure, v, c.figure, c.want)
		}
	}
}

func TestValidateFindsTwinsAndUnknownArms(t *testing.T) {
	w := Workload{Name: "W", Targets: []Target{Beats(Time, 2, "ghost")}}
	err := Validate([]Workload{w, w})
	for _, want := range []string{"W is defined twice", `unknown arm "ghost"`} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
