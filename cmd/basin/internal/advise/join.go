package advise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// withoutRepeats leaves out each allocs profile that another includes. Such a
// profile counts from the start of its process, so a later one has it all.
func withoutRepeats(profiles []*Profile) []*Profile {
	if len(profiles) < 2 {
		return profiles
	}
	var kept []*Profile
	bytes := map[*Profile]map[string]float64{}
	includes := func(whole, part *Profile) bool {
		for stack, n := range bytes[part] {
			if bytes[whole][stack] < n {
				return false
			}
		}
		return len(bytes[part]) > 0
	}
	for _, p := range profiles {
		bytes[p] = p.bytesByStack()
		if !slices.ContainsFunc(kept, func(k *Profile) bool { return includes(k, p) }) {
			kept = append(slices.DeleteFunc(kept, func(k *Profile) bool { return includes(p, k) }), p)
		}
	}
	return kept
}

func (p *Profile) bytesByStack() map[string]float64 {
	bytes := map[string]float64{}
	for _, s := range p.Sample {
		if n := value(s, p.allocBytes); n > 0 {
			var stack strings.Builder
			for _, loc := range s.Location[:min(len(s.Location), maxFrames)] {
				fmt.Fprintf(&stack, "%x ", loc.Address)
			}
			if len(s.Location) > 0 && len(s.Location[0].Line) > 0 {
				stack.WriteString(s.Location[0].Line[0].Function.Name) // some tools remove addresses
			}
			bytes[stack.String()] += n
		}
	}
	return bytes
}

// joinStartsWithClosures counts what a go statement allocates as part of it.
func (t *tally) joinStartsWithClosures() {
	for p, k := range t.costs {
		if p.cause != goroutineStart {
			continue
		}
		p.cause = ownAllocation
		if closures := t.costs[p]; closures != nil {
			k.absorb(closures)
			delete(t.costs, p)
		}
	}
}

// joinMissesWithGrowth handles a sync.Pool of empty buffers. Its misses are
// cheap in themselves, and their price is paid where each new buffer grows.
func (t *tally) joinMissesWithGrowth() {
	misses := map[string]*cost{}
	for _, k := range t.costs {
		if old := misses[k.function]; k.cause == syncPoolMiss && k.via == syncPoolGet && (old == nil || k.repeats() > old.repeats()) {
			misses[k.function] = k
		}
	}
	for p, k := range t.costs {
		miss := misses[k.function]
		// A buffer doubles some ten times at most on its way to a usual size.
		if miss == nil || k.bytes == 0 || k.verdict().kind != Buffer || 10*miss.repeats() < k.repeats() {
			continue
		}
		miss.absorb(k)
		delete(t.costs, p)
	}
}

// joinPoolOverheads gives each goroutine pool one place, the costliest that
// submits to it. Its workers have no frame of the user's.
func (t *tally) joinPoolOverheads() {
	for _, c := range otherPools {
		var parts []*cost
		for _, k := range t.costs {
			if k.cause == c {
				parts = append(parts, k)
			}
		}
		slices.SortFunc(parts, func(a, b *cost) int {
			if a.own != b.own {
				if a.own {
					return -1
				}
				return 1
			}
			return cmp.Or(cmp.Compare(b.cpu, a.cpu), cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.function, b.function))
		})
		for _, k := range parts[min(1, len(parts)):] {
			parts[0].absorb(k)
			delete(t.costs, k.place)
		}
	}
}
