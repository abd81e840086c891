package audit

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/basin/basin/cmd/basin/internal/audit/probe"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/userbench"
)

const shapes = `package p
import ("sync"; "other")
type T[E any] struct{ a, b, c sync.Pool; d *sync.Pool; many []sync.Pool; x other.X }
type W struct{ sync.Pool }
var first, second = maker(), maker()
var table = map[int]*sync.Pool{1: {New: func() any { return 6 }}}
func maker() *sync.Pool { return &sync.Pool{New: func() any { return 7 }} }
func shared() any { return 8 }
func single() any { return 9 }
func (t *T[E]) init() {
	t.a.New = shared
	t.b.New = shared
	t.c.New = single
	made := &sync.Pool{New: func() any { return 14 }}
	t.d = made
	t.many[0] = sync.Pool{New: func() any { return 16 }}
	_ = W{Pool: sync.Pool{New: func() any { return 17 }}}
}
func (t *T[E]) use(p *sync.Pool) {
	first.Get()
	second.Put(1)
	t.a.Get()
	t.b.Get()
	t.d.Get()
	p.Get()
	other.Pool.Get()
}
`

var (
	shapesFile = filepath.Join(string(filepath.Separator), "p", "p.go")
	shapesBin  = &userbench.Binary{}
)

func shapesCensus() *census {
	p := &userbench.Package{ImportPath: "example.com/p", Name: "p", Dir: filepath.Dir(shapesFile), GoFiles: []string{"p.go"}}
	return newCensus([]*userbench.Package{p}, func(string) ([]byte, error) { return []byte(shapes), nil })
}

// addRow adds a pool on the heap, with its New and its first use on those lines.
func addRow(c *census, made, used int) *pool {
	for p := range c.add(shapesBin, []probe.Row{{
		Key: probe.Key{New: int64(made), Caller: int64(used)}, CallerFunc: "example.com/p.(*T[...]).use",
		New: probe.Line{File: shapesFile, Line: made}, Caller: probe.Line{File: shapesFile, Line: used},
	}}) {
		return p
	}
	return nil
}

func TestPoolsOnTheHeapAreNamedFromTheSource(t *testing.T) {
	c := shapesCensus()
	for _, test := range []struct {
		made, used int
		want       string
	}{
		{6, 25, "p.table:6"},
		{7, 20, "p.first:5"},
		{7, 21, "p.second:5"},
		{7, 25, "p.maker:7"},
		{8, 22, "p.T.a:3"},
		{8, 23, "p.T.b:3"},
		{9, 25, "p.T.c:13"},
		{14, 24, "p.T.d:14"},
		{16, 25, "p.T.many:16"},
		{17, 25, "p.W.Pool:17"},
		{0, 25, "p.use.p:19"},
		{0, 26, "p.(*T).use:26"},
	} {
		p := addRow(c, test.made, test.used)
		if got := fmt.Sprint(p.name, ":", p.at.Line); got != test.want {
			t.Errorf("made on line %d and used on line %d, it is %s, want %s", test.made, test.used, got, test.want)
		}
	}
}

func TestTurningOffOnePoolSparesAnotherWithTheSameNew(t *testing.T) {
	c := shapesCensus()
	first, _, alone := addRow(c, 7, 20), addRow(c, 7, 21), addRow(c, 9, 25)
	if keys := c.offKeys(first, shapesBin); len(keys) != 1 || keys[0].Caller != 20 {
		t.Errorf("the keys are %v, want one with its caller", keys)
	}
	if keys := c.offKeys(alone, shapesBin); len(keys) != 1 || keys[0].Caller != 0 {
		t.Errorf("the keys are %v, want one for any caller", keys)
	}
}

func TestSymbolsSplitAtThePackage(t *testing.T) {
	if pkg, name := splitSymbol("gopkg.in/yaml%2ev3.pool"); pkg != "gopkg.in/yaml.v3" || name != "pool" {
		t.Errorf("got %q and %q", pkg, name)
	}
}

func TestAdviceFollowsTheEvidence(t *testing.T) {
	busy := probe.Row{Gets: 1000, Misses: 2, Puts: 1000}
	sized := func(largest, fresh, least int64) probe.Row {
		r := busy
		r.Largest, r.LargestNew, r.LeastUsed = largest, fresh, least
		return r
	}
	timing := func(v result.Verdict, ratio float64) result.Timing {
		return result.Timing{Benchmark: "B" + fmt.Sprint(ratio), Comparison: result.Comparison{Verdict: v, Ratio: ratio}}
	}
	pays, costs := timing(result.Pays, 2), timing(result.Costs, 0.5)
	same, unsure := timing(result.NoDifference, 1), timing(result.Inconclusive, 1.04)
	for _, test := range []struct {
		row     probe.Row
		timings []result.Timing
		untimed int
		spares  string
		want    string
	}{
		{row: busy, want: "keep it"},
		{row: probe.Row{Gets: 3, Misses: 3}, want: "no advice"},
		{row: probe.Row{Puts: 100}, want: "remove it: nothing takes"},
		{row: probe.Row{Gets: 100, Misses: 100}, want: "remove it, or add the missing Put"},
		{row: probe.Row{Gets: 100, Misses: 100, Puts: 100}, want: "remove it: only 0%"},
		{row: probe.Row{Gets: 100, Misses: 50, AfterGC: 40, Puts: 100}, want: "use objpool"},
		{row: probe.Row{Pools: 200, Gets: 200, Misses: 200, Puts: 200}, want: "make it once: it was made 200 times"},
		{row: probe.Row{Pools: 50, Gets: 5000, Misses: 50, Puts: 5000}, want: "keep it"}, // one for each connection
		{row: sized(8<<20, 64, 100), want: "cap its size"},
		{row: sized(64<<10, 64, 100), want: "keep it"},   // it has a cap
		{row: sized(8<<20, 64, 4<<20), want: "keep it"},  // all users need much
		{row: sized(8<<20, 8<<20, 100), want: "keep it"}, // it is made that large
		{row: busy, timings: []result.Timing{costs, pays, unsure}, want: "keep it: B2 is 2.00× as fast with it"},
		{row: busy, timings: []result.Timing{same, costs}, want: "remove it: B0.5 is 2.00× as fast without it"},
		{row: busy, timings: []result.Timing{same, same}, want: "remove it: it makes no difference to 2 benchmarks"},
		{row: busy, timings: []result.Timing{same}, untimed: 4, want: "remove it, unless it pays in the 4 benchmarks"},
		{row: busy, timings: []result.Timing{same}, spares: "B1", want: "keep it if CPU is scarce"},
		{row: busy, timings: []result.Timing{costs, same}, spares: "B1", want: "remove it"},
		{row: busy, timings: []result.Timing{same, unsure}, want: "keep it for now"},
	} {
		p := &pool{tally: tally{}.plus(test.row), timings: test.timings, uses: make([]use, test.untimed), spares: test.spares}
		if got := p.advice(test.timings != nil); !strings.HasPrefix(got, test.want) {
			t.Errorf("%+v gives %q", test, got)
		}
	}
}
