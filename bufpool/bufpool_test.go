package bufpool_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/internal/testutil/memtest"
)

// use takes count slices of size bytes at once, then puts them back.
func use(p *bufpool.Pool, count, size int) {
	held := make([][]byte, count)
	for i := range held {
		held[i] = p.Get(size)
	}
	for _, b := range held {
		p.Put(b)
	}
}

func wantStats(t *testing.T, p *bufpool.Pool, want bufpool.Stats) {
	t.Helper()
	if got := p.Stats(); got != want {
		t.Errorf("Stats = %+v, want %+v", got, want)
	}
}

func wantAllReturned(t *testing.T, p *bufpool.Pool) {
	t.Helper()
	if s := p.Stats(); s.Gets != s.Puts {
		t.Errorf("%d Gets but %d Puts", s.Gets, s.Puts)
	}
}

func TestGetHasTheLengthAndLittleMore(t *testing.T) {
	var p bufpool.Pool
	for n := 0; n < 200_000; n += 1 + n/50 {
		b := p.Get(n)
		if len(b) != n || cap(b) > n+n/4+64 {
			t.Fatalf("Get(%d) has len %d and cap %d", n, len(b), cap(b))
		}
		p.Put(b)
		again := p.Get(n)
		if &again[:1][0] != &b[:1][0] {
			t.Fatalf("Get(%d) did not reuse the slice just put", n)
		}
		p.Put(again)
	}
	wantAllReturned(t, &p)
}

func TestPutFilesAnySliceByCapacity(t *testing.T) {
	for name, c := range map[string]struct {
		slice []byte
		kept  int
	}{
		"nil":       {nil, 0},
		"empty":     {[]byte{}, 0},
		"tiny":      {make([]byte, 63), 0},
		"foreign":   {make([]byte, 5, 5000), 4096},
		"grown":     {append(make([]byte, 64), 1), 128},
		"cut front": {make([]byte, 4096)[1:], 3584},
		"cut back":  {make([]byte, 4096)[:0:100], 64},
		"MaxSize":   {make([]byte, 9000), 9000},
		"too large": {make([]byte, 1, 9001), 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := bufpool.Pool{MaxSize: 9000}
			p.Put(c.slice)
			if c.kept == 0 {
				wantStats(t, &p, bufpool.Stats{Puts: 1, Dropped: 1})
				return
			}
			wantStats(t, &p, bufpool.Stats{Puts: 1, Idle: 1, RetainedBytes: c.kept})
			if b := p.Get(c.kept); &b[0] != &c.slice[:1][0] || cap(b) != c.kept {
				t.Errorf("Get(%d) returned another slice, or cap %d", c.kept, cap(b))
			}
		})
	}
}

func TestMaxSizeIsPooledAndMoreIsAllocated(t *testing.T) {
	for _, size := range []int{1, 64, 100, 4096, 5000} {
		p := bufpool.Pool{MaxSize: size}
		use(&p, 1, size)
		use(&p, 1, size)
		use(&p, 1, size+1)
		wantStats(t, &p, bufpool.Stats{Gets: 3, Misses: 2, Puts: 3, Dropped: 1, Idle: 1, RetainedBytes: size})
	}
	p := bufpool.Pool{MaxSize: math.MaxInt, MaxRetained: math.MaxInt}
	use(&p, 1, 100)
	wantStats(t, &p, bufpool.Stats{Gets: 1, Misses: 1, Puts: 1, Idle: 1, RetainedBytes: 128})
}

func TestBudgetIsSharedFilledAndNotExceeded(t *testing.T) {
	p := bufpool.Pool{MaxRetained: 10 << 10}
	use(&p, 20, 1024)
	wantStats(t, &p, bufpool.Stats{Gets: 20, Misses: 20, Puts: 20, Dropped: 10, Idle: 10, RetainedBytes: 10 << 10})
	for range 10 {
		p.Get(1024) // leaves empty slots in a cache, which another class can claim
	}
	use(&p, 6, 2048)
	wantStats(t, &p, bufpool.Stats{Gets: 36, Misses: 26, Puts: 26, Dropped: 11, Idle: 5, RetainedBytes: 10 << 10})
	p.Clear()
	wantStats(t, &p, bufpool.Stats{Gets: 36, Misses: 26, Puts: 26, Dropped: 11})
}

func TestZeroHidesEveryEarlierByte(t *testing.T) {
	p := bufpool.Pool{Zero: true}
	for _, size := range []int{1024, 1100} {
		p.Put(bytes.Repeat([]byte{1}, size)[:1])
		b := p.GetDirty(1000)
		if bytes.Count(b[:cap(b)], []byte{0}) != 1024 {
			t.Errorf("a slice of %d came back unwiped", size)
		}
	}
	wantStats(t, &p, bufpool.Stats{Gets: 2, Puts: 2})
}

func TestMistakesPanicClearly(t *testing.T) {
	memtest.Panics(t, func() { bufpool.Get(-1) }, "negative size: -1")
	memtest.Panics(t, func() { bufpool.Get(math.MinInt) }, "negative size")
	memtest.Panics(t, func() { bufpool.Default().Fixed(-1) }, "negative size: -1")
	for want, p := range map[string]*bufpool.Pool{
		"MaxSize":     {MaxSize: -1},
		"MaxRetained": {MaxRetained: -1},
		"IdleTimeout": {IdleTimeout: -1},
		"nil pointer": nil,
	} {
		memtest.Panics(t, func() { p.Get(1) }, want)
		memtest.Panics(t, func() { p.Put(nil) }, want)
	}
}

func TestWarmPoolDoesNotAllocate(t *testing.T) {
	fixed, pointers := bufpool.Default().Fixed(100), bufpool.Default().Pointers()
	memtest.NoAllocs(t, func() {
		bufpool.Put(bufpool.Get(0))
		bufpool.Put(bufpool.Get(4000))
		bufpool.Put(bufpool.Get(16 << 20))
		fixed.Put(fixed.Get())
		pointers.Put(pointers.Get(100))
	})
}

// golang/go#23199
func TestHugeBuffersGoWhileSmallTrafficContinues(t *testing.T) {
	p := bufpool.Pool{IdleTimeout: 5 * time.Millisecond}
	use(&p, 4, 4<<20)
	huge := p.Get(4 << 20)
	gone := weak.Make(&huge[0])
	p.Put(huge)
	memtest.CollectUntil(t, "only small buffers are left", func() bool {
		use(&p, 2, 1024)
		return p.Stats().RetainedBytes == 2048 && gone.Value() == nil
	})
}

func TestIdleProcessIsRidOfItsSlicesAtTheFirstCollection(t *testing.T) {
	p := bufpool.Pool{IdleTimeout: 20 * time.Millisecond}
	use(&p, 10, 1<<20)
	for range rounds(3000) { // enough to earn a private cache
		p.Put(p.GetDirty(64 << 10))
	}
	b := p.GetDirty(64 << 10)
	last := weak.Make(&b[0])
	p.Put(b)
	memtest.WaitUntil(t, "nothing is retained", func() bool { return p.Stats().RetainedBytes == 0 })
	if runtime.GC(); last.Value() != nil {
		t.Error("a slice outlived the collection")
	}
	runtime.KeepAlive(&p)
}

func TestUnreachablePoolIsCollected(t *testing.T) {
	p := &bufpool.Pool{IdleTimeout: time.Hour}
	b := p.Get(1024)
	gone := weak.Make(&b[0])
	p.Put(b)
	memtest.CollectUntil(t, "its buffer is collected", func() bool { return gone.Value() == nil })
}

// resty#745
func TestSecondPutNamesTheFirst(t *testing.T) {
	memtest.NeedChecked(t)
	b := bufpool.Get(1000)
	site := memtest.NextLine()
	bufpool.Put(b)
	for _, again := range [][]byte{b, b[:0], b[10:], b[:100:100]} {
		memtest.Panics(t, func() { bufpool.Put(again) }, "bufpool: second Put", site)
	}
}

func TestWriteToAnIdleBufferFailsTheNextGet(t *testing.T) {
	memtest.NeedChecked(t)
	for at, want := range map[int]string{0: "byte 0 ", 1023: "byte 1023 "} {
		p := bufpool.Pool{Zero: at == 0}
		b := p.Get(1024)
		site := memtest.NextLine()
		p.Put(b)
		b[at] = 0 //basin:ignore on purpose
		memtest.Panics(t, func() { p.Get(1000) }, want, site)
	}
}

func TestSliceThatLeftThePoolMayBePutAgain(t *testing.T) {
	p := bufpool.Pool{MaxSize: 2048, MaxRetained: 1024}
	for _, size := range []int{10, 1100, 2048, 3000} {
		b := make([]byte, size)
		p.Put(b)
		p.Clear()
		p.Put(b) //basin:ignore on purpose
		p.Clear()
	}
	wantStats(t, &p, bufpool.Stats{Puts: 8, Dropped: 6})
}

func TestSlicesHaveOneOwnerAndStayWithinBudget(t *testing.T) {
	steps := 5000
	if checkmode.Enabled || testing.Short() {
		steps = 500
	}
	zero := false
	memtest.Stress(t, func(t *testing.T) {
		zero = !zero
		p := bufpool.Pool{MaxSize: 3000, MaxRetained: 40_000, IdleTimeout: time.Nanosecond, Zero: zero}
		var gets atomic.Uint64
		var wg sync.WaitGroup
		for seed := range byte(16) {
			wg.Go(func() {
				rng := rand.New(rand.NewPCG(uint64(seed), 1))
				var held [][]byte
				release := func() {
					for _, b := range held {
						if bytes.Count(b, []byte{seed + 1}) != len(b) {
							t.Error("a slice has two owners")
						}
						p.Put(b[rng.IntN(2):])
					}
					held = held[:0]
				}
				defer release()
				for step := range steps {
					switch n := rng.IntN(200); {
					case seed == 0 && step%(steps/3) == 0:
						runtime.GC()
					case n == 0:
						p.Clear()
					case n < 30:
						release()
						if s := p.Stats(); s.RetainedBytes > p.MaxRetained {
							t.Errorf("over budget: %+v", s)
						}
					default:
						get, dirty := p.Get, n%2 == 0
						if dirty {
							get = p.GetDirty
						}
						b := get(32 << rng.IntN(8))
						gets.Add(1)
						if (zero || !dirty) && bytes.Count(b[:cap(b)], []byte{0}) != cap(b) {
							t.Error("a slice was not wiped")
						}
						copy(b, bytes.Repeat([]byte{seed + 1}, len(b)))
						held = append(held, b)
					}
				}
			})
		}
		wg.Wait()
		if s := p.Stats(); s.Gets != gets.Load() || s.Puts != s.Gets {
			t.Errorf("%+v after %d pairs", s, gets.Load())
		}
	})
}

func TestWriteToAnIdleBufferFailsAGetOfAnother(t *testing.T) {
	memtest.NeedChecked(t)
	for _, size := range []int{1024, 1 << 20} {
		for name, get := range map[string]func(*bufpool.Pool){
			"same class":  func(p *bufpool.Pool) { p.Put(p.Get(size)) },
			"other class": func(p *bufpool.Pool) { p.Put(p.Get(1)) },
			"Buffer":      func(p *bufpool.Pool) { b := p.Buffer(); b.Grow(2 << 20); b.Release() },
		} {
			t.Run(fmt.Sprint(size, " ", name), func(t *testing.T) {
				p := bufpool.Pool{MaxSize: 1 << 20}
				before, b, after := p.Get(size), p.Get(size), p.Get(size)
				p.Put(before)
				site := memtest.NextLine()
				p.Put(b)
				p.Put(after)
				b[7] = 0 //basin:ignore on purpose
				memtest.Panics(t, func() { get(&p) }, "byte 7 ", site)
				use(&p, 3, size) // one write is reported once
				wantAllReturned(t, &p)
			})
		}
	}
}

func TestWriteToALongIdleBufferFailsItsReuse(t *testing.T) {
	memtest.NeedChecked(t)
	var p bufpool.Pool
	b := p.Get(1024)
	site := memtest.NextLine()
	p.Put(b)
	use(&p, 1000, 64)
	b[7] = 0 //basin:ignore on purpose
	memtest.Panics(t, func() { p.Get(1024) }, "byte 7 ", site)
}
