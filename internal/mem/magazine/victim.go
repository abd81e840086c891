package magazine

// This file chooses the bin that makes way when the budget is full. The store's
// lock is held throughout.
//
// That is the bin that has gone longest without a Get. By that rule alone,
// though, a bin in steady use would be emptied by the bursts that fall between
// two of its Gets, and shut out by any that falls between a Get and its Put. So
// a quarter of the budget is reserved, in equal shares, for the bins whose habits
// say that another Get is due.

// A history is what the store knows of a bin's Gets. Times are by its clock.
type history struct {
	seen uint64 // when the store last learned of a Get; zero if never
	gap  uint64 // the longest time between two

	lastGet uint64 // seen, or when the bin was given a second chance
	lastAsk uint64 // when a Get last came to the depot; breaks ties of lastGet
	wanted  bool   // there has been a Get since the last second chance
	active  bool   // there has been a Get since demand was last reviewed
}

func (h *history) noteGet(now uint64) {
	if h.seen != 0 {
		h.gap = max(h.gap, now-h.seen)
	}
	h.seen, h.lastGet, h.wanted, h.active = now, now, true, true
}

// due reports whether the bin has been without a Get for no longer than is usual.
func (h *history) due(now uint64) bool { return h.gap > 0 && now-h.seen <= 2*h.gap }

func (h *history) olderThan(other *history) bool {
	return h.lastGet < other.lastGet || h.lastGet == other.lastGet && h.lastAsk < other.lastAsk
}

// victimLocked returns the bin that should make way for an item of b, or nil if
// none should.
func (s *Store[T]) victimLocked(b *Bin[T]) (victim *Bin[T]) {
	share := s.shareLocked(b)
	for _, other := range s.bins {
		d := other.depot
		if other == b || d.paid == 0 || d.paid <= share && d.due(s.clock) {
			continue
		}
		if d.wanted && d.paid <= b.depot.paid {
			// A bin that is over its share, but no larger than b, gets a second chance.
			d.wanted, d.lastGet, d.lastAsk = false, s.clock, s.clock
		}
		if victim == nil || d.olderThan(&victim.depot.history) {
			victim = other
		}
	}
	d := b.depot
	if victim == nil || d.paid <= share-b.Cost && d.due(s.clock) || victim.depot.olderThan(&d.history) {
		return victim
	}
	return nil
}

// shareLocked brings the histories up to date, and divides the reserve among b
// and the other bins that hold something and are due a Get.
func (s *Store[T]) shareLocked(b *Bin[T]) int {
	n := 1
	for _, other := range s.bins {
		d := other.depot
		for _, c := range d.loans {
			s.readLoanLocked(other, c)
		}
		if other != b && d.paid > 0 && d.due(s.clock) {
			n++
		}
	}
	return s.Budget / 4 / n
}
