package summary

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/names"
)

// addKeeps records the parameters, and views of them, that fn stores or sends whenever it succeeds.
func (c *Package) addKeeps(s *Summary, fn *ssa.Function) {
	// What is inserted somewhere may be gone again by the end, if anything is reset.
	lasts := !slices.ContainsFunc(s.Writes, func(w Write) bool { return w.Kind.Resets() })
	insert := func(at ssa.Instruction, v, in ssa.Value, how KeepKind) {
		if lasts && code.IsUnavoidable(at.Block()) {
			c.addKeep(s, fn, v, in, how)
		}
	}
	for _, instr := range code.Instructions[ssa.Instruction](fn) {
		switch instr := instr.(type) {
		case *ssa.MapUpdate:
			insert(instr, instr.Value, instr.Map, Inserted)
		case *ssa.Send:
			insert(instr, instr.X, instr.Chan, Sent)
		case *ssa.Store:
			if call := code.CallTo(instr.Val, "append"); call != nil {
				for _, v := range code.Listed(call.Args[1]) {
					insert(instr, v, instr.Addr, Inserted)
				}
			} else if c.sets(instr) {
				c.addKeep(s, fn, instr.Val, instr.Addr, Assigned)
			}
		case *ssa.Select, *ssa.UnOp, *ssa.Call:
			if code.Waits(instr) {
				s.Keeps = slices.DeleteFunc(s.Keeps, func(k Keep) bool { return k.How == Sent })
			}
		}
	}
}

// sets reports whether st leaves a slice in a variable for later. It does not if its function
// only points a reader or the like at its input: as a reset does, or one that goes on to work with it.
func (c *Package) sets(st *ssa.Store) bool {
	fn, to := st.Parent(), c.Sole(st.Addr)
	if !code.Is[*types.Slice](st.Val.Type()) || to.Root == nil || c.Sole(st.Val).Root == nil ||
		code.IsNew(st.Addr) || names.Reset(fn.Name()) || !code.PrecedesSuccess(st.Block()) {
		return false
	}
	isHolder := func(v ssa.Value) bool {
		return slices.ContainsFunc(c.Origins(v), func(o Origin) bool { return o.Root == to.Root && to.Path.Within(o.Path) })
	}
	return !slices.ContainsFunc(c.EditsIn(fn), func(e Edit) bool {
		return e.At != st && e.Root == to.Root && e.Path == to.Path && !code.Follows(st, e.At, nil)
	}) && !slices.ContainsFunc(code.Within[ssa.CallInstruction](fn), func(call ssa.CallInstruction) bool {
		return slices.ContainsFunc(code.Arguments(call.Common()), isHolder) && !code.Follows(st, call, nil)
	})
}

// addKeep records that fn keeps v in the variable, collection or channel in.
func (c *Package) addKeep(s *Summary, fn *ssa.Function, v, in ssa.Value, how KeepKind) {
	if !code.Refers(v.Type(), false) {
		return
	}
	for _, from := range c.Origins(v) {
		i := code.ParamIndex(fn, from.Root)
		if i == code.NoParam || from.Path != "" && (!from.Path.Owned() || !code.Is[*types.Slice](v.Type()) || c.takes(fn, from)) {
			continue
		}
		for _, to := range c.Origins(in) {
			if _, global := to.Root.(*ssa.Global); global || to.Root != from.Root && code.ParamIndex(fn, to.Root) != code.NoParam {
				s.Keeps = code.Add(s.Keeps, Keep{Ref{i, from.Path}, from.Shape&Advanced != 0, Ref{code.ParamIndex(fn, to.Root), to.Path}, how})
			}
		}
	}
}
