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
}

// A Pool is a sync.Pool, or all those that are made in one place.
type Pool struct {
	Name     string `json:"name"` // the package's name, and the variable or field
	Package  string `json:"package"`
	Position string `json:"position"`
	Type     string `json:"type,omitempty"` // of its values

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
