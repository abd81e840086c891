package check

import (
	"slices"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var writer = &Check{
	Name:  "writer",
	Finds: "an io.Writer that keeps the slice which it is given",
	run: func(p *Pass) {
		for _, fn := range p.Funcs {
			sig := fn.Signature
			if fn.Name() != "Write" || sig.Recv() == nil || sig.Params().Len() != 1 || !isBytes(sig.Params().At(0).Type()) ||
				sig.Results().Len() != 2 || code.InTest(p.Fset, fn.Pos()) { // a test knows who writes to its fakes
				continue
			}
			if slices.ContainsFunc(p.Of(fn).Keeps, func(k summary.Keep) bool { return k.Of == summary.Ref{Param: 1} && k.How != summary.Assigned }) {
				p.report(fn.Pos(), "Write keeps %s, but callers such as fmt, log and bufio use that memory again as soon as it returns: keep a bytes.Clone of it", fn.Params[1].Name())
			}
		}
	},
}
