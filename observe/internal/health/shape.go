package health

import (
	"cmp"
	"slices"
	"time"
)

// This file recognises shapes in a history. The rules say what they mean.

// pressed reports whether the pool has been asked during h for more than it gave.
func (h history) pressed() bool { return h.now().Backlog > 0 || h.change().lost() > 0 }

// streak returns the tail of h in which holds is true of the latest step and
// of about four in five before it, for a sample can catch a full pool between
// two tasks. A long step ends it, as that was quiet or unwatched. It returns nil
// if the tail is too short or too thinly sampled to trust.
func (h history) streak(holds func(step history) bool) history {
	start, hits, misses := 0, 0, 0
	for i := len(h) - 1; i >= 0; i-- {
		if holds(h.step(i)) {
			start, hits = i, hits+1
		} else if misses++; hits == 0 || misses > 1+hits/5 {
			break
		}
		if i > 0 && h[i].at-h[i-1].at > blink {
			break
		}
	}
	if hits < 3 || h[start:].span() < patience {
		return nil
	}
	return h[start:]
}

// climb returns a tail of h in which Busy rose steadily although no more was
// being asked of the pool, or nil.
func (h history) climb() history {
	for _, d := range []time.Duration{window, window / 2, leakAfter} {
		if tail := h.recent(d); tail.span() >= leakAfter && tail.climbs() {
			return tail
		}
	}
	return nil
}

// climbs compares the lowest Busy in each quarter of h. Load comes and goes
// above that floor, and only what is never given back keeps raising it.
func (h history) climbs() bool {
	const parts = 4
	if len(h) < 2*parts {
		return false
	}
	part := func(i int) history { return h[i*len(h)/parts : (i+1)*len(h)/parts] }
	for i := 1; i < parts; i++ {
		if part(i).floor() <= part(i-1).floor() {
			return false
		}
	}
	// The shorter h is, the less of the load's swing it has seen.
	margin := int64(2 * window / min(h.span(), window))
	first, last := part(0), part(parts-1)
	if last.floor()-first.floor() < 3+margin*h.deepestFall() {
		return false // chance would do as much
	}
	// By Little's law, Busy grows in proportion to the rate of arrivals.
	before, after := first.rate(first.change().Taken), last.rate(last.change().Taken)
	return after <= 1.25*before || last.busyPerArrival() > 2*first.busyPerArrival()
}

func (h history) floor() int64 {
	return slices.MinFunc(h, func(a, b point) int { return cmp.Compare(a.Busy, b.Busy) }).Busy
}

// deepestFall returns the most that Busy has dropped from an earlier peak.
func (h history) deepestFall() int64 {
	peak, fall := h[0].Busy, int64(0)
	for _, p := range h {
		peak = max(peak, p.Busy)
		fall = max(fall, peak-p.Busy)
	}
	return fall
}

// busyPerArrival estimates the seconds for which each thing is held.
func (h history) busyPerArrival() float64 {
	var sum float64
	for _, p := range h {
		sum += float64(p.Busy)
	}
	return sum / float64(len(h)) / h.rate(max(h.change().Taken, 1))
}
