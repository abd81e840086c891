package magazine

import "time"

// This file shares the budget among the bins. The store's lock is held
// throughout.
//
// The budget pays for every idle item, and in advance for every empty slot in a
// cache. So a push never passes the limit, and need not read it.

// buyLocked pays for up to n items or slots, and returns how many.
func (s *Store[T]) buyLocked(b *Bin[T], n int) int {
	n = min(n, s.free/b.Cost)
	s.free -= n * b.Cost
	b.depot.paid += n * b.Cost
	return n
}

func (s *Store[T]) refundLocked(b *Bin[T], n int) {
	s.free += n * b.Cost
	b.depot.paid -= n * b.Cost
}

// payLocked pays for one item of b. It fails only if idle items have filled the
// budget, and, if b may evict, no other bin's should make way.
func (s *Store[T]) payLocked(b *Bin[T], mayEvict bool) bool {
	short := func() bool { return s.free < b.Cost }
	if b.Cost > s.Budget {
		return false
	}
	// Take back the empty slots. Emptying the caches altogether means that the
	// next refusal need not look at them.
	for i := 0; short() && i < len(s.bins); i++ {
		s.gatherLocked(s.bins[i])
	}
	for mayEvict && short() {
		victim := s.victimLocked(b)
		if victim == nil {
			break
		}
		d := victim.depot
		s.settleOwnLocked(victim)
		if !short() {
			break
		}
		s.evictLocked(victim, min((b.Cost-s.free-1)/victim.Cost+1, len(d.items)))
		for i := 0; short() && i < len(d.loans); i++ {
			s.abandonLocked(victim, d.loans[i])
		}
	}
	// Another processor's private empty slots can be had only at the price of the
	// items beside them.
	for i := 0; short() && i < len(s.bins); i++ {
		s.settleOwnLocked(s.bins[i])
	}
	for i := 0; short() && i < len(s.bins); i++ {
		for _, c := range s.bins[i].depot.loans {
			if short() && slotsIn(c.privateState.Load()) > 0 {
				s.abandonLocked(s.bins[i], c)
			}
		}
	}
	return s.buyLocked(b, 1) == 1
}

// countHitsLocked counts n Gets that b's caches have served. It is not known
// when, so they pass for recent.
func (s *Store[T]) countHitsLocked(b *Bin[T], n uint64) {
	if n > 0 {
		s.hits += n
		b.depot.noteGet(s.clock)
	}
}

// A bin's demand is the number of its items, idle or in use, that a Get has
// asked for. Whatever else it holds is surplus.

// askLocked records a Get that has come to b's depot.
func (s *Store[T]) askLocked(b *Bin[T]) {
	d := b.depot
	s.clock++
	d.noteGet(s.clock)
	d.lastAsk = s.clock
	if d.surplus > 0 {
		d.surplus--
		s.surplus -= b.Cost
	} else if len(d.items) > 0 {
		return
	}
	d.demand = min(d.demand, maxDemand-1) + 1
}

// maxDemand keeps the demand for items that never come back from overflowing.
const maxDemand = 1 << 30

// isSurplusLocked reports whether b already has all that was asked of it. It
// does not count the items in caches, each of which is no deeper than the demand.
func (s *Store[T]) isSurplusLocked(b *Bin[T]) bool {
	d := b.depot
	return s.Surplus > 0 && len(d.items)-d.surplus >= d.demand
}

// forgetLocked takes n items that b has let go off its surplus, and then off
// its demand.
func (s *Store[T]) forgetLocked(b *Bin[T], n int) {
	d := b.depot
	surplus := min(n, d.surplus)
	d.surplus -= surplus
	s.surplus -= surplus * b.Cost
	d.demand = max(d.demand-(n-surplus), 0)
}

// reviewDemandLocked ends a period for b's demand, once its caches have been
// gathered. Surplus items that have left through a cache were asked for after
// all. And after a whole timeout with no Get, the items that are still out are
// no longer expected back.
func (s *Store[T]) reviewDemandLocked(b *Bin[T], now time.Time) {
	d := b.depot
	taken := max(d.surplus-len(d.items), 0)
	d.surplus -= taken
	s.surplus -= taken * b.Cost
	d.demand += taken
	if now.Sub(d.reviewed) < s.Timeout {
		return
	}
	if !d.active && !d.reviewed.IsZero() {
		d.demand = min(d.demand, len(d.items))
		d.history = history{}
	}
	d.reviewed, d.active, d.steals = now, false, 0
}

// evictLocked lets go of the n oldest items in b's depot.
func (s *Store[T]) evictLocked(b *Bin[T], n int) {
	d := b.depot
	if s.Evicted != nil {
		for _, x := range d.items[:n] {
			s.Evicted(x, b.Cost)
		}
	}
	clear(d.items[:n])
	d.items, d.unused = d.items[n:], max(d.unused-n, 0)
	for i := range d.marks {
		d.marks[i].n = max(d.marks[i].n-n, 0)
	}
	if len(d.items) == 0 {
		d.items = nil
	}
	s.removed += uint64(n)
	s.refundLocked(b, n)
	s.forgetLocked(b, n)
}
