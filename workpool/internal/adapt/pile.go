package adapt

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// drainTime is how long goroutines must be short of processors to be a pile.
const drainTime = 2 * time.Millisecond

// A PileGauge estimates how many goroutines are piled up for a processor.
type PileGauge struct {
	n       atomic.Int64 // 0 if there is no pile
	looking atomic.Bool
}

// Size returns the last estimate, for Sample.Pile.
func (g *PileGauge) Size() int { return int(g.n.Load()) }

// Look updates the estimate, to 0 unless runnable goroutines outnumber the processors
// throughout drainTime. One glance would not do: timers fire in batches, so the
// caller often wakes among sleepers that will be gone in microseconds. It may
// take long, as it waits its turn behind the pile.
func (g *PileGauge) Look() {
	start := time.Now()
	// Only a synctest bubble's clock has no monotonic reading. Computing takes
	// no time there, and the runtime's count is of the whole process.
	inBubble := start == start.Round(0) //nolint:staticcheck // Equal ignores the monotonic reading
	if inBubble || g.looking.Swap(true) {
		return
	}
	defer g.looking.Store(false)
	procs := int64(runtime.GOMAXPROCS(0))
	for {
		n := runnable(procs)
		if n <= procs {
			g.n.Store(0)
			return
		}
		g.n.Store(n)
		if time.Since(start) >= drainTime {
			return
		}
		runtime.Gosched()
	}
}

// runnable returns how many goroutines are waiting for one of procs processors.
func runnable(procs int64) int64 {
	count := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	if metrics.Read(count); count[0].Value.Kind() == metrics.KindUint64 {
		return int64(count[0].Value.Uint64())
	}
	// Go 1.25 does not say. But each that is ahead of this one gets a time slice first.
	const slice = 10 * time.Millisecond
	start := time.Now()
	runtime.Gosched()
	return procs * int64(time.Since(start)) / int64(slice)
}
