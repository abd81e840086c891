package check

import "github.com/basin/basin/poolcheck/internal/flow"

var goroutine = &Check{
	Name:     "goroutine",
	Finds:    "a value that is put back while a goroutine may have it",
	Optional: true,
	run: func(p *Pass) {
		for _, e := range events[flow.Capture](p) {
			p.report(p.posOf(e.Release.Source),
				"the goroutine started %s may still use %s after it is given back here: wait for the goroutine first, or let it give the value back",
				p.where(e.Go), p.nameOf(e.Release))
		}
	},
}
