package main

import (
	"bytes"
	"runtime"
	"slices"
	"sync"

	"github.com/bytedance/gopkg/lang/mcache"
	libp2p "github.com/libp2p/go-buffer-pool"
	"github.com/valyala/bytebufferpool"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/bufpool"
)

// A bufferPool is one way to come by byte slices.
type bufferPool struct {
	name  string
	pairs func(n, size int)           // gets, touches and puts one slice, n times
	take  func(size int) (put func()) // for when speed does not matter
}

var slicePool = sync.Pool{New: func() any { return new([]byte) }}

var bufferPools = []bufferPool{
	{
		harness.Basin,
		func(n, size int) {
			for range n {
				b := bufpool.GetDirty(size)
				b[0]++
				bufpool.Put(b)
			}
		},
		func(size int) func() { b := bufpool.GetDirty(size); return func() { bufpool.Put(b) } },
	},
	{
		"mcache",
		func(n, size int) {
			for range n {
				b := mcache.Malloc(size)
				b[0]++
				mcache.Free(b)
			}
		},
		func(size int) func() { b := mcache.Malloc(size); return func() { mcache.Free(b) } },
	},
	{
		"bytebufferpool",
		func(n, size int) {
			for range n {
				b := bytebufferpool.Get()
				b.B = slices.Grow(b.B, size)[:size]
				b.B[0]++
				bytebufferpool.Put(b)
			}
		},
		func(size int) func() {
			b := bytebufferpool.Get()
			b.B = slices.Grow(b.B, size)[:size]
			return func() { bytebufferpool.Put(b) }
		},
	},
	{
		"go-buffer-pool",
		func(n, size int) {
			for range n {
				b := libp2p.Get(size)
				b[0]++
				libp2p.Put(b)
			}
		},
		func(size int) func() { b := libp2p.Get(size); return func() { libp2p.Put(b) } },
	},
	{
		"sync.Pool",
		func(n, size int) {
			for range n {
				b := slicePool.Get().(*[]byte)
				*b = slices.Grow((*b)[:0], size)[:size]
				(*b)[0]++
				slicePool.Put(b)
			}
		},
		func(size int) func() {
			b := slicePool.Get().(*[]byte)
			*b = slices.Grow((*b)[:0], size)[:size]
			return func() { slicePool.Put(b) }
		},
	},
}

func bufferArms(run func(*harness.B, bufferPool)) []harness.Arm {
	var arms []harness.Arm
	for _, p := range bufferPools {
		arms = append(arms, harness.Arm{Name: p.name, Run: func(b *harness.B) { run(b, p) }})
	}
	return arms
}

func (p bufferPool) pairsOf(size int) func(n int) { return func(n int) { p.pairs(n, size) } }

// hold takes count slices at once, then puts them back.
func (p bufferPool) hold(count, size int) {
	puts := make([]func(), count)
	for i := range puts {
		puts[i] = p.take(size)
	}
	for _, put := range puts {
		put()
	}
}

var stillLive = harness.Metric{Name: "still live", Kind: harness.Size}

func liveHeap() float64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}

func pinBuffers(b *harness.B, p bufferPool) {
	runtime.GC() // it takes two to free what start-up left in sync.Pools
	before := liveHeap()
	b.Once(func() {
		p.hold(10, 64<<20)
		for range 20 {
			for range 100 {
				p.hold(10, 1<<10)
			}
			runtime.GC()
		}
		p.hold(10, 1<<10)
	})
	b.Report(stillLive, max(liveHeap()-before, 0))
}

// writeArms build a message in a growing buffer, from pieces of 100 bytes.
func writeArms(pieces int) []harness.Arm {
	piece := make([]byte, 100)
	arm := func(name string, message func()) harness.Arm {
		return harness.Arm{Name: name, Run: func(b *harness.B) {
			b.Time(func(n int) {
				for range n {
					message()
				}
			})
		}}
	}
	pool := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	return []harness.Arm{
		arm(harness.Basin, func() {
			b := bufpool.NewBuffer()
			for range pieces {
				_, _ = b.Write(piece)
			}
			b.Release()
		}),
		arm(harness.Basin+" with Grow", func() {
			b := bufpool.NewBuffer()
			b.Grow(pieces * len(piece))
			for range pieces {
				_, _ = b.Write(piece)
			}
			b.Release()
		}),
		arm("sync.Pool", func() {
			b := pool.Get().(*bytes.Buffer)
			for range pieces {
				b.Write(piece)
			}
			b.Reset()
			pool.Put(b)
		}),
		arm("bytes.Buffer", func() {
			var b bytes.Buffer
			for range pieces {
				b.Write(piece)
			}
		}),
	}
}

func init() {
	pair := []harness.Target{harness.Beats(harness.Time, 1.05, "mcache"), harness.NoAllocs()}
	register(
		harness.Workload{
			Name: "Buffer", Unit: "pair", Targets: pair,
			About: "GetDirty and Put of 4,000 bytes.",
			Arms:  bufferArms(func(b *harness.B, p bufferPool) { b.Time(p.pairsOf(4000)) }),
		},
		harness.Workload{
			Name: "BufferParallel", Unit: "pair", Targets: pair,
			About: "Buffer on every processor at once; the time is that of one processor.",
			Arms:  bufferArms(func(b *harness.B, p bufferPool) { b.Time(onEveryProcessor(p.pairsOf(4000))) }),
		},
		harness.Workload{
			Name: "BufferWrite", Unit: "message",
			About:   "Write 10,000 bytes, 100 at a time, to a buffer that starts empty.",
			Arms:    writeArms(100),
			Targets: []harness.Target{harness.Beats(harness.Time, 1, "sync.Pool"), harness.NoAllocs()},
		},
		harness.Workload{
			Name: "BufferWriteSmall", Unit: "message",
			About:   "BufferWrite, with 300 bytes.",
			Arms:    writeArms(3),
			Targets: []harness.Target{harness.Beats(harness.Time, 1, "sync.Pool"), harness.NoAllocs()},
		},
		harness.Workload{
			Name: "Pinned", Unit: "run",
			About:   "Ten 64 MiB buffers once, then 1 KiB traffic over 20 collections.",
			Arms:    bufferArms(pinBuffers),
			Targets: []harness.Target{harness.AtMost(stillLive, 1<<20)},
		},
	)
}
