package list

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestListAgreesWithASlice(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var (
		l     List[int]
		nodes [9]Node[int]
		want  []int
	)
	for range 2000 {
		v := 1 + r.IntN(8)
		if i := slices.Index(want, v); i >= 0 {
			nodes[v].Remove()
			nodes[v].Remove()
			want = slices.Delete(want, i, i+1)
		} else if r.IntN(3) == 0 {
			l.PushFront(&nodes[v], v)
			want = slices.Insert(want, 0, v)
		} else {
			l.PushBack(&nodes[v], v)
			want = append(want, v)
		}
		var front, back int
		if len(want) > 0 {
			front, back = want[0], want[len(want)-1]
		}
		got, reversed := slices.Collect(l.All()), slices.Collect(l.Backward())
		slices.Reverse(reversed)
		if !slices.Equal(got, want) || !slices.Equal(reversed, want) || l.Len() != len(want) || l.Front() != front || l.Back() != back ||
			nodes[v].Linked() != slices.Contains(want, v) {
			t.Fatalf("list is %v (length %d, from %d to %d), want %v", got, l.Len(), l.Front(), l.Back(), want)
		}
	}
	for v := range l.All() {
		nodes[v].Remove()
	}
	if l.Len() != 0 {
		t.Errorf("%d left after removing each while ranging", l.Len())
	}
}
