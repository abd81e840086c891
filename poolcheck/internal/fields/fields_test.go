package fields

import (
	"go/types"
	"testing"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/snippet"
)

// survey returns what src does with the field f of its type T, and the types that it shares whole.
func survey(t *testing.T, fields, src string) (f *types.Var, use Use, whole []*types.TypeName) {
	t.Helper()
	pass := snippet.Pass(t, "type T struct{ "+fields+" }; var other T\n"+src)
	s := Take(code.Build(pass, nil))
	whole = s.Share(pass.Files, pass.TypesInfo)
	f = code.StructOf(pass.Pkg.Scope().Lookup("T").Type()).Field(0)
	return f, s.Uses[f], whole
}

func method(body string) string { return "func (x *T) m(in []byte, n int) { " + body + " }\n" }

func get(body string) string {
	return "func get(in []byte) *T { x := pool.Get().(*T); " + body + "; return x }\n"
}

const cutBack = "func (x *T) reset() { x.f = x.f[:0] }\n"

func TestTenure(t *testing.T) {
	for want, sources := range map[Tenure][]string{
		Owned: {
			cutBack,
			method("x.f = append(x.f[:0], in...)"),
			method("b := x.f[:0]; b = append(b, 1); x.f = b"),
			method("if cap(x.f) < n { x.f = make([]byte, n) }; x.f = x.f[:n]"),
			method("*x = T{f: x.f[:0]}"),
			method("if x.f == nil { x.f = make([]byte, 8) }"),
			"func newT() *T { return &T{f: make([]byte, 8)} }",
			"func newT() *T { x := new(T); x.f = make([]byte, 8); return x }",
			cutBack + method("x.f = nil"),
			cutBack + method("x.f = make([]byte, n)"),
			cutBack + method("x.f = in") + get("x.reset()"),
			cutBack + method("x.f = in") + "func put(x *T) { x.reset(); pool.Put(x) }",
			cutBack + get("if len(in) > 9 { x.f = make([]byte, 9) }"),
		},
		Likely: {
			method("x.f = append(x.f, in...)"),
			"func newT() *T { return &T{f: make([]byte, 0, 8)} }\n" + method("x.f = append(x.f, in...)"),
			"func two() (a, b *T) { table := make([]byte, 8); return &T{table}, &T{table} }",
			"func fill(n int) { table := make([]byte, n); for range n { pool.Put(&T{table}) } }",
			cutBack + method("x.f = in"),
			cutBack + method("x.f = in[1:]"),
			cutBack + method("*x = other"),
			cutBack + "func wrap(in []byte) *T { return &T{in} }",
		},
		Unknown: {
			method("x.f = nil; x.f = append(x.f, in...)"),
			method("if cap(x.f) < len(x.f)+n { x.f = make([]byte, 0, 99) }; x.f = x.f[:len(x.f)+n]"),
		},
		Borrowed: {
			method("x.f = in"),
			"func newPool() any { table := make([]byte, 8); return func() *T { return &T{f: table} } }",
			cutBack + get("x.f = make([]byte, 8); x.reset()"),
			cutBack + get("*x = T{}"),
			cutBack + method("x.f = in") + get("x.m(in, 0)"),
			cutBack + get("") + "func use(in []byte) { x := get(nil); defer func() { pool.Put(x) }(); x.f = in }",
			cutBack + "func get(in []byte) *T { if x, ok := pool.Get().(*T); ok { x.f = in; return x }; return &T{in} }",
		},
	} {
		for _, src := range sources {
			if f, use, _ := survey(t, "f []byte", src); use.Tenure(f.Type()) != want {
				t.Errorf("the tenure is %d, want %d, for:\n%s", use.Tenure(f.Type()), want, src)
			}
		}
	}
}

func TestAFieldWithTheDirectiveIsShared(t *testing.T) {
	for fields, want := range map[string]bool{"f int //basin:ignore why\n": true, "*T //basin:ignore why\n": true, "f int // why\n": false} {
		if _, use, _ := survey(t, fields, ""); use.Shared() != want {
			t.Errorf("%q: shared is %v", fields, !want)
		}
	}
}

func TestValueThatRunsAndAwaitsItsOwnGoroutineIsShared(t *testing.T) {
	for _, c := range []struct {
		fields, src string
		want        int
	}{
		{"done chan int", method("go x.run()"), 1},
		{"done chan int", method("Go(x.run)"), 1},
		{"done chan int", method("go func() { x.run() }()"), 1},
		{"done chan int", method("go other.run()"), 0},
		{"done chan int", "func f(x *T) { go x.run() }", 0},
		{"n int", method("go x.run()"), 0},
	} {
		if _, _, whole := survey(t, c.fields, "func (*T) run() {}; func Go(func()) {}\n"+c.src); len(whole) != c.want {
			t.Errorf("%d types are shared, want %d, for:\n%s", len(whole), c.want, c.src)
		}
	}
}
