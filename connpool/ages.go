package connpool

import (
	"container/heap"
	"slices"
)

// ages finds the connection that has been idle longest, over all the keys.
//
// It is a heap that is corrected only when it is consulted. A loan leaves its
// connection's entry where it is, too near the top at worst. A list in order of
// use would have each loan write to two other keys' connections.
type ages[T any] []*conn[T]

// An age is a connection's entry in ages.
type age struct {
	index  int    // in the heap, counting from 1; 0 if it is not there
	touch  uint64 // the total's count of touches, at the connection's last
	sorted uint64 // touch, as the heap last saw it
}

// add makes sure that the idle connection c has an entry.
func (a *ages[T]) add(c *conn[T]) {
	if c.age.index == 0 {
		c.age.sorted = c.age.touch
		heap.Push(a, c)
	}
}

func (a *ages[T]) remove(c *conn[T]) {
	if c.age.index != 0 {
		heap.Remove(a, c.age.index-1)
	}
}

// oldest returns the connection that has been idle longest, or nil.
func (a *ages[T]) oldest() *conn[T] {
	for len(*a) > 0 {
		switch c := (*a)[0]; {
		case !c.node.Linked():
			heap.Pop(a)
		case c.age.sorted != c.age.touch:
			c.age.sorted = c.age.touch
			heap.Fix(a, 0)
		default:
			return c
		}
	}
	return nil
}

// The rest implements [heap.Interface].

func (a ages[T]) Len() int           { return len(a) }
func (a ages[T]) Less(i, j int) bool { return a[i].age.sorted < a[j].age.sorted }

func (a ages[T]) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].age.index, a[j].age.index = i+1, j+1
}

func (a *ages[T]) Push(x any) {
	c := x.(*conn[T])
	*a = append(*a, c)
	c.age.index = len(*a)
}

func (a *ages[T]) Pop() any {
	last := len(*a) - 1
	c := (*a)[last]
	c.age.index = 0
	if *a = slices.Delete(*a, last, last+1); oversized(last, cap(*a)) {
		*a = append(ages[T](nil), *a...)
	}
	return c
}

// oversized reports whether a table with room for capacity entries, which now
// holds n, is worth copying into a smaller one.
func oversized(n, capacity int) bool { return capacity > 64 && n < capacity/4 }
