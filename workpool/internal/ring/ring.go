// Package ring provides an unbounded FIFO queue with one producer at a time
// and any number of lock-free consumers. Each value has a position, counted
// from 0, and a time. A gate stops the consumers at a chosen position.
//
// A queue that has no lock-free consumers can also be popped from the back.
package ring

import (
	"sync/atomic"
	"time"
)

const (
	firstSize = 16
	// pad keeps the producer's fields and the consumers' on different cache
	// lines, also where lines are fetched in pairs.
	pad = 128
	// pause is how many turns of an empty loop, about 3 µs, a consumer stands aside
	// when it has twice lost the race for the front. Consumers that pop that fast only
	// pass the head's cache line to and fro, and one alone is quicker.
	pause = 8192
)

// A Queue holds values in a circular buffer, which it replaces with a larger
// one when it is full. The zero value is empty, holds no memory, and has its
// gate at 0.
//
// Pop, PopBefore, Head and the gate's methods may be called at any time. The
// caller must serialize all others.
// No method ever waits for another goroutine.
type Queue[T any] struct {
	_    [pad - 8]byte
	head atomic.Uint64             // position of the next Pop
	read atomic.Pointer[buffer[T]] // the buffer that holds head, or an earlier one
	_    [pad - 16]byte
	gate atomic.Uint64 // read by both sides, and seldom written
	_    [pad - 8]byte

	// Owned by the producer. They come last, to share a line with whatever the
	// producer keeps after the Queue.
	write *buffer[T]
	tail  uint64 // position of the next Push
	seen  uint64 // a past value of head
}

// A buffer holds the positions from start up to next.start.
type buffer[T any] struct {
	cells []cell[T] // a power of two long
	start uint64
	next  atomic.Pointer[buffer[T]]
}

// A cell belongs to the producer while stamp is 0. Once stamped with its
// position plus one, it belongs to the consumer that moves head past that
// position. Positions never repeat while there are lock-free consumers, so a
// stale one cannot be misled.
type cell[T any] struct {
	stamp atomic.Uint64
	value T
	at    time.Duration // only the producer writes it
}

func (b *buffer[T]) at(pos uint64) *cell[T] {
	return &b.cells[pos&uint64(len(b.cells)-1)]
}

// holder returns the buffer, b or a later one, that holds pos.
func (b *buffer[T]) holder(pos uint64) *buffer[T] {
	for next := b.next.Load(); next != nil && next.start <= pos; next = b.next.Load() {
		b = next
	}
	return b
}

// Push adds v at the back.
func (q *Queue[T]) Push(v T, at time.Duration) {
	if q.write == nil || q.write.at(q.tail).stamp.Load() != 0 {
		q.grow()
	}
	c := q.write.at(q.tail)
	c.value, c.at = v, at
	q.tail++
	c.stamp.Store(q.tail)
}

// grow moves the producer to a new buffer. If the old one is far from full,
// a consumer was merely descheduled before it gave its cell back, and the
// size stays the same.
func (q *Queue[T]) grow() {
	size := max(q.Cap(), firstSize)
	if q.Len() > size/2 {
		size *= 2
	}
	b := &buffer[T]{cells: make([]cell[T], size), start: q.tail}
	if q.write == nil {
		q.read.Store(b)
	} else {
		q.write.next.Store(b)
	}
	q.write = b
}

// Pop removes the value at the front, and keeps no reference to it. It reports
// false if, at some moment during the call, the queue was empty or that value
// was not before the gate. A value that was pushed after the gate was set is
// never popped past it.
func (q *Queue[T]) Pop() (v T, at time.Duration, ok bool) { return q.pop(0, true) }

// PopBefore is Pop with another position in place of the gate.
func (q *Queue[T]) PopBefore(limit uint64) (v T, at time.Duration, ok bool) {
	return q.pop(limit, false)
}

func (q *Queue[T]) pop(limit uint64, gated bool) (v T, at time.Duration, ok bool) {
	for lost := 0; ; {
		pos := q.head.Load()
		b := q.read.Load()
		if b == nil {
			return v, 0, false
		}
		if c := b.at(pos); c.stamp.Load() == pos+1 {
			if gated {
				limit = q.gate.Load()
			}
			if pos >= limit {
				return v, 0, false
			}
			if q.head.CompareAndSwap(pos, pos+1) {
				v, at, c.value = c.value, c.at, v
				c.stamp.Store(0)
				return v, at, true
			}
			if lost++; gated && lost > 1 {
				for range pause { // touches no memory
				}
			}
		} else if next := b.next.Load(); next != nil && next.start <= pos {
			q.read.CompareAndSwap(b, next)
		} else if q.head.Load() == pos {
			return v, 0, false
		}
	}
}

// PopBack removes the value at the back, whose position is used again. No other pop may be under way.
func (q *Queue[T]) PopBack() (v T, at time.Duration, ok bool) {
	if q.tail <= q.head.Load() {
		return v, 0, false
	}
	q.tail--
	b := q.write
	if q.tail < b.start {
		b = q.read.Load().holder(q.tail)
		for later := b.next.Load(); later != nil; later = later.next.Load() {
			later.start = q.tail
		}
	}
	c := b.at(q.tail)
	v, at, c.value = c.value, c.at, v
	c.stamp.Store(0)
	return v, at, true
}

// Front returns the position and time of the value at the front, if there is
// one. A consumer may take that value at any moment.
func (q *Queue[T]) Front() (pos uint64, at time.Duration, ok bool) {
	b := q.read.Load()
	if pos = q.head.Load(); pos == q.tail {
		return 0, 0, false
	}
	return pos, b.holder(pos).at(pos).at, true
}

// Head returns the position of the next Pop.
func (q *Queue[T]) Head() uint64 { return q.head.Load() }

// Tail returns the position of the next Push.
func (q *Queue[T]) Tail() uint64 { return q.tail }

// Gate returns the first position that Pop does not take.
func (q *Queue[T]) Gate() uint64 { return q.gate.Load() }

// SetGate moves the gate.
func (q *Queue[T]) SetGate(pos uint64) { q.gate.Store(pos) }

// Len returns the number of values in the queue. Consumers may lower it at
// any moment.
func (q *Queue[T]) Len() int {
	if q.seen != q.tail {
		q.seen = q.head.Load()
	}
	return int(q.tail - q.seen)
}

// Below reports whether Len() < n. It touches the consumers' cache line only
// if the answer is in doubt.
func (q *Queue[T]) Below(n int) bool {
	return int(q.tail-q.seen) < n || q.Len() < n
}

// Cap returns the size of the newest buffer.
func (q *Queue[T]) Cap() int {
	if q.write == nil {
		return 0
	}
	return len(q.write.cells)
}

// Shrink lets go of the queue's memory, if it is empty.
func (q *Queue[T]) Shrink() {
	if q.Len() == 0 {
		q.write = nil
		q.read.Store(nil)
	}
}
