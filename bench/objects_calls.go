package main

import (
	"bytes"
	"sync"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/objpool"
)

// ofWays set objpool.Of beside a sync.Pool whose user calls reset.
func ofWays[S any](reset func(*S)) []way {
	basin, std := objpool.Of[S](), &sync.Pool{New: func() any { return new(S) }}
	return []way{
		stateless(harness.Basin, func() { basin.Put(basin.Get()) }),
		stateless("sync.Pool", func() {
			s := std.Get().(*S)
			reset(s)
			std.Put(s)
		}),
	}
}

// A reply inherits a Reset that does not cover all of it.
type reply struct {
	bytes.Buffer
	user   string
	status int
}

func keepWays() []way {
	basin := &objpool.Pool[[]int]{
		New:  func() []int { return make([]int, 0, 64) },
		Keep: func(s []int) bool { return cap(s) <= 1024 },
	}
	std := &sync.Pool{New: func() any { return new(make([]int, 0, 64)) }}
	return []way{
		stateless(harness.Basin, func() { basin.Put(append(basin.Get()[:0], 1)) }),
		stateless("sync.Pool", func() {
			s := std.Get().(*[]int)
			if *s = append((*s)[:0], 1); cap(*s) <= 1024 {
				std.Put(s)
			}
		}),
	}
}

func prewarmWays(count int) []way {
	basin := &objpool.Pool[*record]{New: newRecord}
	return []way{
		stateless(harness.Basin, func() {
			basin.Prewarm(count)
			basin.Clear()
		}),
		stateless("sync.Pool", func() {
			var p sync.Pool // a new one, since it cannot be cleared
			for range count {
				p.Put(newRecord()) //basin:ignore on purpose
			}
		}),
	}
}

func statsWays() []way {
	return []way{
		{harness.Basin, func() func() {
			p := objpool.Of[record]()
			p.Put(p.Get())
			return func() { p.Stats() }
		}},
		{harness.Basin + " bufpool", func() func() {
			var p bufpool.Pool
			for size := 64; size <= 64<<10; size += size / 4 {
				p.Put(p.Get(size))
			}
			return func() { p.Stats() }
		}},
	}
}

func init() {
	zeroed := ofWays(func(r *record) { *r = record{} })
	register(
		oneCaller("Of", "Get and Put of 128 bytes, which the pool zeroes.", zeroed),
		manyCallers("Of", zeroed),
		oneCaller("OfLarge", "Of, with 16 KiB.", ofWays(func(a *[16 << 10]byte) { clear(a[:]) })),
		oneCaller("OfReset", "Of, with a bytes.Buffer, which resets itself.", ofWays((*bytes.Buffer).Reset)),
		oneCaller("OfEmbedded", "Of, with a struct that embeds a bytes.Buffer.", ofWays(func(r *reply) { r.Reset(); r.user, r.status = "", 0 })),
		oneCaller("Keep", "Get and Put of a slice, turning away large ones.", keepWays()),
		oneCaller("Prewarm", "Fill a pool with 1,000 objects, then let them go.", prewarmWays(1000)),
		oneCaller("MemoryStats", "Read the Stats of an objpool, and of a bufpool with 30 sizes. A sync.Pool has none.", statsWays()),
	)
}
