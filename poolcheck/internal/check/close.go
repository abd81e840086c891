package check

import (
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
			if e.Release.Kind != summary.PutBack || !names.Close(e.Method.Name()) {
				continue
			}
			if e.Part == "" {
				// Other types may well forbid any use after Close, and a test knows how its fakes are used.
				t := e.Method.Params[0].Type()
				if code.Method(t, "SetDeadline") != nil && code.Method(t, "RemoteAddr") != nil && !code.InTest(p.Fset, e.Method.Pos()) {
					p.report(p.posOf(e.Release.Source),
						"Close puts its own connection back here, but a net.Conn may be closed twice, or while it is being read, so two users may get it: pool only what it holds")
				}
				continue
			}
			remedy := "set it to nil, and check for nil first"
			if e.Part.Has(access.Element) {
				remedy = "empty the list afterwards"
			}
			p.report(p.posOf(e.Release.Source),
				"%s puts %s%s back here but keeps it, so a second %[1]s puts it back again and two users may get it: %[4]s",
				e.Method.Name(), e.Method.Params[0].Name(), e.Part, remedy)
		}
	},
}
