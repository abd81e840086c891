package check

import (
	"github.com/basin/basin/poolcheck/internal/flow"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var doublePut = &Check{
	Name:  "double-put",
	Finds: "a value that is put back twice",
	run: func(p *Pass) {
		for _, e := range events[flow.SecondRelease](p) {
			if e.First.Kind == summary.PutBack && e.Second.Kind == summary.PutBack { // leases and slabs forgive repetition
				p.report(p.posOf(e.Second.Source),
					"%s is put back twice, first %s, so two users may get it at once: put it back once on each path",
					p.nameOf(e.Second), p.where(e.First.Source))
			}
		}
	},
}
