// Package advise finds, in the allocs and CPU profiles of a Go program, the
// places where reuse would pay.
//
// Each sample is charged to a place: the innermost function of the user's own
// on its stack, together with the cause that the frames below it reveal. Each
// place is then judged on its share, the sizes that it allocates, and whether
// those allocations become garbage.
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
	tinySize      = 16   // the runtime packs allocations of up to this size together
	smallSize     = 128  // below this, Get and Put cost about as much as allocating
	minStateSize  = 1024 // of a library value that is worth keeping
	enoughSamples = 100
)

// A Kind is a kind of cost that reuse can remove.
type Kind string

// The kinds of finding.
const (
	Object      Kind = "fixed-size object"
	Buffer      Kind = "growing buffer"
	Slice       Kind = "slice" // of a size that only an allocs profile would show
	Goroutine   Kind = "goroutine starts"
	StackGrowth Kind = "stack growth"
	PoolMiss    Kind = "pool misses"
	Connection  Kind = "new connections"
	// PoolOverhead is time spent in another library's goroutine pool.
	PoolOverhead Kind = "goroutine pool overhead"
)

// A Report is the advice for one program. Shares run from 0 to 1.
type Report struct {
	Allocs   *AllocTotals `json:"allocs,omitempty"` // nil without an allocs profile
	CPU      *CPUTotals   `json:"cpu,omitempty"`    // nil without a CPU profile
	Findings []Finding    `json:"findings"`         // best first
	Skipped  []Skipped    `json:"skipped"`          // costliest first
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

// A Site is a line of the program and what it costs.
type Site struct {
	Function    string  `json:"function"`
	File        string  `json:"file"`
	Line        int64   `json:"line"`
	Via         string  `json:"via,omitempty"` // the library function that it calls
	Bytes       float64 `json:"bytes"`
	ByteShare   float64 `json:"byte_share"`
	Allocations float64 `json:"allocations"`
	CPUShare    float64 `json:"cpu_share"` // spent at the site itself
}

// A Finding is a site where reuse would pay.
type Finding struct {
	Site
	Kind   Kind   `json:"kind"`
	Pool   string `json:"pool"`
	Advice string `json:"advice"`
	// MaxSavedBytes is the part of Bytes that became garbage.
	MaxSavedBytes float64 `json:"max_saved_bytes"`
	// MaxSavedCPUShare is CPUShare plus the site's part of garbage collection,
	// or of goroutine exits. It is the most that the profile can trace to the
	// site. The gain can be larger, as page faults and cache misses on fresh
	// memory look like ordinary work.
	MaxSavedCPUShare float64 `json:"max_saved_cpu_share"`
}

// Skipped is a costly site where a pool would not help.
type Skipped struct {
	Site
	Reason string `json:"reason"`
}

// Analyze advises on profiles of one program. Those of a kind are summed, except
// for one that another includes. If own is not empty, it lists the packages
// that, with those below them, are the user's code.
func Analyze(given []*Profile, own []string) *Report {
	profiles := withoutRepeats(given)
	t := tally{symbols: newSymbols(profiles, own), costs: map[place]*cost{}, entries: map[string]frame{}}
	for _, p := range profiles {
		t.add(p)
	}
	t.joinStartsWithClosures()
	t.joinMissesWithGrowth()
	t.joinPoolOverheads()

	r := &Report{Findings: []Finding{}, Skipped: []Skipped{}, Notes: t.notes(own)}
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
	for _, f := range t.ranked() {
		if f.Pool == "" {
			r.Skipped = append(r.Skipped, Skipped{f.Site, f.Advice})
		} else {
			r.Findings = append(r.Findings, f)
		}
	}
	return r
}

// ranked returns the costly places, by the CPU that they could save and then by bytes.
func (t *tally) ranked() []Finding {
	var all []Finding
	for _, k := range t.costs {
		f := Finding{Site: t.site(k), MaxSavedBytes: k.bytes - k.live, MaxSavedCPUShare: t.savedCPU(k)}
		manyBytes := f.ByteShare >= minByteShare && f.Bytes >= minBytes
		muchCPU := f.MaxSavedCPUShare >= minCPUShare && f.MaxSavedCPUShare*t.cpuSamples >= minSamples
		if !manyBytes && !muchCPU {
			continue
		}
		c := k.verdict()
		if c.pool != "" && !muchCPU && t.cpuSamples >= enoughSamples && f.MaxSavedCPUShare < minCPUShare {
			c = &cause{advice: fmt.Sprintf("it costs under %g%% of the CPU", 100*minCPUShare)}
		}
		if c.pool != "" && f.MaxSavedBytes < minBytes/2 && f.MaxSavedCPUShare == 0 {
			c = stillInUse
		}
		f.Kind, f.Pool, f.Advice = c.kind, c.pool, c.advice
		all = append(all, f)
	}
	slices.SortFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.MaxSavedCPUShare, a.MaxSavedCPUShare), cmp.Compare(b.Bytes, a.Bytes),
			cmp.Compare(a.Function, b.Function), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Via+a.Advice, b.Via+b.Advice))
	})
	return all
}

func (t *tally) site(k *cost) Site {
	line := slices.MaxFunc(slices.Sorted(maps.Keys(k.lines)), func(a, b int64) int {
		return cmp.Or(cmp.Compare(k.lines[a].bytes, k.lines[b].bytes), cmp.Compare(k.lines[a].cpu, k.lines[b].cpu))
	})
	return Site{
		Function: k.function, File: k.file, Line: line, Via: k.via,
		Bytes: k.bytes, ByteShare: share(k.bytes, t.bytes), Allocations: k.allocations(), CPUShare: share(k.cpu, t.cpu),
	}
}

// savedCPU returns the share of the CPU that would go if k cost nothing.
// Collections come in proportion to bytes allocated; without an allocs
// profile, time spent allocating stands in for those.
func (t *tally) savedCPU(k *cost) float64 {
	var garbage float64
	for _, ns := range k.shapes {
		garbage += share(ns, t.allocating)
	}
	if t.bytes > 0 {
		garbage = share(k.bytes, t.bytes)
	}
	saved := k.cpu + garbage*t.collecting
	if k.cause == goroutineStart {
		saved += min(1, share(k.cpu, t.starting)) * t.exiting
	}
	return share(saved, t.cpu)
}

func (t *tally) notes(own []string) []string {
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
	var foreign float64
	for _, k := range t.costs {
		if !k.own {
			foreign += k.bytes
		}
	}
	if part := share(foreign, t.bytes); part > 0.5 {
		notes = append(notes, fmt.Sprintf("Libraries allocate %.0f%% of the bytes on their own. If you maintain one of them, name it with --own.", 100*part))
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
