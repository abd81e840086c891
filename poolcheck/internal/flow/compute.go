package flow

import (
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// execute carries out an instruction that leaves control where it is.
func (w *walker) execute(f *frame, instr ssa.Instruction) {
	switch instr := instr.(type) {
	case *ssa.Store:
		addr, v := w.eval(instr.Addr), w.eval(instr.Val)
		w.use(addr)
		w.touch(addr, instr.Val.Type())
		w.store(addr, v, instr.Val.Type())
		if v.literal != "" || v.nonNil {
			w.decide(instr, nil, instr.Addr)
		}
		if _, isVariable := code.Unwrap(instr.Addr).(*ssa.Alloc); !isVariable || addr.outlives() {
			w.handOver(v)
		}
	case *ssa.MapUpdate:
		w.use(w.eval(instr.Map))
		w.insert(w.eval(instr.Map), w.eval(instr.Value))
		w.insert(w.eval(instr.Map), w.eval(instr.Key))
	case *ssa.Send:
		w.send(instr.Chan, w.eval(instr.Chan), w.eval(instr.X), 0)
	case *ssa.Defer:
		for code.IsLoopBody(f.fn) && f.caller != nil {
			f = f.caller
		}
		push(&w.trail, &f.defers, w.prepare(instr))
		w.distinguish(instr, nil)
	case *ssa.Go:
		w.spawn(f, w.prepare(instr))
	case ssa.Value:
		w.bind(instr, w.compute(instr))
	}
}

func (w *walker) compute(v ssa.Value) *value {
	if x := code.UnwrapOnce(v); x != nil {
		if _, boxes := v.(*ssa.MakeInterface); boxes && code.IsError(v.Type()) && w.eval(x).gone() == nil {
			return &value{nonNil: true}
		}
		return w.eval(x)
	}
	switch v := v.(type) {
	case *ssa.Alloc:
		return &value{nonNil: true, blank: true, made: true}
	case *ssa.MakeSlice, *ssa.MakeMap, *ssa.MakeChan:
		return &value{nonNil: true}
	case *ssa.MakeClosure:
		return &value{nonNil: true, fn: v.Fn.(*ssa.Function), bindings: w.evalAll(v.Bindings)}
	case *ssa.FieldAddr:
		return w.part(w.eval(v.X), w.pkg.Step(v.X.Type(), v.Field), nil)
	case *ssa.Field:
		return w.load(w.part(w.eval(v.X), w.pkg.Step(v.X.Type(), v.Field), nil), v.Type())
	case *ssa.IndexAddr:
		return w.part(w.eval(v.X), access.Element, w.eval(v.Index))
	case *ssa.Slice:
		if !code.IsZero(v.Max) {
			return viewOf(w.eval(v.X), summary.ShapeOf(v)&summary.Advanced == 0)
		}
	case *ssa.TypeAssert:
		// What a helper does with only some kinds of reader, say, its callers may know not to apply.
		iface, _ := v.X.Type().Underlying().(*types.Interface)
		ok := &value{guard: iface.NumMethods() > 0, inputs: []*value{w.eval(v.X)}}
		return &value{tuple: []*value{w.eval(v.X), ok}}
	case *ssa.Extract:
		if tuple := w.eval(v.Tuple).tuple; v.Index < len(tuple) {
			return tuple[v.Index]
		}
	case *ssa.BinOp:
		if code.IsBasic(v.X.Type(), types.IsString) {
			w.use(w.eval(v.X), w.eval(v.Y))
		}
		return w.operate(v.Op, w.eval(v.X), w.eval(v.Y))
	case *ssa.UnOp:
		return w.unary(v)
	case *ssa.Convert, *ssa.MultiConvert, *ssa.Range:
		x := w.eval(*v.(ssa.Instruction).Operands(nil)[0])
		w.use(x)
		return derived(x)
	case *ssa.Lookup:
		w.use(w.eval(v.X))
		entry := &value{outer: w.eval(v.X).outlives()}
		entry.tuple = []*value{entry} // if there is a flag too
		return entry
	case *ssa.Next:
		if over := w.eval(v.Iter).inputs; !v.IsString && len(over) == 1 {
			entry := w.content(w.part(over[0], access.Element, new(value)), false)
			return &value{tuple: []*value{new(value), new(value), entry}}
		}
	}
	return new(value)
}

func (w *walker) unary(v *ssa.UnOp) *value {
	x := w.eval(v.X)
	switch v.Op {
	case token.NOT:
		return negate(x)
	case token.ARROW:
		w.synchronize()
	case token.MUL:
		w.use(x)
		w.touch(x, v.Type())
		if _, ok := v.X.(*ssa.Global); ok && code.IsError(v.Type()) {
			sentinel := w.operate(token.FUNC, w.constant("sentinel"), x) // the same each time
			sentinel.nonNil = true
			return sentinel
		}
		if w.pkg.UseOf(code.LoadedField(v)).Counts() {
			return &value{guard: true, inputs: []*value{x}}
		}
		if x.step == access.Element && x.parent.backing().pieces != nil {
			return viewOf(x.parent.backing().pieces, false)
		}
		return w.load(x, v.Type())
	}
	return derived(x)
}
