package misuse

import (
	"cmp"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A site is a call that takes a value from a pool or puts one back, itself or
// by way of a helper.
type site struct {
	call  ssa.CallInstruction
	isPut bool
	pool  poolRef
	value ssa.Value // nil for a Get whose result is ignored
	path  path      // from value to what is pooled
	clean bool      // the callee sees to resetting it
	sized bool      // the callee looks at its size
}

// sitesIn returns the sites of fn and its literals.
func (c *checker) sitesIn(fn *ssa.Function) (sites []site) {
	for _, call := range within[ssa.CallInstruction](fn) {
		sum := c.summaryOf(call.Common())
		for _, g := range sum.Gets {
			if call, ok := call.(*ssa.Call); ok {
				sites = append(sites, site{call: call, pool: c.poolAt(fn, call, g.Pool), value: result(call, g.Result), clean: g.Clean})
			}
		}
		for _, p := range sum.Puts {
			value := arguments(call.Common())[p.Value.Param]
			sites = append(sites, site{call, true, c.poolAt(fn, call, p.Pool), value, p.Value.Path, p.Clean, p.Sized})
		}
	}
	return sites
}

// poolAt translates p from the terms of call's callee into those of fn.
func (c *checker) poolAt(fn *ssa.Function, call ssa.CallInstruction, p poolRef) poolRef {
	if p.Param == noParam {
		return p
	}
	return c.poolOf(fn, arguments(call.Common())[p.Param], p.Path)
}

// poolOf names, in the terms of fn, the pool that p leads to from v.
func (c *checker) poolOf(fn *ssa.Function, v ssa.Value, p path) poolRef {
	from := c.origins(v)
	if len(from) != 1 || (from[0].path + p).tooLong() {
		return poolRef{Param: noParam, Path: p}
	}
	q := poolRef{Param: paramIndex(fn, from[0].root), Path: from[0].path + p}
	if g, ok := from[0].root.(*ssa.Global); ok {
		q.Global = g.String()
	}
	return q
}

// pooled returns the origins of the value that s gets or puts. For a pointer
// to a local variable, as in Put(&b), they include those of the variable.
func (c *checker) pooled(s site) (found []origin) {
	if s.value == nil {
		return nil
	}
	values := []ssa.Value{s.value}
	if variable, ok := unwrap(s.value).(*ssa.Alloc); ok && s.path == "" {
		values = append(values, assignments(variable)...)
	}
	for _, v := range values {
		for _, o := range c.origins(v) {
			found = append(found, origin{o.root, o.path + s.path, o.shape})
		}
	}
	return found
}

// editsAt returns the edits that the function around s makes to its value,
// with paths that start at the value.
func (c *checker) editsAt(s site) (edits []edit) {
	for _, o := range c.pooled(s) {
		for _, e := range c.editsIn(outermost(s.call.Parent())) {
			switch {
			case e.root != o.root:
			case e.path.within(o.path):
				edits = append(edits, edit{e.root, e.path[len(o.path):], e.kind, e.at})
			case e.kind == empties && e.path == o.path.address():
				edits = append(edits, edit{e.root, "", e.kind, e.at})
			}
		}
		if o.shape&shortened != 0 {
			edits = append(edits, edit{o.root, "", empties, s.call})
		}
	}
	return edits
}

// cleans reports whether the value is reset at s, wholly or in part.
func (c *checker) cleans(s site) bool {
	edits := c.editsAt(s)
	fills := slices.ContainsFunc(edits, func(e edit) bool { return e.kind == grows || e.kind == decodes })
	return s.clean || slices.ContainsFunc(edits, func(e edit) bool { return e.kind.resets() && (!fills || !isConsumer(e.at)) })
}

// isConsumer reports whether instr calls a function value that is not named as one that resets would be.
func isConsumer(instr ssa.Instruction) bool {
	call, ok := instr.(ssa.CallInstruction)
	if !ok || calleeName(call.Common()) != "" {
		return false
	}
	if f := loadedField(call.Common().Value); f != nil {
		return !resetLike.MatchString(f.Name())
	}
	param, ok := call.Common().Value.(*ssa.Parameter)
	return ok && !resetLike.MatchString(param.Name())
}

var resetLike = regexp.MustCompile("(?i)reset|clea|init|zero|prep|recycl|free|release|put|wipe")

// addSites records the results that fn takes from pools and the parameters that it puts back.
func (c *checker) addSites(sum *summary, fn *ssa.Function) {
	sites := c.sitesIn(fn)
	only := len(sites) > 0 && !slices.ContainsFunc(sites, func(s site) bool { return s.isPut }) && !c.sharesPool(fn)
	for _, s := range sites {
		if s.isPut {
			for _, o := range c.pooled(s) {
				if i := paramIndex(fn, o.root); i != noParam && !o.path.tooLong() && len(sum.Puts) < 8 {
					sum.Puts = add(sum.Puts, put{ref{i, o.path}, s.pool, c.cleans(s), c.sizes(s)})
				}
			}
			continue
		}
		for i := range fn.Signature.Results().Len() {
			for _, v := range returned(fn, i) {
				if slices.ContainsFunc(c.origins(v), func(o origin) bool { return o.root == s.value && o.path.address() == "" }) {
					sum.Gets = add(sum.Gets, get{i, s.pool, c.cleans(s) || c.isResliced(v), only})
				}
			}
		}
	}
}

// sharesPool reports whether fn stores a parameter that holds a pool, as when a value remembers where it came from.
func (c *checker) sharesPool(fn *ssa.Function) bool {
	return slices.ContainsFunc(fn.Params, func(p *ssa.Parameter) bool {
		if !holdsPool(p.Type(), 3) {
			return false
		}
		var u usage
		c.follow(&u, p, 0)
		return u.escapes || u.returned
	})
}

func (c *checker) isResliced(v ssa.Value) bool {
	return slices.ContainsFunc(c.origins(v), func(o origin) bool { return o.shape&shortened != 0 })
}

// sitesOf returns the sites in the package that may use the same pool as s.
// For a pool with no name, those are the ones in the same function.
func (c *checker) sitesOf(s site) (sites []site) {
	for _, other := range c.sites {
		sameFunc := outermost(other.call.Parent()) == outermost(s.call.Parent())
		if s.pool.mayBe(other.pool) || sameFunc && !s.pool.known() && !other.pool.known() {
			sites = append(sites, other)
		}
	}
	return sites
}

// configures reports whether the pool of s may be an objpool.Pool with the
// given field set. One that this package did not make from a literal may be.
func (c *checker) configures(s site, field string) bool {
	if name := calleeName(s.call.Common()); name != objPool+".Get" && name != objPool+".Put" {
		return false
	}
	isIt := func(v ssa.Value) bool {
		return c.poolOf(s.call.Parent(), v, "").mayBe(poolRef{Global: s.pool.Global, Path: s.pool.Path.address()})
	}
	made := false
	for _, fn := range c.funcs {
		for instr := range instructions(fn) {
			st, ok := instr.(*ssa.Store)
			if !ok {
				continue
			}
			if addr, ok := st.Addr.(*ssa.FieldAddr); ok && typeName(addr.X.Type()) == objPool && isIt(addr.X) {
				made = true
				if fieldOf(addr).Name() == field {
					return true
				}
			} else if typeName(st.Val.Type()) == objPool && isIt(st.Addr) {
				made = true
				if !c.lacksField(st.Val, field) {
					return true
				}
			}
		}
	}
	return !made
}

// lacksField reports whether v is a struct literal, or its address, without the named field.
func (c *checker) lacksField(v ssa.Value, field string) bool {
	v = cmp.Or(loadedFrom(v), v)
	_, isLiteral := v.(*ssa.Alloc)
	for step := range c.initialFields(v) {
		if step.selector() == "."+field {
			return false
		}
	}
	return isLiteral
}
