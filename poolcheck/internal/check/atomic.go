package check

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

const atomicPointer = "sync/atomic.Pointer."

// reportAtomicLoads reports a value that goes back because another has replaced it
// in an atomic pointer, although a function that has loaded it may still be reading.
func (p *Pass) reportAtomicLoads() {
	for _, s := range p.Sites {
		if !s.IsPut || len(p.OfCall(s.Call.Common()).Outcomes) == 0 {
			continue
		}
		for _, call := range code.Instructions[*ssa.Call](s.Call.Parent()) {
			from, old := replaced(call)
			if from == nil || !p.holds(s, old) || !p.reliesOn(call.Parent(), from, "Load", "Swap", "CompareAndSwap") {
				continue
			}
			if load := p.bareLoad(from); load != nil {
				p.report(p.posOf(s.Call),
					"a value from the atomic pointer %s is put back, but a goroutine that loaded it %s may still be using it: leave it to the garbage collector, or use a lock",
					from.Name(), p.where(load))
			}
		}
	}
}

// replaced returns the atomic pointer in which call replaces one value by another, or nil, and the old value.
// A change to nil does not count: that is how a Close, which comes after the last use, runs only once.
func replaced(call *ssa.Call) (pointer types.Object, old ssa.Value) {
	switch name, args := code.CalleeName(&call.Call), call.Call.Args; {
	case name == atomicPointer+"Swap" && len(args) == 2 && !code.IsZero(args[1]):
		return code.Variable(args[0]), call
	case name == atomicPointer+"CompareAndSwap" && len(args) == 3 && !code.IsZero(args[2]):
		return code.Variable(args[0]), args[1]
	}
	return nil, nil
}

// bareLoad returns a Load of the atomic pointer from whose fields are then used, with nothing to hold off a Put, or nil.
func (p *Pass) bareLoad(from types.Object) ssa.Instruction {
	for _, addr := range code.Instructions[*ssa.FieldAddr](p.Funcs...) {
		load := code.CallTo(addr.X, atomicPointer+"Load")
		if load != nil && code.Variable(load.Args[0]) == from && !code.InTest(p.Fset, addr.Pos()) && p.reliesOn(addr.Parent(), from, "Load") {
			return addr.X.(ssa.Instruction)
		}
	}
	return nil
}

// reliesOn reports whether fn has no lock, wait, count or atomic other than the given methods of the pointer.
func (p *Pass) reliesOn(fn *ssa.Function, pointer types.Object, methods ...string) bool {
	return !slices.ContainsFunc(code.Within[ssa.Instruction](code.Outermost(fn)), func(instr ssa.Instruction) bool {
		call, ok := instr.(*ssa.Call)
		if !ok {
			return code.Waits(instr)
		}
		name := code.CalleeName(&call.Call)
		if method, ok := strings.CutPrefix(name, atomicPointer); ok && code.Variable(call.Call.Args[0]) == pointer {
			return !slices.Contains(methods, method)
		}
		return p.OfCall(&call.Call).Counts || code.Waits(call) || strings.HasSuffix(name, "Lock")
	})
}
