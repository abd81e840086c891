package main

import (
	"math/rand/v2"
	"net/http/httputil"
	"sync"

	"github.com/bytedance/gopkg/lang/mcache"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/bufpool"
)

func zeroedWays(size int) []way {
	return []way{
		stateless(harness.Basin, func() {
			b := bufpool.Get(size)
			escape(b)
			bufpool.Put(b)
		}),
		stateless("make", func() { escape(make([]byte, size)) }),
		stateless("mcache and clear", func() {
			b := mcache.Malloc(size)
			clear(b[:cap(b)])
			escape(b)
			mcache.Free(b)
		}),
	}
}

// mixedWays hold eight slices at a time, of sizes that no branch predictor can guess.
func mixedWays() []way {
	mixed := func(name string, get func(int) []byte, put func([]byte)) way {
		return way{name, func() func() {
			var held [8][]byte
			rng := rand.NewPCG(1, 1)
			return func() {
				for i := range held {
					r := rng.Uint64()
					held[i] = get(1 + int(r>>48>>(r%12)))
				}
				for _, b := range &held {
					put(b)
				}
			}
		}}
	}
	return []way{
		mixed(harness.Basin, bufpool.GetDirty, bufpool.Put),
		mixed("mcache", func(n int) []byte { return mcache.Malloc(n) }, mcache.Free),
	}
}

// proxyBuffers is the httputil.BufferPool that a user would write. It does not zero.
type proxyBuffers struct{ sync.Pool }

func (p *proxyBuffers) Get() []byte  { return p.Pool.Get().(*[32 << 10]byte)[:] }
func (p *proxyBuffers) Put(b []byte) { p.Pool.Put((*[32 << 10]byte)(b)) }

func fixedWays() []way {
	through := func(name string, p httputil.BufferPool) way { return stateless(name, func() { p.Put(p.Get()) }) }
	return []way{
		through(harness.Basin, bufpool.Default().Fixed(32<<10)),
		through("sync.Pool, not zeroed", &proxyBuffers{sync.Pool{New: func() any { return new([32 << 10]byte) }}}),
		stateless("make", func() { escape(make([]byte, 32<<10)) }),
	}
}

func pointerWays() []way {
	const size = 4096
	basin := bufpool.Default().Pointers()
	std := sync.Pool{New: func() any { return new(make([]byte, size)) }}
	return []way{
		stateless(harness.Basin, func() { basin.Put(basin.Get(size)) }),
		stateless("sync.Pool and clear", func() {
			b := std.Get().(*[]byte)
			clear(*b)
			std.Put(b)
		}),
	}
}

func init() {
	register(
		oneCaller("Zeroed", "Get and Put of 4,000 bytes, zeroed.", zeroedWays(4000), harness.Beats(harness.Time, 5, "make"), harness.NoAllocs()),
		manyCallers("Zeroed", zeroedWays(4000)),
		oneCaller("ZeroedSmall", "Zeroed, with 100 bytes.", zeroedWays(100)),
		oneCaller("ZeroedLarge", "Zeroed, with 600,000 bytes.", zeroedWays(600_000)),
		oneCaller("Mixed", "GetDirty eight slices of random sizes up to 64 KiB, then Put them.", mixedWays()),
		manyCallers("Mixed", mixedWays()),
		oneCaller("Fixed", "Get and Put of 32 KiB through an httputil.BufferPool.", fixedWays()),
		oneCaller("Pointers", "Get and Put of a pointer to 4 KiB of zeros, as gRPC does.", pointerWays()),
	)
}
