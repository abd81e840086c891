package pace

import (
	"math"
	"time"
)

// The most dials at a time, as a shortage goes on.
const (
	firstWindow  = 2           // until one lands
	secondWindow = 6           // while the queue is watched
	lastWindow   = math.MaxInt // once the demand is known to last
)

// A ramp tells a burst from lasting demand.
//
// A burst is over before the first dials land, and costs only those. Otherwise
// the ramp watches the queue for half a dial time. If returning connections are
// shortening it so fast that it will be gone before another dial could land, it
// goes on watching. If not, every caller gets a dial. So lasting demand is met
// in two and a half dial times, whatever its size.
//
// The dial time is taken from this shortage, never from an earlier one: servers
// are often slowest to connect just when the load arrives.
type ramp struct {
	window int
	lookAt Instant       // the end of this watch, or Never
	watch  time.Duration // its length
	queue  int           // connections wanted at its start; 0 until review has seen them
}

func newRamp(first int) ramp { return ramp{window: max(first, firstWindow), lookAt: Never} }

// landed notes a successful dial.
func (r *ramp) landed(now Instant, took time.Duration) {
	if r.lookAt == Never && r.window != lastWindow {
		r.window, r.watch = max(r.window, secondWindow), took/2
		r.lookAt = now.Add(r.watch)
	}
}

// review ends a watch that is due, and returns when the next will be.
func (r *ramp) review(now Instant, want int) Instant {
	if r.lookAt != Never && r.queue == 0 {
		r.queue = want
	}
	if now >= r.lookAt {
		if served := r.queue - want; want <= 2*served {
			r.lookAt, r.queue = now.Add(r.watch), want
		} else {
			r.lookAt, r.window = Never, lastWindow
		}
	}
	return r.lookAt
}
