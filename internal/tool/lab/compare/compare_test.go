package compare

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/basin/basin/internal/tool/lab/result"
	"github.com/basin/basin/internal/tool/lab/trial"
)

// noisy returns an arm whose n trials scatter about a throughput.
func noisy(random *rand.Rand, n int, throughput, noise float64) result.Arm {
	var a result.Arm
	for range n {
		a.Trials = append(a.Trials, result.Metrics{Completed: 1000, Throughput: throughput * math.Exp(noise*random.NormFloat64())})
	}
	a.Summary = summarize(a.Trials)
	return a
}

func TestVerdicts(t *testing.T) {
	for _, tt := range []struct {
		name         string
		trials       int
		ratio, noise float64
		want         result.Verdict
	}{
		{"faster", 10, 2, 0.05, result.Pays},
		{"slower", 10, 0.8, 0.02, result.Costs},
		{"equal", 10, 1, 0.01, result.NoDifference},
		{"equal to the last bit", 10, 1, 0, result.NoDifference},
		{"surely but negligibly faster", 10, 1.03, 0.001, result.NoDifference},
		{"lost in noise", 10, 1.05, 0.3, result.Inconclusive},
		{"fewest trials", 5, 2, 0.05, result.Pays},
		{"most trials", 100, 1.2, 0.05, result.Pays},
		{"three trials prove nothing", 3, 100, 0.001, result.Inconclusive},
	} {
		t.Run(tt.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 1))
			c := judge(noisy(random, tt.trials, 100*tt.ratio, tt.noise), noisy(random, tt.trials, 100, tt.noise))
			if c.Verdict != tt.want || (c.Reason != "") != (tt.want == result.Inconclusive) || (c.Interval == nil) != (tt.trials < minTrials) {
				t.Fatalf("got %+v, want %s", c, tt.want)
			}
			if i := c.Interval; i != nil && (i.Low > min(c.Ratio, tt.ratio) || i.High < max(c.Ratio, tt.ratio)) {
				t.Errorf("the interval %+v misses the estimate %v or the truth %v", *i, c.Ratio, tt.ratio)
			}
		})
	}
}

func TestIdenticalArmsAlmostNeverHaveAWinner(t *testing.T) {
	const runs = 500
	random := rand.New(rand.NewPCG(2, 2))
	var winners, misses int
	for range runs {
		c := judge(noisy(random, 10, 100, 0.08), noisy(random, 10, 100, 0.08))
		if c.Verdict == result.Pays || c.Verdict == result.Costs {
			winners++
		}
		if c.Interval.Low > 1 || c.Interval.High < 1 {
			misses++
		}
	}
	if winners > runs/200 || misses > runs/50 {
		t.Errorf("%d winners and %d intervals that miss 1, in %d runs", winners, misses, runs)
	}
}

// Published tables give 16 as the critical U for ten a side at 0.01.
func TestIntervalMatchesTheTableOfCriticalValues(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	a, b := noisy(random, 10, 150, 0.1), noisy(random, 10, 100, 0.1)
	i := judge(a, b).Interval
	var below, above int
	for _, x := range throughputs(a) {
		for _, y := range throughputs(b) {
			if x/y < i.Low {
				below++
			} else if x/y > i.High {
				above++
			}
		}
	}
	if below != 16 || above != 16 {
		t.Errorf("%d ratios lie below the interval and %d above, want 16 each", below, above)
	}
}

func TestArmThatFailsFastDoesNotWin(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	a := noisy(random, 10, 500, 0.01)
	a.Summary.Errors = a.Summary.Completed
	if c := judge(a, noisy(random, 10, 100, 0.01)); c.Verdict != result.Inconclusive {
		t.Errorf("got %+v", c)
	}
}

// runPlan runs arms a, b and c, of which c is twice as fast, and returns the
// order of the trials. A trial fails if ok says so.
func runPlan(ctx context.Context, seed uint64, ok func(n int, arm string) bool) (*result.File, []string) {
	var order []string
	f := &result.File{Seed: seed, Settings: result.Settings{Trials: 10}}
	Plan{
		Scenarios: []trial.Scenario{{Name: "s", Arms: []trial.Work{{Name: "a"}, {Name: "b"}, {Name: "c"}}}},
		Progress:  io.Discard,
		Runner: func(_ context.Context, s trial.Spec) (r result.Run, _ *result.Failure) {
			if order = append(order, s.Arm.Arm); !ok(len(order), s.Arm.Arm) {
				return r, &result.Failure{Trial: s.Name}
			}
			r.Metrics = result.Metrics{Completed: 1, Throughput: 1000 + float64(len(order)), GCCycles: 500, Elapsed: time.Second}
			if s.Arm.Arm == "c" {
				r.Throughput *= 2
			}
			return r, nil
		},
	}.Run(ctx, f)
	return f, order
}

func always(int, string) bool { return true }

func TestOrderIsSeededAndInterleaved(t *testing.T) {
	_, order := runPlan(t.Context(), 1, always)
	_, again := runPlan(t.Context(), 1, always)
	_, other := runPlan(t.Context(), 2, always)
	if !slices.Equal(order, again) || slices.Equal(order, other) {
		t.Errorf("seed 1 gave %v and %v, and seed 2 gave %v", order, again, other)
	}
	for round := range slices.Chunk(order, 3) {
		if slices.Sort(round); strings.Join(round, "") != "abc" {
			t.Errorf("a round ran %v", round)
		}
	}
}

func TestTinyLiveHeapDrawsAWarning(t *testing.T) {
	f, _ := runPlan(t.Context(), 1, always)
	if len(f.Warnings) != 1 || !strings.Contains(f.Warnings[0], "--live-heap") {
		t.Errorf("warnings = %q", f.Warnings)
	}
}

func TestNoiseDrawsAWarningOnlyWhereItHidesTheVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	scenario := func(name string, ratio float64) result.Scenario {
		arms := []result.Arm{noisy(random, 10, 100, 0.3), noisy(random, 10, 100*ratio, 0.3)}
		return result.Scenario{Name: name, Arms: arms, Comparisons: []result.Comparison{judge(arms[1], arms[0])}}
	}
	list := warnings(&result.File{Compare: &result.Compare{Results: []result.Scenario{scenario("clear", 10), scenario("close", 1)}}})
	if len(list) != 1 || !strings.HasSuffix(list[0], "--trials (close).") {
		t.Errorf("warnings = %q", list)
	}
}

func TestFailedArmStopsAndTheOthersGoOn(t *testing.T) {
	f, order := runPlan(t.Context(), 1, func(_ int, arm string) bool { return arm != "b" })
	s := f.Results[0]
	if len(order) != 21 || len(f.Failures) != 1 || s.Verdict != result.Pays || s.Comparisons[1].Verdict != result.Inconclusive {
		t.Errorf("ran %v, with failures %v and comparisons %+v", order, f.Failures, s.Comparisons)
	}
}

func TestInterruptKeepsAndJudgesFinishedTrials(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f, order := runPlan(ctx, 1, func(n int, _ string) bool {
		if n > 18 {
			cancel()
		}
		return n <= 18
	})
	s := f.Results[0]
	if len(order) != 19 || len(f.Failures) != 0 || len(s.Arms[0].Trials) != 6 || s.Verdict != result.Pays {
		t.Errorf("ran %v, with failures %v and comparisons %+v", order, f.Failures, s.Comparisons)
	}
}
