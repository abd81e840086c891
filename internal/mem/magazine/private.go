package magazine

import (
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/basin/basin/internal/mem/procpin"
)

// This file makes caches private and takes them back, by the rules given at
// [Cache]. The store's lock is held throughout.

// A loan is the store's record of a private cache. It is open from when the
// cache is made private until it is settled.
type loan[T any] struct {
	slots *[privateDepth]T // nil once abandoned; otherwise kept for the next loan
	room  int              // how many of them the budget has paid for
	hits  uint64           // how many of the state's hits the store has counted

	open    bool
	waiting bool      // recalled before the last call of collected returned
	aged    time.Time // if not zero, its items have been unused since a period ended then
}

const (
	// maxPrivateItem keeps the slots of a private cache small.
	maxPrivateItem = 1 << 10

	// maxPrivateCost keeps large slices out of the front, where one that has been
	// let go stays reachable for two more collections. Beside the time that it
	// takes to use them, an atomic instruction is nothing.
	maxPrivateCost = 32 << 10
)

// mayLendLocked reports whether a cache of b may have room private slots.
func (s *Store[T]) mayLendLocked(b *Bin[T], room int) bool {
	return procpin.DelaysCollector &&
		s.Evicted == nil && // abandoned items could not be reported
		unsafe.Sizeof(*new(T)) <= maxPrivateItem && b.Cost <= maxPrivateCost &&
		room*len(b.all()) <= s.Budget/b.Cost/4 // a small budget cannot spare them
}

// lendLocked makes c, which the caller has claimed, private, with up to room
// slots. It stacks up to n items in them, which must leave the front empty.
func (s *Store[T]) lendLocked(b *Bin[T], c *Cache[T], n, room int) {
	slots := c.loan.slots
	if slots == nil {
		slots = new([privateDepth]T)
	}
	n = b.depot.moveTo(slots[:n])
	empty := s.buyLocked(b, room-n)
	c.loan = loan[T]{slots: slots, room: n + empty, open: true}
	b.depot.loans = append(b.depot.loans, c)
	c.privateState.Store(stateOf(n, empty))
	atomic.StorePointer(&c.private, unsafe.Pointer(slots))
}

// recall stops new pushes and pops on c's private slots.
func (c *Cache[T]) recall() { atomic.StorePointer(&c.private, nil) }

// abandonLocked lets go of c's private items, and refunds their room.
func (s *Store[T]) abandonLocked(b *Bin[T], c *Cache[T]) {
	if c.loan.slots == nil {
		return
	}
	c.recall()
	s.refundLocked(b, c.loan.room)
	s.forgetLocked(b, itemsIn(c.privateState.Load()))
	c.loan.slots, c.loan.room = nil, 0
}

// readLoanLocked returns c's private state, having counted its hits so far.
func (s *Store[T]) readLoanLocked(b *Bin[T], c *Cache[T]) uint64 {
	state := c.privateState.Load()
	s.countHitsLocked(b, hitsIn(state)-c.loan.hits)
	c.loan.hits = hitsIn(state)
	return state
}

// settleOwnLocked settles the loan of the caller's processor, if it has one.
func (s *Store[T]) settleOwnLocked(b *Bin[T]) {
	if len(b.depot.loans) == 0 {
		return
	}
	id := procpin.Pin()
	defer procpin.Unpin(id)
	if t := b.Table(); t.Has(id) && t.Cache(id).loan.open {
		s.settleLocked(b, t.Cache(id))
	}
}

// settleLocked closes c's loan, and moves its items to the depot. No push or
// pop may be under way on c: see rule 5.
func (s *Store[T]) settleLocked(b *Bin[T], c *Cache[T]) {
	c.recall()
	d, state := b.depot, s.readLoanLocked(b, c)
	if c.loan.slots == nil {
		s.removed += uint64(itemsIn(state))
	} else {
		items := c.loan.slots[:state&stackMask]
		if state&inFront != 0 {
			items = append(items, c.front)
		}
		if c.loan.aged.IsZero() {
			d.items = append(d.items, items...)
		} else {
			d.addUnused(items, c.loan.aged)
		}
		clear(c.loan.slots[:])
		s.refundLocked(b, slotsIn(state))
	}
	c.front, c.loan = *new(T), loan[T]{slots: c.loan.slots}
	i := slices.Index(d.loans, c)
	d.loans = slices.Delete(d.loans, i, i+1)
}
