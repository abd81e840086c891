package misuse

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// checkStale reports a pooled value that is decoded into or appended to, and
// that no Get or Put site of its pool resets.
func (c *checker) checkStale() {
	for _, s := range c.sites {
		if s.isPut {
			continue
		}
		fill, ok := c.fills(s)
		if !ok {
			continue
		}
		sites := c.sitesOf(s)
		put := slices.IndexFunc(sites, func(s site) bool { return s.isPut })
		if put < 0 || slices.ContainsFunc(sites, func(s site) bool { return c.cleans(s) || c.overwrites(s, fill) || c.configures(s, "Reset") }) {
			continue
		}
		// The Put to name is the one in the same function, if there is one.
		put = max(put, slices.IndexFunc(sites, func(p site) bool {
			return p.isPut && outermost(p.call.Parent()) == outermost(s.call.Parent())
		}))
		verb := "appended to"
		if fill.kind == decodes {
			verb = "decoded into"
		}
		c.report(c.posOf(fill.at), "no-reset",
			"a pooled value is %s and put back %s but never reset, so the next user sees this one's data: reset it after Get or before Put",
			verb, c.where(sites[put].call))
	}
}

// fills returns the first edit that adds to the value which s gets.
func (c *checker) fills(s site) (edit, bool) {
	for _, e := range c.editsAt(s) {
		if e.kind == grows && e.path.owned() || e.kind == decodes && merges(e.at) {
			return e, true
		}
	}
	// A slice that is pooled by value, or whose pointer is made anew, grows with no store.
	for _, put := range c.sitesOf(s) {
		if put.isPut && slices.ContainsFunc(c.pooled(put), func(o origin) bool { return o.root == s.value && o.shape.onlyGrows() }) {
			for _, call := range within[*ssa.Call](outermost(s.call.Parent())) {
				if slices.ContainsFunc(c.origins(call), func(o origin) bool { return o.root == s.value && o.shape.onlyGrows() }) {
					return edit{kind: grows, at: call}, true
				}
			}
		}
	}
	return edit{}, false
}

// merges reports whether the decoding call may leave part of its target as it was.
func merges(call ssa.Instruction) bool {
	return !slices.ContainsFunc(call.(ssa.CallInstruction).Common().Args, func(arg ssa.Value) bool {
		if _, ok := arg.(*ssa.MakeInterface); !ok || !is[*types.Pointer](concrete(arg)) {
			return false
		}
		t := pointee(concrete(arg))
		if s, ok := t.Underlying().(*types.Slice); ok {
			t = s.Elem()
		}
		return is[*types.Basic](t)
	})
}

// overwrites reports whether s assigns to the variable that fill adds to or,
// if fill decodes, to every field of it.
func (c *checker) overwrites(s site, fill edit) bool {
	assigns := func(p path) bool {
		return slices.ContainsFunc(c.editsAt(s), func(e edit) bool {
			return (e.kind == replaces || e.kind == reslices) && p.within(e.path)
		})
	}
	if assigns(fill.path) {
		return true
	}
	if fill.kind != decodes || fill.path != "" || s.value == nil || structOf(pointee(pooledType(s))) == nil {
		return false
	}
	fields := structOf(pointee(pooledType(s)))
	for i := range fields.NumFields() {
		if fields.Field(i).Exported() && !assigns(c.step(pooledType(s), i)) {
			return false
		}
	}
	return true
}
