package flow

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/snippet"
	"github.com/basin/basin/poolcheck/internal/summary"
)

const declarations = `
type T struct{ buf []byte; refs int }
func get() *T { return pool.Get().(*T) }
func putIf(t *T, done bool) { if done { pool.Put(t) } }
func (t *T) drop() { if t.refs--; t.refs == 0 { pool.Put(t) } }
var global []byte
`

// kinds returns the types of the events in src, with the routes of escapes.
func kinds(t *testing.T, src string) string {
	t.Helper()
	var names []string
	for _, e := range Walk(summary.New(snippet.Pass(t, declarations+src))) {
		name := reflect.TypeOf(e).Name()
		if e, ok := e.(Escape); ok {
			name = string(e.Route)
		}
		names = code.Add(names, name)
	}
	return strings.Join(names, " ")
}

func TestEventsAreEmittedOnPathsThatCanRun(t *testing.T) {
	for body, want := range map[string]string{
		"pool.Put(t)":                                       "",
		"pool.Put(t); t.refs++":                             "Use",
		"defer pool.Put(t); t.refs++":                       "",
		"pool.Put(t); pool.Put(t)":                          "SecondRelease",
		"if a { pool.Put(t) }; if !a { pool.Put(t) }":       "",
		"if a { pool.Put(t) }; if b { pool.Put(t) }":        "SecondRelease",
		"putIf(t, false); t.refs++":                         "",
		"putIf(t, true); t.refs++":                          "Use",
		"t.drop(); t.drop()":                                "",
		"defer pool.Put(t); return t.buf":                   "returned",
		"global = t.buf; pool.Put(t)":                       "stored",
		"global = t.buf; pool.Put(t); global = nil":         "",
		"ch <- t; pool.Put(t)":                              "sent",
		"ch <- t; <-ch; pool.Put(t)":                        "",
		"ch <- t; t.refs++":                                 "UseAfterSend",
		"go func() { t.refs++ }(); pool.Put(t)":             "Capture",
		"go func() { t.refs++; pool.Put(t) }()":             "Remnant",
		"v := t.buf; go func() { pool.Put(t); v[0] = 1 }()": "Use Remnant",
	} {
		if got := kinds(t, "func f(a, b bool, ch chan *T) []byte { t := get(); "+body+"; return nil }"); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestAMethodLeavesARemnantUnlessItsSecondCallWouldDiffer(t *testing.T) {
	for body, want := range map[string]string{
		"pool.Put(h.t)":                                   "Remnant",
		"pool.Put(h.t); h.t = nil":                        "",
		"if !h.closed { h.closed = true; pool.Put(h.t) }": "",
	} {
		if got := kinds(t, "type H struct{ t *T; closed bool }; func (h *H) end() {"+body+"}"); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestUnrelatedBranchesHideNoFault(t *testing.T) {
	for n, want := range map[int]string{10: "Use", 40: "Use Unfinished"} {
		var flags, unrelated strings.Builder
		for i := range n {
			fmt.Fprintf(&flags, "f%d, ", i)
			fmt.Fprintf(&unrelated, "if f%d { t.buf = append(t.buf, 1) }; if next() { t.refs++ };", i)
		}
		src := "func f(" + flags.String() + "a, b, c bool, next func() bool) { t := get(); if a { next() }; if b { next() }; if c { next() };" +
			unrelated.String() + unrelated.String() + "if a && !b && c { pool.Put(t); t.refs++ } }"
		if got := kinds(t, src); !slices.Equal(slices.Sorted(strings.FieldsSeq(got)), slices.Sorted(strings.FieldsSeq(want))) {
			t.Errorf("with %d flags: got %q, want %q", n, got, want)
		}
	}
}

func TestAFunctionWithTooManyDifferentPathsIsUnfinishedButWalkedToItsEnd(t *testing.T) {
	puts := strings.Repeat("if next() { pool.Put(get()) };", 100)
	if got := kinds(t, "func f(next func() bool) { t := get(); "+puts+" pool.Put(t); t.refs++ }"); got != "Use Unfinished" {
		t.Errorf("got %q", got)
	}
}

func TestTheWalkReachesTheEndOfAFunctionWithCountlessPaths(t *testing.T) {
	branches := strings.Repeat("if next() { t.refs++ };", 200)
	if got := kinds(t, "func f(next func() bool) { t := get(); "+branches+" pool.Put(t); t.refs++ }"); got != "Use" {
		t.Errorf("got %q", got)
	}
}
