// Package ring provides an unbounded FIFO queue with one producer at a time
// and any number of lock-free consumers.
package ring

import "sync/atomic"

const (
	firstSize = 16
	// pad keeps the producer's fields and the consumers' on different cache
	// lines, also where lines are fetched in pairs.
	pad = 128
)

// A Queue holds values in a circular buffer, which it replaces with a larger
// one when it is full. The zero value is empty and holds no memory.
//
// Pop may be called at any time. The caller must serialize all other methods.
// No method ever waits for another goroutine.
type Queue[T any] struct {
	// Owned by the producer.
	write *buffer[T]
	tail  uint64 // position of the next Push
	seen  uint64 // a past value of head

	_    [pad]byte
	head atomic.Uint64             // position of the next Pop
	read atomic.Pointer[buffer[T]] // the buffer that holds head, or an earlier one
	_    [pad]byte
}

// A buffer holds the positions from start up to next.start.
type buffer[T any] struct {
	cells []cell[T] // a power of two long
	start uint64
	next  atomic.Pointer[buffer[T]]
}

// A cell belongs to the producer while stamp is 0. Once stamped with its
// position plus one, it belongs to the consumer that moves head past that
// position. Positions never repeat, so a stale consumer cannot be misled.
type cell[T any] struct {
	stamp atomic.Uint64
	value T
}

func (b *buffer[T]) at(pos uint64) *cell[T] {
	return &b.cells[pos&uint64(len(b.cells)-1)]
}

// Push adds v at the back.
func (q *Queue[T]) Push(v T) {
	if q.write == nil || q.write.at(q.tail).stamp.Load() != 0 {
		q.grow()
	}
	c := q.write.at(q.tail)
	c.value = v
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

// Pop removes the value at the front, and keeps no reference to it. It
// reports false if the queue was empty at some moment during the call.
func (q *Queue[T]) Pop() (T, bool) {
	var zero T
	for {
		pos := q.head.Load()
		b := q.read.Load()
		if b == nil {
			return zero, false
		}
		if c := b.at(pos); c.stamp.Load() == pos+1 {
			if q.head.CompareAndSwap(pos, pos+1) {
				v := c.value
				c.value = zero
				c.stamp.Store(0)
				return v, true
			}
		} else if next := b.next.Load(); next != nil && next.start <= pos {
			q.read.CompareAndSwap(b, next)
		} else if q.head.Load() == pos {
			return zero, false
		}
	}
}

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
