package summary

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/snippet"
)

// summaryOfF returns the summary of the function f in src, which may use a type T.
func summaryOfF(t *testing.T, src string) *Summary {
	t.Helper()
	c := New(snippet.Pass(t, "type T struct{ buf, src []byte; n int }; func (t *T) set(b []byte) { t.src = b }; "+src))
	c.Summarize(func(*Summary, *ssa.Function) {}, nil)
	return c.Of(c.Funcs[slices.IndexFunc(c.Funcs, func(fn *ssa.Function) bool { return fn.Name() == "f" })])
}

var (
	buf = access.Field("T", "buf", true)
	src = access.Field("T", "src", false)
	n   = access.Field("T", "n", false)
)

func TestWritesAreToldApartByWhatTheyDoToTheOldContent(t *testing.T) {
	for body, want := range map[string]Write{
		"t.buf = append(t.buf, 1)": {Ref{0, buf}, Grows},
		"t.buf = t.buf[:len(b)]":   {Ref{0, buf}, Empties},
		"t.n = 0":                  {Ref{0, n}, Zeroes},
		"t.set(b)":                 {Ref{0, src}, Replaces},
		"*t = T{}":                 {Ref{}, Zeroes},
		"reset(t)":                 {Ref{}, HandsOff},
	} {
		if got := summaryOfF(t, "func f(t *T, b []byte, reset func(*T)) {"+body+"}").Writes; !slices.Equal(got, []Write{want}) {
			t.Errorf("%s: got %v, want %v", body, got, want)
		}
	}
}

func TestACallOfAnUnknownFunctionIsNoWrite(t *testing.T) {
	if got := summaryOfF(t, "func f(t *T, output func(*T)) { output(t) }").Writes; got != nil {
		t.Errorf("got %v", got)
	}
}

func TestWritesPastTheBoundAreNotTakenForAReset(t *testing.T) {
	var fields, body strings.Builder
	for i := range 2 * maxWrites {
		fmt.Fprintf(&fields, "f%d int;", i)
		fmt.Fprintf(&body, "o.inner.f%d = 1;", i)
	}
	got := summaryOfF(t, "type I struct{"+fields.String()+"}; func f(o *struct{ inner *I }) {"+body.String()+"}").Writes
	if len(got) != maxWrites+1 || got[maxWrites].Kind != Alters || slices.ContainsFunc(got, func(w Write) bool { return w.Kind.Resets() }) {
		t.Errorf("got %v", got)
	}
}

func TestViewsAreOfOwnedMemoryOrWhatAnAccessorReturns(t *testing.T) {
	for fn, want := range map[string][]View{
		"func f(t *T) []byte { return t.buf[1:] }":                        {{Of: Ref{0, buf + access.Deref}, Shape: Advanced, Always: true}},
		"func f(t *T) []byte { return t.src }":                            {{Of: Ref{0, src + access.Deref}, Always: true}},
		"func f(t *T) []byte { if t.n > 0 { return nil }; return t.src }": nil,
		"func f(t *T) []byte { return append([]byte{}, t.buf...) }":       nil,
		"func f(b []byte) *T { t := new(T); t.set(b); return t }":         {{Into: src}},
		"func f(b []byte) *T { t := &T{src: b}; t.src = nil; return t }":  nil,
	} {
		if got := summaryOfF(t, fn).Views; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", fn, got, want)
		}
	}
}

func TestAParameterIsKeptOnlyIfEverySuccessKeepsIt(t *testing.T) {
	kept := []Keep{{Of: Ref{Param: 1}, In: Ref{0, src}, How: Assigned}}
	for body, want := range map[string][]Keep{
		"if t.n > 0 { return err }; t.src = b; return nil": kept,
		"if t.n > 0 { return nil }; t.src = b; return nil": nil,
		"t.src = b; t.src = nil; return nil":               nil,
	} {
		if got := summaryOfF(t, "func f(t *T, b []byte, err error) error {"+body+"}").Keeps; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", body, got, want)
		}
	}
}

func TestHelpersPassOnTheirPoolAndTheirReset(t *testing.T) {
	pool := PoolRef{Global: "p.pool", Param: code.NoParam}
	if got := summaryOfF(t, "func f() *T { return pool.Get().(*T) }").Gets; !slices.Equal(got, []Get{{Pool: pool, Only: true}}) {
		t.Errorf("got %v", got)
	}
	if got := summaryOfF(t, "func f(t *T) { t.n = 0; pool.Put(t) }").Puts; !slices.Equal(got, []Put{{Pool: pool, Clean: true}}) {
		t.Errorf("got %v", got)
	}
}

// An interpreter's loop joins hundreds of cases, each of which extends the same slice.
func TestAHugeSwitchInALoopIsSummarized(t *testing.T) {
	var cases strings.Builder
	for i := range 300 {
		fmt.Fprintf(&cases, "case %d: if op > t.n { continue }; b = append(b, 1);", i)
	}
	got := summaryOfF(t, "func f(t *T, b []byte, next func() int) { for op := next(); ; t.src = b { switch op {"+cases.String()+"} } }").Writes
	if !slices.Equal(got, []Write{{Ref{0, src}, Replaces}}) {
		t.Errorf("got %v", got)
	}
}
