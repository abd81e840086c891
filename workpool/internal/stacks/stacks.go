// Package stacks captures the stacks of chosen goroutines and groups those
// that are alike.
package stacks

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
)

// maxDump bounds the memory that one capture takes. Goroutines that do not
// fit are left out.
const maxDump = 64 << 20

// An ID names a goroutine.
type ID string

// Current returns the ID of the calling goroutine.
func Current() ID {
	var buf [64]byte
	id, _ := header(string(buf[:runtime.Stack(buf[:], false)]))
	return id
}

// header parses a line such as "goroutine 7 [chan receive, 2 minutes]:".
func header(line string) (id ID, state string) {
	number, rest, _ := strings.Cut(strings.TrimPrefix(line, "goroutine "), " ")
	_, state, _ = strings.Cut(rest, "[")
	if i := strings.IndexAny(state, ",]"); i >= 0 {
		state = state[:i]
	}
	state, _, _ = strings.Cut(state, " labels:")
	return ID(number), state
}

// A Dump holds the stack of every goroutine at one moment.
type Dump map[ID]string

// Capture returns a Dump. It stops the world while it does.
func Capture() Dump {
	var text string
	for size := 64 << 10; ; size *= 4 {
		buf := make([]byte, size)
		if n := runtime.Stack(buf, true); n < size || size >= maxDump {
			text = string(buf[:n])
			break
		}
	}
	d := make(Dump)
	for stack := range strings.SplitSeq(text, "\n\n") {
		id, _ := header(stack)
		d[id] = stack
	}
	return d
}

// A Group is some goroutines in the same state at the same place.
type Group struct {
	Count int
	State string // such as "running" or "chan receive"
	Trace string // a function and then an indented file:line for each frame
}

// Group returns the stacks of the given goroutines, most common first.
func (d Dump) Group(ids []ID) []Group {
	counts := make(map[Group]int)
	for _, id := range ids {
		if stack, ok := d[id]; ok {
			first, frames, _ := strings.Cut(stack, "\n")
			_, state := header(first)
			counts[Group{State: state, Trace: normalize(frames)}]++
		}
	}
	groups := make([]Group, 0, len(counts))
	for g, n := range counts {
		g.Count = n
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Trace, b.Trace), cmp.Compare(a.State, b.State))
	})
	return groups
}

// normalize removes what differs between goroutines at the same place:
// arguments, program counters and the creator.
func normalize(frames string) string {
	var b strings.Builder
	for line := range strings.SplitSeq(strings.TrimSpace(frames), "\n") {
		if strings.HasPrefix(line, "created by ") {
			break
		}
		noise := "("
		if strings.HasPrefix(line, "\t") {
			noise = " +0x"
		}
		if i := strings.LastIndex(line, noise); i >= 0 {
			line = line[:i]
		}
		b.WriteString(line)
		b.WriteByte('\n')
	}
	return b.String()
}
