package fields

import (
	"strings"
	"testing"
)

// fact returns what the code says of the field f of its type T.
func fact(typ, code string) string {
	var r Reader
	r.Read("p", map[string][]byte{"p.go": []byte("package p\ntype T struct{ f " + typ + " }\n" + code)})
	_, rest, _ := strings.Cut(r.Facts(), "p.T.f ")
	fact, _, _ := strings.Cut(rest, "\n")
	return fact
}

func method(body string) string { return "func (x *T) m(in []byte, n int) { " + body + " }\n" }

const cutBack = "func (x *T) reset() { x.f = x.f[:0] }\n"

func TestMemoryThatIsReusedIsOwned(t *testing.T) {
	for _, code := range []string{
		cutBack,
		method("x.f = append(x.f[:0], in...)"),
		method("x.f = strconv.AppendInt(x.f[:0], 1, 10)"),
		method("b := x.f[:0]; b = append(b, 1); x.f = b"),
		method("if cap(x.f) < n { x.f = make([]byte, n) }; x.f = x.f[:n]"),
		method("*x = T{f: x.f[:0]}"),
		method("if x.f == nil { x.f = make([]byte, 8) }"),
		cutBack + method("if cap(x.f) > n { x.f = nil }"),
		"var pool = sync.Pool{New: func() any { return &T{f: make([]byte, 8)} }}",
		"func newT() *T { x := new(T); x.f = make([]byte, 8); return x }",
		"var pool = objpool.Of[T]()\nfunc f() { x := pool.Get(); x.f = x.f[:0] }\ntype U struct{ f []byte }",
		"func f() { x := pool.Get().(*T); x.f = x.f[:0] }\ntype U struct{ f []byte }\nfunc (u *U) set(in []byte) { u.f = in }",
	} {
		if got := fact("[]byte", code); got != "owned" {
			t.Errorf("the fact is %q, want owned, for:\n%s", got, code)
		}
	}
}

func TestMemoryThatMayBeAnothersIsNotOwned(t *testing.T) {
	for _, code := range []string{
		"",
		method("x.f = append(x.f, in...)"),
		method("x.f = x.f[:0:0]"),
		method("if cap(x.f) < len(x.f)+n { x.f = make([]byte, 0, 99) }; x.f = append(x.f, in...)"),
		cutBack + method("x.f = in"),
		cutBack + method("x.f = in[1:]"),
		cutBack + method("x.f = append(in, x.f...)"),
		cutBack + method("x.f = nil"),
		cutBack + method("if n > 0 { x.f = make([]byte, n) }"),
		cutBack + method("x.f = other.f[:0]"),
		cutBack + method("x.f = buffers.Get()"),
		cutBack + method("*x = T{}"),
		cutBack + method("*x = *other"),
		cutBack + method("unknown().f = in"),
		cutBack + "func wrap(in []byte) *T { return &T{in} }",
		"var table = make([]byte, 8)\nfunc newT() *T { return &T{f: table} }",
		"func newPool() any { table := make([]byte, 8); return func() *T { return &T{f: table} } }",
		"func newT() *T { return &T{f: make([]byte, 0, 8)} }\n" + method("x.f = append(x.f, in...)"),
	} {
		if got := fact("[]byte", code); got != "" {
			t.Errorf("the fact is %q, want none, for:\n%s", got, code)
		}
	}
}

func TestStructThatIsCopiedInIsForeign(t *testing.T) {
	if got := fact("bytes.Buffer", method("x.f = *bytes.NewBuffer(in)")); got != "foreign" {
		t.Errorf("the fact is %q", got)
	}
}

func TestAtomicAndIgnoredFieldsAreShared(t *testing.T) {
	for typ, code := range map[string]string{"int64": method("atomic.AddInt64(&x.f, 1)"), "int //basin:ignore why\n": ""} {
		if got := fact(typ, code); got != "shared" {
			t.Errorf("the fact about %q is %q", typ, got)
		}
	}
}

func TestValueThatRunsAndAwaitsItsOwnGoroutineIsShared(t *testing.T) {
	for code, want := range map[string]string{
		"type T struct{ wg sync.WaitGroup }; func (x *T) m() { go x.run() }":          "p.T shared\n",
		"type T struct{ wg sync.WaitGroup }; func (x *T) m() { x.wg.Go(x.run) }":      "p.T shared\n",
		"type T struct{ done chan int }; func (x *T) m() { go func() { x.run() }() }": "p.T shared\n",
		"type T struct{ done chan int }; func (x *T) m() { go other() }":              "",
		"type T struct{ done chan int }; func f(x *T) { go x.run() }":                 "",
		"type T struct{ n int }; func (x *T) m() { go x.run() }":                      "",
	} {
		var r Reader
		r.Read("p", map[string][]byte{"p.go": []byte("package p; " + code)})
		if got := r.Facts(); got != want {
			t.Errorf("the facts are %q, want %q, for:\n%s", got, want, code)
		}
	}
}

func TestAnotherPackageMayAssignAnExportedField(t *testing.T) {
	var r Reader
	r.Read("p", map[string][]byte{"p.go": []byte("package p; type T struct{ B []byte }; func (x *T) Reset() { x.B = x.B[:0] }"), "bad.go": nil})
	if got := r.Facts(); got != "p.T.B owned\n" {
		t.Errorf("the facts are %q", got)
	}
	r.Read("q", map[string][]byte{"q.go": []byte("package q; func f(x *p.T, in []byte) { x.B = in }")})
	if got := r.Facts(); got != "" {
		t.Errorf("the facts are %q, want none", got)
	}
}
