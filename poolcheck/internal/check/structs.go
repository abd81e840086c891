package check

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// This file has what the checks of field-by-field resets share.

// A recycled is a struct type of this package whose values are pooled, and reset field by field.
type recycled struct {
	pointer types.Type
	fields  *types.Struct
	put     summary.Site // the first of its pool
	sites   []summary.Site
}

// recycledStructs returns each such type once for each of its pools.
func (p *Pass) recycledStructs() (found []recycled) {
	for _, put := range p.firstPuts(func(summary.Site) bool { return true }) {
		t := summary.PooledType(put)
		r := recycled{t, code.StructOf(code.Pointee(t)), put, p.SitesOf(put)}
		if r.fields == nil || r.fields.NumFields() == 0 || r.fields.Field(0).Pkg() != p.Pkg || !code.Is[*types.Pointer](t) || p.Configures(put, "Reset") {
			continue
		}
		var whole, part bool
		for _, s := range r.sites {
			for _, e := range p.EditsAt(s) {
				whole = whole || e.Kind.Resets() && e.Path == ""
				part = part || e.Kind.Resets()
			}
		}
		if part && !whole {
			found = append(found, r)
		}
	}
	return found
}

// firstPuts returns, for each pool, the first Put outside tests for which ok holds.
// It passes over calls of helpers, whose own Put says more, unless they are for values of any type.
func (p *Pass) firstPuts(ok func(summary.Site) bool) (puts []summary.Site) {
	for _, s := range p.Sites {
		if !s.IsPut || s.Path != "" || code.InTest(p.Fset, s.Call.Pos()) || !takesAnyType(s) || types.IsInterface(summary.PooledType(s)) {
			continue
		}
		if ok(s) && !slices.ContainsFunc(puts, func(put summary.Site) bool {
			return put.Pool.MayBe(s.Pool) && types.Identical(summary.PooledType(put), summary.PooledType(s))
		}) {
			puts = append(puts, s)
		}
	}
	return puts
}

func takesAnyType(put summary.Site) bool {
	fn := code.Declared(put.Call.Common())
	return types.IsInterface(put.Value.Type()) || fn != nil && fn.Signature().TypeParams().Len()+fn.Signature().RecvTypeParams().Len() > 0
}

// storesInUse returns the assignments to f outside tests, other than in a struct that is being built or lies within another.
// It also reports whether the field is plain: only read and assigned, with its address going nowhere.
func (p *Pass) storesInUse(f *types.Var) (stores []*ssa.Store, plain bool) {
	plain = true
	for _, addr := range p.Fields.Addresses[f.Origin()] {
		for _, instr := range code.Referrers(addr) {
			st, isStore := instr.(*ssa.Store)
			_, isLoad := instr.(*ssa.UnOp)
			plain = plain && (isLoad || isStore && st.Addr == addr)
			if isStore && st.Addr == addr && code.FieldOf(addr.X) == nil && !code.InTest(p.Fset, st.Parent().Pos()) && !p.isBeingBuilt(addr.X, 2) {
				stores = append(stores, st)
			}
		}
	}
	return stores, plain
}

// isBeingBuilt reports whether the struct v is new, or is the parameter of a private function that is only given new ones.
func (p *Pass) isBeingBuilt(v ssa.Value, depth int) bool {
	param, ok := v.(*ssa.Parameter)
	if !ok || depth == 0 || token.IsExported(param.Parent().Name()) {
		return code.IsNew(v) && !slices.ContainsFunc(p.Sites, func(s summary.Site) bool { return s.Value == v })
	}
	calls := p.Calls[param.Parent()]
	return len(calls) > 0 && !slices.ContainsFunc(calls, func(call ssa.CallInstruction) bool {
		return !p.isBeingBuilt(call.Common().Args[code.ParamIndex(param.Parent(), v)], depth-1)
	})
}

// consults reports whether fn branches on field f or on its size, as code does that fills a field once and means it to last.
func consults(fn *ssa.Function, f *types.Var) bool {
	isField := func(v ssa.Value) bool {
		if call := code.CallTo(v, "len", "cap"); call != nil {
			v = call.Args[0]
		}
		return code.LoadedField(v) == f.Origin()
	}
	return slices.ContainsFunc(code.Within[*ssa.If](fn), func(branch *ssa.If) bool {
		op, ok := branch.Cond.(*ssa.BinOp)
		return isField(branch.Cond) || ok && (isField(op.X) || isField(op.Y))
	})
}
