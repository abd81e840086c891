package park

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/lock"
	"github.com/basin/basin/workpool/internal/goroutine"
)

// brief is a turn so short that to park for it adds a quarter to its cost.
const brief = 2 * time.Microsecond

// A Convoy keeps goroutines that take turns from parking for every turn.
//
// One that hands its turn to a parked goroutine may be back for another before that has woken.
// If it then queued, so would each of the others, for as long as they kept coming. So it yields
// first, and the queue drains. Others may pass it meanwhile, which is worth it only if turns are brief.
type Convoy struct {
	giver atomic.Uint64 // a goroutine.ID, or 0
	brief bool          // the last turn to be timed was; guarded by the user's lock
}

// Took says how long a turn has lasted for which a goroutine had parked. It needs the lock.
func (c *Convoy) Took(turn time.Duration) { c.brief = turn < brief }

// Gave says that the goroutine id is handing its turn on. It needs the lock.
func (c *Convoy) Gave(id goroutine.ID) {
	if c.brief {
		c.giver.Store(uint64(id))
	}
}

// Woke says that a goroutine has woken to take its turn.
func (c *Convoy) Woke() { c.giver.Store(0) }

// Arrive says that the calling goroutine, id, is about to ask for a turn. It may yield,
// and take and release the lock, which is mu.
func (c *Convoy) Arrive(id goroutine.ID, mu *lock.Mutex) {
	if c.giver.Load() == uint64(id) {
		c.yield(mu)
	}
}

func (c *Convoy) yield(mu *lock.Mutex) {
	c.giver.Store(0)
	runtime.Gosched()

	// An idle processor resumes this goroutine at once. If it then queued, it would keep
	// the lock from those that are draining the queue. So if they have it, it backs off.
	mu.LockPatiently()
	mu.Unlock()
}
