package aftergc

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"testing"

	"github.com/basin/basin/internal/testutil/memtest"
)

func TestRepeatStopsWhenToldAndStartsAgain(t *testing.T) {
	for range 2 {
		var calls atomic.Int32
		Repeat(func(c Cycle) bool {
			if c.Now.IsZero() {
				t.Error("a cycle has no time")
			}
			return calls.Add(1) < 3
		})
		memtest.CollectUntil(t, "nothing waits for a collection", func() bool {
			mu.Lock()
			defer mu.Unlock()
			return !armed
		})
		runtime.GC()
		if n := calls.Load(); n != 3 {
			t.Errorf("%d calls, want 3", n)
		}
	}
}

func TestCallsGoOnWhenProcessorsAreTakenAwayDuringASweep(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var calls atomic.Int64
	var stop atomic.Bool
	defer stop.Store(true)
	Repeat(func(Cycle) bool { calls.Add(1); return !stop.Load() })

	marked := func() uint64 {
		cycles := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}}
		metrics.Read(cycles)
		return cycles[0].Value.Uint64()
	}
	spans := make([]*[8192]byte, 4000) // which take a while to sweep
	for i := range spans {
		spans[i] = new([8192]byte)
	}
	for range 100 {
		runtime.GOMAXPROCS(8)
		cycle := marked()
		go runtime.GC()
		for marked() == cycle {
			runtime.Gosched()
		}
		runtime.GOMAXPROCS(1)
		before := calls.Load()
		memtest.CollectUntil(t, "the next call", func() bool { return calls.Load() > before })
	}
	runtime.KeepAlive(spans)
}
