// Package flow walks the paths through each function that gives something back,
// and tells what happens on them as events (event.go). It judges nothing: the
// checks decide which events are findings.
//
// The walk (walk.go) evaluates instructions on symbolic values (value.go,
// memory.go) and remembers the conditions that it has met (cond.go), so that a
// Put under a flag is told from one that always happens. Paths that come to the same
// thing merge (merge.go, inquiry.go). The walk also adds each function's
// distinct outcomes to its summary (outcome.go, callback.go).
// The terms are defined in poolcheck/internal/doc.go.
package flow

import (
	"cmp"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// Walk summarizes pkg, and returns the distinct events in its functions, in the order in which they were met.
func Walk(pkg *summary.Package) []Event {
	s := &survey{
		pkg:     pkg,
		seen:    map[Event]bool{},
		entered: map[*ssa.Function]bool{},
		callers: map[*ssa.Function]ssa.Instruction{},
	}
	pkg.Summarize(s.refine, s.entered)
	return s.events
}

// A survey is what all the walks in a package share.
type survey struct {
	pkg     *summary.Package
	events  []Event
	seen    map[Event]bool
	entered map[*ssa.Function]bool            // literals walked as part of their callers
	callers map[*ssa.Function]ssa.Instruction // the latest call of each method value
}

func (s *survey) emit(e Event) {
	if !s.seen[e] {
		s.seen[e] = true
		s.events = append(s.events, e)
	}
}

// inSource returns instr or, if that lies in the code made for a method value, the call of that value.
func (s *survey) inSource(instr ssa.Instruction) ssa.Instruction {
	return cmp.Or(s.callers[instr.Parent()], instr)
}

// refine walks the paths through fn and adds their outcomes to sum. It goes
// twice, from opposite ends, so that the paths which stand for merged ones are not all alike.
func (s *survey) refine(sum *summary.Summary, fn *ssa.Function) {
	if !s.releases(fn) && !s.sendsPooled(fn) {
		return
	}
	asked := s.inquire(fn)
	var unsure []summary.Ref
	for _, backwards := range []bool{false, true} {
		w := &walker{
			survey: s, fn: fn, sum: sum, unsure: &unsure, backwards: backwards, inquiry: asked,
			meetings:   map[point]*meeting{},
			constants:  map[string]*value{},
			operations: map[operation]*value{},
			env:        map[ssa.Value]*value{},
		}
		for i, p := range fn.Params {
			w.env[p] = &value{param: i + 1, outer: true}
		}
		w.run(&frame{fn: fn, resume: w.finish}, fn.Blocks[0], 0)
	}
	for i, o := range sum.Outcomes {
		sum.Outcomes[i].Frees = slices.DeleteFunc(o.Frees, func(f summary.Free) bool { return slices.Contains(unsure, f.Of) })
	}
	sum.SettleOutcomes(fn.Signature)
}

// sendsPooled reports whether fn both gets a value and sends something.
func (s *survey) sendsPooled(fn *ssa.Function) bool {
	return len(code.Within[*ssa.Send](fn))+len(code.Within[*ssa.Select](fn)) > 0 &&
		slices.ContainsFunc(code.Within[*ssa.Call](fn), func(call *ssa.Call) bool { return len(s.pkg.OfCall(&call.Call).Gets) > 0 })
}

// releases reports whether fn gives or takes the right to a value.
func (s *survey) releases(fn *ssa.Function) bool {
	return slices.ContainsFunc(code.Within[ssa.Instruction](fn), func(instr ssa.Instruction) bool {
		switch instr := instr.(type) {
		case ssa.CallInstruction:
			return s.pkg.OfCall(instr.Common()).ChangesHands()
		case *ssa.MakeClosure:
			bound := instr.Fn.(*ssa.Function)
			return bound.Parent() == nil && s.releases(bound)
		}
		return false
	})
}
