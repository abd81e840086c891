package check

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var sizeCap = &Check{
	Name:     "size-cap",
	Finds:    "a growing buffer that is put back whatever its size",
	Optional: true,
	run:      (*Pass).checkSize,
}

// checkSize reports, on request, a buffer that grows and goes back to its pool whatever its size.
func (p *Pass) checkSize() {
	for _, s := range p.Sites {
		if !s.IsPut || p.Sizes(s) || p.Configures(s, "Keep") || p.isHelper(s) {
			continue
		}
		if slices.ContainsFunc(p.SitesOf(s), p.enlarges) || code.TypeName(summary.PooledType(s)) == "bytes.Buffer" {
			p.report(p.posOf(s.Call),
				"a buffer that grows is put back whatever its size, so one large use can pin its memory for good: drop it if its capacity is over a limit")
		}
	}
}

// isHelper reports whether s calls a function of this package that has a Put of
// its own to report. A generic one cannot know that it is given a buffer.
func (p *Pass) isHelper(s summary.Site) bool {
	fn := code.Declared(s.Call.Common())
	if fn == nil || fn.Pkg() != p.Pkg {
		return false
	}
	return fn.Signature().TypeParams().Len()+fn.Signature().RecvTypeParams().Len() == 0
}

func (p *Pass) enlarges(s summary.Site) bool {
	return slices.ContainsFunc(p.Pooled(s), func(o summary.Origin) bool { return o.Shape&summary.Appended != 0 }) ||
		slices.ContainsFunc(p.EditsIn(code.Outermost(s.Call.Parent())), func(e summary.Edit) bool {
			if !slices.ContainsFunc(p.Pooled(s), func(o summary.Origin) bool { return o.Root == e.Root }) {
				return false
			}
			st, ok := e.At.(*ssa.Store)
			return e.Kind == summary.Grows && code.Method(summary.PooledType(s), "Sum") == nil ||
				ok && slices.ContainsFunc(p.Origins(st.Val), func(o summary.Origin) bool { return o.Shape&summary.Appended != 0 })
		})
}
