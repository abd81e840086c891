package advise

import (
	"slices"
	"strings"
)

const (
	basinModule = "github.com/basin/basin"
	// labScenarios is what a profile from "basin compare --profile" is about.
	labScenarios = basinModule + "/cmd/basin/internal/scenario"

	// cpuStackLimit is the depth at which the runtime cuts off a CPU sample.
	cpuStackLimit = 64
	// maxFrames bounds the work that one sample can cause.
	maxFrames = 1024
)

// A function is one that a profile names.
type function struct {
	name, file, pkg string
	instance        string // name, with its type arguments
	start           int64  // its first line, if known
	role            role
	own             bool // part of the user's code
	standard        bool
	runtime         bool
}

type frame struct {
	*function
	line int64
}

// A stack lists frames from the innermost outward, inlined calls included.
type stack []frame

func (s stack) has(match func(frame) bool) bool { return slices.ContainsFunc(s, match) }

// roles returns the roles of all its frames.
func (s stack) roles() (all role) {
	for _, f := range s {
		all |= f.role
	}
	return all
}

// withoutRuntime returns s from the frame that called the runtime.
func (s stack) withoutRuntime() stack {
	for len(s) > 0 && s[0].runtime {
		s = s[1:]
	}
	return s
}

// cut splits s before the innermost frame of the user's own, if it has one.
func (s stack) cut() (calls, from stack) {
	if i := slices.IndexFunc(s, func(f frame) bool { return f.own }); i >= 0 {
		return s[:i], s[i:]
	}
	return s, nil
}

// truncated reports whether a CPU sample may lack its outer frames. The
// runtime counts frames that the profile then leaves out, hence the margin.
func (s stack) truncated() bool { return len(s) >= cpuStackLimit-2 }

// is reports whether f's name has one of the prefixes.
func (f *function) is(prefixes ...string) bool { return hasPrefix(f.name, prefixes) }

func (f *function) inTest() bool { return strings.HasSuffix(f.file, "_test.go") }

func hasPrefix(s string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}
