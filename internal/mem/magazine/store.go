// Package magazine holds the idle items of objpool and bufpool.
//
// A [Store] has one [Bin] for each kind of item, and one budget for them all.
// A bin is a [Cache] for each processor in front of a shared stack, the depot.
//
// Get and Put are the pools' own, because one more call would show in their
// cost. They pin with [procpin.Pin] and try their processor's cache, front first.
// When that fails they unpin and call the store, which takes its lock and moves
// a batch. Budgets and ageing are all handled there.
package magazine

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/mem/procpin"
)

// A Bin holds interchangeable items. Its fields are seldom written, so it can
// sit beside others that every processor reads.
type Bin[T any] struct {
	Caches atomic.Pointer[[]Cache[T]] // by processor id; set only by the store
	depot  *depot[T]                  // nil until first used; under the store's lock

	Cost  int // of an item, against the budget; at least 1
	Depth int // the most items in one cache; 1 to MaxDepth
}

func (b *Bin[T]) all() []Cache[T] {
	if caches := b.Caches.Load(); caches != nil {
		return *caches
	}
	return nil
}

// A depot is the part of a bin that is under the store's lock.
type depot[T any] struct {
	items  []T // oldest first
	unused int // items[:unused] have lain here since the period began
	steals int // in this period
}

// Config describes a store.
type Config[T any] struct {
	Budget  int           // the most that idle items may cost; 0 means no limit
	Timeout time.Duration // how long an unused item is kept; 0 means 10 s
	Evicted func(T)       // if not nil, told of each item let go, under the lock
}

// A Store is a set of bins with one budget.
type Store[T any] struct {
	limit   int
	timeout time.Duration
	evicted func(T)

	refused atomic.Uint64 // calls of Put that kept nothing, and of Refuse
	missed  atomic.Uint64 // calls of Miss

	mu      sync.Mutex
	bins    []*Bin[T] // those with a depot
	budget  int       // what is left of limit after every item and every empty cache slot
	hits    uint64    // apart from those still counted in the caches' states
	added   uint64    // items that came by Add
	removed uint64    // items that left by ageing or Clear
	ageing  bool      // age will be called after the next collection
	since   time.Time // when the period began; zero before age's first call
}

// NewStore returns an empty store. A bin joins it on first use.
func NewStore[T any](c Config[T]) *Store[T] {
	limit := cmp.Or(c.Budget, math.MaxInt)
	return &Store[T]{limit: limit, budget: limit, timeout: cmp.Or(c.Timeout, 10*time.Second), evicted: c.Evicted}
}

// Get takes an item from b, if it finds one, and stocks the caller's cache.
// Otherwise it counts nothing: see [Store.Miss].
func (s *Store[T]) Get(b *Bin[T]) (x T, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.depotLocked(b)
	if len(d.items) == d.unused {
		// Look everywhere before making an item or reviving an unused one.
		// Otherwise goroutines that wander between processors would keep every
		// cache full, however few items they held at once.
		s.stealLocked(b)
	}
	if len(d.items) == 0 {
		return x, false
	}
	s.hits++
	s.budget += b.Cost
	id := procpin.Pin()
	c := s.claimLocked(b, id)
	x = d.pop()
	s.fillLocked(b, c, c.depth*3/4)
	procpin.Unpin(id)
	return x, true
}

// Put adds x to b and makes room in the caller's cache. It reports false, and
// keeps nothing, only if idle items leave no budget for x.
func (s *Store[T]) Put(b *Bin[T], x T) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.depotLocked(b)
	if !s.payLocked(b.Cost) {
		s.Refuse()
		return false
	}
	id := procpin.Pin()
	c := s.claimLocked(b, id)
	d.items = append(d.items, x)
	s.fillLocked(b, c, max(c.depth/4, 1))
	procpin.Unpin(id)
	s.watchLocked()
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
	if !s.payLocked(b.Cost) {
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
	n = min(n, len(d.items))
	d.unused = min(d.unused, len(d.items)-n)
	return n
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
	hits := s.hits
	for _, b := range s.bins {
		n := len(b.depot.items)
		caches := b.all()
		for i := range caches {
			state := caches[i].state.Load()
			n += itemsIn(state)
			hits += state / oneHit
		}
		st.Idle += n
		st.Cost += n * b.Cost
	}
	st.Gets = hits + st.Misses
	// An item that was kept has since been taken or removed, or is still idle.
	st.Puts = hits + s.removed + uint64(st.Idle) - s.added + st.Dropped
	return st
}

func (s *Store[T]) depotLocked(b *Bin[T]) *depot[T] {
	if b.depot == nil {
		b.depot = new(depot[T])
		s.bins = append(s.bins, b)
	}
	return b.depot
}

// payLocked takes cost from the budget, if need be by taking back the empty
// slots that caches hold.
func (s *Store[T]) payLocked(cost int) bool {
	for _, b := range s.bins {
		if s.budget >= cost {
			break
		}
		caches := b.all()
		for i := range caches {
			if c := &caches[i]; slotsIn(c.state.Load()) > 0 {
				s.seizeLocked(b, c)
			}
		}
	}
	if s.budget < cost {
		return false
	}
	s.budget -= cost
	return true
}
