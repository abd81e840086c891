package fields

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

// A Survey is what one package does with fields, its own and other packages'.
type Survey struct {
	Uses      map[*types.Var]Use
	Addresses map[*types.Var][]*ssa.FieldAddr // every place that reads, writes or points to the field

	pkg *code.Package
}

// Take surveys pkg.
func Take(pkg *code.Package) *Survey {
	s := &Survey{map[*types.Var]Use{}, map[*types.Var][]*ssa.FieldAddr{}, pkg}
	for _, instr := range code.Instructions[ssa.Instruction](pkg.Funcs...) {
		switch instr := instr.(type) {
		case *ssa.Slice:
			s.Uses[code.LoadedField(instr.X)] |= slicing(instr)
		case ssa.CallInstruction:
			s.call(instr.Common())
			s.trip(instr)
		case *ssa.Store:
			s.store(instr)
		case *ssa.FieldAddr:
			s.Addresses[code.FieldOf(instr)] = append(s.Addresses[code.FieldOf(instr)], instr)
		}
	}
	delete(s.Uses, nil)
	return s
}

// slicing returns what v does with the slice that it is made from.
func slicing(v *ssa.Slice) Use {
	sum, isSum := v.High.(*ssa.BinOp)
	switch {
	case code.IsZero(v.High) && v.Max == nil:
		return emptied
	case v.High == nil || isAdvanced(v) || code.IsZero(v.Max):
	case isSum && sum.Op == token.ADD && (isLengthOf(sum.X, v.X) || isLengthOf(sum.Y, v.X)): // an arena does this too
	default:
		return resized
	}
	return 0
}

func isAdvanced(v *ssa.Slice) bool { return v.Low != nil && !code.IsZero(v.Low) }

func isLengthOf(n, slice ssa.Value) bool {
	call := code.CallTo(n, "len")
	return call != nil && code.LoadedField(call.Args[0]) == code.LoadedField(slice)
}

func (s *Survey) call(call *ssa.CallCommon) {
	for _, arg := range call.Args {
		s.Uses[code.FieldOf(arg)] |= handed
	}
	if len(call.Args) == 0 {
		return
	}
	if fn := code.Declared(call); fn != nil && fn.Pkg() != nil && fn.Pkg().Path() == "sync/atomic" {
		s.Uses[code.FieldOf(call.Args[0])] |= shared
	}
	f := code.LoadedField(call.Args[0])
	if f == nil {
		return
	}
	switch code.CalleeName(call) {
	case "cap":
		s.Uses[f] |= measured
	case "clear", "delete", "bytes.Buffer.Reset":
		s.Uses[f] |= emptied
	case "copy":
		if comesFrom(call.Args[1], f, 1) { // its content slides down
			s.Uses[f] |= emptied
		}
	}
}

func (s *Survey) store(st *ssa.Store) {
	if t := code.StructOf(st.Val.Type()); t != nil && !code.IsNew(st.Addr) {
		use := lent
		if isFresh(st.Val, 1) { // a literal, whose fields have stores of their own
			use = remade
		}
		for f := range t.Fields() {
			s.Uses[f.Origin()] |= use
		}
	}
	f := code.FieldOf(st.Addr)
	if f == nil {
		return
	}
	if op, ok := st.Val.(*ssa.BinOp); ok && op.Op == token.SUB && code.LoadedField(op.X) == f && code.LiteralOf(op.Y) == "1" {
		s.Uses[f] |= decremented
	} else if code.LiteralOf(st.Val) == "" && !code.IsNew(st.Addr) && (!ok || code.LiteralOf(op.Y) != "1") {
		s.Uses[f] |= computed
	}
	switch slice, isSlice := st.Val.(*ssa.Slice); {
	case comesFrom(st.Val, f, 5) && (!isSlice || !isAdvanced(slice)):
		s.Uses[f] |= grown
	case !isFresh(st.Val, 4):
		s.Uses[f] |= lent
	case !code.IsZero(st.Val) && (code.IsNew(st.Addr) || isUnset(f, st.Block())):
		s.Uses[f] |= built
		if !goesOnlyTo(st.Val, st) {
			s.Uses[f] |= handed
		}
	default:
		s.Uses[f] |= remade
	}
}

// goesOnlyTo reports whether the new memory v is kept by nothing but one run of the instruction user.
func goesOnlyTo(v ssa.Value, user ssa.Instruction) bool {
	if s, ok := v.(*ssa.Slice); ok && !goesOnlyTo(s.X, s) {
		return false
	}
	made, ok := v.(ssa.Instruction)
	return ok && !code.InLoop(user.Block(), made.Block()) && !slices.ContainsFunc(code.Referrers(v), func(instr ssa.Instruction) bool {
		switch instr.(type) {
		case *ssa.FieldAddr, *ssa.IndexAddr, *ssa.MapUpdate, *ssa.Call:
			return false
		}
		return instr != user
	})
}

// isUnset reports whether b runs only if field f is nil.
func isUnset(f *types.Var, b *ssa.BasicBlock) bool {
	test, ok := code.Condition(b).(*ssa.BinOp)
	return ok && test.Op == token.EQL && b.Preds[0].Succs[0] == b && code.LoadedField(test.X) == f && code.IsZero(test.Y)
}

// isFresh reports whether v is nil, or memory that its function has made and has from nobody else.
func isFresh(v ssa.Value, depth int) bool {
	isOld := func(v ssa.Value) bool { return depth == 0 || !isFresh(v, depth-1) }
	switch v := v.(type) {
	case *ssa.Const:
		return true
	case *ssa.Phi:
		return !slices.ContainsFunc(v.Edges, isOld)
	case *ssa.Slice:
		return !isOld(v.X)
	case *ssa.UnOp:
		literal, ok := v.X.(*ssa.Alloc)
		return ok && code.StructOf(v.Type()) != nil && len(code.Assignments(literal)) == 0
	case *ssa.Call:
		if code.CalleeName(&v.Call) == "append" {
			return !isOld(v.Call.Args[0])
		}
		return code.IsNew(v) && !slices.ContainsFunc(v.Call.Args, func(arg ssa.Value) bool { return code.Is[*types.Slice](arg.Type()) && isOld(arg) })
	}
	return code.IsNew(v)
}

// comesFrom reports whether the slice v may be made from field f, in at most depth operations.
func comesFrom(v ssa.Value, f *types.Var, depth int) bool {
	operands := func(v ssa.Value) []ssa.Value {
		switch v := v.(type) {
		case *ssa.Slice:
			return []ssa.Value{v.X}
		case *ssa.Extract:
			return []ssa.Value{v.Tuple}
		case *ssa.Phi:
			return v.Edges
		case *ssa.Call:
			return v.Call.Args
		}
		return nil
	}
	return code.Is[*types.Slice](f.Type()) && slices.ContainsFunc(code.Gather(depth, operands, v), func(v ssa.Value) bool { return code.LoadedField(v) == f })
}
