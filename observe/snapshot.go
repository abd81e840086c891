package observe

import (
	"time"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/connpool"
	"github.com/basin/basin/internal/base/hist"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/workpool"
)

// A Snapshot is the state of a registry's pools, each kind in order of name. It
// is plain data that belongs to the caller, and is all that an exporter needs.
type Snapshot struct {
	Time      time.Time
	WorkPools []WorkPool `json:",omitempty"`
	ConnPools []ConnPool `json:",omitempty"`
	ObjPools  []ObjPool  `json:",omitempty"`
	BufPools  []BufPool  `json:",omitempty"`
}

// A WorkPool is the state of a workpool. Its figures include its sub-pools'.
type WorkPool struct {
	Name string
	Work
	// Adjustments lists an adaptive pool's latest changes to its limit.
	Adjustments []workpool.Adjustment `json:",omitempty"`
	// Subs lists the sub-pools at every depth, each before its own.
	Subs []SubPool `json:",omitempty"`
}

// A SubPool is the state of a sub-pool. Its figures include those of the
// sub-pools below it, so add up only those of one Depth.
type SubPool struct {
	// Path is its name, after those of the sub-pools above it: "tenant/bulk".
	// It is valid UTF-8, unique in its WorkPool, and fixed while the sub-pool
	// is open. To make it so, a name that is empty or taken is given a number:
	// "#1", "tenant#2".
	Path string
	// Depth is 1 for a direct sub-pool of the WorkPool, 2 for one of those.
	Depth int
	Work
}

// Work holds the figures of a workpool or a sub-pool. Limit may be
// [workpool.Unlimited].
type Work struct {
	workpool.Stats
	Paused, Closed bool       `json:",omitempty"`
	Wait, Run      *Histogram `json:",omitempty"` // nil unless timings are on
}

// A ConnPool is the state of a connpool.Pool, or the sum over the keys of a
// connpool.Keyed.
type ConnPool struct {
	Name string
	connpool.Stats
	Closed     bool       `json:",omitempty"`
	Keys       int        `json:",omitempty"` // of a Keyed: how many have a pool now
	Wait, Hold *Histogram `json:",omitempty"` // nil unless timings are on
}

// An ObjPool is the state of an objpool.
type ObjPool struct {
	Name string
	objpool.Stats
}

// A BufPool is the state of a bufpool.
type BufPool struct {
	Name string
	bufpool.Stats
}

// A Histogram describes every duration of some kind since a pool was made.
type Histogram struct {
	Count    uint64
	Seconds  float64       // their sum
	P50, P99 time.Duration // estimated from the buckets
	Buckets  []Bucket      // in rising order; Count also covers those past the last
}

// A Bucket counts the durations of at most Max, including those that the
// buckets before it count.
type Bucket struct {
	Max   time.Duration
	Count uint64
}

func histogram(h hist.Histogram) *Histogram {
	out := &Histogram{Seconds: h.Seconds(), P50: h.Quantile(0.5), P99: h.Quantile(0.99)}
	for bound, n := range h.Buckets() {
		out.Count += n
		if bound != hist.Inf {
			out.Buckets = append(out.Buckets, Bucket{bound, out.Count})
		}
	}
	return out
}
