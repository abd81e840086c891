// Package list provides a doubly linked list whose nodes are embedded in its
// elements, so that adding and removing allocate nothing.
package list

import "iter"

// A Node is an element's place in at most one List. The zero value is in none.
type Node[T any] struct {
	prev, next *Node[T]
	list       *List[T]
	value      T
}

// Linked reports whether n is in a list.
func (n *Node[T]) Linked() bool { return n.list != nil }

// Remove takes n out of its list, if it is in one.
func (n *Node[T]) Remove() {
	l := n.list
	if l == nil {
		return
	}
	if n.prev != nil {
		n.prev.next = n.next
	} else {
		l.front = n.next
	}
	if n.next != nil {
		n.next.prev = n.prev
	} else {
		l.back = n.prev
	}
	l.len--
	n.prev, n.next, n.list = nil, nil, nil // the value is what n is part of
}

// A List is a sequence of values. The zero value is empty. A List that is not
// empty must not be copied.
type List[T any] struct {
	front, back *Node[T]
	len         int
}

// Len returns the number of values in l.
func (l *List[T]) Len() int { return l.len }

// Has reports whether n is in l.
func (l *List[T]) Has(n *Node[T]) bool { return n.list == l }

// Front returns the first value, or the zero T if l is empty.
func (l *List[T]) Front() (v T) {
	if l.front != nil {
		v = l.front.value
	}
	return v
}

// Back returns the last value, or the zero T if l is empty.
func (l *List[T]) Back() (v T) {
	if l.back != nil {
		v = l.back.value
	}
	return v
}

// PushBack appends v, using n, which must not be in a list.
func (l *List[T]) PushBack(n *Node[T], v T) {
	n.prev, n.list, n.value = l.back, l, v
	if l.back != nil {
		l.back.next = n
	} else {
		l.front = n
	}
	l.back = n
	l.len++
}

// PushFront is PushBack for the other end.
func (l *List[T]) PushFront(n *Node[T], v T) {
	n.next, n.list, n.value = l.front, l, v
	if l.front != nil {
		l.front.prev = n
	} else {
		l.back = n
	}
	l.front = n
	l.len++
}

// Include puts v at the back of l, using n, or takes it out, unless that is already so.
func (l *List[T]) Include(n *Node[T], v T, in bool) {
	if !in {
		n.Remove()
	} else if !n.Linked() {
		l.PushBack(n, v)
	}
}

// All yields the values from front to back. The loop may remove the value
// that it was just given, but no other.
func (l *List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for n := l.front; n != nil; {
			next := n.next
			if !yield(n.value) {
				return
			}
			n = next
		}
	}
}

// Backward is All from back to front.
func (l *List[T]) Backward() iter.Seq[T] {
	return func(yield func(T) bool) {
		for n := l.back; n != nil; {
			prev := n.prev
			if !yield(n.value) {
				return
			}
			n = prev
		}
	}
}

// InsertBefore adds v just ahead of mark, which must be in l, using n, which
// must not be in a list.
func (l *List[T]) InsertBefore(n *Node[T], v T, mark *Node[T]) {
	if mark.prev == nil {
		l.PushFront(n, v)
		return
	}
	*n = Node[T]{prev: mark.prev, next: mark, list: l, value: v}
	mark.prev.next, mark.prev = n, n
	l.len++
}
