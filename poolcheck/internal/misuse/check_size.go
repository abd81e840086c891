package misuse

import (
	"slices"

	"golang.org/x/tools/go/ssa"
)

// checkSize reports, on request, a buffer that grows and goes back to its pool whatever its size.
func (c *checker) checkSize() {
	if !c.opts.SizeCap {
		return
	}
	for _, s := range c.sites {
		if !s.isPut || c.sizes(s) || c.configures(s, "Keep") || c.isHelper(s) {
			continue
		}
		if slices.ContainsFunc(c.sitesOf(s), c.enlarges) || typeName(pooledType(s)) == "bytes.Buffer" {
			c.report(c.posOf(s.call), "size-cap",
				"a buffer that grows is put back whatever its size, so one large use can pin its memory for good: drop it if its capacity is over a limit")
		}
	}
}

// isHelper reports whether s calls a function of this package that has a Put of
// its own to report. A generic one cannot know that it is given a buffer.
func (c *checker) isHelper(s site) bool {
	fn := declared(s.call.Common())
	if fn == nil || fn.Pkg() != c.Pkg {
		return false
	}
	return fn.Signature().TypeParams().Len()+fn.Signature().RecvTypeParams().Len() == 0
}

func (c *checker) enlarges(s site) bool {
	return slices.ContainsFunc(c.pooled(s), func(o origin) bool { return o.shape&appended != 0 }) ||
		slices.ContainsFunc(c.editsIn(outermost(s.call.Parent())), func(e edit) bool {
			if !slices.ContainsFunc(c.pooled(s), func(o origin) bool { return o.root == e.root }) {
				return false
			}
			st, ok := e.at.(*ssa.Store)
			return e.kind == grows && method(pooledType(s), "Sum") == nil ||
				ok && slices.ContainsFunc(c.origins(st.Val), func(o origin) bool { return o.shape&appended != 0 })
		})
}

// sizes reports whether the function that puts at s compares the size of its value.
func (c *checker) sizes(s site) bool {
	return s.sized || slices.ContainsFunc(within[*ssa.Call](outermost(s.call.Parent())), func(call *ssa.Call) bool {
		args := arguments(&call.Call)
		name := shortName(&call.Call)
		compared := slices.ContainsFunc(referrers(call), func(instr ssa.Instruction) bool {
			op, ok := instr.(*ssa.BinOp)
			return ok && !isZero(op.X) && !isZero(op.Y) && (op.Block() != s.call.Block() && op.Parent() == s.call.Parent())
		})
		if len(args) == 0 || name != "cap" && name != "Cap" && (!compared || name != "len" && name != "Len") {
			return false
		}
		return slices.ContainsFunc(c.origins(args[0]), func(o origin) bool {
			return slices.ContainsFunc(c.pooled(s), func(p origin) bool { return p.root == o.root })
		})
	})
}
