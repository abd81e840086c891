package misuse

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// checkBoxed reports a non-pointer that is put into a sync.Pool. It offers no
// automatic fix: taking the address of a slice changes what must be reset.
func (c *checker) checkBoxed(call ssa.CallInstruction) {
	for _, i := range c.summaryOf(call.Common()).Boxes {
		arg := arguments(call.Common())[i]
		if k, ok := unwrap(arg).(*ssa.Const); ok && k.Value != nil {
			continue // the compiler boxes a constant once
		}
		if t := concrete(arg); !fitsInterface(t) {
			c.report(c.posOf(call), "non-pointer",
				"%s is not a pointer, so putting it into a sync.Pool here allocates each time: pool a pointer to it, and keep resetting what it points to",
				c.typeString(t))
		}
	}
}

// fitsInterface reports whether a t may become an interface without an allocation.
func fitsInterface(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		// The runtime keeps a box for each value of one byte.
		return slices.Contains([]types.BasicKind{types.UnsafePointer, types.UntypedNil, types.Bool, types.Int8, types.Uint8}, t.Kind())
	case *types.Slice:
		return false
	case *types.Array:
		return t.Len() == 0 || t.Len() == 1 && fitsInterface(t.Elem())
	case *types.Struct:
		return t.NumFields() == 0 || t.NumFields() == 1 && fitsInterface(t.Field(0).Type())
	}
	return true
}

// addBoxes records the parameters, of a type that only callers know, which fn puts into a sync.Pool.
func (c *checker) addBoxes(s *summary, fn *ssa.Function) {
	for _, call := range within[ssa.CallInstruction](fn) {
		for _, i := range c.summaryOf(call.Common()).Boxes {
			arg := arguments(call.Common())[i]
			if p := paramIndex(fn, unwrap(arg)); p != noParam && types.IsInterface(concrete(arg)) && types.IsInterface(fn.Params[p].Type()) {
				s.Boxes = add(s.Boxes, p)
			}
		}
	}
}
