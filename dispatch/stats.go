package dispatch

// Stats describes a [Queue]. It has totals only, so its size does not depend on the
// tenants or keys. At every moment:
//
//	Pending  = Running + ForWorker + ForOrder + ForLimit + ForRate + ForRetry
//	Accepted = Pending + Succeeded + Failed + Dropped
//
// A job that waits for several things, such as a limit and a worker, counts under one.
type Stats struct {
	MaxPending int // as configured, or its default
	MaxBytes   int // as configured; 0 if there is no bound

	Pending int // jobs accepted and not done
	Bytes   int // their Size
	Waiting int // calls of Add that wait for room

	Running   int // jobs in Run or OnDone
	ForWorker int // jobs that wait for a worker
	ForOrder  int // for an earlier job with their Order key
	ForLimit  int // for a limit's MaxRunning
	ForRate   int // for a limit's PerSecond
	ForRetry  int // for the delay before their next attempt

	Tenants int // that have jobs pending
	Keys    int // of Order and Limits, that have jobs pending or have yet to earn back their Burst

	Accepted  uint64 // jobs
	Rejected  uint64 // jobs refused for lack of room: by TryAdd, as too large, or when Add's context ended
	Succeeded uint64 // their last attempt returned nil
	Failed    uint64 // their last attempt returned an error or panicked
	Dropped   uint64 // they were waiting when the queue stopped
	Panicked  uint64 // the part of Failed that panicked or called runtime.Goexit
	Retries   uint64 // attempts after a job's first
}

// Stats returns the state of the queue at one moment, in constant time.
func (q *Queue[T]) Stats() Stats {
	q.mu.Lock()
	defer q.mu.Unlock()
	s := q.plan.stats
	s.Pending, s.Bytes = q.plan.held.jobs, q.plan.held.bytes
	for _, c := range q.plan.columns {
		if c == q.plan.tenants {
			s.Tenants = c.len
		} else if c.namer != nil {
			s.Keys += c.len
		}
	}
	return s
}
