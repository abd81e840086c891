// Package loop measures an operation by calling it over and over.
package loop

import (
	"context"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/tool/lab/meter"
	"github.com/basin/basin/internal/tool/lab/result"
)

// sampleEvery is how often the process times a call. Reading the clock around
// every one would cost more than a short operation does.
const sampleEvery = 20 * time.Microsecond

// A Loop calls one operation from several goroutines.
type Loop struct {
	op      func(context.Context) error
	callers int
	clock   time.Duration // what timing adds to a call
	skip    int           // the mean number of calls between two timed ones
}

// Warm runs op for d, and returns a Loop that is tuned to op's speed.
func Warm(ctx context.Context, op func(context.Context) error, callers int, d time.Duration) *Loop {
	l := &Loop{op: op, callers: callers, clock: clockCost()}
	l.Run(ctx, d/4) // fills the pools, so that the probe sees what keeps being allocated
	if probe := l.Run(ctx, d/4); probe.GCCycles == 0 && probe.BytesPerOp*probe.Throughput > 1<<20 {
		growHeap()
	}
	m := l.Run(ctx, d/2)
	parallel := min(callers, runtime.GOMAXPROCS(0))
	if m.Completed > 0 {
		l.skip = parallel * int(sampleEvery/max(m.Latency.Mean, 10*time.Nanosecond))
	}
	return l
}

// growHeap takes the heap to the size that an operation which allocates would
// reach in time. Without it, a short trial would mostly measure the page faults
// of a young process, and charge them to whichever arm has no pool.
func growHeap() {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	if m.NextGC <= m.HeapAlloc {
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	garbage := make([]byte, min(m.NextGC-m.HeapAlloc, max(m.HeapAlloc, 4<<20))) // the goal may be infinite
	for i := 0; i < len(garbage); i += 4096 {
		garbage[i] = 1
	}
	runtime.KeepAlive(garbage)
	runtime.GC()
}

func clockCost() time.Duration {
	epoch := time.Now()
	var costs [101]time.Duration
	for i := range costs {
		start := time.Since(epoch)
		costs[i] = time.Since(epoch) - start
	}
	slices.Sort(costs[:])
	return costs[len(costs)/2]
}

// Run calls the operation until d has passed, at least once on each goroutine.
// It blocks until the last call has returned, and panics if one called Goexit.
func (l *Loop) Run(ctx context.Context, d time.Duration) result.Metrics {
	var (
		mu      sync.Mutex // guards m and latency
		m       result.Metrics
		latency = meter.NewHistogram()
		epoch   time.Time
	)
	fail := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if m.Errors++; m.Errors == 1 {
			m.FirstError = err.Error()
		}
	}
	call := func() {
		for {
			var completed int64
			// A random gap cannot fall in step with a periodic cost.
			for range rand.IntN(2*l.skip + 1) {
				if err := l.op(ctx); err != nil {
					fail(err)
				} else {
					completed++
				}
			}
			start := time.Since(epoch)
			err := l.op(ctx)
			end := time.Since(epoch)
			if err != nil {
				fail(err)
			}
			mu.Lock()
			if err == nil {
				completed++
				latency.Record(max(end-start-l.clock, 1), 1)
			}
			m.Completed += completed
			mu.Unlock()
			if end >= d {
				return
			}
		}
	}

	var callers sync.WaitGroup
	var returned atomic.Int64
	begin := make(chan struct{})
	for range l.callers {
		callers.Go(func() { <-begin; call(); returned.Add(1) })
	}
	before := meter.Read()
	epoch = time.Now()
	close(begin)
	callers.Wait()
	m.Elapsed = time.Since(epoch)
	if returned.Load() < int64(l.callers) {
		panic("the operation called runtime.Goexit")
	}
	before.Finish(&m)
	m.Latency = latency.Summary()
	return m
}
