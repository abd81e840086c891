package misuse

import (
	"slices"

	"golang.org/x/tools/go/ssa"
)

// This file follows the helpers that put a value back by way of a function:
// those that return one for their caller to call, and those that call one that
// they are given.

// An undo says that calling the result Func frees the result Of.
type undo struct {
	Func, Of int
	Kind     freeKind
}

// A loan says that the parameter Func is called with an argument Arg that is freed afterwards.
type loan struct {
	Func, Arg int
	Kind      freeKind
}

// addUndos tries out the functions among the results, to see what they free.
func (w *walker) addUndos(ret *ssa.Return, results []*value) {
	for i, fn := range results {
		if fn.fn == nil || len(fn.fn.Params) > 0 || len(fn.fn.Blocks) == 0 || fn.holdsGone() != nil {
			continue
		}
		w.try(func() {
			for j, v := range fn.fn.FreeVars {
				w.bind(v, fn.bindings[j])
			}
			w.run(&frame{fn: fn.fn, call: ret, resume: func([]*value) {
				for j, v := range results {
					if r := v.gone(); r != nil && !r.guarded {
						w.sum.Undos = add(w.sum.Undos, undo{i, j, r.Kind})
					}
				}
			}}, fn.fn.Blocks[0], 0)
		})
	}
}

// addLoans records what the path has passed to its function parameters and then freed.
func (w *walker) addLoans() {
	if slices.ContainsFunc(w.needs, func(n need) bool { return n.Literal != "nil" }) {
		return // it depends on a setting
	}
	for _, inv := range w.callbacks {
		for i, arg := range inv.args {
			if r := arg.gone(); r != nil && !r.guarded && !arg.outlives() {
				if _, _, isCallers := arg.ref(); !isCallers {
					w.sum.Loans = add(w.sum.Loans, loan{inv.callee.param - 1, i, r.Kind})
				}
			}
		}
	}
}

func isLoopBody(fn *ssa.Function) bool { return fn != nil && fn.Synthetic == "range-over-func yield" }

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
func (w *walker) lend(f *frame, inv invocation, sum *summary, next func()) {
	i := slices.IndexFunc(sum.Loans, func(l loan) bool {
		fn := inv.args[l.Func].fn
		return fn != nil && w.canEnter(f, fn) && l.Arg < len(fn.Params) && refers(fn.Params[l.Arg].Type(), false)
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
	lent.pooled, lent.name = true, callback.callee.fn.Params[l.Arg].Name()
	w.enter(f, callback, func([]*value) {
		w.at = inv.site
		w.release(&release{free: unnamed(l.Kind), at: inv.site, value: lent})
		next()
	})
}
