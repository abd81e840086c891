package meter

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/basin/basin/lab/result"
)

// longest is more than any trial may last.
const longest = 4 * time.Hour

// A Histogram collects durations in constant memory, to within 1%. It is not
// safe for concurrent use.
type Histogram struct {
	hdr *hdrhistogram.Histogram
	sum float64
	max time.Duration
}

// NewHistogram returns an empty Histogram.
func NewHistogram() *Histogram {
	return &Histogram{hdr: hdrhistogram.New(1, int64(longest), 2)}
}

// Record adds d, n times.
func (h *Histogram) Record(d time.Duration, n int64) {
	d = min(max(d, 0), longest)
	_ = h.hdr.RecordValues(int64(d), n) // fails only out of range
	h.sum += float64(d) * float64(n)
	h.max = max(h.max, d)
}

// Summary returns zeros if nothing was recorded.
func (h *Histogram) Summary() result.Latency {
	at := func(percentile float64) time.Duration {
		return min(time.Duration(h.hdr.ValueAtPercentile(percentile)), h.max)
	}
	mean := time.Duration(result.Ratio(h.sum, float64(h.hdr.TotalCount())))
	return result.Latency{Mean: mean, P50: at(50), P95: at(95), P99: at(99), Max: h.max}
}
