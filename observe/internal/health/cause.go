package health

import "slices"

// A pool's figures include its sub-pools', so one trouble shows at every level
// above it, and a full pool holds up every level below. This file keeps each
// finding only where its cause is.

// oneForEachCause returns the findings of a tree: a subject, and after it those
// that are deeper.
func oneForEachCause(tree []subject) []Finding {
	root := tree[0]
	var below []Finding
	for rest := tree[1:]; len(rest) > 0; {
		n := treeSize(rest)
		below = append(below, oneForEachCause(rest[:n])...)
		rest = rest[n:]
	}
	var own []Finding
	for _, f := range root.findings {
		related := func(g Finding) bool { return g.group == f.group }
		switch {
		case f.rulesAll:
			below = slices.DeleteFunc(below, related)
		case slices.ContainsFunc(below, func(g Finding) bool { return related(g) && g.explains(f) }):
			continue
		default:
			below = slices.DeleteFunc(below, func(g Finding) bool { return related(g) && g.State == f.State })
		}
		own = append(own, f)
	}
	return append(own, below...)
}

// explains reports whether a sub-pool's finding accounts for that of a pool
// above it. They were read a moment apart, so the figures may differ a little.
func (f Finding) explains(above Finding) bool { return 10*f.size >= 9*above.size }

// treeSize returns how many subjects make up the first one's tree.
func treeSize(subjects []subject) int {
	n := 1
	for n < len(subjects) && subjects[n].Depth > subjects[0].Depth {
		n++
	}
	return n
}
