package fifo

import "sync/atomic"

// A Lease is about twice as long as what was used of the last, within these bounds.
const minLease, maxLease = 4, 64

// A Lease is a copy of the front of a Queue, which one goroutine may take from with no lock
// until any other ends it. Only Next may be called without the queue's lock. The zero value is empty.
type Lease[T any] struct {
	values []T
	used   atomic.Int64 // how many Next has asked for, or maxLease or more once it has ended
	last   int          // how many of the last lease were used
}

// Add puts v at the back of l, which must not have been used since Clear, and reports
// whether l has room for more.
func (l *Lease[T]) Add(v T) bool {
	l.values = append(l.values, v)
	return len(l.values) < min(minLease+2*l.last, maxLease)
}

// Next takes the next value, unless there is none or l has ended.
func (l *Lease[T]) Next() (v T, ok bool) {
	if len(l.values) == 0 {
		return v, false
	}
	if i := l.used.Add(1) - 1; i < int64(len(l.values)) {
		return l.values[i], true
	}
	return v, false
}

// End ends l, and returns how many values were taken.
func (l *Lease[T]) End() int {
	if l.last = 0; len(l.values) > 0 {
		l.last = min(int(l.used.Swap(maxLease)), len(l.values))
	}
	return l.last
}

// Clear empties l, which has ended or is empty. Only the goroutine that calls Next may call it.
func (l *Lease[T]) Clear() {
	if len(l.values) > 0 {
		clear(l.values)
		l.values = l.values[:0]
		l.used.Store(0)
	}
}
