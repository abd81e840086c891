// Package health judges pools by their recent history, and describes them for
// the live page. It reads no clock and knows no pool: it is given samples.
package health

import (
	"cmp"
	"slices"
	"time"
)

// A Kind is the package that a pool comes from.
type Kind string

// The kinds of pool.
const (
	WorkPool Kind = "workpool"
	ConnPool Kind = "connpool"
	ObjPool  Kind = "objpool"
	BufPool  Kind = "bufpool"
)

// An ID identifies a pool from one look to the next.
type ID struct {
	Kind Kind
	Pool string
	Sub  string `json:",omitempty"`
}

// A Sample is a pool's state at one moment. What a kind lacks is zero.
type Sample struct {
	Limit   int64 // slots or connections; math.MaxInt if there is none
	Busy    int64 // tasks running, connections borrowed, or Gets less Puts
	Backlog int64 // tasks queued, and callers blocked
	Kept    int64 // idle things; for a bufpool, their bytes

	Taken   int64 // tasks accepted, leases, or Gets
	Done    int64 // tasks ended, leases returned, or Puts
	Made    int64 // dials, or misses
	Refused int64 // tasks rejected, or waits timed out
	Dropped int64 // tasks or Puts
	Failed  int64 // panics, or failed dials

	Timed   int64   // tasks whose run was timed
	Seconds float64 // the sum of those times
}

// A Timing summarises one of a pool's histograms.
type Timing struct {
	Name string
	Mean time.Duration
	Tail time.Duration // 99% took at most this; 0 if the histogram does not reach that far
}

// A Change is one that an adaptive pool made to its limit.
type Change struct {
	Time     time.Time
	From, To int
	Reason   string
}

// A Reading is what one look shows of one pool.
type Reading struct {
	ID
	Sample
	Depth   int // how many pools are above it
	Timings []Timing
	Changes []Change // oldest first
}

// A Report is the result of a look.
type Report struct {
	// Watched is how many seconds the looks have gone on without a break.
	Watched float64
	// Findings lists what is wrong, gravest first.
	Findings []Finding
	// Page is what the live page draws.
	Page Page
}

const (
	// window is how much history is kept.
	window = 2 * time.Minute
	// spacing is the least time between kept samples, however many people look.
	spacing = 900 * time.Millisecond
	// maxGap is the longest time between looks that is not a break.
	maxGap = 90 * time.Second
)

// A Watch keeps the histories of some pools. The zero value is ready for use by
// one goroutine at a time.
type Watch struct {
	start, last time.Time
	histories   map[ID]history
}

// Look adds the readings taken at now, forgets the pools that are not among
// them, and reports on the rest.
func (w *Watch) Look(now time.Time, readings []Reading) Report {
	if w.histories == nil || now.Sub(w.last) > maxGap {
		w.start, w.histories = now, nil
	}
	w.last = now
	at := now.Sub(w.start)

	report := Report{Watched: at.Seconds(), Findings: []Finding{}}
	histories := make(map[ID]history, len(readings))
	subjects := make([]subject, len(readings))
	for i, r := range readings {
		h := w.histories[r.ID].add(point{at, r.Sample})
		histories[r.ID] = h
		findings := judge(r.ID, h)
		subjects[i] = subject{r, h, status(h, findings)}
		report.Findings = append(report.Findings, findings...)
	}
	w.histories = histories
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return cmp.Compare(a.State.rank(), b.State.rank()) })
	report.Page = layOut(now, subjects)
	return report
}

// A point is a sample and the time since the watch began.
type point struct {
	at time.Duration
	Sample
}

// A history is one pool's points, oldest first.
type history []point

// add returns h with p as its last point.
func (h history) add(p point) history {
	n := len(h)
	switch {
	case n > 0 && (p.Taken < h[n-1].Taken || p.Made < h[n-1].Made):
		return history{p} // another pool has taken the name
	case n > 1 && h[n-1].at-h[n-2].at < spacing,
		// A time without change needs only its two ends, so idle pools are
		// cheap and a stall is remembered for as long as it lasts.
		n > 1 && h[n-1].Sample == p.Sample && h[n-2].Sample == p.Sample:
		h = h[:n-1]
	}
	return append(h, p).tail(window)
}

func (h history) now() point { return h[len(h)-1] }

func (h history) span() time.Duration { return h.now().at - h[0].at }

// tail returns the shortest tail of h that spans d, or all of h.
func (h history) tail(d time.Duration) history {
	for len(h) > 1 && h[1:].span() >= d {
		h = h[1:]
	}
	return h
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
func (h history) change() Sample {
	a, b := h[0], h.now()
	return Sample{
		Busy:    b.Busy - a.Busy,
		Backlog: b.Backlog - a.Backlog,
		Taken:   b.Taken - a.Taken,
		Done:    b.Done - a.Done,
		Made:    b.Made - a.Made,
		Refused: b.Refused - a.Refused,
		Dropped: b.Dropped - a.Dropped,
		Failed:  b.Failed - a.Failed,
		Timed:   b.Timed - a.Timed,
		Seconds: b.Seconds - a.Seconds,
	}
}

// rate returns n for each second of h.
func (h history) rate(n int64) float64 {
	if h.span() == 0 {
		return 0
	}
	return float64(n) / h.span().Seconds()
}
