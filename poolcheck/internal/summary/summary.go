package summary

import (
	"go/types"
	"reflect"
	"slices"
	"strconv"

	"golang.org/x/tools/go/analysis"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
)

// FactTypes returns the facts that a [Package] exchanges between packages.
func FactTypes() []analysis.Fact { return []analysis.Fact{new(Summary), new(keptField)} }

// A Summary tells callers what a function does. All but Outcomes and Leases
// say what it may do, on any path.
type Summary struct {
	Views    []View
	Writes   []Write
	Reads    []Ref // slices in its parameters' fields, whose elements it always reads
	Gets     []Get
	Puts     []Put
	Keeps    []Keep
	Undos    []Undo
	Loans    []Loan
	Outcomes []Outcome // only for a function that gives back what it was passed
	Leases   []int     // results that the caller must release
	Borrows  []int     // leases among its parameters that it only uses
	Counts   bool      // its result may depend on a reference count
	MakesNew bool      // its result is a pool that nothing else refers to
}

// AFact lets a Summary travel between packages.
func (*Summary) AFact() {}

func (*Summary) String() string { return "summary" }

func (s *Summary) empty() bool {
	n := len(s.Views) + len(s.Writes) + len(s.Reads) + len(s.Gets) + len(s.Puts) + len(s.Keeps) + len(s.Borrows)
	return n == 0 && !s.ChangesHands() && !s.Counts && !s.MakesNew
}

// ChangesHands reports whether a call can give or take the right to a value.
func (s *Summary) ChangesHands() bool {
	return len(s.Outcomes)+len(s.Leases)+len(s.Undos)+len(s.Loans) > 0
}

// keptField marks an exported field whose memory its struct reuses.
type keptField struct{}

func (*keptField) AFact() {}

func (*keptField) String() string { return "kept" }

// A Ref names a value by its path from a parameter. The receiver is parameter 0.
type Ref struct {
	Param int
	Path  access.Path
}

// EachElement leads from a variadic parameter to each of its arguments.
const EachElement = access.Element + access.Deref

// A Shape says how a slice differs from the one whose memory it shares.
type Shape uint8

// A Shape is a set of these.
const (
	Advanced  Shape = 1 << iota // starts later
	Shortened                   // ends where the code says
	Appended
	Asserted // it is the same only if a type assertion succeeds
)

// OnlyGrows reports whether the slice is the old one with something appended.
func (s Shape) OnlyGrows() bool { return s&^Asserted == Appended }

// A View says that a result shares memory with Of or, if Into is set, that
// the result's field Into does.
type View struct {
	Result int
	Into   access.Path
	Of     Ref
	Shape  Shape
	Always bool // the result is never other memory
}

// A Write is a change to the variable, or the map, at To.
type Write struct {
	To   Ref
	Kind WriteKind
}

// A WriteKind says what a write does to the old content.
type WriteKind uint8

// The kinds of write. Those from Empties to Grows keep the old memory.
const (
	Replaces WriteKind = iota // stores something new
	Zeroes                    // stores a zero value
	Empties                   // keeps the memory and drops the content
	Reslices                  // keeps the memory and some content
	Grows                     // adds to the content
	Decodes                   // sets the fields that some input names
	HandsOff                  // passes it to unknown code that is named as a reset would be
	Drains                    // reads the content away, unless that fails
	Lends                     // passes it to some other function value
	Alters                    // stands for changes that were too many to list
)

// Resets reports whether a write of kind k drops the old content.
func (k WriteKind) Resets() bool { return k == Zeroes || k == Empties || k == HandsOff }

// A PoolRef names a pool by its path from a variable, from a
// parameter or, failing both, by the fields that lead to it.
type PoolRef struct {
	Global string // a package variable, or the place in a function where the pool is made
	Param  int
	Path   access.Path
}

// MayBe reports whether p and q can be one pool. The pool inside a wrapper
// type, as its methods see it, may be that of any variable of the type.
func (p PoolRef) MayBe(q PoolRef) bool {
	if p.Global != "" && q.Global != "" {
		return p.Global == q.Global && p.Path == q.Path
	}
	if !p.known() || !q.known() {
		return false
	}
	return p.Global == "" && q.Path.EndsIn(p.Path) || q.Global == "" && p.Path.EndsIn(q.Path)
}

func (p PoolRef) known() bool { return p.Global != "" || p.Path.HasField() }

// A Get says that a result comes from a pool.
type Get struct {
	Result int
	Pool   PoolRef
	Clean  bool // the value is reset on its way through the pool
	Only   bool // the function does nothing else with the pool
}

// A Put says that Value may go back to a pool.
type Put struct {
	Value Ref
	Pool  PoolRef
	Clean bool
	Sized bool // its size is looked at first
	Boxed bool // it goes into a sync.Pool as it is, whatever its type
}

// A Keep says that Of outlives each call that succeeds, in a place that
// parameter In.Param reaches or, for [code.NoParam], in a global.
type Keep struct {
	Of   Ref
	Part bool // it is only some of Of's memory
	In   Ref
	How  KeepKind
}

// A KeepKind says how a value is kept.
type KeepKind uint8

// The ways to keep a value.
const (
	Inserted KeepKind = iota // in some collection
	Assigned                 // to the variable at In.Path
	Sent
)

// An Outcome is what happens along one kind of path through a function.
type Outcome struct {
	Needs   []Need
	Stores  []Store
	Frees   []Free
	Results []Term
}

// A Need is a condition on the arguments: Of equals, or does not equal, Literal.
type Need struct {
	Of      Ref
	Literal string
	Equal   bool
}

// A Store says that the variable at To ends up holding Value.
type Store struct {
	To    Ref
	Value Term
}

// A Free ends the caller's right to a value.
type Free struct {
	Of   Ref
	Kind FreeKind
}

// Unnamed returns a free of something that is no argument of the call.
func Unnamed(kind FreeKind) Free { return Free{Ref{Param: code.NoParam}, kind} }

// A FreeKind says which call frees a value.
type FreeKind uint8

// A pool's Put, a lease's Release or Discard, its Hijack, and a slab's Reset.
const (
	PutBack FreeKind = iota
	Released
	Hijacked
	SlabReset
)

// A Term describes a value in the caller's words. The zero term is unknown.
type Term struct {
	Kind    TermKind
	Literal string
	Of      Ref
}

// A TermKind says what is known of a value.
type TermKind uint8

// The kinds of term.
const (
	unknownTerm TermKind = iota
	LiteralTerm
	NonNilTerm
	SameTerm // Of itself
	PartTerm // some of Of's memory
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
