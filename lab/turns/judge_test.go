package turns

import (
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/lab/result"
)

// noisy returns an arm whose n trials scatter about a throughput.
func noisy(random *rand.Rand, n int, throughput, noise float64) (a result.Arm) {
	for range n {
		a.Trials = append(a.Trials, result.Metrics{Completed: 1000, Throughput: throughput * math.Exp(noise*random.NormFloat64())})
	}
	return a
}

func misses(i *result.Interval, truth float64) bool {
	return i != nil && (i.Low > truth || i.High < truth)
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
		{"three trials prove nothing", 3, 100, 0.001, result.Inconclusive},
	} {
		t.Run(tt.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 1))
			c := judge(noisy(random, tt.trials, 100*tt.ratio, tt.noise), noisy(random, tt.trials, 100, tt.noise), alpha)
			if c.Verdict != tt.want || (c.Reason != "") != (tt.want == result.Inconclusive) || (c.Interval == nil) != (tt.trials < minTrials) {
				t.Fatalf("got %+v, want %s", c, tt.want)
			}
			if misses(c.Interval, c.Ratio) || misses(c.Interval, tt.ratio) {
				t.Errorf("the interval %+v misses the estimate %v or the truth %v", *c.Interval, c.Ratio, tt.ratio)
			}
		})
	}
}

// Published tables give 4.604 as Student's t for 4 degrees of freedom at 0.01.
func TestIntervalMatchesTheTableOfCriticalValues(t *testing.T) {
	var arm, against result.Arm
	for _, x := range []float64{-2, -1, 0, 1, 2} { // whose mean has a standard error of √½
		arm.Trials = append(arm.Trials, result.Metrics{Completed: 1, Throughput: math.Exp(x)})
		against.Trials = append(against.Trials, result.Metrics{Completed: 1, Throughput: 1})
	}
	if got := math.Log(judge(arm, against, alpha).Interval.High) * math.Sqrt2; math.Abs(got-4.604) > 0.001 {
		t.Errorf("the interval reaches %v standard errors", got)
	}
}

// This runs the real schedule, with its early looks and its budget, on made-up
// arms whose true ratio is known.
func TestIntervalCovers99PercentWithEarlyStoppingAndUnequalNoise(t *testing.T) {
	if testing.Short() {
		t.Skip("a simulation")
	}
	random := rand.New(rand.NewPCG(2, 2))
	// These have a mean of zero.
	stalls := func() float64 { return 0.02*random.NormFloat64() - 0.02*(random.ExpFloat64()-1) }
	heavy := func() float64 { return 0.02 * random.NormFloat64() * math.Exp(0.7*random.NormFloat64()) }
	for _, tt := range []struct {
		name         string
		ratio        float64
		arm, against func() float64
		trials       int // or 0 to stop early
		want         result.Verdict
	}{
		{"identical", 1, normal(random, 0.03), normal(random, 0.03), 0, result.NoDifference},
		{"a gain of 5%", 1.05, normal(random, 0.02), normal(random, 0.02), 0, result.Pays},
		{"on the edge of a gain", margin, normal(random, 0.08), normal(random, 0.002), 0, ""},
		{"on the edge of longer trials", 1.4, normal(random, 0.1), normal(random, 0.02), 0, result.Pays},
		{"one arm stalls", 1, stalls, normal(random, 0.005), 0, result.NoDifference},
		{"one arm has outliers", 0.9, normal(random, 0.005), heavy, 0, result.Costs},
		{"five trials of unequal noise", 1, normal(random, 0.1), normal(random, 0.001), 5, ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				runs := 1000
				set := result.Settings{Trials: MaxTrials, Budget: 7 * time.Second, Duration: 50 * time.Millisecond, Longer: 100 * time.Millisecond}
				allowed := runs / 100
				if tt.trials > 0 {
					// With one look the chance is exactly 1%, so allow three standard deviations more.
					runs, allowed, set.Trials, set.Budget = 3000, 30+16, tt.trials, 0
				}
				var missed, right, trials int
				for range runs {
					m := &machine{models: map[string]*model{"a": {speed: 100, luck: tt.against}, "b": {speed: 100 * tt.ratio, luck: tt.arm}}}
					s := m.run(t.Context(), set, 1, "ab").Results[0]
					trials += len(s.Arms[0].Trials)
					if misses(s.Comparisons[0].Interval, tt.ratio) {
						missed++
					}
					if s.Verdict == tt.want || tt.want == "" {
						right++
					}
				}
				t.Logf("%d of %d intervals missed, after %d trials on average", missed, runs, trials/runs)
				if missed > allowed || right < runs*98/100 {
					t.Errorf("of %d runs, %d missed the truth and %d said %q", runs, missed, right, tt.want)
				}
			})
		})
	}
}

// changesOf returns what differs between two arms, in 20 trials.
func changesOf(arm, against func() result.Metrics) map[result.Measure]result.Change {
	var pairs []pair
	for range 20 {
		pairs = append(pairs, pair{arm(), against()})
	}
	all := make(map[result.Measure]result.Change)
	for _, c := range append(leanness(pairs, Look{Risk: alpha}), timings(pairs, Look{Risk: alpha})...) {
		all[c.Of+result.Measure(c.Unit)] = c
	}
	return all
}

// collecting returns trials that allocate size bytes an operation, and that
// begin at a random point between two collections.
func collecting(random *rand.Rand, size, collections float64) func() result.Metrics {
	return func() result.Metrics {
		cycles := int64(collections + random.Float64())
		return result.Metrics{
			Completed: 1000, BytesPerOp: size, GCCycles: cycles,
			GCTime:  time.Duration(float64(cycles) * 3e6 * math.Exp(0.2*random.NormFloat64())),
			Latency: result.Latency{P99: time.Duration(1e6 * math.Exp(0.01*random.NormFloat64()))},
		}
	}
}

func TestChangesSayWhatElseDiffers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for name, tt := range map[string]struct {
		arm, against func() result.Metrics
		bytes, gc    result.Direction
	}{
		"half":            {collecting(random, 500, 2), collecting(random, 1000, 4), result.Lower, result.Lower},
		"to nothing":      {collecting(random, 0, 0), collecting(random, 1000, 4), result.Lower, result.Lower},
		"from nothing":    {collecting(random, 1000, 4), collecting(random, 0, 0), result.Higher, result.Higher},
		"stray bytes":     {collecting(random, 0.02, 0), collecting(random, 0.01, 0), result.Same, result.Same},
		"a stray thread":  {func() result.Metrics { return collecting(random, 6*float64(random.IntN(8)/7), 0)() }, collecting(random, 0, 0), result.Same, result.Same},
		"few collections": {collecting(random, 10, 0), collecting(random, 20, 0.1), result.Lower, result.Unclear},
	} {
		got := changesOf(tt.arm, tt.against)
		if got[result.Allocation].Direction != tt.bytes || got[result.Collections].Direction != tt.gc ||
			got[result.CollectorTime].Direction != tt.gc || got[result.P99].Direction != result.Same {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestIntervalOfCollectorTimeCoversRareCollections(t *testing.T) {
	if testing.Short() {
		t.Skip("a simulation")
	}
	random := rand.New(rand.NewPCG(4, 4))
	for _, rates := range [][2]float64{{0.05, 0.6}, {0.3, 0.9}, {2.5, 5.5}} {
		const runs = 2000
		missed := 0
		for range runs {
			got := changesOf(collecting(random, 1, rates[0]), collecting(random, 1, rates[1]))
			if misses(got[result.CollectorTime].Interval, rates[0]/rates[1]) {
				missed++
			}
		}
		if missed > runs/100 {
			t.Errorf("at %v collections a trial, %d of %d intervals missed", rates, missed, runs)
		}
	}
}

func TestOwnMetricsAndAllocationsAreJudgedLikeTheRest(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	with := func(allocs, dials, hits, drift float64, only string) func() result.Metrics {
		return func() result.Metrics {
			return result.Metrics{Completed: 1e6, AllocsPerOp: allocs + 1e-5*random.Float64(), Own: map[string]float64{
				"dials/op": dials, "hits": hits + random.NormFloat64(), "drift": drift, "fixed": -3, only: 1,
			}}
		}
	}
	got := changesOf(with(1, 0, 90, -1, "new"), with(3, 1, 50, -2, "old"))
	for of, want := range map[result.Measure]result.Direction{
		result.Allocations: result.Lower, result.Own + "dials/op": result.Lower, result.Own + "hits": result.Higher,
		result.Own + "drift": result.Higher, result.Own + "fixed": result.Same, result.Own + "new": "", result.Own + "old": "",
	} {
		if got[of].Direction != want {
			t.Errorf("%s: got %+v, want %q", of, got[of], want)
		}
	}
}

func TestArmsFiguresAreThoseThatTheirComparisonStates(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	var arms [2]result.Arm
	for i := range arms {
		arms[i] = noisy(random, 9, 100, 0.5)
		for j := range arms[i].Trials {
			m := &arms[i].Trials[j]
			m.BytesPerOp, m.Latency.P99 = 1000*random.ExpFloat64(), time.Duration(1e6*random.ExpFloat64())
		}
		arms[i].Summary = summarize(arms[i].Trials)
	}
	c, to, from := judge(arms[1], arms[0], alpha), arms[1].Summary, arms[0].Summary
	bytes, p99 := c.Changes[0], c.Changes[len(c.Changes)-1]
	if math.Abs(to.Throughput/from.Throughput-c.Ratio) > 1e-9 || bytes.To != to.BytesPerOp || time.Duration(p99.From) != from.Latency.P99 {
		t.Errorf("the arms have %+v and %+v, but the comparison is %+v", from, to, c)
	}
}
