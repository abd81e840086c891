package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

var nonPointer = &Check{
	Name:  "non-pointer",
	Finds: "a non-pointer that is put into a sync.Pool",
	run:   eachCall((*Pass).checkBoxed),
}

// checkBoxed reports a non-pointer that is put into a sync.Pool. It offers no
// automatic fix: taking the address of a slice changes what must be reset.
func (p *Pass) checkBoxed(call ssa.CallInstruction) {
	for _, i := range p.OfCall(call.Common()).Boxes {
		arg := code.Arguments(call.Common())[i]
		if k, ok := code.Unwrap(arg).(*ssa.Const); ok && k.Value != nil {
			continue // the compiler boxes a constant once
		}
		if t := code.Concrete(arg); !fitsInterface(t) {
			p.report(p.posOf(call),
				"%s is not a pointer, so putting it into a sync.Pool here allocates each time: pool a pointer to it, and keep resetting what it points to",
				p.typeString(t))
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
