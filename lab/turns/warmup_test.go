package turns

import (
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/lab/result"
)

// faulting makes a turn one that allocates, and pays for fresh pages while the
// heap is young.
func faulting(t *tally, young bool) {
	if young {
		t.ops /= 10
		t.grown = t.ops * 10
	}
	t.allocated = t.ops * 10
}

func TestRatioIsThatOfTheSteadyState(t *testing.T) {
	for name, shape := range map[string]func(*modelRunner, *tally){
		"a large heap":                    func(r *modelRunner, t *tally) { faulting(t, !r.aged) },
		"a heap that outgrows its ageing": func(r *modelRunner, t *tally) { faulting(t, r.worked < 2*time.Second) },
		"a heap that grows only later": func(r *modelRunner, t *tally) {
			faulting(t, r.started > 1 && r.worked > 50*time.Millisecond && r.worked < 300*time.Millisecond)
		},
		"a cache that is suddenly full": func(r *modelRunner, t *tally) {
			if r.worked < 400*time.Millisecond {
				t.ops /= 3
			}
		},
		"a speed that falls": func(r *modelRunner, t *tally) {
			if r.worked < 200*time.Millisecond {
				t.ops *= 3
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := abc()
				m.models["a"].shape = shape
				if c := m.run(t.Context(), Defaults(1), 1, "ac").Results[0].Comparisons[0]; c.Verdict != result.Pays || math.Abs(c.Ratio-2) > 0.01 {
					t.Errorf("got %+v, want a ratio of 2", c)
				}
			})
		})
	}
}

func TestArmThatNeverWarmsUpHasNoRatioButIsStillLeanerOrNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := abc()
		a := m.models["a"]
		a.report, a.shape = `{"bytes_per_op": 1000}`, func(_ *modelRunner, t *tally) { t.allocated, t.grown = t.ops*2, t.ops*2 }
		set, began := Defaults(1), time.Now()
		f := m.run(t.Context(), set, 1, "ac")
		if len(f.Warnings) != 1 || !strings.Contains(f.Warnings[0], `the arm "a" did not warm up`) {
			t.Errorf("the warnings are %q", f.Warnings)
		}
		s := f.Results[0]
		c := s.Comparisons[0]
		if c.Reason != result.NotSteady || c.Verdict != result.Inconclusive || c.Ratio != 0 || c.Interval != nil || !s.Arms[0].Summary.Cold || s.Arms[1].Summary.Cold {
			t.Errorf("got %+v", c)
		}
		if len(c.Changes) != 2 || c.Changes[0].Direction != result.Lower {
			t.Errorf("the changes are %+v, want only those of allocation", c.Changes)
		}
		if took := time.Since(began); took > set.Budget {
			t.Errorf("took %v of %v", took, set.Budget)
		}
	})
}

func TestOnlyTheFirstWarmupIsLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, set := abc(), Defaults(1)
		w := newWarmup(set, 2)
		for _, want := range []time.Duration{1280 * time.Millisecond, set.Warmup} {
			began, r := time.Now(), m.start(t.Context(), Arm{Name: "a"}, 0)
			if warm := w.run(t.Context(), r); !warm || time.Since(began) != want {
				t.Errorf("warm is %v after %v, want %v", warm, time.Since(began), want)
			}
			r.finish(t.Context())
		}
	})
}

func TestTrialSpansSeveralSlowCollections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := abc()
		a := m.models["a"]
		a.collection, a.shape = 400*time.Millisecond, func(_ *modelRunner, t *tally) { faulting(t, false) }
		for _, arm := range m.run(t.Context(), Defaults(1), 1, "ac").Results[0].Arms {
			if e := arm.Trials[0].Elapsed; e != 2*time.Second {
				t.Errorf("%s worked for %v", arm.Name, e)
			}
		}
	})
}

func TestArmWhoseTinyHeapKeepsFaultingHasNoRatio(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := abc()
		for arm, goal := range map[string]int64{"a": 4 << 20, "b": 32 << 20} {
			m.models[arm].shape = func(_ *modelRunner, t *tally) {
				t.faults, t.collections, t.goal = t.wall.Microseconds()/10, t.wall.Milliseconds(), goal
			}
		}
		f := m.run(t.Context(), Defaults(2), 1, "ac", "bc")
		if len(f.Warnings) != 1 || !strings.Contains(f.Warnings[0], `ac has no ratio to quote, because the arm "a" kept faulting`) {
			t.Errorf("the warnings are %q", f.Warnings)
		}
		if c := f.Results[0].Comparisons[0]; c.Reason != result.TinyHeap || c.Ratio != 0 || c.Interval != nil || f.Results[1].Verdict != result.Pays {
			t.Errorf("got %+v, and with a larger heap %s", c, f.Results[1].Verdict)
		}
	})
}

func TestALargeRatioOnABusyMachineIsWarnedOf(t *testing.T) {
	for busy, want := range map[float64]int{0.1: 0, 0.4: 1} {
		synctest.Test(t, func(t *testing.T) {
			m := &machine{busy: busy, models: map[string]*model{"a": {speed: 1}, "b": {speed: 1}, "c": {speed: 3}}}
			f := m.run(t.Context(), Defaults(2), 1, "ab", "ac")
			if len(f.Warnings) != want || want > 0 && !strings.Contains(f.Warnings[0], "ratio of ac: other programs") {
				t.Errorf("with arms waiting for %v of the time, the warnings are %q", busy, f.Warnings)
			}
		})
	}
}
