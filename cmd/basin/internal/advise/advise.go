// Package advise finds, in the allocs and CPU profiles of a Go program, the
// places where reuse would pay.
//
// Each sample is charged to a place: the line of the user's own that a recipe
// would change. A place that costs enough, and whose allocations repeat and
// become garbage, is a finding. What no recipe fits is not reported.
package advise

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// What a place must cost to be worth a pool.
const (
	minByteShare = 0.05
	minBytes     = 4 << 20 // eight samples at the default rate
	minCPUShare  = 0.02
	minSamples   = 5
	minRepeats   = 20 // allocations; a pool has to make a few itself
)

const (
	smallSize     = 128 // below this, Get and Put cost about as much as allocating
	enoughSamples = 100
)

// A Kind is a kind of cost that reuse can remove.
type Kind string

// The kinds of finding.
const (
	Object      Kind = "fixed-size object"
	Buffer      Kind = "growing buffer"
	Slice       Kind = "slice"
	Goroutine   Kind = "goroutine starts"
	StackGrowth Kind = "stack growth"
	PoolMiss    Kind = "pool misses"
	Compilation Kind = "repeated compilation"
)

// A Report is the advice for one program. Shares run from 0 to 1.
type Report struct {
	Allocs   *AllocTotals `json:"allocs,omitempty"` // nil without an allocs profile
	CPU      *CPUTotals   `json:"cpu,omitempty"`    // nil without a CPU profile
	Findings []Finding    `json:"findings"`         // best first
	Notes    []string     `json:"notes"`
}

// AllocTotals sums the allocs profiles.
type AllocTotals struct {
	Bytes float64 `json:"bytes"`
}

// CPUTotals sums the CPU profiles, and gives the shares that reuse can reduce.
type CPUTotals struct {
	Seconds     float64 `json:"seconds"`
	Allocation  float64 `json:"allocation_share"`
	Collection  float64 `json:"collection_share"`
	Goroutines  float64 `json:"goroutine_share"`
	StackGrowth float64 `json:"stack_growth_share"`
}

// A Finding is a line of the program where reuse would pay.
type Finding struct {
	Function    string  `json:"function"`
	File        string  `json:"file"`
	Line        int64   `json:"line"`
	Bytes       float64 `json:"bytes"`
	ByteShare   float64 `json:"byte_share"`
	Allocations float64 `json:"allocations"`
	CPUShare    float64 `json:"cpu_share"` // spent at the line itself

	Kind    Kind   `json:"kind"`
	Pool    string `json:"pool"` // what to use
	Advice  string `json:"advice"`
	Declare string `json:"declare,omitempty"` // Go to write once, in the package
	Code    string `json:"code,omitempty"`    // in the function
	Release string `json:"release,omitempty"` // and after the last use of the value

	// MaxSavedBytes is the part of Bytes that became garbage.
	MaxSavedBytes float64 `json:"max_saved_bytes"`
	// MaxSavedCPUShare is CPUShare plus the line's part of garbage collection,
	// or of goroutine exits. It is the most that the profile can trace to the
	// line. The gain can be larger, as page faults and cache misses on fresh
	// memory look like ordinary work.
	MaxSavedCPUShare float64 `json:"max_saved_cpu_share"`

	recipe *recipe
}

// Analyze advises on profiles of one program. Those of a kind are summed, except
// for one that another includes. If own is not empty, it lists the packages
// that, with those below them, are the user's code.
//
// It reads the source files that the profiles name, where it can find them.
func Analyze(given []*Profile, own []string) *Report {
	profiles := withoutRepeats(given)
	t := tally{symbols: newSymbols(profiles, own), source: newSource(), costs: map[place]*cost{}, entries: map[string]frame{}}
	for _, p := range profiles {
		t.add(p)
	}
	r := &Report{Findings: t.findings()}
	r.Notes = t.notes(r.Findings, own)
	if n := len(given) - len(profiles); n > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Left out %d of the profiles, as another has the same allocations. "+
			"The heap and allocs profiles of one run do, and so does a later profile of the same process.", n))
	}
	if t.hasAllocs {
		r.Allocs = &AllocTotals{t.bytes}
	}
	if t.hasCPU {
		r.CPU = &CPUTotals{t.cpu / 1e9, share(t.allocating, t.cpu), share(t.collecting, t.cpu),
			share(t.starting+t.exiting, t.cpu), share(t.growing, t.cpu)}
	}
	return r
}

// findings returns the places that are worth changing, by the CPU that they
// could save and then by bytes.
func (t *tally) findings() []Finding {
	all := []Finding{}
	for _, k := range t.costs {
		f := Finding{
			Function: k.function, File: k.file, Line: k.costliestLine(),
			Bytes: k.bytes, ByteShare: share(k.bytes, t.bytes), Allocations: k.count, CPUShare: share(k.cpu, t.cpu),
			MaxSavedBytes: k.bytes - k.live, MaxSavedCPUShare: t.savedCPU(k),
		}
		// Bytes count for nothing if a good CPU profile shows that they cost no time.
		manyBytes := f.ByteShare >= minByteShare && f.Bytes >= minBytes && (t.cpuSamples < enoughSamples || f.MaxSavedCPUShare >= minCPUShare)
		muchCPU := f.MaxSavedCPUShare >= minCPUShare && f.MaxSavedCPUShare*t.cpuSamples >= minSamples
		if !manyBytes && !muchCPU || k.site.inTest() {
			continue
		}
		r, name, caveat := k.choose(t.source)
		if r == nil {
			continue
		}
		c := r.write(name, t.usesBasin(frame{k.site, f.Line}), k.largest())
		f.Kind, f.Advice, f.recipe = r.kind, r.how+caveat, r
		f.Pool, f.Declare, f.Code, f.Release = c.use, c.declare, c.code, c.release
		all = append(all, f)
	}
	slices.SortFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.MaxSavedCPUShare, a.MaxSavedCPUShare), cmp.Compare(b.Bytes, a.Bytes),
			cmp.Compare(a.Function, b.Function), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Advice, b.Advice))
	})
	return all
}

// usesBasin reports whether f's module does. Without its go.mod, the profiles tell.
func (t *tally) usesBasin(f frame) bool {
	if uses, known := t.source.requiresBasin(f); known {
		return uses
	}
	for _, f := range t.symbols {
		if isBasin(f.pkg) && !within(f.pkg, basinModule+"/lab") {
			return true
		}
	}
	return false
}

// savedCPU returns the share of the CPU that would go if k cost nothing.
// Collections come in proportion to bytes allocated; without an allocs
// profile, time spent allocating stands in for those.
func (t *tally) savedCPU(k *cost) float64 {
	garbage := share(k.allocating, t.allocating)
	if t.bytes > 0 {
		garbage = share(k.bytes, t.bytes)
	}
	saved := k.cpu + garbage*t.collecting
	if k.recipe == goroutineStart {
		saved += min(1, share(k.cpu, t.starting)) * t.exiting
	}
	return share(saved, t.cpu)
}

func (t *tally) notes(findings []Finding, own []string) []string {
	notes := []string{}
	if t.hasCPU && t.cpuSamples < enoughSamples {
		notes = append(notes, fmt.Sprintf("The CPU profile has only %.0f samples. Profile for longer, under load.", t.cpuSamples))
	}
	if t.hasAllocs && t.bytes < minBytes {
		notes = append(notes, "The program had allocated too little to judge. Take the profile after it has done some work.")
	}
	if !t.hasCPU {
		notes = append(notes, "Add a CPU profile to see what allocation costs in time, and to find goroutine starts and stack growth.")
	}
	if !t.hasAllocs {
		notes = append(notes, "Add an allocs profile to see sizes, and to tell garbage from memory that stays in use.")
	}
	rest := t.bytes
	for _, f := range findings {
		rest -= f.Bytes
	}
	if part := share(rest, t.bytes); part > 0.5 && t.bytes >= minBytes {
		notes = append(notes, fmt.Sprintf("There is no advice for %.0f%% of the bytes. go tool pprof shows where they go.", 100*part))
	}
	if part := share(t.foreign, t.bytes); part > 0.5 {
		notes = append(notes, fmt.Sprintf("Dependencies allocate %.0f%% of the bytes. If you maintain one of them, name it with --own.", 100*part))
	}
	if len(own) > 0 && !slices.ContainsFunc(slices.Collect(maps.Values(t.symbols)), func(f *function) bool { return f.own }) {
		notes = append(notes, fmt.Sprintf("No function in the profiles belongs to %s.", strings.Join(own, " or ")))
	}
	return notes
}

func share(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
