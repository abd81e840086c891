package summary

import (
	"go/types"
	"reflect"
	"slices"
	"strconv"

	"github.com/basin/basin/poolcheck/internal/code"
)

// Reuses reports whether the function may keep the memory that is at addr.
func (s *Summary) Reuses(addr Ref) bool {
	return slices.ContainsFunc(s.Writes, func(w Write) bool {
		return w.To.Param == addr.Param && w.To.Path.Within(addr.Path) && w.Kind >= Empties && w.Kind <= Grows
	})
}

// An Undo says that calling the result Func frees the result Of.
type Undo struct {
	Func, Of int
	Kind     FreeKind
}

// A Loan says that the parameter Func is called with an argument Arg that is freed afterwards.
type Loan struct {
	Func, Arg int
	Kind      FreeKind
}

// Frees reports whether some outcome frees the parameter itself.
func (s *Summary) Frees(param int) bool {
	return slices.ContainsFunc(s.Outcomes, func(o Outcome) bool {
		return slices.ContainsFunc(o.Frees, func(f Free) bool { return f.Of == Ref{Param: param} })
	})
}

// AsksOwner reports whether o frees f, a field's value, only if a flag within that value allows it.
// That is how a field comes to hold either memory of its own or a shared default.
func (o *Outcome) AsksOwner(f Free) bool {
	return f.Of.Path.HasField() && slices.ContainsFunc(o.Needs, func(n Need) bool {
		return n.Of.Param == f.Of.Param && n.Of.Path != f.Of.Path && n.Of.Path.Within(f.Of.Path) && (n.Literal == "true" || n.Literal == "false")
	})
}

const maxOutcomes = 24 // of one function

// mergeInto reports whether other can stand for o too, dropping from it a
// need in which alone the two are opposed.
func (o Outcome) mergeInto(other *Outcome) bool {
	bare, otherBare := o, *other
	bare.Needs, otherBare.Needs = nil, nil
	if !reflect.DeepEqual(bare, otherBare) {
		return false
	}
	extra := slices.DeleteFunc(slices.Clone(other.Needs), func(n Need) bool { return slices.Contains(o.Needs, n) })
	if len(extra) == 1 && len(o.Needs) == len(other.Needs) && slices.Contains(o.Needs, extra[0].opposite()) {
		other.Needs = slices.DeleteFunc(slices.Clone(other.Needs), func(n Need) bool { return n == extra[0] })
		return true
	}
	return len(extra) == 0
}

func (n Need) opposite() Need {
	if b, err := strconv.ParseBool(n.Literal); err == nil && len(n.Literal) > 1 {
		n.Literal = strconv.FormatBool(!b)
	} else {
		n.Equal = !n.Equal
	}
	return n
}

// SettleOutcomes drops the outcomes if none frees anything. Where only some
// do, the results probably tell the caller which: an unknown error is then
// taken to be an error, and an outcome with an unknown flag is not relied on.
func (s *Summary) SettleOutcomes(sig *types.Signature) {
	frees := func(o Outcome) bool { return len(o.Frees) > 0 }
	keeps := func(o Outcome) bool { return len(o.Frees) == 0 }
	if slices.ContainsFunc(s.Outcomes, keeps) {
		for i := range sig.Results().Len() {
			t := sig.Results().At(i).Type()
			for j := range s.Outcomes {
				switch o := &s.Outcomes[j]; {
				case keeps(*o) || o.Results[i].Kind == LiteralTerm:
				case code.IsError(t):
					o.Results[i] = Term{Kind: NonNilTerm}
				case code.IsBasic(t, types.IsBoolean):
					o.Frees = nil
				}
			}
		}
	}
	if !slices.ContainsFunc(s.Outcomes, frees) {
		s.Outcomes = nil
	}
}

// AddOutcome adds o, unless an outcome that s has can stand for it. It returns false if there is no room.
func (s *Summary) AddOutcome(o Outcome) bool {
	for i := range s.Outcomes {
		if o.mergeInto(&s.Outcomes[i]) {
			return true
		}
	}
	if len(s.Outcomes) == maxOutcomes {
		return false
	}
	s.Outcomes = append(s.Outcomes, o)
	return true
}
