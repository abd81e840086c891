package misuse

import (
	"go/types"
	"iter"
	"strings"
)

// A path leads from a value to something that it reaches. It is a sequence of
// steps, kept as a string so that paths compare, nest and travel in facts:
//
//	" T.f+"  the address of field f of T, whose memory stays with its struct
//	" T.f-"  the address of any other field
//	"#"      the address of an element
//	"*"      what an address holds
//
// A struct and its address count as the same value, so no "*" loads a struct.
type path string

const (
	deref   path = "*"
	element path = "#"
	arena   path = " arena.memory+" // stands for the memory of a slab or a bufpool.Buffer
	maxPath      = 6                // steps; longer paths are not followed
)

func fieldStep(owner, field string, kept bool) path {
	if kept {
		return path(" " + owner + "." + field + "+")
	}
	return path(" " + owner + "." + field + "-")
}

func (p path) steps() iter.Seq[path] {
	return func(yield func(path) bool) {
		for rest := p; rest != ""; {
			n := strings.IndexAny(string(rest), "+-#*") + 1
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (p path) tooLong() bool {
	n := 0
	for range p.steps() {
		n++
	}
	return n > maxPath
}

// owned reports whether p stays within the memory of the value it starts at.
func (p path) owned() bool {
	return !p.has("-*") && !p.has("#*") && !p.has("**")
}

func (p path) has(q path) bool      { return strings.Contains(string(p), string(q)) }
func (p path) within(q path) bool   { return strings.HasPrefix(string(p), string(q)) }
func (p path) endsIn(q path) bool   { return strings.HasSuffix(string(p), string(q)) }
func (p path) overlaps(q path) bool { return p.within(q) || q.within(p) }

// sameField compares two steps. Only a field's own package can tell "+" from "-".
func (p path) sameField(q path) bool { return p[:len(p)-1] == q[:len(q)-1] }

// address returns the path of the variable that p's value is loaded from.
func (p path) address() path { return path(strings.TrimSuffix(string(p), string(deref))) }

// selector spells the fields of p as Go does, such as ".conn.buf".
func (p path) selector() string {
	var s string
	for step := range p.steps() {
		if step[0] == ' ' && step != arena {
			s += string(step[strings.IndexByte(string(step), '.') : len(step)-1])
		}
	}
	return s
}

// pointee returns what t points to, or t if it is no pointer.
func pointee(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// typeName returns the import path and name of t or of what it points to,
// without type arguments, or "" if it has no name.
func typeName(t types.Type) string {
	if n, ok := types.Unalias(pointee(t)).(*types.Named); ok && n.Obj().Pkg() != nil {
		return n.Obj().Pkg().Path() + "." + n.Obj().Name()
	}
	return ""
}

// structOf returns t's fields, or nil if t is no struct. A lease is a handle:
// its copies are one and the same, and its fields are of no interest.
func structOf(t types.Type) *types.Struct {
	if s, ok := t.Underlying().(*types.Struct); ok && typeName(t) != leaseType {
		return s
	}
	return nil
}

func is[T types.Type](t types.Type) bool {
	_, ok := t.Underlying().(T)
	return ok
}

func isBasic(t types.Type, info types.BasicInfo) bool {
	b, ok := t.Underlying().(*types.Basic)
	return ok && b.Info()&info != 0
}

func isError(t types.Type) bool { return types.Identical(t, types.Universe.Lookup("error").Type()) }

func isTypeParam(t types.Type) bool {
	_, ok := types.Unalias(t).(*types.TypeParam)
	return ok
}

// refers reports whether a value of type t can refer to reusable memory.
// Strings do only by way of package unsafe, so they count if withStrings is set.
func refers(t types.Type, withStrings bool) bool {
	if isBasic(t, types.IsString) {
		return withStrings
	}
	return !isBasic(t, types.IsBoolean|types.IsNumeric) && !isError(t)
}

// method returns the signature of t's exported method name, or nil.
func method(t types.Type, name string) *types.Signature {
	obj, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	if fn, ok := obj.(*types.Func); ok {
		return fn.Signature()
	}
	return nil
}
