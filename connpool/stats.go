package connpool

import (
	"time"

	"github.com/basin/basin/internal/base/hist"
)

// Stats is a consistent view of a [Pool], or of all the keys of a [Keyed]. When
// no callback is running, Open = Idle + InUse = Dialed - Retired.
type Stats struct {
	Limit   int // MaxOpen, as last resized
	Open    int // slots taken, including by connections being dialled, checked or closed
	Idle    int // connections waiting for a borrower
	InUse   int // connections borrowed or being recycled
	Waiting int // callers waiting for a connection

	WaitTime time.Duration // total of the waits that have ended, however they ended

	Acquired   uint64 // leases given out
	Waited     uint64 // callers that had to wait
	Timeouts   uint64 // waits ended by AcquireTimeout or the caller's deadline
	Refused    uint64 // callers given a dial's error or ErrTooManyWaiters
	Discarded  uint64 // loans that ended in an error, Discard or a failed Recycle, of connections not already due to close
	Dialed     uint64 // dials that succeeded
	DialErrors uint64 // dials that failed, unless the pool cancelled them
	Retired    uint64 // connections closed or hijacked
}

// Stats returns the pool's gauges and counters. It does not block.
func (p *Pool[T]) Stats() Stats { return p.core.readStats() }

func (h *hub[T]) readStats() Stats {
	h.mu.Lock()
	defer h.unlock()
	return h.stats
}

// countRefusalLocked counts a caller that is answered with err, if that is a
// refusal. A dial's error is one even if it wraps ErrClosed.
func (h *hub[T]) countRefusalLocked(err error) {
	if err != nil && err != ErrClosed { //nolint:errorlint // the lock forbids calling err's methods
		h.stats.Refused++
	}
}

// Closed reports whether Close or Shutdown has been called, even if it has not
// yet returned. It does not block.
func (p *Pool[T]) Closed() bool { return p.core.isClosed() }

// Closed is [Pool.Closed] for the pools of all the keys.
func (k *Keyed[K, T]) Closed() bool { return k.hub.isClosed() }

func (h *hub[T]) isClosed() bool {
	h.mu.Lock()
	defer h.unlock()
	return h.closed
}

// A Histogram is a distribution of durations. Its methods are Count, Seconds
// (their sum), Quantile and Buckets.
type Histogram = hist.Histogram

// Timings holds the distributions that [Config.Timings] turns on.
type Timings struct {
	Wait Histogram // for each lease, how long its caller waited; zero if not at all
	Hold Histogram // for each lease that has ended, how long it lasted
}

type timings struct{ wait, hold hist.Recorder }

// Timings returns the distributions so far, and whether they are being
// recorded. It does not block.
func (p *Pool[T]) Timings() (t Timings, ok bool) { return p.core.readTimings() }

func (h *hub[T]) readTimings() (Timings, bool) {
	t := h.timings.Load()
	if t == nil {
		return Timings{}, false
	}
	return Timings{Wait: t.wait.Snapshot(), Hold: t.hold.Snapshot()}, true
}
