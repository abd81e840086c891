package observe

import (
	"time"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/connpool"
	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/internal/base/hist"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/observe/internal/health"
	"github.com/basin/basin/workpool"
)

// A Snapshot is the state of a registry's pools, each kind in order of name. It
// is plain data that belongs to the caller, and is all that an exporter needs.
type Snapshot struct {
	Time      time.Time
	WorkPools []WorkPool `json:",omitempty"`
	Batchers  []Batcher  `json:",omitempty"`
	Queues    []Queue    `json:",omitempty"`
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
	Paused, Closed bool          `json:",omitempty"`
	StuckAfter     time.Duration `json:",omitempty"` // as configured for its tree
	Wait, Run      *Histogram    `json:",omitempty"` // nil unless timings are on
}

// A Batcher is the state of a workpool.Batcher.
type Batcher struct {
	Name string
	workpool.BatchStats
}

// A Queue is the state of a dispatch.Queue, summed over its tenants and keys.
type Queue struct {
	Name string
	dispatch.Stats
}

// A ConnPool is the state of a pool of connections, or the sum over its keys or
// hosts. What its Source does not count is zero. Limit is [math.MaxInt] if there
// is none.
type ConnPool struct {
	Name   string
	Source Source `json:",omitempty"`
	connpool.Stats
	Closed     bool       `json:",omitempty"`
	Keys       int        `json:",omitempty"` // of a Keyed: how many have a pool now
	Peak       int        `json:",omitempty"` // unless from connpool: the most connections seen to be needed at once
	Surplus    uint64     `json:",omitempty"` // from SQL or HTTP: connections closed because too many were idle
	Wait, Hold *Histogram `json:",omitempty"` // nil unless timings are on
}

// A Source says whose pool a [ConnPool] describes. It is empty for connpool's.
type Source string

const (
	// FromSQL is a sql.DB. It counts no loans, timeouts or failures. Its Waiting,
	// Dialed and Retired are inferred, and miss what breaks between two readings.
	FromSQL = Source(health.SQL)
	// FromHTTP is a [Transport]. It has no Limit, Open, Idle or Retired.
	FromHTTP = Source(health.HTTP)
	// FromFunc is a [ConnFunc].
	FromFunc = Source(health.Foreign)
)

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

// numBuckets is how many buckets have an upper bound.
const numBuckets = 25

// A histogramMaker allocates Histograms a batch at a time. A snapshot may have
// thousands, and their buckets are then one block that the collector need not scan.
type histogramMaker struct {
	batch      int
	histograms []Histogram
	buckets    [][numBuckets]Bucket
}

func (m *histogramMaker) from(h *hist.Histogram) *Histogram {
	if len(m.histograms) == 0 {
		m.histograms, m.buckets = make([]Histogram, m.batch), make([][numBuckets]Bucket, m.batch)
	}
	out, buckets := &m.histograms[0], &m.buckets[0]
	m.histograms, m.buckets = m.histograms[1:], m.buckets[1:]
	var i int
	var count uint64
	for bound, n := range h.Buckets() {
		if count += n; bound != hist.Inf {
			buckets[i] = Bucket{bound, count}
			i++
		}
	}
	*out = Histogram{Count: count, Seconds: h.Seconds(), P50: h.Quantile(0.5), P99: h.Quantile(0.99), Buckets: buckets[:]}
	return out
}
