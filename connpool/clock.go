package connpool

import (
	"time"

	"github.com/basin/basin/connpool/internal/pace"
)

// An instant is a time, counted from the birth of the hub.
type instant = pace.Instant

const never = pace.Never

func (h *hub[T]) now() instant { return instant(time.Since(h.born)) }

// nowIfNeeded lets a caller read the clock before it takes the lock. It
// returns zero if the exact time is unlikely to matter.
func (h *hub[T]) nowIfNeeded() instant {
	if h.anyTimed.Load() || h.crowded.Load() {
		return h.now()
	}
	return 0
}

// An alarm is a timer that is only ever brought forward, so that a deadline
// that keeps receding costs one comparison each time. Its function must expect
// to run early: it calls stop, looks at what is due, and sets the alarm again.
// The hub's lock guards every alarm.
type alarm struct {
	at instant // never when stopped
	*bell
}

// A bell is the part of an alarm that a loan does not touch.
type bell struct {
	f     func()
	timer *time.Timer // nil until the alarm is first set, which most never are
}

// newAlarm returns a stopped alarm that calls f.
func newAlarm(f func()) alarm { return alarm{never, &bell{f: f}} }

// ringBy makes the alarm go off no later than at.
func (a *alarm) ringBy(at, now instant) {
	if at < a.at {
		a.at = at
		a.ringIn(at.Sub(now))
	}
}

func (b *bell) ringIn(d time.Duration) {
	if b.timer == nil {
		b.timer = time.AfterFunc(d, b.f)
	} else {
		b.timer.Reset(d)
	}
}

func (a *alarm) stop() {
	if a.at != never {
		a.at = never
		a.timer.Stop()
	}
}

// A coarseClock spares a very busy pool from reading the clock on each
// Release, which would be half the cost of a loan. After coarseReadings in one
// coarseTick it repeats the last for a tick, which is exact enough for
// IdleTimeout. The hub's lock guards it.
type coarseClock struct {
	last     instant
	since    instant // when the count began
	readings int
	thaw     alarm // set while last is being repeated
}

const (
	coarseReadings = 256
	coarseTick     = time.Millisecond
)

// frozen reports whether last is to be repeated.
func (c *coarseClock) frozen() bool { return c.thaw.at != never }

// readCoarseLocked takes a new reading, and may freeze the clock at it.
func (h *hub[T]) readCoarseLocked() instant {
	c := &h.coarse
	c.last = h.now()
	if c.last.Sub(c.since) >= coarseTick {
		c.since, c.readings = c.last, 0
	}
	if c.readings++; c.readings >= coarseReadings && !h.closed {
		c.thaw.ringBy(c.last.Add(coarseTick), c.last)
	}
	return c.last
}

// thawClock is the function of the thaw alarm.
func (h *hub[T]) thawClock() {
	h.mu.Lock()
	defer h.unlock()
	h.coarse.thaw.stop()
}
