// Package bufpool is a pool of byte slices, and the things made from them.
//
// The package-level functions use a [Default] pool.
//
// Only GetDirty returns an earlier user's bytes. Copy, ReadAll and
// Buffer.ReadFrom hand such memory to a Read, and pass on only as much as it
// says that it has filled.
//
// # What is kept
//
// Slices are kept by size class, so a small request never holds a large buffer.
// The classes are 64, 128, 192 and 256 bytes, and then four to each doubling.
// The idle slices stay within [Pool.MaxRetained]. Those in use are not limited.
//
// Each class keeps what was recently in use, however many collections run, and
// lets the rest go. It does so by the rules of an objpool, which that package's
// documentation gives.
//
// # Checked mode
//
// Under -race or -tags basincheck, a second Put of a slice that is still idle
// panics with the file and line of the first.
//
// Put also fills the slice with 0xf7 bytes, so that a later read is easy to
// recognize. A later write makes a Get panic, with the offset and the place of
// the Put. Each Get, of any size, looks for writes in the last 128 slices that
// were put, and leaves the newest 256 KiB of them for the next Get to look at
// again. A write to any other slice is found by the Get that would reuse it.
package bufpool

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/internal/mem/bytesptr"
	"github.com/basin/basin/internal/mem/magazine"
	"github.com/basin/basin/internal/mem/procpin"
)

const (
	defaultMaxSize     = 16 << 20
	defaultMaxRetained = 256 << 20

	// cacheBytes is how much of one class a processor caches, though always
	// at least one slice.
	cacheBytes = 512 << 10

	// surplusBytes is how much is kept of slices that their classes never lent:
	// those made elsewhere, and those that outgrew the class they came from.
	surplusBytes = 4 << 20
)

// A Pool holds idle byte slices for reuse. The zero value is ready to use.
//
// Its methods may be called from any goroutine and any synctest bubble, and
// none waits for another user. It needs no closing. Once used, it must not be
// copied and its fields must not change. A negative field makes it panic.
type Pool struct {
	// MaxSize is the capacity of the largest slice kept; zero means 16 MiB.
	MaxSize int

	// MaxRetained is the most bytes that idle slices hold; zero means 256 MiB.
	// Once they fill it, Put makes room by letting go of slices of the class
	// that has gone longest without a Get, unless that is the class being put.
	// The classes in regular use share a reserve of a quarter of MaxRetained,
	// which a burst in another size cannot take from them.
	MaxRetained int

	// IdleTimeout is how long a slice that nobody needs is kept; zero means
	// 10 s. It may stay up to an eighth longer.
	IdleTimeout time.Duration

	// Zero makes Put wipe what it keeps, so that no secret lies in an idle
	// slice, and even GetDirty returns only zeros.
	Zero bool

	state atomic.Pointer[state]
	usual [uses]atomic.Pointer[bin] // the bin of each use's usual size, or nil
}

// A state is a pool's insides, made on first use.
type state struct {
	maxSize uint
	bins    []bin // by class
	store   *magazine.Store[bytesptr.Ptr]
	ledger  *ledger // in checked mode
}

// A bin holds the slices of one class. Its Cost is their capacity.
type bin = magazine.Bin[bytesptr.Ptr]

var std Pool

// Default returns the pool behind the package-level functions, for its Stats,
// Clear and adapters. Its fields must not be set.
func Default() *Pool { return &std }

// Get is [Pool.Get] on the default pool.
func Get(n int) []byte { return std.Get(n) }

// GetDirty is [Pool.GetDirty] on the default pool.
func GetDirty(n int) []byte { return std.GetDirty(n) }

// Put is [Pool.Put] on the default pool.
func Put(b []byte) { std.Put(b) }

// Get returns a slice of length n, with a capacity of at most 1.25n + 64. Like
// one from make, it is all zeros up to its capacity. The caller owns it, and
// need not put it back.
//
// A size above MaxSize is simply allocated. Get panics if n is negative.
func (p *Pool) Get(n int) []byte {
	b, wasIdle := p.take(n)
	if wasIdle && !p.Zero {
		clear(b[:cap(b)])
	}
	return b
}

// GetDirty is like [Pool.Get], but saves the time of zeroing the slice, which
// may therefore hold an earlier user's bytes. It is for a caller who reads only
// what it has written, as with the buffer for a Read.
func (p *Pool) GetDirty(n int) []byte {
	b, _ := p.take(n)
	return b
}

// take returns n bytes, which are as Put left them if they were idle.
func (p *Pool) take(n int) (b []byte, wasIdle bool) {
	if checkmode.Enabled {
		p.init().ledger.inspect()
	}
	s := p.state.Load()
	if s == nil || uint(n-1) >= s.maxSize {
		return p.takeSlow(n)
	}
	bin := &s.bins[classOf(n)]
	id := procpin.Pin()
	if t := bin.Table(); t.Has(id) {
		c := t.Cache(id)
		if private := c.Private(); private.Open() {
			if x, ok := private.PopFront(); ok {
				procpin.Unpin(id)
				return p.lend(bytesptr.Slice(x, bin.Cost), true)[:n], true
			}
			if x, ok := private.PopStack(); ok {
				procpin.Unpin(id)
				return p.lend(bytesptr.Slice(x, bin.Cost), true)[:n], true
			}
		} else if x, ok := c.PopShared(); ok {
			procpin.Unpin(id)
			return p.lend(bytesptr.Slice(x, bin.Cost), true)[:n], true
		}
	}
	procpin.Unpin(id)
	return p.takeSlow(n)
}

func (p *Pool) takeSlow(n int) (b []byte, wasIdle bool) {
	s := p.init()
	switch {
	case n < 0:
		panic(fmt.Sprintf("bufpool: Get of a negative size: %d", n))
	case n == 0:
		b, wasIdle = p.take(1)
		return b[:0], wasIdle
	case uint(n) > s.maxSize:
		b = make([]byte, n)
	default:
		bin := &s.bins[classOf(n)]
		if x, ok := s.store.Get(bin); ok {
			b, wasIdle = bytesptr.Slice(x, bin.Cost), true
		} else {
			b = make([]byte, bin.Cost)
		}
	}
	if !wasIdle {
		s.store.Miss()
	}
	return p.lend(b, wasIdle)[:n], wasIdle
}

// Put gives b, up to its capacity, to the pool, which keeps or drops it. Either
// way the caller must not use b, or any slice that shares its memory, again.
//
// b may be any slice: nil, grown, resliced or made elsewhere. It is cut down to
// the largest class that fits its capacity. One too small for any class, larger
// than MaxSize or beyond MaxRetained is dropped.
//
// A class keeps as many slices as were recently taken from it at once. Further
// slices, such as those that were taken small and put back large, or put in
// advance to warm the pool, are dropped once the pool holds 4 MiB of them.
//
// Put cannot see past the capacity, so a small window onto a large array keeps
// the whole array alive while it is kept. A class therefore takes only one further
// slice that must be cut down, as most windows must.
func (p *Pool) Put(b []byte) {
	if checkmode.Enabled {
		p.init().ledger.Put(b[:cap(b)])
	}
	s := p.state.Load()
	if s == nil || uint(cap(b)-1) >= s.maxSize {
		p.putOdd(b)
		return
	}
	bin := &s.bins[classOf(cap(b))]
	if bin.Cost != cap(b) {
		p.putOdd(b)
		return
	}
	p.retire(b)
	x := bytesptr.Of(b)
	id := procpin.Pin()
	if t := bin.Table(); t.Has(id) {
		c := t.Cache(id)
		if private := c.Private(); private.Open() {
			if private.PushFront(x) {
				procpin.Unpin(id)
				return
			}
			if private.PushStack(x) {
				procpin.Unpin(id)
				return
			}
		} else if c.PushShared(x) {
			procpin.Unpin(id)
			return
		}
	}
	procpin.Unpin(id)
	if s := p.state.Load(); !s.store.Put(bin, x) && checkmode.Enabled {
		s.ledger.drop(b)
	}
}

// putOdd is Put for a slice that Get did not leave in any of p's classes.
func (p *Pool) putOdd(b []byte) {
	s, class := p.init(), -1
	if uint(cap(b)-1) < s.maxSize {
		if class = classOf(cap(b)); s.bins[class].Cost > cap(b) {
			class--
		}
	}
	if class < 0 {
		s.store.Refuse()
		if checkmode.Enabled {
			s.ledger.Forget(b)
		}
		return
	}
	bin := &s.bins[class]
	b = b[:0:bin.Cost]
	p.retire(b)
	if !s.store.PutSuspect(bin, bytesptr.Of(b)) && checkmode.Enabled {
		s.ledger.drop(b)
	}
}

// retire readies b to lie idle.
func (p *Pool) retire(b []byte) {
	if checkmode.Enabled {
		p.state.Load().ledger.watch(b)
	} else if p.Zero {
		clear(b[:cap(b)])
	}
}

// Clear lets go of every idle slice. Those in use may still be put back. Of
// each class up to 32 KiB, one slice for each busy processor may outlast the rest
// by a few collections.
func (p *Pool) Clear() { p.init().store.Clear() }

// Stats counts what a pool has done. Gets minus Puts is the number of slices in
// use, if all that were put came from Get.
type Stats struct {
	Gets          uint64 // calls of Get
	Misses        uint64 // Gets that allocated
	Puts          uint64 // calls of Put, including those dropped
	Dropped       uint64 // Puts refused: too small, too large, unasked for, or beyond MaxRetained
	Idle          int    // slices held now
	RetainedBytes int    // their capacities in all
}

// Stats returns the pool's counts, which are exact when no call is under way.
func (p *Pool) Stats() Stats {
	s := p.init().store.Stats()
	return Stats{Gets: s.Gets, Misses: s.Misses, Puts: s.Puts, Dropped: s.Dropped, Idle: s.Idle, RetainedBytes: s.Cost}
}

func (p *Pool) init() *state {
	if s := p.state.Load(); s != nil {
		return s
	}
	switch {
	case p.MaxSize < 0:
		panic(fmt.Sprintf("bufpool: MaxSize is negative: %d", p.MaxSize))
	case p.MaxRetained < 0:
		panic(fmt.Sprintf("bufpool: MaxRetained is negative: %d", p.MaxRetained))
	case p.IdleTimeout < 0:
		panic(fmt.Sprintf("bufpool: IdleTimeout is negative: %v", p.IdleTimeout))
	}
	maxSize := cmp.Or(p.MaxSize, defaultMaxSize)
	s := &state{maxSize: uint(maxSize), bins: make([]bin, classOf(maxSize)+1)}
	for class := range s.bins {
		// The last class is cut to MaxSize, so that Put keeps what Get made.
		size := int(min(sizeOf(class), s.maxSize))
		s.bins[class].Cost = size
		s.bins[class].Depth = min(max(cacheBytes/size, 1), magazine.MaxDepth)
	}
	c := magazine.Config[bytesptr.Ptr]{Budget: cmp.Or(p.MaxRetained, defaultMaxRetained), Timeout: p.IdleTimeout, Surplus: surplusBytes}
	if checkmode.Enabled {
		s.ledger = &ledger{Ledger: checkmode.Ledger[[]byte]{Package: "bufpool"}}
		c.Evicted = func(x bytesptr.Ptr, size int) { s.ledger.drop(bytesptr.Slice(x, size)) }
	}
	s.store = magazine.NewStore(c)
	p.state.CompareAndSwap(nil, s)
	return p.state.Load()
}
