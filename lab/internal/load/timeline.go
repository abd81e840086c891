package load

import (
	"time"

	"github.com/basin/basin/lab/internal/meter"
	"github.com/basin/basin/lab/result"
)

// parts is a multiple of the parts of every shape, so no slice straddles a step.
const parts = 20

// A timeline follows an open-loop run through its schedule. The zero timeline
// records nothing.
type timeline struct {
	length    time.Duration
	slices    []result.Slice
	latency   []*meter.Histogram
	ended     int           // slices whose Cores and Memory are known
	readAt    time.Duration // when the last of them was read
	cpuAtRead time.Duration
}

func newTimeline(s schedule, length time.Duration) timeline {
	t := timeline{length: length, cpuAtRead: meter.CPUTime()}
	var start time.Duration
	for i := range parts {
		end := length * time.Duration(i+1) / parts
		rate := result.Ratio(s.dueBy(end)-s.dueBy(start), (end - start).Seconds())
		t.slices = append(t.slices, result.Slice{End: end, Rate: rate})
		t.latency = append(t.latency, meter.NewHistogram())
		start = end
	}
	return t
}

func (t *timeline) record(due, latency time.Duration, n int64) {
	if due < t.length {
		t.latency[due*parts/t.length].Record(latency, n)
	}
}

func (t *timeline) complete(end time.Duration) {
	if end < t.length {
		t.slices[end*parts/t.length].Throughput += parts / t.length.Seconds()
	}
}

// advance reads the meters for the slices that have ended by now.
func (t *timeline) advance(now time.Duration) {
	if t.ended == len(t.slices) || now < t.slices[t.ended].End {
		return
	}
	cpu, memory := meter.CPUTime(), meter.Memory()
	for ; t.ended < len(t.slices) && now >= t.slices[t.ended].End; t.ended++ {
		t.slices[t.ended].Cores = result.Ratio(float64(cpu-t.cpuAtRead), float64(now-t.readAt))
		t.slices[t.ended].Memory = memory
	}
	t.readAt, t.cpuAtRead = now, cpu
}

func (t *timeline) summary() []result.Slice {
	for i, h := range t.latency {
		t.slices[i].Latency = h.Summary()
	}
	return t.slices
}
