// Package magazine holds the idle items of objpool and bufpool.
//
// A [Store] has one [Bin] for each kind of item, and one budget for them all.
// A bin is a [Cache] for each processor in front of a shared stack, the depot.
//
// A pool pins with [procpin.Pin] and tries its processor's cache. When that
// fails it unpins and calls the store, which takes its lock and moves a batch.
// Budgets and ageing are all handled there.
//
// Those few lines stand in each pool's Get and Put, and not once here. Pin and
// Unpin are calls, and the compiler inlines no function that makes two. So a
// shared version would be one more call, which costs the whole lead over
// sync.Pool.
package magazine

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/mem/procpin"
)

// Config describes a store.
type Config[T any] struct {
	Budget  int                 // the most that idle items may cost; 0 means no limit
	Timeout time.Duration       // how long an unused item is kept; 0 means 10 s
	Evicted func(x T, cost int) // if not nil, told of each item let go, under the lock

	// Surplus, if not zero, holds each bin to as many items as were asked of it.
	// Put keeps others only while all such items cost less than this.
	Surplus int
}

// A Store is a set of bins with one budget.
type Store[T any] struct {
	Config[T] // with its defaults filled in; read-only

	refused atomic.Uint64 // calls of Put that kept nothing, and of Refuse
	missed  atomic.Uint64 // calls of Miss

	mu      sync.Mutex
	bins    []*Bin[T] // those with a depot
	free    int       // what is left of the budget
	surplus int       // the cost of the bins' surplus items
	clock   uint64    // counts the Gets that come to a depot
	hits    uint64    // apart from those that only the caches' states have counted
	added   uint64    // items that came by Add
	removed uint64    // items that were let go, apart from those of open loans

	ticking        bool      // tick will be called at the end of this period
	watching       bool      // collected will be called after the next collection
	lastCollection time.Time // when collected was last called
}

// NewStore returns an empty store. A bin joins it on first use.
func NewStore[T any](c Config[T]) *Store[T] {
	c.Budget, c.Timeout = cmp.Or(c.Budget, math.MaxInt), cmp.Or(c.Timeout, 10*time.Second)
	return &Store[T]{Config: c, free: c.Budget}
}

// Get takes an item from b, if it finds one, and stocks the caller's cache.
// Otherwise it counts nothing: see [Store.Miss].
func (s *Store[T]) Get(b *Bin[T]) (x T, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.depotLocked(b)
	if d.paid == 0 {
		s.askLocked(b)
		return x, false
	}
	id := procpin.Pin()
	defer procpin.Unpin(id)
	c, was := s.claimLocked(b, id)
	if len(d.items) == d.unused {
		// Look everywhere before making an item or reviving an unused one.
		// Otherwise goroutines that wander between processors would keep every
		// cache full, however few items they held at once.
		s.stealLocked(b)
	}
	s.askLocked(b)
	if len(d.items) == 0 {
		return x, false
	}
	x = d.pop()
	s.hits++
	s.refundLocked(b, 1)
	s.refillLocked(b, c, was)
	return x, true
}

// Put adds x to b and makes room in the caller's cache. It reports false, and
// keeps nothing, if there is no budget for x or the surplus is full.
func (s *Store[T]) Put(b *Bin[T], x T) bool { return s.put(b, x, math.MaxInt) }

// PutSuspect is Put for an item that may cost far more than its bin says. It
// becomes surplus only in a bin that has none.
func (s *Store[T]) PutSuspect(b *Bin[T], x T) bool { return s.put(b, x, 1) }

func (s *Store[T]) put(b *Bin[T], x T, maxSurplus int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.depotLocked(b)
	surplus := s.isSurplusLocked(b)
	if surplus && (s.surplus >= s.Surplus || d.surplus >= maxSurplus) || !s.payLocked(b, !surplus) {
		s.Refuse()
		return false
	}
	s.watchLocked()
	if surplus {
		d.items = append(d.items, x)
		d.surplus++
		s.surplus += b.Cost
		return true
	}
	id := procpin.Pin()
	defer procpin.Unpin(id)
	c, _ := s.claimLocked(b, id)
	d.items = append(d.items, x)
	s.deepenLocked(b, c)
	s.fillLocked(b, c, max(c.depth/4, 1))
	return true
}

// Miss counts a Get that the pool has served with no idle item.
func (s *Store[T]) Miss() { s.missed.Add(1) }

// Refuse counts a Put that the pool turned down without asking the store.
func (s *Store[T]) Refuse() { s.refused.Add(1) }

// Add is like Put for an item that nobody took: it counts only as idle.
func (s *Store[T]) Add(b *Bin[T], x T) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.depotLocked(b)
	if !s.payLocked(b, false) {
		return false
	}
	s.added++
	d.items = append(d.items, x)
	s.watchLocked()
	return true
}

// Touch treats up to n of b's items as just used, and returns how many.
func (s *Store[T]) Touch(b *Bin[T], n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.depotLocked(b)
	s.gatherLocked(b)
	private := 0
	for _, c := range d.loans {
		if c.loan.slots != nil && private < n {
			private += itemsIn(c.privateState.Load())
			c.loan.aged = time.Time{}
		}
	}
	private = min(private, n)
	shared := min(n-private, len(d.items))
	d.unused = min(d.unused, len(d.items)-shared)
	return private + shared
}

// Stats is a store's books.
type Stats struct {
	Gets, Misses, Puts, Dropped uint64
	Idle, Cost                  int
}

// Stats reads the books. No count ever falls, and Cost is within the budget.
func (s *Store[T]) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := Stats{Misses: s.missed.Load(), Dropped: s.refused.Load()}
	hits, removed := s.hits, s.removed
	for _, b := range s.bins {
		n := len(b.depot.items)
		caches := b.all()
		for i := range caches {
			state := caches[i].state.Load()
			n += itemsIn(state)
			hits += hitsIn(state)
		}
		for _, c := range b.depot.loans {
			state := c.privateState.Load()
			hits += hitsIn(state) - c.loan.hits
			if c.loan.slots == nil {
				removed += uint64(itemsIn(state))
			} else {
				n += itemsIn(state)
			}
		}
		st.Idle += n
		st.Cost += n * b.Cost
	}
	st.Gets = hits + st.Misses
	// An item that was kept has since been taken or removed, or is still idle.
	st.Puts = hits + removed + uint64(st.Idle) - s.added + st.Dropped
	return st
}

func (s *Store[T]) depotLocked(b *Bin[T]) *depot[T] {
	if b.depot == nil {
		b.depot = new(depot[T])
		s.bins = append(s.bins, b)
	}
	return b.depot
}
