package objpool_test

import (
	"bytes"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/internal/testutil/memtest"
	"github.com/basin/basin/objpool"
)

type object struct {
	id   int
	data [120]byte
}

func newObject() *object { return new(object) }

// use takes n values at once, then puts them back.
func use[T any](p *objpool.Pool[T], n int) {
	held := make([]T, n)
	for i := range held {
		held[i] = p.Get()
	}
	for _, x := range held {
		p.Put(x)
	}
}

func wantStats[T any](t *testing.T, p *objpool.Pool[T], want objpool.Stats) {
	t.Helper()
	if got := p.Stats(); got != want {
		t.Errorf("Stats = %+v, want %+v", got, want)
	}
}

func TestZeroPoolReturnsZeroThenWhatWasPut(t *testing.T) {
	var p objpool.Pool[int]
	wantStats(t, &p, objpool.Stats{})
	if got := p.Get(); got != 0 {
		t.Errorf("Get from an empty pool = %d", got)
	}
	p.Put(7)
	if got := p.Get(); got != 7 {
		t.Errorf("Get = %d, want 7", got)
	}
	p.Put(0) // zero is not nil
	wantStats(t, &p, objpool.Stats{Gets: 2, Misses: 1, Puts: 2, Idle: 1})
}

func TestKeepComesBeforeReset(t *testing.T) {
	p := objpool.Pool[*object]{
		Keep:  func(o *object) bool { return o.id == 1 },
		Reset: func(o *object) { o.id = 0 },
	}
	kept, dropped := &object{id: 1}, &object{id: 2}
	p.Put(kept)
	p.Put(dropped)
	wantStats(t, &p, objpool.Stats{Puts: 2, Dropped: 1, Idle: 1})
	if got := p.Get(); got != kept || kept.id != 0 || dropped.id != 2 {
		t.Errorf("got %p, want %p; ids are %d and %d, want 0 and 2", got, kept, kept.id, dropped.id) //basin:ignore on purpose
	}
}

func putNil[T any](t *testing.T) {
	t.Helper()
	p := objpool.Pool[T]{Reset: func(T) { t.Error("Reset was called on nil") }}
	var bare objpool.Pool[T]
	for _, p := range []*objpool.Pool[T]{&p, &bare} {
		p.Put(p.Get())
		p.Put(p.Get())
		wantStats(t, p, objpool.Stats{Gets: 2, Misses: 2, Puts: 2, Dropped: 2})
	}
}

func TestNilIsNeverKept(t *testing.T) {
	putNil[*object](t)
	putNil[[]byte](t)
	putNil[map[int]int](t)
	putNil[chan int](t)
	putNil[func()](t)
	putNil[error](t)
}

func TestMaxIdleIsFilledAndNotExceeded(t *testing.T) {
	for _, limit := range []int{1, 2, 63, 64, 65, 511, 512, 900} {
		p := objpool.Pool[*object]{New: newObject, MaxIdle: limit}
		use(&p, 1000)
		use(&p, 1000)
		n := uint64(limit)
		wantStats(t, &p, objpool.Stats{Gets: 2000, Misses: 2000 - n, Puts: 2000, Dropped: 2000 - 2*n, Idle: limit})
	}
}

func TestOfResetsOrZeroes(t *testing.T) {
	buffers := objpool.Of[bytes.Buffer]()
	b := buffers.Get()
	b.WriteString("secret")
	buffers.Put(b)
	if got := buffers.Get(); got != b || got.Len() != 0 || got.Cap() == 0 {
		t.Errorf("got %q with cap %d, want the same buffer, empty but not zeroed", got, got.Cap())
	}

	objects := objpool.Of[object]()
	o := objects.Get()
	o.id, o.data[9] = 1, 1
	objects.Put(o)
	if got := objects.Get(); got != o || *got != (object{}) {
		t.Errorf("got %+v, want the same object, zeroed", got)
	}
}

func TestPrewarmTopsUpWithinMaxIdle(t *testing.T) {
	made := 0
	p := objpool.Pool[*object]{New: func() *object { made++; return new(object) }, MaxIdle: 10}
	for _, step := range [][2]int{{-1, 0}, {4, 4}, {3, 4}, {6, 6}, {1 << 30, 10}} {
		p.Prewarm(step[0])
		wantStats(t, &p, objpool.Stats{Idle: step[1]})
	}
	use(&p, 10)
	wantStats(t, &p, objpool.Stats{Gets: 10, Puts: 10, Idle: 10})
	if made != 10 {
		t.Errorf("New was called %d times, want 10", made)
	}

	var noNew objpool.Pool[*object]
	noNew.Prewarm(3)
	wantStats(t, &noNew, objpool.Stats{})
}

func TestClearReachesEveryProcessor(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	p := objpool.Pool[*object]{New: newObject}
	var wg sync.WaitGroup
	for range 32 {
		wg.Go(func() { use(&p, 100) })
	}
	wg.Wait()
	runtime.GOMAXPROCS(1)
	want := p.Stats()
	p.Clear()
	p.Get()
	wantStats(t, &p, objpool.Stats{Gets: 3201, Misses: want.Misses + 1, Puts: 3200})
}

func TestCallbacksMayUseThePool(t *testing.T) {
	var p objpool.Pool[*object]
	reenter := func() { p.Stats(); p.Clear(); runtime.GC() }
	p.New = func() *object { reenter(); return new(object) }
	p.Keep = func(*object) bool { reenter(); return true }
	p.Reset = func(*object) { reenter() }
	p.Prewarm(1)
	use(&p, 2)
	wantStats(t, &p, objpool.Stats{Gets: 2, Misses: 1, Puts: 2, Idle: 1})
}

func TestCallbacksMayPanicOrExit(t *testing.T) {
	for _, fail := range []func(){func() { panic("callback") }, runtime.Goexit} {
		p := objpool.Pool[*object]{
			MaxIdle: 1,
			New:     func() *object { fail(); return nil },
			Reset: func(o *object) {
				if o.id != 0 {
					fail()
				}
			},
		}
		o := &object{id: 1}
		for _, call := range []func(){func() { p.Get() }, func() { p.Prewarm(1) }, func() { p.Put(o) }} {
			done := make(chan any)
			go func() {
				defer func() { done <- recover() }()
				call()
				t.Error("the callback's failure did not reach the caller")
			}()
			<-done
		}
		o.id = 0
		p.Put(o)
		wantStats(t, &p, objpool.Stats{Puts: 1, Idle: 1})
	}
}

func TestMistakesPanicWithoutKillingTheProcess(t *testing.T) {
	for want, p := range map[string]*objpool.Pool[int]{
		"MaxIdle":     {MaxIdle: -1},
		"IdleTimeout": {IdleTimeout: -time.Second},
		"nil pointer": nil,
	} {
		memtest.Panics(t, func() { p.Get() }, want)
		memtest.Panics(t, func() { p.Put(1) }, want)
	}
}

func TestWarmPoolDoesNotAllocate(t *testing.T) {
	pointers := objpool.Of[object]()
	slices := objpool.Pool[[]int]{New: func() []int { return make([]int, 8) }}
	var values objpool.Pool[object]
	var held [1200]*object
	memtest.NoAllocs(t, func() {
		slices.Put(slices.Get())
		values.Put(values.Get())
		for i := range held {
			held[i] = pointers.Get()
		}
		for _, o := range held {
			pointers.Put(o)
		}
	})
}

func TestLargeValueIsZeroedWithoutAllocating(t *testing.T) {
	p := objpool.Of[[1 << 20]byte]()
	used := p.Get()
	used[len(used)-1] = 1
	p.Put(used)
	if again := p.Get(); again != used || again[len(again)-1] != 0 {
		t.Error("the value was not zeroed and reused")
	}
	memtest.NoAllocs(t, func() { p.Put(p.Get()) })
}

func TestOnePoolServesManyBubbles(t *testing.T) {
	p := objpool.Pool[*object]{New: newObject, IdleTimeout: time.Nanosecond}
	for range 3 {
		synctest.Test(t, func(*testing.T) {
			use(&p, 100)
			runtime.GC()
			time.Sleep(time.Hour)
		})
		memtest.CollectUntil(t, "the bubble's objects age", func() bool { return p.Stats().Idle == 0 })
	}
}

func TestGetWhoseNewPanicsLeavesNothingInUse(t *testing.T) {
	p := objpool.Pool[*object]{New: func() *object { panic("no object") }}
	memtest.Panics(t, func() { p.Get() }, "no object")
	wantStats(t, &p, objpool.Stats{})
}
