package advise

import (
	"slices"
	"strings"
)

const (
	basinModule = "github.com/basin/basin/"
	// labScenarios is what a profile from "basin compare --profile" is about.
	labScenarios = basinModule + "cmd/basin/internal/scenario"

	// cpuStackLimit is the depth at which the runtime cuts off a CPU sample.
	cpuStackLimit = 64
	// maxFrames bounds the work that one sample can cause.
	maxFrames = 1024
)

// A function is one that a profile names.
type function struct {
	name, file, pkg string
	instance        string // name, with its type arguments
	own             bool   // part of the user's code
	handler         bool   // see looksLikeHandler
}

type frame struct {
	*function
	line int64
}

// A stack lists frames from the innermost outward, inlined calls included.
type stack []frame

// index returns the innermost frame whose name has one of the prefixes, or -1.
func (s stack) index(prefixes ...string) int {
	return slices.IndexFunc(s, func(f frame) bool { return f.is(prefixes...) })
}

func (s stack) has(prefixes ...string) bool { return s.index(prefixes...) >= 0 }

func (f *function) is(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(f.name, p) })
}

func (f *function) inRuntime() bool { return f.is("runtime.", "internal/runtime/") }

// cut splits s at the frame that is to blame for it: the innermost of the
// user's own that does more than pass a call on. Failing that it is the
// innermost of a dependency, and failing that the outermost. cut returns the
// calls below that frame, and the frame.
func (s stack) cut() (calls stack, site frame) {
	for i := 0; i < len(s); i++ {
		if !s[i].own {
			continue
		}
		if i == 0 || !s[i-1].handler {
			return s[:i], s[i]
		}
		first := i
		for i+1 < len(s) && s[i+1].own {
			i++
		}
		if i+1 == len(s) || s[i+1].inRuntime() || s[i+1].pkg == "main" { // no library called it, so it is no middleware
			return s[:first], s[first]
		}
	}
	if i := slices.IndexFunc(s, frame.inDependency); i >= 0 {
		return s[:i], s[i]
	}
	return s, s[len(s)-1]
}

func (f frame) inDependency() bool { return !f.own && !isStandard(f.pkg) && !isBasinPool(f.pkg) }
