package health

import (
	"slices"
	"sort"
	"time"
)

// A point is a sample and the time since the watch began.
type point struct {
	at       time.Duration
	afterGap bool // nobody watched since the point before
	Sample
}

// A history is one pool's points, oldest first.
type history []point

// add returns h with p as its last point.
func (h history) add(p point) history {
	n := len(h)
	// A time without change needs only its two ends, so idle pools are cheap.
	if n > 1 && (h[n-1].at-h[n-2].at < spacing ||
		h[n-1].afterGap == p.afterGap && h[n-1].Sample == p.Sample && h[n-2].Sample == p.Sample) {
		h = h[:n-1]
	}
	return append(h, p).tail(window)
}

func (h history) now() *point { return &h[len(h)-1] }

func (h history) span() time.Duration { return h.now().at - h[0].at }

// tail returns the shortest tail of h that spans d, or all of h.
func (h history) tail(d time.Duration) history {
	start := h.now().at - d
	tooShort := sort.Search(len(h), func(i int) bool { return h[i].at > start })
	return h[max(tooShort-1, 0):]
}

// recent is like tail, but cuts a time without change at its start down to
// size, so that an idle hour does not dilute the rates that follow it.
func (h history) recent(d time.Duration) history {
	h = h.tail(d)
	if h.span() > d && h[0].Sample == h[1].Sample {
		h = slices.Clone(h)
		h[0].at = h.now().at - d
	}
	return h
}

// step returns the stretch of h that ends at h[i]: from the point before, or
// the one before that if two looks came too close together to measure a rate.
// The first step has only one point.
func (h history) step(i int) history { return h[:i+1].tail(spacing) }

// change returns how much each field has grown over h.
func (h history) change() Sample { return h.now().minus(h[0].Sample) }

// rate returns n for each second of h.
func (h history) rate(n int64) float64 {
	if h.span() == 0 {
		return 0
	}
	return float64(n) / h.span().Seconds()
}
