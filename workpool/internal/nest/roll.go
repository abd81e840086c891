package nest

// A roll lists the waits for a set, or its tasks, and has a bookmark for each need that a
// search has brought to it. Nothing ahead of a bookmark is of use to such a search. Whatever
// may have become of use goes to the back, where the next search will come to it.
type roll[T any] struct {
	front, back *entry[T]
	marks       *bookmark[T] // the newest
}

// An entry is the place of a value in at most one roll.
type entry[T any] struct {
	prev, next *entry[T]
	roll       *roll[T]
	value      T
}

// A need is what a search is about: the vacant slots of a limit.
type need struct {
	limit   *Limit
	ownOnly bool // not those beside a task, which a started task gains nothing by taking
}

// A bookmark is where the next search for a need begins.
type bookmark[T any] struct {
	need  need
	next  *entry[T] // nil if it has passed every entry
	older *bookmark[T]
}

// maxMarks bounds the cost of changing a roll. To lose a bookmark costs only time.
const maxMarks = 16

func (r *roll[T]) empty() bool { return r.front == nil }

// push puts v at the back of r, using e, which it first takes out of any roll.
func (r *roll[T]) push(e *entry[T], v T) {
	e.remove()
	e.prev, e.roll, e.value = r.back, r, v
	if r.back == nil {
		r.front = e
	} else {
		r.back.next = e
	}
	r.back = e
	r.moveMarks(nil, e)
}

// remove takes e out of its roll, if it is in one.
func (e *entry[T]) remove() {
	r := e.roll
	if r == nil {
		return
	}
	if e.prev == nil {
		r.front = e.next
	} else {
		e.prev.next = e.next
	}
	if e.next == nil {
		r.back = e.prev
	} else {
		e.next.prev = e.prev
	}
	r.moveMarks(e, e.next)
	e.prev, e.next, e.roll = nil, nil, nil
}

func (r *roll[T]) moveMarks(from, to *entry[T]) {
	for m := r.marks; m != nil; m = m.older {
		if m.next == from {
			m.next = to
		}
	}
}

// first returns the entry at the bookmark for n, or nil if that has passed them all.
func (r *roll[T]) first(n need) *entry[T] {
	for m := r.marks; m != nil; m = m.older {
		if m.need == n {
			return m.next
		}
	}
	return r.front
}

// pass moves the bookmark for n past e.
func (r *roll[T]) pass(e *entry[T], n need) {
	var last *bookmark[T] // to be kept, if there is to be a new one
	for i, m := 1, r.marks; m != nil; i, m = i+1, m.older {
		if m.need == n {
			m.next = e.next
			return
		}
		if i < maxMarks {
			last = m
		}
	}
	if last != nil {
		last.older = nil
	}
	r.marks = &bookmark[T]{n, e.next, r.marks}
}

// backward yields the values of r, last first.
func (r *roll[T]) backward(yield func(T) bool) {
	for e := r.back; e != nil && yield(e.value); e = e.prev {
	}
}
