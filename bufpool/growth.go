package bufpool

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"runtime"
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

// A use is a kind of buffer. Each has its own usual size.
type use uint8

const (
	forCaller use = iota
	forReadAll
	forJSON // written all at once, so it stays at firstSize
	uses
)

// usualSize returns the size that buffers of a use are likely to reach.
func (p *Pool) usualSize(u use) int {
	if bin := p.usual[u].Load(); bin != nil {
		return bin.Cost
	}
	return firstSize
}

// suits reports whether n bytes fit in size, and would not fit a size smaller.
func suits(size, n int) bool { return n <= size && (n > size/2 || size <= firstSize) }

// learn keeps a use's usual size at a power of two that about four in five of
// its buffers have lately fitted in. It is told of one that came to hold n bytes,
// or that needed only n when none of that size was idle, for it may never come
// back. It steps toward n only now and then, so that processors seldom write to
// the word they share, and four times as readily up as down.
func (p *Pool) learn(u use, n int) {
	size := p.usualSize(u)
	switch {
	case p.usual[u].Load() == nil:
	case u == forJSON || suits(size, n):
		return
	case n > size && size < maxUsual && rand.N(16) == 0:
		size *= 2
	case n < size && rand.N(64) == 0:
		size = 1 << bits.Len(uint(size-1)) / 2 // size is no power of two if it is MaxSize
	default:
		return
	}
	bins := p.state.Load().bins
	if bin := &bins[min(classOf(size), len(bins)-1)]; bin != p.usual[u].Load() {
		p.usual[u].Store(bin)
	}
}

// getLarger returns at least need bytes to replace a slice of capacity had, in a
// buffer that is likely to reach the usual size.
func (p *Pool) getLarger(had, need, usual int) []byte {
	s := p.init()
	if need <= quickSize && had < quickSize {
		usual = min(usual, quickSize)
	}
	n := max(need, usual, firstSize, 4*min(had, quickSize/4), 2*had)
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
