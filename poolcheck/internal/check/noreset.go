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
	run: func(p *Pass) {
		for _, s := range p.Sites {
			if !s.IsPut {
				p.checkStale(s)
			}
		}
		for _, r := range p.recycledStructs() {
			p.checkEndless(r)
		}
	},
}

// checkStale reports a value that get's function decodes into or appends to, and that nothing resets.
func (p *Pass) checkStale(get summary.Site) {
	fill, ok := p.fills(get)
	if !ok {
		return
	}
	sites := p.SitesOf(get)
	// A function that has both the Get and the Put may be its own next user,
	// so what other functions do is no help to it.
	own := slices.DeleteFunc(slices.Clone(sites), func(s summary.Site) bool {
		return s.Call != get.Call && !slices.ContainsFunc(p.Pooled(s), func(o summary.Origin) bool { return o.Root == get.Value })
	})
	if slices.ContainsFunc(own, isPut) {
		sites = own
	}
	put := slices.IndexFunc(sites, isPut)
	if put < 0 || slices.ContainsFunc(sites, func(s summary.Site) bool { return p.Cleans(s) || p.overwrites(s, fill) || p.Configures(s, "Reset") }) {
		return
	}
	verb, state := "appended to", "never reset"
	if fill.Kind == summary.Decodes {
		verb = "decoded into"
	} else if slices.ContainsFunc(p.EditsAt(get), func(e summary.Edit) bool { return e.Kind == summary.Drains }) {
		state = "emptied only if it is all read without an error"
	}
	p.suggest(p.report(p.posOf(fill.At),
		"a pooled value is %s and put back %s but %s, so the next user sees this one's data: reset it after Get or before Put",
		verb, p.where(sites[put].Call), state), p.resetAfter(get))
}

func isPut(s summary.Site) bool { return s.IsPut }

// checkEndless reports a list in a struct which is reset field by field, if the package only ever appends to it.
func (p *Pass) checkEndless(r recycled) {
	for f := range r.fields.Fields() {
		if f.Exported() || !code.Is[*types.Slice](f.Type()) || !p.UseOf(f).OnlyGrows() {
			continue
		}
		stores, plain := p.storesInUse(f)
		if plain && len(stores) > 0 && !slices.ContainsFunc(stores, func(st *ssa.Store) bool { return code.CallTo(st.Val, "append") == nil || consults(st.Parent(), f) }) {
			p.report(p.posOf(stores[0]),
				"%s is appended to, but the reset of the value that is put back %s leaves it out, so the next user sees this one's data: empty it with the other fields",
				f.Name(), p.where(r.put.Call))
		}
	}
}

// fills returns the first edit that adds to the value which s gets.
func (p *Pass) fills(s summary.Site) (summary.Edit, bool) {
	for _, e := range p.EditsAt(s) {
		if e.Kind == summary.Grows && e.Path.Owned() && !p.isRenewed(s, e.Path) || e.Kind == summary.Decodes && merges(e.At) {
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

// isRenewed reports whether path starts at a field, of the value that s gets, which every Get replaces.
func (p *Pass) isRenewed(s summary.Site, path access.Path) bool {
	obj, _, _ := types.LookupFieldOrMethod(summary.PooledType(s), true, p.Pkg, path.First().Name())
	f, _ := obj.(*types.Var)
	return p.UseOf(f).Renewed()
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
	if fill.Kind != summary.Decodes || fill.Path != "" || s.Value == nil || code.StructOf(code.Pointee(summary.PooledType(s))) == nil {
		return false
	}
	fields := code.StructOf(code.Pointee(summary.PooledType(s)))
	for i := range fields.NumFields() {
		if fields.Field(i).Exported() && !assigns(p.Step(summary.PooledType(s), i)) {
			return false
		}
	}
	return true
}
