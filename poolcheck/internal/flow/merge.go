package flow

import (
	"hash/maphash"
	"math"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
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

// An inquiry is what the code of one function, with its literals, asks about.
type inquiry struct {
	questions map[any][]ssa.Instruction // branches, and calls that may release, by subject
	releasing []*ssa.BasicBlock

	// Answers that are worked out once.
	decisions map[ssa.Instruction]*decision
	gates     map[ssa.Instruction]bool
	reachable map[*ssa.BasicBlock]func(*ssa.BasicBlock) bool
}

// A decision is a branch, an assignment or a call that settles what other code asks about.
type decision struct {
	askers  []ssa.Instruction
	bearing map[*ssa.BasicBlock]bearing
}

// A bearing says what a decision can still affect.
type bearing uint8

const (
	onNothing bearing = iota
	onOthers
	onReleases
)

func (s *survey) inquire(fn *ssa.Function) *inquiry {
	q := &inquiry{
		questions: map[any][]ssa.Instruction{},
		decisions: map[ssa.Instruction]*decision{},
		gates:     map[ssa.Instruction]bool{},
		reachable: map[*ssa.BasicBlock]func(*ssa.BasicBlock) bool{},
	}
	for _, instr := range code.Within[ssa.Instruction](fn) {
		var about []ssa.Value
		switch instr := instr.(type) {
		case *ssa.If:
			about = []ssa.Value{instr.Cond}
		case ssa.CallInstruction:
			outcomes := s.pkg.OfCall(instr.Common()).Outcomes
			if len(outcomes) > 0 {
				q.releasing = append(q.releasing, instr.Block())
			}
			for _, o := range outcomes {
				for _, n := range o.Needs {
					about = code.Add(about, code.Arguments(instr.Common())[n.Of.Param])
				}
			}
		}
		for _, subject := range subjects(about...) {
			q.questions[subject] = append(q.questions[subject], instr)
		}
	}
	return q
}

func (q *inquiry) decisionAt(instr ssa.Instruction, about []ssa.Value) *decision {
	d := q.decisions[instr]
	if d == nil {
		d = &decision{bearing: map[*ssa.BasicBlock]bearing{}}
		for _, subject := range subjects(about...) {
			d.askers = append(d.askers, q.questions[subject]...)
		}
		d.askers = slices.DeleteFunc(d.askers, func(asker ssa.Instruction) bool { return asker == instr })
		q.decisions[instr] = d
	}
	return d
}

// bearing returns what d can affect from b on. With no decision, that is releases.
func (q *inquiry) bearing(d *decision, b *ssa.BasicBlock) bearing {
	if d == nil {
		return onReleases
	}
	found, ok := d.bearing[b]
	if ok {
		return found
	}
	if q.reachable[b] == nil {
		q.reachable[b] = code.Reachable([]*ssa.BasicBlock{b})
	}
	for _, asker := range d.askers {
		if _, deferred := asker.(*ssa.Defer); deferred || asker.Parent() != b.Parent() || q.reachable[b](asker.Block()) {
			if found = onOthers; q.isGate(asker) {
				found = onReleases
				break
			}
		}
	}
	d.bearing[b] = found
	return found
}

// isGate reports whether the answer to a question decides if some release happens.
func (q *inquiry) isGate(asker ssa.Instruction) bool {
	if _, isBranch := asker.(*ssa.If); !isBranch {
		return true
	}
	gate, ok := q.gates[asker]
	if !ok {
		b := asker.Block()
		yes, no := code.Reachable(b.Succs[:1], b), code.Reachable(b.Succs[1:], b)
		gate = slices.ContainsFunc(q.releasing, func(r *ssa.BasicBlock) bool { return yes(r) != no(r) })
		q.gates[asker] = gate
	}
	return gate
}

// subjects returns the variables, fields and results that the values are computed from.
func subjects(values ...ssa.Value) (found []any) {
	code.Gather(math.MaxInt, func(v ssa.Value) []ssa.Value {
		switch v := code.Unwrap(v).(type) {
		case *ssa.Const:
		case *ssa.BinOp:
			return []ssa.Value{v.X, v.Y}
		case *ssa.UnOp:
			return []ssa.Value{v.X}
		case *ssa.Extract:
			return []ssa.Value{v.Tuple}
		case *ssa.FieldAddr:
			found = append(found, code.FieldOf(v))
		case *ssa.Call:
			found = append(found, v)
			if name := code.CalleeName(&v.Call); name == "len" || name == "cap" || isPredicate(&v.Call) || isErrorTest(name) {
				return v.Call.Args[:1]
			}
		default:
			found = append(found, v)
			return code.Choices(v)
		}
		return nil
	}, values...)
	return found
}
