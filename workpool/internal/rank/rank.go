// Package rank provides a heap whose nodes are embedded in its elements. It keeps
// the keys in its own array, which makes it several times as fast as container/heap.
package rank

import "iter"

// A Node is an element's place in at most one Heap. The zero value is in none.
type Node[T any] struct {
	index int // in the heap, plus one
	key   int64
	value T
}

// Ranked reports whether n is in a heap.
func (n *Node[T]) Ranked() bool { return n.index > 0 }

// Key returns the key that n was last put with.
func (n *Node[T]) Key() int64 { return n.key }

// A Heap has the value with the least key on top. The zero value is empty.
type Heap[T any] []slot[T]

type slot[T any] struct {
	key  int64
	node *Node[T]
}

// Top returns the value with the least key, or the zero T if h is empty.
func (h Heap[T]) Top() (v T) {
	if len(h) > 0 {
		v = h[0].node.value
	}
	return v
}

// All yields the values in no set order.
func (h Heap[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, s := range h {
			if !yield(s.node.value) {
				return
			}
		}
	}
}

// Put adds v to h using n, or moves it if it is there already.
func (h *Heap[T]) Put(n *Node[T], v T, key int64) {
	if n.index == 0 {
		*h = append(*h, slot[T]{})
		n.index, n.value = len(*h), v
	} else if n.key == key {
		return
	}
	n.key = key
	h.sift(slot[T]{key, n}, n.index)
}

// Remove takes n out of h, if it is there.
func (h *Heap[T]) Remove(n *Node[T]) {
	if n.index > 0 {
		h.remove(n)
	}
}

func (h *Heap[T]) remove(n *Node[T]) {
	end := len(*h) - 1
	last := (*h)[end]
	(*h)[end].node = nil
	if *h = (*h)[:end]; last.node != n {
		h.sift(last, n.index)
	}
	n.index = 0
}

// sift puts s where it belongs, starting from the hole at index i.
func (h Heap[T]) sift(s slot[T], i int) {
	for ; i > 1 && s.key < h[i/2-1].key; i /= 2 {
		h[i-1], h[i/2-1].node.index = h[i/2-1], i
	}
	for child := 2 * i; child <= len(h); i, child = child, 2*child {
		if child < len(h) && h[child].key < h[child-1].key {
			child++
		}
		if h[child-1].key >= s.key {
			break
		}
		h[i-1], h[child-1].node.index = h[child-1], i
	}
	h[i-1], s.node.index = s, i
}
