package magazine

import (
	"sync/atomic"

	"github.com/basin/basin/internal/base/checkmode"
)

// MaxDepth is the most items that one processor caches of one bin.
const MaxDepth = 1<<9 - 1

// A Cache is one processor's share of a bin: a front item at a fixed address,
// and a stack behind it. Using the front is markedly faster, because the
// processor need not wait for the state to know where to write.
//
// Its owner, whoever is pinned to that processor, pushes and pops with no lock
// and commits each with one compare-and-swap, which also keeps the count of
// hits. Whoever holds the store's lock may seize the items by swapping the
// state for zero. That is safe because:
//
//   - The owner touches a slot only while the state calls it empty: before it
//     commits a push, or after it commits a pop. The seizer touches only slots
//     that the state called full.
//   - A zero state has no items and no room, so it sends the owner to the lock.
//   - Only the owner adds items. A state that it loaded can therefore come back
//     only if it had none, and then the seizer touched nothing.
//
// The exported methods are for the owner. They cannot panic, and are shaped so
// that each inlines to straight code: measure before merging them.
type Cache[T any] struct {
	state atomic.Uint64
	front T
	stack []T      // replaced only by an owner who holds the store's lock
	depth int      // the room that recent traffic has earned; under the store's lock
	_     [80]byte // keeps neighbours off this cache line
}

// A state holds, from its low end, the height of the stack, the number of empty
// slots that the budget has paid for, whether the front is full, and the pops
// since the last seizure. Ageing seizes long before those 45 bits can wrap.
const (
	oneStacked = 1
	oneSlot    = oneStacked * (MaxDepth + 1)
	inFront    = oneSlot * (MaxDepth + 1)
	oneHit     = inFront * 2

	stackMask = MaxDepth * oneStacked
	slotMask  = MaxDepth * oneSlot
)

func itemsIn(s uint64) int { return int(s&stackMask + s&inFront/inFront) }
func slotsIn(s uint64) int { return int(s & slotMask / oneSlot) }

// PopFront takes the front item, if there is one.
func (c *Cache[T]) PopFront() (x T, ok bool) {
	if s := c.state.Load(); s&inFront != 0 {
		if c.state.CompareAndSwap(s, s+(oneHit+oneSlot-inFront)) {
			x, c.front = c.front, x
			if checkmode.Enabled {
				c.handOver()
			}
			return x, true
		}
	}
	return x, false
}

// PopStack takes the top of the stack, if there is one.
func (c *Cache[T]) PopStack() (x T, ok bool) {
	s := c.state.Load()
	if top := uint(s&stackMask) - 1; top < uint(len(c.stack)) {
		slot := &c.stack[top]
		if c.state.CompareAndSwap(s, s+(oneHit+oneSlot-oneStacked)) {
			x, *slot = *slot, x
			if checkmode.Enabled {
				c.handOver()
			}
			return x, true
		}
	}
	if checkmode.Enabled {
		c.handOver()
	}
	return x, false
}

// PushFront makes x the front item, if there is none and there is room.
func (c *Cache[T]) PushFront(x T) bool {
	if s := c.state.Load(); s&(inFront|slotMask)-1 < slotMask {
		c.front = x
		if c.state.CompareAndSwap(s, s+(inFront-oneSlot)) {
			return true
		}
		c.front = *new(T)
		if checkmode.Enabled {
			c.handOver()
		}
	}
	return false
}

// PushStack adds x to the stack, if there is room.
func (c *Cache[T]) PushStack(x T) bool {
	s := c.state.Load()
	if top := uint(s & stackMask); s&slotMask != 0 && top < uint(len(c.stack)) {
		c.stack[top] = x
		if c.state.CompareAndSwap(s, s-(oneSlot-oneStacked)) {
			return true
		}
		c.stack[top] = *new(T)
	}
	if checkmode.Enabled {
		c.handOver()
	}
	return false
}

// handOver shows the race detector that this owner's accesses come before the
// next owner's, which pinning ensures but does not tell it.
func (c *Cache[T]) handOver() { c.state.Add(0) }
