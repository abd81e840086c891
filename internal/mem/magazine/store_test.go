package magazine

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unsafe"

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
	r.ticking, r.watching = true, true // so that no real timer or collection ages it
	r.collect(0)
	return r
}

// wait ends a period after d, and returns the number of idle items.
func (r *rig) wait(d time.Duration) int {
	r.now = r.now.Add(d)
	r.ageLocked(r.now, r.now.Add(-r.Timeout))
	return r.Stats().Idle
}

// collect is wait followed by a collection.
func (r *rig) collect(d time.Duration) int {
	r.wait(d)
	r.collected(aftergc.Cycle{Now: r.now})
	r.watching = true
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
	for range 60 {
		if idle := r.collect(time.Second); idle != 100 {
			t.Fatalf("%d idle at %v", idle, r.now.Unix())
		}
	}
	if idle := r.collect(time.Second); idle != 0 || r.bin.all() != nil {
		t.Errorf("after the timeout, %d are idle and the caches are %p", idle, r.bin.all())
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

// The model is a list of the most items in use at once in each period.
func TestWhatIsKeptIsThePeakOfTheLastTimeout(t *testing.T) {
	onOneProcessor(t)
	for seed := range uint64(30) {
		r, rng := newRig(0), rand.New(rand.NewPCG(seed, 2))
		peaks := make([]int, periodsPerTimeout)
		for period := range 60 {
			peak := 0
			if rng.IntN(4) == 0 {
				peak = 1 + rng.IntN(1<<rng.IntN(10))
				r.heat(peak)
			}
			peaks = append(peaks[1:], peak)
			end := []func(time.Duration) int{r.wait, r.wait, r.collect}[rng.IntN(3)]
			if idle, want := end(r.Timeout/periodsPerTimeout), slices.Max(peaks); idle != want {
				t.Fatalf("seed %d, period %d: %d kept after peaks of %v", seed, period, idle, peaks)
			}
		}
	}
}

func TestCacheFillsWholeCacheLines(t *testing.T) {
	if size := unsafe.Sizeof(Cache[*int]{}); bits.UintSize == 64 && size != 256 {
		t.Errorf("a cache takes %d bytes", size)
	}
}

// elsewhere is a processor that no goroutine runs on.
const elsewhere = 300

// putElsewhere puts x as the owner of that processor.
func (r *rig) putElsewhere(x int) {
	if push(&r.bin, elsewhere, x) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	d := r.depotLocked(&r.bin)
	if r.payLocked(&r.bin, true) {
		c, _ := r.claimLocked(&r.bin, elsewhere)
		d.items = append(d.items, x)
		r.deepenLocked(&r.bin, c)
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
	r.use(10_000)
	for range 9_999 {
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

func TestTightMemoryKeepsWhatWasUsedSinceTheLastCollection(t *testing.T) {
	r := newRig(0)
	r.use(100)
	for _, step := range []struct{ use, kept int }{{0, 100}, {30, 30}, {30, 30}, {0, 0}} {
		r.use(step.use)
		r.now = r.now.Add(time.Second)
		r.collected(aftergc.Cycle{Now: r.now, Tight: true})
		if idle := r.Stats().Idle; idle != step.kept {
			t.Errorf("%d kept after using %d, want %d", idle, step.use, step.kept)
		}
	}
}

func TestRefusalLeavesNoCacheToLookAtNextTime(t *testing.T) {
	r := newRig(10)
	r.putElsewhere(0)
	r.use(20)
	if s := r.Stats(); s.Idle != 10 || s.Dropped != 10 || r.bin.depot.stocked {
		t.Errorf("%+v, stocked: %v", s, r.bin.depot.stocked)
	}
}

func TestItemsAreExpectedBackOnlyWhileGetsContinue(t *testing.T) {
	for periods, want := range []int{100, 100, 5} {
		r := newRig(0)
		r.Surplus = 5
		for range 100 {
			r.Get(&r.bin)
		}
		for range periods {
			r.collect(time.Minute)
		}
		for range 100 {
			r.Put(&r.bin, 0)
		}
		if idle := r.Stats().Idle; idle != want {
			t.Errorf("after %d periods %d were kept, want %d", periods, idle, want)
		}
	}
}

func TestSurplusThatIsTakenMakesWayForMore(t *testing.T) {
	onOneProcessor(t)
	r := newRig(0)
	r.Surplus = 50
	for range 50 {
		put(r.Store, &r.bin, 0)
	}
	for range 50 {
		get(r.Store, &r.bin)
	}
	if r.collect(time.Minute); r.surplus != 0 || r.bin.depot.demand != 50 {
		t.Errorf("the surplus is %d and the demand %d, want 0 and 50", r.surplus, r.bin.depot.demand)
	}
}
