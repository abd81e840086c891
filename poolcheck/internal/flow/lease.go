package flow

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

// A lease is a connpool.Lease that the path has acquired, or tried to.
type lease struct {
	at      ssa.CallInstruction
	value   *value
	status  *value // the error or flag that came with it, or nil if that is ignored
	settled bool   // released, or in other hands
}

// borrow notes that result i of a call is a lease.
func (w *walker) borrow(at ssa.CallInstruction, results []*value, i int) {
	call, ok := at.(*ssa.Call)
	if !ok || results[i].literal != "" || !code.IsUsed(code.Result(call, i)) && code.InTest(w.pkg.Fset, at.Pos()) {
		return // a test that drops the lease expects the call to fail
	}
	if w.neverReturns() {
		w.noteLeaksInLoop(at)
	}
	l := &lease{at: at, value: results[i]}
	if last := len(results) - 1; last != i && code.IsUsed(code.Result(call, last)) {
		if t := code.Result(call, last).Type(); code.IsError(t) || code.IsBasic(t, types.IsBoolean) {
			l.status = results[last]
		}
	}
	set(&w.trail, &l.value.lease, l)
	set(&w.trail, &l.value.pooled, at)
	push(&w.trail, &w.borrowed, l)
	w.distinguish(at, nil)
}

// endsLease reports whether fn is a lease's Release or Discard, which may be repeated.
func endsLease(fn *ssa.Function) bool {
	if fn == nil {
		return false
	}
	obj, ok := fn.Object().(*types.Func)
	return ok && (code.FuncName(obj) == code.Lease+".Release" || code.FuncName(obj) == code.Lease+".Discard")
}

// handOver notes that other code has v, and may release the leases in it.
func (w *walker) handOver(v *value) {
	for _, l := range w.borrowed {
		if !l.settled && v.carries(l) {
			set(&w.trail, &l.settled, true)
		}
	}
}

// carries reports whether v is or holds the lease itself, rather than its connection.
func (v *value) carries(l *lease) bool {
	if v == nil || v.base == l.value {
		return false
	}
	return v.find(func(held *value) bool { return held == l.value || held.base == l.value }) == l.value ||
		slices.ContainsFunc(v.bindings, func(b *value) bool { return b.content == l.value })
}

func (w *walker) noteLeaks(ret *ssa.Return, results []*value) {
	for _, l := range w.borrowed {
		switch i := slices.Index(results, l.value); {
		case l.settled:
		case i >= 0:
			w.sum.Leases = code.Add(w.sum.Leases, i)
		case w.holds(l) && !slices.ContainsFunc(results, func(v *value) bool { return v.carries(l) }):
			w.emit(Leak{w.inSource(l.at), ret})
		}
	}
}

// noteLeaksInLoop notes the leases that pile up in a loop which may never end.
// One earlier lease may be about to be exchanged for the new one; two are not.
func (w *walker) noteLeaksInLoop(at ssa.CallInstruction) {
	held := slices.DeleteFunc(slices.Clone(w.borrowed), func(l *lease) bool { return l.at != at || l.settled || !w.holds(l) })
	if len(held) >= 2 {
		w.emit(Leak{Acquire: w.inSource(at)})
	}
}

// holds reports whether the path goes on as if l had been acquired.
func (w *walker) holds(l *lease) bool {
	if l.status == nil || l.status.literal == "nil" || l.status.literal == "true" {
		return true
	}
	return !w.hasTested(func(v *value) bool { return v == l.status })
}
