//go:build purego

package procpin

import (
	"runtime"
	"sync"
)

// DelaysCollector reports whether a garbage collection must wait for every
// pinned goroutine to unpin.
const DelaysCollector = false

// Seats stand in for processors.
var seats [256]struct {
	sync.Mutex
	_ [120]byte // keeps neighbours off this cache line
}

// usual tends to give a processor the id, a uint8, that it had last. It is
// only a hint: the seat's lock is what excludes.
var usual sync.Pool

// Pin returns an id that no other goroutine holds until [Unpin].
func Pin() int {
	hint, _ := usual.Get().(uint8)
	id := int(hint)
	if !seats[id].TryLock() {
		// Moving on when a seat is taken spreads processors over the seats.
		id = (id + 1) % min(runtime.GOMAXPROCS(0), len(seats))
		seats[id].Lock()
	}
	return id
}

// Unpin gives up the id that [Pin] returned.
func Unpin(id int) {
	seats[id].Unlock()
	usual.Put(uint8(id)) //nolint:staticcheck // a uint8 in an interface is not allocated
}
