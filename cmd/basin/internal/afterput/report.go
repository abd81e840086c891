package afterput

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// These are at the top of a stack that comes from inject/runtime.go.
const (
	markValue = "runtime.basinMarkValue"
	markView  = "runtime.basinMarkView"
	probe     = "runtime.basinProbe"
)

type frame struct {
	function, file string
	line           int
}

// An access is one side of a race.
type access struct {
	verb  string // "read" or "write"
	stack []frame
}

func (a access) is(functions ...string) bool {
	return len(a.stack) > 0 && slices.Contains(functions, a.stack[0].function)
}

// A finding is a race in which the stand-in took part.
type finding struct{ later, earlier access }

var (
	accessLine   = regexp.MustCompile(`^(?i:previous )?(?i:atomic )?((?i)read|write) at 0x\w+ by .*:$`)
	functionLine = regexp.MustCompile(`^  (\S.*)\(\)$`)
	positionLine = regexp.MustCompile(`^      (.*):(\d+)( \+0x\w+)?$`)
	sectionLine  = regexp.MustCompile(`^(Goroutine \d+ .*created at:|WARNING: DATA RACE|  \[failed to restore the stack\]|)$`)
)

// parseReport reads the text between the fences of a race report. It returns
// nil if the race is an ordinary one. The strays are lines that something else
// printed in the middle of it.
func parseReport(text string) (f *finding, strays string) {
	var accesses []access
	var function string
	inAccess := false
	for line := range strings.Lines(text) {
		bare := strings.TrimRight(line, "\r\n")
		if m := accessLine.FindStringSubmatch(bare); m != nil {
			accesses, inAccess = append(accesses, access{verb: strings.ToLower(m[1])}), true
		} else if m := functionLine.FindStringSubmatch(bare); m != nil {
			function = m[1]
		} else if m := positionLine.FindStringSubmatch(bare); m != nil {
			if n, _ := strconv.Atoi(m[2]); inAccess {
				a := &accesses[len(accesses)-1]
				a.stack = append(a.stack, frame{function, m[1], n})
			}
		} else if sectionLine.MatchString(bare) {
			inAccess = inAccess && !strings.HasPrefix(bare, "Goroutine")
		} else {
			strays += line
		}
	}
	if len(accesses) != 2 || !accesses[0].is(markValue, markView, probe) && !accesses[1].is(markValue, markView, probe) {
		return nil, ""
	}
	return &finding{accesses[0], accesses[1]}, strays
}

// How much of a stack is shown: of the user's own frames, and of the libraries' that those call.
const maxOwnFrames, maxOtherFrames = 6, 3

// describe returns the finding in words, and the position of its Put, which is
// the same for every race that comes of one mistake.
func (f *finding) describe(src *source) (words, mistake string) {
	put, other := f.earlier, f.later
	var title, label, advice string
	switch isPut := func(a access) bool { return a.is(markValue, markView, probe) }; {
	case isPut(f.earlier) && isPut(f.later):
		title, label = "second Put", "again"
		advice = "The pool could now give one value to two users. Put it back once."
	case isPut(f.later):
		put, other = f.later, f.earlier
		title, label = "Put while in use", other.verb
		advice = "Nothing makes this Put wait for the other goroutine. Put the value back when that has finished."
	case put.is(markView):
		title, label = "view outlives Put", other.verb
		advice = "This memory went back to the pool with the value, and its next user may overwrite it. Copy it before Put, or Put later."
	default:
		title, label = "use after Put", other.verb
		advice = "The value may have a new user by now. Put it back after its last use."
	}

	var b strings.Builder
	fmt.Fprintf(&b, "basin: %s\n    pool:  %s\n", title, src.poolName(put.stack))
	src.show(&b, "Put:", src.callers(put.stack))
	src.show(&b, label+":", src.callers(other.stack))
	fmt.Fprintf(&b, "    %s\n", advice)
	return b.String(), src.mistake(src.callers(put.stack))
}

// show prints a stack: the user's own frames, and then those of the libraries that the first of them called.
// The standard library's are only named, unless there are no others.
func (s *source) show(w io.Writer, label string, stack []frame) {
	keep := func(frames []frame, ok func(frame) bool) []frame {
		return slices.DeleteFunc(slices.Clone(frames), func(f frame) bool { return !ok(f) })
	}
	list := func(label string, frames []frame, limit int) {
		for _, f := range frames[:min(len(frames), limit)] {
			note := ""
			if i := slices.Index(stack, f); i > 0 && i == slices.IndexFunc(stack, s.nonStandard) {
				note = ", calling " + s.name(stack[i-1])
			}
			fmt.Fprintf(w, "    %-6s %s in %s%s\n", label, s.position(f.file, f.line), s.name(f), note)
			label = ""
		}
	}
	switch first := slices.IndexFunc(stack, s.own); {
	case first >= 0:
		list(label, keep(stack, s.own), maxOwnFrames)
		list("  via", keep(stack[:first], s.nonStandard), maxOtherFrames)
	case slices.ContainsFunc(stack, s.nonStandard):
		list(label, keep(stack, s.nonStandard), maxOtherFrames)
	default: // a goroutine of the standard library's, which its outermost frames name best
		list(label, stack[max(len(stack)-maxOtherFrames, 0):], maxOtherFrames)
	}
}

var wrapperSuffix = regexp.MustCompile(`\.(deferwrap|gowrap)\d+$`)

// callers returns the frames that are the program's: not the pools' own, the
// runtime's or the test driver's.
func (s *source) callers(stack []frame) []frame {
	var kept []frame
	wrapped := "" // the function whose defer statement is the last frame kept
	for _, f := range stack {
		f.file = s.locate(f.file)
		name := wrapperSuffix.ReplaceAllString(f.function, "")
		hidden := s.standard(f) && (strings.HasPrefix(name, "runtime.") || strings.HasPrefix(name, "testing"))
		if hidden || f.file == "<autogenerated>" || len(kept) == 0 && inPool(f) {
			continue
		}
		// The detector repeats the frame that a probe names.
		if f.function != wrapped && (len(kept) == 0 || kept[len(kept)-1] != frame{name, f.file, f.line}) {
			kept = append(kept, frame{name, f.file, f.line})
		}
		if wrapped = ""; name != f.function {
			wrapped = name
		}
	}
	return kept
}

var poolFunction = regexp.MustCompile(`^sync\.\(\*Pool\)\.|/basin/(objpool|bufpool|internal/base/checkmode)\.`)

// inPool reports whether f is within one of the pools that are checked.
func inPool(f frame) bool {
	return poolFunction.MatchString(f.function) && !strings.HasSuffix(f.file, "_test.go")
}
