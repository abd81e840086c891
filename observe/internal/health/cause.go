package health

import (
	"iter"
	"slices"
)

// A pool's figures include its sub-pools', so one trouble shows at every level
// above it, and a full pool holds up every level below. This file keeps each
// finding only where its cause is.

// link tells each subject what is above and below it. Each comes before its
// sub-pools.
func link(subjects []subject) {
	for i := len(subjects) - 1; i >= 0; i-- {
		s, end := &subjects[i], i+1
		for end < len(subjects) && subjects[end].Depth > s.Depth {
			subjects[end].parent = s
			end += 1 + len(subjects[end].below)
		}
		s.below = subjects[i+1 : end]
	}
}

// tops yields those of the linked subjects that are below none of the others.
func tops(subjects []subject) iter.Seq[*subject] {
	return func(yield func(*subject) bool) {
		for i := 0; i < len(subjects) && yield(&subjects[i]); {
			i += 1 + len(subjects[i].below)
		}
	}
}

// oneForEachCause judges a pool and its sub-pools, and returns their findings.
func oneForEachCause(root *subject) []Finding {
	var own, below []Finding
	for sub := range tops(root.below) {
		below = append(below, oneForEachCause(sub)...)
	}
	root.findings = judge(root)
	for _, f := range root.findings {
		related := func(g Finding) bool { return g.group == f.group }
		switch {
		case f.rulesAll:
			below = slices.DeleteFunc(below, related)
		case f.explainedBy(below):
			continue
		default:
			below = slices.DeleteFunc(below, func(g Finding) bool { return related(g) && g.State == f.State })
		}
		own = append(own, f)
	}
	return append(own, below...)
}

// explainedBy reports whether the findings of its sub-pools account for f: one
// alone, or a few together if f is a count of harm. Harm that is done in more
// sub-pools than those is better told once.
func (f Finding) explainedBy(below []Finding) bool {
	const few = 3
	var n, largest, sum int64
	for _, g := range below {
		if g.group == f.group {
			n, largest, sum = n+1, max(largest, g.size), sum+g.size
		}
	}
	if n <= few && f.spell != nil {
		largest = sum
	}
	// The pools were read a moment apart, so their figures may differ a little.
	return n > 0 && 10*largest >= 9*f.size
}
