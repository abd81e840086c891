package magazine

import (
	"sync/atomic"
	"time"
	"unsafe"
)

// A Bin holds interchangeable items. Its fields are seldom written, so it can
// sit beside others that every processor reads.
type Bin[T any] struct {
	table unsafe.Pointer // a Table's header; set only by the store
	depot *depot[T]      // nil until first used; under the store's lock

	Cost  int // of an item, against the budget; at least 1
	Depth int // the most items in one cache; 1 to MaxDepth
}

// A Table holds a bin's caches, by processor id.
//
// It is nil, or points to an array. The first element is only a header, whose
// depth says how many follow. A pointer to a slice would cost every Get and Put
// another load, which is 4% of their time.
type Table[T any] struct{ header *Cache[T] }

// Table returns the bin's caches. The store may replace them at any time, so
// call Has and Cache on one result.
func (b *Bin[T]) Table() Table[T] { return Table[T]{(*Cache[T])(atomic.LoadPointer(&b.table))} }

// Has reports whether processor id has a cache yet.
func (t Table[T]) Has(id int) bool { return t.header != nil && id < t.header.depth }

// Cache returns the cache of processor id, which must have one.
func (t Table[T]) Cache(id int) *Cache[T] {
	return (*Cache[T])(unsafe.Add(unsafe.Pointer(t.header), uintptr(id)*unsafe.Sizeof(*t.header)+unsafe.Sizeof(*t.header)))
}

func (b *Bin[T]) all() []Cache[T] {
	header := b.Table().header
	if header == nil {
		return nil
	}
	return unsafe.Slice(header, 1+header.depth)[1:]
}

// replaceCachesLocked gives b n empty caches in place of those that it has.
func (b *Bin[T]) replaceCachesLocked(n int) {
	var header *Cache[T]
	if n > 0 {
		header = &make([]Cache[T], 1+n)[0]
		header.depth = n
	}
	atomic.StorePointer(&b.table, unsafe.Pointer(header))
}

// A depot is the part of a bin that is under the store's lock.
type depot[T any] struct {
	items  []T    // oldest first
	unused int    // items[:unused] have lain here since the period began
	marks  []mark // oldest first

	reviewed time.Time // when demand was last reviewed; zero if never
	steals   int       // since then

	stocked bool        // some shared cache may have items or slots
	loans   []*Cache[T] // the caches with an open loan

	history

	paid    int // the bin's part of the budget
	demand  int // items, idle or in use, that a Get has asked for
	surplus int // idle items that none has
}

// pop takes the depot's newest item.
func (d *depot[T]) pop() (x T) {
	top := len(d.items) - 1
	x, d.items[top] = d.items[top], x
	d.items, d.unused = d.items[:top], min(d.unused, top)
	return x
}

// moveTo moves as many of the newest items as fit to slots, and returns how
// many. It leaves the unused ones to age.
func (d *depot[T]) moveTo(slots []T) int {
	rest := max(len(d.items)-len(slots), d.unused)
	n := copy(slots, d.items[rest:])
	clear(d.items[rest:])
	d.items = d.items[:rest]
	return n
}
