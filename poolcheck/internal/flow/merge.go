package flow

import (
	"hash/maphash"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// Paths merge where they meet, if they have the same traits: they have done the
// same with pooled values, and agree on the flags that decide releases still to
// come. So a branch that has no bearing on a pool costs nothing, however many
// there are. Other flags that the code will test again are tried one at a time.
//
// Traits can still multiply. Past maxKinds or maxSteps a path goes on only if it
// brings a new trait, and in the end only to code that no path has reached. That
// can hide a finding but not invent one, and the function is [Unfinished].
const (
	maxAlike = 3       // paths with the same traits that pass one point, so that loops go round
	maxKinds = 64      // sets of traits at one point
	maxSteps = 100_000 // instructions and traits that one pass over a function looks at
)

// A trait is something that one path has done, and others may not have.
type trait struct {
	hash     uint64
	decision *decision // nil for what was done with a pooled value
}

// A point is where paths meet.
type point struct{ at, call ssa.Instruction }

// A meeting is what the paths through a point have had.
type meeting struct {
	kinds map[uint64]int // paths, by the hash of their traits
	seen  map[uint64]bool
}

var traitSeed = maphash.MakeSeed()

// distinguish notes that the path has done something with a pooled value at instr.
func (w *walker) distinguish(instr ssa.Instruction, how any) { w.addTrait(instr, how, nil) }

// decide notes that instr has settled something about the values, if other code asks about them.
func (w *walker) decide(instr ssa.Instruction, how any, about ...ssa.Value) {
	if w.steps > 2*maxSteps {
		return
	}
	if d := w.decisionAt(instr, about); len(d.askers) > 0 {
		w.addTrait(instr, how, d)
	}
}

func (w *walker) addTrait(instr ssa.Instruction, how any, d *decision) {
	if t := (trait{maphash.Comparable(traitSeed, [2]any{instr, how}), d}); !slices.Contains(w.traits, t) {
		push(&w.trail, &w.traits, t)
	}
}

// admit reports whether the path is to go on from instr, rather than merge with one that has.
func (w *walker) admit(f *frame, instr ssa.Instruction) bool {
	m := w.meetings[point{instr, f.call}]
	if m == nil {
		m = &meeting{map[uint64]int{}, map[uint64]bool{}}
		w.meetings[point{instr, f.call}] = m
	}
	var kind uint64
	isNew := len(m.kinds) == 0
	for _, t := range w.traits {
		if w.steps++; w.steps > 2*maxSteps {
			break
		}
		bearing := w.bearing(t.decision, instr.Block())
		if bearing == onReleases {
			kind ^= t.hash
		}
		if !m.seen[t.hash] && (bearing == onReleases || bearing == onOthers && w.steps < maxSteps) {
			m.seen[t.hash], isNew = true, true
		}
	}
	n := m.kinds[kind]
	if isNew || n < maxAlike && w.steps < maxSteps && (n > 0 || len(m.kinds) < maxKinds) {
		m.kinds[kind]++
		return true
	}
	if n == 0 || w.steps >= maxSteps {
		w.emit(Unfinished{w.fn})
	}
	w.abandon()
	return false
}
