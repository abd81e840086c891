package owned

import (
	"bytes"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"
)

type holder[T any] struct {
	mine, input []byte
	out, lent   *bytes.Buffer
	inner, copy bytes.Buffer
}

type guarded struct {
	name       string
	mu         sync.Mutex
	generation int
	uses       atomic.Int32
	ignored    bool
}

func newFinder() *Finder {
	pkg := reflect.TypeFor[guarded]().PkgPath()
	f := new(Finder)
	f.Learn(pkg + ".holder.mine owned\n" + pkg + ".holder.out owned\n" + pkg + ".holder.copy foreign\n" + pkg + ".guarded.ignored shared\n")
	return f
}

func whole[T any](p *T, view bool) Span { return Span{unsafe.Pointer(p), unsafe.Sizeof(*p), view} }

func array(b []byte, view bool) Span { return Span{unsafe.Pointer(&b[:1][0]), uintptr(cap(b)), view} }

func TestValueOwnsOnlyWhatItsNextUserMayOverwrite(t *testing.T) {
	filled := func() *bytes.Buffer { return bytes.NewBuffer(make([]byte, 1, 8)) }
	h := &holder[int]{make([]byte, 0, 8), make([]byte, 8), filled(), filled(), *filled(), *filled()}
	g := &guarded{mu: sync.Mutex{}, generation: 1, uses: atomic.Int32{}, ignored: true}
	reader, b := bytes.NewReader(h.input), make([]byte, 3, 64)
	for name, c := range map[string]struct {
		x    any
		want []Span
	}{
		"struct":           {h, []Span{whole(h, false), array(h.mine, true), whole(h.out, true), array(h.out.Bytes(), true), array(h.inner.Bytes(), true)}},
		"struct by value":  {holder[int]{mine: h.mine, input: h.input}, []Span{array(h.mine, true)}},
		"reader":           {reader, []Span{whole(reader, false)}},
		"struct with lock": {g, []Span{whole(&g.name, false)}},
		"slice":            {b, []Span{array(b, false)}},
		"pointer to slice": {&b, []Span{whole(&b, false), array(b, true)}},
		"piece of array":   {b[:16], []Span{array(b[:16:16], false)}},
		"nil pointer":      {(*guarded)(nil), nil},
		"nil slice":        {[]byte(nil), nil},
		"empty struct":     {new(struct{}), nil},
		"one-word struct":  {struct{ p *guarded }{g}, nil},
		"string":           {"text", nil},
		"channel":          {make(chan int), nil},
		"wait group":       {new(sync.WaitGroup), nil},
		"slice of locks":   {make([]guarded, 2), nil},
	} {
		got := newFinder().Find(make([]Span, 0, 8), c.x)
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestFindingStaysWithinItsRoomAndAllocatesNothing(t *testing.T) {
	f, x := newFinder(), any(&holder[int]{mine: make([]byte, 8)})
	allocs := testing.AllocsPerRun(10, func() {
		var room [1]Span
		if n := len(f.Find(room[:0], x)); n != 1 {
			t.Errorf("got %d spans", n)
		}
	})
	if allocs != 0 {
		t.Errorf("Find allocates %v times", allocs)
	}
}
