package health

import "time"

// A Kind is the package that a pool comes from.
type Kind string

// The kinds of pool.
const (
	WorkPool Kind = "workpool"
	ConnPool Kind = "connpool"
	ObjPool  Kind = "objpool"
	BufPool  Kind = "bufpool"
	Queue    Kind = "dispatch"
	Batcher  Kind = "batcher"

	// Pools of connections that are not Basin's.
	SQL     Kind = "database/sql"
	HTTP    Kind = "net/http"
	Foreign Kind = "ConnFunc"
)

// An ID identifies a pool from one look to the next.
type ID struct {
	Kind Kind
	Pool string
	Sub  string `json:",omitempty"`
}

// A Sample is a pool's state at one moment. What a kind lacks is zero. A queue's
// jobs and a batcher's items count as tasks.
type Sample struct {
	Limit   int64 // slots or connections; math.MaxInt if there is none
	Busy    int64 // tasks running, connections borrowed, or Gets less Puts
	Backlog int64 // tasks queued, and callers blocked
	Kept    int64 // idle things; for a bufpool, their bytes; for a queue, its pending jobs

	Taken   int64 // tasks accepted, leases, or Gets
	Done    int64 // tasks ended, leases returned, or Puts
	Made    int64 // dials, misses, retries or batches
	Refused int64 // tasks rejected, or callers that timed out or were turned away
	Dropped int64 // tasks that were shed, or Puts
	Failed  int64 // panics, failed dials, or items not flushed
	Broken  int64 // tasks that timed out, jobs that failed, or loans that lost their connection

	Erred     int64 // tasks that returned any other error
	Cancelled int64 // tasks that their caller gave up before they ran

	Waits    int64         // for a connection
	WaitTime time.Duration // of those that have ended
	Surplus  int64         // connections closed because too many were idle

	Starved int64 // a queue's jobs that wait for a worker, and its callers that wait for room
	Pulse   int64 // changes whenever the pool moves in a way that Done does not show

	Timed   int64   // tasks whose run was timed
	Seconds float64 // the sum of those times
}

// minus returns how much each count has grown since a.
func (s Sample) minus(a Sample) Sample {
	return Sample{
		Busy:    s.Busy - a.Busy,
		Backlog: s.Backlog - a.Backlog,
		Kept:    s.Kept - a.Kept,
		Taken:   s.Taken - a.Taken,
		Done:    s.Done - a.Done,
		Made:    s.Made - a.Made,
		Refused: s.Refused - a.Refused,
		Dropped: s.Dropped - a.Dropped,
		Failed:  s.Failed - a.Failed,
		Broken:  s.Broken - a.Broken,

		Erred:     s.Erred - a.Erred,
		Cancelled: s.Cancelled - a.Cancelled,
		Waits:     s.Waits - a.Waits,
		WaitTime:  s.WaitTime - a.WaitTime,
		Surplus:   s.Surplus - a.Surplus,

		Timed:   s.Timed - a.Timed,
		Seconds: s.Seconds - a.Seconds,
	}
}

// lost counts the tasks or callers that a pool did not serve.
func (s Sample) lost() int64 { return s.Refused + s.Dropped }

func (s Sample) harm() int64 { return s.lost() + s.Failed + s.Broken }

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
	Depth          int       // how many pools are above it
	Added          time.Time // when it could first have been read
	Paused, Closed bool
	StuckAfter     time.Duration // the pool's own patience with a task; 0 if it has none
	Peak           int64         // the most connections known to have been borrowed at once
	Reasons        Reasons
	Timings        [2]Timing // zero where there is none
	Changes        []Change  // oldest first
}
