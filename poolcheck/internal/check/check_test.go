package check

import (
	"strings"
	"testing"

	"golang.org/x/tools/go/analysis"

	"github.com/basin/basin/poolcheck/internal/snippet"
)

func findings(t *testing.T, src string, checks ...*Check) (found []analysis.Diagnostic, pass *analysis.Pass) {
	t.Helper()
	pass = snippet.Pass(t, src)
	pass.Report = func(d analysis.Diagnostic) { found = append(found, d) }
	Run(pass, checks)
	return found, pass
}

func TestOnlyTheChecksAskedForRun(t *testing.T) {
	const src = "func f(b []byte) { pool.Put(b); pool.Put(b) }"
	if found, _ := findings(t, src, doublePut); len(found) != 1 || found[0].Category != "double-put" {
		t.Errorf("got %v", found)
	}
	if found, _ := findings(t, src, All...); len(found) != 2 {
		t.Errorf("got %v", found)
	}
}

func TestAPanicInACheckIsAFindingOfItsOwn(t *testing.T) {
	found, _ := findings(t, "", &Check{run: func(*Pass) { panic("oops") }})
	if len(found) != 1 || found[0].Category != "internal" || !strings.Contains(found[0].Message, "oops") {
		t.Errorf("got %v", found)
	}
}

func TestSilencingTheFirstUseBringsUpTheNext(t *testing.T) {
	found, pass := findings(t, "func f(n *int) { pool.Put(n)\n*n = 1 //nolint\n*n = 2\n*n = 3 }", useAfterPut)
	if len(found) != 1 || pass.Fset.Position(found[0].Pos).Line != 3 {
		t.Errorf("got %v", found)
	}
}

func TestACopyIsSuggestedOnlyWhereItIsCertainlyRight(t *testing.T) {
	for body, want := range map[string]string{
		"defer pool.Put(t); return t.b, nil":                 "bytes.Clone(",
		"defer func() { pool.Put(t) }(); return t.b, nil":    "bytes.Clone(",
		"out.b = t.b; pool.Put(t); return nil, nil":          "bytes.Clone(",
		"ch <- t.n; pool.Put(t); return nil, nil":            "slices.Clone(",
		"b := t.b; pool.Put(t); return b, nil":               "", // a copy would come too late
		"b := t.b; pool.Put(t); out.b = b; return nil, nil":  "",
		"defer pool.Put(t); return nil, t.p":                 "", // a copy would share what it points to
		"bytes := t.b; defer pool.Put(t); return bytes, nil": "",
	} {
		found, _ := findings(t, `type T struct{ b []byte; n []int; p []*int }
			func (t *T) reset() { t.b = t.b[:0] }
			func f(out *T, ch chan []int) ([]byte, []*int) { t := pool.Get().(*T); `+body+" }", escape)
		if len(found) != 1 {
			t.Fatalf("%s: got %v", body, found)
		}
		var got string
		for _, fix := range found[0].SuggestedFixes {
			got = string(fix.TextEdits[0].NewText)
		}
		if got != want {
			t.Errorf("%s: the fix inserts %q, want %q", body, got, want)
		}
	}
}
