package share

// A classHeap implements heap.Interface, with the class to serve next on top.
type classHeap[T any] []*Class[T]

func (h classHeap[T]) Len() int { return len(h) }

func (h classHeap[T]) Less(i, j int) bool {
	a, b := h[i], h[j]
	switch {
	case a.Priority != b.Priority:
		return a.Priority > b.Priority
	case a.rank != b.rank:
		return a.rank < b.rank
	}
	return a.ticket < b.ticket
}

func (h classHeap[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *classHeap[T]) Push(x any) {
	c := x.(*Class[T])
	c.index = len(*h)
	*h = append(*h, c)
}

func (h *classHeap[T]) Pop() any {
	last := len(*h) - 1
	c := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return c
}
