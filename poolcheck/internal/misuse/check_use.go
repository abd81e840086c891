package misuse

import (
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// This file reports values that are used after they went back, or go back twice.

// use reports the values that are gone.
func (w *walker) use(values ...*value) {
	for _, v := range values {
		if r := v.gone(); r != nil {
			w.reportUse(r, w.posOf(w.at))
		}
	}
}

func (w *walker) reportUse(r *release, pos token.Pos) {
	if w.overused[r.at] {
		return // one finding for each release
	}
	name, where := w.nameOf(r), w.where(r.at)
	var ok bool
	switch r.Kind {
	case released, hijacked:
		ok = w.report(pos, "lease", "%s is used after it was released %s, so another borrower may have the connection: release it after the last use", name, where)
	case slabReset:
		ok = w.report(pos, "slab", "a value from %s is used after the Reset %s, which clears it for reuse: copy it first, or Reset after the last use", name, where)
	default:
		ok = w.report(pos, "use-after-put", "%s is used after it was put back %s, so another user may already have it: put it back after the last use", name, where)
	}
	w.overused[r.at] = ok
}

// pointerOnly names the functions, of package runtime and of assertion
// libraries, that do not look at what their arguments point to.
var pointerOnly = []string{"KeepAlive", "Nil", "NotNil", "Same", "NotSame"}

// useArguments reports the arguments that are gone, or wrap something that is.
func (w *walker) useArguments(inv invocation, sum *summary) {
	common := inv.site.Common()
	name := calleeName(common)
	if slices.Contains(pointerOnly, shortName(common)) {
		return
	}
	for i, arg := range inv.args {
		if sum.frees(i) && name != leaseType+".Hijack" {
			continue // release has more to say
		}
		w.use(arg)
		elems := listed(arguments(common)[i])
		if len(elems) > 0 && !printsAddresses(common) || arg.fn != nil && !writesCaptured(arg.fn) || arg.wraps && readsThrough(common, i) {
			if v := arg.holdsGone(); v != nil {
				w.use(v)
			}
		}
	}
}

func (s *summary) frees(param int) bool {
	return slices.ContainsFunc(s.Outcomes, func(o outcome) bool {
		return slices.ContainsFunc(o.Frees, func(f free) bool { return f.Of == ref{Param: param} })
	})
}

func printsAddresses(call *ssa.CallCommon) bool {
	return slices.ContainsFunc(call.Args, func(v ssa.Value) bool {
		c, ok := v.(*ssa.Const)
		return ok && c.Value != nil && strings.Contains(c.Value.ExactString(), "%p")
	})
}

func writesCaptured(fn *ssa.Function) bool {
	return slices.ContainsFunc(fn.FreeVars, func(v *ssa.FreeVar) bool {
		return refers(pointee(v.Type()), false) && len(assignments(v)) > 0
	})
}

// readsThrough reports whether call reaches into argument i, which is a reader,
// an encoder or the like, for what it was made around.
func readsThrough(call *ssa.CallCommon, i int) bool {
	if t := arguments(call)[i].Type(); i > 0 || call.Signature().Recv() == nil {
		return typeName(t) == "io.Reader" || typeName(t) == "io.Writer" || typeName(t) == "net/http.Request"
	}
	return slices.ContainsFunc([]string{"Read", "Write", "Encode", "Decode", "Scan", "Flush"}, func(verb string) bool {
		return strings.HasPrefix(shortName(call), verb)
	})
}

// checkSecondRelease reports a second Put. Leases and slabs forgive repetition.
func (w *walker) checkSecondRelease(first, second *release) {
	if first.Kind == putBack && second.Kind == putBack && !second.guarded {
		w.report(w.posOf(second.at), "double-put",
			"%s is put back twice, first %s, so two users may get it at once: put it back once on each path",
			w.nameOf(second), w.where(first.at))
	}
}
