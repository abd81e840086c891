// Package meter measures what the running process spends: time, memory and
// collections.
package meter

import (
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/basin/basin/lab/internal/child"
	"github.com/basin/basin/lab/result"
)

// CPUTime returns the processor time that the process has used.
func CPUTime() time.Duration { return child.CPUTime() }

// A Reading is the process's spending up to some moment.
type Reading struct {
	// MemStats stops the world for a moment, but unlike runtime/metrics it is
	// exact and counts tiny objects.
	mem runtime.MemStats
	// The runtime's own CPU figures move only when a collection ends.
	cpu time.Duration
}

// Read takes a reading.
func Read() (r Reading) {
	runtime.ReadMemStats(&r.mem)
	r.cpu = CPUTime()
	return r
}

// Finish fills in m's throughput and what was spent since r, from its Elapsed,
// Completed and Errors.
func (r *Reading) Finish(m *result.Metrics) {
	now := Read()
	ops := float64(m.Completed + m.Errors)
	m.Throughput = result.Ratio(float64(m.Completed), m.Elapsed.Seconds())
	m.BytesPerOp = result.Ratio(float64(now.mem.TotalAlloc-r.mem.TotalAlloc), ops)
	m.AllocsPerOp = result.Ratio(float64(now.mem.Mallocs-r.mem.Mallocs), ops)
	m.GCCycles = int64(now.mem.NumGC - r.mem.NumGC)
	m.GCPause = time.Duration(now.mem.PauseTotalNs - r.mem.PauseTotalNs)
	m.CPUTime = now.cpu - r.cpu
	m.CPUPerOp = result.Ratio(float64(m.CPUTime), ops)
	if m.PeakMemory = peakResident(); m.PeakMemory == 0 {
		m.PeakMemory = int64(now.mem.Sys)
	}
}

// Memory returns the bytes that the runtime now holds from the system.
func Memory() int64 {
	s := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(s)
	return int64(s[0].Value.Uint64() - s[1].Value.Uint64())
}
