// Package objpool is a typed pool of objects that are costly to make.
//
// A [Pool] is declared and used like a [sync.Pool], with these differences:
//
//   - It is typed, and holds slices and structs without allocating.
//   - It keeps what was recently in use, however many collections run.
//   - It can be bounded, cleared and warmed, and it keeps count.
//
// # What is kept
//
// A pool keeps as many values as were in use at once during the last
// IdleTimeout, and lets the rest go, for the next collection to free. Once live
// memory reaches four fifths of GOMEMLIMIT, it keeps only what was used since
// the last collection.
//
// A pool has no goroutine, and has a timer only while it holds something. It
// follows the real clock, even in a [testing/synctest] bubble.
//
// Each processor has a cache of values, and Get looks in all of them before it
// calls New. A busy pool makes two exceptions, so it may hold a few more values
// than were ever in use at once:
//
//   - A processor that reuses a thousand values in a row may get up to 16 to
//     itself, and then needs no atomic instruction. It gets none if such caches
//     could take over a quarter of MaxIdle. A full pool may let those values go
//     to make room for others. Whenever they go, one of them may outlast the
//     rest by two collections.
//   - While values keep passing from one processor to another, each keeps up to
//     32 spare, so that they move in batches.
//
// With -tags purego the package does without go:linkname. Each call then takes a
// lock, which is slower.
//
// # Checked mode
//
// Under -race or -tags basincheck, a second Put of a pointer, map, slice or
// channel that is still idle panics with the file and line of the first. Nil and
// zero-size values are not checked. In this mode a pool is slow, allocates, and
// gives no processor values of its own.
package objpool

import (
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/internal/mem/magazine"
	"github.com/basin/basin/internal/mem/nilcheck"
	"github.com/basin/basin/internal/mem/procpin"
)

// cacheBytes bounds the slots of one processor's cache, for a T that is large.
const cacheBytes = 16 << 10

// A Pool holds idle values of type T for reuse. The zero value is ready to use.
//
// Its methods may be called from any goroutine and any synctest bubble, and
// none waits for another user. It needs no closing. Once used, it must not be
// copied and its fields must not change. A negative field makes it panic.
//
// New, Keep and Reset run on the caller's goroutine with no lock held. They may
// panic or use the pool.
type Pool[T any] struct {
	// New makes a value when none is idle. If it is nil, Get returns the zero
	// T instead.
	New func() T

	// Keep, if not nil, is the first thing that Put calls. False drops the
	// value: use it to turn away those that have grown large.
	Keep func(T) bool

	// Reset, if not nil, is called by Put to ready a value for its next user.
	Reset func(T)

	// MaxIdle is the most values that the pool holds. It turns a Put away only
	// when that many are idle. Zero means as many as were recently in use.
	MaxIdle int

	// IdleTimeout is how long a value that nobody needs is kept; zero means
	// 10 s. It may stay up to an eighth longer.
	IdleTimeout time.Duration

	bin    magazine.Bin[T]
	once   sync.Once
	store  *magazine.Store[T]   // set by once
	ledger *checkmode.Ledger[T] // set by once, in checked mode
}

// Get and Put are compiled in the user's package, where a function of a package
// that it does not import can be inlined only if it was also inlined here. This
// instantiation sees to that. Without it, they take half as long again.
var _ Pool[*byte]

// Get returns an idle value, or else a new one. The caller owns it, and need
// not put it back. If New panics, the Get has not happened.
func (p *Pool[T]) Get() T {
	bin := &p.bin // a nil p must panic before pinning, when it would be fatal
	id := procpin.Pin()
	if t := bin.Table(); t.Has(id) {
		c := t.Cache(id)
		if private := c.Private(); private.Open() {
			if x, ok := private.PopFront(); ok {
				procpin.Unpin(id)
				return p.lend(x)
			}
			if x, ok := private.PopStack(); ok {
				procpin.Unpin(id)
				return p.lend(x)
			}
		} else if x, ok := c.PopShared(); ok {
			procpin.Unpin(id)
			return p.lend(x)
		}
	}
	procpin.Unpin(id)
	return p.getSlow()
}

func (p *Pool[T]) getSlow() T {
	p.init()
	x, ok := p.store.Get(&p.bin)
	if !ok {
		if p.New != nil {
			x = p.New()
		}
		p.store.Miss()
	}
	return p.lend(x)
}

// Put gives x to the pool, which keeps or drops it. Either way the caller must
// not use x again. x need not have come from Get. A nil x is dropped without
// a call to Keep or Reset. If either of those panics, the Put has not happened
// and x is still the caller's.
func (p *Pool[T]) Put(x T) {
	if checkmode.Enabled {
		p.init()
		p.ledger.MustNotBeIdle(x) // before Keep or Reset can trip over it
	}
	if nilcheck.MayBeNil(x) || p.Keep != nil || p.Reset != nil {
		if nilcheck.MayBeNil(x) && nilcheck.IsNil(x) {
			p.refuse(x)
			return
		}
		if p.Keep != nil && !p.Keep(x) {
			p.refuse(x)
			return
		}
		if p.Reset != nil {
			p.Reset(x)
		}
	}
	if checkmode.Enabled {
		p.ledger.Put(x)
	}
	id := procpin.Pin()
	if t := p.bin.Table(); t.Has(id) {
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
	p.putSlow(x)
}

func (p *Pool[T]) refuse(x T) {
	p.init()
	p.store.Refuse()
	if checkmode.Enabled {
		p.ledger.Put(x)
		p.ledger.Forget(x)
	}
}

func (p *Pool[T]) putSlow(x T) {
	p.init()
	if !p.store.Put(&p.bin, x) && checkmode.Enabled {
		p.ledger.Forget(x)
	}
}

// Prewarm calls New until n values are idle, or MaxIdle if that is less. They
// are kept as if they had just been used. It does nothing if New is nil.
func (p *Pool[T]) Prewarm(n int) {
	p.init()
	if n <= 0 || p.New == nil {
		return
	}
	if p.MaxIdle > 0 {
		n = min(n, p.MaxIdle)
	}
	for range n - p.store.Touch(&p.bin, n) {
		if x := p.New(); nilcheck.IsNil(x) || !p.store.Add(&p.bin, x) {
			return
		}
	}
}

// Clear lets go of every idle value. Those in use may still be put back. One
// value for each busy processor may outlast the rest by a few collections.
func (p *Pool[T]) Clear() {
	p.init()
	p.store.Clear()
}

// Stats counts what a pool has done. Gets minus Puts is the number of values in
// use, if all that were put came from Get.
type Stats struct {
	Gets    uint64 // calls of Get
	Misses  uint64 // Gets that found nothing idle
	Puts    uint64 // calls of Put, including those dropped
	Dropped uint64 // Puts refused: nil, turned away by Keep, or beyond MaxIdle
	Idle    int    // values held now
}

// Stats returns the pool's counts, which are exact when no call is under way.
func (p *Pool[T]) Stats() Stats {
	p.init()
	s := p.store.Stats()
	return Stats{Gets: s.Gets, Misses: s.Misses, Puts: s.Puts, Dropped: s.Dropped, Idle: s.Idle}
}

func (p *Pool[T]) init() {
	if p.MaxIdle < 0 {
		panic(fmt.Sprintf("objpool: MaxIdle is negative: %d", p.MaxIdle))
	}
	if p.IdleTimeout < 0 {
		panic(fmt.Sprintf("objpool: IdleTimeout is negative: %v", p.IdleTimeout))
	}
	p.once.Do(func() {
		c := magazine.Config[T]{Budget: p.MaxIdle, Timeout: p.IdleTimeout}
		if checkmode.Enabled {
			ledger := &checkmode.Ledger[T]{Package: "objpool"}
			p.ledger, c.Evicted = ledger, func(x T, _ int) { ledger.Forget(x) }
		}
		size := max(int(reflect.TypeFor[T]().Size()), 1)
		p.bin.Cost, p.bin.Depth = 1, min(max(cacheBytes/size, 1), magazine.MaxDepth)
		p.store = magazine.NewStore(c)
	})
}
