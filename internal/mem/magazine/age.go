package magazine

import (
	"slices"
	"sync/atomic"
	"time"
	"weak"

	"github.com/basin/basin/internal/mem/aftergc"
)

// watchLocked has the store aged after each collection, for as long as it is
// reachable and holds anything.
func (s *Store[T]) watchLocked() {
	if s.ageing {
		return
	}
	s.ageing, s.since = true, time.Time{}
	w := weak.Make(s)
	aftergc.Repeat(func(c aftergc.Cycle) bool {
		s := w.Value()
		return s != nil && s.age(c)
	})
}

// age divides time into periods of at least the timeout, and at the end of
// each lets go of the items that lay in a depot throughout. When memory is
// tight every collection ends a period. The world must be stopped between one
// call and the next.
//
// It reports whether it should be called again. When it reports false no cache
// has a slot, so the next item can only come through Put or Add, which watch
// again.
func (s *Store[T]) age(c aftergc.Cycle) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.since.IsZero()
	whole := !first && c.Now.Sub(s.since) >= s.Timeout
	ended := first || whole || c.Tight
	if ended {
		s.since, s.ageing = c.Now, false
	}
	for _, b := range s.bins {
		d := b.depot
		for i := len(d.loans) - 1; i >= 0; i-- {
			if d.loans[i].loan.waiting {
				s.settleLocked(b, d.loans[i])
			}
		}
		if ended && s.endPeriodLocked(b, whole) {
			s.ageing = true
		}
		for _, cache := range d.loans {
			cache.loan.waiting = atomic.LoadPointer(&cache.private) == nil
		}
	}
	return s.ageing
}

// endPeriodLocked lets go of b's unused items, and marks the rest as unused. It
// reports whether b still holds anything.
func (s *Store[T]) endPeriodLocked(b *Bin[T], whole bool) bool {
	d := b.depot
	s.gatherLocked(b)
	for _, c := range d.loans {
		c.recall()
		c.loan.aged = true
		s.readLoanLocked(b, c)
	}
	evicted := d.unused
	s.evictLocked(b, evicted)
	s.reviewDemandLocked(b, whole)
	d.unused, d.steals = len(d.items), 0
	if len(d.items)+len(d.loans) == 0 {
		b.replaceCachesLocked(0)
		return false
	}
	if evicted > 0 || cap(d.items)/4 > len(d.items)+b.Depth { // let go of their room too
		d.items = slices.Clone(d.items)
	}
	caches := b.all()
	for i := range caches {
		caches[i].depth = 0
	}
	return true
}

// Clear lets go of every item.
func (s *Store[T]) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.bins {
		s.settleOwnLocked(b)
		s.gatherLocked(b)
		s.evictLocked(b, len(b.depot.items))
		for _, c := range b.depot.loans {
			s.abandonLocked(b, c)
		}
	}
}
