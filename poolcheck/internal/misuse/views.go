package misuse

import (
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// viewsOf returns the ways in which fn's results share memory with its parameters.
func (c *checker) viewsOf(fn *ssa.Function) (views []view) {
	hasFlag := slices.ContainsFunc(fn.Params, func(p *ssa.Parameter) bool { return isBasic(p.Type(), types.IsBoolean) })
	for i := range fn.Signature.Results().Len() {
		var s summary
		for _, v := range returned(fn, i) {
			c.addViews(&s, fn, i, "", v)
		}
		for _, v := range s.Views {
			v.Always = !slices.ContainsFunc(returned(fn, i), func(r ssa.Value) bool {
				return slices.ContainsFunc(c.origins(r), func(o origin) bool { return o.root != fn.Params[v.Of.Param] })
			})
			// Where a flag or another parameter offers a choice, the caller may know how it goes.
			choice := hasFlag || slices.ContainsFunc(s.Views, func(w view) bool { return w.Into == "" && w.Of.Param != v.Of.Param })
			if v.Always || v.Into != "" || !choice {
				views = append(views, v)
			}
		}
	}
	return views
}

// addViews records the parameters whose memory v shares. It is fn's result,
// or the field into of that result.
func (c *checker) addViews(s *summary, fn *ssa.Function, result int, into path, v ssa.Value) {
	if into.tooLong() || len(s.Views) >= 8 || !refers(v.Type(), true) {
		return
	}
	inside := into
	if into != "" {
		inside += loadStep(v.Type())
	}
	for _, o := range c.origins(v) {
		if i := paramIndex(fn, o.root); i != noParam {
			owned := o.path.owned() && (o.path != deref || is[*types.Slice](pointee(o.root.Type())))
			if owned && o.shape&asserted == 0 && refers(o.root.Type(), false) && !c.takes(fn, o) && structOf(v.Type()) == nil {
				s.Views = add(s.Views, view{Result: result, Into: into, Of: ref{i, o.path}, Shape: o.shape})
			}
			continue
		}
		if o.path != "" {
			continue
		}
		for step, stored := range c.initialFields(o.root) {
			c.addViews(s, fn, result, inside+step, stored)
		}
		if call, i := resultOf(o.root); call != nil {
			for _, held := range c.summaryOf(&call.Call).Views {
				if held.Result == i && held.Into != "" && held.Of.Path == "" {
					c.addViews(s, fn, result, inside+held.Into, arguments(&call.Call)[held.Of.Param])
				}
			}
		}
	}
}

// initialFields yields the fields of the new struct v that are assigned just once.
func (c *checker) initialFields(v ssa.Value) iter.Seq2[path, ssa.Value] {
	return func(yield func(path, ssa.Value) bool) {
		if _, ok := v.(*ssa.Alloc); !ok || structOf(pointee(v.Type())) == nil {
			return
		}
		stored := make([][]ssa.Value, structOf(pointee(v.Type())).NumFields())
		for _, instr := range referrers(v) {
			if addr, ok := instr.(*ssa.FieldAddr); ok {
				stored[addr.Field] = append(stored[addr.Field], assignments(addr)...)
			}
		}
		for i, values := range stored {
			if len(values) == 1 && !yield(c.step(v.Type(), i), values[0]) {
				return
			}
		}
	}
}

// takes reports whether fn removes o from the field that held it.
func (c *checker) takes(fn *ssa.Function, o origin) bool {
	return o.path.endsIn(deref) && slices.ContainsFunc(c.editsIn(fn), func(e edit) bool {
		return e.root == o.root && (e.kind == zeroes && o.path.address().within(e.path) ||
			o.shape == 0 && e.path == o.path.address() && c.exchanges(e))
	})
}

// exchanges reports whether e may give a field other memory, which its function
// does not read back: what the function has of the field is then the old memory.
func (c *checker) exchanges(e edit) bool {
	st, ok := e.at.(*ssa.Store)
	if !ok || fieldOf(st.Addr) == nil || !slices.ContainsFunc(c.origins(st.Val), func(o origin) bool { return o.root != e.root }) {
		return false
	}
	return !slices.ContainsFunc(within[*ssa.UnOp](st.Parent()), func(load *ssa.UnOp) bool {
		return loadedField(load) == fieldOf(st.Addr) && follows(load, st, nil)
	})
}
