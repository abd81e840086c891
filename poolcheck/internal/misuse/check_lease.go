package misuse

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// This file reports leases that are not released. Their use after release is in check_use.go.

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
	if !ok || results[i].literal != "" || !isUsed(result(call, i)) && w.inTest(at.Pos()) {
		return // a test that drops the lease expects the call to fail
	}
	if w.neverReturns() {
		w.checkLeasesInLoop(at)
	}
	l := &lease{at: at, value: results[i]}
	if last := len(results) - 1; last != i && isUsed(result(call, last)) {
		if t := result(call, last).Type(); isError(t) || isBasic(t, types.IsBoolean) {
			l.status = results[last]
		}
	}
	set(&w.trail, &l.value.lease, l)
	set(&w.trail, &l.value.pooled, true)
	push(&w.trail, &w.borrowed, l)
	w.distinguish(at)
}

// endsLease reports whether fn is a lease's Release or Discard, which may be repeated.
func endsLease(fn *ssa.Function) bool {
	if fn == nil {
		return false
	}
	obj, ok := fn.Object().(*types.Func)
	return ok && (funcName(obj) == leaseType+".Release" || funcName(obj) == leaseType+".Discard")
}

func isUsed(v ssa.Value) bool { return v != nil && len(referrers(v)) > 0 }

// addBorrows records the leases that fn is passed only to use their connections.
func (c *checker) addBorrows(s *summary, fn *ssa.Function) {
	for i, p := range fn.Params {
		if typeName(p.Type()) == leaseType && !slices.ContainsFunc(referrers(p), func(instr ssa.Instruction) bool {
			call, ok := instr.(*ssa.Call)
			return !ok || !slices.Contains(c.summaryOf(&call.Call).Borrows, slices.Index(call.Call.Args, ssa.Value(p)))
		}) {
			s.Borrows = append(s.Borrows, i)
		}
	}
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

func (w *walker) checkLeases(ret *ssa.Return, results []*value) {
	for _, l := range w.borrowed {
		if l.settled {
			continue
		}
		if i := slices.Index(results, l.value); i >= 0 {
			w.sum.Leases = add(w.sum.Leases, i)
			continue
		}
		if w.holds(l) && !slices.ContainsFunc(results, func(v *value) bool { return v.carries(l) }) {
			w.report(w.posOf(l.at), "lease",
				"this lease is not released before the return %s, so the pool loses a connection for good: defer its Release once the error is checked",
				w.where(ret))
		}
	}
}

// checkLeasesInLoop reports the leases that pile up in a loop which may never end.
// One earlier lease may be about to be exchanged for the new one; two are not.
func (w *walker) checkLeasesInLoop(at ssa.CallInstruction) {
	held := 0
	for _, l := range w.borrowed {
		if l.at == at && !l.settled && w.holds(l) {
			held++
		}
	}
	if held >= 2 {
		w.report(w.posOf(at), "lease",
			"this lease is not released before the next round of the loop, so the pool runs out of connections: release it in each round")
	}
}

// holds reports whether the path goes on as if l had been acquired.
func (w *walker) holds(l *lease) bool {
	if l.status == nil || l.status.literal == "nil" || l.status.literal == "true" {
		return true
	}
	return !slices.ContainsFunc(w.tested, func(cond *value) bool {
		return cond.dependsOn(func(v *value) bool { return v == l.status })
	})
}
