package observe

import (
	"cmp"
	"math"
	"time"

	"github.com/basin/basin/observe/internal/health"
)

// readings restates s in the terms that are common to every kind of pool. It
// overwrites old, if that is of the right length.
func readings(s Snapshot, old []health.Reading) []health.Reading {
	n := len(s.WorkPools) + len(s.Batchers) + len(s.Queues) + len(s.ConnPools) + len(s.ObjPools) + len(s.BufPools)
	var longest time.Duration // a batcher or a queue does not say which pool runs its work
	for _, p := range s.WorkPools {
		n, longest = n+len(p.Subs), max(longest, p.StuckAfter)
	}
	all := old[:0]
	if len(old) != n {
		all = make([]health.Reading, 0, n)
	}
	for _, p := range s.WorkPools {
		r := p.reading(health.ID{Kind: health.WorkPool, Pool: p.Name})
		for _, a := range p.Adjustments {
			r.Changes = append(r.Changes, health.Change{Time: a.Time, From: a.From, To: a.To, Reason: a.Reason})
		}
		all = append(all, r)
		for i := range p.Subs {
			sub := &p.Subs[i]
			all = append(all, sub.reading(health.ID{Kind: health.WorkPool, Pool: p.Name, Sub: sub.Path}))
			all[len(all)-1].Depth = sub.Depth
		}
	}
	for _, b := range s.Batchers {
		all = append(all, b.reading(longest))
	}
	for _, q := range s.Queues {
		all = append(all, q.reading(longest))
	}
	for _, p := range s.ConnPools {
		all = append(all, p.reading())
	}
	for _, p := range s.ObjPools {
		all = append(all, health.Reading{
			ID:     health.ID{Kind: health.ObjPool, Pool: p.Name},
			Sample: memorySample(p.Gets, p.Misses, p.Puts, p.Dropped, p.Idle),
		})
	}
	for _, p := range s.BufPools {
		all = append(all, health.Reading{
			ID:     health.ID{Kind: health.BufPool, Pool: p.Name},
			Sample: memorySample(p.Gets, p.Misses, p.Puts, p.Dropped, p.RetainedBytes),
		})
	}
	return all
}

func (w *Work) reading(id health.ID) health.Reading {
	r := health.Reading{ID: id, Paused: w.Paused, Closed: w.Closed, StuckAfter: w.StuckAfter, Sample: health.Sample{
		Limit:   int64(w.Limit),
		Busy:    int64(w.Running),
		Backlog: int64(w.Queued) + int64(w.Waiting),
		Taken:   int64(w.Accepted),
		Done:    int64(w.Completed + w.Panicked),
		Refused: int64(w.Rejected),
		Dropped: int64(w.Dropped - w.Cancelled),
		Failed:  int64(w.Panicked),
		Broken:  int64(w.TimedOut),

		Erred:     int64(w.Failed),
		Cancelled: int64(w.Cancelled),
	}}
	if w.Run != nil {
		r.Timed, r.Seconds = int64(w.Run.Count), w.Run.Seconds
		r.Timings = [2]health.Timing{w.Wait.timing("Wait"), w.Run.timing("Run")}
	}
	return r
}

func (b Batcher) reading(stuckAfter time.Duration) health.Reading {
	return health.Reading{ID: health.ID{Kind: health.Batcher, Pool: b.Name}, StuckAfter: stuckAfter, Sample: health.Sample{
		Limit:   math.MaxInt,
		Backlog: int64(b.Pending),
		Taken:   int64(b.Flushed+b.Failed) + int64(b.Pending),
		Done:    int64(b.Flushed + b.Failed),
		Made:    int64(b.Batches),
		Failed:  int64(b.Failed),
	}}
}

func (q Queue) reading(stuckAfter time.Duration) health.Reading {
	r := health.Reading{ID: health.ID{Kind: health.Queue, Pool: q.Name}, StuckAfter: stuckAfter, Sample: health.Sample{
		Limit:   int64(q.MaxPending),
		Busy:    int64(q.Running),
		Backlog: int64(q.ForWorker), // jobs that would be held up if it were stuck
		Kept:    int64(q.Pending),
		Taken:   int64(q.Accepted),
		Done:    int64(q.Succeeded + q.Failed),
		Made:    int64(q.Retries),
		Refused: int64(q.Rejected),
		Dropped: int64(q.Dropped),
		Failed:  int64(q.Panicked),
		Broken:  int64(q.Failed - q.Panicked),
		Starved: int64(q.ForWorker + q.Waiting),
		Pulse:   int64(q.Retries) + int64(q.ForRetry),
	}}
	r.Reasons = health.Reasons{health.ForWorker: q.ForWorker, health.ForOrder: q.ForOrder,
		health.ForLimit: q.ForLimit, health.ForRate: q.ForRate, health.ForRetry: q.ForRetry}
	if q.Running > 0 {
		r.Backlog += int64(q.ForOrder + q.ForLimit)
	}
	return r
}

func (c ConnPool) reading() health.Reading {
	id := health.ID{Kind: cmp.Or(health.Kind(c.Source), health.ConnPool), Pool: c.Name}
	r := health.Reading{ID: id, Closed: c.Closed, Peak: int64(c.Peak), Sample: health.Sample{
		Limit:   int64(c.Limit),
		Busy:    int64(c.InUse),
		Backlog: int64(c.Waiting),
		Kept:    int64(c.Idle),
		Taken:   int64(c.Acquired),
		Done:    max(int64(c.Acquired)-int64(c.InUse), 0),
		Made:    int64(c.Dialed),
		Refused: int64(c.Timeouts + c.Refused),
		Broken:  int64(c.Discarded),
		Failed:  int64(c.DialErrors),

		Waits:    int64(c.Waited),
		WaitTime: c.WaitTime,
		Surplus:  int64(c.Surplus),
	}}
	if c.Acquired == 0 && c.InUse > 0 {
		r.Pulse = int64(c.WaitTime) // it counts no loans, so the end of a wait is its only sign of life
	}
	if c.Source == FromHTTP {
		r.Kept = int64(c.Peak - c.InUse) // as many as it had reason to keep
	}
	if c.Hold != nil {
		r.Timings = [2]health.Timing{c.Wait.timing("Wait"), c.Hold.timing("Hold")}
	}
	return r
}

func memorySample(gets, misses, puts, dropped uint64, kept int) health.Sample {
	return health.Sample{
		Busy:    int64(gets - puts),
		Kept:    int64(kept),
		Taken:   int64(gets),
		Done:    int64(puts),
		Made:    int64(misses),
		Dropped: int64(dropped),
	}
}

// timing summarises h, unless it is empty. It leaves out the estimated
// quantiles, by which tasks that all take 51 ms have a median of 75 ms.
func (h *Histogram) timing(name string) health.Timing {
	if h.Count == 0 {
		return health.Timing{}
	}
	t := health.Timing{Name: name, Mean: time.Duration(h.Seconds * 1e9 / float64(h.Count))}
	for _, b := range h.Buckets {
		if h.Count-b.Count <= h.Count/100 {
			t.Tail = b.Max
			break
		}
	}
	return t
}
