package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var noReset = &Check{
	Name:  "no-reset",
	Finds: "a pooled value that is decoded into or appended to, and not reset",
	run:   (*Pass).checkStale,
}

// checkStale reports a pooled value that is decoded into or appended to, and
// that no Get or Put site of its pool resets.
func (p *Pass) checkStale() {
	for _, s := range p.Sites {
		if s.IsPut {
			continue
		}
		fill, ok := p.fills(s)
		if !ok {
			continue
		}
		sites := p.SitesOf(s)
		put := slices.IndexFunc(sites, func(s summary.Site) bool { return s.IsPut })
		if put < 0 || slices.ContainsFunc(sites, func(s summary.Site) bool { return p.Cleans(s) || p.overwrites(s, fill) || p.Configures(s, "Reset") }) {
			continue
		}
		// The Put to name is the one in the same function, if there is one.
		put = max(put, slices.IndexFunc(sites, func(put summary.Site) bool {
			return put.IsPut && code.Outermost(put.Call.Parent()) == code.Outermost(s.Call.Parent())
		}))
		verb := "appended to"
		if fill.Kind == summary.Decodes {
			verb = "decoded into"
		}
		p.report(p.posOf(fill.At),
			"a pooled value is %s and put back %s but never reset, so the next user sees this one's data: reset it after Get or before Put",
			verb, p.where(sites[put].Call))
	}
}

// fills returns the first edit that adds to the value which s gets.
func (p *Pass) fills(s summary.Site) (summary.Edit, bool) {
	for _, e := range p.EditsAt(s) {
		if e.Kind == summary.Grows && e.Path.Owned() || e.Kind == summary.Decodes && merges(e.At) {
			return e, true
		}
	}
	// A slice that is pooled by value, or whose pointer is made anew, grows with no store.
	for _, put := range p.SitesOf(s) {
		if put.IsPut && slices.ContainsFunc(p.Pooled(put), func(o summary.Origin) bool { return o.Root == s.Value && o.Shape.OnlyGrows() }) {
			for _, call := range code.Within[*ssa.Call](code.Outermost(s.Call.Parent())) {
				if slices.ContainsFunc(p.Origins(call), func(o summary.Origin) bool { return o.Root == s.Value && o.Shape.OnlyGrows() }) {
					return summary.Edit{Kind: summary.Grows, At: call}, true
				}
			}
		}
	}
	return summary.Edit{}, false
}

// merges reports whether the decoding call may leave part of its target as it was.
func merges(call ssa.Instruction) bool {
	return !slices.ContainsFunc(call.(ssa.CallInstruction).Common().Args, func(arg ssa.Value) bool {
		if _, ok := arg.(*ssa.MakeInterface); !ok || !code.Is[*types.Pointer](code.Concrete(arg)) {
			return false
		}
		t := code.Pointee(code.Concrete(arg))
		if s, ok := t.Underlying().(*types.Slice); ok {
			t = s.Elem()
		}
		return code.Is[*types.Basic](t)
	})
}

// overwrites reports whether s assigns to the variable that fill adds to or,
// if fill decodes, to every field of it.
func (p *Pass) overwrites(s summary.Site, fill summary.Edit) bool {
	assigns := func(path access.Path) bool {
		return slices.ContainsFunc(p.EditsAt(s), func(e summary.Edit) bool {
			return (e.Kind == summary.Replaces || e.Kind == summary.Reslices) && path.Within(e.Path)
		})
	}
	if assigns(fill.Path) {
		return true
	}
	if fill.Kind != summary.Decodes || !fill.Path.Empty() || s.Value == nil || code.StructOf(code.Pointee(summary.PooledType(s))) == nil {
		return false
	}
	fields := code.StructOf(code.Pointee(summary.PooledType(s)))
	for i := range fields.NumFields() {
		if fields.Field(i).Exported() && !assigns(access.Of(p.Step(summary.PooledType(s), i))) {
			return false
		}
	}
	return true
}
