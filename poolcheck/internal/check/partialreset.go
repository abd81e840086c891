package check

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/names"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var partialReset = &Check{
	Name:     "partial-reset",
	Finds:    "a field that a reset leaves out",
	Optional: true,
	run: func(p *Pass) {
		for _, r := range p.recycledStructs() {
			var missed []string
			for i := range r.fields.NumFields() {
				f, field := r.fields.Field(i), p.Step(r.pointer, i)
				if p.isLeftSet(r, f) && !p.isSetForEachUse(r, field) {
					missed = append(missed, f.Name())
				}
			}
			if len(missed) > 0 {
				p.report(p.posOf(r.put.Call),
					"the reset of this pooled value leaves out %s, so the next user sees this one's data: reset every field",
					strings.Join(missed, ", "))
			}
		}
	},
}

// isLeftSet reports whether users of r set field f, and the package shows no
// sign of clearing it, of using it as scratch space, or of meaning it to last.
func (p *Pass) isLeftSet(r recycled, f *types.Var) bool {
	if f.Exported() && slices.ContainsFunc(r.sites, func(s summary.Site) bool {
		return slices.ContainsFunc(p.EditsAt(s), func(e summary.Edit) bool { return e.Kind == summary.Decodes && e.Path == "" })
	}) {
		return true
	}
	stores, plain := p.storesInUse(f)
	if !plain || len(stores) == 0 || p.UseOf(f).Recycled() || code.Is[*types.Slice](f.Type()) && p.UseOf(f).OnlyGrows() { // the last is for no-reset
		return false
	}
	return p.startsAtZero(f, stores) && !slices.ContainsFunc(stores, func(st *ssa.Store) bool {
		_, fromGlobal := code.LoadedFrom(st.Val).(*ssa.Global)
		clears := code.IsZero(st.Val) || fromGlobal
		return clears || isSetting(st, f) || consults(st.Parent(), f) || p.isEquipment(st, f)
	})
}

// startsAtZero reports whether some user may count on f's zero value: it is a flag, a sum, something that
// is tested for zero, or something that other packages may or may not set. Other fields are usually set before they are read.
func (p *Pass) startsAtZero(f *types.Var, stores []*ssa.Store) bool {
	if f.Exported() || code.IsBasic(f.Type(), types.IsBoolean) {
		return true
	}
	return slices.ContainsFunc(stores, func(st *ssa.Store) bool {
		sum, ok := st.Val.(*ssa.BinOp)
		return ok && code.LoadedField(sum.X) == f.Origin() || token.IsExported(st.Parent().Name()) && code.ParamIndex(st.Parent(), st.Val) > 0
	}) || slices.ContainsFunc(p.Fields.Addresses[f.Origin()], func(addr *ssa.FieldAddr) bool {
		return slices.ContainsFunc(code.Users[*ssa.UnOp](addr), func(load *ssa.UnOp) bool {
			return slices.ContainsFunc(code.Users[*ssa.BinOp](load), func(test *ssa.BinOp) bool {
				return (test.Op == token.EQL || test.Op == token.NEQ) && code.IsZero(test.Y)
			})
		})
	})
}

// isSetting reports whether st copies f from a namesake, as options are handed down from a client to its requests.
func isSetting(st *ssa.Store, f *types.Var) bool {
	from := code.LoadedField(st.Val)
	return from != nil && (from.Name() == f.Name() || names.Setting(from.Name(), f.Name()))
}

// isEquipment reports whether st gives f something to use again: new space or a channel, or what a call has made of its old value.
func (p *Pass) isEquipment(st *ssa.Store, f *types.Var) bool {
	if code.Is[*types.Basic](f.Type()) {
		return false
	}
	if call, ok := st.Val.(*ssa.Call); ok && slices.ContainsFunc(call.Call.Args, func(v ssa.Value) bool { return code.LoadedField(v) == f.Origin() }) {
		return true
	}
	return code.Is[*types.Chan](f.Type()) ||
		code.Is[*types.Slice](f.Type()) && slices.ContainsFunc(p.Origins(st.Val), func(o summary.Origin) bool { return code.IsNew(o.Root) })
}

// isSetForEachUse reports whether some site of r's type resets the field, or always assigns it.
// The users that do neither are then taken not to read it.
func (p *Pass) isSetForEachUse(r recycled, field access.Path) bool {
	return slices.ContainsFunc(p.Sites, func(s summary.Site) bool {
		if s.Value == nil || !types.Identical(summary.PooledType(s), r.pointer) || code.InTest(p.Fset, s.Call.Pos()) {
			return false
		}
		var assigned []*ssa.BasicBlock
		for _, e := range p.EditsAt(s) {
			if overlaps := field.Within(e.Path) || e.Path.Within(field); overlaps && e.Kind.Resets() {
				return e.Path != "" || slices.Contains(r.sites, s)
			} else if overlaps && e.Kind == summary.Replaces {
				assigned = append(assigned, e.At.Block())
			}
		}
		unassigned := code.Reachable([]*ssa.BasicBlock{usableFrom(s)}, assigned...)
		return len(assigned) > 0 && !slices.ContainsFunc(s.Call.Parent().Blocks, func(b *ssa.BasicBlock) bool { return unassigned(b) && code.Succeeds(b) })
	})
}

// usableFrom returns the block in which the value of s first has its own type: for a checked assertion, the branch that follows.
func usableFrom(s summary.Site) *ssa.BasicBlock {
	if s.IsPut {
		return s.Call.Parent().Blocks[0]
	}
	b := s.Call.Block()
	for _, assert := range code.Users[*ssa.TypeAssert](s.Value) {
		if b = assert.Block(); assert.CommaOk && len(b.Succs) == 2 {
			return b.Succs[0]
		}
	}
	return b
}
