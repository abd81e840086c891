package summary

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
)

// An Origin is one place that a value may come from, whichever way control flows.
type Origin struct {
	Root  ssa.Value // a parameter, a global, an allocation, or an opaque result
	Path  access.Path
	Shape Shape
}

// Origins traces v back through fields, slices, local variables and the views
// that functions return.
func (c *Package) Origins(v ssa.Value) []Origin {
	found, ok := c.traced[v]
	if !ok && v != nil {
		t := tracer{Package: c}
		t.trace(v, "", 0)
		found, c.traced[v] = t.found, t.found
	}
	return found
}

// Sole returns the origin of v if it has just one, or else one with no root.
func (c *Package) Sole(v ssa.Value) Origin {
	if from := c.Origins(v); len(from) == 1 {
		return from[0]
	}
	return Origin{}
}

type tracer struct {
	*Package
	seen  []Origin // with no paths, so that a loop over a list ends
	found []Origin
}

// trace finds the origins of what p leads to from v.
func (t *tracer) trace(v ssa.Value, p access.Path, s Shape) {
	if len(t.seen) > 100 || p.TooLong() || slices.Contains(t.seen, Origin{Root: v, Shape: s}) {
		return
	}
	t.seen = append(t.seen, Origin{Root: v, Shape: s})
	if x := code.UnwrapOnce(v); x != nil {
		if _, isChecked := v.(*ssa.Extract); isChecked {
			s |= Asserted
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
		t.trace(v.X, t.Step(v.X.Type(), v.Field)+p, s)
		return
	case *ssa.Field:
		t.trace(v.X, t.Step(v.X.Type(), v.Field)+loading(v.Type())+p, s)
		return
	case *ssa.IndexAddr:
		t.trace(v.X, access.Element+p, s)
		return
	case *ssa.Slice:
		if !code.IsZero(v.Max) {
			t.trace(v.X, p, s|ShapeOf(v))
			return
		}
	case *ssa.UnOp:
		if v.Op == token.MUL {
			t.traceLoad(v, p, s)
			return
		}
	case *ssa.Alloc:
		if p.Has(access.Deref) && code.StructOf(code.Pointee(v.Type())) != nil {
			for _, stored := range code.Assignments(v) {
				t.trace(stored, p, s) // a copy of a struct refers to what the original does
			}
		}
	}
	if call, i := code.ResultOf(v); call != nil && t.traceResult(call, i, p, s) {
		return
	}
	t.found = append(t.found, Origin{v, p, s})
}

func (t *tracer) traceLoad(load *ssa.UnOp, p access.Path, s Shape) {
	if variable, ok := code.Unwrap(load.X).(*ssa.Alloc); ok {
		if stored := code.Assignments(variable); len(stored) > 0 {
			for _, v := range stored {
				t.trace(v, p, s)
			}
			return
		}
	}
	if !code.Is[*types.Array](load.Type()) && (code.StructOf(load.Type()) == nil || p != "" || code.IsNew(load.X)) {
		t.trace(load.X, loading(load.Type())+p, s) // anything else is a copy
	}
}

// traceResult follows a result that is a view, and reports whether it is one.
func (t *tracer) traceResult(call *ssa.Call, result int, p access.Path, s Shape) (isView bool) {
	args := code.Arguments(&call.Call)
	if b, ok := call.Call.Value.(*ssa.Builtin); ok {
		switch {
		case b.Name() == "append" && !code.IsClipped(args[0]):
			t.trace(args[0], p, s|Appended)
		case code.IsUnsafeView(b.Name()):
			t.trace(args[0], p, s|Advanced)
		default:
			return false
		}
		return true
	}
	sum := t.OfCall(&call.Call)
	for _, v := range sum.Views {
		if v.Result == result && v.Into == "" {
			t.trace(args[v.Of.Param], v.Of.Path+p, s|v.Shape)
			isView = true
		}
	}
	return isView && len(sum.Gets) == 0
}

// loading returns the path from the address of a t to its value.
func loading(t types.Type) access.Path {
	if code.StructOf(t) != nil {
		return ""
	}
	return access.Deref
}

// ShapeOf returns how v differs from what it slices.
func ShapeOf(v *ssa.Slice) (s Shape) {
	if v.Low != nil && !code.IsZero(v.Low) {
		s |= Advanced
	}
	if v.High != nil {
		s |= Shortened
	}
	return s
}
