package advise

import (
	"cmp"
	"maps"
	"slices"

	"github.com/google/pprof/profile"
)

// A place gathers the samples that one change to the program would remove.
type place struct {
	function, file string
	line           int64 // 0 if the place spans the function
	via            string
	cause          *cause
}

// A cost is what the profiles say about a place.
type cost struct {
	place
	own         bool
	lines       map[int64]weight
	bytes, live float64
	sizes       map[allocator]map[int64]float64 // bytes, by the size of one allocation
	counts      map[allocator]float64
	cpu         float64            // nanoseconds
	shapes      [numShapes]float64 // the part of cpu that is allocation
}

// An allocator is the line that called the runtime, in one instance of a generic
// function. A place in front of a library call has several.
type allocator struct {
	function string
	line     int64
}

// absorb adds other's costs to k's.
func (k *cost) absorb(other *cost) {
	k.bytes += other.bytes
	k.live += other.live
	k.cpu += other.cpu
	maps.Copy(k.counts, other.counts)
	for s, ns := range other.shapes {
		k.shapes[s] += ns
	}
}

type weight struct{ bytes, cpu float64 }

// A tally sums profiles by place.
type tally struct {
	symbols
	costs map[place]*cost
	// entries maps a function to one that starts a goroutine and leads to it.
	entries map[string]frame

	hasAllocs, hasCPU bool
	bytes             float64
	cpu, cpuSamples   float64
	// Parts of cpu. Collecting and exiting have no place of their own.
	allocating, collecting, starting, exiting, growing float64
}

func (t *tally) add(p *Profile) {
	if p.cpu < 0 {
		t.hasAllocs = true
		for _, s := range p.Sample {
			t.addAllocation(p, s)
		}
		return
	}
	t.hasCPU = true
	for _, s := range p.Sample {
		t.noteEntry(s)
	}
	for _, s := range p.Sample {
		ns := value(s, p.cpu)
		t.cpu += ns
		t.cpuSamples += ns / float64(cmp.Or(max(0, p.Period), 10e6))
		t.addCPU(s, ns)
	}
}

// charge adds w to the place for c in s, and returns that place's cost.
func (t *tally) charge(s stack, c *cause, w weight) *cost {
	calls, site := s.cut()
	if !site.own && c != httpDial && c != anonymousGoroutines && c.kind != PoolOverhead {
		c = libraryAllocation
	}
	p := place{function: site.name, file: site.file, cause: c}
	if calls = withoutRuntime(calls); site.own && len(calls) > 0 && (c == libraryAllocation || c == libraryPoolMiss || c.kind == PoolMiss || c.kind == PoolOverhead) {
		p.via = calls[len(calls)-1].name
	}
	// One buffer or stack grows on many lines, so most places span their function.
	if c == ownAllocation || c == goroutineStart {
		p.line = site.line
	}
	k := t.costs[p]
	if k == nil {
		k = &cost{
			place: p, own: site.own, lines: map[int64]weight{},
			sizes: map[allocator]map[int64]float64{}, counts: map[allocator]float64{},
		}
		t.costs[p] = k
	}
	k.bytes += w.bytes
	k.cpu += w.cpu
	old := k.lines[site.line]
	k.lines[site.line] = weight{old.bytes + w.bytes, old.cpu + w.cpu}
	return k
}

// chargeAllocation is like charge, for a stack that is allocating.
func (t *tally) chargeAllocation(s stack, w weight) *cost {
	if c := otherPool(s); c != nil {
		return t.charge(s, c, w)
	}
	if i, c := poolMiss(s); c != nil {
		return t.charge(s[i:], c, w)
	}
	calls, _ := s.cut()
	return t.charge(s, allocationCause(calls), w)
}

func (t *tally) addAllocation(p *Profile, sample *profile.Sample) {
	bytes, count := value(sample, p.allocBytes), value(sample, p.allocCount)
	t.bytes += bytes
	s := t.stack(sample)
	if len(s) == 0 || bytes == 0 || count == 0 {
		return
	}
	var k *cost
	if c := dialCause(s); c != nil {
		k = t.charge(s, c, weight{bytes: bytes})
	} else if i := s.index("runtime.newproc"); i >= 0 {
		// The runtime does this on a stack of its own, which hides the go statement.
		k = t.charge(s[:i+1], anonymousGoroutines, weight{bytes: bytes})
	} else {
		k = t.chargeAllocation(s, weight{bytes: bytes})
	}
	k.live += min(bytes, value(sample, p.liveBytes))

	size := int64(bytes / count)
	if label := sample.NumLabel["bytes"]; len(label) > 0 {
		size = label[0]
	}
	a := allocator{s[0].instance, s[0].line}
	if k.sizes[a] == nil {
		k.sizes[a] = map[int64]float64{}
	}
	k.sizes[a][size] += bytes
	k.counts[a] += count
}

var collectors = []string{
	"runtime.gcBgMarkWorker", "runtime.gcDrain", "runtime.gcAssistAlloc", "runtime.gcStart", "runtime.gcMarkDone",
	"runtime.wbBufFlush", "runtime.bgsweep", "runtime.bgscavenge", "runtime._GC",
}

func (t *tally) addCPU(sample *profile.Sample, ns float64) {
	s := t.stack(sample)
	w := weight{cpu: ns}
	switch dialling, pool := dialCause(s), otherPool(s); {
	case len(s) == 0 || s.has("runtime.GC"): // No pool prevents a forced collection.
	case s.has(collectors...):
		t.collecting += ns
	case dialling != nil:
		t.charge(s, dialling, w)
	case s.has("runtime.newproc"):
		t.starting += ns
		t.charge(s, cmp.Or(pool, goroutineStart), w)
	case s.has("runtime.goexit0"):
		t.exiting += ns
	case s.has("runtime.copystack"):
		t.growing += ns
		t.chargeStackGrowth(s, w)
	case shapeOf(s) != shapeUnknown:
		t.allocating += ns
		t.chargeAllocation(s, w).shapes[shapeOf(s)] += ns
	case pool != nil:
		t.charge(s, pool, w)
	default:
		// A hit would have saved all the work of New.
		if i := s.index(syncPoolGet); i > 0 && !s[i-1].inRuntime() && !s[i-1].is("sync.", "sync/atomic.") {
			t.charge(s[i:], syncPoolCause(s[i:]), w)
		}
	}
}

// truncated reports whether a CPU sample may lack its outer frames. The
// runtime counts frames that the profile then leaves out, hence the margin.
func truncated(s stack) bool { return len(s) >= cpuStackLimit-2 }

// goroutineEntry returns the user's outermost frame in a whole stack, or, if
// the goroutine is not the user's to move or already keeps its stack, its root.
func goroutineEntry(s stack) frame {
	root := s[len(s)-1]
	if !root.own && (isStandard(root.pkg) && root.pkg != "sync" || isBasinPool(root.pkg) || within(root.pkg, antsModule)) {
		return root
	}
	for _, f := range slices.Backward(s) {
		if f.own {
			return f
		}
	}
	return root
}

func (t *tally) noteEntry(sample *profile.Sample) {
	s := t.stack(sample)
	if len(s) == 0 || truncated(s) || !s.has("runtime.copystack") {
		return
	}
	entry := goroutineEntry(s)
	for _, f := range s {
		t.entries[f.name] = entry
	}
}

// chargeStackGrowth charges the function that the goroutine started in: that
// is what would move to a pool, whichever call overflowed the stack.
func (t *tally) chargeStackGrowth(s stack, w weight) {
	entry := goroutineEntry(s)
	if truncated(s) {
		if known, ok := t.entries[s[len(s)-1].name]; ok {
			entry = known
		}
	}
	t.charge(stack{entry}, stackGrowth, w)
}
