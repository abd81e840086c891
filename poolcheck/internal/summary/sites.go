package summary

import (
	"cmp"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
)

// A Site is a call that takes a value from a pool or puts one back, itself or
// by way of a helper.
type Site struct {
	Call  ssa.CallInstruction
	IsPut bool
	Pool  PoolRef
	Value ssa.Value   // nil for a Get whose result is ignored
	Path  access.Path // from value to what is pooled
	Clean bool        // the callee sees to resetting it
	Sized bool        // the callee looks at its size
	Boxed bool        // the callee puts it into a sync.Pool as it is
}

// sitesIn returns the sites of fn and its literals.
func (c *Package) sitesIn(fn *ssa.Function) (sites []Site) {
	for _, call := range code.Within[ssa.CallInstruction](fn) {
		sum := c.OfCall(call.Common())
		for _, g := range sum.Gets {
			if call, ok := call.(*ssa.Call); ok {
				sites = append(sites, Site{Call: call, Pool: c.PoolAt(fn, call, g.Pool), Value: code.Result(call, g.Result), Clean: g.Clean})
			}
		}
		for _, p := range sum.Puts {
			value := code.Arguments(call.Common())[p.Value.Param]
			sites = append(sites, Site{call, true, c.PoolAt(fn, call, p.Pool), value, p.Value.Path, p.Clean, p.Sized, p.Boxed})
		}
	}
	return sites
}

// PoolAt translates p from the terms of call's callee into those of fn.
func (c *Package) PoolAt(fn *ssa.Function, call ssa.CallInstruction, p PoolRef) PoolRef {
	if p.Param == code.NoParam {
		return p
	}
	return c.PoolOf(fn, code.Arguments(call.Common())[p.Param], p.Path)
}

// PoolOf names, in the terms of fn, the pool that p leads to from v.
func (c *Package) PoolOf(fn *ssa.Function, v ssa.Value, p access.Path) PoolRef {
	from := c.Sole(v)
	if from.Root == nil || (from.Path + p).TooLong() {
		return PoolRef{Param: code.NoParam, Path: p}
	}
	q := PoolRef{Param: code.ParamIndex(fn, from.Root), Path: from.Path + p}
	if g, ok := from.Root.(*ssa.Global); ok {
		q.Global = g.String()
	} else if root := from.Root; c.IsNewPool(root) && !q.Path.Has(access.Deref) && !q.Path.HasField() {
		q.Global = root.Parent().String() + "#" + root.Name()
	}
	return q
}

// Pooled returns the origins of the value that s gets or puts. For a pointer
// to a local variable, as in Put(&b), they include those of the variable.
func (c *Package) Pooled(s Site) (found []Origin) {
	values := []ssa.Value{s.Value}
	if variable, ok := code.Unwrap(s.Value).(*ssa.Alloc); ok && s.Path == "" {
		values = append(values, code.Assignments(variable)...)
	}
	for _, v := range values {
		for _, o := range c.Origins(v) {
			found = append(found, Origin{o.Root, o.Path + s.Path, o.Shape})
		}
	}
	return found
}

// EditsAt returns the edits that the function around s makes to its value,
// with paths that start at the value.
func (c *Package) EditsAt(s Site) (edits []Edit) {
	for _, o := range c.Pooled(s) {
		for _, e := range c.EditsIn(code.Outermost(s.Call.Parent())) {
			switch {
			case e.Root != o.Root:
			case e.Path.Within(o.Path):
				edits = append(edits, Edit{e.Root, e.Path[len(o.Path):], e.Kind, e.At})
			case e.Kind == Empties && e.Path == o.Path.Address():
				edits = append(edits, Edit{e.Root, "", e.Kind, e.At})
			}
		}
		if o.Shape&Shortened != 0 {
			edits = append(edits, Edit{o.Root, "", Empties, s.Call})
		}
	}
	return edits
}

// addSites records the results that fn takes from pools and the parameters that it puts back.
func (c *Package) addSites(sum *Summary, fn *ssa.Function) {
	sites := c.sitesIn(fn)
	only := len(sites) > 0 && !slices.ContainsFunc(sites, func(s Site) bool { return s.IsPut }) && !c.sharesPool(fn)
	for _, s := range sites {
		if s.IsPut {
			for _, o := range c.Pooled(s) {
				if i := code.ParamIndex(fn, o.Root); i != code.NoParam && !o.Path.TooLong() && o.Shape&Asserted == 0 && len(sum.Puts) < 8 {
					boxed := s.Boxed && code.Unwrap(s.Value) == o.Root && types.IsInterface(code.Concrete(s.Value)) && types.IsInterface(o.Root.Type())
					sum.Puts = code.Add(sum.Puts, Put{Ref{i, o.Path}, s.Pool, c.Cleans(s), c.Sizes(s), boxed})
				}
			}
			continue
		}
		for i := range fn.Signature.Results().Len() {
			for _, v := range code.Returned(fn, i) {
				if c.isValueOf(s, v) {
					sum.Gets = code.Add(sum.Gets, Get{i, s.Pool, c.Cleans(s) || c.isResliced(v), only})
				}
			}
		}
	}
}

// sharesPool reports whether fn stores a parameter that holds a pool, as when a value remembers where it came from.
func (c *Package) sharesPool(fn *ssa.Function) bool {
	return slices.ContainsFunc(fn.Params, func(p *ssa.Parameter) bool {
		if !code.HoldsPool(p.Type(), 3) {
			return false
		}
		var u Usage
		c.Follow(&u, p, 0)
		return u.Escapes || u.Returned
	})
}

func (c *Package) isResliced(v ssa.Value) bool {
	return slices.ContainsFunc(c.Origins(v), func(o Origin) bool { return o.Shape&Shortened != 0 })
}

// SitesOf returns the sites in the package that may use the same pool as s.
// For a pool with no name, those are the ones in the same function.
func (c *Package) SitesOf(s Site) (sites []Site) {
	for _, other := range c.Sites {
		sameFunc := code.Outermost(other.Call.Parent()) == code.Outermost(s.Call.Parent())
		if s.Pool.MayBe(other.Pool) || sameFunc && !s.Pool.known() && !other.Pool.known() {
			sites = append(sites, other)
		}
	}
	return sites
}

// Configures reports whether the pool of s may be an objpool.Pool with the
// given field set. One that this package did not make from a literal may be.
func (c *Package) Configures(s Site, field string) bool {
	if name := code.CalleeName(s.Call.Common()); name != code.ObjPool+".Get" && name != code.ObjPool+".Put" {
		return false
	}
	isIt := func(v ssa.Value) bool {
		return c.PoolOf(s.Call.Parent(), v, "").MayBe(PoolRef{Global: s.Pool.Global, Path: s.Pool.Path.Address()})
	}
	made, has := false, false
	for _, st := range code.Instructions[*ssa.Store](c.Funcs...) {
		if addr, ok := st.Addr.(*ssa.FieldAddr); ok && code.TypeName(addr.X.Type()) == code.ObjPool && isIt(addr.X) {
			made, has = true, has || code.FieldOf(addr).Name() == field
		} else if code.TypeName(st.Val.Type()) == code.ObjPool && isIt(st.Addr) {
			literal, ok := cmp.Or(code.LoadedFrom(st.Val), st.Val).(*ssa.Alloc)
			made, has = true, has || !ok || code.Initial(literal, field) != nil
		}
	}
	return has || !made
}

// PooledType returns the type of the value that s gets or puts, behind any interface.
func PooledType(s Site) types.Type {
	if asserts := code.Users[*ssa.TypeAssert](s.Value); asserts != nil && !s.IsPut {
		return asserts[0].AssertedType
	}
	return code.Concrete(s.Value)
}
