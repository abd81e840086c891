package flow

import (
	"math"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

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
