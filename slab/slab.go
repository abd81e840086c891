// Package slab allocates many values of one type that all die together, such as
// the nodes of a request's syntax tree.
//
// A [Slab] carves values out of ordinary Go slices, so they may hold pointers
// and the collector sees them. Once it has grown to fit, it allocates nothing.
// A value that outlives its slab keeps the whole of its slice alive, which is
// normally up to 64 KiB.
package slab

import (
	"fmt"
	"reflect"
	"slices"
)

const (
	// Chunks double between these sizes in bytes, unless one Make needs more.
	firstChunk   = 512
	regularChunk = 64 << 10

	// patience is how many Resets in a row a chunk may go unneeded.
	patience = 32
)

// A Slab hands out zeroed values of type T, and frees them all at once. The
// zero value is ready to use. It is for one goroutine at a time, and must not
// be copied after use. No method blocks.
type Slab[T any] struct {
	_ noCopy

	current []T // chunks[active-1].mem, cut to the values handed out
	chunks  []chunk[T]
	active  int // chunks[:active] have been used since Reset
}

type chunk[T any] struct {
	mem      []T // as long as the values handed out; zero beyond them
	unneeded int // Resets since it was last needed
}

// noCopy has go vet report copies.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

// New returns a pointer to a zero T, valid until Reset.
func (s *Slab[T]) New() *T {
	if len(s.current) == cap(s.current) {
		s.advance(1)
	}
	n := len(s.current)
	s.current = s.current[:n+1]
	return &s.current[n]
}

// Make returns n zero values, valid until Reset. The slice's capacity is n, so
// an append moves it to the heap and spares its neighbours. Make panics if n is
// negative.
func (s *Slab[T]) Make(n int) []T {
	switch {
	case n < 0:
		panic(fmt.Sprintf("slab: Make of a negative size: %d", n))
	case n == 0:
		return []T{}
	case n > cap(s.current)-len(s.current):
		s.advance(n)
	}
	start := len(s.current)
	s.current = s.current[:start+n]
	return s.current[start : start+n : start+n]
}

// advance moves on to an unused chunk with room for n values.
func (s *Slab[T]) advance(n int) {
	s.recordUse()
	spare := s.chunks[s.active:]
	i := slices.IndexFunc(spare, func(c chunk[T]) bool { return cap(c.mem) >= n })
	if i < 0 {
		size := min(max(2*cap(s.current), valuesIn[T](firstChunk)), valuesIn[T](regularChunk))
		if n > size {
			size = max(n, n+n/4) // with slack for a slightly larger Make next time
		}
		s.chunks = append(s.chunks, chunk[T]{mem: make([]T, 0, size)})
		spare, i = s.chunks[s.active:], len(spare)
	}
	spare[0], spare[i] = spare[i], spare[0]
	s.current = spare[0].mem
	s.active++
}

func (s *Slab[T]) recordUse() {
	if s.active > 0 {
		s.chunks[s.active-1].mem = s.current
	}
}

// Reset frees every value at once, zeroing them so that what they point to can
// be collected. Their memory will be handed out again: no pointer or slice from
// before may be used. Memory that has not been needed for 32 Resets in a row is
// left to the collector.
func (s *Slab[T]) Reset() {
	s.recordUse()
	s.current, s.active = nil, 0
	regular := valuesIn[T](regularChunk)
	for i := range s.chunks {
		c := &s.chunks[i]
		c.unneeded++
		// A trickle of small values must not keep an outsize chunk alive.
		if used := len(c.mem); used > 0 && (cap(c.mem) <= regular || used >= cap(c.mem)/4) {
			c.unneeded = 0
		}
		clear(c.mem)
		c.mem = c.mem[:0]
	}
	s.chunks = slices.DeleteFunc(s.chunks, func(c chunk[T]) bool { return c.unneeded >= patience })
}

// valuesIn returns how many values of T fit in size bytes, but at least one.
func valuesIn[T any](size int) int {
	return max(size/max(int(reflect.TypeFor[T]().Size()), 1), 1)
}
