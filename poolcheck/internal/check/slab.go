package check

import "github.com/basin/basin/poolcheck/internal/summary"

var slab = &Check{
	Name:  "slab",
	Finds: "a value from a slab that is used after Reset, or outlives it",
	run: func(p *Pass) {
		p.reportUses(summary.SlabReset, "a value from %s is used after the Reset %s, which clears it for reuse: copy it first, or Reset after the last use")
		p.reportEscapes(summary.SlabReset, "a value from %s is %s but the Reset %s clears it for reuse: copy it, or Reset after the last use")
	},
}
