package advise

import (
	"encoding/binary"
	"slices"
)

// withoutRepeats leaves out each allocs profile that another includes. Such a
// profile counts from the start of its process, so a later one has it all.
func withoutRepeats(profiles []*Profile) []*Profile {
	if len(slices.DeleteFunc(slices.Clone(profiles), func(p *Profile) bool { return p.cpu >= 0 })) < 2 {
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
	var stack []byte
	for _, s := range p.Sample {
		if n := value(s, p.allocBytes); n > 0 {
			stack = stack[:0]
			for _, loc := range s.Location[:min(len(s.Location), maxFrames)] {
				stack = binary.AppendUvarint(stack, loc.Address)
			}
			if len(s.Location) > 0 && len(s.Location[0].Line) > 0 {
				stack = append(stack, s.Location[0].Line[0].Function.Name...) // some tools remove addresses
			}
			bytes[string(stack)] += n
		}
	}
	return bytes
}
