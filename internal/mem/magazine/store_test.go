package magazine

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/basin/basin/internal/mem/aftergc"
)

// A rig is a store of one bin, aged by a clock of the test's own.
type rig struct {
	*Store[int]
	bin Bin[int]
	now time.Time
}

func newRig(budget int) *rig {
	r := &rig{Store: NewStore(Config[int]{Budget: budget, Timeout: time.Minute}), now: time.Unix(1, 0)}
	r.bin.Cost, r.bin.Depth = 1, MaxDepth
	r.ageing = true // so that no real collection ages it
	r.collect(0)
	return r
}

// collect reports a collection after d, and returns the number of idle items.
func (r *rig) collect(d time.Duration) int {
	r.now = r.now.Add(d)
	r.age(aftergc.Cycle{Now: r.now})
	r.ageing = true
	return r.Stats().Idle
}

// use takes n items at once, then puts them back.
func (r *rig) use(n int) {
	for range n {
		r.Get(&r.bin)
	}
	for range n {
		r.Put(&r.bin, 0)
	}
}

func TestItemsGoByTimeNotByCollections(t *testing.T) {
	r := newRig(0)
	r.use(100)
	for range 119 {
		if idle := r.collect(time.Second); idle != 100 {
			t.Fatalf("%d idle at %v", idle, r.now.Unix())
		}
	}
	if idle := r.collect(time.Second); idle != 0 || r.bin.Caches.Load() != nil {
		t.Errorf("after two timeouts, %d are idle and the caches are %p", idle, r.bin.Caches.Load())
	}
}

func TestExactlyThePeakOfDemandIsKept(t *testing.T) {
	r := newRig(0)
	rng := rand.New(rand.NewPCG(1, 1))
	r.use(2000)
	r.collect(time.Minute)
	for _, peak := range []int{1500, 700, 700, 3, 40, 1, 0} {
		for range 10 {
			r.use(rng.IntN(peak + 1))
		}
		r.use(peak)
		if idle := r.collect(time.Minute); idle != peak {
			t.Errorf("%d kept after a peak of %d", idle, peak)
		}
	}
}

// putElsewhere puts x as the owner of a processor that no goroutine runs on.
func (r *rig) putElsewhere(x int) {
	const id = 300
	if caches := r.bin.all(); id < len(caches) && (caches[id].PushFront(x) || caches[id].PushStack(x)) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.payLocked(1) {
		c := r.claimLocked(&r.bin, id)
		r.bin.depot.items = append(r.bin.depot.items, x)
		r.fillLocked(&r.bin, c, 1)
	}
}

func TestItemInAnotherCacheIsUsedBeforeAnOldOne(t *testing.T) {
	r := newRig(0)
	r.use(100)
	r.collect(time.Minute)
	r.putElsewhere(7)
	if x, _ := r.Get(&r.bin); x != 7 {
		t.Errorf("got %d, want 7", x)
	}
}

func TestPipelineEarnsAFewSparesUnlessTheBudgetIsTight(t *testing.T) {
	for _, c := range []struct{ budget, rounds, fewest, most int }{
		{0, stealsPerSpare, 1, 1},
		{0, 4 * stealsPerSpare, 2, 20},
		{1, 4 * stealsPerSpare, 1, 1},
	} {
		r := newRig(c.budget)
		for range c.rounds {
			if _, ok := r.Get(&r.bin); !ok {
				r.Miss()
			}
			r.putElsewhere(0)
		}
		if s := r.Stats(); s.Misses != uint64(s.Idle) || s.Idle < c.fewest || s.Idle > c.most {
			t.Errorf("%+v: %+v", c, s)
		}
	}
}

func TestTouchCountsAsDemand(t *testing.T) {
	r := newRig(0)
	r.use(100)
	r.collect(time.Minute)
	if n := r.Touch(&r.bin, 30); n != 30 {
		t.Errorf("touched %d, want 30", n)
	}
	if idle := r.collect(time.Minute); idle != 30 {
		t.Errorf("%d kept, want 30", idle)
	}
}

func TestRoomForItemsThatNeverCameBackIsLetGo(t *testing.T) {
	r := newRig(0)
	r.use(100_000)
	for range 99_999 {
		r.Get(&r.bin)
	}
	for range 3 {
		r.use(1)
		r.collect(time.Minute)
	}
	if room := cap(r.bin.depot.items); room > 1000 {
		t.Errorf("one item has room for %d", room)
	}
}
