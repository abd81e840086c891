package ring

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func open() *Queue[int] {
	q := new(Queue[int])
	q.SetGate(math.MaxUint64)
	return q
}

func TestPopStopsAtTheGate(t *testing.T) {
	var q Queue[int]
	for i := range 5 {
		q.Push(i, 0)
	}
	q.SetGate(2)
	for i := range 4 {
		if _, _, ok := q.Pop(); ok != (i < 2) {
			t.Errorf("Pop %d reported %v", i, ok)
		}
	}
	for i := range 3 {
		if v, _, ok := q.PopBefore(4); ok != (i < 2) || ok && v != 2+i {
			t.Errorf("PopBefore %d = %d, %v", i, v, ok)
		}
	}
}

func TestQueueIsFIFOAsItGrowsAndShrinks(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	q := open()
	var pushed, popped int
	for range 500 {
		for range r.IntN(70) {
			q.Push(pushed, time.Duration(pushed))
			pushed++
		}
		for range r.IntN(90) {
			pos, front, _ := q.Front()
			v, at, ok := q.Pop()
			if ok != (popped < pushed) || ok && (v != popped || int(at) != v || int(pos) != v || front != at) {
				t.Fatalf("Pop = %d, %v, after %d pushes and %d pops", v, ok, pushed, popped)
			}
			popped = min(popped+1, pushed)
		}
		n := pushed - popped
		if q.Below(n) || !q.Below(n+1) || q.Len() != n {
			t.Fatalf("Len = %d, want %d", q.Len(), n)
		}
		if q.Shrink(); (q.Cap() == 0) != (n == 0) {
			t.Fatalf("Cap = %d after Shrink with %d values", q.Cap(), n)
		}
	}
}

func TestQueueCanBePoppedAtBothEnds(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		var q Queue[int]
		var want []int
		pushed := 0
		for range 100 {
			for range r.IntN(80) {
				q.Push(pushed, time.Duration(pushed))
				want = append(want, pushed)
				pushed++
			}
			for range min(r.IntN(90), len(want)) {
				i, pop := len(want)-1, q.PopBack
				if r.IntN(4) == 0 {
					i, pop = 0, func() (int, time.Duration, bool) { return q.PopBefore(q.Tail()) }
				}
				if v, at, ok := pop(); !ok || v != want[i] || int(at) != v {
					t.Fatalf("seed %d: popped %d, %v, want %d", seed, v, ok, want[i])
				}
				want = slices.Delete(want, i, i+1)
			}
			if len(want) == 0 {
				if v, _, ok := q.PopBack(); ok {
					t.Fatalf("seed %d: popped %d from an empty queue", seed, v)
				}
			}
			_, front, ok := q.Front()
			if q.Len() != len(want) || ok != (len(want) > 0) || ok && int(front) != want[0] {
				t.Fatalf("seed %d: Len = %d and Front = %d, with %v", seed, q.Len(), front, want)
			}
			q.Shrink()
		}
	}
}

func TestSteadyUseDoesNotGrow(t *testing.T) {
	q := open()
	for i := range 10_000 {
		if q.Push(i, 0); i >= 10 {
			q.Pop()
		}
	}
	if q.Cap() != firstSize {
		t.Errorf("Cap = %d, want %d", q.Cap(), firstSize)
	}
}

func TestEachValueReachesOneConsumer(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	var (
		q    = open()
		seen [50_000]int
		done atomic.Bool
		wg   sync.WaitGroup
	)
	for range 4 {
		wg.Go(func() {
			for last := -1; ; {
				finished := done.Load()
				switch v, _, ok := q.Pop(); {
				case ok && v <= last:
					t.Errorf("got %d after %d", v, last)
				case ok:
					seen[v]++
					last = v
				case finished:
					return
				default:
					runtime.Gosched()
				}
			}
		})
	}
	for i := range seen {
		if q.Push(i, 0); i%100 == 0 {
			runtime.Gosched()
			q.Shrink()
		}
	}
	done.Store(true)
	wg.Wait()
	for v, n := range seen {
		if n != 1 {
			t.Fatalf("%d was popped %d times", v, n)
		}
	}
}
