package check

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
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
				f, field := r.fields.Field(i), access.Of(p.Step(r.pointer, i))
				if p.isLeftSet(r, f) && !p.setsField(r.sites, field) {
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
		return slices.ContainsFunc(p.EditsAt(s), func(e summary.Edit) bool { return e.Kind == summary.Decodes && e.Path.Empty() })
	}) {
		return true
	}
	stores, plain := p.storesInUse(f)
	if !plain || len(stores) == 0 || p.Recycles(f) || code.Is[*types.Slice](f.Type()) && p.OnlyGrows(f) { // the last is for no-reset
		return false
	}
	return !slices.ContainsFunc(stores, func(st *ssa.Store) bool {
		isSpace := code.Is[*types.Slice](f.Type()) && slices.ContainsFunc(p.Origins(st.Val), func(o summary.Origin) bool { return code.IsNew(o.Root) })
		return isSpace || code.IsZero(st.Val) || consults(st.Parent(), f)
	})
}

// setsField reports whether some site resets the field, or it is assigned after every Get.
func (p *Pass) setsField(sites []summary.Site, field access.Path) bool {
	var users, assigning int
	for _, s := range sites {
		assigns := false
		for _, e := range p.EditsAt(s) {
			if !field.Overlaps(e.Path) {
				continue
			}
			if e.Kind.Resets() {
				return true
			}
			always := e.At.Block() == s.Call.Block() || code.PrecedesSuccess(e.At.Block())
			assigns = assigns || e.Kind == summary.Replaces && always
		}
		switch passesOn := len(p.Of(code.Outermost(s.Call.Parent())).Gets) > 0; {
		case assigns && passesOn:
			return true
		case !s.IsPut && !passesOn && !code.InTest(p.Fset, s.Call.Pos()):
			users++
			if assigns {
				assigning++
			}
		}
	}
	return users > 0 && assigning == users
}
