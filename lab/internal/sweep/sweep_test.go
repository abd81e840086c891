package sweep

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/lab/internal/load"
	"github.com/basin/basin/lab/internal/trial"
	"github.com/basin/basin/lab/internal/work"
	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

const ms = time.Millisecond

func sleep(from, to time.Duration, downstream int) Plan {
	mix := work.Mix{Sleep: work.Range{Min: from, Max: to}}
	if downstream > 0 {
		mix.Downstream = &downstream
	}
	return Plan{Source: work.Source{Mix: mix}}
}

// sweep runs real pools under real load, in a bubble instead of in processes.
func sweep(t *testing.T, plan Plan, set result.Settings) *result.File {
	t.Helper()
	set.Trials, set.Grace, set.Timeout = max(set.Trials, 1), time.Second, 10*time.Second
	if set.Load == "" {
		set.Load = load.Saturate
	}
	f := &result.File{Settings: set, Machine: result.Machine{GOMAXPROCS: 2}}
	synctest.Test(t, func(t *testing.T) {
		runner := func(ctx context.Context, s trial.Spec) (result.Run, *result.Failure) {
			run, err := load.Run(ctx, s.Point.Load, s.Point.Source.Op(s.Point.Load))
			if err != nil {
				t.Fatal(err)
			}
			return run, nil
		}
		plan.Runner, plan.Progress = runner, io.Discard
		plan.Run(t.Context(), f)
	})
	if _, err := f.JSON(); err != nil {
		t.Error(err)
	}
	return f
}

func says(t *testing.T, f *result.File, want string) {
	t.Helper()
	if text := present.Text(f); !strings.Contains(text, want) {
		t.Errorf("want %q in:\n%s", want, text)
	}
}

func TestSleepingTasksHaveNoKneeAndObeyLittlesLaw(t *testing.T) {
	f := sweep(t, sleep(10*ms, 59*ms, 0), result.Settings{Workers: []int{50, 100, 200, 300}, Tasks: 5000})
	says(t, f, "There is no knee: throughput is still rising at 300 workers.")
	says(t, f, "Little's law holds at 4 of 4 points.")
	if got := f.Points[0].Throughput; got < 1400 || got > 1470 {
		t.Errorf("50 workers complete %v a second, want about 1,449", got)
	}
}

func TestSearchFindsADownstreamLimit(t *testing.T) {
	f := sweep(t, sleep(10*ms, 10*ms, 40), result.Settings{MaxWorkers: 2048, Duration: 200 * ms})
	if f.Knee == nil || *f.Knee < 38 || *f.Knee > 40 || f.Points[len(f.Points)-1].Workers != 256 {
		t.Errorf("want a knee of 38 to 40, and a search that stops at 256:\n%s", present.Text(f))
	}
	says(t, f, "QueueSize: 16}")
}

func TestSearchStopsAtMaxWorkersWithoutAKnee(t *testing.T) {
	f := sweep(t, sleep(10*ms, 10*ms, 0), result.Settings{MaxWorkers: 33, Duration: 100 * ms})
	says(t, f, "still rising at 33 workers")
}

func TestTargetPicksTheLongestQueueThatMeetsIt(t *testing.T) {
	set := result.Settings{Workers: []int{10, 20, 40}, Queues: []int{10, 100, 1000}, Duration: 200 * ms, P99: 100 * ms}
	says(t, sweep(t, sleep(10*ms, 10*ms, 20), set), "\nworkpool.Config{MaxWorkers: 20, QueueSize: 100}")

	set.P99 = 5 * ms
	says(t, sweep(t, sleep(10*ms, 10*ms, 20), set), "No queue meets the p99 of 5 ms")

	set.P99, set.Queues = 100*ms, nil
	if f := sweep(t, sleep(10*ms, 10*ms, 20), set); f.Recommended.Queue < 128 || f.Recommended.Queue > 200 {
		t.Errorf("want a search that ends near a queue of 180:\n%s", present.Text(f))
	}
}

func TestNoiseAtTheKneeDoesNotHideALongerQueue(t *testing.T) {
	point := func(workers, queue int, throughput float64) (p result.Point) {
		p.Workers, p.Queue, p.Completed, p.Throughput, p.Little.Holds = workers, queue, 1, throughput, true
		return p
	}
	points := []result.Point{point(58, 16, 96), point(58, 256, 94), point(128, 16, 100)}
	if size, met := recommend(points, result.Settings{P99: time.Second}); !met || *size != points[1].Size {
		t.Errorf("recommended %+v, met: %v", size, met)
	}
}

func TestOpenLoopIsNotGivenAQueueThatWouldMissTheTargetWhenFull(t *testing.T) {
	f := sweep(t, sleep(20*ms, 20*ms, 0), result.Settings{
		Workers: []int{25}, Queues: []int{10, 50, 1000}, Load: load.Constant, Rate: 1000, Duration: time.Second, P99: 100 * ms,
	})
	says(t, f, "workpool.Config{MaxWorkers: 25, QueueSize: 50}")
}

func TestRejectingIsNoWayToMeetATarget(t *testing.T) {
	f := sweep(t, sleep(10*ms, 10*ms, 0), result.Settings{
		Workers: []int{5}, Queues: []int{1}, Load: load.Constant, Rate: 1000, Reject: true, Duration: time.Second, P99: time.Second,
	})
	says(t, f, "No queue meets")
	says(t, f, "Warning: With the recommended size, 49.")
}

func TestOpenLoopSearchAddsWorkersToMeetATarget(t *testing.T) {
	f := sweep(t, sleep(10*ms, 30*ms, 0), result.Settings{MaxWorkers: 2048, Load: load.Poisson, Rate: 500, Duration: 2 * time.Second, P99: 40 * ms})
	if !*f.MeetsP99 || f.Recommended.Workers <= *f.Knee || f.Recommended.Workers > 16 {
		t.Errorf("want a few more workers than the knee:\n%s", present.Text(f))
	}
	says(t, f, "The pool could not keep up with the rate of 500 a second")
	says(t, f, "It takes more workers than the knee")
}

func TestKeepingUpWithAnOpenLoopIsAKnee(t *testing.T) {
	set := result.Settings{Workers: []int{2, 4, 16}, Load: load.Constant, Rate: 1000, Duration: time.Second}
	says(t, sweep(t, sleep(10*ms, 10*ms, 0), set), "The knee is at 16 workers.")
	set.Workers = []int{2, 4, 8}
	says(t, sweep(t, sleep(10*ms, 10*ms, 0), set), "still rising at 8 workers")
}

func TestSilentTargetFailsAndEndsTheSearch(t *testing.T) {
	f := sweep(t, sleep(time.Minute, time.Minute, 0), result.Settings{MaxWorkers: 2048, Duration: time.Second})
	says(t, f, "no request was answered")
	if len(f.Points) != 1 || f.Knee != nil || f.Recommended != nil {
		t.Errorf("want one point and no advice:\n%s", present.Text(f))
	}
}

func TestRecommendationWithoutHeadroomDrawsAWarning(t *testing.T) {
	for workers, want := range map[int]bool{21: true, 25: false} {
		f := sweep(t, sleep(20*ms, 20*ms, 0), result.Settings{Workers: []int{workers}, Load: load.Constant, Rate: 1000, Duration: time.Second})
		if got := strings.Contains(present.Text(f), "over 90% busy"); got != want {
			t.Errorf("%d workers: warnings = %q", workers, f.Warnings)
		}
	}
}

func TestSlowGeneratorDrawsAWarning(t *testing.T) {
	p := result.Point{Size: result.Size{Workers: 1}, Run: result.Run{Offered: 1000, Behind: 900, Blocked: 0.1}}
	f := &result.File{Settings: result.Settings{Rate: 1e9}, Sweep: &result.Sweep{Points: []result.Point{p}}}
	conclude(f)
	says(t, f, "Warning: The generator could not reach the rate of 1G a second")
}

func TestBusyMachineDrawsAWarningButABusyTaskDoesNot(t *testing.T) {
	for cores, want := range map[int]bool{0: true, 2: false} {
		var p result.Point
		p.Overslept, p.Elapsed, p.CPUTime = 0.3, time.Second, time.Duration(cores)*time.Second
		f := &result.File{Machine: result.Machine{GOMAXPROCS: 2}, Sweep: &result.Sweep{Points: []result.Point{p}}}
		if got := warnings(f); (len(got) == 1) != want {
			t.Errorf("using %d cores: warnings = %q", cores, got)
		}
	}
}

func TestPoolThatFillsLateInARampIsNotBlamedOnTheGenerator(t *testing.T) {
	f := sweep(t, sleep(10*ms, 10*ms, 0), result.Settings{Workers: []int{8}, Queues: []int{100}, Load: load.Ramp, Rate: 2000, Duration: time.Second})
	says(t, f, "The pool could not keep up")
}

func TestKneeIsTheFewestWorkersNearTheBest(t *testing.T) {
	for name, tt := range map[string]struct {
		curve [][2]int
		want  int // 0 for none
	}{
		"plateau":             {[][2]int{{50, 1850}, {100, 2170}, {200, 2210}, {300, 2190}}, 100},
		"falling":             {[][2]int{{1, 50}, {2, 100}, {4, 60}}, 2},
		"rising":              {[][2]int{{1, 50}, {2, 100}, {4, 110}}, 0},
		"rising, closely set": {[][2]int{{100, 1000}, {102, 1020}, {104, 1040}}, 0},
		"one point":           {[][2]int{{8, 100}}, 0},
	} {
		var points []result.Point
		for _, c := range tt.curve {
			var p result.Point
			p.Workers, p.Completed, p.Throughput, p.Little.Holds = c[0], 1, float64(c[1]), true
			points = append(points, p)
		}
		if got := knee(points, result.Settings{}); (got == nil) != (tt.want == 0) || got != nil && *got != tt.want {
			t.Errorf("%s: knee = %v, want %d", name, got, tt.want)
		}
	}
}

func TestTextbookEstimateComesFromTheBlockedShare(t *testing.T) {
	var p result.Point
	p.CPUPerOp, p.Service.Mean = 1e6, 4*ms
	if got, want := *textbook([]result.Point{p}, 2), (result.Textbook{Workers: 8, Cores: 2, BlockedShare: 0.75}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestLostRequestsNeverHelpToMeetATarget(t *testing.T) {
	for name, tt := range map[string]struct {
		errors, late, hung int64
		want               bool
	}{
		"a few errors":           {9, 0, 0, true},
		"a few late":             {0, 9, 0, true},
		"a few of each":          {9, 9, 0, false},
		"one hung in a thousand": {0, 0, 1, false},
	} {
		var good, bad result.Run
		good.Completed, bad.Completed, bad.Errors, bad.Late, bad.Hung = 500, 500, tt.errors, tt.late, tt.hung
		p := result.Point{Run: good, Trials: []result.Run{good, bad}}
		if meets(p, result.Settings{Load: load.Saturate, P99: time.Second}) != tt.want {
			t.Errorf("%s: want meeting the target to be %v", name, tt.want)
		}
	}
}

func TestTrialsLengthenForSlowTasks(t *testing.T) {
	plan := sleep(600*ms, 900*ms, 12)
	plan.Free = Free{true, true, true}
	f := sweep(t, plan, result.Settings{MaxWorkers: 2048, Duration: 500 * ms, Warmup: 125 * ms, Trials: 3})
	if f.Knee == nil || *f.Knee < 11 || *f.Knee > 14 || len(f.Warnings) > 0 {
		t.Errorf("want a knee near 12, and no warning:\n%s", present.Text(f))
	}
	says(t, f, "Some trials ran on")

	plan = sleep(4*time.Second, 4*time.Second, 0)
	plan.Free = Free{true, true, true}
	f = sweep(t, plan, result.Settings{MaxWorkers: 2048, Load: load.Constant, Rate: 2, Duration: 2 * time.Second})
	says(t, f, "workpool.Config{MaxWorkers: 8,")
}

func TestUnsoundPointsGiveNoConfig(t *testing.T) {
	f := sweep(t, sleep(600*ms, 900*ms, 12), result.Settings{Workers: []int{2, 4, 64}, Duration: 500 * ms, P99: time.Minute})
	says(t, f, "There is no knee: no point is sound.\nNo size is recommended")
	if f.Recommended != nil || f.Knee != nil || *f.MeetsP99 {
		t.Errorf("want no advice:\n%s", present.Text(f))
	}
}

func TestSearchSizesAPoolForARecordingsBurst(t *testing.T) {
	plan := sleep(10*ms, 10*ms, 0)
	plan.Arrivals = make([]time.Duration, 100) // all at once
	f := sweep(t, plan, result.Settings{MaxWorkers: 2048, Load: load.Replay, Speed: 1, Rate: 10, Duration: 10 * time.Second, P99: 25 * ms})
	says(t, f, "Use 50 workers. The knee is at 1.")
}
