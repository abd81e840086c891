package summary

import (
	"cmp"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

// OfCall returns what is known about the function that call calls.
func (c *Package) OfCall(call *ssa.CallCommon) *Summary {
	if call.IsInvoke() {
		if s := interfaceSummary(call); s != nothing {
			return s
		}
		return c.behind(call.Method.Origin())
	}
	switch v := call.Value.(type) {
	case *ssa.Function:
		if len(v.FreeVars) == 0 {
			return c.Of(v)
		}
	case *ssa.UnOp:
		if obj := code.Variable(code.LoadedFrom(v)); obj != nil {
			return c.behind(obj)
		}
	}
	return nothing
}

// Of returns fn's summary, and checks fn's paths when first asked.
// A function that is being summarized is, to its own callees, one that does nothing.
func (c *Package) Of(fn *ssa.Function) *Summary {
	if generic := fn.Origin(); generic != nil {
		fn = generic
	}
	if s := c.summaries[fn]; s != nil {
		return s
	}
	c.summaries[fn] = nothing
	var s *Summary
	obj, _ := fn.Object().(*types.Func)
	if obj != nil && obj.Signature().Recv() != nil == (fn.Signature.Recv() != nil) {
		obj = obj.Origin()
		name := code.FuncName(obj)
		if obj.Pkg() != c.Pkg {
			s = cmp.Or(knownSummary(name, obj.Signature()), c.imported(obj))
		} else if !strings.HasPrefix(name, code.Buffer) { // its own package sees more than what is given
			s = knownSummary(name, obj.Signature())
		}
	}
	if s == nil {
		s = c.ofFreeList(fn)
	}
	if s == nil {
		s = c.summarize(fn)
	}
	c.summaries[fn] = s
	return s
}

func (c *Package) imported(obj types.Object) *Summary {
	if s := new(Summary); obj != nil && obj.Pkg() != c.Pkg && c.ImportObjectFact(obj, s) {
		return s
	}
	return nothing
}

func (c *Package) summarize(fn *ssa.Function) *Summary {
	s := new(Summary)
	if len(fn.Blocks) == 0 {
		return s
	}
	s.Views = c.viewsOf(fn)
	s.Writes = c.writesOf(fn)
	s.Reads = c.readsOf(fn)
	s.Counts = c.counts(fn)
	s.MakesNew = c.makesPool(fn)
	c.addKeeps(s, fn)
	c.addSites(s, fn)
	c.addBorrows(s, fn)
	c.refine(s, fn)
	return s
}

// counts reports whether fn returns a flag or number and consults a counter.
func (c *Package) counts(fn *ssa.Function) bool {
	res := fn.Signature.Results()
	return res.Len() == 1 && code.IsBasic(res.At(0).Type(), types.IsBoolean|types.IsInteger) && c.ConsultsCounter(fn)
}

// ConsultsCounter reports whether fn looks at a reference count or an atomic.
func (c *Package) ConsultsCounter(fn *ssa.Function) bool {
	return slices.ContainsFunc(code.Instructions[*ssa.Call](fn), func(call *ssa.Call) bool { return c.OfCall(&call.Call).Counts }) ||
		slices.ContainsFunc(code.Instructions[*ssa.UnOp](fn), func(load *ssa.UnOp) bool { return c.UseOf(code.LoadedField(load)).Counts() })
}

// addBorrows records the leases that fn is passed only to use their connections.
func (c *Package) addBorrows(s *Summary, fn *ssa.Function) {
	for i, p := range fn.Params {
		if code.TypeName(p.Type()) == code.Lease && !slices.ContainsFunc(code.Referrers(p), func(instr ssa.Instruction) bool {
			call, ok := instr.(*ssa.Call)
			return !ok || !slices.Contains(c.OfCall(&call.Call).Borrows, slices.Index(call.Call.Args, ssa.Value(p)))
		}) {
			s.Borrows = append(s.Borrows, i)
		}
	}
}
