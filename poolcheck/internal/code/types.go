// Package code answers small questions about types and about SSA form, which
// need no knowledge of the package as a whole.
package code

import (
	"go/types"

	"golang.org/x/tools/go/ssa"
)

// Concrete returns the type that v had before it was converted to an interface.
func Concrete(v ssa.Value) types.Type {
	switch v := v.(type) {
	case *ssa.MakeInterface:
		return v.X.Type()
	case *ssa.ChangeInterface:
		return v.X.Type()
	}
	return v.Type()
}

// Pointee returns what t points to, or t if it is no pointer.
func Pointee(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// TypeName returns the import path and name of t or of what it points to,
// without type arguments, or "" if it has no name.
func TypeName(t types.Type) string {
	if n, ok := types.Unalias(Pointee(t)).(*types.Named); ok && n.Obj().Pkg() != nil {
		return n.Obj().Pkg().Path() + "." + n.Obj().Name()
	}
	return ""
}

// StructOf returns t's fields, or nil if t is no struct. A lease is a handle:
// its copies are one and the same, and its fields are of no interest.
func StructOf(t types.Type) *types.Struct {
	if s, ok := t.Underlying().(*types.Struct); ok && TypeName(t) != Lease {
		return s
	}
	return nil
}

// Is reports whether the underlying type of t is a T.
func Is[T types.Type](t types.Type) bool {
	_, ok := t.Underlying().(T)
	return ok
}

// IsBasic reports whether t is a basic type with any of the properties in info.
func IsBasic(t types.Type, info types.BasicInfo) bool {
	b, ok := t.Underlying().(*types.Basic)
	return ok && b.Info()&info != 0
}

// IsError reports whether t is the type error.
func IsError(t types.Type) bool { return types.Identical(t, types.Universe.Lookup("error").Type()) }

// IsTypeParam reports whether t is a type parameter.
func IsTypeParam(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

// Refers reports whether a value of type t can refer to reusable memory.
// Strings do only by way of package unsafe, so they count if withStrings is set.
func Refers(t types.Type, withStrings bool) bool {
	if IsBasic(t, types.IsString) {
		return withStrings
	}
	return !IsBasic(t, types.IsBoolean|types.IsNumeric) && !IsError(t)
}

// Method returns the signature of t's exported method name, or nil.
func Method(t types.Type, name string) *types.Signature {
	obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	if fn, ok := obj.(*types.Func); ok {
		return fn.Signature()
	}
	return nil
}

// HoldsPool reports whether t is, points to or contains a pool of objects or buffers.
func HoldsPool(t types.Type, depth int) bool {
	t = Pointee(Pointee(t))
	if name := TypeName(t); name == SyncPool || name == ObjPool || name == BufPool {
		return true
	}
	if a, ok := t.Underlying().(*types.Array); ok && depth >= 0 {
		return HoldsPool(a.Elem(), depth-1)
	}
	if s := StructOf(t); s != nil && depth > 0 {
		for f := range s.Fields() {
			if HoldsPool(f.Type(), depth-1) {
				return true
			}
		}
	}
	return false
}

// IsPoolOrWrapper reports whether t is a pool, or has one as a field of its own.
func IsPoolOrWrapper(t types.Type) bool { return HoldsPool(t, 1) }
