package magazine

import "runtime"

// This file moves items between a bin's caches and its depot. The store's lock
// is held throughout.

const (
	// minStack makes a stack of words long enough to have its own cache lines.
	minStack = 16

	// Each stealsPerSpare steals in a period let a cache hide one more item
	// from other processors, up to maxSpares.
	stealsPerSpare = 512
	maxSpares      = 32
)

// claimLocked empties and returns the cache of processor id, to which the
// caller is pinned. That cache has just failed its owner, so it earns twice the
// room.
func (s *Store[T]) claimLocked(b *Bin[T], id int) *Cache[T] {
	if id >= len(b.all()) {
		// An owner who still sees the old caches finds them seized for good.
		s.gatherLocked(b)
		caches := make([]Cache[T], max(id+1, runtime.GOMAXPROCS(0)))
		b.Caches.Store(&caches)
	}
	c := &b.all()[id]
	s.seizeLocked(b, c)
	c.depth = min(max(2*c.depth, 1), b.Depth)
	if len(c.stack) < c.depth-1 {
		c.stack = make([]T, max(c.depth, minStack))
	}
	return c
}

// seizeLocked moves c's items to the depot and refunds its empty slots. It
// returns how many items and slots c had in all.
func (s *Store[T]) seizeLocked(b *Bin[T], c *Cache[T]) int {
	state := c.state.Swap(0)
	s.hits += state / oneHit
	s.budget += slotsIn(state) * b.Cost
	d := b.depot
	stacked := c.stack[:state&stackMask]
	d.items = append(d.items, stacked...)
	clear(stacked)
	if state&inFront != 0 {
		d.items = append(d.items, c.front)
		c.front = *new(T)
	}
	return itemsIn(state) + slotsIn(state)
}

// fillLocked gives c, which the caller has claimed, up to n items that have
// been used in this period, and empty slots up to its depth.
func (s *Store[T]) fillLocked(b *Bin[T], c *Cache[T], n int) {
	d := b.depot
	n = min(n, len(d.items)-d.unused)
	state := s.buyLocked(b, c.depth-n)
	if n > 0 {
		c.front = d.pop()
		rest := len(d.items) - (n - 1)
		copy(c.stack, d.items[rest:])
		clear(d.items[rest:])
		d.items = d.items[:rest]
		state += inFront + uint64(n-1)*oneStacked
	}
	c.state.Store(state)
}

// buyLocked pays for up to n empty slots, and returns a state that has them.
func (s *Store[T]) buyLocked(b *Bin[T], n int) uint64 {
	n = min(n, s.budget/b.Cost)
	s.budget -= n * b.Cost
	return uint64(n) * oneSlot
}

// stealLocked moves the items of some cache, if one has enough, to the depot.
//
// At first one is enough. But when one processor gets what another has just
// put, every Get would steal. So as steals mount up it waits for larger hauls,
// and the misses meanwhile make the few spare items that those need.
func (s *Store[T]) stealLocked(b *Bin[T]) {
	d, caches := b.depot, b.all()
	tooFew := min(d.steals/stealsPerSpare, b.Depth/2)
	if tooFew > 0 { // the spares must fit in the budget
		tooFew = min(tooFew, s.limit/b.Cost/(2*len(caches)+1))
	}
	for i := range caches {
		c := &caches[i]
		if itemsIn(c.state.Load()) <= tooFew {
			continue
		}
		had := len(d.items)
		// The cache keeps its room. A Store here would hide from the race
		// detector a handOver that came after the seizure.
		room := s.seizeLocked(b, c)
		c.state.Add(s.buyLocked(b, room))
		if len(d.items) > had {
			d.steals = min(d.steals+1, maxSpares*stealsPerSpare)
			return
		}
	}
}

// gatherLocked moves all of b's items to its depot.
func (s *Store[T]) gatherLocked(b *Bin[T]) {
	caches := b.all()
	for i := range caches {
		s.seizeLocked(b, &caches[i])
		caches[i].depth = 0
	}
}

// pop takes the depot's newest item.
func (d *depot[T]) pop() (x T) {
	top := len(d.items) - 1
	x, d.items[top] = d.items[top], x
	d.items, d.unused = d.items[:top], min(d.unused, top)
	return x
}
