package magazine

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/basin/basin/internal/base/checkmode"
)

const (
	// MaxDepth is the most items that one processor caches of one bin.
	MaxDepth = 1<<9 - 1

	// privateDepth is the most items that a private cache hides from other
	// processors.
	privateDepth = 16

	// hotHits is how many pops in a row, with no help from the store and no
	// seizure, earn a cache the right to be private.
	hotHits = 1024
)

// A Cache is one processor's stack of a bin's items. Its owner is whichever
// goroutine is pinned to that processor. The owner pushes and pops with no
// lock, and commits each by changing one word, a state. The store, which here
// means whoever holds the store's lock, must be able to take the items back.
//
// A cache starts out shared. The owner commits with a compare-and-swap, and the
// store may seize the items at any time by swapping the state for zero. That is
// safe because:
//
//  1. The owner touches a slot only while the state calls it empty: before it
//     commits a push, or after it commits a pop. The store touches only slots
//     that the state called full.
//  2. A zero state has no items and no room, so it sends the owner to the lock.
//  3. Only the owner adds items. A state that it loaded can therefore come back
//     only if it had none, and then the store touched nothing.
//
// On some processors that one atomic instruction is a third of a call's cost.
// So a busy cache becomes private: it moves a few items to other slots, under
// another state, which the owner changes with plain stores. Those cannot be
// seized. The store can only recall them, by clearing the pointer through which
// the owner finds them, and an owner who has already loaded that pointer will
// still finish one push or pop. That is safe because:
//
//  4. Only an owner who holds the lock makes a cache private, so no push or pop
//     is then under way.
//  5. The store touches the private slots, or writes their state, only when it
//     knows that none is under way. Either it is itself the owner, or the world
//     has been stopped since the recall. A stop waits for every pinned
//     goroutine and publishes its writes, and whoever pins later finds no
//     pointer. Every collection stops the world.
//  6. To be rid of the items sooner, the store abandons them: it recalls the
//     slots and forgets them, untouched. A last pop then counts as coming just
//     before that, and so does a last push, whose item goes with the rest. The
//     front is part of the cache, so its item stays reachable until rule 5
//     allows it to be wiped, but nobody can take it.
//  7. Only two reads can race with a write: the owner's of the pointer, and the
//     store's of the private state, for its books. Each is of one machine word,
//     so the Go memory model has it see a value that was written, and the last
//     one if no call is under way.
//
// The exported methods are for the owner. They cannot panic, and are shaped so
// that each inlines to straight code: measure before merging them.
type Cache[T any] struct {
	// private is a *[privateDepth]T, or nil while shared and once recalled. An
	// atomic.Pointer would cost a look in the generic dictionary at each load.
	private      unsafe.Pointer
	privateState atomic.Uint64
	front        T // one more private slot, which is used first

	state atomic.Uint64 // zero while private
	stack []T           // replaced only by an owner who holds the store's lock

	// The rest is under the store's lock.
	depth int     // the room that recent traffic has earned
	loan  loan[T] // the store's side of the private slots

	_ [136]byte // against false sharing; makes 256 bytes if T is a pointer
}

// A state holds, from its low end, the height of the stack, the number of empty
// slots that the budget has paid for, whether a private cache's front slot is
// full, and the hits: the pops since the store last set it. Ageing resets it
// long before those 45 bits can wrap.
const (
	oneStacked = 1
	oneSlot    = oneStacked * (MaxDepth + 1)
	inFront    = oneSlot * (MaxDepth + 1)
	oneHit     = inFront * 2

	stackMask = MaxDepth * oneStacked
	slotMask  = MaxDepth * oneSlot

	popped = oneHit + oneSlot // what a pop adds, besides removing its item
)

func stateOf(stacked, slots int) uint64 { return uint64(stacked*oneStacked + slots*oneSlot) }

func itemsIn(s uint64) int   { return int(s&stackMask + s&inFront/inFront) }
func slotsIn(s uint64) int   { return int(s & slotMask / oneSlot) }
func hitsIn(s uint64) uint64 { return s / oneHit }

// PopShared takes the newest item of a shared cache, if there is one. After
// hotHits it fails, so that the store gets to see how busy the cache is.
func (c *Cache[T]) PopShared() (x T, ok bool) {
	s := c.state.Load()
	if top := uint(s&stackMask) - 1; top < uint(len(c.stack)) && s < hotHits*oneHit {
		slot := &c.stack[top]
		if c.state.CompareAndSwap(s, s+(popped-oneStacked)) {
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

// PushShared adds x to a shared cache, if there is room.
func (c *Cache[T]) PushShared(x T) bool {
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

// Private is an owner's view of a cache's private slots, good for one push or
// pop.
//
// They are the front and a stack. The front is markedly faster, because the
// processor need not wait for a pointer or the state to know where to write.
type Private[T any] struct {
	stack *[privateDepth]T
	state uint64
	cache *Cache[T]
}

// plain is whether an owner may do without atomic operations on a private
// cache. It may not where a state is two machine words, nor where the race
// detector may be watching, which knows nothing of pinning.
const plain = bits.UintSize == 64 && !checkmode.Enabled

// Private returns a view of c's private slots.
func (c *Cache[T]) Private() Private[T] {
	if plain {
		return Private[T]{(*[privateDepth]T)(c.private), *(*uint64)(unsafe.Pointer(&c.privateState)), c}
	}
	return Private[T]{(*[privateDepth]T)(atomic.LoadPointer(&c.private)), c.privateState.Load(), c}
}

// Open reports whether the cache is private. If not, the view is of no use.
func (p Private[T]) Open() bool { return p.stack != nil }

// PopFront takes the front item, if there is one.
func (p Private[T]) PopFront() (x T, ok bool) {
	if p.state&inFront != 0 {
		x, p.cache.front = p.cache.front, x
		commit(&p.cache.privateState, p.state+(popped-inFront))
		return x, true
	}
	return x, false
}

// PopStack takes the top of the stack, if there is one.
func (p Private[T]) PopStack() (x T, ok bool) {
	if p.state&stackMask != 0 {
		slot := &p.stack[(p.state-1)%privateDepth]
		x, *slot = *slot, x
		commit(&p.cache.privateState, p.state+(popped-oneStacked))
		return x, true
	}
	return x, false
}

// PushFront makes x the front item, if there is none and there is room.
func (p Private[T]) PushFront(x T) bool {
	if p.state&(inFront|slotMask)-1 < slotMask {
		p.cache.front = x
		commit(&p.cache.privateState, p.state+(inFront-oneSlot))
		return true
	}
	return false
}

// PushStack adds x to the stack, if there is room. PushFront must have failed.
func (p Private[T]) PushStack(x T) bool {
	if p.state&slotMask != 0 {
		p.stack[p.state%privateDepth] = x
		commit(&p.cache.privateState, p.state-(oneSlot-oneStacked))
		return true
	}
	return false
}

func commit(word *atomic.Uint64, state uint64) {
	if plain {
		*(*uint64)(unsafe.Pointer(word)) = state
	} else {
		word.Store(state)
	}
}
