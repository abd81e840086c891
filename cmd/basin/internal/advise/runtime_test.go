package advise

import (
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/pprof/profile"
)

// These tests profile real code, so they fail if the runtime or the standard
// library renames a function that the package looks for.

type page [32 << 10]byte

var (
	pageSink  *page
	halfSink  *[16 << 10]byte
	keySink   []int
	sliceSink []byte
	neverPut  = sync.Pool{New: func() any { return new(page) }}
)

func makePage() { pageSink = new(page) }

func missPool() { pageSink = neverPut.Get().(*page) } //basin:ignore a pool that always misses

func growSlice() {
	sliceSink = nil
	for range 16 {
		sliceSink = append(sliceSink, pageSink[:512]...)
	}
}

var table = maps.Collect(slices.All(make([]bool, 1000)))

func sortKeys() { keySink = slices.Sorted(maps.Keys(table)) }

//go:noinline
func box[T any](sink **T) { *sink = new(T) }

func compress() { must(gzip.NewWriter(io.Discard).Write(sliceSink)) }

func startGoroutines() {
	var wg sync.WaitGroup
	for range 1000 {
		wg.Go(func() {})
	}
	wg.Wait()
}

func growStacks() {
	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() { descend(40) })
	}
	wg.Wait()
}

//go:noinline
func descend(depth int) byte {
	var frame [4096]byte
	if depth > 0 {
		frame[depth] = descend(depth - 1)
	}
	return frame[depth/2]
}

func found(r *Report, function string, kind Kind) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool {
		return strings.Contains(f.Function, "advise."+function) && f.Kind == kind && strings.HasSuffix(f.File, "runtime_test.go")
	})
}

func allocsSoFar(t *testing.T) *profile.Profile {
	runtime.GC()
	var buf bytes.Buffer
	if err := pprof.Lookup("allocs").WriteTo(&buf, 0); err != nil {
		t.Fatal(err)
	}
	return must(Read(&buf)).Profile
}

func TestRealAllocsProfile(t *testing.T) {
	before := allocsSoFar(t)
	before.Scale(-1)
	for i := range 3000 {
		makePage()
		missPool()
		growSlice()
		sortKeys()
		box(&pageSink)
		box(&halfSink)
		if i%25 == 0 {
			compress()
		}
	}
	since := must(profile.Merge([]*profile.Profile{before, allocsSoFar(t)}))
	r := Analyze([]*Profile{must(identify(since))}, nil)
	for function, kind := range map[string]Kind{"makePage": Object, "missPool": PoolMiss, "growSlice": Buffer, "compress": Object, "sortKeys": Buffer, "box": Object} {
		if !found(r, function, kind) {
			t.Errorf("%s is not reported as %s in: %s", function, kind, summary(r))
		}
	}
}

func TestRealCPUProfile(t *testing.T) {
	if testing.Short() {
		t.Skip("needs CPU samples")
	}
	for _, c := range []struct {
		function string
		work     func()
		kind     Kind
	}{
		{"makePage", makePage, Object},
		{"startGoroutines", startGoroutines, Goroutine},
		{"growStacks", growStacks, StackGrowth},
	} {
		// Go by the CPU that was sampled, not by the clock, to suit a busy machine.
		var profiles []*Profile
		for r := Analyze(nil, nil); !found(r, c.function, c.kind); r = Analyze(profiles, nil) {
			if r.CPU != nil && r.CPU.Seconds > 20 || len(profiles) > 1000 {
				t.Fatalf("%s is not reported as %s in: %s", c.function, c.kind, summary(r))
			}
			var buf bytes.Buffer
			if err := pprof.StartCPUProfile(&buf); err != nil {
				t.Skip(err)
			}
			for start := time.Now(); time.Since(start) < 200*time.Millisecond; {
				c.work()
			}
			pprof.StopCPUProfile()
			profiles = append(profiles, must(Read(&buf)))
		}
	}
}
