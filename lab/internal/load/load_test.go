package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/lab/result"
)

const ms = time.Millisecond

type op = func(context.Context) error

func sleep(d time.Duration) op {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func never(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func size(workers, queue int) result.Size { return result.Size{Workers: workers, Queue: queue} }

// run runs c in a bubble, checks that its counts add up, and returns also how
// long it took.
func run(t *testing.T, c Config, task op) (r result.Run, took time.Duration) {
	t.Helper()
	c.Grace, c.Stall = time.Second, 10*time.Second
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var err error
		if r, err = Run(t.Context(), c, func(ctx context.Context, _ int64) error { return task(ctx) }); err != nil {
			t.Fatal(err)
		}
		took = time.Since(start)
	})
	if r.Offered != r.Completed+r.Errors+r.Rejected+r.Unfinished {
		t.Errorf("offered %d, but %d completed, %d failed, %d were rejected and %d are unfinished",
			r.Offered, r.Completed, r.Errors, r.Rejected, r.Unfinished)
	}
	if took > c.Longest() {
		t.Errorf("took %v, over the promised %v", took, c.Longest())
	}
	return r, took
}

func about[T ~int64 | ~float64](t *testing.T, name string, got, want T, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got-want)) <= tolerance*float64(want)) {
		t.Errorf("%s = %v, want %v", name, got, want)
	}
}

func TestStallShowsInP99EvenWhenSubmittingBlocks(t *testing.T) {
	for name, queue := range map[string]int{"queued": 10_000, "blocked": 0} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			r, _ := run(t, Config{Size: size(1, queue), Shape: Constant, Rate: 1000, Duration: 10 * time.Second}, func(context.Context) error {
				if calls.Add(1) == 5000 {
					time.Sleep(time.Second)
				}
				return nil
			})
			about(t, "completed", r.Completed, 10_000, 0)
			about(t, "p99", r.Latency.P99, 900*ms, 0.02)
			about(t, "p99 of the wait", r.Wait.P99, 900*ms, 0.02)
			about(t, "p99 of the service", r.Service.P99, 0, 0)
			about(t, "p99 of the slice with the stall", r.Timeline[10].Latency.P99, time.Second, 0.02)
		})
	}
}

func TestTargetThatNeverAnswersStopsOnTimeInBoundedMemory(t *testing.T) {
	for name, tt := range map[string]struct {
		Config
		took       time.Duration
		unfinished int64
	}{
		"blocking":   {Config{Shape: Constant, Rate: 1e9, Duration: 10 * time.Second}, 11 * time.Second, 1e10},
		"rejecting":  {Config{Shape: Constant, Rate: 1000, Duration: 10 * time.Second, Reject: true}, 11 * time.Second, 110},
		"saturating": {Config{Shape: Saturate, Duration: time.Second}, 3 * time.Second, 111},
		"tasks":      {Config{Shape: Saturate, Tasks: 1e9}, 10 * time.Second, 1e9},
	} {
		t.Run(name, func(t *testing.T) {
			tt.Size = size(10, 100)
			var calls atomic.Int64
			r, took := run(t, tt.Config, func(ctx context.Context) error { calls.Add(1); return never(ctx) })
			about(t, "time taken", took, tt.took, 0.02)
			about(t, "unfinished", r.Unfinished, tt.unfinished, 0)
			about(t, "calls", calls.Load(), 10, 0)
			if r.Completed != 0 || r.Throughput != 0 || r.Little.Holds {
				t.Errorf("completed %d at %v a second, and Little's law holds: %v", r.Completed, r.Throughput, r.Little.Holds)
			}
			if tt.Rate > 0 && r.Latency.P99 < 10*time.Second {
				t.Errorf("p99 = %v, which hides the unanswered", r.Latency.P99)
			}
		})
	}
}

func TestShapesOfferWhatTheyPromise(t *testing.T) {
	for _, tt := range []struct {
		shape       string
		rate        float64
		want, slack int64
		first, last float64 // the rates of the end slices
	}{
		{Ramp, 4, 20, 1, 0.1, 3.9},
		{Constant, 100, 1000, 0, 100, 100},
		{Poisson, 100, 1000, 100, 100, 100},
		{Step, 100, 625, 1, 25, 100},
		{Spike, 100, 280, 1, 20, 20},
	} {
		t.Run(tt.shape, func(t *testing.T) {
			r, _ := run(t, Config{Size: size(10, 10), Shape: tt.shape, Rate: tt.rate, Duration: 10 * time.Second, Warmup: time.Second}, sleep(5*ms))
			about(t, "completed", r.Completed, tt.want, float64(tt.slack)/float64(tt.want))
			about(t, "elapsed", r.Elapsed, 10*time.Second, 0.001)
			about(t, "p50", r.Latency.P50, 5*ms, 0.01)
			about(t, "first rate", r.Timeline[0].Rate, tt.first, 1e-6)
			about(t, "last rate", r.Timeline[parts-1].Rate, tt.last, 1e-6)
			about(t, "seconds for its tasks", SecondsFor(tt.shape, tt.rate, tt.want), 10, 1e-6)
			if !r.Little.Holds || r.Behind > 0 {
				t.Errorf("Little = %+v, and %d behind", r.Little, r.Behind)
			}
		})
	}
}

func TestWhenInvertsDueBy(t *testing.T) {
	for shape, legs := range shapes {
		s := shaped{legs, 1000, time.Minute}
		for at := time.Second; at < s.length; at += time.Second {
			about(t, shape, s.when(s.dueBy(at)), at, 1e-6)
		}
	}
}

// This needs real time, in which a generator is not infinitely fast.
func TestUnreachableRateReportsTrueElapsedTime(t *testing.T) {
	c := Config{Size: size(2, 100), Shape: Constant, Rate: 1e9, Duration: 50 * ms, Grace: 50 * ms}
	start := time.Now()
	r, err := Run(t.Context(), c, func(context.Context, int64) error { return nil })
	if took := time.Since(start); err != nil || r.Elapsed < 100*ms || r.Elapsed > took {
		t.Errorf("elapsed = %v of %v, error %v", r.Elapsed, took, err)
	}
	about(t, "offered", r.Offered, 50e6, 0)
	about(t, "throughput", r.Throughput, float64(r.Completed)/r.Elapsed.Seconds(), 1e-9)
	if r.Behind < r.Offered/2 {
		t.Errorf("only %d of %d are behind", r.Behind, r.Offered)
	}
}

func TestSaturatedThroughputIsExactForTasksThatEndInWaves(t *testing.T) {
	r, _ := run(t, Config{Size: size(50, 100), Shape: Saturate, Duration: 250 * ms, Warmup: 30 * ms}, sleep(100*ms))
	about(t, "throughput", r.Throughput, 500, 1e-9)
	about(t, "ceiling", r.Little.Ceiling, 500, 1e-9)
	about(t, "service", r.Service.Mean, 100*ms, 1e-9)
	about(t, "wait", r.Wait.Mean, 200*ms, 0.1)
	if !r.Little.Holds || r.Unsteady {
		t.Errorf("Little = %+v, unsteady = %v", r.Little, r.Unsteady)
	}
}

func TestQueueThatNeverTurnsOverIsUnsteady(t *testing.T) {
	r, _ := run(t, Config{Size: size(1, 1000), Shape: Saturate, Duration: time.Second}, sleep(100*ms))
	about(t, "throughput", r.Throughput, 10, 0.02)
	if !r.Unsteady || r.Little.Holds {
		t.Errorf("Little = %+v, unsteady = %v", r.Little, r.Unsteady)
	}
}

func TestLittlesLawExposesTasksThatNeverEnd(t *testing.T) {
	var calls atomic.Int64
	r, _ := run(t, Config{Size: size(20, 0), Shape: Saturate, Duration: time.Second}, func(ctx context.Context) error {
		if calls.Add(1) <= 10 {
			return never(ctx)
		}
		return sleep(10 * ms)(ctx)
	})
	if r.Little.Holds {
		t.Errorf("half the workers are stuck, yet Little = %+v", r.Little)
	}
}

func TestRunTooShortToSampleIsStillSound(t *testing.T) {
	r, _ := run(t, Config{Size: size(10, 0), Shape: Saturate, Tasks: 100}, sleep(10*time.Microsecond))
	about(t, "requests in the pool", r.Little.Observed, 10.9, 0.01)
	if !r.Sound() {
		t.Errorf("Little = %+v", r.Little)
	}
}

func TestTasksRunExactlyOnceAndErrorsAreNotThroughput(t *testing.T) {
	var calls atomic.Int64
	r, _ := run(t, Config{Size: size(10, 5), Shape: Saturate, Tasks: 100}, func(context.Context) error {
		time.Sleep(100 * ms)
		if calls.Add(1)%4 == 0 {
			return errors.New("refused")
		}
		return nil
	})
	if calls.Load() != 100 || r.Errors != 25 || r.FirstError != "refused" || r.Throughput != 75 {
		t.Errorf("%d calls gave %+v", calls.Load(), r.Metrics)
	}
}

func TestPanicFailsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := Run(t.Context(), Config{Size: size(1, 1), Shape: Saturate, Duration: time.Second}, func(context.Context, int64) error { panic("boom") })
		if err == nil || !strings.Contains(err.Error(), "panic: boom") || !strings.Contains(err.Error(), "load_test.go") {
			t.Errorf("error = %v, want the panic and its stack", err)
		}
	})
}

func TestHungRequestsOfASaturatedPoolCountWithTheirWait(t *testing.T) {
	for name, tt := range map[string]struct {
		from, to int64 // the calls that stall
		stall    op
		hung     int64
		max      time.Duration
	}{
		"none":                  {0, 0, never, 0, 20 * ms},
		"a few at the start":    {1, 3, never, 3, 2 * time.Second},
		"every worker":          {500, 1e9, never, 10, 1500 * ms},
		"one that is only slow": {500, 500, sleep(1200 * ms), 0, 1200 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			r, _ := run(t, Config{Size: size(10, 0), Shape: Saturate, Duration: time.Second}, func(ctx context.Context) error {
				if n := calls.Add(1); n >= tt.from && n <= tt.to {
					return tt.stall(ctx)
				}
				return sleep(10 * ms)(ctx)
			})
			about(t, "hung", r.Hung, tt.hung, 0)
			about(t, "longest latency", r.Latency.Max, tt.max, 0.05)
		})
	}
}

func TestWindowStretchesForSlowTasksOnly(t *testing.T) {
	c := Config{Size: size(4, 16), Shape: Saturate, Duration: 500 * ms, Stretch: time.Minute}
	r, _ := run(t, c, sleep(3*time.Second))
	about(t, "throughput", r.Throughput, 4.0/3, 1e-9)
	if !r.Sound() || r.Hung > 0 {
		t.Errorf("Little = %+v, unsteady = %v, %d hung", r.Little, r.Unsteady, r.Hung)
	}
	_, took := run(t, c, sleep(ms))
	about(t, "time taken by quick tasks", took, 500*ms, 0.05)
	c.Queue = 2000
	_, took = run(t, c, sleep(200*ms))
	about(t, "time taken with a queue that cannot turn over", took, 2*time.Second, 0.15)
	c.Queue = 16
	_, took = run(t, c, never)
	about(t, "time taken by hung tasks", took, 11500*ms, 0.05)
}

func TestErrorsAreCountedByCauseWithinABound(t *testing.T) {
	var calls atomic.Int64
	r, _ := run(t, Config{Size: size(1, 0), Shape: Saturate, Tasks: 100}, func(context.Context) error {
		if n := calls.Add(1); n > 60 {
			return fmt.Errorf("row %d", n)
		}
		return errors.New("refused")
	})
	want := []result.Cause{{Text: "refused", Count: 60}, {Text: "other causes", Count: 29}, {Text: "row 61", Count: 1}}
	if len(r.Causes) != maxCauses+1 || !slices.Equal(r.Causes[:3], want) {
		t.Errorf("got %v", r.Causes)
	}
}

func TestReplaySendsEachRequestAtItsOwnTimeThoughOthersAreRejected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := Config{Size: size(1, 0), Shape: Replay, Arrivals: []time.Duration{0, ms, 500 * ms, 900 * ms}, Reject: true, Duration: time.Second, Grace: time.Second}
		start := time.Now()
		sent := make(chan string, 4)
		r, err := Run(t.Context(), c, func(ctx context.Context, n int64) error {
			sent <- fmt.Sprint(n, " at ", time.Since(start))
			return sleep(10 * ms)(ctx)
		})
		if got := <-sent + ", " + <-sent + ", " + <-sent; err != nil || got != "0 at 0s, 2 at 500ms, 3 at 900ms" || r.Rejected != 1 || r.Timeline[0].Rate != 40 {
			t.Errorf("sent %s, with error %v and %+v", got, err, r)
		}
	})
}

func TestMeasuringGoesOnFromTheWarmUpsLastRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		c := Config{Size: size(1, 1), Shape: Constant, Rate: 10, Warmup: time.Second, Duration: time.Second, Grace: time.Second}
		if _, err := Run(t.Context(), c, func(_ context.Context, n int64) error {
			about(t, "n", n, calls.Add(1)-1, 0)
			return nil
		}); err != nil || calls.Load() != 20 {
			t.Errorf("%d calls, and error %v", calls.Load(), err)
		}
	})
}

func TestSaturatedPoolIsMeasuredOnceItsSpeedHasSettled(t *testing.T) {
	c := Config{Size: size(64, 16), Shape: Saturate, Duration: 100 * ms, Warmup: 100 * ms, Stretch: time.Minute}
	var began atomic.Pointer[time.Time]
	taking := func(length func(age time.Duration) time.Duration) op {
		began.Store(nil)
		return func(ctx context.Context) error {
			began.CompareAndSwap(nil, new(time.Now()))
			return sleep(length(time.Since(*began.Load())))(ctx)
		}
	}
	// A task takes 8 ms at first, and 1 ms after 400 ms.
	r, _ := run(t, c, taking(func(age time.Duration) time.Duration { return max(min(8*ms, time.Duration(4e5/(age+1).Seconds())), ms) }))
	if about(t, "throughput", r.Throughput, 64_000, 0.05); !r.Sound() {
		t.Errorf("not sound after %v", r.Warmup)
	}
	r, _ = run(t, c, taking(func(age time.Duration) time.Duration { return ms + age/20 }))
	if !r.Cold || r.Sound() {
		t.Errorf("a task that only slows down was steady after %v", r.Warmup)
	}
}
