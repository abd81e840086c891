// Package fifo provides a queue whose values stay where they are put, side by
// side, and can leave from anywhere. Each costs constant time to add or remove.
package fifo

import (
	"iter"
	"math/bits"

	"github.com/basin/basin/internal/base/list"
)

const chunkSize = 5

// A Queue holds values in the order that they came. The zero value is empty, and an
// empty one holds no memory.
type Queue[T any] struct {
	first, last *Chunk[T]
	len         int
}

// A Chunk is a piece of a Queue. It is given back as soon as it has no value.
type Chunk[T any] struct {
	prev, next *Chunk[T]
	live       uint8 // a bit for each value
	values     [chunkSize]T
}

// A Place refers to a value until that is removed.
type Place[T any] struct {
	chunk *Chunk[T]
	i     int
}

// Value returns the value at p.
func (p Place[T]) Value() *T { return &p.chunk.values[p.i] }

// Len returns the number of values in q.
func (q *Queue[T]) Len() int { return q.len }

// Front returns the place of the oldest value. q must have one.
func (q *Queue[T]) Front() Place[T] { return Place[T]{q.first, bits.TrailingZeros8(q.first.live)} }

// Back returns the place of the newest value. q must have one.
func (q *Queue[T]) Back() Place[T] { return Place[T]{q.last, bits.Len8(q.last.live) - 1} }

// All yields the places of the values, oldest first.
func (q *Queue[T]) All() iter.Seq[Place[T]] {
	return func(yield func(Place[T]) bool) {
		for c := q.first; c != nil; c = c.next {
			for live := c.live; live != 0; live &= live - 1 {
				if !yield(Place[T]{c, bits.TrailingZeros8(live)}) {
					return
				}
			}
		}
	}
}

// Push adds a zero value at the back.
func (q *Queue[T]) Push(spares *list.Spares[Chunk[T]]) Place[T] {
	c := q.last
	if c == nil || bits.Len8(c.live) == chunkSize {
		c = spares.Get()
		if c.prev = q.last; c.prev != nil {
			c.prev.next = c
		} else {
			q.first = c
		}
		q.last = c
	}
	i := bits.Len8(c.live)
	c.live |= 1 << i
	q.len++
	return Place[T]{c, i}
}

// Remove takes out the value at p, and keeps no reference to it.
func (q *Queue[T]) Remove(p Place[T], spares *list.Spares[Chunk[T]]) {
	var zero T
	c := p.chunk
	c.values[p.i] = zero
	q.len--
	if c.live &^= 1 << p.i; c.live == 0 {
		q.unlink(c, spares)
	}
}

// Discard takes out the n oldest values.
func (q *Queue[T]) Discard(n int, spares *list.Spares[Chunk[T]]) {
	for n > 0 && n >= bits.OnesCount8(q.first.live) {
		c := q.first
		n, q.len = n-bits.OnesCount8(c.live), q.len-bits.OnesCount8(c.live)
		c.live, c.values = 0, [chunkSize]T{}
		q.unlink(c, spares)
	}
	for range n {
		q.Remove(q.Front(), spares)
	}
}

func (q *Queue[T]) unlink(c *Chunk[T], spares *list.Spares[Chunk[T]]) {
	if c.prev != nil {
		c.prev.next = c.next
	} else {
		q.first = c.next
	}
	if c.next != nil {
		c.next.prev = c.prev
	} else {
		q.last = c.prev
	}
	c.prev, c.next = nil, nil
	spares.Put(c)
}
