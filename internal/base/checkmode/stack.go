package checkmode

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
)

// A stack is where a pool was called from.
type stack []uintptr

const (
	// siteDepth reaches past the pools' own frames.
	siteDepth = 12

	// traceDepth also reaches past a library, such as text/template, that
	// writes to its caller's buffer.
	traceDepth = 64
)

func callers(depth int) stack {
	var pcs [traceDepth]uintptr
	n := runtime.Callers(3, pcs[:depth]) // from the caller of the ledger's method
	return slices.Clone(pcs[:n])
}

var module = strings.TrimSuffix(reflect.TypeFor[stack]().PkgPath(), "internal/base/checkmode")

// frames returns the frames from the first that is outside the pools and the
// runtime, which makes deferred calls during a panic or Goexit.
func (s stack) frames() []runtime.Frame {
	var out []runtime.Frame
	for frames, more := runtime.CallersFrames(s), true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		in := func(pkg string) bool { return strings.HasPrefix(f.Function, pkg+".") }
		inside := in(module+"objpool") || in(module+"bufpool") || in("runtime")
		if f.Function != "" && (len(out) > 0 || !inside) {
			out = append(out, f)
		}
	}
	return out
}

// site returns the file and line that called the pool.
func (s stack) site() string {
	frames := s.frames()
	if len(frames) == 0 {
		return "an unknown place"
	}
	return fmt.Sprintf("%s:%d", frames[0].File, frames[0].Line)
}

// String formats the stack as a traceback does.
func (s stack) String() string {
	var b strings.Builder
	for _, f := range s.frames() {
		fmt.Fprintf(&b, "%s\n\t%s:%d\n", f.Function, f.File, f.Line)
	}
	return b.String()
}
