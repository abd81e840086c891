package loop

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestEveryCallIsCountedThoughFewAreTimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		op := func(context.Context) error {
			time.Sleep(time.Microsecond)
			if calls.Add(1)%10 == 0 {
				return errors.New("no")
			}
			return nil
		}
		l := Warm(t.Context(), op, 4, 100*time.Microsecond)
		calls.Store(0)
		m := l.Run(t.Context(), time.Millisecond)

		if l.skip == 0 || m.Completed+m.Errors != calls.Load() || m.Errors != calls.Load()/10 || m.FirstError != "no" {
			t.Errorf("%d calls, skipping %d, gave %+v", calls.Load(), l.skip, m)
		}
		if m.Latency.P99 != time.Microsecond || m.Throughput < 3.1e6 || m.Throughput > 3.61e6 {
			t.Errorf("p99 = %v and throughput = %v, want 1µs and about 3.6M", m.Latency.P99, m.Throughput)
		}
	})
}

var sink *byte

func TestTinyObjectsAreCounted(t *testing.T) {
	op := func(context.Context) error {
		for range 10_000 {
			sink = new(byte)
		}
		return nil
	}
	m := Warm(t.Context(), op, 1, 0).Run(t.Context(), 10*time.Millisecond)
	if m.AllocsPerOp < 10_000 || m.AllocsPerOp > 10_100 || m.PeakMemory < 1<<20 {
		t.Errorf("allocs/op = %v, want 10,000; peak memory = %d", m.AllocsPerOp, m.PeakMemory)
	}
}
