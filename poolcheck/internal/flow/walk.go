package flow

import (
	"go/types"
	"slices"
	"strconv"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// A walker follows the paths through one function, depth first, evaluating
// instructions on symbolic values. It steps into function literals that are
// called or deferred; for other calls it applies summaries.
type walker struct {
	*survey
	*inquiry
	trail
	fn         *ssa.Function
	sum        *summary.Summary
	unsure     *[]summary.Ref // what fn frees on conditions that outcomes cannot state
	at         ssa.Instruction
	backwards  bool // take false branches first
	steps      int
	meetings   map[point]*meeting
	constants  map[string]*value
	operations map[operation]*value
	env        map[ssa.Value]*value

	// The path so far.
	traits    []trait
	needs     []summary.Need
	settings  []setting
	tested    []*value // conditions that it branched on
	stored    []*value // addresses, that outlive the call, which it wrote to
	shared    []share
	freed     []*release
	borrowed  []*lease
	callbacks []invocation // calls of its function parameters
}

// A frame is an activation of the walked function or of a literal.
type frame struct {
	fn     *ssa.Function
	call   ssa.Instruction
	caller *frame
	defers []invocation
	resume func(results []*value)
}

func (w *walker) eval(v ssa.Value) *value {
	if val := w.env[v]; val != nil {
		return val
	}
	val := new(value)
	switch v := v.(type) {
	case *ssa.Const:
		if lit := code.LiteralOf(v); lit != "" {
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
		if got := v.loan(); got != nil {
			w.distinguish(phi, got)
		} else if v.literal != "" || v.nonNil {
			w.decide(phi, v.literal, phi)
		} else if code.IsBasic(phi.Type(), types.IsBoolean) {
			w.decide(phi, phi.Edges[edge], phi)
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
	for ; ; i++ {
		w.steps++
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
				if len(results) != 1 {
					results = []*value{{tuple: results}}
				}
				w.bind(instr, results[0])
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
	_, settled := cond.truth()
	for _, taken := range []bool{!w.backwards, w.backwards} {
		w.try(func() {
			if !w.assume(cond, taken) {
				return
			}
			push(&w.trail, &w.tested, cond)
			if !settled {
				w.decide(instr, taken, instr.Cond)
			}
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
				w.send(sel.States[i].Chan, w.eval(sel.States[i].Chan), w.eval(sel.States[i].Send), i)
			} else if i >= 0 {
				w.synchronize()
			}
			if i < 0 && len(sel.States) > 0 && sel.States[0].Dir == types.RecvOnly { // a channel as a flag
				push(&w.trail, &w.tested, &value{guard: true, inputs: []*value{w.eval(sel.States[0].Chan)}})
			}
			w.bind(sel, &value{tuple: []*value{w.constant(strconv.Itoa(i))}})
			next()
		})
	}
}
