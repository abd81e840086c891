package check

import "github.com/basin/basin/poolcheck/internal/summary"

var useAfterPut = &Check{
	Name:  "use-after-put",
	Finds: "a value, or its memory, that is used after it was put back",
	run: func(p *Pass) {
		p.reportUses(summary.PutBack, "%s is used after it was put back %s, so another user may already have it: put it back after the last use")
	},
}
