package pace

import (
	"math"
	"time"
)

// An Instant is a reading of the monotonic clock, counted from any fixed
// origin. It costs half as much to read as a time.Time.
type Instant time.Duration

// Never is later than every other Instant.
const Never = Instant(math.MaxInt64)

// Add returns t+d, or Never if that overflows. Neither may be negative.
func (t Instant) Add(d time.Duration) Instant { return t + min(Instant(d), Never-t) }

// Sub returns t-u.
func (t Instant) Sub(u Instant) time.Duration { return time.Duration(t - u) }
