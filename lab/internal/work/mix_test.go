package work

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/lab/internal/load"
)

func TestSleepsSpanTheirRange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r Range
		if err := r.UnmarshalText([]byte("10ms-59ms")); err != nil {
			t.Fatal(err)
		}
		op := (&Mix{Sleep: r}).op(load.Config{Seed: 1})
		low, high := time.Hour, time.Duration(0)
		for range 1000 {
			start := time.Now()
			if err := op(t.Context(), 0); err != nil {
				t.Fatal(err)
			}
			low, high = min(low, time.Since(start)), max(high, time.Since(start))
		}
		if low.Milliseconds() != 10 || high.Milliseconds() != 58 {
			t.Errorf("slept from %v to %v", low, high)
		}
	})
}

func TestDownstreamLimitsTheSleepers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		op := (&Mix{Sleep: Range{time.Second, time.Second}, Downstream: new(4)}).op(load.Config{})
		start := time.Now()
		var tasks sync.WaitGroup
		for range 12 {
			tasks.Go(func() { _ = op(t.Context(), 0) })
		}
		tasks.Wait()
		if took := time.Since(start); took != 3*time.Second {
			t.Errorf("took %v, want 3s", took)
		}
	})
}

// The clock stands still in a bubble, so a task that spun on it would hang.
func TestComputingIsAFixedAmountOfWork(t *testing.T) {
	mix := Mix{CPU: Range{time.Millisecond, time.Millisecond}, Rounds: calibrate()}
	synctest.Test(t, func(t *testing.T) {
		sink.Store(0)
		if err := mix.op(load.Config{})(t.Context(), 0); err != nil || sink.Load() == 0 {
			t.Errorf("error %v, result %d", err, sink.Load())
		}
	})
}
