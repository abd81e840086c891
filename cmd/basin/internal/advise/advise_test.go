package advise

import (
	"fmt"
	"math"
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
	for _, s := range r.Skipped {
		lines = append(lines, s.Function+": "+s.Reason)
	}
	return strings.Join(lines, "; ")
}

func TestEachCostGetsItsOwnAdvice(t *testing.T) {
	const (
		newObject = "runtime.mallocgc runtime.newobject "
		growStack = "runtime.memmove runtime.copystack runtime.newstack "
		objpool   = basinModule + "objpool.(*Pool[...])."
		mod       = "=/mod/x.io/rpc@v1.0.0/x.go "
		ants      = "github.com/panjf2000/ants/v2."
	)
	one := func(p ...*Profile) []*Profile { return p }
	for _, c := range []struct {
		name     string
		profiles []*Profile
		want     string
	}{
		{"one size", one(allocs(garbage("main.f", 4096, 1e4))), "main.f: fixed-size object, objpool"},
		{"doubling sizes", one(allocs(garbage("main.f", 1024, 1e4), garbage("main.f", 2048, 1e4))), "main.f: growing buffer, bufpool"},
		{"small nodes", one(allocs(garbage("main.f", 48, 1e6))), "main.f: fixed-size object, slab"},
		{"single words", one(allocs(garbage("main.f", 8, 1e7))), "main.f: " + tooSmall.advice},
		{"one table", one(allocs(garbage("main.f", 100*mib, 1))), "main.f: " + tooRare.advice},
		{"one table among many small values", one(allocs(garbage("x.io/rpc.table"+mod+"x.io/rpc.Open"+mod+"main.f", 900*mib, 1),
			garbage("x.io/rpc.key"+mod+"x.io/rpc.Open"+mod+"main.f", 8, 12e6))), "main.f: " + fewLarge.advice},
		{"short strings or slices", one(allocs(garbage("main.f", 16, 1e7), garbage("main.f", 32, 1e7), garbage("main.f", 512, 1e5))), "main.f: " + tooSmall.advice},
		{"one line for two types", one(allocs(garbage("main.box[go.shape.A]", 512, 1e5), garbage("main.box[go.shape.B]", 1024, 5e4))),
			"main.box[...]: fixed-size object, objpool"},
		{"a cache", one(allocs(sample{"main.f", []int64{1e4, 40 * mib, 39 * mib}})), "main.f: " + stillInUse.advice},
		{"few bytes", one(allocs(garbage("main.f", 4096, 100))), ""},
		{"a small share", one(allocs(garbage("main.f", 4096, 1e4), garbage("main.g", 4096, 1e6))), "main.g: fixed-size object, objpool"},
		{"largest first", one(allocs(garbage("main.f", 4096, 1e4)), allocs(garbage("main.g", 4096, 2e4))),
			"main.g: fixed-size object, objpool; main.f: fixed-size object, objpool"},
		{"negative difference", one(allocs(garbage("main.f", 4096, -1e4))), ""},
		{"no stack", one(allocs(garbage("", 4096, 1e4), garbage("main.f", 8, 1))), ""},

		{"gzip tables of several sizes", one(allocs(
			garbage("compress/flate.NewWriter compress/gzip.(*Writer).Write io.Copy main.f", 650_000, 100),
			garbage("compress/flate.(*compressor).init compress/flate.NewWriter compress/gzip.(*Writer).Write main.f", 160_000, 100),
		)), "main.f: fixed-size object, objpool"},
		{"io.Copy", one(allocs(garbage("io.copyBuffer io.Copy main.f", 32768, 1e3))), "main.f: fixed-size object, bufpool"},
		{"Sprintf", one(allocs(garbage("fmt.Sprintf main.f", 512, 1e5))), "main.f: " + immutableString.advice},
		{"a library's insides", one(allocs(garbage("reflect.New encoding/json.Unmarshal main.f", 512, 1e5))), "main.f: " + libraryAllocation.advice},
		{"a library's bufio", one(allocs(garbage("bufio.NewReaderSize net/http.(*conn).serve", 4096, 1e5))),
			"net/http.(*conn).serve: " + libraryAllocation.advice},
		{"a dependency's constructor", one(allocs(garbage("x.io/z.NewCoder=/mod/x.io/z@v1.0.0/z.go main.f", 8192, 1e4))),
			"main.f: fixed-size object, objpool"},

		{"an interceptor", one(allocs(garbage("x.io/rpc.decode"+mod+"x.io/rpc._Query_Handler"+mod+"main.intercept x.io/rpc.serve"+mod, 4096, 1e4))),
			"x.io/rpc.decode: " + libraryAllocation.advice},
		{"a middleware", one(allocs(garbage("x.io/rpc.decode"+mod+"net/http.HandlerFunc.ServeHTTP main.log.func1 net/http.(*conn).serve", 4096, 1e4))),
			"x.io/rpc.decode: " + libraryAllocation.advice},
		{"a handler's own call", one(allocs(garbage("x.io/rpc.NewCoder"+mod+"main.handle x.io/rpc.serve"+mod, 4096, 1e4))),
			"main.handle: fixed-size object, objpool"},

		{"ants's submitters and workers", one(cpu(
			ticks("sync.(*Cond).Wait "+ants+"(*poolCommon).retrieveWorker"+mod+ants+"(*Pool).Submit"+mod+"main.f", 40),
			ticks("runtime.chanrecv "+ants+"(*goWorker).run.func1"+mod, 50),
			ticks("main.task "+ants+"(*goWorker).run.func1"+mod, 110),
		)), "main.f: goroutine pool overhead, workpool"},
		{"gopool starting workers", one(cpu(ticks("runtime.newproc github.com/bytedance/gopkg/util/gopool.(*worker).run"+mod+"main.f", 50))),
			"main.f: goroutine pool overhead, workpool"},
		{"pond", one(cpu(ticks("sync.(*Mutex).Lock github.com/alitto/pond/v2.(*pool).submit"+mod+"main.f", 50))), "main.f: goroutine pool overhead, workpool"},
		{"a task on ants", one(cpu(ticks("main.task "+ants+"(*goWorker).run.func1"+mod, 200))), ""},
		{"stack growth on ants", one(cpu(ticks(growStack+"main.task "+ants+"(*goWorker).run.func1"+mod, 50))),
			ants + "(*goWorker).run.func1: " + libraryAllocation.advice},
		{"goroutines that stay", one(allocs(sample{"runtime.malg runtime.newproc1 runtime.systemstack", []int64{1e5, 480e5, 480e5}})),
			"runtime.newproc1: " + stillInUse.advice},

		{"a library's sync.Pool missing", one(allocs(garbage("fmt.init.func1 sync.(*Pool).Get fmt.newPrinter fmt.Fprintf main.f", 4096, 1e4))),
			"main.f: " + libraryPoolMiss.advice},
		{"sync.Pool missing", one(allocs(garbage("main.init.func1 sync.(*Pool).Get main.f", 4096, 1e4))), "main.f: pool misses, objpool"},
		{"sync.Pool filling", one(allocs(garbage("main.init.func1 sync.(*Pool).Get main.f", mib, 8))), "main.f: " + tooRare.advice},
		{"sync.Pool of empty buffers missing", one(allocs(
			garbage("main.init.func1 sync.(*Pool).Get main.f", 48, 1e4),
			garbage("bytes.growSlice bytes.(*Buffer).grow bytes.(*Buffer).Write main.f", 8192, 3e4),
		)), "main.f: pool misses, objpool"},
		{"sync.Pool hitting", one(cpu(ticks("sync.(*Pool).pin sync.(*Pool).Get main.f", 200))), ""},
		{"a slow New", one(cpu(ticks("main.fill main.init.func1 sync.(*Pool).Get main.f", 200))), "main.f: pool misses, objpool"},
		{"objpool missing", one(allocs(garbage("main.init.func1 "+objpool+"Get main.f", 4096, 1e4))), "main.f: pool misses, objpool"},
		{"bufpool missing", one(allocs(garbage(basinModule+"bufpool.Get main.f", 4096, 1e4))), "main.f: pool misses, bufpool"},
		{"an encoder under bufpool", one(allocs(garbage("reflect.New encoding/json.mapEncoder.encode "+basinModule+"bufpool.EncodeJSON main.f", 512, 1e5))),
			"main.f: " + libraryAllocation.advice},

		{"append", one(cpu(ticks("runtime.memmove runtime.growslice main.f", 50))), "main.f: growing buffer, bufpool"},
		{"make", one(cpu(ticks("runtime.mallocgc runtime.makeslice main.f", 50))), "main.f: slice, bufpool"},
		{"make of one size", one(cpu(ticks("runtime.mallocgc runtime.makeslice main.f", 50)), allocs(garbage("main.f", 4096, 1e4))),
			"main.f: fixed-size object, bufpool"},
		{"concatenation", one(cpu(ticks("runtime.mallocgc runtime.rawstring runtime.concatstrings main.f", 50)), allocs(garbage("main.f", 4096, 1e4))),
			"main.f: " + immutableString.advice},
		{"a go statement and its closure", one(cpu(ticks(newObject+"runtime.malg runtime.newproc main.f", 50), ticks(newObject+"main.f", 20))),
			"main.f: goroutine starts, workpool"},
		{"WaitGroup.Go", one(allocs(garbage("sync.(*WaitGroup).Go main.f", 24, 1e6))), "main.f: goroutine starts, workpool"},
		{"many live goroutines", one(allocs(garbage("runtime.malg runtime.newproc1 runtime.systemstack", 480, 1e5))),
			"runtime.newproc1: goroutine starts, workpool"},
		{"stack growth, cut off in some samples", one(cpu(
			ticks(growStack+"main.walk main.walk main.task sync.(*WaitGroup).Go.func1", 20),
			ticks(growStack+strings.Repeat("main.walk ", 61), 50),
		)), "main.task: stack growth, workpool"},
		{"stack growth in a server's goroutine", one(cpu(ticks(growStack+"main.handle net/http.(*conn).serve", 50))),
			"net/http.(*conn).serve: " + libraryAllocation.advice},
		{"preemption", one(cpu(ticks("runtime.gopreempt_m runtime.newstack main.f", 50))), ""},
		{"dialling", one(cpu(ticks("syscall.connect net.(*Dialer).DialContext net.Dial main.f", 50))), "main.f: new connections, connpool"},
		{"two samples", one(cpu(ticks(newObject+"main.f", 2))), ""},
		{"many bytes but little time", one(cpu(ticks(newObject+"main.f", 1), ticks("main.sum", 500)), allocs(garbage("main.f", 4096, 1e4))),
			"main.f: it costs under 2% of the CPU"},
	} {
		if got := summary(Analyze(c.profiles, nil)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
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
		{"app/store.load app/api.get main.main", "app/api/...", "app/api.get"},
		{"app/storefront.load app/store.load", "app/store", "app/store.load"},
		{"x.io/z.f=/mod/x.io/z@v1.0.0/z.go x.io/app.g main.main", "", "x.io/app.g"},
		{"x.io/z.f=/app/vendor/x.io/z/z.go main.main", "", "main.main"},
		{"x.io/z.f=x.io/z@v1.0.0/z.go x.io/app.g=x.io/app@v2.0.0/g.go main.main=x.io/app@v2.0.0/cmd/main.go", "", "x.io/app.g"},
		{"slices.Clone[go.shape.[]x.io/app.T] main.f", "", "main.f"},
		{"main.(*Set[go.shape.[]x.io/app.T]).Add", "", "main.(*Set[...]).Add"},
		{"bytes.Clone go/parser.parse go/parser_test.BenchmarkParse=/go/parser_test.go", "", "go/parser.parse"},
		{labScenarios + ".f=basin@v1.0.0/s.go " + basinModule + "lab/internal/loop.run sync.(*WaitGroup).Go.func1", "", labScenarios + ".f"},
		{"main.\x1b[2Jf", "", "main.\uFFFD[2Jf"},
	} {
		r := Analyze([]*Profile{allocs(garbage(c.stack, 4096, 1e4))}, strings.Fields(c.own))
		if len(r.Findings) != 1 || r.Findings[0].Function != c.want {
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
