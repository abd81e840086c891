package flow

import (
	"cmp"
	"go/token"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// addUndos tries out the functions among the results, to see what they free.
func (w *walker) addUndos(ret *ssa.Return, results []*value) {
	for i, fn := range results {
		if fn.fn == nil || len(fn.fn.Params) > 0 || len(fn.fn.Blocks) == 0 || fn.holdsGone() != nil {
			continue
		}
		w.try(func() {
			w.bindOperands(invocation{callee: fn})
			w.run(&frame{fn: fn.fn, call: ret, resume: func([]*value) {
				for j, v := range results {
					if r := v.gone(); r != nil && !r.guarded {
						w.sum.Undos = code.Add(w.sum.Undos, summary.Undo{Func: i, Of: j, Kind: r.Kind})
					}
				}
			}}, fn.fn.Blocks[0], 0)
		})
	}
}

// addLoans records what the path has passed to its function parameters and then freed.
func (w *walker) addLoans() {
	if slices.ContainsFunc(w.needs, func(n summary.Need) bool { return n.Literal != "nil" }) {
		return // it depends on a setting
	}
	for _, inv := range w.callbacks {
		for i, arg := range inv.args {
			if r := arg.gone(); r != nil && !r.guarded && !arg.outlives() {
				if _, _, isCallers := arg.ref(); !isCallers {
					w.sum.Loans = code.Add(w.sum.Loans, summary.Loan{Func: inv.callee.param - 1, Arg: i, Kind: r.Kind})
				}
			}
		}
	}
}

// loop walks the body of a loop over a function up to n times, and runs next after each count.
func (w *walker) loop(f *frame, inv invocation, n int, next func()) {
	w.try(next)
	if n == 0 {
		return
	}
	body := invocation{site: inv.site, callee: inv.args[0]}
	for range body.callee.fn.Params {
		body.args = append(body.args, new(value))
	}
	w.enter(f, body, func(goOn []*value) {
		if goOn[0].literal == "true" {
			w.loop(f, inv, n-1, next)
		} else {
			next()
		}
	})
}

// lend walks the literal, if there is one, to which the callee of inv lends a value.
func (w *walker) lend(f *frame, inv invocation, sum *summary.Summary, next func()) {
	i := slices.IndexFunc(sum.Loans, func(l summary.Loan) bool {
		fn := inv.args[l.Func].fn
		return fn != nil && w.canEnter(f, fn) && l.Arg < len(fn.Params) && code.Refers(fn.Params[l.Arg].Type(), false)
	})
	if i < 0 {
		next()
		return
	}
	l := sum.Loans[i]
	callback := invocation{site: inv.site, callee: inv.args[l.Func]}
	for range callback.callee.fn.Params {
		callback.args = append(callback.args, new(value))
	}
	lent := callback.args[l.Arg]
	lent.pooled, lent.name = inv.site, callback.callee.fn.Params[l.Arg].Name()
	w.enter(f, callback, func([]*value) {
		w.at = inv.site
		w.release(&release{Free: summary.Unnamed(l.Kind), at: inv.site, value: lent})
		next()
	})
}

// forgetCaptured allows for a closure that unknown code may call. Flags that it flips and nil variables
// that it fills, all in one block, change together or not at all: a test of one answers for the others.
func (w *walker) forgetCaptured(closure *value) {
	skipped := map[*ssa.BasicBlock]*value{} // the condition that the block has not run
	for i, variable := range closure.bindings {
		assigned, stores := code.Assignments(closure.fn.FreeVars[i]), code.Users[*ssa.Store](closure.fn.FreeVars[i])
		if len(assigned) == 0 {
			if variable.content != nil {
				w.blur(variable.content)
			}
			continue
		}
		t := assigned[0].Type()
		was, now := w.load(variable, t).literal, code.LiteralOf(assigned[0])
		w.handOver(variable)
		w.forget(variable)
		flips := was == "false" && now == "true" || was == "true" && now == "false"
		fills := was == "nil" && now == "" && !code.IsError(t) // an error that is assigned is often nil
		if len(assigned) > 1 || len(stores) != 1 || !flips && !fills {
			continue
		}
		b, v := stores[0].Block(), w.load(variable, t)
		switch {
		case fills && skipped[b] == nil:
			skipped[b] = w.operate(token.EQL, v, w.constant("nil"))
		case fills:
			w.operations[operation{token.EQL, v, w.constant("nil")}] = skipped[b]
		default:
			skipped[b] = cmp.Or(skipped[b], new(value))
			if v = skipped[b]; now == "true" {
				v = negate(v)
			}
			set(&w.trail, &variable.content, v)
		}
	}
}
