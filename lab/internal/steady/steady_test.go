package steady

import (
	"testing"
	"time"
)

func TestGrowthMustBeFastAndMuchOfWhatIsAllocated(t *testing.T) {
	const MiB = 1 << 20
	for name, tt := range map[string]struct {
		allocated, grown int64
		want             bool
	}{
		"a young heap":             {500 * MiB, 500 * MiB, true},
		"new stacks":               {0, 100 * MiB, true},
		"a slow leak":              {10 * MiB, 10 * MiB, false},
		"a new peak, now and then": {10_000 * MiB, 64 * MiB, false},
	} {
		if got := (Window{Length: time.Second, Allocated: tt.allocated, Grown: tt.grown}).Grows(); got != tt.want {
			t.Errorf("%s: Grows = %v", name, got)
		}
	}
}

func TestSpeedIsSteadyWithinTheRangeOfEarlierOnes(t *testing.T) {
	var w Watch
	for i, tt := range []struct {
		speed float64
		want  bool
	}{{100, false}, {110, true}, {200, false}, {0, true}, {90, true}, {60, false}, {240, true}} {
		if got := w.Add(Window{Length: time.Second, Speed: tt.speed}); got != tt.want {
			t.Errorf("window %d, of speed %v: steady = %v", i, tt.speed, got)
		}
	}
	if w.Settled != 6*time.Second || w.Total != 7*time.Second {
		t.Errorf("settled after %v of %v", w.Settled, w.Total)
	}
}
