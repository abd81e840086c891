// Package access describes how one value is reached from another: by a [Path]
// of steps, each to a field, to an element or through a pointer.
//
// A struct and its address count as the same value, so no step loads a struct.
// The path of x.conn.buf[0], where conn is a pointer, is: field conn, [Deref],
// field buf, [Deref], [Element], [Deref].
package access

import (
	"encoding/json"
	"slices"
	"unique"
)

type kind uint8

const (
	fieldStep kind = iota + 1
	elementStep
	derefStep
	arenaStep
)

// step is the content of a Step. Its fields are exported for encoding.
type step struct {
	Kind        kind
	Owner, Name string `json:",omitempty"`
	Kept        bool   `json:",omitempty"`
}

// A Step is one move along a path. The zero Step is no move.
type Step struct{ h unique.Handle[step] }

var (
	// Deref leads from an address to what it holds.
	Deref = Step{unique.Make(step{Kind: derefStep})}
	// Element leads to the address of any element of a slice, array or map.
	Element = Step{unique.Make(step{Kind: elementStep})}
	// Arena leads to an imaginary field that holds the memory of a slab or a bufpool.Buffer.
	Arena = Step{unique.Make(step{Kind: arenaStep, Kept: true})}
)

// Field returns the step to the address of a field of the type called owner.
// The field is kept if the memory that it refers to stays with its struct.
func Field(owner, name string, kept bool) Step {
	return Step{unique.Make(step{fieldStep, owner, name, kept})}
}

func (s Step) content() step {
	if s == (Step{}) {
		return step{}
	}
	return s.h.Value()
}

// Name returns the name of the field that s leads to, or "".
func (s Step) Name() string { return s.content().Name }

// Kept reports whether s leads to a field whose memory stays with its struct.
func (s Step) Kept() bool { return s.content().Kept }

// Same reports whether s and t lead to the same place. They may differ in
// [Step.Kept], since only a field's own package can tell that.
func (s Step) Same(t Step) bool {
	a, b := s.content(), t.content()
	return a.Kind == b.Kind && a.Name == b.Name && a.Owner == b.Owner
}

// maxLen is the length of the longest path that is followed.
const maxLen = 6

// A Path is a sequence of steps. Paths are comparable, and the zero Path is empty.
type Path struct {
	n     int
	steps [maxLen + 1]Step // the last is there to show that the path is too long
}

// Of returns the path that consists of steps.
func Of(steps ...Step) Path { return Path{}.Then(steps...) }

// Then returns p followed by steps.
func (p Path) Then(steps ...Step) Path {
	p.n += copy(p.steps[p.n:], steps)
	return p
}

// Join returns p followed by q.
func (p Path) Join(q Path) Path { return p.Then(q.Steps()...) }

// Steps returns the steps of p.
func (p Path) Steps() []Step { return p.steps[:p.n] }

// Len returns the number of steps in p.
func (p Path) Len() int { return p.n }

// Empty reports whether p leads to the value that it starts at.
func (p Path) Empty() bool { return p.n == 0 }

// TooLong reports whether p is too long to follow. Such a path may have lost its end.
func (p Path) TooLong() bool { return p.n > maxLen }

// Last returns the last step of p, or the zero Step.
func (p Path) Last() Step { return p.steps[max(p.n-1, 0)] }

// Head returns the first n steps of p, or all if it has fewer.
func (p Path) Head(n int) Path { return Of(p.steps[:min(n, p.n)]...) }

// After returns what is left of p, which must be [Path.Within] start, after start.
func (p Path) After(start Path) Path { return Of(p.steps[start.n:p.n]...) }

// Has reports whether s is one of the steps of p.
func (p Path) Has(s Step) bool { return slices.Contains(p.Steps(), s) }

// HasField reports whether p passes through a field.
func (p Path) HasField() bool {
	return slices.ContainsFunc(p.Steps(), func(s Step) bool { return s.Name() != "" })
}

// Within reports whether p starts with q.
func (p Path) Within(q Path) bool { return q.n <= p.n && slices.Equal(p.steps[:q.n], q.Steps()) }

// EndsIn reports whether p ends with q.
func (p Path) EndsIn(q Path) bool { return q.n <= p.n && slices.Equal(p.steps[p.n-q.n:p.n], q.Steps()) }

// Overlaps reports whether either of p and q starts with the other.
func (p Path) Overlaps(q Path) bool { return p.Within(q) || q.Within(p) }

// Address returns the path of the variable that p's value is loaded from, or p if it ends in no load.
func (p Path) Address() Path {
	if p.Last() == Deref {
		return p.Head(p.n - 1)
	}
	return p
}

// Owned reports whether p stays within the memory of the value that it starts
// at: after its first step, it loads only from fields that are kept.
func (p Path) Owned() bool {
	for i := 1; i < p.n; i++ {
		if p.steps[i] == Deref && !p.steps[i-1].Kept() {
			return false
		}
	}
	return true
}

// String spells p much as Go does, such as ".conn.bufs[i]".
func (p Path) String() (s string) {
	for _, step := range p.Steps() {
		if step == Element {
			s += "[i]"
		} else if name := step.Name(); name != "" {
			s += "." + name
		}
	}
	return s
}

// GobEncode lets a Path travel in an analyzer's facts.
func (p Path) GobEncode() ([]byte, error) {
	steps := make([]step, p.n)
	for i := range steps {
		steps[i] = p.steps[i].content()
	}
	return json.Marshal(steps)
}

// GobDecode is the inverse of [Path.GobEncode].
func (p *Path) GobDecode(data []byte) error {
	var steps []step
	err := json.Unmarshal(data, &steps)
	*p = Path{}
	for _, s := range steps {
		*p = p.Then(Step{unique.Make(s)})
	}
	return err
}
