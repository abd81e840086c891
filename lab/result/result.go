// Package result defines the lab's saved result, and reads and writes it.
//
// The JSON names are a public format. Fields may be added to it; any other
// change needs a new [Format], and a reader for the old one. The Go API serves
// Basin's command and benchmarks, and makes no promise of stability.
//
// Names that end in _ns are nanoseconds.
package result

import (
	"slices"
	"time"
)

// Format is the version of the file format.
const Format = 1

// A File is one run of compare, sweep or audit. Exactly one of the three is set,
// except that an audit keeps its timings in Compare.
type File struct {
	Format      int           `json:"format"`
	Basin       string        `json:"basin"`
	Started     time.Time     `json:"started"`
	Elapsed     time.Duration `json:"elapsed_ns"`
	Interrupted bool          `json:"interrupted"`
	Machine     Machine       `json:"machine"`
	Seed        uint64        `json:"seed"`
	Settings    Settings      `json:"settings"`
	*Audit
	*Compare
	*Sweep
	Warnings []string  `json:"warnings,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// A Machine is where a run took place.
type Machine struct {
	OS         string `json:"os"`
	Arch       string `json:"arch"`
	CPU        string `json:"cpu,omitempty"`
	Cores      int    `json:"cores"`
	GOMAXPROCS int    `json:"gomaxprocs"`
	Go         string `json:"go"`
	GOGC       string `json:"gogc,omitempty"`
	GOMEMLIMIT string `json:"gomemlimit,omitempty"`
	Race       bool   `json:"race,omitempty"`
}

// Settings are a run's flags, with defaults filled in.
type Settings struct {
	Trials   int           `json:"trials"`
	Duration time.Duration `json:"duration_ns,omitempty"`
	Warmup   time.Duration `json:"warmup_ns"`
	Timeout  time.Duration `json:"timeout_ns"`
	LiveHeap int64         `json:"live_heap_bytes"`

	// These are compare's. With a budget, Trials is the most that a scenario gets.
	Budget time.Duration `json:"budget_ns,omitempty"`
	Base   string        `json:"base,omitempty"`      // the revision that the working tree was set against
	Longer time.Duration `json:"longer_ns,omitempty"` // replaces Duration where the arms are nearly even
	Turn   time.Duration `json:"turn_ns,omitempty"`   // 0 if each arm's trial runs whole

	// The rest are sweep's.
	Work       string        `json:"work,omitempty"`
	Workers    []int         `json:"workers,omitempty"`
	Queues     []int         `json:"queues,omitempty"`
	MaxWorkers int           `json:"max_workers,omitempty"`
	Tasks      int64         `json:"tasks,omitempty"`
	Load       string        `json:"load,omitempty"`
	Rate       float64       `json:"rate,omitempty"`
	Speed      float64       `json:"speed,omitempty"`
	Reject     bool          `json:"reject,omitempty"`
	Grace      time.Duration `json:"grace_ns,omitempty"`
	P99        time.Duration `json:"p99_ns,omitempty"`
}

// A Failure is a trial that crashed, hung or completed nothing.
type Failure struct {
	Trial  string `json:"trial"`
	Reason string `json:"reason"`
	Output string `json:"output,omitempty"`
}

// Metrics are what every trial measures.
type Metrics struct {
	Throughput  float64       `json:"throughput"` // Completed a second
	Elapsed     time.Duration `json:"elapsed_ns"`
	Completed   int64         `json:"completed"` // without an error
	Errors      int64         `json:"errors"`
	FirstError  string        `json:"first_error,omitempty"`
	Latency     Latency       `json:"latency"`
	BytesPerOp  float64       `json:"bytes_per_op"`
	AllocsPerOp float64       `json:"allocs_per_op"`
	GCCycles    int64         `json:"gc_cycles"`
	GCPause     time.Duration `json:"gc_pause_ns"`
	GCTime      time.Duration `json:"gc_cpu_ns,omitempty"` // on all processors; compare's only
	CPUTime     time.Duration `json:"cpu_ns"`
	CPUPerOp    float64       `json:"cpu_ns_per_op"`
	PeakMemory  int64         `json:"peak_memory_bytes"`

	// PageFaults is the number in a second, on Unix. It is compare's only.
	PageFaults float64 `json:"page_faults_per_s,omitempty"`
	// HeapGoal is the size at which the heap is collected. It is compare's only.
	HeapGoal int64 `json:"heap_goal_bytes,omitempty"`
	// Own has the work's own metrics by their units, as from testing.B.ReportMetric.
	Own map[string]float64 `json:"own_metrics,omitempty"`
	// Cold means that the work had not warmed up: its heap was still growing, or
	// its speed still changing.
	Cold bool `json:"cold,omitempty"`
}

// Cores returns the mean number of processors that were busy.
func (m Metrics) Cores() float64 {
	return Ratio(float64(m.CPUTime), float64(m.Elapsed))
}

// A Latency summarizes a distribution of durations.
type Latency struct {
	Mean time.Duration `json:"mean_ns"`
	P50  time.Duration `json:"p50_ns"`
	P95  time.Duration `json:"p95_ns"`
	P99  time.Duration `json:"p99_ns"`
	Max  time.Duration `json:"max_ns"`
}

// Median returns the median of the values, or 0 if there are none.
func Median[T ~int64 | ~float64](values []T) T {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Ratio returns a / b, or 0 if b is 0: JSON has no NaN or infinity.
func Ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
