package result

import (
	"fmt"
	"slices"
)

// Audit is what a run of audit found. If it timed benchmarks, their results are
// in the file's Compare.
type Audit struct {
	Ran      string     `json:"ran"` // such as "the tests of ./..."
	Pools    []Pool     `json:"pools"`
	Hidden   int        `json:"hidden_pools"` // in dependencies and the standard library
	Unpooled []Unpooled `json:"unpooled,omitempty"`

	// These are nil in a result from a release that did not count them.
	Connections []Connections `json:"connections,omitzero"`
	Goroutines  []Goroutines  `json:"goroutines,omitzero"`
}

// A Finding names what is wrong with a line.
type Finding string

// The findings for [Connections].
const (
	IdleLimit    Finding = "idle-limit"
	MadePerCall  Finding = "made-per-call"
	KeepAliveOff Finding = "keep-alive-off"
	NotReturned  Finding = "not-returned"
	Waits        Finding = "waits"
)

// The findings for [Goroutines].
const (
	Unbounded   Finding = "unbounded"
	ShortLived  Finding = "short-lived"
	LeftRunning Finding = "left-running"
)

// A Fault is a finding and the change that mends it. A sound line has only advice.
type Fault struct {
	Finding Finding `json:"finding,omitempty"`
	Advice  string  `json:"advice"`
}

// The kinds of [Connections].
const (
	HTTP = "http"
	SQL  = "sql"
)

// Connections are those of a line that sends requests or opens a database.
type Connections struct {
	Position string `json:"position"`
	Kind     string `json:"kind"`
	Uses     int64  `json:"uses"`
	Dials    int64  `json:"dials"`
	Peak     int64  `json:"peak"` // of uses at once, with those that wait for a connection
	Fault
	Also []Fault `json:"also,omitempty"` // lesser ones, as when a line serves several clients
}

// Goroutines are those that one line starts.
type Goroutines struct {
	Position string `json:"position"`
	Via      string `json:"via,omitempty"` // the function that it calls, unless it is a go statement
	Started  int64  `json:"started"`
	Peak     int64  `json:"peak"`
	Alive    int64  `json:"alive"` // at the end
	Fault
	Also []Fault `json:"also,omitempty"` // lesser ones, from other processes
}

// A Pool is a sync.Pool, or all those that are made in one place.
type Pool struct {
	Name     string `json:"name"` // the package's name, and the variable or field
	Package  string `json:"package"`
	Position string `json:"position"`
	Type     string `json:"type,omitempty"` // of its values

	Made          int64 `json:"made,omitempty"` // how many such pools were used
	Gets          int64 `json:"gets"`
	Misses        int64 `json:"misses"`
	MissesAfterGC int64 `json:"misses_after_gc"`
	Puts          int64 `json:"puts"`
	NotPutBack    int64 `json:"not_put_back"`
	Largest       int64 `json:"largest_bytes"`

	Verdict    Verdict  `json:"verdict,omitempty"` // pays if it pays in any benchmark
	Benchmarks []Timing `json:"benchmarks,omitempty"`
	Untimed    int      `json:"untimed_benchmarks,omitempty"` // others that use it

	Advice string `json:"advice"`
}

// A Timing sets a pool against its absence in one benchmark.
type Timing struct {
	Benchmark string `json:"benchmark"`
	Comparison
}

// Unpooled is a place where a pool is missing.
type Unpooled struct {
	Function  string  `json:"function"`
	Position  string  `json:"position"`
	Kind      string  `json:"kind"`
	ByteShare float64 `json:"byte_share"` // of all that the benchmarks allocated
	Use       string  `json:"use"`
	Advice    string  `json:"advice"`
}

func (a *Audit) validate() error {
	for i, p := range a.Pools {
		if p.Name == "" {
			return fmt.Errorf(`pool %d has no "name"`, i+1)
		}
		if p.Verdict != "" && !slices.Contains(Verdicts, p.Verdict) {
			return fmt.Errorf("pool %q has the unknown verdict %q", p.Name, p.Verdict)
		}
	}
	return nil
}
