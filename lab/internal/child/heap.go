//go:build go1.22

package child

import (
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// A Heap watches how the process comes by its memory. The zero value is ready.
type Heap struct {
	samples [3]metrics.Sample
	peak    int64
}

// Read returns the bytes that have been allocated so far, and the most memory
// that it has seen the runtime hold. It allocates nothing.
func (h *Heap) Read() (allocated, peak int64) {
	s := h.samples[:]
	s[0].Name, s[1].Name, s[2].Name = "/gc/heap/allocs:bytes", "/memory/classes/total:bytes", "/memory/classes/heap/released:bytes"
	metrics.Read(s)
	h.peak = max(h.peak, int64(s[1].Value.Uint64()-s[2].Value.Uint64()))
	return int64(s[0].Value.Uint64()), h.peak
}

// Age makes a young heap like that of a program which has long been allocating
// so many bytes a second. The work itself might take minutes to do that. Age
// returns how long a collection takes.
func (h *Heap) Age(rate float64) (collection time.Duration) {
	began := time.Now()
	runtime.GC()
	collection = time.Since(began)
	samples := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	goal, live := float64(samples[0].Value.Uint64()), float64(samples[1].Value.Uint64())
	room := min(max(goal-live, 0), 4*max(live, 4<<20)) // the collector may be off

	// Touch all the memory that the heap would come to use. A short trial would
	// otherwise measure page faults, and charge them to whichever arm has no pool.
	// What is allocated during a collection survives it, and raises the next goal.
	percent := debug.SetGCPercent(-1)
	litter(1.1*room + min(8*rate*collection.Seconds(), room+32<<20))
	h.Read()
	runtime.GC()
	debug.SetGCPercent(percent)

	// Go a random part of the way to the next collection, which begins a little
	// short of the goal. An arm that collects once a second would otherwise never
	// be seen to, in a trial of a tenth.
	litter(0.95 * room * rand.Float64())
	return collection
}

// garbage makes what litter allocates escape to the heap.
var garbage []byte

// litter allocates size bytes, touches them and drops them.
func litter(size float64) {
	const piece, page = 128 << 10, 4 << 10
	for ; size > 0; size -= piece {
		garbage = make([]byte, piece)
		for i := 0; i < piece; i += page {
			garbage[i] = 1
		}
	}
	garbage = nil
}
