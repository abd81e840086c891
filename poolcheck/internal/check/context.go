package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var pooledContext = &Check{
	Name:  "context",
	Finds: "a pooled value that is handed out as a context.Context and then put back",
	run: func(p *Pass) {
		for _, put := range p.Sites {
			if !put.IsPut || put.Path != "" || !isContext(code.Concrete(put.Value)) || code.InTest(p.Fset, put.Call.Pos()) {
				continue
			}
			isIt := func(v ssa.Value) bool { return p.holds(put, v) }
			if call := p.handsOutContext(code.Outermost(put.Call.Parent()), isIt, 3); call != nil {
				p.report(p.posOf(call),
					"a pooled value is handed out as a context and put back %s, but a context may be kept, or watched by another goroutine, after the call returns: make a new one each time",
					p.where(put.Call))
			}
		}
	},
}

func isContext(t types.Type) bool {
	return code.Method(t, "Deadline") != nil && code.Method(t, "Done") != nil && code.Method(t, "Err") != nil && code.Method(t, "Value") != nil
}

// handsOutContext returns a call in fn that gives a value for which isIt holds, as a context,
// to code that may keep it: unknown code, or the standard library's packages that watch contexts.
func (p *Pass) handsOutContext(fn *ssa.Function, isIt func(ssa.Value) bool, depth int) ssa.CallInstruction {
	for _, call := range code.Within[ssa.CallInstruction](fn) {
		common := call.Common()
		callee := common.StaticCallee()
		for i, arg := range common.Args {
			if !types.IsInterface(arg.Type()) || !isContext(arg.Type()) || !isIt(arg) {
				continue
			}
			switch {
			case callee == nil && p.OfCall(common).ChangesHands(): // a pool behind an interface
			case callee == nil || watchesContexts(code.Declared(common)):
				return call
			case depth > 0 && i < len(callee.Params):
				isParam := func(v ssa.Value) bool {
					return slices.Contains(p.Origins(v), summary.Origin{Root: callee.Params[i]})
				}
				if p.handsOutContext(callee, isParam, depth-1) != nil {
					return call
				}
			}
		}
	}
	return nil
}

func watchesContexts(fn *types.Func) bool {
	return fn != nil && fn.Pkg() != nil && fn.Name() != "Cause" &&
		slices.Contains([]string{"context", "database/sql", "net", "net/http", "os/exec"}, fn.Pkg().Path())
}
