package misuse

import (
	"slices"
	"strings"
)

// checkClose reports a Close method that would put a field back again if it were called twice.
func (w *walker) checkClose() {
	if w.fn.Signature.Recv() == nil || !strings.EqualFold(w.fn.Name(), "Close") {
		return
	}
	self := w.env[w.fn.Params[0]]
	// A second call takes another branch if this one has changed what it tested.
	changed := func(v *value) bool {
		return v.from != nil && v.from.written != nil || v == self && len(w.stored) > 0
	}
	if self.freed != nil || slices.ContainsFunc(w.tested, func(cond *value) bool { return cond.dependsOn(changed) }) {
		return
	}
	for _, r := range w.freed {
		of, _, ok := r.value.ref()
		if !ok || of.Param != 0 || of.Path.selector() == "" || r.Kind != putBack || r.guarded || !r.value.isInPlace() {
			continue
		}
		field := w.fn.Params[0].Name() + of.Path.selector()
		w.report(w.posOf(r.at), "close",
			"%s puts %s back here but keeps it, so a second %[1]s puts it back again and two users may get it: set it to nil, and check for nil first",
			w.fn.Name(), field)
	}
}

// isInPlace reports whether v can still be found where it was loaded from.
func (v *value) isInPlace() bool {
	for ; v != nil; v = v.source() {
		if v.isTaken() && v.from.written != nil {
			return false
		}
	}
	return true
}
