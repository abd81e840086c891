package connpool

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/internal/base/lock"
)

// A hub is what the pools of one [Keyed] have in common: the lock, the clock,
// the books and the way to stop. A Pool from [New] has a hub to itself.
type hub[T any] struct {
	// Constant.
	born    time.Time       // origin of every instant
	ctx     context.Context // parent of the callbacks' contexts
	cancel  context.CancelCauseFunc
	drained chan struct{} // closed once a closed hub holds nothing
	total   *total[T]     // nil except in a Keyed
	spare   sync.Pool     // of *waiter[T]

	timings  atomic.Pointer[timings] // nil until a pool records them
	anyTimed atomic.Bool             // whether a pool has needed the time to lend

	// crowded hints that callers are having to wait, and so will need the time
	// and their contexts' details.
	crowded atomic.Bool

	mu       lock.Mutex // guards the rest, and the pools; release it with unlock
	answered *waiter[T] // a list of those that unlock is to signal
	stats    Stats
	coarse   coarseClock
	closed   bool
	closeErr error               // first from closing a connection once closed
	reports  int                 // calls of OnLeak in progress
	all      list.List[*conn[T]] // those idle, borrowed or being checked
}

func newHub[T any](maxOpen int) *hub[T] {
	h := &hub[T]{born: time.Now(), drained: make(chan struct{}), stats: Stats{Limit: maxOpen}}
	h.ctx, h.cancel = context.WithCancelCause(context.Background())
	h.coarse.thaw = newAlarm(h.thawClock)
	return h
}

// roomLocked returns the number of slots free in all.
func (h *hub[T]) roomLocked() int { return h.stats.Limit - h.stats.Open }

// unlock releases the lock, and then signals the waiters answered under it.
// Waking a goroutine takes longer than all the rest of a hand-over.
func (h *hub[T]) unlock() {
	w := h.answered
	if w == nil {
		h.mu.Unlock()
		return
	}
	h.answered = nil
	h.mu.Unlock()
	for w != nil {
		next := w.next
		w.next = nil
		w.ready <- struct{}{}
		w = next
	}
}

// shutdown implements Shutdown. It ranges over pools with the lock held.
//
// It is safe because stats.Open counts every slot from before its dial starts
// until after its connection is closed or hijacked, and each slot has one owner
// at a time: the idle list, a lease, or a goroutine of the pool's. Once closed
// is set, nothing adds a slot or a waiter, and wantedLocked sends every
// connection that comes back to be closed, so Open only falls. Whoever frees the
// last slot, or ends the last leak report, closes drained.
func (h *hub[T]) shutdown(ctx context.Context, pools iter.Seq[*core[T]]) error {
	h.mu.Lock()
	if !h.closed {
		h.closed = true
		h.coarse.thaw.stop()
		if h.total != nil {
			h.total.alarm.stop()
		}
		now := h.now()
		for p := range pools {
			p.alarm.stop()
			p.checks.stall.stop()
			for call := range p.checks.calls.All() {
				call.endLocked() // its connection is to be closed, pass or fail
			}
			p.failWaitersLocked(ErrClosed, now)
			p.answerReadyLocked(ErrClosed)
			p.retireIdleLocked(p.idle.Len())
			p.supplyLocked(now) // a key may now be forgotten
		}
		h.noteDrainedLocked()
	}
	h.unlock()

	select {
	case <-h.drained:
	case <-ctx.Done():
		if !isClosed(h.drained) {
			h.cancel(ErrClosed)
			return ctx.Err()
		}
	}
	return h.closeErr // constant once drained
}

// noteDrainedLocked lets Shutdown return if nothing is left to wait for.
func (h *hub[T]) noteDrainedLocked() {
	if h.closed && h.stats.Open == 0 && h.reports == 0 {
		close(h.drained)
	}
}
