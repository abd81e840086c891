package goroutine

import (
	"math/rand/v2"
	"sync"
	"testing"
)

func TestLiveGoroutinesHaveIDsOfTheirOwnThatSurviveStackGrowth(t *testing.T) {
	var deep func(int) ID
	deep = func(n int) ID {
		if n == 0 {
			return Current()
		}
		return deep(n - 1)
	}
	const n = 100
	var seen sync.Map
	var started, ended sync.WaitGroup
	started.Add(n)
	for range n {
		ended.Go(func() {
			id := Current()
			if _, taken := seen.LoadOrStore(id, true); taken || deep(1000) != id {
				t.Errorf("ID %d is shared, or has changed", id)
			}
			started.Done()
			started.Wait()
		})
	}
	ended.Wait()
}

func TestTableAgreesWithAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var table Table[int]
	model := map[ID]*Entry[int]{}
	for step := range 40_000 {
		id, growing := ID(r.IntN(2000)*64), step < 10_000
		switch e := table.Find(id); {
		case e != model[id]:
			t.Fatalf("step %d: found %p, want %p", step, e, model[id])
		case e == nil && growing:
			model[id] = new(Entry[int])
			table.Add(model[id], id)
		case e != nil && (!growing || r.IntN(4) == 0):
			table.Remove(e)
			delete(model, id)
		}
	}
	if len(table.buckets) > 256 {
		t.Errorf("%d buckets are left for %d entries", len(table.buckets), table.len)
	}
}
