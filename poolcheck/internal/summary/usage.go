package summary

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

// A Usage is all that the code does with a pool, or with a value that holds one.
type Usage struct {
	Gets, Puts []ssa.CallInstruction
	Returned   bool
	Escapes    bool // it goes where its use cannot be followed
}

// Follow adds the uses of v, which is a pool, its address or the address of a pointer to it.
func (c *Package) Follow(u *Usage, v ssa.Value, depth int) {
	for _, instr := range code.Referrers(v) {
		c.FollowInto(u, v, instr, depth)
	}
}

func (c *Package) FollowInto(u *Usage, v ssa.Value, instr ssa.Instruction, depth int) {
	if depth > 8 {
		u.Escapes = true
		return
	}
	switch instr := instr.(type) {
	case *ssa.BinOp:
	case *ssa.UnOp, *ssa.IndexAddr:
		c.Follow(u, instr.(ssa.Value), depth+1)
	case *ssa.FieldAddr:
		if code.HoldsPool(instr.Type(), 3) {
			c.Follow(u, instr, depth+1)
		}
	case *ssa.Store:
		variable, isLocal := instr.Addr.(*ssa.Alloc)
		switch {
		case instr.Addr == v:
			u.Escapes = u.Escapes || code.Is[*types.Pointer](instr.Val.Type()) && !c.isPrivate(instr.Val)
		case isLocal:
			c.Follow(u, variable, depth+1)
		default:
			u.Escapes = true
		}
	case *ssa.MakeClosure:
		c.Follow(u, instr.Fn.(*ssa.Function).FreeVars[slices.Index(instr.Bindings, v)], depth+1)
		u.Escapes = u.Escapes || slices.ContainsFunc(code.Referrers(instr), func(use ssa.Instruction) bool {
			call, ok := use.(ssa.CallInstruction)
			_, isGo := use.(*ssa.Go)
			return !ok || isGo || call.Common().Value != instr || code.InLoop(use.Block(), nil) || len(code.Referrers(instr)) > 1
		})
	case *ssa.Return:
		u.Returned = true
	case ssa.CallInstruction:
		sum, i := c.OfCall(instr.Common()), slices.Index(code.Arguments(instr.Common()), v)
		switch {
		case slices.ContainsFunc(sum.Puts, func(p Put) bool { return p.Pool.Param == i }):
			u.Puts = append(u.Puts, instr)
		case slices.ContainsFunc(sum.Gets, func(g Get) bool { return g.Pool.Param == i && g.Only }):
			u.Gets = append(u.Gets, instr)
		default:
			u.Escapes = true
		}
	default:
		u.Escapes = true
	}
}

// isPrivate reports whether v is a new pool that is stored in one place only.
func (c *Package) isPrivate(v ssa.Value) bool {
	uses := slices.DeleteFunc(slices.Clone(code.Referrers(v)), func(instr ssa.Instruction) bool {
		_, ok := instr.(*ssa.FieldAddr)
		return ok
	})
	return c.IsNewPool(v) && len(uses) == 1
}

func (c *Package) IsNewPool(v ssa.Value) bool {
	switch v := v.(type) {
	case *ssa.Alloc:
		return code.HoldsPool(v.Type(), 3) && code.StructOf(code.Pointee(v.Type())) != nil
	case *ssa.Call:
		return c.OfCall(&v.Call).MakesNew
	}
	return false
}

// makesPool reports whether all that fn does with a new pool is to return it.
func (c *Package) makesPool(fn *ssa.Function) bool {
	if res := fn.Signature.Results(); res.Len() != 1 || !code.IsPoolOrWrapper(res.At(0).Type()) {
		return false
	}
	return !slices.ContainsFunc(code.Returned(fn, 0), func(v ssa.Value) bool {
		var u Usage
		c.Follow(&u, v, 0)
		return !c.IsNewPool(v) || u.Escapes || len(u.Puts) > 0
	})
}
