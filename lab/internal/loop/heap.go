package loop

import (
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// ageHeap makes a young heap like that of a program which has long been
// allocating so many bytes a second.
func ageHeap(rate float64) {
	samples := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	goal, live := float64(samples[0].Value.Uint64()), float64(samples[1].Value.Uint64())
	room := min(max(goal-live, 0), 4*max(live, 4<<20), math.MaxInt/2) // the collector may be off

	// Touch all the memory that the heap would come to use. A short trial would
	// otherwise measure page faults, and charge them to whichever arm has no pool.
	// What is allocated during a collection survives it, so the faster that goes,
	// the more room the heap takes: this follows what long runs reached.
	percent := debug.SetGCPercent(-1)
	litter(room + min(room*min(0.1+rate/400e6, 1.5), 256<<20))
	runtime.GC()
	debug.SetGCPercent(percent)

	// Go a random part of the way to the next collection, which begins a little
	// short of the goal. An arm that collects once a second would otherwise never
	// be seen to, in a trial of a tenth.
	litter(0.95 * room * rand.Float64())
}

// litter allocates size bytes, touches them and drops them.
func litter(size float64) {
	garbage := make([]byte, int(size))
	for i := 0; i < len(garbage); i += 4096 {
		garbage[i] = 1
	}
	runtime.KeepAlive(garbage)
}
