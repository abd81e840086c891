package code

import (
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/names"
)

// IsLoopBody reports whether fn is the body of a loop over a function.
func IsLoopBody(fn *ssa.Function) bool { return fn != nil && fn.Synthetic == "range-over-func yield" }

// Waits reports whether instr may wait for another goroutine.
func Waits(instr ssa.Instruction) bool {
	switch instr := instr.(type) {
	case *ssa.UnOp:
		return instr.Op == token.ARROW
	case ssa.CallInstruction:
		return names.Wait(ShortName(instr.Common()))
	}
	_, isSelect := instr.(*ssa.Select)
	return isSelect
}

// IsUnavoidable reports whether control passes through b before every return.
func IsUnavoidable(b *ssa.BasicBlock) bool {
	return !slices.ContainsFunc(b.Parent().Blocks, func(end *ssa.BasicBlock) bool { return Returns(end) && !b.Dominates(end) })
}

// Returns reports whether b ends in a return, other than the one after a recovered panic.
func Returns(b *ssa.BasicBlock) bool {
	_, ok := Last(b).(*ssa.Return)
	return ok && b != b.Parent().Recover
}

// Instructions returns the instructions of kind T in the functions, but not in their literals.
func Instructions[T ssa.Instruction](fns ...*ssa.Function) (found []T) {
	for _, fn := range fns {
		for _, b := range fn.Blocks {
			found = appendEach(found, b.Instrs)
		}
	}
	return found
}

// Users returns the instructions of kind T that use v, if SSA form lists them.
func Users[T ssa.Instruction](v ssa.Value) []T {
	if v == nil || v.Referrers() == nil {
		return nil
	}
	return appendEach[T](nil, *v.Referrers())
}

func appendEach[T ssa.Instruction](found []T, instrs []ssa.Instruction) []T {
	for _, instr := range instrs {
		if instr, ok := instr.(T); ok {
			found = append(found, instr)
		}
	}
	return found
}

// Last returns the instruction that ends b.
func Last(b *ssa.BasicBlock) ssa.Instruction { return b.Instrs[len(b.Instrs)-1] }

// Family returns fn and the function literals within it.
func Family(fn *ssa.Function) []*ssa.Function {
	all := []*ssa.Function{fn}
	for _, lit := range fn.AnonFuncs {
		all = append(all, Family(lit)...)
	}
	return all
}

// Within returns the instructions of kind T in fn and the literals within it.
func Within[T ssa.Instruction](fn *ssa.Function) []T { return Instructions[T](Family(fn)...) }

// Outermost returns the declared function, or the literal in a package
// variable, that fn is or lies in.
func Outermost(fn *ssa.Function) *ssa.Function {
	for fn.Parent() != nil && !IsPackageInit(fn.Parent()) {
		fn = fn.Parent()
	}
	return fn
}

// IsPackageInit reports whether fn is the function that sets a package's variables.
func IsPackageInit(fn *ssa.Function) bool { return fn.Synthetic == "package initializer" }

// InLoop reports whether control can come back to b without passing through outside.
func InLoop(b, outside *ssa.BasicBlock) bool { return Reachable(b.Succs, outside)(b) }

// Follows reports whether control can get to later from earlier, without passing through avoiding.
func Follows(later, earlier ssa.Instruction, avoiding *ssa.BasicBlock) bool {
	b := later.Block()
	return earlier.Block() == b && slices.Index(b.Instrs, earlier) < slices.Index(b.Instrs, later) || Reachable(earlier.Block().Succs, avoiding)(b)
}

// Reachable returns a test of whether control can get to a block from those of start, without entering those of avoiding.
func Reachable(start []*ssa.BasicBlock, avoiding ...*ssa.BasicBlock) func(*ssa.BasicBlock) bool {
	if len(start) == 0 {
		return func(*ssa.BasicBlock) bool { return false }
	}
	seen := make([]bool, len(start[0].Parent().Blocks))
	for next := slices.Clone(start); len(next) > 0; {
		b := next[len(next)-1]
		if next = next[:len(next)-1]; !seen[b.Index] && !slices.Contains(avoiding, b) {
			seen[b.Index], next = true, append(next, b.Succs...)
		}
	}
	return func(b *ssa.BasicBlock) bool { return b.Parent() == start[0].Parent() && seen[b.Index] }
}

// InTest reports whether pos lies in a test file.
func InTest(fset *token.FileSet, pos token.Pos) bool {
	return strings.HasSuffix(fset.Position(pos).Filename, "_test.go")
}

// Succeeds reports whether b ends in a return that gives no error, or the constant nil for one.
func Succeeds(b *ssa.BasicBlock) bool {
	if !Returns(b) {
		return false
	}
	results := Last(b).(*ssa.Return).Results
	n := len(results)
	return n == 0 || !IsError(results[n-1].Type()) || IsZero(results[n-1])
}

// PrecedesSuccess reports whether control passes through b before some return, and before each that [Succeeds].
func PrecedesSuccess(b *ssa.BasicBlock) bool {
	blocks := b.Parent().Blocks
	return slices.ContainsFunc(blocks, func(end *ssa.BasicBlock) bool { return Returns(end) && b.Dominates(end) }) &&
		!slices.ContainsFunc(blocks, func(end *ssa.BasicBlock) bool { return Succeeds(end) && !b.Dominates(end) })
}

// IsDeferred reports whether a defer statement calls the literal fn.
func IsDeferred(fn *ssa.Function) bool {
	return slices.ContainsFunc(Users[*ssa.MakeClosure](fn), func(c *ssa.MakeClosure) bool { return len(Users[*ssa.Defer](c)) > 0 })
}

// Condition returns the condition of the branch that is the only way into b, or nil.
func Condition(b *ssa.BasicBlock) ssa.Value {
	if len(b.Preds) == 1 {
		if branch, ok := Last(b.Preds[0]).(*ssa.If); ok {
			return branch.Cond
		}
	}
	return nil
}
