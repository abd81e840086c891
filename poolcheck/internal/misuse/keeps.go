package misuse

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// addKeeps records the parameters that fn stores or sends on every path.
func (c *checker) addKeeps(s *summary, fn *ssa.Function) {
	if slices.ContainsFunc(s.Writes, func(w write) bool { return w.Kind.resets() }) {
		return // they may be gone again by the end
	}
	for instr := range instructions(fn) {
		switch instr := instr.(type) {
		case *ssa.MapUpdate:
			c.addKeep(s, instr, instr.Value, instr.Map, inserted)
		case *ssa.Send:
			c.addKeep(s, instr, instr.X, instr.Chan, sent)
		case *ssa.Store:
			if call, ok := instr.Val.(*ssa.Call); ok && calleeName(&call.Call) == "append" {
				for _, v := range listed(call.Call.Args[1]) {
					c.addKeep(s, instr, v, instr.Addr, inserted)
				}
			} else if len(s.Writes) == 1 && is[*types.Slice](instr.Val.Type()) && paramIndex(fn, instr.Val) != noParam {
				c.addKeep(s, instr, instr.Val, instr.Addr, assigned) // a setter
			}
		case *ssa.Select, *ssa.UnOp, *ssa.Call:
			if waits(instr) {
				s.Keeps = slices.DeleteFunc(s.Keeps, func(k keep) bool { return k.How == sent })
			}
		}
	}
}

func (c *checker) addKeep(s *summary, at ssa.Instruction, v, in ssa.Value, how keepKind) {
	fn := at.Parent()
	if !refers(v.Type(), false) || !isUnavoidable(at.Block()) {
		return
	}
	for _, from := range c.origins(v) {
		i := paramIndex(fn, from.root)
		if i == noParam || from.path != "" {
			continue
		}
		for _, to := range c.origins(in) {
			if _, global := to.root.(*ssa.Global); global || paramIndex(fn, to.root) != noParam {
				s.Keeps = add(s.Keeps, keep{i, ref{paramIndex(fn, to.root), to.path}, how})
			}
		}
	}
}

// waits reports whether instr may wait for another goroutine.
func waits(instr ssa.Instruction) bool {
	switch instr := instr.(type) {
	case *ssa.UnOp:
		return instr.Op == token.ARROW
	case ssa.CallInstruction:
		return shortName(instr.Common()) == "Wait"
	}
	_, isSelect := instr.(*ssa.Select)
	return isSelect
}

// applyKeep shares an argument as k says.
func (w *walker) applyKeep(k keep, args []*value) {
	switch v := args[k.Param]; {
	case k.How == sent:
		w.send(v, w.posOf(w.at))
	case k.In.Param == noParam:
		w.insert(&value{outer: true}, v)
	case k.How == assigned:
		w.assign(w.follow(args[k.In.Param], k.In.Path), v)
	default:
		w.insert(args[k.In.Param], v)
	}
}

// isUnavoidable reports whether control passes through b before every return.
func isUnavoidable(b *ssa.BasicBlock) bool {
	return !slices.ContainsFunc(b.Parent().Blocks, func(end *ssa.BasicBlock) bool { return returns(end) && !b.Dominates(end) })
}

// returns reports whether b ends in a return, other than the one after a recovered panic.
func returns(b *ssa.BasicBlock) bool {
	_, ok := b.Instrs[len(b.Instrs)-1].(*ssa.Return)
	return ok && b != b.Parent().Recover
}

// listed returns the elements of v if it is a slice literal or a list of variadic arguments.
func listed(v ssa.Value) (elems []ssa.Value) {
	if s, ok := v.(*ssa.Slice); ok && isNew(s.X) {
		for _, instr := range referrers(s.X) {
			if addr, ok := instr.(*ssa.IndexAddr); ok {
				elems = append(elems, assignments(addr)...)
			}
		}
	}
	return elems
}
