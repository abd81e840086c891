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
