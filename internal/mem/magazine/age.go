package magazine

import (
	"slices"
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
// tight it lets go of all. It reports whether it should be called again.
//
// When it reports false no cache has a slot, so the next item can only come
// through Put or Add, which watch again.
func (s *Store[T]) age(c aftergc.Cycle) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.since.IsZero()
	if !first && !c.Tight && c.Now.Sub(s.since) < s.timeout {
		return true
	}
	s.since, s.ageing = c.Now, false
	for _, b := range s.bins {
		s.gatherLocked(b)
		d := b.depot
		if c.Tight {
			d.unused = len(d.items)
		}
		s.evictLocked(b, d.unused)
		d.unused, d.steals = len(d.items), 0
		if len(d.items) > 0 {
			s.ageing = true
			if cap(d.items)/4 > len(d.items)+b.Depth { // many were taken and not put back
				d.items = slices.Clone(d.items)
			}
		} else {
			b.Caches.Store(nil)
			d.items = nil
		}
	}
	return s.ageing
}

// Clear lets go of every item.
func (s *Store[T]) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.bins {
		s.gatherLocked(b)
		s.evictLocked(b, len(b.depot.items))
	}
}

// evictLocked lets go of the n oldest items in b's depot, which include all
// the unused ones, and of the room that they took.
func (s *Store[T]) evictLocked(b *Bin[T], n int) {
	if n == 0 {
		return
	}
	d := b.depot
	if s.evicted != nil {
		for _, x := range d.items[:n] {
			s.evicted(x)
		}
	}
	d.items, d.unused = append([]T(nil), d.items[n:]...), 0
	s.removed += uint64(n)
	s.budget += n * b.Cost
}
