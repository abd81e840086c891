package bufpool

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
)

// A buffer's memory starts at firstSize and quadruples up to quickSize, where
// a step costs more than the room it saves. From there it doubles.
//
// It skips the steps below its pool's usual size. But it starts no larger than
// quickSize, so that a small buffer among large ones wastes little.
const (
	firstSize = 256
	quickSize = 16 << 10
	maxUsual  = 1 << 20
)

// A usualSize is a power of two that about four in five of a pool's buffers
// have lately fitted in.
type usualSize struct{ doublings atomic.Uint32 } // of firstSize

func (u *usualSize) get() int { return firstSize << u.doublings.Load() }

// suits reports whether n bytes fit, and would not fit a size smaller.
func (u *usualSize) suits(n int) bool {
	size := u.get()
	return n <= size && (n > size/2 || size == firstSize)
}

// learn takes account of a buffer that came to hold n bytes, which the size does
// not suit. It steps toward n only now and then, so that processors seldom write
// to the word they share, and four times as readily up as down.
func (u *usualSize) learn(n int) {
	d := u.doublings.Load()
	switch size := firstSize << d; {
	case n > size && size < maxUsual && rand.N(16) == 0:
		u.doublings.Store(d + 1)
	case n < size && size > firstSize && rand.N(64) == 0:
		u.doublings.Store(d - 1)
	}
}

// startSize is a short cut past getLarger for a first write. It returns the size
// to start at, or zero if the short cut does not apply.
func (b *Buffer) startSize() int {
	if b.mem == nil && b.pool != nil && !b.snug {
		if s := b.pool.state.Load(); s != nil {
			return min(s.usual.get(), quickSize, int(s.maxSize))
		}
	}
	return 0
}

// getLarger returns at least need bytes to replace a slice of capacity had. If
// snug, it ignores the usual size.
func (p *Pool) getLarger(had, need int, snug bool) []byte {
	s := p.init()
	n := max(need, firstSize, 4*min(had, quickSize/4), 2*had)
	if usual := s.usual.get(); !snug && n < usual {
		if need <= quickSize && had < quickSize {
			usual = min(usual, quickSize)
		}
		n = usual
	}
	// Stop once at the largest size that is pooled.
	if largest := int(s.maxSize); had < largest && need <= largest {
		return p.GetDirty(min(n, largest))
	}
	return p.getHuge(n)
}

// getHuge is Get, but panics as a bytes.Buffer does if n cannot be allocated.
func (p *Pool) getHuge(n int) []byte {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case runtime.Error: // from make
			panic(bytes.ErrTooLarge)
		default: // from checked mode
			panic(r)
		}
	}()
	return p.GetDirty(n)
}
