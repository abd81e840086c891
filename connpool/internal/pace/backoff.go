package pace

import (
	"cmp"
	"math"
	"time"
)

// The pause after a failure doubles from firstPause up to one of two defaults.
const (
	firstPause       = 10 * time.Millisecond
	longestWithUsers = 250 * time.Millisecond
	longestUnasked   = 5 * time.Second
)

// A backoff spaces out dials from a failure until the next success.
//
// It also limits the dials at a time, to half as many again as have survived
// each failure. When a server is down none survives, and the pool is soon trying
// one at a time. When one server of several behind an address is down most do,
// and those that failed are replaced after the shortest pause.
type backoff struct {
	limit time.Duration // the user's longest pause, or zero

	pause    time.Duration // zero unless dials are failing
	luck     float64       // shortens the pause by up to a quarter
	width    int           // most dials at a time
	failedAt Instant       // the last failure
	grownAt  Instant       // the failure that last lengthened the pause
	lapsed   bool          // nobody needed a dial for a while after the pause
}

func (b *backoff) reset() { *b = backoff{limit: b.limit} }

func (b *backoff) longest(callers bool) time.Duration {
	if callers {
		return cmp.Or(b.limit, longestWithUsers)
	}
	return cmp.Or(b.limit, longestUnasked)
}

// retryAt returns the time before which no dial may start.
func (b *backoff) retryAt(callers bool) Instant {
	pause := min(b.pause, b.longest(callers))
	return b.failedAt.Add(pause - time.Duration(float64(pause/4)*b.luck))
}

// allow returns how many of n dials may be in flight together.
func (b *backoff) allow(n int) int {
	if b.pause == 0 {
		return n
	}
	return min(n, b.width)
}

// failed notes the failure of a dial begun at start, and reports whether that
// was a retry. Dials that fail together lengthen the pause only once.
func (b *backoff) failed(start, now Instant, survivors int, luck float64) (retry bool) {
	switch {
	case b.pause == 0:
		b.pause, b.width, b.grownAt = firstPause, math.MaxInt, now
	case start > b.grownAt:
		b.pause, b.grownAt, retry = 2*min(b.pause, math.MaxInt64/2), now, true
	}
	b.width = min(b.width, max(1, survivors+survivors/2))
	b.failedAt, b.luck, b.lapsed = now, luck, false
	return retry
}

// resume notes that a dial begins with no other in flight. What is known of the
// server may be old by then.
func (b *backoff) resume(now Instant) {
	if now > b.retryAt(false).Add(longestUnasked) {
		b.reset()
	}
	b.lapsed = now > b.retryAt(true).Add(longestWithUsers)
}
