package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var wrongType = &Check{
	Name:  "wrong-type",
	Finds: "a sync.Pool that is given one type and asserted to hold another",
	run: func(p *Pass) {
		for _, get := range p.Sites {
			want := demanded(get)
			if want == nil {
				continue
			}
			for _, other := range p.Sites {
				if !samePool(get, other) {
					continue
				}
				if t := demanded(other); t != nil && other.Call.Pos() < get.Call.Pos() && !types.Identical(t, want) {
					p.report(p.posOf(get.Call), "this Get asserts %s, but the one %s asserts %s of the same pool, so one of them panics: use a pool for each type",
						p.typeString(want), p.where(other.Call), p.typeString(t))
				} else if t := supplied(other); t != nil && !types.Identical(t, want) {
					p.report(p.posOf(other.Call), "this puts a %s into a pool whose Get %s asserts %s, which then panics: put back the type that was taken",
						p.typeString(t), p.where(get.Call), p.typeString(want))
				}
			}
		}
	},
}

// samePool reports whether the sites certainly use one pool: by way of the same package
// variable or, in one function or the methods of one type, of the same parameter.
func samePool(a, b summary.Site) bool {
	if a.Pool != b.Pool || a.Pool.Path.Has(access.Element) {
		return false
	}
	fn, other := code.Outermost(a.Call.Parent()), code.Outermost(b.Call.Parent())
	onReceiver := a.Pool.Param == 0 && a.Pool.Path.HasField() && fn.Signature.Recv() != nil && other.Signature.Recv() != nil
	return a.Pool.Global != "" || a.Pool.Param != code.NoParam && fn == other || onReceiver && !a.Pool.Path.Has(access.Deref)
}

// demanded returns the type without which the code after the Get at s panics, or nil.
func demanded(s summary.Site) types.Type {
	asserts := code.Users[*ssa.TypeAssert](s.Value)
	if code.CalleeName(s.Call.Common()) != code.SyncPool+".Get" || asserts == nil || !isFixed(asserts[0].AssertedType) ||
		slices.ContainsFunc(asserts, func(a *ssa.TypeAssert) bool { return a.CommaOk }) {
		return nil
	}
	return asserts[0].AssertedType
}

// supplied returns the type that the Put at s gives its pool, or nil.
func supplied(s summary.Site) types.Type {
	if code.CalleeName(s.Call.Common()) != code.SyncPool+".Put" || !isFixed(code.Concrete(s.Value)) {
		return nil
	}
	return code.Concrete(s.Value)
}

// isFixed reports whether t is one type wherever it occurs: no interface, and nothing generic.
func isFixed(t types.Type) bool {
	switch t := types.Unalias(t).(type) {
	case *types.Map:
		return isFixed(t.Key()) && isFixed(t.Elem())
	case interface{ Elem() types.Type }:
		return isFixed(t.Elem())
	case *types.Named:
		return t.TypeArgs().Len() == 0 && !types.IsInterface(t)
	}
	return code.Is[*types.Basic](t)
}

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
