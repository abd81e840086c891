// Package access describes how one value is reached from another: by a [Path]
// of steps, each to a field, to an element or through a pointer.
//
// A struct and its address count as the same value, so no step loads a struct.
// The path of x.conn.buf[0], where conn is a pointer, is: field conn, [Deref],
// field buf, [Deref], [Element], [Deref].
package access

import (
	"iter"
	"strings"
)

// A Path is a sequence of steps, each spelled as a line that starts with a slash.
// So paths are joined with +, compared with == and travel in facts as they are.
// A step is a path of length one.
type Path string

// The steps that are not to a field.
const (
	Deref   Path = "/*\n"          // from an address to what it holds
	Element Path = "/[]\n"         // to the address of any element of a slice, array or map
	Arena   Path = "/arena" + kept // to an imaginary field that holds the memory of a slab or a bufpool.Buffer
)

// kept ends the step to a field whose memory stays with its struct.
const kept = " kept\n"

// Field returns the step to the address of a field of the type called owner.
func Field(owner, name string, isKept bool) Path {
	if isKept {
		return Path("/" + owner + "." + name + kept)
	}
	return Path("/" + owner + "." + name + "\n")
}

// Steps yields the steps of p.
func (p Path) Steps() iter.Seq[Path] {
	return func(yield func(Path) bool) {
		for rest := p; rest != "" && yield(rest.First()); rest = rest[len(rest.First()):] {
		}
	}
}

// First returns the first step of p, or "".
func (p Path) First() Path { return p[:strings.IndexByte(string(p), '\n')+1] }

// Last returns the last step of p, or "".
func (p Path) Last() Path { return p[max(strings.LastIndexByte(string(p), '/'), 0):] }

// Len returns the number of steps in p.
func (p Path) Len() int { return strings.Count(string(p), "\n") }

// TooLong reports whether p is too long to follow.
func (p Path) TooLong() bool { return p.Len() > 6 }

// Name returns the name of the field that p ends at, or "".
func (p Path) Name() string {
	_, name, _ := strings.Cut(p.Last().Place(), ".")
	return name
}

// Place spells where a step leads, whether or not that is kept, which only a field's own package can tell.
func (p Path) Place() string { return strings.TrimSuffix(strings.TrimSuffix(string(p), kept), "\n") }

// Kept reports whether p ends at a field whose memory stays with its struct.
func (p Path) Kept() bool { return p.EndsIn(kept) }

// Has reports whether step is one of the steps of p.
func (p Path) Has(step Path) bool { return strings.Contains(string(p), string(step)) }

// HasField reports whether p passes through a field.
func (p Path) HasField() bool { return p.Has(".") }

// Within reports whether p starts with q.
func (p Path) Within(q Path) bool { return strings.HasPrefix(string(p), string(q)) }

// EndsIn reports whether p ends with q.
func (p Path) EndsIn(q Path) bool { return strings.HasSuffix(string(p), string(q)) }

// Address returns the path of the variable that p's value is loaded from, or p if it ends in no load.
func (p Path) Address() Path { return Path(strings.TrimSuffix(string(p), string(Deref))) }

// Owned reports whether p stays within the memory of the value that it starts
// at: after its first step, it loads only from fields that are kept.
func (p Path) Owned() bool {
	return strings.Count(string(p), string("\n"+Deref)) == strings.Count(string(p), string(kept+Deref)) && !p.Has(Deref+Deref)
}

// String spells p much as Go does, such as ".conn.bufs[i]".
func (p Path) String() (s string) {
	for step := range p.Steps() {
		if step == Element {
			s += "[i]"
		} else if name := step.Name(); name != "" {
			s += "." + name
		}
	}
	return s
}
