package misuse

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// A fieldUse is what the package as a whole does with a struct field. It tells
// a pooled object's own memory, which its next user overwrites, from what the
// object merely points to.
type fieldUse uint8

const (
	measured    fieldUse = 1 << iota // its capacity is consulted
	resized                          // it is resliced from its start
	emptied                          // so as to use its memory again
	built                            // given new memory when its struct is made
	replaced                         // given anything else
	decremented                      // by one
	computed                         // given a value that is neither a constant nor a step of one
)

// recycles reports whether the field's memory is written over, and not just handed out piece by piece.
func (u fieldUse) recycles() bool { return u&emptied != 0 || u&measured != 0 && u&resized != 0 }

// fieldOf returns the field whose address v is, or nil.
func fieldOf(v ssa.Value) *types.Var {
	if addr, ok := v.(*ssa.FieldAddr); ok {
		if s, ok := pointee(addr.X.Type()).Underlying().(*types.Struct); ok {
			return s.Field(addr.Field).Origin()
		}
	}
	return nil
}

// loadedFrom returns the address that v was loaded from, or nil.
func loadedFrom(v ssa.Value) ssa.Value {
	if load, ok := v.(*ssa.UnOp); ok && load.Op == token.MUL {
		return load.X
	}
	return nil
}

// loadedField returns the field that v was loaded from, or nil.
func loadedField(v ssa.Value) *types.Var { return fieldOf(loadedFrom(v)) }

// surveyFields fills in c.fields and exports the verdict on exported fields.
func (c *checker) surveyFields() {
	for _, fn := range c.funcs {
		for instr := range instructions(fn) {
			switch instr := instr.(type) {
			case *ssa.Slice:
				if isZero(instr.High) && instr.Max == nil {
					c.fields[loadedField(instr.X)] |= emptied
				} else if shapeOf(instr) == shortened {
					c.fields[loadedField(instr.X)] |= resized
				}
			case *ssa.Call:
				c.surveyCall(&instr.Call)
			case *ssa.Store:
				c.surveyStore(instr)
			}
		}
	}
	delete(c.fields, nil)
	for f, use := range c.fields {
		if f.Exported() && f.Pkg() == c.Pkg && use.recycles() {
			c.ExportObjectFact(f, new(keptField))
		}
	}
}

func (c *checker) surveyCall(call *ssa.CallCommon) {
	if len(call.Args) == 0 || loadedField(call.Args[0]) == nil {
		return
	}
	switch f := loadedField(call.Args[0]); calleeName(call) {
	case "cap":
		c.fields[f] |= measured
	case "clear", "delete", "bytes.Buffer.Reset":
		c.fields[f] |= emptied
	case "copy":
		if comesFrom(call.Args[1], f, 2) { // its content slides down
			c.fields[f] |= emptied
		}
	}
}

func (c *checker) surveyStore(st *ssa.Store) {
	if s := structOf(st.Val.Type()); s != nil && !isNew(st.Addr) {
		for f := range s.Fields() {
			c.fields[f.Origin()] |= replaced
		}
	}
	f := fieldOf(st.Addr)
	if f == nil {
		return
	}
	if op, ok := st.Val.(*ssa.BinOp); ok && op.Op == token.SUB && loadedField(op.X) == f && literalOf(op.Y) == "1" {
		c.fields[f] |= decremented
	} else if literalOf(st.Val) == "" && !isNew(st.Addr) && (!ok || literalOf(op.Y) != "1") {
		c.fields[f] |= computed
	}
	switch s, isSlice := st.Val.(*ssa.Slice); {
	case comesFrom(st.Val, f, 6) && (!isSlice || shapeOf(s)&advanced == 0):
	case isNew(st.Addr) && isNew(st.Val):
		c.fields[f] |= built
	default:
		c.fields[f] |= replaced
	}
}

// comesFrom reports whether the slice v may be made from field f.
func comesFrom(v ssa.Value, f *types.Var, depth int) bool {
	if depth == 0 || !is[*types.Slice](f.Type()) {
		return false
	}
	from := func(v ssa.Value) bool { return comesFrom(v, f, depth-1) }
	switch v := v.(type) {
	case *ssa.Slice:
		return from(v.X)
	case *ssa.Extract:
		return from(v.Tuple)
	case *ssa.Phi:
		return slices.ContainsFunc(v.Edges, from)
	case *ssa.Call:
		return slices.ContainsFunc(v.Call.Args, from)
	}
	return loadedField(v) == f
}

// isNew reports whether v is, or lies in, memory that its function has just made.
func isNew(v ssa.Value) bool {
	switch v := v.(type) {
	case *ssa.Alloc, *ssa.MakeSlice, *ssa.MakeMap:
		return true
	case *ssa.FieldAddr:
		return isNew(v.X)
	case *ssa.Slice:
		return isNew(v.X)
	case *ssa.Call:
		return strings.HasPrefix(shortName(&v.Call), "New")
	}
	return false
}

// isCounter reports whether f is used as a reference count is.
func (c *checker) isCounter(f *types.Var) bool {
	return c.fields[f]&(decremented|computed) == decremented
}

// kept reports whether the memory that field f refers to stays with its struct.
func (c *checker) kept(f *types.Var) bool {
	f = f.Origin()
	use := c.fields[f]
	switch f.Type().Underlying().(type) {
	case *types.Slice, *types.Map:
		if f.Pkg() != c.Pkg {
			return use.recycles() || f.Exported() && c.ImportObjectFact(f, new(keptField))
		}
		return use.recycles() || use&replaced == 0
	case *types.Pointer:
		return use == built || use&emptied != 0
	}
	return false
}

// step returns the step to field i of the struct that t is or points to.
func (c *checker) step(t types.Type, i int) path {
	t = pointee(t)
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return element // of a type parameter
	}
	f := s.Field(i)
	step, ok := c.steps[f]
	if !ok {
		name := typeName(t)
		step = fieldStep(name[strings.LastIndexByte(name, '.')+1:], f.Name(), c.kept(f))
		c.steps[f] = step
	}
	return step
}
