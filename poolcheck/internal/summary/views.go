package summary

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
)

// viewsOf returns the ways in which fn's results share memory with its parameters.
func (c *Package) viewsOf(fn *ssa.Function) (views []View) {
	hasFlag := slices.ContainsFunc(fn.Params, func(p *ssa.Parameter) bool { return code.IsBasic(p.Type(), types.IsBoolean) })
	for i := range fn.Signature.Results().Len() {
		var s Summary
		for _, v := range code.Returned(fn, i) {
			c.addViews(&s, fn, i, "", v)
		}
		for _, v := range s.Views {
			v.Always = !slices.ContainsFunc(code.Returned(fn, i), func(r ssa.Value) bool {
				return slices.ContainsFunc(c.Origins(r), func(o Origin) bool { return o.Root != fn.Params[v.Of.Param] })
			})
			// Where a flag or another parameter offers a choice, the caller may know how it goes.
			choice := hasFlag || slices.ContainsFunc(s.Views, func(w View) bool { return w.Into == "" && w.Of.Param != v.Of.Param })
			if v.Always || v.Into != "" || !choice {
				views = append(views, v)
			}
		}
	}
	return views
}

// addViews records the parameters whose memory v shares. It is fn's result,
// or the field into of that result.
func (c *Package) addViews(s *Summary, fn *ssa.Function, result int, into access.Path, v ssa.Value) {
	if into.TooLong() || len(s.Views) >= 8 || !code.Refers(v.Type(), true) {
		return
	}
	inside := into
	if into != "" {
		inside = into + loading(v.Type())
	}
	for _, o := range c.Origins(v) {
		if i := code.ParamIndex(fn, o.Root); i != code.NoParam {
			owned := o.Path.Owned() && (o.Path != access.Deref || code.Is[*types.Slice](code.Pointee(o.Root.Type())))
			// What an accessor returns is the pool's if the caller has stored a view there, or puts the field back.
			accessed := into == "" && code.Is[*types.Slice](v.Type()) && len(fn.Blocks) == 1
			if (owned || accessed) && o.Shape&Asserted == 0 && code.Refers(o.Root.Type(), false) && !c.takes(fn, o) && code.StructOf(v.Type()) == nil {
				s.Views = code.Add(s.Views, View{Result: result, Into: into, Of: Ref{i, o.Path}, Shape: o.Shape})
			}
			continue
		}
		if o.Path != "" {
			continue
		}
		c.eachFilledField(fn, o.Root, func(field access.Path, stored ssa.Value) { c.addViews(s, fn, result, inside+field, stored) })
		if call, i := code.ResultOf(o.Root); call != nil {
			for _, held := range c.OfCall(&call.Call).Views {
				if held.Result == i && held.Into != "" && held.Of.Path == "" {
					c.addViews(s, fn, result, inside+held.Into, code.Arguments(&call.Call)[held.Of.Param])
				}
			}
		}
	}
}

// eachFilledField calls f with the fields of the struct v, which fn makes or obtains, and what fn leaves in
// them, itself or by way of a setter. It leaves out a field that may end up holding something else.
func (c *Package) eachFilledField(fn *ssa.Function, v ssa.Value, f func(access.Path, ssa.Value)) {
	if _, isGlobal := v.(*ssa.Global); isGlobal || code.StructOf(code.Pointee(v.Type())) == nil {
		return
	}
	var fields []access.Path
	stored := map[access.Path][]ssa.Value{}
	for _, e := range c.EditsIn(fn) {
		if e.Root == v && e.Path.Len() == 1 && e.Kind != Lends && e.Kind != Drains {
			fields, stored[e.Path] = code.Add(fields, e.Path), append(stored[e.Path], c.storedBy(e))
		}
	}
	for _, field := range fields {
		first := c.Sole(stored[field][0]).Root
		differs := func(other ssa.Value) bool { return first == nil || c.Sole(other).Root != first }
		if stored[field][0] != nil && !slices.ContainsFunc(stored[field][1:], differs) {
			f(field, stored[field][0])
		}
	}
}

// storedBy returns the value that e stores, or nil if that is not known.
func (c *Package) storedBy(e Edit) ssa.Value {
	switch at := e.At.(type) {
	case *ssa.Store:
		if code.FieldOf(at.Addr) != nil {
			return at.Val
		}
	case *ssa.Call:
		for _, k := range c.OfCall(&at.Call).Keeps {
			if k.How == Assigned && k.In.Path == e.Path && k.Of.Path == "" {
				return code.Arguments(&at.Call)[k.Of.Param]
			}
		}
	}
	return nil
}

// takes reports whether fn removes o from the field that held it.
func (c *Package) takes(fn *ssa.Function, o Origin) bool {
	return o.Path.Last() == access.Deref && slices.ContainsFunc(c.EditsIn(fn), func(e Edit) bool {
		return e.Root == o.Root && (e.Kind == Zeroes && o.Path.Address().Within(e.Path) ||
			o.Shape == 0 && e.Path == o.Path.Address() && c.exchanges(e))
	})
}

// exchanges reports whether e may give a field other memory, which its function
// does not read back: what the function has of the field is then the old memory.
func (c *Package) exchanges(e Edit) bool {
	st, ok := e.At.(*ssa.Store)
	if !ok || code.FieldOf(st.Addr) == nil || !slices.ContainsFunc(c.Origins(st.Val), func(o Origin) bool { return o.Root != e.Root }) {
		return false
	}
	return !slices.ContainsFunc(code.Within[*ssa.UnOp](st.Parent()), func(load *ssa.UnOp) bool {
		return code.LoadedField(load) == code.FieldOf(st.Addr) && code.Follows(load, st, nil)
	})
}

// readsOf returns the slices, in fields of fn's parameters, whose elements fn reads on every path.
func (c *Package) readsOf(fn *ssa.Function) (reads []Ref) {
	for _, instr := range fn.Blocks[0].Instrs {
		load, ok := instr.(*ssa.UnOp)
		if !ok || code.LoadedField(load) == nil || !code.Is[*types.Slice](load.Type()) {
			continue
		}
		isRead := slices.ContainsFunc(code.Referrers(load), func(use ssa.Instruction) bool {
			switch use.(type) {
			case *ssa.Convert, *ssa.IndexAddr:
				return true
			}
			call, ok := use.(*ssa.Call)
			return ok && code.Declared(&call.Call) != nil && !c.OfCall(&call.Call).ChangesHands()
		})
		from := c.Sole(load)
		changes := func(e Edit) bool { return e.Root == from.Root && from.Path.Address().Within(e.Path) }
		if i := code.ParamIndex(fn, from.Root); isRead && i != code.NoParam && !slices.ContainsFunc(c.EditsIn(fn), changes) {
			reads = code.Add(reads, Ref{i, from.Path})
		}
	}
	return reads
}
