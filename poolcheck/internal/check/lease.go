package check

import (
	"github.com/basin/basin/poolcheck/internal/flow"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var lease = &Check{
	Name:  "lease",
	Finds: "a connpool lease that is not released, or is used afterwards",
	run: func(p *Pass) {
		p.reportUses(summary.Released, "%s is used after it was released %s, so another borrower may have the connection: release it after the last use")
		p.reportEscapes(summary.Released,
			"%s or its connection is %s but is released %s, so another borrower may have it: pass on the lease and release it after the last use")
		for _, e := range events[flow.Leak](p) {
			if e.Return == nil {
				p.report(p.posOf(e.Acquire),
					"this lease is not released before the next round of the loop, so the pool runs out of connections: release it in each round")
			} else {
				p.report(p.posOf(e.Acquire),
					"this lease is not released before the return %s, so the pool loses a connection for good: defer its Release once the error is checked",
					p.where(e.Return))
			}
		}
	},
}
