package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

// nonPointer offers no automatic fix: taking the address of a slice changes what must be reset.
var nonPointer = &Check{
	Name:  "non-pointer",
	Finds: "a non-pointer that is put into a sync.Pool",
	run: func(p *Pass) {
		for _, s := range p.Sites {
			_, isConstant := code.Unwrap(s.Value).(*ssa.Const) // which the compiler boxes once
			if s.Boxed && !isConstant && !fitsInterface(code.Concrete(s.Value)) {
				p.report(p.posOf(s.Call),
					"%s is not a pointer, so putting it into a sync.Pool here allocates each time: pool a pointer to it, and keep resetting what it points to",
					p.typeString(code.Concrete(s.Value)))
			}
		}
	},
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
