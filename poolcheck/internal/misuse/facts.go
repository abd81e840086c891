package misuse

import "golang.org/x/tools/go/analysis"

// FactTypes returns the facts that [Run] exchanges between packages.
func FactTypes() []analysis.Fact { return []analysis.Fact{new(summary), new(keptField)} }

// A summary tells callers what a function does. All but Outcomes and Leases
// say what it may do, on any path.
type summary struct {
	Views    []view
	Writes   []write
	Gets     []get
	Puts     []put
	Waits    []wait
	Keeps    []keep
	Undos    []undo
	Loans    []loan
	Outcomes []outcome // only for a function that gives back what it was passed
	Leases   []int     // results that the caller must release
	Borrows  []int     // leases among its parameters that it only uses
	Boxes    []int     // parameters that go into a sync.Pool as they are
	Counts   bool      // its result may depend on a reference count
	MakesNew bool      // its result is a pool that nothing else refers to
}

func (*summary) AFact()         {}
func (*summary) String() string { return "summary" }

func (s *summary) empty() bool {
	n := len(s.Views) + len(s.Writes) + len(s.Gets) + len(s.Puts) + len(s.Waits) + len(s.Keeps)
	return n+len(s.Borrows)+len(s.Boxes) == 0 && !s.changesHands() && !s.Counts && !s.MakesNew
}

// changesHands reports whether a call can give or take the right to a value.
func (s *summary) changesHands() bool {
	return len(s.Outcomes)+len(s.Leases)+len(s.Undos)+len(s.Loans) > 0
}

// keptField marks an exported field whose memory its struct reuses.
type keptField struct{}

func (*keptField) AFact()         {}
func (*keptField) String() string { return "kept" }

// A ref names a value by its path from a parameter. The receiver is parameter 0.
type ref struct {
	Param int
	Path  path
}

const noParam = -1

// A shape says how a slice differs from the one whose memory it shares.
type shape uint8

const (
	advanced  shape = 1 << iota // starts later
	shortened                   // ends where the code says
	appended
	asserted // it is the same only if a type assertion succeeds
)

func (s shape) onlyGrows() bool { return s&^asserted == appended }

// A view says that a result shares memory with Of or, if Into is set, that
// the result's field Into does.
type view struct {
	Result int
	Into   path
	Of     ref
	Shape  shape
	Always bool // the result is never other memory
}

// A write is a change to the variable, or the map, at To.
type write struct {
	To   ref
	Kind writeKind
}

type writeKind uint8

const (
	replaces writeKind = iota // stores something new
	zeroes                    // stores a zero value
	empties                   // keeps the memory and drops the content
	reslices                  // keeps the memory and some content
	grows                     // adds to the content
	decodes                   // sets the fields that some input names
	handsOff                  // passes it to unknown code, which may reset it
)

func (k writeKind) resets() bool { return k == zeroes || k == empties || k == handsOff }

// A poolRef names a pool by its path from a package variable, from a
// parameter or, failing both, by the fields that lead to it.
type poolRef struct {
	Global string
	Param  int
	Path   path
}

// mayBe reports whether p and q can be one pool. The pool inside a wrapper
// type, as its methods see it, may be that of any variable of the type.
func (p poolRef) mayBe(q poolRef) bool {
	if p.Global != "" && q.Global != "" {
		return p.Global == q.Global && p.Path == q.Path
	}
	if !p.known() || !q.known() {
		return false
	}
	return p.Global == "" && q.Path.endsIn(p.Path) || q.Global == "" && p.Path.endsIn(q.Path)
}

func (p poolRef) known() bool { return p.Global != "" || p.Path.has(" ") }

// A get says that a result comes from a pool.
type get struct {
	Result int
	Pool   poolRef
	Clean  bool // the value is reset on its way through the pool
	Only   bool // the function does nothing else with the pool
}

// A put says that Value may go back to a pool.
type put struct {
	Value ref
	Pool  poolRef
	Clean bool
	Sized bool // its size is looked at first
}

// A wait says that the function waits for tasks of a workpool.
type wait struct {
	Pool    poolRef
	Context int // the parameter that the wait's context comes from, or noParam
}

// A keep says that a parameter always outlives the call, in a place that
// parameter In.Param reaches or, for noParam, in a global.
type keep struct {
	Param int
	In    ref
	How   keepKind
}

type keepKind uint8

const (
	inserted keepKind = iota // in some collection
	assigned                 // to the variable at In.Path
	sent
)

// An outcome is what happens along one kind of path through a function.
type outcome struct {
	Needs   []need
	Stores  []store
	Frees   []free
	Results []term
}

// A need is a condition on the arguments: Of equals, or does not equal, Literal.
type need struct {
	Of      ref
	Literal string
	Equal   bool
}

type store struct {
	To    ref
	Value term
}

// A free ends the caller's right to a value.
type free struct {
	Of   ref
	Kind freeKind
}

// unnamed returns a free of something that is no argument of the call.
func unnamed(kind freeKind) free { return free{ref{Param: noParam}, kind} }

type freeKind uint8

const (
	putBack freeKind = iota
	released
	hijacked
	slabReset
)

// A term describes a value in the caller's words. The zero term is unknown.
type term struct {
	Kind    termKind
	Literal string
	Of      ref
}

type termKind uint8

const (
	unknownTerm termKind = iota
	literalTerm
	nonNilTerm
	sameTerm // Of itself
	partTerm // some of Of's memory
)
