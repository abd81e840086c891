package workpool

import (
	"time"

	"github.com/basin/basin/internal/base/hist"
)

// Stats describes a pool together with its sub-pools. When nothing is queued
// or running, Accepted = Completed + Panicked + Dropped.
type Stats struct {
	Limit   int // how many tasks may run at once
	Workers int // goroutines, busy or idle; for a sub-pool, the busy ones
	Running int // tasks that hold a slot, so not those in a nested wait
	Queued  int // accepted tasks that wait for a slot, a key or a group's limit
	Waiting int // blocked submitters

	Accepted  uint64 // includes tasks that CallerRuns ran
	Rejected  uint64 // refused with ErrFull
	Completed uint64 // returned, with or without an error
	Panicked  uint64 // panicked or called runtime.Goexit
	Dropped   uint64 // accepted, and never ran
}

// counts covers a pool and its sub-pools, except for the tasks in express.
// Completions are not counted but derived, which spares the workers a write.
type counts struct {
	queued    int
	running   int // slots held
	lent      int // tasks in a nested wait
	inline    int // tasks that CallerRuns is running
	blocked   int // submitters
	reporting int // callbacks that are due or under way

	accepted, rejected, panicked, dropped uint64
	inlined                               uint64 // tasks that CallerRuns has started
}

// underway returns the number of accepted tasks that have no outcome yet.
func (n *counts) underway() int { return n.queued + n.running + n.lent + n.inline }

// unfinished is zero when Wait and Close may return.
func (n *counts) unfinished() int { return n.underway() + n.blocked + n.reporting }

// countLocked applies change to the counts of p and its ancestors.
func (p *Pool) countLocked(change func(*counts)) {
	for q := p; q != nil; q = q.parent {
		change(&q.n)
	}
}

// Stats returns the state of the pool at one moment.
func (p *Pool) Stats() Stats {
	p.s.mu.Lock()
	defer p.s.unlock()
	return p.statsLocked()
}

func (p *Pool) statsLocked() Stats {
	n := &p.n
	express := p.s.express.Len()
	starting := min(express, max(p.limit-n.running, 0)) // lack only a worker
	st := Stats{
		Limit:     p.limit,
		Workers:   p.s.workers,
		Running:   n.running + starting,
		Queued:    n.queued + express - starting,
		Waiting:   n.blocked,
		Accepted:  n.accepted,
		Rejected:  n.rejected,
		Completed: n.accepted - n.panicked - n.dropped - uint64(n.underway()+express),
		Panicked:  n.panicked,
		Dropped:   n.dropped,
	}
	if p.parent != nil {
		st.Limit = p.reachLocked()
		st.Workers = n.running + n.lent
	}
	return st
}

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

type timings struct{ wait, run hist.Recorder }

// Timings returns the pool's histograms. It reports false if [Config.Timings]
// is off.
func (p *Pool) Timings() (t Timings, ok bool) {
	if p.timings == nil {
		return Timings{}, false
	}
	return Timings{Wait: p.timings.wait.Snapshot(), Run: p.timings.run.Snapshot()}, true
}

func (p *Pool) record(wait, run time.Duration) {
	for q := p; q != nil; q = q.parent {
		q.timings.wait.Record(wait)
		q.timings.run.Record(run)
	}
}
