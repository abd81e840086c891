package fifo

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/basin/basin/internal/base/list"
)

func TestAQueueAgreesWithASlice(t *testing.T) {
	var (
		q      Queue[int]
		spares list.Spares[Chunk[int]]
		places []Place[int]
		values []int
	)
	r := rand.New(rand.NewPCG(1, 2))
	for step := 1; step <= 20_000; step++ {
		if growing := step/200%2 == 0; len(values) == 0 || r.IntN(3) > 0 == growing {
			p := q.Push(&spares)
			if *p.Value() != 0 {
				t.Fatalf("step %d: a new value is %d", step, *p.Value())
			}
			*p.Value() = step
			places, values = append(places, p), append(values, step)
		} else if r.IntN(20) == 0 {
			n := r.IntN(len(values) + 1)
			q.Discard(n, &spares)
			places, values = places[n:], values[n:]
		} else {
			i := []int{0, len(values) - 1, r.IntN(len(values))}[r.IntN(3)]
			q.Remove(places[i], &spares)
			places, values = slices.Delete(places, i, i+1), slices.Delete(values, i, i+1)
		}

		var got []int
		for p := range q.All() {
			got = append(got, *p.Value())
		}
		if q.Len() != len(values) || !slices.Equal(got, values) {
			t.Fatalf("step %d: it has %d values, %v, want %v", step, q.Len(), got, values)
		}
		if len(values) == 0 && q != (Queue[int]{}) {
			t.Fatalf("step %d: an empty queue holds a chunk", step)
		}
		if len(values) > 0 && (q.Front() != places[0] || q.Back() != places[len(places)-1]) {
			t.Fatalf("step %d: its ends are %d and %d, of %v", step, *q.Front().Value(), *q.Back().Value(), values)
		}
	}
}

func TestALeaseAndItsEndAgreeOnWhatWasTaken(t *testing.T) {
	var l Lease[int]
	for round, last := 0, 0; round < 2000; round++ {
		n := 1
		for l.Add(n) {
			n++
		}
		if want := min(minLease+2*last, maxLease); n != want {
			t.Fatalf("after one of which %d were used, a lease has %d values, want %d", last, n, want)
		}
		take := func(most, taken int) int {
			for ; taken < most; taken++ {
				v, ok := l.Next()
				if !ok {
					break
				}
				if v != taken+1 {
					t.Errorf("value %d is %d", taken+1, v)
				}
			}
			return taken
		}
		early, ended := take(round%100, 0), make(chan int)
		go func() { ended <- l.End() }()
		taken := take(n+1, early)
		if last = <-ended; last != taken {
			t.Fatalf("End says that %d were taken, but %d were", last, taken)
		}
		if _, ok := l.Next(); ok {
			t.Fatal("Next took a value after End")
		}
		l.Clear()
	}
}

func TestNothingIsTakenFromALeaseThatHasEnded(t *testing.T) {
	var l Lease[int]
	l.Add(1)
	l.Add(2)
	l.Next()
	used := l.End()
	if v, ok := l.Next(); used != 1 || ok {
		t.Errorf("End = %d, and then Next = %d, %t", used, v, ok)
	}
}
