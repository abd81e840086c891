package sched

import (
	"github.com/basin/basin/internal/base/hist"
	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/meter"
)

// Stats has the fields of workpool.Stats.
type Stats struct {
	Limit, Workers, Running, Queued, Waiting         int
	Accepted, Rejected, Completed, Panicked, Dropped uint64
	Failed, TimedOut, Cancelled                      uint64
}

// counts covers a pool and its sub-pools. Completions are not counted but derived, which
// spares the workers a write.
type counts struct {
	running   int // tasks that have a slot and are not waiting
	waiting   int // those that are
	hosting   int // tasks that are running a guest, which is counted in their place
	visitors  int // running or waiting tasks that have no worker of their own
	queued    int // tasks in lanes
	working   int // pools that have work of their own
	inline    int // tasks that CallerRuns is running
	blocked   int // submitters
	reporting int // callbacks that are due or under way

	accepted, rejected, panicked, dropped uint64
	failed, timedOut, cancelled           uint64
	inlined                               uint64 // tasks that CallerRuns has started
}

// tally makes a change to the counts of p and of each pool above it.
func (p *Pool) tally(change func(*counts)) {
	for ; p != nil; p = p.parent {
		change(&p.n)
	}
}

// underway returns the number of accepted tasks that have no outcome yet, and are on no ring.
func (n *counts) underway() int { return n.queued + n.running + n.waiting + n.hosting + n.inline }

// Stats returns the state of p and its sub-pools.
func (p *Pool) Stats() Stats {
	p.s.Lock()
	defer p.s.Unlock()
	return p.stats()
}

func (p *Pool) stats() Stats {
	n := &p.n
	onRings := p.onRings()
	// Tasks that lack only a worker count as running, and so do the workers
	// that will be woken for them.
	starting := p.demand(n.queued + onRings)
	for q := p.parent; q != nil; q = q.parent {
		if starting = min(starting, max(q.free(), 0)); q.slots.Halted {
			starting = 0
		}
	}
	st := Stats{
		Limit:     p.Reach(),
		Workers:   n.running + starting + n.waiting - n.visitors,
		Running:   n.running + starting,
		Queued:    n.queued + onRings - starting,
		Waiting:   n.blocked,
		TimedOut:  n.timedOut,
		Failed:    n.failed,
		Cancelled: n.cancelled,
		Accepted:  n.accepted,
		Rejected:  n.rejected,
		Panicked:  n.panicked,
		Dropped:   n.dropped,
	}
	st.Completed = st.Accepted - n.panicked - n.dropped - uint64(n.underway()+onRings)
	if p.parent == nil {
		st.Workers = max(st.Workers, p.s.crew.Size())
	}
	return st
}

// onRings returns how many tasks are on the rings of p and its sub-pools.
func (p *Pool) onRings() int {
	n := p.ring.Len()
	for sub := range p.working.All() {
		n += sub.onRings()
	}
	return n
}

// meters is what a pool keeps for Timings and StuckAfter.
type meters struct {
	total  meter.Total       // of its frames that have ended, and its sub-pools'
	frames list.List[*frame] // its own that have not ended
}

// Timings returns how long the tasks of p and its sub-pools have waited and
// run. It reports false if Config.Timings is off.
func (p *Pool) Timings() (wait, run hist.Histogram, ok bool) {
	if !p.s.cfg.Timings {
		return wait, run, false
	}
	p.s.Lock()
	defer p.s.Unlock()
	sum := p.meters.total.Timings
	for _, q := range p.tree() {
		for f := range q.meters.frames.All() {
			sum.Add(f.meter)
		}
	}
	return sum.Wait.Histogram(), sum.Run.Histogram(), true
}

// lap notes that f's task has ended. One reading of the clock serves
// as that end and as the start of the next task. It needs no lock.
func (f *frame) lap() {
	now := f.pool.s.now()
	if f.meter != nil {
		f.meter.Lap(f.at, f.began, now)
	}
	f.began = now
}
