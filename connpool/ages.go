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

// add makes sure that the idle connection c has an entry.
func (a *ages[T]) add(c *conn[T]) {
	if c.ageIndex == 0 {
		c.sortedBy = c.use
		heap.Push(a, c)
	}
}

func (a *ages[T]) remove(c *conn[T]) {
	if c.ageIndex != 0 {
		heap.Remove(a, int(c.ageIndex-1))
	}
}

// oldest returns the connection that has been idle longest, or nil.
func (a *ages[T]) oldest() *conn[T] {
	for len(*a) > 0 {
		switch c := (*a)[0]; {
		case !c.node.Linked():
			heap.Pop(a)
		case c.sortedBy != c.use:
			c.sortedBy = c.use
			heap.Fix(a, 0)
		default:
			return c
		}
	}
	return nil
}

// The rest implements [heap.Interface].

func (a ages[T]) Len() int           { return len(a) }
func (a ages[T]) Less(i, j int) bool { return a[i].sortedBy < a[j].sortedBy }

func (a ages[T]) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].ageIndex, a[j].ageIndex = int32(i+1), int32(j+1)
}

func (a *ages[T]) Push(x any) {
	c := x.(*conn[T])
	*a = append(*a, c)
	c.ageIndex = int32(len(*a))
}

func (a *ages[T]) Pop() any {
	last := len(*a) - 1
	c := (*a)[last]
	c.ageIndex = 0
	if *a = slices.Delete(*a, last, last+1); oversized(last, cap(*a)) {
		*a = append(ages[T](nil), *a...)
	}
	return c
}

// oversized reports whether a table with room for capacity entries, which now
// holds n, is worth copying into a smaller one.
func oversized(n, capacity int) bool { return capacity > 64 && n < capacity/4 }
