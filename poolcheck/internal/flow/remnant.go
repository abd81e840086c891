package flow

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
)

// noteRemnants notes what the path has released and left in place: a method's receiver or its parts, or a literal's captured variables.
func (w *walker) noteRemnants() {
	var self *value
	if w.fn.Signature.Recv() != nil {
		self = w.env[w.fn.Params[0]]
	}
	// A second call takes another branch if this one has changed what it tested.
	if w.hasTested(func(v *value) bool { return v.from != nil && v.from.written != nil || v == self && len(w.stored) > 0 }) {
		return
	}
	for _, r := range w.freed {
		root := r.value.root()
		part, inPlace := r.value.place()
		captured := slices.ContainsFunc(w.fn.FreeVars, func(v *ssa.FreeVar) bool { return w.env[v] == root })
		if inPlace && !r.guarded && (captured || root == self && (r == self.freed || self.freed == nil && part.HasField())) {
			w.emit(Remnant{w.fn, part, w.describe(r)})
		}
	}
}

// place returns the path to v from its root, if v can still be found there.
func (v *value) place() (p access.Path, ok bool) {
	for ; v != nil; v = v.source() {
		switch {
		case v.base != nil:
		case v.parent != nil:
			p = v.step + p
		case v.from != nil:
			// A list that is cut short has lost its elements, though it is the same memory.
			if v.from.written != nil && (v.isTaken() || p.Has(access.Element)) {
				return p, false
			}
			p = access.Deref + p
		}
	}
	return p, true
}
