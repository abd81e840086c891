package loop

import (
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
)

// garbage keeps what ageHeap allocates off the stack.
var garbage []byte

// ageHeap makes a young heap like that of a program which has run for long.
//
// It allocates until a collection has run. Otherwise a short trial would mostly
// measure the page faults of a growing heap, and charge them to whichever arm has
// no pool. It then goes a random part of the way to the next. Otherwise an arm
// that collects once a second would never be seen to, in a trial of a tenth.
func ageHeap() {
	const chunk, page = 64 << 10, 4 << 10
	samples := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}, {Name: "/gc/heap/live:bytes"}}
	read := func() (collections, live uint64) {
		metrics.Read(samples)
		return samples[0].Value.Uint64(), samples[1].Value.Uint64()
	}
	allocate := func() {
		garbage = make([]byte, chunk)
		for i := 0; i < chunk; i += page {
			garbage[i] = 1
		}
		runtime.Gosched() // lets the collector on with it, however few the processors
	}

	first, live := read()
	most := 8 * max(live, 4<<20) / chunk // the collector may be off
	var chunks uint64
	for now := first; now == first; now, _ = read() {
		if chunks++; chunks > most {
			return
		}
		allocate()
	}
	for range rand.N(chunks) {
		allocate()
	}
}
