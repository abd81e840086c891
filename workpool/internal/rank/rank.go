// Package rank provides a heap whose nodes are embedded in its elements. It keeps
// the keys in its own array, which makes it several times as fast as container/heap. And
// it orders a value only when asked for the top, so one that leaves before then costs little.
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
type Heap[T any] struct {
	slots   []slot[T]
	ordered int // how many of them form a heap; the rest are newer
}

type slot[T any] struct {
	key  int64
	node *Node[T]
}

// Top returns the value with the least key, or the zero T if h is empty.
func (h *Heap[T]) Top() (v T) {
	if len(h.slots) == 0 {
		return v
	}
	return h.top()
}

func (h *Heap[T]) top() T {
	for h.ordered < len(h.slots) {
		h.ordered++
		h.sift(h.slots[h.ordered-1], h.ordered)
	}
	return h.slots[0].node.value
}

// All yields the values in no set order.
func (h *Heap[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, s := range h.slots {
			if !yield(s.node.value) {
				return
			}
		}
	}
}

// Put adds v to h using n, or moves it if it is there already.
func (h *Heap[T]) Put(n *Node[T], v T, key int64) {
	switch n.key = key; {
	case n.index == 0:
		h.slots = append(h.slots, slot[T]{key, n})
		n.index, n.value = len(h.slots), v
	case n.index <= h.ordered:
		h.sift(slot[T]{key, n}, n.index)
	default:
		h.slots[n.index-1].key = key
	}
}

// Remove takes n out of h, if it is there.
func (h *Heap[T]) Remove(n *Node[T]) {
	if n.index > 0 {
		h.remove(n)
	}
}

func (h *Heap[T]) remove(n *Node[T]) {
	hole := n.index
	if hole <= h.ordered {
		hole = h.ordered
		if h.ordered--; hole != n.index {
			h.sift(h.slots[hole-1], n.index)
		}
	}
	end := len(h.slots)
	if last := h.slots[end-1]; hole != end {
		h.slots[hole-1], last.node.index = last, hole
	}
	h.slots[end-1].node, n.index = nil, 0
	h.slots = h.slots[:end-1]
}

// sift puts s where it belongs, starting from the hole at index i.
func (h *Heap[T]) sift(s slot[T], i int) {
	heap := h.slots[:h.ordered]
	for ; i > 1 && s.key < heap[i/2-1].key; i /= 2 {
		heap[i-1], heap[i/2-1].node.index = heap[i/2-1], i
	}
	for child := 2 * i; child <= len(heap); i, child = child, 2*child {
		if child < len(heap) && heap[child].key < heap[child-1].key {
			child++
		}
		if heap[child-1].key >= s.key {
			break
		}
		heap[i-1], heap[child-1].node.index = heap[child-1], i
	}
	heap[i-1], s.node.index = s, i
}
