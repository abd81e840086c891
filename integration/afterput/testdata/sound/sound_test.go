// Nothing here misuses a pool, though much of it comes close.
package sound

import (
	"bufio"
	"bytes"
	"io"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/objpool"
)

func poolOf[T any]() *sync.Pool { return &sync.Pool{New: func() any { return new(T) }} }

type reader struct {
	buf []byte
	out *bytes.Buffer
}

func TestCallersMemoryStaysTheCallers(t *testing.T) {
	pool := poolOf[reader]()
	input, out := []byte("hello"), new(bytes.Buffer)
	for range 100 {
		r := pool.Get().(*reader)
		r.buf, r.out = input, out
		r.out.Write(r.buf)
		pool.Put(r)
		input[0]++
		out.Reset()
	}

	readers := poolOf[bytes.Reader]()
	r := readers.Get().(*bytes.Reader)
	r.Reset(input)
	readers.Put(r)
	input[0]++

	w := bufio.NewWriter(out)
	new(sync.Pool).Put(w)
	out.WriteByte(1)
}

type parser struct{ result, arena []int }

func TestResultsAreHandedOver(t *testing.T) {
	pool := poolOf[parser]()
	for i := range 100 {
		p := pool.Get().(*parser)
		p.result = nil
		p.result = append(p.result, i)
		if cap(p.arena) < len(p.arena)+1 {
			p.arena = make([]int, 0, 8)
		}
		p.arena = append(p.arena, i)
		result, piece := p.result, p.arena[len(p.arena)-1:]
		pool.Put(p)
		result[0] += piece[0]
	}
}

type guarded struct {
	mu         sync.Mutex
	generation int
	uses       atomic.Int64
}

type counted struct{ generation int64 }

//basin:ignore its users share it on purpose
type shard struct{ id int }

func TestSharedFieldsMayBeTouched(t *testing.T) {
	var pool sync.Pool
	g, c, s := new(guarded), new(counted), new(shard)
	pool.Put(g)
	pool.Put(c)
	pool.Put(s)
	g.mu.Lock()
	g.uses.Add(int64(g.generation+s.id) + atomic.LoadInt64(&c.generation))
	g.mu.Unlock()
}

func TestPiecesOfOneArray(t *testing.T) {
	var pool sync.Pool
	array := make([]byte, 256)
	piece := array[:64]
	pool.Put(&piece)
	array[64] = 1
}

func TestSpareHolders(t *testing.T) {
	full, spare := sync.Pool{New: func() any { b := make([]byte, 8); return &b }}, sync.Pool{}
	holder := full.Get().(*[]byte)
	b := *holder
	spare.Put(holder)
	b[0] = 1
}

func TestValuesAreReusedAcrossGoroutinesAndBubbles(t *testing.T) {
	buffers, objects := poolOf[bytes.Buffer](), objpool.Of[bytes.Buffer]()
	work := func() {
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				for i := range 500 {
					a, b, c := buffers.Get().(*bytes.Buffer), objects.Get(), bufpool.Get(10*i)
					a.Reset()
					a.Write(c)
					_, _ = io.Copy(b, a)
					buffers.Put(a)
					objects.Put(b)
					bufpool.Put(c)
				}
			})
		}
		wg.Wait()
	}
	work()
	synctest.Test(t, func(*testing.T) { work() })
}

func TestZeroStillZeroes(t *testing.T) {
	pool := bufpool.Pool{Zero: true}
	for range 100 {
		b := pool.Get(64)
		if b[0] != 0 {
			t.Fatal("a slice is not zeroed")
		}
		b[0] = 1
		pool.Put(b)
	}
}

func TestFinalizerReadsADroppedValue(t *testing.T) {
	done := make(chan int, 1)
	b := new(bytes.Buffer)
	runtime.SetFinalizer(b, func(b *bytes.Buffer) { done <- b.Len() })
	new(sync.Pool).Put(b)
	for len(done) == 0 {
		runtime.GC()
	}
}

func TestNoGoroutineOrAllocationIsAdded(t *testing.T) {
	pool := poolOf[bytes.Buffer]()
	before := runtime.NumGoroutine()
	// Under the race detector, a pool drops one value in four by itself.
	if n := testing.AllocsPerRun(20, func() { pool.Put(pool.Get()) }); n != 0 {
		t.Errorf("a Get and a Put allocate %v times", n)
	}
	if runtime.NumGoroutine() > before {
		t.Error("a goroutine was started")
	}
}

func TestStockedPoolGivesItsValues(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	for _, pool := range []*sync.Pool{{}, poolOf[int]()} {
		for range 200 {
			pool.Put(new(1))
		}
		for range 10 {
			n := pool.Get().(*int)
			if *n != 1 {
				t.Fatal("Get made a new value")
			}
			pool.Put(n)
		}
	}
}
