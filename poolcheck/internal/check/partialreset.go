package check

import (
	"slices"
	"strings"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var partialReset = &Check{
	Name:     "partial-reset",
	Finds:    "a field that a reset leaves out",
	Optional: true,
	run:      (*Pass).checkFields,
}

// checkFields reports, on request, the fields that a field-by-field reset leaves out.
func (p *Pass) checkFields() {
	for _, s := range p.Sites {
		if s.Value == nil || !s.Path.Empty() {
			continue
		}
		t := summary.PooledType(s)
		fields := code.StructOf(code.Pointee(t))
		sites := p.SitesOf(s)
		var edits []summary.Edit
		for _, other := range sites {
			edits = append(edits, p.EditsAt(other)...)
		}
		first := slices.IndexFunc(sites, func(s summary.Site) bool {
			return slices.ContainsFunc(p.EditsAt(s), func(e summary.Edit) bool { return e.Kind.Resets() })
		})
		if fields == nil || first < 0 || sites[first].Call != s.Call {
			continue
		}
		var missed []string
		for i := range fields.NumFields() {
			f, step := fields.Field(i), access.Of(p.Step(t, i))
			changes := p.IsReplaced(f) || slices.ContainsFunc(edits, func(e summary.Edit) bool { return step.Overlaps(e.Path) })
			if f.Pkg() == p.Pkg && changes && !p.setsField(sites, step) {
				missed = append(missed, f.Name())
			}
		}
		if len(missed) > 0 {
			p.report(p.posOf(s.Call),
				"the reset of this pooled value leaves out %s, so the next user sees this one's data: reset every field",
				strings.Join(missed, ", "))
		}
	}
}

// setsField reports whether some site resets the field, or it is assigned after every Get.
func (p *Pass) setsField(sites []summary.Site, field access.Path) bool {
	var users, assigning int
	for _, s := range sites {
		assigns := false
		for _, e := range p.EditsAt(s) {
			if field.Overlaps(e.Path) && e.Kind.Resets() {
				return true
			}
			always := e.At.Block() == s.Call.Block() || code.IsUnavoidable(e.At.Block())
			assigns = assigns || field.Overlaps(e.Path) && e.Kind == summary.Replaces && always
		}
		switch passesOn := len(p.Of(code.Outermost(s.Call.Parent())).Gets) > 0; {
		case assigns && passesOn:
			return true
		case !s.IsPut && !passesOn:
			users++
			if assigns {
				assigning++
			}
		}
	}
	return users > 0 && assigning == users
}
