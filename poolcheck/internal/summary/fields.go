package summary

import (
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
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

// surveyFields fills in c.fields and exports the verdict on exported fields.
func (c *Package) surveyFields() {
	for _, fn := range c.Funcs {
		for instr := range code.Instructions(fn) {
			switch instr := instr.(type) {
			case *ssa.Slice:
				if code.IsZero(instr.High) && instr.Max == nil {
					c.fields[code.LoadedField(instr.X)] |= emptied
				} else if ShapeOf(instr) == Shortened {
					c.fields[code.LoadedField(instr.X)] |= resized
				}
			case *ssa.Call:
				c.surveyCall(&instr.Call)
			case *ssa.Store:
				c.surveyStore(instr)
			case *ssa.FieldAddr:
				c.addresses[code.FieldOf(instr)] = append(c.addresses[code.FieldOf(instr)], instr)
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

func (c *Package) surveyCall(call *ssa.CallCommon) {
	if len(call.Args) == 0 || code.LoadedField(call.Args[0]) == nil {
		return
	}
	switch f := code.LoadedField(call.Args[0]); code.CalleeName(call) {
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

func (c *Package) surveyStore(st *ssa.Store) {
	if s := code.StructOf(st.Val.Type()); s != nil && !code.IsNew(st.Addr) {
		for f := range s.Fields() {
			c.fields[f.Origin()] |= replaced
		}
	}
	f := code.FieldOf(st.Addr)
	if f == nil {
		return
	}
	if op, ok := st.Val.(*ssa.BinOp); ok && op.Op == token.SUB && code.LoadedField(op.X) == f && code.LiteralOf(op.Y) == "1" {
		c.fields[f] |= decremented
	} else if code.LiteralOf(st.Val) == "" && !code.IsNew(st.Addr) && (!ok || code.LiteralOf(op.Y) != "1") {
		c.fields[f] |= computed
	}
	switch s, isSlice := st.Val.(*ssa.Slice); {
	case comesFrom(st.Val, f, 6) && (!isSlice || ShapeOf(s)&Advanced == 0):
	case code.IsNew(st.Addr) && code.IsNew(st.Val):
		c.fields[f] |= built
	default:
		c.fields[f] |= replaced
	}
}

// comesFrom reports whether the slice v may be made from field f, in at most depth operations.
func comesFrom(v ssa.Value, f *types.Var, depth int) bool {
	if !code.Is[*types.Slice](f.Type()) {
		return false
	}
	level, seen := []ssa.Value{v}, map[ssa.Value]bool{}
	for range depth {
		var next []ssa.Value
		for _, v := range level {
			if seen[v] {
				continue
			}
			seen[v] = true
			switch v := v.(type) {
			case *ssa.Slice:
				next = append(next, v.X)
			case *ssa.Extract:
				next = append(next, v.Tuple)
			case *ssa.Phi:
				next = append(next, v.Edges...)
			case *ssa.Call:
				next = append(next, v.Call.Args...)
			default:
				if code.LoadedField(v) == f {
					return true
				}
			}
		}
		level = next
	}
	return false
}

// IsCounter reports whether f is used as a reference count is.
func (c *Package) IsCounter(f *types.Var) bool {
	return c.fields[f]&(decremented|computed) == decremented
}

// kept reports whether the memory that field f refers to stays with its struct.
func (c *Package) kept(f *types.Var) bool {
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

// Step returns the step to field i of the struct that t is or points to.
func (c *Package) Step(t types.Type, i int) access.Step {
	t = code.Pointee(t)
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return access.Element // of a type parameter
	}
	f := s.Field(i)
	step, ok := c.steps[f]
	if !ok {
		name := code.TypeName(t)
		step = access.Field(name[strings.LastIndexByte(name, '.')+1:], f.Name(), c.kept(f))
		c.steps[f] = step
	}
	return step
}

// Addresses returns every place where the package reads, writes or takes the address of field f.
func (c *Package) Addresses(f *types.Var) []*ssa.FieldAddr { return c.addresses[f.Origin()] }

// Recycles reports whether the package empties field f so as to use its memory again.
func (c *Package) Recycles(f *types.Var) bool { return c.fields[f.Origin()].recycles() }

// OnlyGrows reports whether nothing in the package shortens or replaces the slice in field f.
func (c *Package) OnlyGrows(f *types.Var) bool {
	return c.fields[f.Origin()]&(resized|emptied|replaced) == 0
}
