package misuse

import (
	"cmp"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// A function with more writes than this is taken to overwrite all that it writes to.
const maxWrites = 32

// summaryOf returns what is known about the function that call calls.
func (c *checker) summaryOf(call *ssa.CallCommon) *summary {
	if call.IsInvoke() {
		return interfaceSummary(call)
	}
	switch v := call.Value.(type) {
	case *ssa.Function:
		if len(v.FreeVars) == 0 {
			return c.summary(v)
		}
	case *ssa.UnOp:
		if g, ok := v.X.(*ssa.Global); ok && v.Op == token.MUL {
			if fn := c.funcVars[g]; fn != nil {
				return c.summary(fn)
			}
			return c.imported(g.Object())
		}
	}
	return nothing
}

// summary returns fn's summary, and checks fn's paths when first asked.
// A function that is being summarized is, to its own callees, one that does nothing.
func (c *checker) summary(fn *ssa.Function) *summary {
	if generic := fn.Origin(); generic != nil {
		fn = generic
	}
	if s := c.summaries[fn]; s != nil {
		return s
	}
	c.summaries[fn] = nothing
	var s *summary
	obj, _ := fn.Object().(*types.Func)
	if obj != nil && obj.Signature().Recv() != nil == (fn.Signature.Recv() != nil) {
		obj = obj.Origin()
		name := funcName(obj)
		if obj.Pkg() != c.Pkg {
			s = cmp.Or(knownSummary(name, obj.Signature()), c.imported(obj))
		} else if !strings.HasPrefix(name, buffer) { // its own package sees more than what is given
			s = knownSummary(name, obj.Signature())
		}
	}
	if s == nil {
		s = c.summarize(fn)
	}
	c.summaries[fn] = s
	return s
}

func (c *checker) imported(obj types.Object) *summary {
	if s := new(summary); obj != nil && obj.Pkg() != c.Pkg && c.ImportObjectFact(obj, s) {
		return s
	}
	return nothing
}

func (c *checker) summarize(fn *ssa.Function) *summary {
	s := new(summary)
	if len(fn.Blocks) == 0 {
		return s
	}
	s.Views = c.viewsOf(fn)
	for _, e := range c.editsIn(fn) {
		if i := paramIndex(fn, e.root); i != noParam {
			s.Writes = add(s.Writes, write{ref{i, e.path}, e.kind})
		}
	}
	if len(s.Writes) > maxWrites {
		all := s.Writes
		s.Writes = nil
		for _, w := range all {
			s.Writes = add(s.Writes, write{ref{Param: w.To.Param}, zeroes})
		}
	}
	s.Counts = c.counts(fn)
	s.MakesNew = c.makesPool(fn)
	c.addKeeps(s, fn)
	c.addSites(s, fn)
	c.addBoxes(s, fn)
	c.addWaits(s, fn)
	c.addBorrows(s, fn)
	if c.releases(fn) {
		c.walk(s, fn)
	}
	return s
}

// returned lists the values that fn may return as result i.
func returned(fn *ssa.Function, i int) (values []ssa.Value) {
	for _, b := range fn.Blocks {
		if ret, ok := b.Instrs[len(b.Instrs)-1].(*ssa.Return); ok {
			values = append(values, ret.Results[i])
		}
	}
	return values
}

func add[T comparable](set []T, v T) []T {
	if slices.Contains(set, v) {
		return set
	}
	return append(set, v)
}

// counts reports whether fn returns a flag or number and consults a counter.
func (c *checker) counts(fn *ssa.Function) bool {
	if res := fn.Signature.Results(); res.Len() != 1 || !isBasic(res.At(0).Type(), types.IsBoolean|types.IsInteger) {
		return false
	}
	for instr := range instructions(fn) {
		switch instr := instr.(type) {
		case *ssa.Call:
			if c.summaryOf(&instr.Call).Counts {
				return true
			}
		case *ssa.UnOp:
			if c.isCounter(loadedField(instr)) {
				return true
			}
		}
	}
	return false
}
