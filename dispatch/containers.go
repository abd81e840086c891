package dispatch

import (
	"cmp"
	"slices"
	"sync"

	"github.com/basin/basin/internal/base/list"
)

// A heap has its least entry first.
type heap[R cmp.Ordered, V any] []*entry[R, V]

// An entry is a value's place in a heap. Entries are ordered by class, and then by rank.
type entry[R cmp.Ordered, V any] struct {
	class int
	rank  R
	place int // its index plus 1, or 0 if it is in no heap
	value V
}

func (e *entry[R, V]) before(o *entry[R, V]) bool {
	return e.class < o.class || e.class == o.class && e.rank < o.rank
}

// put adds e to h, or moves it to where it now belongs.
func (h *heap[R, V]) put(e *entry[R, V]) {
	if e.place == 0 {
		*h = append(*h, e)
		e.place = len(*h)
	}
	all, i := *h, e.place-1
	for {
		next := (i - 1) / 2
		if i == 0 || !e.before(all[next]) {
			if next = 2*i + 1; next+1 < len(all) && all[next+1].before(all[next]) {
				next++
			}
			if next >= len(all) || !all[next].before(e) {
				break
			}
		}
		all[i] = all[next]
		all[i].place = i + 1
		i = next
	}
	all[i], e.place = e, i+1
}

// remove takes e out of h, if it is there.
func (h *heap[R, V]) remove(e *entry[R, V]) {
	if e.place == 0 {
		return
	}
	n := len(*h) - 1
	last := (*h)[n]
	(*h)[n], *h = nil, (*h)[:n]
	if last != e {
		last.place = e.place
		h.put(last)
	}
	e.place = 0
	if c := cap(*h); c >= 1024 && n < c/4 {
		*h = slices.Clone(*h)
	}
}

// spares keeps values for reuse: some at hand, and the rest until the collector wants them.
// They move in batches, as a sync.Pool of single values adds a quarter to the cost of a job.
type spares[V any] struct {
	near        list.Spares[V]
	full, empty sync.Pool // of *[batch]*V
}

const batch = 128

// get returns a new V, or one that was put.
func (s *spares[V]) get() *V {
	if len(s.near) == 0 {
		if some, ok := s.full.Get().(*[batch]*V); ok {
			s.near = append(s.near, some[:]...)
			clear(some[:])
			s.empty.Put(some)
		}
	}
	return s.near.Get()
}

func (s *spares[V]) put(v *V) {
	if s.near.Put(v); len(s.near) == 2*batch {
		some, ok := s.empty.Get().(*[batch]*V)
		if !ok {
			some = new([batch]*V)
		}
		copy(some[:], s.near[batch:])
		s.full.Put(some)
		s.near = slices.Delete(s.near, batch, 2*batch)
	}
}

// A fifo is a sequence of jobs. A job is in at most one.
type fifo[T any] struct {
	first, last *job[T]
	len         int
}

// single returns the fifo that has only j.
func single[T any](j *job[T]) fifo[T] { return fifo[T]{j, j, 1} }

// push moves the jobs of more to the end of f.
func (f *fifo[T]) push(more fifo[T]) {
	switch {
	case more.len == 0:
		return
	case f.len == 0:
		f.first = more.first
	default:
		f.last.next = more.first
	}
	f.last = more.last
	f.len += more.len
}

// pop removes and returns the first job. f must not be empty.
func (f *fifo[T]) pop() *job[T] {
	j := f.first
	f.first, j.next = j.next, nil
	if f.len--; f.len == 0 {
		f.last = nil
	}
	return j
}
