package flow

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// release takes a value away from the function.
func (w *walker) release(r *release) {
	r.value = r.value.start()
	v := r.value
	r.guarded = w.guards(v)
	if v.literal != "" || r.argument() != nil && !code.Refers(code.Concrete(r.argument()), false) {
		return
	}
	if v.freed != nil {
		if !r.guarded {
			w.emit(SecondRelease{w.describe(v.freed), w.describe(r)})
		}
		return
	}
	if r.Kind == summary.PutBack {
		w.use(v)
	}
	set(&w.trail, &v.freed, r)
	push(&w.trail, &w.freed, r)
	w.distinguish(r.at, nil)
	if v.lease != nil {
		set(&w.trail, &v.lease.settled, true)
	}

	w.releaseAdopted(r, v)
	for _, field := range v.parts {
		if field.step.Kept() && r.Kind == summary.PutBack {
			w.releaseAdopted(r, field)
		}
	}
	w.noteShares()
}

// releaseAll makes the releases of one call. One argument may be memory of another, and so go with it.
func (w *walker) releaseAll(freed []*release) {
	live := slices.DeleteFunc(slices.Clone(freed), func(r *release) bool { return r.value.gone() != nil })
	for _, r := range freed {
		if first := r.value.gone(); first == nil || !slices.Contains(live, r) || slices.Contains(freed, first) && first.value == r.value.start() {
			w.release(r)
		}
	}
}

// releaseAdopted releases, along with r, the slice that the path has stored at addr.
func (w *walker) releaseAdopted(r *release, addr *value) {
	if c := addr.content; addr.adopts && c.start().literal == "" && c.gone() == nil {
		inner := *r
		inner.value, inner.adopted = c, addr != r.value
		w.release(&inner)
	}
}

// finish ends a path at a return.
func (w *walker) finish(results []*value) {
	ret := w.at.(*ssa.Return)
	w.noteReturned(ret, results)
	w.noteStored()
	w.noteLeaks(ret, results)
	w.noteRemnants()
	w.addOutcome(results)
	w.addLoans()
	w.addUndos(ret, results)
}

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
		// A list that is cut short has lost its elements, though it is the same memory.
		if v.lastStep() == access.Deref && v.from.written != nil && (v.isTaken() || p.Has(access.Element)) {
			return p, false
		}
		p = v.lastStep() + p
	}
	return p, true
}
