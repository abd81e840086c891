package summary

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

// addKeeps records the parameters that fn stores or sends on every path.
func (c *Package) addKeeps(s *Summary, fn *ssa.Function) {
	if slices.ContainsFunc(s.Writes, func(w Write) bool { return w.Kind.Resets() }) {
		return // they may be gone again by the end
	}
	for instr := range code.Instructions(fn) {
		switch instr := instr.(type) {
		case *ssa.MapUpdate:
			c.addKeep(s, instr, instr.Value, instr.Map, inserted)
		case *ssa.Send:
			c.addKeep(s, instr, instr.X, instr.Chan, Sent)
		case *ssa.Store:
			if call, ok := instr.Val.(*ssa.Call); ok && code.CalleeName(&call.Call) == "append" {
				for _, v := range code.Listed(call.Call.Args[1]) {
					c.addKeep(s, instr, v, instr.Addr, inserted)
				}
			} else if len(s.Writes) == 1 && code.Is[*types.Slice](instr.Val.Type()) && code.ParamIndex(fn, instr.Val) != code.NoParam {
				c.addKeep(s, instr, instr.Val, instr.Addr, Assigned) // a setter
			}
		case *ssa.Select, *ssa.UnOp, *ssa.Call:
			if code.Waits(instr) {
				s.Keeps = slices.DeleteFunc(s.Keeps, func(k Keep) bool { return k.How == Sent })
			}
		}
	}
}

func (c *Package) addKeep(s *Summary, at ssa.Instruction, v, in ssa.Value, how KeepKind) {
	fn := at.Parent()
	if !code.Refers(v.Type(), false) || !code.IsUnavoidable(at.Block()) {
		return
	}
	for _, from := range c.Origins(v) {
		i := code.ParamIndex(fn, from.Root)
		if i == code.NoParam || !from.Path.Empty() {
			continue
		}
		for _, to := range c.Origins(in) {
			if _, global := to.Root.(*ssa.Global); global || code.ParamIndex(fn, to.Root) != code.NoParam {
				s.Keeps = add(s.Keeps, Keep{i, Ref{code.ParamIndex(fn, to.Root), to.Path}, how})
			}
		}
	}
}
