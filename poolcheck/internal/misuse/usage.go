package misuse

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A usage is all that the code does with a pool, or with a value that holds one.
type usage struct {
	gets, puts []ssa.CallInstruction
	returned   bool
	escapes    bool // it goes where its use cannot be followed
}

// follow adds the uses of v, which is a pool, its address or the address of a pointer to it.
func (c *checker) follow(u *usage, v ssa.Value, depth int) {
	for _, instr := range referrers(v) {
		c.followInto(u, v, instr, depth)
	}
}

func (c *checker) followInto(u *usage, v ssa.Value, instr ssa.Instruction, depth int) {
	if depth > 8 {
		u.escapes = true
		return
	}
	switch instr := instr.(type) {
	case *ssa.BinOp:
	case *ssa.UnOp, *ssa.IndexAddr:
		c.follow(u, instr.(ssa.Value), depth+1)
	case *ssa.FieldAddr:
		if holdsPool(instr.Type(), 3) {
			c.follow(u, instr, depth+1)
		}
	case *ssa.Store:
		variable, isLocal := instr.Addr.(*ssa.Alloc)
		switch {
		case instr.Addr == v:
			u.escapes = u.escapes || is[*types.Pointer](instr.Val.Type()) && !c.isPrivate(instr.Val)
		case isLocal:
			c.follow(u, variable, depth+1)
		default:
			u.escapes = true
		}
	case *ssa.MakeClosure:
		c.follow(u, instr.Fn.(*ssa.Function).FreeVars[slices.Index(instr.Bindings, v)], depth+1)
		u.escapes = u.escapes || slices.ContainsFunc(referrers(instr), func(use ssa.Instruction) bool {
			call, ok := use.(ssa.CallInstruction)
			_, isGo := use.(*ssa.Go)
			return !ok || isGo || call.Common().Value != instr || inLoop(use.Block(), nil) || len(referrers(instr)) > 1
		})
	case *ssa.Return:
		u.returned = true
	case ssa.CallInstruction:
		sum, i := c.summaryOf(instr.Common()), slices.Index(arguments(instr.Common()), v)
		switch {
		case slices.ContainsFunc(sum.Puts, func(p put) bool { return p.Pool.Param == i }):
			u.puts = append(u.puts, instr)
		case slices.ContainsFunc(sum.Gets, func(g get) bool { return g.Pool.Param == i && g.Only }):
			u.gets = append(u.gets, instr)
		default:
			u.escapes = true
		}
	default:
		u.escapes = true
	}
}

// isPrivate reports whether v is a new pool that is stored in one place only.
func (c *checker) isPrivate(v ssa.Value) bool {
	uses := slices.DeleteFunc(slices.Clone(referrers(v)), func(instr ssa.Instruction) bool {
		_, ok := instr.(*ssa.FieldAddr)
		return ok
	})
	return c.isNewPool(v) && len(uses) == 1
}

func (c *checker) isNewPool(v ssa.Value) bool {
	switch v := v.(type) {
	case *ssa.Alloc:
		return holdsPool(v.Type(), 3) && structOf(pointee(v.Type())) != nil
	case *ssa.Call:
		return c.summaryOf(&v.Call).MakesNew
	}
	return false
}

// holdsPool reports whether t is, points to or contains a pool of objects or buffers.
func holdsPool(t types.Type, depth int) bool {
	t = pointee(pointee(t))
	if name := typeName(t); name == syncPool || name == objPool || name == bufPool {
		return true
	}
	if a, ok := t.Underlying().(*types.Array); ok && depth >= 0 {
		return holdsPool(a.Elem(), depth-1)
	}
	if s := structOf(t); s != nil && depth > 0 {
		for f := range s.Fields() {
			if holdsPool(f.Type(), depth-1) {
				return true
			}
		}
	}
	return false
}

// makesPool reports whether all that fn does with a new pool is to return it.
func (c *checker) makesPool(fn *ssa.Function) bool {
	if res := fn.Signature.Results(); res.Len() != 1 || !isPoolOrWrapper(res.At(0).Type()) {
		return false
	}
	return !slices.ContainsFunc(returned(fn, 0), func(v ssa.Value) bool {
		var u usage
		c.follow(&u, v, 0)
		return !c.isNewPool(v) || u.escapes || len(u.puts) > 0
	})
}

func isPoolOrWrapper(t types.Type) bool { return holdsPool(t, 1) }

// inLoop reports whether control can come back to b without passing through outside.
func inLoop(b, outside *ssa.BasicBlock) bool { return b != outside && reaches(b, b, outside) }

// follows reports whether control can get to later from earlier, without passing through avoiding.
func follows(later, earlier ssa.Instruction, avoiding *ssa.BasicBlock) bool {
	b := later.Block()
	return earlier.Block() == b && slices.Index(b.Instrs, earlier) < slices.Index(b.Instrs, later) || reaches(earlier.Block(), b, avoiding)
}

func reaches(from, to, avoiding *ssa.BasicBlock) bool {
	seen := map[*ssa.BasicBlock]bool{avoiding: true}
	for next := slices.Clone(from.Succs); len(next) > 0; next = next[1:] {
		if b := next[0]; !seen[b] {
			if b == to {
				return true
			}
			seen[b] = true
			next = append(next, b.Succs...)
		}
	}
	return false
}
