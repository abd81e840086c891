package load

import (
	"math"
	"slices"
	"time"
)

// The shapes of load. All but Saturate are open-loop: their requests fall due
// on a schedule, whatever the pool does.
const (
	Saturate = "saturate" // the next request as soon as there is room
	Constant = "constant" // evenly spaced, at the rate
	Poisson  = "poisson"  // at random, at the rate on average
	Step     = "step"     // a quarter, half, three quarters and all of the rate
	Ramp     = "ramp"     // from zero to the rate
	Spike    = "spike"    // a fifth of the rate, and all of it for a tenth of the time
	Replay   = "replay"   // at the times of a recording
)

// A leg is a share of a schedule's time, in which the rate moves evenly from
// one share of its peak to another.
type leg struct{ share, from, to float64 }

var shapes = map[string][]leg{
	Constant: {{1, 1, 1}},
	Poisson:  {{1, 1, 1}},
	Step:     {{0.25, 0.25, 0.25}, {0.25, 0.5, 0.5}, {0.25, 0.75, 0.75}, {0.25, 1, 1}},
	Ramp:     {{1, 0, 1}},
	Spike:    {{0.4, 0.2, 0.2}, {0.1, 1, 1}, {0.5, 0.2, 0.2}},
}

// A schedule says when open-loop requests fall due.
type schedule interface {
	// dueBy returns the number of requests that fall due in the first t.
	dueBy(t time.Duration) float64
	// when is the inverse of dueBy, for a positive n.
	when(n float64) time.Duration
}

func newSchedule(c Config) schedule {
	if c.Shape == Replay {
		return recorded(c.Arrivals)
	}
	return shaped{shapes[c.Shape], c.Rate, c.Duration}
}

// A recorded schedule lists each time, in order.
type recorded []time.Duration

func (r recorded) dueBy(t time.Duration) float64 {
	n, _ := slices.BinarySearch(r, t)
	return float64(n)
}

func (r recorded) when(n float64) time.Duration { return r[int(n)] }

// A shaped schedule integrates its rate rather than stepping by 1/rate, which a
// ramp from zero would never leave.
type shaped struct {
	legs   []leg
	peak   float64 // a second
	length time.Duration
}

// SecondsFor returns how long an open-loop shape takes to offer so many tasks.
func SecondsFor(shape string, rate float64, tasks int64) float64 {
	return float64(tasks) / shaped{shapes[shape], rate, time.Second}.dueBy(time.Second)
}

func (s shaped) dueBy(t time.Duration) float64 {
	var n float64
	left := float64(t) / float64(s.length)
	for _, l := range s.legs {
		x := min(left, l.share)
		n += x * (l.from + (l.to-l.from)*x/l.share/2)
		left -= x
	}
	return n * s.peak * s.length.Seconds()
}

func (s shaped) when(n float64) time.Duration {
	n /= s.peak * s.length.Seconds()
	var start float64
	for _, l := range s.legs {
		whole := l.share * (l.from + l.to) / 2
		if n <= whole {
			slope := (l.to - l.from) / l.share
			x := 2 * n / (l.from + math.Sqrt(l.from*l.from+2*slope*n))
			return time.Duration((start + x) * float64(s.length))
		}
		n -= whole
		start += l.share
	}
	return s.length
}
