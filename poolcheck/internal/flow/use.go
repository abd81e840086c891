package flow

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/names"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// use notes the values that are gone.
func (w *walker) use(values ...*value) {
	for _, v := range values {
		if r := v.gone(); r != nil {
			w.emit(Use{w.inSource(w.at), w.describe(r)})
		}
	}
}

// useArguments notes the arguments that are gone, or wrap something that is.
func (w *walker) useArguments(inv invocation, sum *summary.Summary) {
	common := inv.site.Common()
	name := code.CalleeName(common)
	if names.PointerOnly(code.ShortName(common)) {
		return
	}
	for _, r := range sum.Reads {
		if holder := inv.args[r.Param]; len(holder.parts) > 0 && holder.gone() == nil {
			w.use(w.follow(holder, r.Path))
		}
	}
	for i, arg := range inv.args {
		if sum.Frees(i) && name != code.Lease+".Hijack" {
			continue // release has more to say
		}
		w.use(arg)
		w.useVacated(common, i, arg)
		elems := code.Listed(code.Arguments(common)[i])
		if len(elems) > 0 && !printsAddresses(common) || arg.fn != nil && !writesCaptured(arg.fn) || arg.wraps && readsThrough(common, i) {
			if v := arg.holdsGone(); v != nil {
				w.use(v)
			}
		} else if v := code.Arguments(common)[i]; isShownWhole(v, arg) && len(sum.Writes) == 0 {
			if view := arg.holdsGone(); view != nil && view.base != nil {
				w.use(view)
			}
		}
	}
}

// isShownWhole reports whether the argument v is a local struct whose callee is there to read it, and
// not to refill it: it is passed by value, or as an any, as to an encoder.
func isShownWhole(v ssa.Value, arg *value) bool {
	iface, _ := v.Type().Underlying().(*types.Interface)
	return code.StructOf(code.Concrete(v)) != nil && !arg.outer || arg.made && iface != nil && iface.Empty()
}

// useVacated notes an argument that is nil only because the slice in its field has gone
// back. A function that returns such a slice, as append does, may be meant to start afresh.
func (w *walker) useVacated(call *ssa.CallCommon, i int, arg *value) {
	v := code.Arguments(call)[i]
	addr := w.env[code.LoadedFrom(v)]
	if arg.literal != "nil" || addr == nil || addr.vacated == nil || !code.Is[*types.Slice](v.Type()) || addr.written.Parent() != w.at.Parent() {
		return
	}
	for result := range call.Signature().Results().Variables() {
		if types.Identical(result.Type(), v.Type()) {
			return
		}
	}
	if !code.InTest(w.pkg.Fset, w.at.Pos()) { // a test may be asserting that it is nil
		w.emit(Use{w.inSource(w.at), w.describe(addr.vacated)})
	}
}

func printsAddresses(call *ssa.CallCommon) bool {
	return slices.ContainsFunc(call.Args, func(v ssa.Value) bool {
		c, ok := v.(*ssa.Const)
		return ok && c.Value != nil && strings.Contains(c.Value.ExactString(), "%p")
	})
}

func writesCaptured(fn *ssa.Function) bool {
	return slices.ContainsFunc(fn.FreeVars, func(v *ssa.FreeVar) bool {
		return code.Refers(code.Pointee(v.Type()), false) && len(code.Assignments(v)) > 0
	})
}

// readsThrough reports whether call reaches into argument i, which is a reader,
// an encoder or the like, for what it was made around.
func readsThrough(call *ssa.CallCommon, i int) bool {
	if t := code.Arguments(call)[i].Type(); i > 0 || call.Signature().Recv() == nil {
		return code.TypeName(t) == "io.Reader" || code.TypeName(t) == "io.Writer" || code.TypeName(t) == "net/http.Request"
	}
	return names.Transfer(code.ShortName(call))
}
