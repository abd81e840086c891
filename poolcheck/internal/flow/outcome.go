package flow

import (
	"slices"
	"strconv"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// addOutcome describes the finished path for the function's callers.
func (w *walker) addOutcome(results []*value) {
	var o summary.Outcome
	for _, r := range w.freed {
		if of, partial, ok := r.value.ref(); ok && w.comparesWithNeighbor(r.value) {
			*w.unsure = code.Add(*w.unsure, of)
		} else if ok && !partial && !r.guarded {
			o.Frees = code.Add(o.Frees, summary.Free{Of: of, Kind: r.Kind})
		} else if w.isVariadicArgument(r.value) && !r.guarded {
			o.Frees = code.Add(o.Frees, summary.Free{Of: summary.Ref{Param: len(w.fn.Params) - 1, Path: summary.EachElement}, Kind: r.Kind})
		}
	}
	for _, v := range results {
		o.Results = append(o.Results, v.term(nil))
	}
	if len(o.Frees) > 0 {
		o.Needs = slices.Clone(w.needs)
		for _, addr := range w.stored {
			if to, _, ok := addr.ref(); ok {
				o.Stores = code.Add(o.Stores, summary.Store{To: to, Value: addr.content.term(addr.gone())})
			}
		}
	}
	if !w.sum.AddOutcome(o) {
		w.emit(Unfinished{w.fn})
	}
}

// comparesWithNeighbor reports whether the path has compared v with another value in the
// same holder, as code does to tell memory of its own from memory that it has borrowed.
func (w *walker) comparesWithNeighbor(v *value) bool {
	return w.hasTested(func(test *value) bool {
		x, y := test.equal[0], test.equal[1]
		return x != y && (x == v || y == v) && x.root() == y.root()
	})
}

// isVariadicArgument reports whether v is any one of the function's variadic arguments.
func (w *walker) isVariadicArgument(v *value) bool {
	return w.fn.Signature.Variadic() && v.from != nil && v.from.index != nil && v.from.index.literal == "" &&
		v.from.parent.param == len(w.fn.Params)
}

// term describes v. If v is gone, other than along with the object that holds
// it, that has been reported here, and callers are told nothing.
func (v *value) term(holder *release) summary.Term {
	if is, settled := v.truth(); settled && v.literal == "" {
		return summary.Term{Kind: summary.LiteralTerm, Literal: strconv.FormatBool(is)}
	}
	r, partial, ok := v.ref()
	ok = ok && (v.gone() == nil || holder != nil)
	switch {
	case v.literal != "":
		return summary.Term{Kind: summary.LiteralTerm, Literal: v.literal}
	case ok && partial:
		return summary.Term{Kind: summary.PartTerm, Of: r}
	case ok:
		return summary.Term{Kind: summary.SameTerm, Of: r}
	case v.nonNil:
		return summary.Term{Kind: summary.NonNilTerm}
	}
	return summary.Term{}
}
