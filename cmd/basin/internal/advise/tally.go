package advise

import (
	"cmp"

	"github.com/google/pprof/profile"
)

// A tally sums profiles by place.
type tally struct {
	symbols
	source *source
	costs  map[place]*cost
	// entries maps a function to one that starts a goroutine and leads to it.
	entries map[string]frame

	hasAllocs, hasCPU bool
	bytes, foreign    float64 // the second is what dependencies allocate
	cpu, cpuSamples   float64
	// Parts of cpu. Collecting and exiting have no place of their own.
	allocating, collecting, starting, exiting, growing float64
}

func (t *tally) add(p *Profile) {
	var s stack
	if p.cpu < 0 {
		t.hasAllocs = true
		for _, sample := range p.Sample {
			s = t.stack(sample, s)
			t.addAllocation(p, sample, s)
		}
		return
	}
	t.hasCPU = true
	var cutOff []*profile.Sample // wait for the whole stacks, which show where they began
	for _, sample := range p.Sample {
		if s = t.stack(sample, s); s.truncated() && s.roles()&copyingStack != 0 {
			cutOff = append(cutOff, sample)
		} else {
			t.addCPU(p, sample, s)
		}
	}
	for _, sample := range cutOff {
		t.addCPU(p, sample, t.stack(sample, s))
	}
}

// charge adds to the cost of a place in s, and returns that cost.
func (t *tally) charge(p place, s stack, bytes, cpu float64) *cost {
	site := s[0]
	for _, f := range s {
		if f.name == p.function {
			site = f
			break
		}
	}
	k := t.costs[p]
	if k == nil {
		k = &cost{place: p, site: site.function, lines: map[int64]weight{}, sizes: map[allocation]float64{}, shapes: map[role]float64{}}
		t.costs[p] = k
	}
	k.bytes += bytes
	k.cpu += cpu
	line := cmp.Or(p.line, site.line)
	k.lines[line] = weight{k.lines[line].bytes + bytes, k.lines[line].cpu + cpu}
	return k
}

func (t *tally) addAllocation(p *Profile, sample *profile.Sample, s stack) {
	bytes, count := value(sample, p.allocBytes), value(sample, p.allocCount)
	t.bytes += bytes
	if len(s) == 0 || bytes == 0 || count == 0 {
		return
	}
	where, ok := t.place(s)
	if !ok {
		if calls, _ := s.cut(); calls.has(func(f frame) bool { return !f.standard && !isBasin(f.pkg) }) {
			t.foreign += bytes
		}
		return
	}
	k := t.charge(where, s, bytes, 0)
	k.live += min(bytes, value(sample, p.liveBytes))
	k.count += count
	size := int64(bytes / count)
	if label := sample.NumLabel["bytes"]; len(label) > 0 {
		size = label[0]
	}
	k.sizes[allocation{s[0].instance, size}] += bytes
}

func (t *tally) addCPU(p *Profile, sample *profile.Sample, s stack) {
	ns := value(sample, p.cpu)
	t.cpu += ns
	t.cpuSamples += ns / float64(cmp.Or(max(0, p.Period), 10e6))
	switch is := s.roles(); {
	case is&forcing != 0:
	case is&collecting != 0:
		t.collecting += ns
	case is&starting != 0:
		t.starting += ns
		if where, ok := startedBy(s); ok {
			t.charge(where, s, 0, ns)
		}
	case is&exiting != 0:
		t.exiting += ns
	case is&copyingStack != 0:
		t.growing += ns
		t.chargeStackGrowth(s, ns)
	case is&(allocating|shapes) != 0:
		t.allocating += ns
		if where, ok := t.place(s); ok {
			k := t.charge(where, s, 0, ns)
			k.allocating += ns
			k.shapes[is&shapes] += ns
		}
	case is&poolGet != 0:
		// A hit would have saved all the work of New.
		if where, ok := t.place(s); ok {
			t.charge(where, s, 0, ns)
		}
	}
}

// chargeStackGrowth charges the function that the goroutine started in: that
// is what would move to a pool, whichever call overflowed the stack.
func (t *tally) chargeStackGrowth(s stack, ns float64) {
	entry := t.entries[s[len(s)-1].name]
	if !s.truncated() {
		entry = goroutineEntry(s)
		for _, f := range s {
			t.entries[f.name] = entry
		}
	}
	if entry.function != nil {
		t.charge(place{function: entry.name, file: entry.file, recipe: stackGrowth}, stack{entry}, 0, ns)
	}
}
