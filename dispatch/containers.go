package dispatch

import (
	"cmp"
	"slices"
)

// roomy is the size from which a map or slice that has lost most of its elements is
// made anew. Neither gives back memory by itself.
const roomy = 256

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
	if c := cap(h.entries); c >= roomy && n < c/4 {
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

// A few is a map that needs no allocation or hashing while it has one element.
type few[K comparable, V any] struct {
	key   K
	value *V
	rest  map[K]*V
}

func (f *few[K, V]) get(key K) *V {
	if f.value != nil && f.key == key {
		return f.value
	}
	if f.rest == nil {
		return nil
	}
	return f.rest[key]
}

func (f *few[K, V]) add(key K, value *V) {
	if f.value == nil {
		f.key, f.value = key, value
		return
	}
	if f.rest == nil {
		f.rest = map[K]*V{}
	}
	f.rest[key] = value
}

func (f *few[K, V]) remove(key K) {
	if f.value != nil && f.key == key {
		*f = few[K, V]{rest: f.rest}
	} else if delete(f.rest, key); len(f.rest) == 0 {
		f.rest = nil
	}
}

// spares keeps a bounded number of values for reuse.
type spares[V any] []*V

// get returns a zero V.
func (s *spares[V]) get() *V {
	n := len(*s) - 1
	if n < 0 {
		return new(V)
	}
	v := (*s)[n]
	(*s)[n], *s = nil, (*s)[:n]
	return v
}

func (s *spares[V]) put(v *V) {
	if len(*s) < roomy {
		*v = *new(V)
		*s = append(*s, v)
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

// pop removes and returns the first job, or nil if there is none.
func (f *fifo[T]) pop() *job[T] {
	j := f.first
	if j == nil {
		return nil
	}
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
