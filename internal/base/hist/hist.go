// Package hist counts durations in fixed buckets, for the pools' timings.
package hist

import (
	"iter"
	"math"
	"slices"
	"sync/atomic"
	"time"
)

// Inf is the upper bound of the last bucket.
const Inf = time.Duration(math.MaxInt64)

// bounds holds each bucket's inclusive upper bound: 1, 2.5 and 5 times every
// power of ten from 1µs to 100s.
var bounds = [...]time.Duration{
	1e3, 2.5e3, 5e3, 1e4, 2.5e4, 5e4, 1e5, 2.5e5, 5e5,
	1e6, 2.5e6, 5e6, 1e7, 2.5e7, 5e7, 1e8, 2.5e8, 5e8,
	1e9, 2.5e9, 5e9, 1e10, 2.5e10, 5e10, 1e11, Inf,
}

// A Recorder collects durations. The zero value is ready for concurrent use.
type Recorder struct {
	counts [len(bounds)]atomic.Uint64
	// sum holds the bits of a float64 number of seconds: 10,000 busy workers
	// would overflow a Duration in eleven days.
	sum atomic.Uint64
}

// Record adds d. A negative d counts as zero.
func (r *Recorder) Record(d time.Duration) {
	d = max(d, 0)
	i, _ := slices.BinarySearch(bounds[:], d)
	r.counts[i].Add(1)
	for {
		old := r.sum.Load()
		if r.sum.CompareAndSwap(old, math.Float64bits(math.Float64frombits(old)+float64(d)/1e9)) {
			return
		}
	}
}

// Snapshot returns what has been recorded so far.
func (r *Recorder) Snapshot() Histogram {
	h := Histogram{sum: math.Float64frombits(r.sum.Load())}
	for i := range h.counts {
		h.counts[i] = r.counts[i].Load()
	}
	return h
}

// A Tally is a Recorder for one goroutine at a time, which makes it several
// times as fast. The zero value is empty.
type Tally struct {
	counts [len(bounds)]uint64
	used   int     // the counts from here on are 0
	nanos  float64 // the sum
}

// Record adds d. A negative d counts as zero.
func (t *Tally) Record(d time.Duration) {
	i := 0
	for d > bounds[i] { // the cost matters most where d is small
		i++
	}
	t.counts[i]++
	t.used = max(t.used, i+1)
	t.nanos += float64(max(d, 0))
}

// Add adds all that u has recorded.
func (t *Tally) Add(u *Tally) {
	for i, c := range u.counts[:u.used] {
		t.counts[i] += c
	}
	t.used = max(t.used, u.used)
	t.nanos += u.nanos
}

// Histogram returns what has been recorded so far.
func (t *Tally) Histogram() Histogram { return Histogram{t.counts, t.nanos / 1e9} }

// A Histogram is an immutable distribution of durations.
type Histogram struct {
	counts [len(bounds)]uint64
	sum    float64
}

// Count returns the number of durations.
func (h Histogram) Count() uint64 {
	var n uint64
	for _, c := range &h.counts {
		n += c
	}
	return n
}

// Seconds returns the sum of the durations.
func (h Histogram) Seconds() float64 { return h.sum }

// Buckets yields each bucket's inclusive upper bound, in rising order, with
// the number of durations in that bucket alone. The last bound is the largest
// Duration.
func (h Histogram) Buckets() iter.Seq2[time.Duration, uint64] {
	return func(yield func(time.Duration, uint64) bool) {
		for i, c := range &h.counts {
			if !yield(bounds[i], c) {
				return
			}
		}
	}
}

// Quantile estimates the duration below which the share q of all durations
// lies, by interpolating within a bucket. It returns 0 if there are none.
func (h Histogram) Quantile(q float64) time.Duration {
	rank := min(max(q, 0), 1) * float64(h.Count())
	var low time.Duration
	for i, c := range &h.counts {
		high := bounds[i]
		if c > 0 && rank <= float64(c) {
			if high == Inf {
				return low
			}
			return low + time.Duration(float64(high-low)*rank/float64(c))
		}
		rank -= float64(c)
		low = high
	}
	return 0
}
