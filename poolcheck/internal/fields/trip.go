package fields

import (
	"cmp"
	"go/types"
	"maps"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

// A trip is what has happened to the fields of one value, on its way out of a pool or into it.
type trip struct {
	first    map[*types.Var]Use // renewed, carried or primed
	of       *types.Struct      // nil until the value's type is known
	returned bool
}

// maxCalls is how far a trip is followed into callees, and out to callers.
const maxCalls = 3

// trip notes what is done to the value that call gets or puts, if it does.
func (s *Survey) trip(call ssa.CallInstruction) {
	args := call.Common().Args
	if len(args) == 0 || call.Common().IsInvoke() {
		return
	}
	switch name := code.ShortName(call.Common()); {
	case name == "Get" && len(args) == 1 && call.Value() != nil && code.IsPoolOrWrapper(args[0].Type()):
		s.got(call.Value(), trip{first: map[*types.Var]Use{}}, maxCalls)
	case name == "Put" && len(args) == 2 && code.IsPoolOrWrapper(args[0].Type()):
		if param, ok := code.Unwrap(args[1]).(*ssa.Parameter); ok {
			t := trip{first: map[*types.Var]Use{}}
			t.follow(param, nil, maxCalls)
			for f, use := range t.first {
				s.Uses[f] |= use & primed
			}
		}
	}
}

// got follows v, which has come from a pool, through its function and those that it is returned to.
func (s *Survey) got(v *ssa.Call, t trip, depth int) {
	t.follow(v, v.Block(), maxCalls)
	if callers := s.pkg.Calls[v.Parent()]; t.returned && depth > 0 && len(callers) > 0 {
		for _, call := range callers {
			if call.Value() != nil {
				s.got(call.Value(), trip{first: maps.Clone(t.first), of: t.of}, depth-1)
			}
		}
		if !code.IsExported(v.Parent()) {
			return
		}
	}
	if t.of != nil {
		for f := range t.of.Fields() {
			t.note(f.Origin(), carried)
		}
	}
	for f, use := range t.first {
		s.Uses[f] |= use
	}
}

// note records a use of f, unless what the pool left there has been replaced.
func (t *trip) note(f *types.Var, use Use) {
	if t.first[f] == 0 || t.first[f] != renewed && use != renewed {
		t.first[f] |= use
	}
}

// follow notes the uses of v in order. Control is sure to reach the block sure, which may be nil.
func (t *trip) follow(v ssa.Value, sure *ssa.BasicBlock, depth int) {
	if t.of == nil && code.Is[*types.Pointer](v.Type()) {
		t.of = code.StructOf(code.Pointee(v.Type()))
	}
	for _, instr := range usesInOrder(v) {
		var here *ssa.BasicBlock
		if b := instr.Block(); sure != nil && (b == sure || code.PrecedesSuccess(b) || isFoundIn(b, sure)) {
			here = b
		}
		switch instr := instr.(type) {
		case *ssa.TypeAssert, *ssa.Extract:
			t.follow(instr.(ssa.Value), here, depth)
		case *ssa.Phi:
			if depth > 0 {
				t.follow(instr, here, depth-1)
			}
		case *ssa.FieldAddr:
			t.field(instr, here != nil)
		case *ssa.Store:
			t.store(instr, v, here, depth)
		case *ssa.Return:
			t.returned = true
		case *ssa.Call:
			callee, i := code.Callee(&instr.Call), slices.Index(instr.Call.Args, v)
			if callee == nil || i < 0 || depth == 0 {
				continue
			}
			if here != nil {
				here = callee.Blocks[0]
			}
			returned := t.returned
			t.follow(callee.Params[i], here, depth-1)
			t.returned = returned
		}
	}
}

// isFoundIn reports whether all that lies between the blocks is a test of whether a Get found something.
func isFoundIn(b, from *ssa.BasicBlock) bool {
	cond := code.Condition(b)
	if test, ok := cond.(*ssa.BinOp); ok && code.IsZero(test.Y) {
		cond = code.Unwrap(test.X)
	} else if found, ok := cond.(*ssa.Extract); ok {
		if assert, ok := found.Tuple.(*ssa.TypeAssert); ok {
			cond = assert.X
		}
	}
	get, ok := cond.(*ssa.Call)
	return ok && b.Preds[0] == from && code.ShortName(&get.Call) == "Get"
}

// store notes an assignment to the whole of v, or of v to a variable.
func (t *trip) store(st *ssa.Store, v ssa.Value, sure *ssa.BasicBlock, depth int) {
	if whole := code.StructOf(st.Val.Type()); st.Addr == v && whole != nil && sure != nil {
		for f := range whole.Fields() {
			t.note(f.Origin(), renewed)
		}
	} else if variable, ok := st.Addr.(*ssa.Alloc); ok && st.Val == v && depth > 0 {
		for _, instr := range usesInOrder(variable) {
			if load, ok := instr.(*ssa.UnOp); ok {
				t.follow(load, sure, depth-1)
			}
		}
	}
}

func (t *trip) field(addr *ssa.FieldAddr, sure bool) {
	f := code.FieldOf(addr)
	for _, instr := range code.Referrers(addr) {
		switch instr := instr.(type) {
		case *ssa.Store:
			if sure && instr.Addr == addr {
				t.note(f, renewed)
			}
		case *ssa.UnOp:
			t.note(f, carried)
			if slices.ContainsFunc(code.Users[*ssa.Slice](instr), func(s *ssa.Slice) bool { return slicing(s) == emptied }) {
				t.note(f, primed)
			}
		default:
			t.note(f, carried)
		}
	}
}

// usesInOrder returns the instructions that use v, block by block, in the order in which they stand.
func usesInOrder(v ssa.Value) []ssa.Instruction {
	return slices.SortedFunc(slices.Values(code.Referrers(v)), func(a, b ssa.Instruction) int {
		return cmp.Or(a.Block().Index-b.Block().Index, slices.Index(a.Block().Instrs, a)-slices.Index(a.Block().Instrs, b))
	})
}
