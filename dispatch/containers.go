package dispatch

import (
	"cmp"
	"slices"
	"sync"

	"github.com/basin/basin/internal/base/list"
)

// A heap orders entries by class, then by rank, and then by when they were set.
type heap[R cmp.Ordered, V any] struct {
	entries []*entry[R, V]
	sets    uint64
}

// An entry is a value's place in a heap. The zero entry is in none.
type entry[R cmp.Ordered, V any] struct {
	class int
	rank  R
	set   uint64
	place int // its index plus 1
	value V
}

func (e *entry[R, V]) before(o *entry[R, V]) bool {
	if e.class != o.class {
		return e.class < o.class
	}
	return e.rank < o.rank || e.rank == o.rank && e.set < o.set
}

// set gives e a rank, and adds it to h if it is not there.
func (h *heap[R, V]) set(e *entry[R, V], rank R) {
	h.sets++
	e.rank, e.set = rank, h.sets
	if e.place == 0 {
		h.entries = append(h.entries, e)
		e.place = len(h.entries)
	}
	h.sift(e, e.place-1)
}

// remove takes e out of h, if it is there.
func (h *heap[R, V]) remove(e *entry[R, V]) {
	if e.place == 0 {
		return
	}
	n := len(h.entries) - 1
	last := h.entries[n]
	h.entries[n] = nil
	h.entries = h.entries[:n]
	if last != e {
		h.sift(last, e.place-1)
	}
	e.place = 0
	if c := cap(h.entries); c >= 1024 && n < c/4 {
		h.entries = slices.Clone(h.entries)
	}
}

// sift puts e where it belongs, starting from the vacant index i.
func (h *heap[R, V]) sift(e *entry[R, V], i int) {
	all := h.entries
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

// put sets an element of a map that may be nil.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// drop deletes an element of a map, and makes the map nil if it was the last.
func drop[K comparable, V any](m *map[K]V, key K) {
	if delete(*m, key); len(*m) == 0 {
		*m = nil
	}
}

// spares keeps values for reuse: some at hand, and the rest until the collector wants them.
type spares[V any] struct {
	near list.Spares[V]
	far  *sync.Pool // of *[batch]*V
}

const batch = 128

// get returns a new V, or one that was put.
func (s *spares[V]) get() *V {
	if len(s.near) == 0 && s.far != nil {
		if some, ok := s.far.Get().(*[batch]*V); ok {
			s.near = append(s.near, some[:]...)
		}
	}
	return s.near.Get()
}

func (s *spares[V]) put(v *V) {
	if s.near.Put(v); len(s.near) == 2*batch {
		if s.far == nil {
			s.far = new(sync.Pool)
		}
		some := [batch]*V(s.near[batch:])
		s.far.Put(&some)
		s.near = slices.Delete(s.near, batch, 2*batch)
	}
}

// A fifo is a sequence of jobs. A job is in at most one.
type fifo[T any] struct {
	first, last *job[T]
	len         int
}

func (f *fifo[T]) push(j *job[T]) {
	if f.len == 0 {
		f.first = j
	} else {
		f.last.next = j
	}
	f.last = j
	f.len++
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

// take moves all the jobs of from to the end of f.
func (f *fifo[T]) take(from *fifo[T]) {
	for from.len > 0 {
		f.push(from.pop())
	}
}
