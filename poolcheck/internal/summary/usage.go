package summary

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
)

// A Usage is all that the code does with a pool, or with a value that holds one.
type Usage struct {
	Gets, Puts []ssa.CallInstruction
	Indirect   bool // the pool lies behind a pointer in what holds it
	Returned   bool
	Escapes    bool // it goes where its use cannot be followed
}

// Follow adds the uses of v, which is a pool, its address or the address of a pointer to it.
func (c *Package) Follow(u *Usage, v ssa.Value, depth int) {
	for _, instr := range code.Referrers(v) {
		c.FollowInto(u, v, instr, depth)
	}
}

// FollowInto is [Package.Follow] for the one use of v by instr.
func (c *Package) FollowInto(u *Usage, v ssa.Value, instr ssa.Instruction, depth int) {
	if depth > 8 {
		u.Escapes = true
		return
	}
	switch instr := instr.(type) {
	case *ssa.BinOp:
	case *ssa.UnOp:
		_, isVariable := code.Unwrap(v).(*ssa.Alloc)
		u.Indirect = u.Indirect || !isVariable && code.Is[*types.Pointer](instr.Type())
		c.Follow(u, instr, depth+1)
	case *ssa.IndexAddr:
		c.Follow(u, instr, depth+1)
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
		c.followCall(u, instr, slices.Index(code.Arguments(instr.Common()), v), depth)
	default:
		u.Escapes = true
	}
}

// followCall adds what call does with its argument i.
func (c *Package) followCall(u *Usage, call ssa.CallInstruction, i, depth int) {
	sum, callee := c.OfCall(call.Common()), call.Common().StaticCallee()
	_, isGo := call.(*ssa.Go)
	var inner Usage
	if j := slices.IndexFunc(sum.Puts, func(p Put) bool { return p.Pool.Param == i }); j >= 0 {
		inner.Puts, inner.Indirect = []ssa.CallInstruction{call}, sum.Puts[j].Pool.Path.Has(access.Deref)
	} else if j := slices.IndexFunc(sum.Gets, func(g Get) bool { return g.Pool.Param == i && g.Only }); j >= 0 {
		inner.Gets, inner.Indirect = []ssa.CallInstruction{call}, sum.Gets[j].Pool.Path.Has(access.Deref)
	} else if callee != nil && len(callee.Blocks) > 0 && i >= 0 && !isGo && !u.Escapes {
		c.Follow(&inner, callee.Params[i], depth+3)
		inner.Escapes = inner.Escapes || inner.Returned || inner.Reuses(callee, nil)
	} else {
		inner.Escapes = true
	}
	if len(inner.Gets) > 0 {
		u.Gets = append(u.Gets, call)
	}
	if len(inner.Puts) > 0 {
		u.Puts = append(u.Puts, call)
	}
	u.Indirect, u.Escapes = u.Indirect || inner.Indirect, u.Escapes || inner.Escapes
}

// Reuses reports whether, within one call of fn, a Get may find what a Put has
// left. If the pool is made in fn, made is the block that makes it.
func (u *Usage) Reuses(fn *ssa.Function, made *ssa.BasicBlock) bool {
	return slices.ContainsFunc(u.Gets, func(get ssa.CallInstruction) bool {
		return get.Parent() != fn || slices.ContainsFunc(u.Puts, func(put ssa.CallInstruction) bool { return precedes(put, get, made) })
	})
}

// precedes reports whether put may run before get, on a pool that block made makes.
func precedes(put, get ssa.CallInstruction, made *ssa.BasicBlock) bool {
	if _, deferred := put.(*ssa.Defer); deferred {
		return false
	}
	if put.Parent() != get.Parent() {
		return !code.IsDeferred(put.Parent())
	}
	return code.Follows(get, put, made)
}

// isPrivate reports whether v is a new pool that is stored in one place only.
func (c *Package) isPrivate(v ssa.Value) bool {
	return c.IsNewPool(v) && len(code.Referrers(v))-len(code.Users[*ssa.FieldAddr](v)) == 1
}

// IsNewPool reports whether v is a pool, or a holder of one, that its function makes or has a factory make.
func (c *Package) IsNewPool(v ssa.Value) bool {
	if call, i := code.ResultOf(v); call != nil {
		return i == 0 && !code.Is[*types.Tuple](v.Type()) && c.OfCall(&call.Call).MakesNew
	}
	_, isMade := v.(*ssa.Alloc)
	return isMade && code.HoldsPool(v.Type(), 3) && code.StructOf(code.Pointee(v.Type())) != nil
}

// makesPool reports whether all that fn does with a new pool is to return it.
func (c *Package) makesPool(fn *ssa.Function) bool {
	if res := fn.Signature.Results(); res.Len() == 0 || !code.IsPoolOrWrapper(res.At(0).Type()) {
		return false
	}
	return !slices.ContainsFunc(code.Returned(fn, 0), func(v ssa.Value) bool {
		var u Usage
		c.Follow(&u, v, 0)
		return !code.IsZero(v) && !c.IsNewPool(v) || u.Escapes || len(u.Puts) > 0
	})
}
