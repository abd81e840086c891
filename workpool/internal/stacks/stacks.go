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

// state parses a line such as "goroutine 7 [chan receive, 2 minutes]:".
func state(header string) string {
	_, state, _ := strings.Cut(header, "[")
	if i := strings.IndexAny(state, ",]"); i >= 0 {
		state = state[:i]
	}
	state, _, _ = strings.Cut(state, " labels:")
	return state
}

// A Dump holds stacks at one moment, by the address of a value that each is using.
// Goroutines' numbers would do as well, but take microseconds to learn.
type Dump map[string]string

// Capture returns the stacks that are in a method whose name contains marker, by its
// receiver. It stops the world while it does.
func Capture(marker string) Dump {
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
		for line := range strings.Lines(stack) {
			if _, method, ok := strings.Cut(line, marker); ok {
				_, args, _ := strings.Cut(method, "(")
				d[args[:max(strings.IndexAny(args, ",)"), 0)]] = stack
			}
		}
	}
	return d
}

// A Group is some goroutines in the same state at the same place.
type Group struct {
	Count int
	State string // such as "running" or "chan receive"
	Trace string // a function and then an indented file:line for each frame
}

// Group returns the stacks at the given addresses, most common first.
func (d Dump) Group(addresses []string) []Group {
	counts := make(map[Group]int)
	for _, address := range addresses {
		if stack, ok := d[address]; ok {
			first, frames, _ := strings.Cut(stack, "\n")
			counts[Group{State: state(first), Trace: normalize(frames)}]++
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
