package summary

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

// findTargets finds the functions that the package gives to each of its
// variables and fields, and that lie behind the methods of its interfaces.
func (c *Package) findTargets() {
	for _, st := range code.Instructions[*ssa.Store](c.Funcs...) {
		if obj := code.Variable(st.Addr); obj != nil && obj.Pkg() == c.Pkg && code.Is[*types.Signature](obj.Type()) {
			for _, v := range code.Choices(st.Val) {
				fn, _ := code.Unwrap(v).(*ssa.Function) // nil if it is unknown
				c.targets[obj] = code.Add(c.targets[obj], fn)
			}
		}
	}
	for _, boxed := range code.Instructions[*ssa.MakeInterface](c.Funcs...) {
		iface, _ := boxed.Type().Underlying().(*types.Interface)
		for m := range iface.Methods() {
			if m.Pkg() == c.Pkg && !code.InTest(c.Fset, boxed.Parent().Pos()) { // a fake says nothing of the real thing
				impl, _, _ := types.LookupFieldOrMethod(boxed.X.Type(), false, c.Pkg, m.Name())
				c.targets[m.Origin()] = code.Add(c.targets[m.Origin()], method(boxed.Parent().Prog, impl, boxed.X.Type()))
			}
		}
	}
}

// method returns the code of obj, if that is a method which t declares itself, or nil.
func method(prog *ssa.Program, obj types.Object, t types.Type) *ssa.Function {
	if m, ok := obj.(*types.Func); ok && !types.IsInterface(t) && code.TypeName(m.Signature().Recv().Type()) == code.TypeName(t) {
		return prog.FuncValue(m.Origin())
	}
	return nil
}

// behind returns what is known of a call through obj: a variable, a field or an interface's method.
// If it has several targets, that is only the views that any of them returns.
func (c *Package) behind(obj types.Object) *Summary {
	targets := c.targets[obj]
	switch {
	case len(targets) == 0:
		return c.imported(obj)
	case len(targets) == 1 && targets[0] != nil:
		return c.Of(targets[0])
	}
	s := new(Summary)
	for _, fn := range targets {
		if _, isMethod := obj.(*types.Func); fn != nil && !isMethod {
			for _, v := range c.Of(fn).Views {
				v.Always = false
				s.Views = code.Add(s.Views, v)
			}
		}
	}
	if s.empty() {
		return nothing
	}
	return s
}

// A free list is a channel that one function receives from without waiting, or else makes a new value.
// Another function that sends to it, without waiting, is then a Put.

// findFreeLists finds the package's variables and fields that are free lists.
func (c *Package) findFreeLists() {
	for _, fn := range c.Funcs {
		if list, _ := offer(fn, types.RecvOnly); list != nil && fn.Signature.Results().Len() == 1 && slices.ContainsFunc(fn.Blocks, code.Returns) {
			results := code.Returned(fn, 0)
			results = append(results, code.Choices(results[0])...)
			c.freeLists[list] = c.freeLists[list] || slices.ContainsFunc(results, code.IsNew) && slices.ContainsFunc(results, isReceived)
		}
	}
}

func isReceived(v ssa.Value) bool {
	if s, ok := v.(*ssa.Slice); ok {
		v = s.X
	}
	e, ok := v.(*ssa.Extract)
	if ok {
		_, ok = e.Tuple.(*ssa.Select)
	}
	return ok
}

// offer returns the channel of fn's select that has one case and a default, and what that sends.
func offer(fn *ssa.Function, dir types.ChanDir) (channel types.Object, sent ssa.Value) {
	for _, sel := range code.Instructions[*ssa.Select](fn) {
		if !sel.Blocking && len(sel.States) == 1 && sel.States[0].Dir == dir {
			return code.Variable(code.LoadedFrom(sel.States[0].Chan)), sel.States[0].Send
		}
	}
	return nil, nil
}

// ofFreeList returns the summary of a function that takes from a free list or gives to one, or nil.
func (c *Package) ofFreeList(fn *ssa.Function) *Summary {
	pool := func(list types.Object) PoolRef { return PoolRef{Global: list.String(), Param: code.NoParam} }
	results := fn.Signature.Results().Len()
	if list, _ := offer(fn, types.RecvOnly); c.freeLists[list] && results == 1 && code.Refers(fn.Signature.Results().At(0).Type(), false) {
		return &Summary{Gets: []Get{{Pool: pool(list), Clean: true}}}
	}
	list, sent := offer(fn, types.SendOnly)
	if !c.freeLists[list] || results > 0 || c.ConsultsCounter(fn) {
		return nil
	}
	if from := c.Sole(sent); from.Path == "" && code.ParamIndex(fn, from.Root) != code.NoParam {
		return putter(pool(list), code.ParamIndex(fn, from.Root), true, false)
	}
	return nil
}
