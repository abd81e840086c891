package check

import (
	"github.com/basin/basin/poolcheck/internal/flow"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var escape = &Check{
	Name:  "escape",
	Finds: "pooled memory that is returned, stored or sent although it is put back",
	run: func(p *Pass) {
		for _, e := range events[flow.Escape](p) {
			r := e.Release
			if r.Kind != summary.PutBack {
				continue
			}
			format := "memory of %s is %s but %[1]s is put back %[3]s, so the pool's next user will overwrite it: copy the data first"
			if e.Whole {
				format = "%s is %s but is put back %s, so the pool's next user will overwrite it: copy it, or leave the Put to its last user"
			}
			p.report(p.escapePos(e), format, p.nameOf(r), e.Route, p.where(r.Source))
		}
	},
}
