package magazine

import (
	"slices"
	"sync/atomic"
	"time"
	"weak"

	"github.com/basin/basin/internal/base/bubble"
	"github.com/basin/basin/internal/mem/aftergc"
)

// This file lets go of items that nobody needs.
//
// A push or pop reads no clock. Instead a timer divides time into periods. At
// the end of each, the store gathers its items into the depots and leaves a mark
// on top of them. A Get that digs below a mark lowers it, so whatever is under a
// mark has been unused since the mark was made.
//
// Collections alone would not do as a clock. They can be minutes apart, and the
// store could not tell whether it was last used at the start of that time or at
// its end.

const (
	periodsPerTimeout = 8 // so an item outstays the timeout by at most an eighth
	minPeriod         = time.Millisecond
)

// A mark says that the n oldest items in a depot, or as many as are unused if
// that is fewer, have lain there since a time.
type mark struct {
	n     int
	since time.Time
}

// watchLocked has the store aged for as long as it is reachable and holds anything.
func (s *Store[T]) watchLocked() {
	if !s.watching {
		s.watching = true
		w := weak.Make(s)
		aftergc.Repeat(func(c aftergc.Cycle) bool {
			s := w.Value()
			return s != nil && s.collected(c)
		})
	}
	// A timer in a bubble would follow its clock, and stop for good with it. So
	// there it is left to the next collection to start one.
	if !s.ticking && !bubble.Inside() {
		s.ticking = true
		w := weak.Make(s)
		time.AfterFunc(max(s.Timeout/periodsPerTimeout, minPeriod), func() {
			if s := w.Value(); s != nil {
				s.tick()
			}
		})
	}
}

func (s *Store[T]) tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ticking = false
	now := time.Now()
	s.ageLocked(now, now.Add(-s.Timeout))
}

// collected settles the loans that a collection has made it safe to. When memory
// is tight, it also lets go of what has been unused since the last collection.
// It reports whether it should be called again, and the world must be stopped
// before it is.
func (s *Store[T]) collected(c aftergc.Cycle) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range s.bins {
		for i := len(b.depot.loans) - 1; i >= 0; i-- {
			if cache := b.depot.loans[i]; cache.loan.waiting {
				s.settleLocked(b, cache)
			}
		}
	}
	if c.Tight {
		s.ageLocked(c.Now, s.lastCollection)
	} else if !s.ticking {
		s.ageLocked(c.Now, c.Now.Add(-s.Timeout))
	}
	s.lastCollection, s.watching = c.Now, s.free < s.Budget
	for _, b := range s.bins {
		for _, cache := range b.depot.loans {
			cache.loan.waiting = atomic.LoadPointer(&cache.private) == nil
			s.watching = true
		}
	}
	return s.watching
}

// ageLocked ends a period, and lets go of the items that have been unused since
// expired or longer. If it leaves the store empty then no cache has a slot, so
// the next item can only come through Put or Add, which watch again.
func (s *Store[T]) ageLocked(now, expired time.Time) {
	for _, b := range s.bins {
		s.endPeriodLocked(b, now, expired)
	}
	if s.free < s.Budget {
		s.watchLocked()
	}
}

func (s *Store[T]) endPeriodLocked(b *Bin[T], now, expired time.Time) {
	d := b.depot
	s.gatherLocked(b)
	for _, c := range d.loans {
		c.recall()
		s.readLoanLocked(b, c)
		if c.loan.aged.IsZero() {
			c.loan.aged = now
		} else if !c.loan.aged.After(expired) {
			s.abandonLocked(b, c)
		}
	}
	d.lowerMarks()
	evicted := 0
	for len(d.marks) > 0 && !d.marks[0].since.After(expired) {
		evicted = d.marks[0].n
		d.marks = slices.Delete(d.marks, 0, 1)
	}
	s.evictLocked(b, evicted)
	s.reviewDemandLocked(b, now)
	d.unused = len(d.items)
	if len(d.items)+len(d.loans) == 0 {
		d.marks = nil
		b.replaceCachesLocked(0)
		return
	}
	d.marks = append(d.marks, mark{d.unused, now})
	if evicted > 0 || cap(d.items)/4 > len(d.items)+b.Depth { // let go of their room too
		d.items = slices.Clone(d.items)
	}
	caches := b.all()
	for i := range caches {
		caches[i].depth = 0
	}
}

// lowerMarks takes account of the Gets since the last period ended.
func (d *depot[T]) lowerMarks() {
	for i := range d.marks {
		d.marks[i].n = min(d.marks[i].n, d.unused)
	}
}

// addUnused adds items that have been unused since the end of some period.
func (d *depot[T]) addUnused(items []T, since time.Time) {
	d.lowerMarks()
	for i := range d.marks {
		if !d.marks[i].since.Before(since) {
			d.marks[i].n += len(items)
		}
	}
	d.items = slices.Insert(d.items, d.unused, items...)
	d.unused += len(items)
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
