package flow

import (
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/names"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// An operation identifies a comparison or a length, so that the same one,
// met again on a path, has the same answer.
type operation struct {
	op   token.Token
	x, y *value
}

func (w *walker) constant(literal string) *value {
	v := w.constants[literal]
	if v == nil {
		v = &value{literal: literal, blank: literal == "nil"}
		w.constants[literal] = v
	}
	return v
}

func (w *walker) zero(t types.Type) *value {
	switch {
	case code.IsBasic(t, types.IsBoolean):
		return w.constant("false")
	case code.IsBasic(t, types.IsNumeric):
		return w.constant("0")
	case code.IsBasic(t, types.IsString):
		return w.constant(`""`)
	}
	return w.constant("nil")
}

func derived(inputs ...*value) *value { return &value{inputs: inputs} }

// guards reports whether the path has tested something about v, or its holder,
// that callers may know more of than a summary can say: a count of references or
// pins, an atomic flag, or a dynamic type.
func (w *walker) guards(v *value) bool {
	return w.hasTested(func(test *value) bool {
		if x, y := test.equal[0], test.equal[1]; x != nil && y == w.constants["0"] && x.from != nil && x.from.parent == v {
			return true
		}
		return test.guard && len(test.inputs) > 0 && test.inputs[0].root() == v.root()
	})
}

// hasTested reports whether ok holds for a condition that the path has branched on, or for something that one is directly computed from.
func (w *walker) hasTested(ok func(*value) bool) bool { return anyInput(w.tested, 4, ok) }

func anyInput(values []*value, depth int, ok func(*value) bool) bool {
	return slices.ContainsFunc(values, func(v *value) bool { return ok(v) || depth > 0 && anyInput(v.inputs, depth-1, ok) })
}

func negate(v *value) *value { return &value{inputs: []*value{v}, not: v} }

// operate returns x op y.
func (w *walker) operate(op token.Token, x, y *value) *value {
	switch op {
	case token.NEQ:
		return negate(w.operate(token.EQL, x, y))
	case token.GEQ:
		return negate(w.operate(token.LSS, x, y))
	case token.LEQ:
		return negate(w.operate(token.LSS, y, x))
	case token.GTR:
		return w.operate(token.LSS, y, x)
	case token.LSS:
		a, b := constant.MakeFromLiteral(x.literal, token.INT, 0), constant.MakeFromLiteral(y.literal, token.INT, 0)
		if a.Kind() == constant.Int && b.Kind() == constant.Int {
			return w.constant(strconv.FormatBool(constant.Compare(a, op, b)))
		}
	case token.EQL:
		if x == w.constants[x.literal] {
			x, y = y, x
		}
	case token.AND, token.FUNC: // a mask, or the function x applied to y
	default:
		return derived(x, y)
	}
	v := w.operations[operation{op, x, y}]
	if v == nil {
		v = derived(x, y)
		switch op {
		case token.EQL:
			v.equal = [2]*value{x, y}
		case token.LSS:
			v.less = [2]*value{x, y}
		}
		w.operations[operation{op, x, y}] = v
	}
	return v
}

// truth returns the value of the condition v, if the path has settled it.
func (v *value) truth() (is, settled bool) {
	x, y := v.equal[0], v.equal[1]
	switch {
	case v.literal != "":
		return v.literal == "true", true
	case v.not != nil:
		is, settled = v.not.truth()
		return !is, settled
	case x == nil:
		return false, false
	case x == y:
		return true, true
	case x.literal != "" && y.literal != "":
		return x.literal == y.literal, true
	}
	return false, x.nonNil && y.literal == "nil" || y.nonNil && x.literal == "nil"
}

// assume continues on the understanding that v is as given, and reports whether it can be.
func (w *walker) assume(v *value, is bool) bool {
	if was, settled := v.truth(); settled {
		return was == is
	}
	if v.not != nil {
		return w.assume(v.not, !is)
	}
	if is && v.implies != nil && !w.assume(v.implies, true) || !w.narrow(v, is) {
		return false
	}
	if x, y := v.equal[0], v.equal[1]; is && x != nil && (x.nonNil || y.nonNil) {
		set(&w.trail, &x.nonNil, true)
		set(&w.trail, &y.nonNil, true)
	}
	if x, y := v.equal[0], v.equal[1]; is && x != nil && (x.isLive() || y.isLive()) {
		// What was put back has come out of the pool again.
		set(&w.trail, &x.freed, nil)
		set(&w.trail, &y.freed, nil)
	}
	subject, literal, equal := v, strconv.FormatBool(is), true
	if x, y := v.equal[0], v.equal[1]; x != nil && y.literal != "" {
		subject, literal, equal = x, y.literal, is
	}
	if !w.agrees(subject, literal, equal) {
		return false
	}
	if r, partial, ok := subject.ref(); ok && !partial {
		push(&w.trail, &w.needs, summary.Need{Of: r, Literal: literal, Equal: equal})
	}
	set(&w.trail, &v.literal, strconv.FormatBool(is))
	switch {
	case equal:
		set(&w.trail, &subject.literal, literal)
	case literal == "nil":
		set(&w.trail, &subject.nonNil, true)
	}
	return true
}

// A setting is a field that the path has found to be on, or off: true or false, or nil or not.
type setting struct {
	name string
	on   bool
}

// agrees notes that v equals literal, or does not, and reports whether that fits the copies of the same setting.
func (w *walker) agrees(v *value, literal string, equal bool) bool {
	if v.from == nil || literal != "nil" && literal != "true" && literal != "false" {
		return true
	}
	s := setting{v.from.step.Name(), equal == (literal == "true")}
	push(&w.trail, &w.settings, s)
	return !slices.ContainsFunc(w.settings, func(other setting) bool { return other.on != s.on && names.Setting(other.name, s.name) })
}

// An interval holds the integers from low to high.
type interval struct{ low, high int64 }

// narrow notes what the comparison v, being as given, says about a number that
// it compares with a constant. It reports whether any such number is left.
func (w *walker) narrow(v *value, is bool) bool {
	if x, y := v.equal[0], v.equal[1]; x != nil && is {
		return w.confine(x, y, 0, 0)
	}
	const far = 1 << 62
	x, y := v.less[0], v.less[1]
	if x != nil && is {
		return w.confine(x, y, -far, -1) && w.confine(y, x, 1, far)
	}
	return x == nil || w.confine(x, y, 0, far) && w.confine(y, x, -far, 0)
}

// confine notes that v lies from low to high above c, if that is a constant, and reports whether it can.
func (w *walker) confine(v, c *value, low, high int64) bool {
	n, err := strconv.ParseInt(c.literal, 10, 62)
	if err != nil || v == w.constants[v.literal] {
		return true
	}
	if low, high = n+low, n+high; v.bounds != nil {
		low, high = max(low, v.bounds.low), min(high, v.bounds.high)
	}
	set(&w.trail, &v.bounds, &interval{low, high})
	return low <= high
}

// meets assumes that v is as n requires, and reports whether it can be.
func (w *walker) meets(v *value, n summary.Need) bool {
	if n.Literal == "true" || n.Literal == "false" {
		return w.assume(v, n.Equal == (n.Literal == "true"))
	}
	return w.assume(w.operate(token.EQL, v, w.constant(n.Literal)), n.Equal)
}
