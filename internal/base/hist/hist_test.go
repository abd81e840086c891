package hist

import (
	"maps"
	"math"
	"sync"
	"testing"
	"time"
)

func TestBoundsAreInclusive(t *testing.T) {
	var r Recorder
	for _, d := range []time.Duration{-1, 0, time.Microsecond, time.Microsecond + 1, time.Hour} {
		r.Record(d)
	}
	got := maps.Collect(r.Snapshot().Buckets())
	maps.DeleteFunc(got, func(_ time.Duration, n uint64) bool { return n == 0 })
	want := map[time.Duration]uint64{time.Microsecond: 3, 2500: 1, Inf: 1}
	if !maps.Equal(got, want) {
		t.Errorf("buckets = %v, want %v", got, want)
	}
}

func TestQuantileInterpolates(t *testing.T) {
	var r Recorder
	if got := r.Snapshot().Quantile(0.5); got != 0 {
		t.Errorf("median of nothing = %v, want 0", got)
	}
	for range 9 {
		r.Record(7 * time.Millisecond)
	}
	r.Record(time.Hour)
	h := r.Snapshot()
	if got, want := h.Quantile(0.45), 7500*time.Microsecond; got != want {
		t.Errorf("Quantile(0.45) = %v, want %v", got, want)
	}
	if got, want := h.Quantile(1), 100*time.Second; got != want {
		t.Errorf("Quantile(1) = %v, want the last finite bound, %v", got, want)
	}
}

func TestConcurrentRecordsAllCount(t *testing.T) {
	var r Recorder
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 1000 {
				r.Record(time.Millisecond)
			}
		})
	}
	wg.Wait()
	if h := r.Snapshot(); h.Count() != 8000 || math.Abs(h.Seconds()-8) > 1e-6 {
		t.Errorf("count %d, sum %v s; want 8000 and 8 s", h.Count(), h.Seconds())
	}
}

func TestTalliesAddUpToWhatARecorderHas(t *testing.T) {
	var r Recorder
	var parts [2]Tally
	for i, d := range []time.Duration{-1, 0, time.Microsecond, time.Microsecond + 1, time.Second, time.Hour} {
		r.Record(d)
		parts[i%2].Record(d)
	}
	parts[0].Add(&parts[1])
	got, want := parts[0].Histogram(), r.Snapshot()
	if diff := got.sum - want.sum; got.counts != want.counts || diff*diff > 1e-12 {
		t.Errorf("got %v, want %v", got, want)
	}
}
