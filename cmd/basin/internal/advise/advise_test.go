package advise

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

const mib = 1 << 20

// A sample has a stack of function names, innermost first and parted by
// spaces. A name may end in "=file".
type sample struct {
	stack  string
	values []int64
}

func garbage(stack string, size, count int64) sample {
	return sample{stack, []int64{count, size * count, 0}}
}

func ticks(stack string, n int64) sample { return sample{stack, []int64{n * 10e6}} }

func build(types string, samples ...sample) *profile.Profile {
	p := new(profile.Profile)
	for t := range strings.FieldsSeq(types) {
		name, unit, _ := strings.Cut(t, "/")
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: unit})
	}
	for _, s := range samples {
		out := &profile.Sample{Value: s.values}
		for name := range strings.FieldsSeq(s.stack) {
			name, file, ok := strings.Cut(name, "=")
			if !ok {
				file = "/src/file.go"
			}
			id := uint64(len(p.Function) + 1)
			f := &profile.Function{ID: id, Name: name, Filename: file}
			loc := &profile.Location{ID: id, Line: []profile.Line{{Function: f, Line: 7}}}
			p.Function, p.Location = append(p.Function, f), append(p.Location, loc)
			out.Location = append(out.Location, loc)
		}
		p.Sample = append(p.Sample, out)
	}
	return p
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func allocs(samples ...sample) *Profile {
	return must(identify(build("alloc_objects/count alloc_space/bytes inuse_space/bytes", samples...)))
}

func cpu(samples ...sample) *Profile { return must(identify(build("cpu/nanoseconds", samples...))) }

func summary(r *Report) string {
	var lines []string
	for _, f := range r.Findings {
		lines = append(lines, fmt.Sprintf("%s: %s, %s", f.Function, f.Kind, f.Pool))
	}
	return strings.Join(lines, "; ")
}

// None of these has its source at hand.
func TestEachCostGetsItsOwnAdviceOrNone(t *testing.T) {
	const (
		newObject = "runtime.mallocgc runtime.newobject "
		growStack = "runtime.memmove runtime.copystack runtime.newstack "
		mod       = "=/mod/x.io/rpc@v1.0.0/x.go "
		anObject  = "main.f: fixed-size object, sync.Pool"
		aBuffer   = "main.f: growing buffer, sync.Pool"
		aMiss     = "main.f: pool misses, Put"
	)
	one := func(p ...*Profile) []*Profile { return p }
	var oneRead []sample
	for size := int64(mib); size < 210*mib; size += size / 4 {
		oneRead = append(oneRead, garbage("io.ReadAll main.f", size, 1))
	}
	withBasin := garbage(basinModule+"/workpool.New main.main", 8, 1)
	for _, c := range []struct {
		name     string
		profiles []*Profile
		want     string
	}{
		{"one size", one(allocs(garbage("main.f", 4096, 1e4))), anObject},
		{"doubling sizes", one(allocs(garbage("main.f", 1024, 1e4), garbage("main.f", 2048, 1e4))), aBuffer},
		{"small nodes", one(allocs(garbage("main.f", 48, 1e6))), ""},
		{"one table", one(allocs(garbage("main.f", 100*mib, 1))), ""},
		{"one table among many small values", one(allocs(garbage("main.f", 900*mib, 1), garbage("main.f", 8, 12e6))), ""},
		{"one huge read", one(allocs(oneRead...)), ""},
		{"one line for two types", one(allocs(garbage("main.box[go.shape.A]", 512, 1e5), garbage("main.box[go.shape.B]", 1024, 5e4))),
			"main.box[...]: fixed-size object, sync.Pool"},
		{"a cache", one(allocs(sample{"main.f", []int64{1e4, 40 * mib, 39 * mib}})), ""},
		{"few bytes", one(allocs(garbage("main.f", 4096, 100))), ""},
		{"a small share", one(allocs(garbage("main.g", 4096, 1e4), garbage("main.f", 4096, 1e6))), anObject},
		{"largest first", one(allocs(garbage("main.f", 4096, 1e4)), allocs(garbage("main.g", 4096, 2e4))), "main.g: fixed-size object, sync.Pool; " + anObject},
		{"negative difference", one(allocs(garbage("main.f", 4096, -1e4))), ""},
		{"no stack", one(allocs(garbage("", 4096, 1e4), garbage("main.f", 8, 1))), ""},
		{"a test's own", one(allocs(garbage("app.BenchmarkF=/app/f_test.go", 4096, 1e4))), ""},

		{"with Basin", one(allocs(garbage("io.ReadAll main.f", 4096, 1e4), withBasin)), "main.f: growing buffer, bufpool"},
		{"over bufpool's MaxSize", one(allocs(garbage("io.ReadAll main.f", 20*mib, 99), withBasin)), "main.f: growing buffer, objpool"},
		{"with only the lab", one(allocs(garbage("io.ReadAll main.f "+basinModule+"/lab/internal/loop.run", 4096, 1e4))), aBuffer},

		{"gzip under io.Copy", one(allocs(garbage("compress/flate.NewWriter compress/gzip.(*Writer).Write io.Copy main.f", 650_000, 100))), anObject},
		{"a dependency's gzip", one(allocs(garbage("compress/flate.NewWriter compress/gzip.(*Writer).Write x.io/rpc.Send"+mod+"main.f", 650_000, 100))), ""},
		{"json's own buffer", one(allocs(garbage("bytes.(*Buffer).grow encoding/json.(*encodeState).marshal encoding/json.(*Encoder).Encode main.f", 4096, 1e4))), ""},
		{"Sprintf", one(allocs(garbage("fmt.Sprintf main.f", 512, 1e5))), ""},
		{"Appendf", one(allocs(garbage("fmt.Appendf main.f", 512, 1e5))), aBuffer},
		{"a library's insides", one(allocs(garbage("reflect.New encoding/json.Marshal main.f", 512, 1e5))), ""},
		{"a library's bufio", one(allocs(garbage("bufio.NewReaderSize net/http.(*conn).serve", 4096, 1e5))), ""},
		{"a dependency's constructor", one(allocs(garbage("x.io/rpc.NewCoder"+mod+"main.f", 8192, 1e4))), ""},
		{"a dependency's proxy", one(allocs(garbage("net/http/httputil.(*ReverseProxy).copyBuffer x.io/rpc.Forward"+mod+"main.f", 32768, 1e4))), ""},
		{"package uuid, under -trimpath", one(allocs(garbage("uuid.UUID.String=uuid/uuid.go main.f", 512, 1e5))), ""},
		{"a package of some later Go", one(allocs(garbage("novel.F=/go/src/novel/f.go main.f runtime.main=/go/src/runtime/proc.go", 512, 1e5))), ""},
		{"a closure of the standard library", one(allocs(garbage("main.f.Keys.func1=/go/src/maps/iter.go main.f runtime.main=/go/src/runtime/proc.go", 512, 1e5))), ""},

		{"a library's sync.Pool missing", one(allocs(garbage("fmt.init.func1 sync.(*Pool).Get fmt.newPrinter fmt.Fprintf main.f", 4096, 1e4))), ""},
		{"sync.Pool filling", one(allocs(garbage("main.init.func1 sync.(*Pool).Get main.f", mib, 8))), ""},
		{"sync.Pool hitting", one(cpu(ticks("sync.(*Pool).pin sync.(*Pool).Get main.f", 200))), ""},
		{"a slow New", one(cpu(ticks("main.fill main.init.func1 sync.(*Pool).Get main.f", 200))), aMiss},
		{"an encoder under bufpool", one(allocs(garbage("reflect.New encoding/json.mapEncoder.encode "+basinModule+"/bufpool.EncodeJSON main.f", 512, 1e5))), ""},

		{"append", one(cpu(ticks("runtime.memmove runtime.growslice main.f", 50))), aBuffer},
		{"make", one(cpu(ticks("runtime.mallocgc runtime.makeslice main.f", 50)), allocs(garbage("main.f", 4096, 1e4))), "main.f: slice, sync.Pool"},
		{"new", one(cpu(ticks(newObject+"main.f", 50))), anObject},
		{"concatenation", one(cpu(ticks("runtime.mallocgc runtime.rawstring runtime.concatstrings main.f", 50)), allocs(garbage("main.f", 4096, 1e4))), ""},
		{"WaitGroup.Go", one(cpu(ticks(newObject+"runtime.malg runtime.newproc sync.(*WaitGroup).Go main.f", 50))), "main.f: goroutine starts, workers"},
		{"a driver's goroutines", one(cpu(ticks("runtime.newproc x.io/rpc.watch"+mod+"main.f", 50))), ""},
		{"stack growth, cut off in some samples", one(cpu(
			ticks(growStack+strings.Repeat("main.walk ", 61), 50),
			ticks(growStack+"main.walk main.walk main.task sync.(*WaitGroup).Go.func1", 1),
		)), "main.task: stack growth, workers"},
		{"stack growth in a server's goroutine", one(cpu(ticks(growStack+"main.handle net/http.(*conn).serve", 50))), ""},
		{"preemption", one(cpu(ticks("runtime.gopreempt_m runtime.newstack main.f", 50))), ""},
		{"two samples", one(cpu(ticks(newObject+"main.f", 2))), ""},
		{"many bytes but little time", one(cpu(ticks(newObject+"main.f", 1), ticks("main.sum", 500)), allocs(garbage("main.f", 4096, 1e4))), ""},
	} {
		if got := summary(Analyze(c.profiles, nil)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestSourceOfAProgramBuiltElsewhereIsFoundInTheCurrentModule(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, os.WriteFile("go.mod", []byte("module app\nrequire "+basinModule+" v1.0.0\n"), 0o600))
	must(0, os.WriteFile("f.go", []byte("package main\n\n\n\n\nfunc f() {\nuse(new(page))\n}"), 0o600))
	for function, want := range map[string]string{"main.f": "objpool.Pool[*page]", "main.moved": "source was not found"} {
		f := Analyze([]*Profile{allocs(garbage(function+"=/build/app/f.go", 4096, 1e4))}, nil).Findings[0]
		if got := f.Advice + f.Declare; !strings.Contains(got, want) {
			t.Errorf("%s: want %q in %q", function, want, got)
		}
	}
}

func TestSavingsIncludeAShareOfCollection(t *testing.T) {
	r := Analyze([]*Profile{
		allocs(sample{"main.f", []int64{7680, 30 * mib, 2 * mib}}, garbage("fmt.Sprintf main.g", 1024, 10240)),
		cpu(ticks("runtime.mallocgc main.f", 10), ticks("runtime.gcDrain runtime.gcBgMarkWorker", 40), ticks("main.sum", 50)),
	}, nil)
	f := r.Findings[0]
	if f.ByteShare != 0.75 || f.MaxSavedBytes != 28*mib || f.CPUShare != 0.1 || math.Abs(f.MaxSavedCPUShare-0.4) > 1e-9 {
		t.Errorf("got %+v; want 75%% of bytes and 10%% of CPU, saving 28 MiB and 40%%", f)
	}
}

func TestTheUsersOwnFunctionIsNamed(t *testing.T) {
	for _, c := range []struct{ stack, own, want string }{
		{"app/store.load main.main", "", "app/store.load"},
		{"app/api.get main.main", "app/api/...", "app/api.get"},
		{"app/storefront.load app/store.load", "app/store", ""},
		{"x.io/z.f=/mod/x.io/z@v1.0.0/z.go main.main", "", ""},
		{"x.io/z.f=/mod/x.io/z@v1.0.0/z.go main.main", "x.io/z", "x.io/z.f"},
		{"x.io/z.f=/app/vendor/x.io/z/z.go main.main", "", ""},
		{basinModule + "/dispatch.f=/clone/dispatch/f.go main.main", "", ""},
		{basinModule + "/examples/squeeze.f", "", basinModule + "/examples/squeeze.f"},
		{"x.io/app.g=x.io/app@v2.0.0/g.go main.main=x.io/app@v2.0.0/cmd/main.go", "", "x.io/app.g"},
		{"slices.Grow[go.shape.[]x.io/app.T] main.f", "", "main.f"},
		{"main.(*Set[go.shape.[]x.io/app.T]).Add", "", "main.(*Set[...]).Add"},
		{"io.ReadAll go/parser.parse go/parser_test.BenchmarkParse=/go/parser_test.go", "", "go/parser.parse"},
		{labScenarios + ".f=basin@v1.0.0/s.go " + basinModule + "/lab/internal/loop.run sync.(*WaitGroup).Go.func1", "", labScenarios + ".f"},
		{"main.\x1b[2Jf", "", "main.\uFFFD[2Jf"},
	} {
		r := Analyze([]*Profile{allocs(garbage(c.stack, 4096, 1e4))}, strings.Fields(c.own))
		if got, _, _ := strings.Cut(summary(r), ": "); got != c.want {
			t.Errorf("%q: got %s, want %s", c.stack, summary(r), c.want)
		}
	}
}

func TestAllocationsThatTwoProfilesShareCountOnce(t *testing.T) {
	early := allocs(garbage("main.f", 4096, 1e4))
	late := allocs(garbage("main.f", 4096, 2e4), garbage("main.g", 4096, 1e4))
	for _, profiles := range [][]*Profile{{early, late}, {late, early}, {late, allocs(garbage("main.f", 4096, 2e4), garbage("main.g", 4096, 1e4))}} {
		r := Analyze(profiles, nil)
		if r.Allocs.Bytes != 4096*3e4 || !strings.Contains(strings.Join(r.Notes, ""), "Left out 1") {
			t.Errorf("got %v bytes and notes %q", r.Allocs.Bytes, r.Notes)
		}
	}
}

func TestThinEvidenceIsNoted(t *testing.T) {
	notes := Analyze([]*Profile{cpu(ticks("main.f", 3))}, []string{"typo"}).Notes
	for _, want := range []string{"only 3 samples", "Add an allocs profile", "belongs to typo"} {
		if !slices.ContainsFunc(notes, func(n string) bool { return strings.Contains(n, want) }) {
			t.Errorf("no %q in %q", want, notes)
		}
	}
}
