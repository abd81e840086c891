package magazine

import (
	"runtime"
	"unsafe"
)

// This file moves items between a bin's shared caches and its depot. The
// store's lock is held throughout.

const (
	// minStack is the size, in bytes, that gives a stack its own cache lines.
	minStack = 128

	// Each stealsPerSpare steals in a timeout let a cache hide one more item
	// from other processors, up to maxSpares.
	stealsPerSpare = 512
	maxSpares      = 32
)

// claimLocked empties the cache of processor id, to which the caller is pinned.
// It returns that cache, now shared, and the shared state that it had.
func (s *Store[T]) claimLocked(b *Bin[T], id int) (*Cache[T], uint64) {
	if id >= len(b.all()) {
		// An owner who still sees the old caches finds them empty for good.
		s.gatherLocked(b)
		for _, c := range b.depot.loans {
			c.recall()
		}
		b.replaceCachesLocked(max(id+1, runtime.GOMAXPROCS(0)))
	}
	c := &b.all()[id]
	if c.loan.open {
		s.settleLocked(b, c)
	}
	return c, s.seizeLocked(b, c)
}

// seizeLocked moves c's shared items to the depot and refunds its empty slots.
// It returns the state that c had.
func (s *Store[T]) seizeLocked(b *Bin[T], c *Cache[T]) uint64 {
	state := c.state.Swap(0)
	s.countHitsLocked(b, hitsIn(state))
	s.refundLocked(b, slotsIn(state))
	items := c.stack[:itemsIn(state)]
	b.depot.items = append(b.depot.items, items...)
	clear(items)
	return state
}

// gatherLocked seizes all of b's shared caches.
func (s *Store[T]) gatherLocked(b *Bin[T]) {
	if !b.depot.stocked {
		return
	}
	b.depot.stocked = false
	caches := b.all()
	for i := range caches {
		s.seizeLocked(b, &caches[i])
	}
}

// deepenLocked gives c, which has just run out of items or of room, twice the
// depth.
func (s *Store[T]) deepenLocked(b *Bin[T], c *Cache[T]) {
	c.depth = min(2*c.depth, b.Depth)
	if s.Surplus > 0 {
		c.depth = min(c.depth, b.depot.demand)
	}
	c.depth = max(c.depth, 1)
}

// fillLocked gives c, which the caller has claimed, up to n items, and empty
// slots up to its depth.
func (s *Store[T]) fillLocked(b *Bin[T], c *Cache[T], n int) {
	if len(c.stack) < c.depth {
		c.stack = make([]T, max(c.depth, minStack/max(int(unsafe.Sizeof(*new(T))), 1)))
	}
	n = b.depot.moveTo(c.stack[:n])
	b.depot.stocked = true
	c.state.Store(stateOf(n, s.buyLocked(b, c.depth-n)))
}

// refillLocked stocks c for a Get, which claimed it in the given state.
func (s *Store[T]) refillLocked(b *Bin[T], c *Cache[T], was uint64) {
	if hitsIn(was) < hotHits || itemsIn(was) == 0 {
		s.deepenLocked(b, c)
		s.fillLocked(b, c, c.depth*3/4)
		return
	}
	// The cache was serving well, so it goes on as it was, privately if it may.
	n, room := itemsIn(was)-1, min(c.depth, privateDepth)
	switch {
	case !s.mayLendLocked(b, room):
		s.fillLocked(b, c, n)
	case n < room:
		s.lendLocked(b, c, n, room)
	default:
		s.lendLocked(b, c, room/2, room)
	}
}

// stealLocked moves the items of some shared cache, if one has enough, to the
// depot.
//
// At first one is enough. But when one processor gets what another has just
// put, every Get would steal. So as steals mount up it waits for larger hauls,
// and the misses meanwhile make the few spare items that those need.
func (s *Store[T]) stealLocked(b *Bin[T]) {
	d, caches := b.depot, b.all()
	if !d.stocked {
		return
	}
	tooFew := min(d.steals/stealsPerSpare, b.Depth/2)
	if tooFew > 0 { // the spares must fit in the budget
		tooFew = min(tooFew, s.Budget/b.Cost/(2*len(caches)+1))
	}
	for i := range caches {
		c := &caches[i]
		if itemsIn(c.state.Load()) <= tooFew {
			continue
		}
		// The cache keeps its room. A Store here would hide from the race
		// detector a handOver that came after the seizure.
		was := s.seizeLocked(b, c)
		c.state.Add(stateOf(0, s.buyLocked(b, itemsIn(was)+slotsIn(was))))
		if itemsIn(was) > 0 {
			d.steals = min(d.steals+1, maxSpares*stealsPerSpare)
			return
		}
	}
}
