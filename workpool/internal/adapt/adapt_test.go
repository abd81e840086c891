package adapt_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/basin/basin/workpool/internal/adapt"
)

// A workload is a system, with the highest throughput that any size could get
// from it, and the size that would get it if no task varied.
type workload struct {
	name string
	system
	size  int
	rate  float64
	noisy bool // it varies enough to mislead a probe now and then
}

var (
	cpuBound = workload{name: "CPU-bound", size: procs, rate: 2000,
		system: system{servers: procs, hold: about(ms), cpu: true}}
	sleeping = workload{name: "sleeping", size: ceiling, rate: 25600,
		system: system{sleep: exactly(10 * ms)}}
	narrow = workload{name: "semaphore of 8", size: 8, rate: 800,
		system: system{servers: 8, hold: exactly(10 * ms)}}
	wide = workload{name: "semaphore of 70", size: 70, rate: 3500,
		system: system{servers: 70, hold: about(20 * ms)}}
	mixed = workload{name: "CPU and sleep", size: 20, rate: 2000,
		system: system{servers: procs, hold: about(ms), cpu: true, sleep: about(9 * ms)}}
	uneven = workload{name: "fast and slow", size: ceiling, rate: ceiling / 0.0109, noisy: true,
		system: system{sleep: mostly(about(ms), about(100*ms))}}
)

// met reports whether o has 90% of the best throughput with at most twice the
// best size.
func (w workload) met(o outcome) bool { return o.rate >= 0.9*w.rate && o.workers <= 2*float64(w.size) }

// wantSettled gives each of several seeded pools five units of time to settle
// on w, and checks the time that follows. Noise may delay one in five.
func wantSettled(t *testing.T, w workload, unit time.Duration, start func(seed uint64) *sim) {
	t.Helper()
	seeds, allowed := 2, 0
	if w.noisy {
		seeds, allowed = 10, 2
	}
	if testing.Short() {
		seeds = 1
	}
	for seed := range uint64(seeds) {
		s := start(seed)
		s.system = w.system
		s.run(5 * unit)
		early, late := s.run(2*unit), s.run(6*unit)
		if !w.met(early) {
			allowed--
		}
		if allowed < 0 || !w.met(late) {
			t.Fatalf("seed %d: got %+v and then %+v, want 90%% of %v a second with at most twice %d workers\n%s",
				seed, early, late, w.rate, w.size, &s.log)
		}
	}
}

func cold(seed uint64) *sim { return newSim(seed, system{}) }

// warm returns a pool that has settled on w, at some point of its probing.
func warm(w workload, seed uint64) *sim {
	s := newSim(seed, w.system)
	s.run(4*sec + time.Duration(seed)*370*ms)
	return s
}

func (s *sim) check(t *testing.T, ok bool, format string, args ...any) {
	t.Helper()
	if !ok {
		t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), &s.log)
	}
}

func TestSettlesWithinFiveSeconds(t *testing.T) {
	for _, w := range []workload{
		cpuBound, sleeping, narrow, wide, mixed, uneven,
		{name: "sleeping in step for 100 ms", size: ceiling, rate: 2560, system: system{sleep: exactly(100 * ms)}},
		{name: "sleeping at random", size: ceiling, rate: 5120, noisy: true, system: system{sleep: exponential(50 * ms)}},
		{name: "mutex", size: 1, rate: 500, system: system{servers: 1, hold: about(2 * ms)}},
		{name: "random semaphore of 5", size: 5, rate: 500, noisy: true, system: system{servers: 5, hold: exponential(10 * ms)}},
		{name: "random semaphore of 20", size: 20, rate: 2000, noisy: true, system: system{servers: 20, hold: exponential(10 * ms)}},
		{name: "thrashing", size: 12, rate: 2400, system: system{servers: 12, hold: about(5 * ms), thrash: 0.05}},
	} {
		t.Run(w.name, func(t *testing.T) { wantSettled(t, w, sec, cold) })
	}
}

func TestFollowsAChangeOfWork(t *testing.T) {
	all := []workload{cpuBound, sleeping, narrow, wide, mixed}
	for _, from := range all {
		for _, to := range all {
			if from.name != to.name {
				t.Run(from.name+" to "+to.name, func(t *testing.T) {
					wantSettled(t, to, sec, func(seed uint64) *sim { return warm(from, seed) })
				})
			}
		}
	}
}

func TestDoesNotDrift(t *testing.T) {
	w := workload{size: 10, rate: 200, system: system{servers: 10, hold: exponential(50 * ms)}}
	s := warm(w, 1)
	for range 6 {
		o := s.run(5 * time.Minute)
		s.check(t, w.met(o), "got %+v", o)
	}
}

func TestSlowTasksAreNotMistakenForBlockedOnesTwice(t *testing.T) {
	for _, d := range []time.Duration{2 * sec, 20 * sec} {
		w := workload{size: 6, rate: 6 / d.Seconds(), system: system{servers: 6, hold: about(d)}}
		wantSettled(t, w, 20*d, cold)

		s := warm(narrow, 0)
		s.system = w.system
		s.run(3 * d)
		s.log.Reset()
		o := s.run(100 * d)
		s.check(t, w.met(o) && !strings.Contains(s.log.String(), "blocked"), "tasks of %v: got %+v", d, o)
	}
}

func TestGrowsUntilTasksThatWaitForOneAnotherFinish(t *testing.T) {
	for _, n := range []int{3, 17, 100, ceiling} {
		for name, s := range map[string]*sim{"cold": cold(0), "warm": warm(narrow, 0)} {
			s.system = system{barrier: n, sleep: exactly(100 * ms)}
			s.run(30 * sec)
			// Probes below n stall, and must be rare.
			o := s.run(2 * time.Minute)
			s.check(t, o.rate >= 0.8*10*float64(n), "%s, barrier of %d: got %+v", name, n, o)
		}
	}
}

func TestReturnsAtOnceAfterAnOutage(t *testing.T) {
	s := warm(narrow, 0)
	s.hold = exactly(time.Minute)
	s.run(100 * ms)
	s.hold = narrow.hold
	o := s.run(59 * sec)
	s.check(t, o.peak == ceiling && s.state.Stuck(), "during the outage: got %+v", o)
	s.run(2 * sec)
	o = s.run(5 * sec)
	s.check(t, narrow.met(o), "after the outage: got %+v", o)
}

func TestFailuresAreNotThroughput(t *testing.T) {
	t.Run("timeouts", func(t *testing.T) {
		s := warm(narrow, 0)
		before := s.run(3 * sec).peak
		s.system = system{sleep: exactly(sec), failing: true}
		o := s.run(10 * time.Minute)
		s.check(t, o.peak <= before, "the limit climbed from %d to %d", before, o.peak)
		wantSettled(t, narrow, sec, func(uint64) *sim { return s })
	})
	t.Run("timeouts that look like a stall", func(t *testing.T) {
		s := warm(narrow, 0)
		before := s.run(3 * sec).peak
		s.system = system{sleep: exactly(30 * sec), failing: true}
		s.run(31 * sec)
		o := s.run(10 * time.Minute)
		s.check(t, o.peak <= before, "the limit climbed again, from %d to %d", before, o.peak)
	})
	t.Run("overload", func(t *testing.T) {
		s := warm(sleeping, 0)
		s.failAbove = 24
		s.run(5 * sec)
		// The limit rests within a step of the cliff.
		o := s.run(10 * sec)
		s.check(t, o.rate >= 0.75*2400 && o.workers <= 24, "got %+v", o)
	})
}

func TestDoesNotGrowWhileRunnableGoroutinesPileUp(t *testing.T) {
	t.Run("tasks finish", func(t *testing.T) {
		s := newSim(0, system{sleep: about(10 * ms), otherPile: 50})
		o := s.run(time.Minute)
		s.check(t, o.peak == procs, "got %+v", o)
	})
	t.Run("tasks compute for long", func(t *testing.T) {
		s := newSim(0, system{servers: procs, cpu: true, hold: exactly(time.Hour)})
		o := s.run(25 * sec)
		s.check(t, o.peak <= 2*procs, "got %+v", o)
		// They might be spinning until a queued task runs.
		o = s.run(10 * time.Minute)
		s.check(t, o.peak > 2*procs && o.peak < 12, "got %+v", o)
	})
	t.Run("unless the pile is another's and tasks are blocked", func(t *testing.T) {
		s := newSim(0, system{barrier: 40, sleep: exactly(ms), otherPile: 50})
		o := s.run(15 * sec)
		s.check(t, o.rate > 0, "got %+v", o)
	})
}

// feed gives s many samples of a system in which the limit makes no difference.
func feed(s adapt.State, backlog func(sample int) bool) adapt.State {
	for i := range 2000 {
		s, _ = s.Next(adapt.Sample{Elapsed: 5 * ms, Succeeded: 100, Backlog: backlog(i), Running: s.Limit()})
	}
	return s
}

func TestProbesOnlyUnderBacklog(t *testing.T) {
	for _, c := range []struct {
		name     string
		backlog  func(int) bool
		from, to int
	}{
		{"none", func(int) bool { return false }, 16, 16},
		{"keeping up", func(i int) bool { return i%2 == 0 }, 16, 20},
		{"bursts", func(i int) bool { return i%10 != 0 }, 1, 2},
		{"constant", func(int) bool { return true }, 1, 2},
	} {
		if got := feed(adapt.New(16, 0, ceiling), c.backlog).Limit(); got < c.from || got > c.to {
			t.Errorf("%s: limit = %d, want %d to %d", c.name, got, c.from, c.to)
		}
	}
}

func TestStaysWithinItsBounds(t *testing.T) {
	for _, c := range []struct{ start, floor, ceiling, want int }{
		{8, 0, 100, 8}, {8, 0, 3, 3}, {8, 20, 100, 20}, {8, 20, 10, 10},
	} {
		if got := adapt.New(c.start, c.floor, c.ceiling).Limit(); got != c.want {
			t.Errorf("%+v: limit = %d", c, got)
		}
	}
	if got := feed(adapt.New(64, 10, ceiling), func(int) bool { return true }).Limit(); got < 10 || got > 12 {
		t.Errorf("limit = %d, want the floor of 10 or a probe from it", got)
	}

	s := warm(sleeping, 0)
	s.state = s.state.WithCeiling(10)
	o := s.run(5 * sec)
	s.check(t, o.peak == 10, "under a ceiling of 10: got %+v", o)
	s.state = s.state.WithCeiling(100)
	o = s.run(5 * sec)
	s.check(t, o.peak == 100, "under a ceiling of 100: got %+v", o)
}

func TestDoesNotOverflowWithNoCeiling(t *testing.T) {
	s := adapt.New(math.MaxInt/5, 0, math.MaxInt)
	for range 100 {
		s, _ = s.Next(adapt.Sample{Elapsed: sec, Stalled: true, Backlog: true, Running: s.Limit()})
	}
	if s.Limit() != math.MaxInt {
		t.Errorf("limit = %d, want the ceiling", s.Limit())
	}
}
