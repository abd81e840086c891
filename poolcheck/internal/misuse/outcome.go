package misuse

import (
	"go/types"
	"reflect"
	"slices"
	"strconv"
)

const maxOutcomes = 24 // of one function

// addOutcome describes the finished path for the function's callers.
func (w *walker) addOutcome(results []*value) {
	var o outcome
	for _, r := range w.freed {
		if of, partial, ok := r.value.ref(); ok && !partial && !r.guarded {
			o.Frees = add(o.Frees, free{of, r.Kind})
		} else if w.isVariadicArgument(r.value) && !r.guarded {
			o.Frees = add(o.Frees, free{ref{len(w.fn.Params) - 1, element + deref}, r.Kind})
		}
	}
	for _, v := range results {
		o.Results = append(o.Results, v.term(nil))
	}
	if len(o.Frees) > 0 {
		o.Needs = slices.Clone(w.needs)
		for _, addr := range w.stored {
			if to, _, ok := addr.ref(); ok {
				o.Stores = add(o.Stores, store{to, addr.content.term(addr.gone())})
			}
		}
	}
	for i, other := range w.sum.Outcomes {
		if o.mergeInto(&other) {
			w.sum.Outcomes[i] = other
			return
		}
	}
	if len(w.sum.Outcomes) < maxOutcomes {
		w.sum.Outcomes = append(w.sum.Outcomes, o)
	}
}

// isVariadicArgument reports whether v is any one of the function's variadic arguments.
func (w *walker) isVariadicArgument(v *value) bool {
	return w.fn.Signature.Variadic() && v.from != nil && v.from.index != nil && v.from.index.literal == "" &&
		v.from.parent.param == len(w.fn.Params)
}

// mergeInto reports whether other can stand for o too, dropping from it a
// need in which alone the two are opposed.
func (o outcome) mergeInto(other *outcome) bool {
	bare, otherBare := o, *other
	bare.Needs, otherBare.Needs = nil, nil
	if !reflect.DeepEqual(bare, otherBare) {
		return false
	}
	extra := slices.DeleteFunc(slices.Clone(other.Needs), func(n need) bool { return slices.Contains(o.Needs, n) })
	if len(extra) == 1 && len(o.Needs) == len(other.Needs) && slices.Contains(o.Needs, extra[0].opposite()) {
		other.Needs = slices.DeleteFunc(slices.Clone(other.Needs), func(n need) bool { return n == extra[0] })
		return true
	}
	return len(extra) == 0
}

func (n need) opposite() need {
	if b, err := strconv.ParseBool(n.Literal); err == nil && len(n.Literal) > 1 {
		n.Literal = strconv.FormatBool(!b)
	} else {
		n.Equal = !n.Equal
	}
	return n
}

// term describes v. If v is gone, other than along with the object that holds
// it, that has been reported here, and callers are told nothing.
func (v *value) term(holder *release) term {
	if is, settled := v.truth(); settled && v.literal == "" {
		return term{Kind: literalTerm, Literal: strconv.FormatBool(is)}
	}
	r, partial, ok := v.ref()
	ok = ok && (v.gone() == nil || holder != nil)
	switch {
	case v.literal != "":
		return term{Kind: literalTerm, Literal: v.literal}
	case ok && partial:
		return term{Kind: partTerm, Of: r}
	case ok:
		return term{Kind: sameTerm, Of: r}
	case v.nonNil:
		return term{Kind: nonNilTerm}
	}
	return term{}
}

// settleOutcomes drops the outcomes if none frees anything. Where only some
// do, the results probably tell the caller which: an unknown error is then
// taken to be an error, and an outcome with an unknown flag is not relied on.
func (s *summary) settleOutcomes(sig *types.Signature) {
	frees := func(o outcome) bool { return len(o.Frees) > 0 }
	keeps := func(o outcome) bool { return len(o.Frees) == 0 }
	if slices.ContainsFunc(s.Outcomes, keeps) {
		for i := range sig.Results().Len() {
			t := sig.Results().At(i).Type()
			for j := range s.Outcomes {
				switch o := &s.Outcomes[j]; {
				case keeps(*o) || o.Results[i].Kind == literalTerm:
				case isError(t):
					o.Results[i] = term{Kind: nonNilTerm}
				case isBasic(t, types.IsBoolean):
					o.Frees = nil
				}
			}
		}
	}
	if !slices.ContainsFunc(s.Outcomes, frees) {
		s.Outcomes = nil
	}
}
