package misuse

import (
	"go/token"
	"go/types"
	"hash/maphash"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// The walk is bounded. What it cuts off can hide a finding but not invent one.
const (
	maxAlike  = 6       // visits to one point by paths that have done the same things
	maxVisits = 96      // visits to one point in all
	maxSteps  = 100_000 // instructions in one pass over a function
)

// A walker follows the paths through one function, depth first, evaluating
// instructions on symbolic values. It steps into function literals that are
// called or deferred; for other calls it applies summaries.
type walker struct {
	*checker
	trail
	fn         *ssa.Function
	sum        *summary
	at         ssa.Instruction
	backwards  bool // take false branches first
	budget     int
	visits     map[visit]int
	constants  map[string]*value
	operations map[operation]*value
	env        map[ssa.Value]*value

	// The path so far.
	marks     []any  // what sets it apart from others
	mark      uint64 // a hash of marks
	needs     []need
	tested    []*value // conditions that it branched on
	stored    []*value // addresses, that outlive the call, which it wrote to
	shared    []share
	freed     []*release
	borrowed  []*lease
	callbacks []invocation // calls of its function parameters
}

type visit struct {
	at    ssa.Instruction
	frame ssa.Instruction
	mark  uint64
}

// A frame is an activation of the walked function or of a literal.
type frame struct {
	fn     *ssa.Function
	call   ssa.Instruction
	caller *frame
	defers []invocation
	resume func(results []*value)
}

// releases reports whether fn is worth a walk.
func (c *checker) releases(fn *ssa.Function) bool {
	for _, instr := range within[ssa.Instruction](fn) {
		switch instr := instr.(type) {
		case ssa.CallInstruction:
			if c.summaryOf(instr.Common()).changesHands() {
				return true
			}
		case *ssa.MakeClosure:
			if bound := instr.Fn.(*ssa.Function); bound.Parent() == nil && c.releases(bound) {
				return true
			}
		}
	}
	return false
}

// walk checks the paths through fn and adds their outcomes to sum. It goes
// twice, from opposite ends, so that its bounds do not always cut the same paths.
func (c *checker) walk(sum *summary, fn *ssa.Function) {
	for _, backwards := range []bool{false, true} {
		w := &walker{
			checker: c, fn: fn, sum: sum, backwards: backwards, budget: maxSteps,
			visits:     map[visit]int{},
			constants:  map[string]*value{},
			operations: map[operation]*value{},
			env:        map[ssa.Value]*value{},
		}
		for i, p := range fn.Params {
			w.env[p] = &value{param: i + 1, outer: true}
		}
		w.run(&frame{fn: fn, resume: w.finish}, fn.Blocks[0], 0)
	}
	sum.settleOutcomes(fn.Signature)
}

var markSeed = maphash.MakeSeed()

// distinguish notes that the path has done something that others may not have.
func (w *walker) distinguish(what any) {
	if !slices.Contains(w.marks, what) {
		push(&w.trail, &w.marks, what)
		set(&w.trail, &w.mark, w.mark^maphash.Comparable(markSeed, what))
	}
}

// admit reports whether the path may go on from instr.
func (w *walker) admit(f *frame, instr ssa.Instruction) bool {
	alike, all := visit{instr, f.call, w.mark | 1}, visit{instr, f.call, 0}
	if w.visits[alike] >= maxAlike || w.visits[all] >= maxVisits {
		w.abandon()
		return false
	}
	w.visits[alike]++
	w.visits[all]++
	return true
}

func (w *walker) eval(v ssa.Value) *value {
	if val := w.env[v]; val != nil {
		return val
	}
	val := new(value)
	switch v := v.(type) {
	case *ssa.Const:
		if lit := literalOf(v); lit != "" {
			val = w.constant(lit)
		}
	case *ssa.Function:
		val.fn, val.nonNil = v, true
	case *ssa.Global, *ssa.FreeVar:
		val.outer, val.nonNil = true, true
	}
	w.env[v] = val
	return val
}

func (w *walker) evalAll(vs []ssa.Value) []*value {
	vals := make([]*value, len(vs))
	for i, v := range vs {
		vals[i] = w.eval(v)
	}
	return vals
}

func (w *walker) bind(v ssa.Value, val *value) {
	old := w.env[v]
	w.trail = append(w.trail, func() { w.env[v] = old })
	w.env[v] = val
}

// jump follows the edge from one block to another.
func (w *walker) jump(f *frame, from, to *ssa.BasicBlock) {
	edge := slices.Index(to.Preds, from)
	var vals []*value
	for _, instr := range to.Instrs {
		phi, ok := instr.(*ssa.Phi)
		if !ok {
			break
		}
		v := w.eval(phi.Edges[edge])
		if v.isPooled() {
			w.distinguish(&phi.Edges[edge])
		}
		vals = append(vals, v)
	}
	for i, v := range vals {
		w.bind(to.Instrs[i].(*ssa.Phi), v)
	}
	if len(to.Preds) == 1 || w.admit(f, to.Instrs[0]) {
		w.run(f, to, len(vals))
	}
}

// run walks on from instruction i of b, to the end of every path.
func (w *walker) run(f *frame, b *ssa.BasicBlock, i int) {
	for ; w.budget > 0; i++ {
		w.budget--
		w.at = b.Instrs[i]
		switch instr := w.at.(type) {
		case *ssa.Jump:
			w.jump(f, b, b.Succs[0])
		case *ssa.If:
			w.branch(f, instr)
		case *ssa.Return:
			f.resume(w.evalAll(instr.Results))
		case *ssa.Panic:
		case *ssa.RunDefers:
			w.runDefers(f, len(f.defers), func() { w.run(f, b, i+1) })
		case *ssa.Select:
			w.choose(instr, func() { w.run(f, b, i+1) })
		case *ssa.Call:
			w.call(f, w.prepare(instr), func(results []*value) {
				if len(results) == 1 {
					w.bind(instr, results[0])
				} else {
					w.bind(instr, &value{tuple: results})
				}
				w.run(f, b, i+1)
			})
		default:
			w.execute(f, instr)
			continue
		}
		return
	}
}

func (w *walker) branch(f *frame, instr *ssa.If) {
	cond, b := w.eval(instr.Cond), instr.Block()
	for _, taken := range []bool{!w.backwards, w.backwards} {
		w.try(func() {
			if !w.assume(cond, taken) {
				return
			}
			push(&w.trail, &w.tested, cond)
			if taken {
				w.jump(f, b, b.Succs[0])
			} else {
				w.jump(f, b, b.Succs[1])
			}
		})
	}
}

// runDefers makes the first n deferred calls of f, last first.
func (w *walker) runDefers(f *frame, n int, next func()) {
	if n == 0 {
		next()
		return
	}
	w.call(f, f.defers[n-1], func([]*value) { w.runDefers(f, n-1, next) })
}

// choose tries each case of a select statement.
func (w *walker) choose(sel *ssa.Select, next func()) {
	first := -1 // the default case
	if sel.Blocking {
		first = 0
	}
	for i := first; i < len(sel.States); i++ {
		w.try(func() {
			w.at = sel
			if i >= 0 && sel.States[i].Dir == types.SendOnly {
				w.send(w.eval(sel.States[i].Send), sel.States[i].Pos)
			} else if i >= 0 {
				w.synchronize()
			}
			if i < 0 && len(sel.States) > 0 && sel.States[0].Dir == types.RecvOnly { // a channel as a flag
				push(&w.trail, &w.tested, &value{guard: true, inputs: []*value{w.eval(sel.States[0].Chan)}})
			}
			w.bind(sel, &value{tuple: []*value{w.integer(i)}})
			next()
		})
	}
}

// execute carries out an instruction that leaves control where it is.
func (w *walker) execute(f *frame, instr ssa.Instruction) {
	switch instr := instr.(type) {
	case *ssa.Store:
		addr, v := w.eval(instr.Addr), w.eval(instr.Val)
		w.use(addr)
		w.store(addr, v, instr.Val.Type())
		if _, isVariable := unwrap(instr.Addr).(*ssa.Alloc); !isVariable || addr.outlives() {
			w.handOver(v)
		}
	case *ssa.MapUpdate:
		w.use(w.eval(instr.Map))
		w.insert(w.eval(instr.Map), w.eval(instr.Value))
		w.insert(w.eval(instr.Map), w.eval(instr.Key))
	case *ssa.Send:
		w.send(w.eval(instr.X), instr.Pos())
	case *ssa.Defer:
		for isLoopBody(f.fn) && f.caller != nil {
			f = f.caller
		}
		push(&w.trail, &f.defers, w.prepare(instr))
		w.distinguish(instr)
	case *ssa.Go:
		w.spawn(w.prepare(instr))
	case ssa.Value:
		w.bind(instr, w.compute(instr))
	}
}

func (w *walker) compute(v ssa.Value) *value {
	if x := unwrapOnce(v); x != nil {
		if _, boxes := v.(*ssa.MakeInterface); boxes && isError(v.Type()) && w.eval(x).gone() == nil {
			return &value{nonNil: true}
		}
		return w.eval(x)
	}
	switch v := v.(type) {
	case *ssa.Alloc:
		return &value{nonNil: true, blank: true}
	case *ssa.MakeSlice, *ssa.MakeMap, *ssa.MakeChan:
		return &value{nonNil: true}
	case *ssa.MakeClosure:
		return &value{nonNil: true, fn: v.Fn.(*ssa.Function), bindings: w.evalAll(v.Bindings)}
	case *ssa.FieldAddr:
		return w.part(w.eval(v.X), w.step(v.X.Type(), v.Field), nil)
	case *ssa.Field:
		return w.load(w.part(w.eval(v.X), w.step(v.X.Type(), v.Field), nil), v.Type())
	case *ssa.IndexAddr:
		return w.part(w.eval(v.X), element, w.eval(v.Index))
	case *ssa.Slice:
		if !isZero(v.Max) {
			return viewOf(w.eval(v.X), shapeOf(v)&advanced == 0)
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
		if isBasic(v.X.Type(), types.IsString) {
			w.use(w.eval(v.X), w.eval(v.Y))
		}
		return w.operate(v.Op, w.eval(v.X), w.eval(v.Y))
	case *ssa.UnOp:
		return w.unary(v)
	case *ssa.Convert:
		w.use(w.eval(v.X))
		return derived(w.eval(v.X))
	case *ssa.MultiConvert:
		w.use(w.eval(v.X))
	case *ssa.Lookup:
		w.use(w.eval(v.X))
		entry := &value{outer: w.eval(v.X).outlives()}
		if v.CommaOk {
			return &value{tuple: []*value{entry}}
		}
		return entry
	case *ssa.Range:
		w.use(w.eval(v.X))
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
		if _, ok := v.X.(*ssa.Global); ok && isError(v.Type()) {
			sentinel := w.operate(token.FUNC, w.constant("sentinel"), x) // the same each time
			sentinel.nonNil = true
			return sentinel
		}
		if w.isCounter(loadedField(v)) {
			return &value{guard: true, inputs: []*value{x}}
		}
		if x.step == element && x.parent.backing().pieces != nil {
			return viewOf(x.parent.backing().pieces, false)
		}
		return w.load(x, v.Type())
	}
	return derived(x)
}
