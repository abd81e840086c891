package adapt

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/bubble"
)

// drainTime is how long goroutines must be short of processors to be a pile.
const drainTime = 2 * time.Millisecond

// A PileGauge estimates how many goroutines are piled up for a processor.
type PileGauge struct {
	n       atomic.Int64 // 0 if there is no pile
	looking atomic.Bool
	yielded atomic.Pointer[time.Time] // since when Look has waited for its turn; see runnable
}

// Size returns the last estimate, for Sample.Pile.
func (g *PileGauge) Size() int {
	n, procs := g.n.Load(), int64(runtime.GOMAXPROCS(0))
	if since := g.yielded.Load(); since != nil && ahead(*since, procs) > procs {
		n = max(n, ahead(*since, procs))
	}
	return int(n)
}

// Look updates the estimate, to 0 unless runnable goroutines outnumber the processors
// throughout drainTime. One glance would not do: timers fire in batches, so the
// caller often wakes among sleepers that will be gone in microseconds. It may
// take long, as it waits its turn behind the pile.
func (g *PileGauge) Look() {
	start := time.Now()
	// In a bubble computing takes no time, and the runtime's count is of the whole process.
	if bubble.Inside() || g.looking.Swap(true) {
		return
	}
	defer g.looking.Store(false)
	procs := int64(runtime.GOMAXPROCS(0))
	for {
		n := g.runnable(procs)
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
func (g *PileGauge) runnable(procs int64) int64 {
	count := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	if metrics.Read(count); count[0].Value.Kind() == metrics.KindUint64 {
		return int64(count[0].Value.Uint64())
	}
	start := time.Now() // Go 1.25 does not say, so join the line and see how long it is
	g.yielded.Store(&start)
	defer g.yielded.Store(nil)
	runtime.Gosched()
	return ahead(start, procs)
}

// ahead estimates how many goroutines have had a time slice since the time given.
func ahead(since time.Time, procs int64) int64 {
	const slice = 10 * time.Millisecond
	return procs * int64(time.Since(since)) / int64(slice)
}
