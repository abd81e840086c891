package result

import "time"

// Sweep is what a run of sweep found.
type Sweep struct {
	Knee        *int      `json:"knee"` // workers
	Recommended *Size     `json:"recommended"`
	MeetsP99    *bool     `json:"meets_p99,omitempty"` // nil without a target
	Textbook    *Textbook `json:"textbook"`
	Points      []Point   `json:"points"` // by workers, then by queue
}

// Find returns the point of the given size, or nil.
func (s *Sweep) Find(size Size) *Point {
	for i := range s.Points {
		if s.Points[i].Size == size {
			return &s.Points[i]
		}
	}
	return nil
}

// A Size is a pool's number of workers and length of queue.
type Size struct {
	Workers int `json:"workers"`
	Queue   int `json:"queue"` // 0 is no queue
}

// Textbook is the usual estimate of the best number of workers:
// cores / (1 - blocked share).
type Textbook struct {
	Workers      float64 `json:"workers"`
	Cores        int     `json:"cores"`
	BlockedShare float64 `json:"blocked_share"`
}

// A Point is one size of pool under load.
type Point struct {
	Size
	Run          // the trial of median throughput
	Trials []Run `json:"trials"` // without their timelines
}

// Sum adds up a field over all of the point's trials.
func (p Point) Sum(field func(Run) int64) (sum int64) {
	if len(p.Trials) == 0 {
		return field(p.Run)
	}
	for _, r := range p.Trials {
		sum += field(r)
	}
	return sum
}

// InTime counts the requests of all the point's trials that were answered within
// the target for p99, and those that were not. Refusing, failing or never
// answering a request is no way to be fast.
func (p Point) InTime(set Settings) (served, missed int64) {
	served = p.Sum(func(r Run) int64 { return r.Completed - r.Late })
	missed = p.Sum(func(r Run) int64 { return r.Late + r.Errors + r.Rejected })
	if set.Rate > 0 || set.Tasks > 0 { // a saturated pool is always full when its time is up
		missed += p.Sum(func(r Run) int64 { return r.Unfinished })
	}
	return served, missed
}

// P99WhenFull estimates the p99 of requests that find the queue full, which a
// scheduled load that the workers keep up with never does.
func (p Point) P99WhenFull() time.Duration {
	wait := p.Service.Mean * time.Duration(p.Queue) / time.Duration(max(p.Workers, 1))
	return max(wait+p.Service.P99, p.Latency.P99)
}

// A Run is one trial of a point. Offered is the sum of Completed, Errors,
// Rejected and Unfinished.
type Run struct {
	Metrics
	Offered    int64   `json:"offered"`
	Rejected   int64   `json:"rejected"`
	Unfinished int64   `json:"unfinished"`
	Causes     []Cause `json:"error_causes,omitempty"` // of Errors, commonest first
	Wait       Latency `json:"queue_wait"`
	Service    Latency `json:"service"`
	Little     Little  `json:"little"`

	// Warmup is how long a saturated pool ran before measuring began.
	Warmup time.Duration `json:"warmup_ns,omitempty"`
	// Hung is the number of Unfinished requests of a saturating load that were in
	// service and never answered, though they were given time to.
	Hung int64 `json:"hung,omitempty"`
	// Late is the number of requests that were answered, but not within the
	// target for p99.
	Late int64 `json:"late,omitempty"`
	// Unsteady means that a saturated queue had not turned over once by the end
	// of the warm-up, so that Latency and Wait are too low.
	Unsteady bool `json:"unsteady,omitempty"`
	// Behind is the number of open-loop requests that had not been submitted
	// when their schedule ended.
	Behind int64 `json:"behind,omitempty"`
	// Blocked is the share of the generator's delay that a full pool caused,
	// rather than its own slowness.
	Blocked float64 `json:"blocked_share"`
	// Overslept is the share of the time that the lab's own timers were overdue,
	// for want of a processor.
	Overslept float64 `json:"overslept_share"`

	Timeline []Slice `json:"timeline,omitempty"` // open-loop only
}

// Sound reports whether the run's figures agree well enough to base advice on.
func (r Run) Sound() bool { return r.Completed > 0 && !r.Unsteady && !r.Cold && r.Little.Holds }

// A Cause counts the errors that read alike, such as those of one HTTP status.
type Cause struct {
	Text  string `json:"cause"`
	Count int64  `json:"count"`
}

// Little is a run's check against Little's law.
type Little struct {
	Observed  float64 `json:"observed"`  // requests in the pool, on average
	Predicted float64 `json:"predicted"` // their rate times their mean time there
	Ceiling   float64 `json:"ceiling"`   // workers / mean service time, a second
	Holds     bool    `json:"holds"`
}

// A Slice is one of the equal parts of an open-loop schedule.
type Slice struct {
	End        time.Duration `json:"end_ns"`
	Rate       float64       `json:"rate"` // due a second
	Throughput float64       `json:"throughput"`
	Latency    Latency       `json:"latency"` // of the requests due in it
	Cores      float64       `json:"cores"`
	Memory     int64         `json:"memory_bytes"` // held by the runtime at its end
}
