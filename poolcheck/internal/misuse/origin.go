package misuse

import (
	"go/constant"
	"go/token"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// An origin is one place that a value may come from, whichever way control flows.
type origin struct {
	root  ssa.Value // a parameter, a global, an allocation, or an opaque result
	path  path
	shape shape
}

// origins traces v back through fields, slices, local variables and the views
// that functions return.
func (c *checker) origins(v ssa.Value) []origin {
	found, ok := c.traced[v]
	if !ok && v != nil {
		t := tracer{checker: c}
		t.trace(v, "", 0)
		found, c.traced[v] = t.found, t.found
	}
	return found
}

type tracer struct {
	*checker
	seen  []origin // with no paths, so that a loop over a list ends
	found []origin
}

// trace finds the origins of what p leads to from v.
func (t *tracer) trace(v ssa.Value, p path, s shape) {
	if len(t.seen) > 100 || p.tooLong() || slices.Contains(t.seen, origin{root: v, shape: s}) {
		return
	}
	t.seen = append(t.seen, origin{root: v, shape: s})
	if x := unwrapOnce(v); x != nil {
		if _, isChecked := v.(*ssa.Extract); isChecked {
			s |= asserted
		}
		t.trace(x, p, s)
		return
	}
	switch v := v.(type) {
	case *ssa.Const:
		return
	case *ssa.Phi:
		for _, edge := range v.Edges {
			t.trace(edge, p, s)
		}
		return
	case *ssa.FieldAddr:
		t.trace(v.X, t.step(v.X.Type(), v.Field)+p, s)
		return
	case *ssa.Field:
		t.trace(v.X, t.step(v.X.Type(), v.Field)+loadStep(v.Type())+p, s)
		return
	case *ssa.IndexAddr:
		t.trace(v.X, element+p, s)
		return
	case *ssa.Slice:
		if !isZero(v.Max) {
			t.trace(v.X, p, s|shapeOf(v))
			return
		}
	case *ssa.UnOp:
		if v.Op == token.MUL {
			t.traceLoad(v, p, s)
			return
		}
	case *ssa.Alloc:
		if p.has(deref) && structOf(pointee(v.Type())) != nil {
			for _, stored := range assignments(v) {
				t.trace(stored, p, s) // a copy of a struct refers to what the original does
			}
		}
	}
	if call, i := resultOf(v); call != nil && t.traceResult(call, i, p, s) {
		return
	}
	t.found = append(t.found, origin{v, p, s})
}

func (t *tracer) traceLoad(load *ssa.UnOp, p path, s shape) {
	if variable, ok := unwrap(load.X).(*ssa.Alloc); ok {
		if stored := assignments(variable); len(stored) > 0 {
			for _, v := range stored {
				t.trace(v, p, s)
			}
			return
		}
	}
	if !is[*types.Array](load.Type()) && (structOf(load.Type()) == nil || p != "" || isNew(load.X)) {
		t.trace(load.X, loadStep(load.Type())+p, s) // anything else is a copy
	}
}

// traceResult follows a result that is a view, and reports whether it is one.
func (t *tracer) traceResult(call *ssa.Call, result int, p path, s shape) (isView bool) {
	args := arguments(&call.Call)
	if b, ok := call.Call.Value.(*ssa.Builtin); ok {
		switch {
		case b.Name() == "append" && !isClipped(args[0]):
			t.trace(args[0], p, s|appended)
		case isUnsafeView(b.Name()):
			t.trace(args[0], p, s|advanced)
		default:
			return false
		}
		return true
	}
	sum := t.summaryOf(&call.Call)
	for _, v := range sum.Views {
		if v.Result == result && v.Into == "" {
			t.trace(args[v.Of.Param], v.Of.Path+p, s|v.Shape)
			isView = true
		}
	}
	return isView && len(sum.Gets) == 0
}

func loadStep(t types.Type) path {
	if structOf(t) != nil {
		return ""
	}
	return deref
}

func shapeOf(v *ssa.Slice) (s shape) {
	if v.Low != nil && !isZero(v.Low) {
		s |= advanced
	}
	if v.High != nil {
		s |= shortened
	}
	return s
}

// isClipped reports whether v is a slice with no room, so that append copies it.
func isClipped(v ssa.Value) bool {
	s, ok := v.(*ssa.Slice)
	return ok && s.Max != nil
}

// unwrapOnce returns the value that v is under another type or name, or nil.
func unwrapOnce(v ssa.Value) ssa.Value {
	switch v := v.(type) {
	case *ssa.MakeInterface:
		return v.X
	case *ssa.ChangeInterface:
		return v.X
	case *ssa.ChangeType:
		return v.X
	case *ssa.SliceToArrayPointer:
		return v.X
	case *ssa.Convert:
		if is[*types.Pointer](v.Type()) || is[*types.Pointer](v.X.Type()) {
			return v.X // to or from unsafe.Pointer
		}
	case *ssa.TypeAssert:
		if !v.CommaOk {
			return v.X
		}
	case *ssa.Extract:
		if assert, ok := v.Tuple.(*ssa.TypeAssert); ok && v.Index == 0 {
			return assert.X
		}
	case *ssa.FreeVar:
		if closure := closureOf(v.Parent()); closure != nil {
			return closure.Bindings[slices.Index(v.Parent().FreeVars, v)]
		}
	}
	return nil
}

func unwrap(v ssa.Value) ssa.Value {
	for x := unwrapOnce(v); x != nil; x = unwrapOnce(v) {
		v = x
	}
	return v
}

// closureOf returns the instruction that binds the variables of the literal fn, or nil.
func closureOf(fn *ssa.Function) *ssa.MakeClosure {
	for _, instr := range referrers(fn) {
		if closure, ok := instr.(*ssa.MakeClosure); ok {
			return closure
		}
	}
	return nil
}

func referrers(v ssa.Value) []ssa.Instruction {
	if refs := v.Referrers(); refs != nil {
		return *refs
	}
	return nil
}

// assignments returns all that is stored to addr, in its function and in closures.
func assignments(addr ssa.Value) (stored []ssa.Value) {
	for _, instr := range referrers(addr) {
		switch instr := instr.(type) {
		case *ssa.Store:
			if instr.Addr == addr {
				stored = append(stored, instr.Val)
			}
		case *ssa.MakeClosure:
			if i := slices.Index(instr.Bindings, addr); i >= 0 {
				stored = append(stored, assignments(instr.Fn.(*ssa.Function).FreeVars[i])...)
			}
		}
	}
	return stored
}

// resultOf returns the call of which v is result i, or nil.
func resultOf(v ssa.Value) (call *ssa.Call, i int) {
	if e, ok := v.(*ssa.Extract); ok {
		v, i = e.Tuple, e.Index
	}
	call, _ = v.(*ssa.Call)
	return call, i
}

// result returns result i of call, or nil if the code ignores it.
func result(call *ssa.Call, i int) ssa.Value {
	if !is[*types.Tuple](call.Type()) {
		return call
	}
	for _, instr := range referrers(call) {
		if e, ok := instr.(*ssa.Extract); ok && e.Index == i {
			return e
		}
	}
	return nil
}

// paramIndex returns which of fn's parameters v is, or noParam.
func paramIndex(fn *ssa.Function, v ssa.Value) int {
	p, _ := v.(*ssa.Parameter)
	return slices.Index(fn.Params, p)
}

// literalOf spells the constant v, or returns "" if v is none.
func literalOf(v ssa.Value) string {
	c, ok := v.(*ssa.Const)
	switch {
	case !ok:
		return ""
	case c.Value == nil:
		return "nil"
	case c.Value.Kind() == constant.String && len(constant.StringVal(c.Value)) > 32:
		return ""
	}
	return c.Value.ExactString()
}

func isZero(v ssa.Value) bool {
	lit := literalOf(v)
	return lit == "nil" || lit == "0" || lit == "false" || lit == `""`
}

func instructions(fn *ssa.Function) iter.Seq[ssa.Instruction] {
	return func(yield func(ssa.Instruction) bool) {
		for _, b := range fn.Blocks {
			for _, instr := range b.Instrs {
				if !yield(instr) {
					return
				}
			}
		}
	}
}

// family returns fn and the function literals within it.
func family(fn *ssa.Function) []*ssa.Function {
	all := []*ssa.Function{fn}
	for _, lit := range fn.AnonFuncs {
		all = append(all, family(lit)...)
	}
	return all
}

// within returns the instructions of kind T in fn and the literals within it.
func within[T ssa.Instruction](fn *ssa.Function) (found []T) {
	for _, fn := range family(fn) {
		for instr := range instructions(fn) {
			if instr, ok := instr.(T); ok {
				found = append(found, instr)
			}
		}
	}
	return found
}

// outermost returns the declared function, or the literal in a package
// variable, that fn is or lies in.
func outermost(fn *ssa.Function) *ssa.Function {
	for fn.Parent() != nil && !isPackageInit(fn.Parent()) {
		fn = fn.Parent()
	}
	return fn
}

func isPackageInit(fn *ssa.Function) bool { return fn.Synthetic == "package initializer" }
