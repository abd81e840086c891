package flow

import "github.com/basin/basin/poolcheck/internal/access"

// noteRemnants notes the receiver, or the parts of it, that the path has released and left in place.
func (w *walker) noteRemnants() {
	if w.fn.Signature.Recv() == nil {
		return
	}
	self := w.env[w.fn.Params[0]]
	// A second call takes another branch if this one has changed what it tested.
	changed := func(v *value) bool {
		return v.from != nil && v.from.written != nil || v == self && len(w.stored) > 0
	}
	if w.hasTested(changed) {
		return
	}
	for _, r := range w.freed {
		if r.value.root() != self || r.guarded || self.freed != nil && r != self.freed {
			continue
		}
		if part, ok := r.value.place(); ok && (part.HasField() || r == self.freed) {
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
