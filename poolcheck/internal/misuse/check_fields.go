package misuse

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// checkFields reports, on request, the fields that a field-by-field reset leaves out.
func (c *checker) checkFields() {
	for _, s := range c.sites {
		if s.value == nil || s.path != "" || !c.opts.Fields {
			continue
		}
		t := pooledType(s)
		fields := structOf(pointee(t))
		sites := c.sitesOf(s)
		var edits []edit
		for _, other := range sites {
			edits = append(edits, c.editsAt(other)...)
		}
		first := slices.IndexFunc(sites, func(s site) bool {
			return slices.ContainsFunc(c.editsAt(s), func(e edit) bool { return e.kind.resets() })
		})
		if fields == nil || first < 0 || sites[first].call != s.call {
			continue
		}
		var missed []string
		for i := range fields.NumFields() {
			f, step := fields.Field(i), c.step(t, i)
			changes := c.fields[f.Origin()]&replaced != 0 || slices.ContainsFunc(edits, func(e edit) bool { return step.overlaps(e.path) })
			if f.Pkg() == c.Pkg && changes && !c.setsField(sites, step) {
				missed = append(missed, f.Name())
			}
		}
		if len(missed) > 0 {
			c.report(c.posOf(s.call), "partial-reset",
				"the reset of this pooled value leaves out %s, so the next user sees this one's data: reset every field",
				strings.Join(missed, ", "))
		}
	}
}

// setsField reports whether some site resets the field, or it is assigned after every Get.
func (c *checker) setsField(sites []site, field path) bool {
	var users, assigning int
	for _, s := range sites {
		assigns := false
		for _, e := range c.editsAt(s) {
			if field.overlaps(e.path) && e.kind.resets() {
				return true
			}
			always := e.at.Block() == s.call.Block() || isUnavoidable(e.at.Block())
			assigns = assigns || field.overlaps(e.path) && e.kind == replaces && always
		}
		switch passesOn := len(c.summary(outermost(s.call.Parent())).Gets) > 0; {
		case assigns && passesOn:
			return true
		case !s.isPut && !passesOn:
			users++
			if assigns {
				assigning++
			}
		}
	}
	return users > 0 && assigning == users
}

// pooledType returns the type of the value that s gets or puts, behind any interface.
func pooledType(s site) types.Type {
	for _, instr := range referrers(s.value) {
		if assert, ok := instr.(*ssa.TypeAssert); ok && !s.isPut {
			return assert.AssertedType
		}
	}
	return concrete(s.value)
}
