package workpool

import (
	"time"

	"github.com/basin/basin/internal/base/hist"
)

// Stats describes a pool together with its sub-pools. When nothing is queued
// or running, Accepted = Completed + Panicked + Dropped.
type Stats struct {
	Limit   int // how many tasks may run at once
	Workers int // the pool's own goroutines, so not callers of Do; for a sub-pool, none that are idle
	Running int // tasks at work in a slot, so not those that wait for other tasks
	Queued  int // accepted tasks that wait for a slot, a key or a group's limit
	Waiting int // blocked submitters

	Accepted  uint64 // includes tasks that CallerRuns ran
	Rejected  uint64 // refused with ErrFull
	Completed uint64 // returned, with or without an error
	Panicked  uint64 // panicked or called runtime.Goexit
	Dropped   uint64 // accepted, and never ran

	Failed    uint64 // the part of Completed that returned an error, other than by timing out
	TimedOut  uint64 // the part of Completed that outlasted TaskTimeout or returned context.DeadlineExceeded
	Cancelled uint64 // the part of Dropped that its own caller or group gave up
}

// Stats returns the state of the pool at one moment.
func (p *Pool) Stats() Stats { return Stats(p.core.Stats()) }

// A Histogram is a distribution of durations, in buckets from 1µs to 100s. It
// has these methods:
//
//	Count() uint64
//	Seconds() float64 // the sum
//	Quantile(q float64) time.Duration
//	Buckets() iter.Seq2[time.Duration, uint64] // upper bound and count
type Histogram = hist.Histogram

// Timings describes the tasks that have run in a pool and its sub-pools.
type Timings struct {
	Wait Histogram // from acceptance to start
	Run  Histogram // from start to end, nested waits included
}

// Timings returns the pool's histograms. It reports false if [Config.Timings]
// is off.
func (p *Pool) Timings() (t Timings, ok bool) {
	t.Wait, t.Run, ok = p.core.Timings()
	return t, ok
}

// An Adjustment is a change to the limit of an adaptive pool.
type Adjustment struct {
	Time     time.Time
	From, To int
	// Reason is for people to read. Its wording may change.
	Reason string
}

// Adjustments returns the last 32 changes to the pool's limit, oldest first.
// It returns nil for a sub-pool, or if [Config.Adaptive] is off. It does not
// block, and the slice is the caller's.
func (p *Pool) Adjustments() []Adjustment {
	history := p.core.Adjustments()
	if history == nil {
		return nil
	}
	all := make([]Adjustment, len(history))
	for i, a := range history {
		all[i] = Adjustment(a)
	}
	return all
}
