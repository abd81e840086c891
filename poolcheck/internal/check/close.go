package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/flow"
	"github.com/basin/basin/poolcheck/internal/names"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var closeTwice = &Check{
	Name:  "close",
	Finds: "a Close method that would put a field back again if it were called twice",
	run: func(p *Pass) {
		for _, e := range events[flow.Remnant](p) {
			at := p.posOf(e.Release.Source)
			switch {
			case e.Release.Kind != summary.PutBack:
			case slices.ContainsFunc(code.Users[*ssa.MakeClosure](e.Func), func(c *ssa.MakeClosure) bool { return p.runsOnClose(c, 2) }):
				if !p.mayRunOnce(e.Func) { // one report, whatever else it puts back
					p.report(e.Func.Pos(), "each Close calls this function, which puts %s back, so after a second Close two users may get it: guard it with a sync.Once", p.nameOf(e.Release))
				}
			case e.Func.Parent() != nil || !names.Close(e.Func.Name()):
			case e.Part == "":
				// Other types may well forbid any use after Close, and a test knows how its fakes are used.
				t := e.Func.Params[0].Type()
				if code.Method(t, "SetDeadline") != nil && code.Method(t, "RemoteAddr") != nil && !code.InTest(p.Fset, e.Func.Pos()) {
					p.report(at,
						"Close puts its own connection back here, but a net.Conn may be closed twice, or while it is being read, so two users may get it: pool only what it holds")
				}
			default:
				remedy := "set it to nil, and check for nil first"
				if e.Part.Has(access.Element) {
					remedy = "empty the list afterwards"
				}
				p.report(at,
					"%s puts %s%s back here but keeps it, so a second %[1]s puts it back again and two users may get it: %[4]s",
					e.Func.Name(), e.Func.Params[0].Name(), e.Part, remedy)
			}
		}
	},
}

// runsOnClose reports whether the function f goes into a field that a Close method calls each time.
func (p *Pass) runsOnClose(f ssa.Value, depth int) bool {
	isCalled := func(addr *ssa.FieldAddr) bool {
		m := addr.Parent()
		return names.Close(m.Name()) && len(p.Of(m).Writes) == 0 && !p.mayRunOnce(m) &&
			slices.ContainsFunc(code.Instructions[ssa.CallInstruction](m), func(call ssa.CallInstruction) bool { return code.LoadedFrom(call.Common().Value) == addr })
	}
	return slices.ContainsFunc(code.Users[*ssa.Store](f), func(st *ssa.Store) bool {
		return slices.ContainsFunc(p.Fields.Addresses[code.FieldOf(st.Addr)], isCalled)
	}) || slices.ContainsFunc(code.Users[*ssa.Call](f), func(call *ssa.Call) bool {
		callee, i := code.Callee(&call.Call), slices.Index(call.Call.Args, f)
		return depth > 0 && callee != nil && i >= 0 && p.runsOnClose(callee.Params[i], depth-1)
	})
}

// mayRunOnce reports whether fn has the means to tell its first call from the rest: a counter,
// an atomic, a channel, or a helper that changes something and returns a flag.
func (p *Pass) mayRunOnce(fn *ssa.Function) bool {
	return p.ConsultsCounter(fn) || code.Instructions[*ssa.Select](fn) != nil || slices.ContainsFunc(code.Instructions[*ssa.Call](fn), func(call *ssa.Call) bool {
		return code.IsBasic(call.Type(), types.IsBoolean) && len(p.OfCall(&call.Call).Writes) > 0
	})
}
