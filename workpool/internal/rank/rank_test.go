package rank

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheLeastKeyIsOnTop(t *testing.T) {
	var (
		h     Heap[int]
		nodes [50]Node[int]
	)
	keys := make(map[int]int64)
	r := rand.New(rand.NewPCG(1, 2))
	for step := range 20_000 {
		v := r.IntN(len(nodes))
		if r.IntN(500) < step%500 {
			h.Remove(&nodes[v])
			delete(keys, v)
		} else {
			keys[v] = r.Int64N(40) - 20
			h.Put(&nodes[v], v, keys[v])
		}

		if key, in := keys[v]; nodes[v].Ranked() != in || in && nodes[v].Key() != key {
			t.Fatalf("step %d: %d has the node %+v, with keys %v", step, v, nodes[v], keys)
		}
		if got := slices.Sorted(h.All()); !slices.Equal(got, slices.Sorted(maps.Keys(keys))) {
			t.Fatalf("step %d: it holds %v, want %v", step, got, keys)
		}
		if len(keys) > 0 && r.IntN(8) == 0 && keys[h.Top()] != slices.Min(slices.Collect(maps.Values(keys))) {
			t.Fatalf("step %d: %d is on top of %v", step, h.Top(), keys)
		}
	}
}
