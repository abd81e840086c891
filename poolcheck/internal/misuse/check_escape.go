package misuse

import (
	"go/token"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// This file reports pooled memory that is returned, stored or sent although it goes back.

// A share is a value that the path has made available to other code.
type share struct {
	value *value
	in    *value // the collection that holds it, or nil
	by    ssa.Instruction
	pos   token.Pos
}

func (w *walker) reportEscape(pos token.Pos, verb string, v *value) {
	r := v.gone()
	name, where := w.nameOf(r), w.where(r.at)
	switch {
	case r.Kind == released:
		w.report(pos, "lease", "%s or its connection is %s but is released %s, so another borrower may have it: pass on the lease and release it after the last use", name, verb, where)
	case r.Kind == slabReset:
		w.report(pos, "slab", "a value from %s is %s but the Reset %s clears it for reuse: copy it, or Reset after the last use", name, verb, where)
	case v == r.value:
		w.report(pos, "escape", "%s is %s but is put back %s, so the pool's next user will overwrite it: copy it, or leave the Put to its last user", name, verb, where)
	default:
		w.report(pos, "escape", "memory of %s is %s but %[1]s is put back %[3]s, so the pool's next user will overwrite it: copy the data first", name, verb, where)
	}
}

func (w *walker) checkReturned(ret *ssa.Return, results []*value) {
	n := len(results)
	failed := n > 1 && isError(ret.Results[n-1].Type()) && results[n-1].nonNil
	for _, result := range results {
		if v := result.holdsGone(); v != nil && (!failed || v.base != nil) && (result.fn == nil || !writesCaptured(result.fn)) {
			w.reportEscape(w.posOf(ret), "returned", v)
		}
	}
}

// checkStored looks at what the path leaves behind in variables and collections that outlive it.
func (w *walker) checkStored() {
	for _, addr := range w.stored {
		if !addr.outlives() || addr.content.fn != nil {
			continue
		}
		// A field that holds the pooled value itself, and is put back from there, is only left dangling.
		if v := addr.content.holdsGone(); v != nil && !w.isHome(addr, v) {
			w.reportEscape(w.posOf(addr.written), "stored", v)
		}
	}
	for _, s := range w.shared {
		if s.in != nil && s.in.outlives() {
			if v := s.value.holdsGone(); v != nil {
				w.reportEscape(s.pos, "stored", v)
			}
		}
	}
}

// passOn allows for pooled memory that was stored in an argument for the sake
// of this call, as when middleware replaces a request's body for the next handler.
func (w *walker) passOn(inv invocation) {
	call := inv.site.Common()
	if name := shortName(call); declared(call) != nil && !call.IsInvoke() && name != "ServeHTTP" && name != "Next" {
		return
	}
	for _, addr := range w.stored {
		if addr.parent != nil && slices.ContainsFunc(inv.args, addr.isReachedThrough) &&
			addr.content.find((*value).isPooled) != nil && addr.content.holdsGone() == nil {
			w.forget(addr)
		}
	}
}

// isHome reports whether addr is where v lived when it was put back, as in Put(c.buf).
func (w *walker) isHome(addr, v *value) bool {
	r := v.gone()
	if v.backing().from == addr {
		return true
	}
	if addr.content.start() != r.value {
		return false
	}
	if r.argument() == nil {
		return r.Of.Path != ""
	}
	load, ok := unwrap(r.argument()).(*ssa.UnOp)
	return ok && w.env[load.X] == addr
}

// abandon ends a path that the walk cuts short. In a function that never
// returns, that is the only chance to see what it has stored.
func (w *walker) abandon() {
	if len(w.shared) > 0 && len(w.freed) > 0 && w.neverReturns() {
		w.checkStored()
	}
}

func (w *walker) neverReturns() bool { return !slices.ContainsFunc(w.fn.Blocks, returns) }

func (w *walker) send(v *value, pos token.Pos) {
	if gone := v.holdsGone(); gone != nil {
		w.reportEscape(pos, "sent", gone)
	}
	w.share(share{value: v, by: w.at, pos: pos})
}

// insert adds v to the collection in.
func (w *walker) insert(in, v *value) {
	if in.outlives() {
		w.share(share{v, in, w.at, w.posOf(w.at)})
	} else if v.literal == "" {
		w.assign(w.part(in, element, v), v)
		w.handOver(v)
	}
}

func (w *walker) share(s share) {
	w.handOver(s.value)
	if s.value.literal == "" {
		push(&w.trail, &w.shared, s)
	}
	if s.value.find((*value).isPooled) != nil {
		w.distinguish(s.by)
	}
}

// empty allows for the removal of anything from the collection in.
func (w *walker) empty(in *value) {
	w.unshare(func(s share) bool { return in.isReachedThrough(s.in) })
	for _, p := range in.parts {
		if p.step == element {
			w.forget(p)
		}
	}
}

// synchronize allows for a wait, which may be for the receivers of what was shared to finish.
func (w *walker) synchronize() {
	w.unshare(func(s share) bool { return s.in == nil || s.value.base == nil })
}

func (w *walker) unshare(done func(share) bool) {
	if slices.ContainsFunc(w.shared, done) {
		set(&w.trail, &w.shared, slices.DeleteFunc(slices.Clone(w.shared), done))
	}
}

// checkShares runs after a release: it looks for other goroutines that may still have the value.
func (w *walker) checkShares() {
	for _, s := range w.shared {
		if v := s.value.holdsGone(); v != nil && s.in == nil {
			if _, ok := s.by.(*ssa.Go); ok {
				w.reportCaptured(s.pos, v.gone())
			} else {
				w.reportEscape(s.pos, "sent", v)
			}
		}
	}
}
