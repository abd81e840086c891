package loop

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A deadline is a Timer that goes by the clock alone.
type deadline time.Time

func (d deadline) Over() bool   { return time.Until(time.Time(d)) <= 0 }
func (d deadline) Resume() bool { return false }

func after(d time.Duration) Timer { return deadline(time.Now().Add(d)) }

func TestEveryCallIsCountedThoughFewAreTimedAndNoneSpansTwoTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		l := New(t.Context(), func(context.Context) error {
			time.Sleep(time.Microsecond)
			if calls.Add(1)%10 == 0 {
				return errors.New("no")
			}
			return nil
		}, 4)
		defer l.Close()
		l.Warm(after(100 * time.Microsecond))
		calls.Store(0)
		l.Reset()
		var completed int64
		for range 2 {
			n, _ := l.Turn(after(time.Millisecond))
			completed += n
			time.Sleep(time.Hour)
		}
		m := l.Metrics()

		if l.skip == 0 || m.Completed != completed || m.Completed+m.Errors != calls.Load() || m.Errors != calls.Load()/10 || m.FirstError != "no" {
			t.Errorf("%d calls, skipping %d, gave %+v", calls.Load(), l.skip, m)
		}
		if m.Latency.Max != time.Microsecond || m.Throughput < 3.1e6 || m.Throughput > 3.61e6 {
			t.Errorf("longest call = %v and throughput = %v, want 1µs and about 3.6M", m.Latency.Max, m.Throughput)
		}
	})
}

func TestColdFirstCallOfATurnIsCountedButNotTimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var extra time.Duration
		l := New(t.Context(), func(context.Context) error {
			time.Sleep(time.Millisecond + extra)
			extra = 0
			return nil
		}, 1)
		defer l.Close()
		l.Warm(after(0))
		l.Reset()
		extra = time.Millisecond
		l.Turn(after(5 * time.Millisecond))
		if m := l.Metrics(); m.Completed != 4 || m.Elapsed != 5*time.Millisecond || m.Latency.Max != time.Millisecond {
			t.Errorf("got %+v", m)
		}
	})
}

var sink *byte

func TestTinyObjectsAreCounted(t *testing.T) {
	l := New(t.Context(), func(context.Context) error {
		for range 10_000 {
			sink = new(byte)
		}
		return nil
	}, 1)
	defer l.Close()
	l.Warm(after(0))
	l.Reset()
	l.Turn(after(10 * time.Millisecond))
	if m := l.Metrics(); m.AllocsPerOp < 10_000 || m.AllocsPerOp > 10_100 || m.PeakMemory < 1<<20 {
		t.Errorf("allocs/op = %v, want 10,000; peak memory = %d", m.AllocsPerOp, m.PeakMemory)
	}
}

func TestTurnAllocatesNothing(t *testing.T) {
	l := New(t.Context(), func(context.Context) error { return nil }, 4)
	defer l.Close()
	timer := after(0)
	if n := testing.AllocsPerRun(100, func() { l.Turn(timer) }); n > 0 {
		t.Errorf("%v allocations a turn", n)
	}
}
