package code

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/names"
)

// NoParam stands in place of a parameter's index.
const NoParam = -1

// FieldOf returns the field whose address v is, or nil.
func FieldOf(v ssa.Value) *types.Var {
	if addr, ok := v.(*ssa.FieldAddr); ok {
		if s, ok := Pointee(addr.X.Type()).Underlying().(*types.Struct); ok {
			return s.Field(addr.Field).Origin()
		}
	}
	return nil
}

// Variable returns the field or package variable whose address v is, or nil.
func Variable(v ssa.Value) types.Object {
	if g, ok := v.(*ssa.Global); ok {
		return g.Object()
	}
	if f := FieldOf(v); f != nil {
		return f
	}
	return nil
}

// LoadedFrom returns the address that v was loaded from, or nil.
func LoadedFrom(v ssa.Value) ssa.Value {
	if load, ok := v.(*ssa.UnOp); ok && load.Op == token.MUL {
		return load.X
	}
	return nil
}

// LoadedField returns the field that v was loaded from, or nil.
func LoadedField(v ssa.Value) *types.Var { return FieldOf(LoadedFrom(v)) }

// IsNew reports whether v is, or lies in, memory that its function has just made.
func IsNew(v ssa.Value) bool {
	switch v := v.(type) {
	case *ssa.Alloc, *ssa.MakeSlice, *ssa.MakeMap:
		return true
	case *ssa.FieldAddr:
		return IsNew(v.X)
	case *ssa.Slice:
		return IsNew(v.X)
	case *ssa.Call:
		return names.Constructor(ShortName(&v.Call))
	}
	return false
}

// Listed returns the elements of v if it is a slice literal or a list of variadic arguments.
func Listed(v ssa.Value) (elems []ssa.Value) {
	if s, ok := v.(*ssa.Slice); ok && IsNew(s.X) {
		for _, addr := range Users[*ssa.IndexAddr](s.X) {
			elems = append(elems, Assignments(addr)...)
		}
	}
	return elems
}

// IsClipped reports whether v is a slice with no room, so that append copies it.
func IsClipped(v ssa.Value) bool {
	s, ok := v.(*ssa.Slice)
	return ok && s.Max != nil
}

// UnwrapOnce returns the value that v is under another type or name, or nil.
func UnwrapOnce(v ssa.Value) ssa.Value {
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
		if Is[*types.Pointer](v.Type()) || Is[*types.Pointer](v.X.Type()) {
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
		if closures := Users[*ssa.MakeClosure](v.Parent()); closures != nil {
			return closures[0].Bindings[slices.Index(v.Parent().FreeVars, v)]
		}
	}
	return nil
}

// Unwrap repeats [UnwrapOnce] as far as it goes.
func Unwrap(v ssa.Value) ssa.Value {
	for x := UnwrapOnce(v); x != nil; x = UnwrapOnce(v) {
		v = x
	}
	return v
}

// Referrers returns all the instructions that use v.
func Referrers(v ssa.Value) []ssa.Instruction { return Users[ssa.Instruction](v) }

// Assignments returns all that is stored to addr, in its function and in closures.
func Assignments(addr ssa.Value) (stored []ssa.Value) {
	for _, instr := range Referrers(addr) {
		switch instr := instr.(type) {
		case *ssa.Store:
			if instr.Addr == addr {
				stored = append(stored, instr.Val)
			}
		case *ssa.MakeClosure:
			if i := slices.Index(instr.Bindings, addr); i >= 0 {
				stored = append(stored, Assignments(instr.Fn.(*ssa.Function).FreeVars[i])...)
			}
		}
	}
	return stored
}

// ResultOf returns the call of which v is result i, or nil.
func ResultOf(v ssa.Value) (call *ssa.Call, i int) {
	if e, ok := v.(*ssa.Extract); ok {
		v, i = e.Tuple, e.Index
	}
	call, _ = v.(*ssa.Call)
	return call, i
}

// Result returns result i of call, or nil if the code ignores it.
func Result(call *ssa.Call, i int) ssa.Value {
	if !Is[*types.Tuple](call.Type()) {
		return call
	}
	for _, e := range Users[*ssa.Extract](call) {
		if e.Index == i {
			return e
		}
	}
	return nil
}

// ParamIndex returns which of fn's parameters v is, or NoParam.
func ParamIndex(fn *ssa.Function, v ssa.Value) int {
	p, _ := v.(*ssa.Parameter)
	return slices.Index(fn.Params, p)
}

// LiteralOf spells the constant v, or returns "" if v is none.
func LiteralOf(v ssa.Value) string {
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

// IsZero reports whether v is a constant zero value.
func IsZero(v ssa.Value) bool {
	lit := LiteralOf(v)
	return lit == "nil" || lit == "0" || lit == "false" || lit == `""`
}

// Returned lists the values that fn may return as result i.
func Returned(fn *ssa.Function, i int) (values []ssa.Value) {
	for _, ret := range Instructions[*ssa.Return](fn) {
		values = append(values, ret.Results[i])
	}
	return values
}

// IsUsed reports whether v is a value that some instruction uses.
func IsUsed(v ssa.Value) bool { return Referrers(v) != nil }

// Gather returns start and all that next leads to from there in at most depth steps, each once, nearest first.
func Gather[T comparable](depth int, next func(T) []T, start ...T) (found []T) {
	seen := map[T]bool{}
	for level := start; depth >= 0 && len(level) > 0; depth-- {
		var further []T
		for _, v := range level {
			if !seen[v] {
				seen[v], found, further = true, append(found, v), append(further, next(v)...)
			}
		}
		level = further
	}
	return found
}

// Add appends v to set, unless it is there.
func Add[T comparable](set []T, v T) []T {
	if slices.Contains(set, v) {
		return set
	}
	return append(set, v)
}

// Choices returns the values among which v chooses where paths join, or else v alone.
func Choices(v ssa.Value) []ssa.Value {
	if phi, ok := v.(*ssa.Phi); ok {
		return phi.Edges
	}
	return []ssa.Value{v}
}

// Initial returns what the new struct v is given in the named field, if that is assigned just once, or nil.
func Initial(v ssa.Value, field string) ssa.Value {
	var stored []ssa.Value
	for _, addr := range Users[*ssa.FieldAddr](v) {
		if f := FieldOf(addr); f != nil && f.Name() == field {
			stored = append(stored, Assignments(addr)...)
		}
	}
	if _, isNew := v.(*ssa.Alloc); !isNew || len(stored) != 1 {
		return nil
	}
	return stored[0]
}
