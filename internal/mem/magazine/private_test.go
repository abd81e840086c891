package magazine

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/internal/mem/procpin"
	"github.com/basin/basin/internal/testutil/memtest"
)

// pop, push, get and put are a pool's Get and Put. The pools' own never have a
// private cache in checked mode, so only these show one to the race detector.

func pop[T any](b *Bin[T], id int) (x T, ok bool) {
	table := b.Table()
	if !table.Has(id) {
		return x, false
	}
	c := table.Cache(id)
	private := c.Private()
	if !private.Open() {
		return c.PopShared()
	}
	if x, ok = private.PopFront(); ok {
		return x, true
	}
	return private.PopStack()
}

func push[T any](b *Bin[T], id int, x T) bool {
	table := b.Table()
	if !table.Has(id) {
		return false
	}
	c := table.Cache(id)
	if private := c.Private(); private.Open() {
		return private.PushFront(x) || private.PushStack(x)
	}
	return c.PushShared(x)
}

func get[T any](s *Store[T], b *Bin[T]) (x T, ok bool) {
	id := procpin.Pin()
	x, ok = pop(b, id)
	procpin.Unpin(id)
	if !ok {
		if x, ok = s.Get(b); !ok {
			s.Miss()
		}
	}
	return x, ok
}

func put[T any](s *Store[T], b *Bin[T], x T) {
	id := procpin.Pin()
	ok := push(b, id, x)
	procpin.Unpin(id)
	if !ok {
		s.Put(b, x)
	}
}

func isPrivate[T any](b *Bin[T]) bool {
	id := procpin.Pin()
	defer procpin.Unpin(id)
	table := b.Table()
	return table.Has(id) && table.Cache(id).Private().Open()
}

// onOneProcessor keeps the test from wandering between caches.
func onOneProcessor(t *testing.T) {
	if !procpin.DelaysCollector {
		t.Skip("no cache is private in this build")
	}
	procs := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(procs) })
}

// heat uses n items at a time for long enough to earn a private cache.
func (r *rig) heat(n int) {
	for range 4 * hotHits / n {
		for range n {
			get(r.Store, &r.bin)
		}
		for range n {
			put(r.Store, &r.bin, 0)
		}
	}
}

func (r *rig) wantBalanced(t *testing.T, idle int) {
	t.Helper()
	if s := r.Stats(); s.Gets != s.Puts || s.Idle != idle {
		t.Errorf("%+v, want as many Puts as Gets, and %d idle", s, idle)
	}
}

func TestBusyCacheBecomesPrivateUnlessTheBudgetIsSmall(t *testing.T) {
	onOneProcessor(t)
	for _, c := range []struct {
		budget, held int
		private      bool
	}{{0, 1, true}, {0, 4, true}, {0, privateDepth, true}, {0, 100, false}, {1000, 4, true}, {8, 4, false}} {
		r := newRig(c.budget)
		r.heat(c.held)
		r.wantBalanced(t, c.held)
		if got := isPrivate(&r.bin); got != c.private || r.Stats().Misses != uint64(c.held) {
			t.Errorf("%+v: private: %v, %+v", c, got, r.Stats())
		}
	}
}

func TestPrivateItemsAgeLikeAnyOthers(t *testing.T) {
	onOneProcessor(t)
	r := newRig(0)
	r.heat(8)
	for period, want := range []int{8, 3, 3, 0} {
		if idle := r.collect(time.Minute); idle != want {
			t.Errorf("%d idle after period %d, want %d", idle, period, want)
		}
		if period < 2 {
			r.heat(3)
		}
	}
	r.wait(0) // the caches go once their loans are settled
	r.wantBalanced(t, 0)
	if s := r.Stats(); s.Misses != 8 || r.free != r.Budget || r.bin.all() != nil {
		t.Errorf("%+v, with %d of the budget spent", s, r.Budget-r.free)
	}
}

func TestPushUnderWayAtARecallIsSettledAfterACollection(t *testing.T) {
	onOneProcessor(t)
	for _, c := range []struct {
		name   string
		recall func(*rig)
		idle   int
	}{
		{"ageing", func(r *rig) { r.collect(time.Minute) }, 4},
		{"more processors", func(r *rig) { r.putElsewhere(0); r.Get(&r.bin); r.Put(&r.bin, 0); r.added++ }, 5},
		{"abandonment", func(r *rig) { r.abandonLocked(&r.bin, r.bin.Table().Cache(0)) }, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(0)
			r.heat(4)
			get(r.Store, &r.bin)
			view := r.bin.Table().Cache(0).Private()
			c.recall(r)
			if isPrivate(&r.bin) || !view.PushFront(0) {
				t.Fatal("the cache is still private, or had no room")
			}
			r.wantBalanced(t, c.idle)
			r.collect(0)
			r.collect(0)
			r.wantBalanced(t, c.idle)
			if n := len(r.bin.depot.loans); n != 0 {
				t.Errorf("%d loans are still open", n)
			}
		})
	}
}

func TestPrivateRoomNeverTurnsAPutAway(t *testing.T) {
	onOneProcessor(t)
	for _, c := range []struct {
		own  bool
		lost uint64 // the items beside the empty slot
	}{{true, 0}, {false, 3}} {
		r := newRig(100)
		r.heat(4)
		get(r.Store, &r.bin)
		if !c.own { // leave the cache where no caller will own it again
			r.claimLocked(&r.bin, elsewhere)
		}
		var added uint64
		for r.Add(&r.bin, 0) {
			added++
		}
		if s := r.Stats(); s.Idle != 100 || added != 97+c.lost {
			t.Errorf("%+v: %+v after adding %d", c, s, added)
		}
	}
}

type item struct {
	busy atomic.Bool
	uses int      // unguarded: the store must order its owners
	_    [16]byte // or the runtime would pack it with other tiny objects, which could keep it alive
}

func TestClearLetsGoOfPrivateItems(t *testing.T) {
	onOneProcessor(t)
	for _, own := range []bool{true, false} {
		s, b := NewStore(Config[*item]{}), &Bin[*item]{Cost: 1, Depth: MaxDepth}
		x := &item{}
		gone := weak.Make(x)
		for put(s, b, x); !isPrivate(b); put(s, b, x) {
			x, _ = get(s, b)
		}
		if !own { // leave the cache where no caller will own it again
			s.mu.Lock()
			s.claimLocked(b, elsewhere)
			s.mu.Unlock()
		}
		s.Clear()
		runtime.GC()
		if _, ok := get(s, b); ok || own && gone.Value() != nil {
			t.Errorf("own cache: %v; Get found an item: %v; it is at %p", own, ok, gone.Value())
		}
		memtest.CollectUntil(t, "the item is freed", func() bool { return gone.Value() == nil })
		runtime.KeepAlive(s)
	}
}

func TestItemsHaveOneOwnerWhileCachesAreLentAndRecalled(t *testing.T) {
	memtest.Stress(t, func(t *testing.T) {
		for _, budget := range []int{0, 600} {
			stress(t, budget)
		}
	})
}

func stress(t *testing.T, budget int) {
	steps := 10_000
	if checkmode.Enabled || testing.Short() {
		steps = 2000
	}
	s := NewStore(Config[*item]{Budget: budget, Timeout: time.Nanosecond, Surplus: 10})
	bins := []*Bin[*item]{{Cost: 1, Depth: MaxDepth}, {Cost: 3, Depth: 20}}
	var gets, lent atomic.Uint64
	use := func(b *Bin[*item], held []*item) {
		for i := range held {
			x, ok := get(s, b)
			if !ok {
				x = new(item)
			}
			if x.uses++; x.busy.Swap(true) {
				t.Error("an item has two owners")
			}
			held[i] = x
		}
		gets.Add(uint64(len(held)))
		for _, x := range held {
			x.uses++
			x.busy.Store(false)
			put(s, b, x)
		}
	}

	var wg sync.WaitGroup
	for seed := range uint64(8) {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(seed, uint64(budget)))
			var held [400]*item
			var last Stats
			for step := 0; step < steps || lent.Load() == 0 && procpin.DelaysCollector && step < 1000*steps; step++ {
				b := bins[seed%2]
				switch n := rng.IntN(8000); {
				case n < 2:
					runtime.GC()
				case n < 4:
					s.Clear()
				case n < 6:
					use(b, held[:rng.IntN(len(held))])
				case n < 20:
					runtime.Gosched()
				case n < 200:
					st := s.Stats()
					if st.Cost > s.Budget || st.Gets < last.Gets || st.Puts < last.Puts {
						t.Errorf("budget %d: %+v after %+v", budget, st, last)
					}
					last = st
					if isPrivate(b) {
						lent.Add(1)
					}
				default:
					use(b, held[:1+n%4])
				}
			}
		})
	}
	wg.Wait()
	if st := s.Stats(); st.Gets != gets.Load() || st.Puts != st.Gets || (lent.Load() > 0) != procpin.DelaysCollector {
		t.Errorf("budget %d: %+v after %d pairs; %d saw a private cache", budget, st, gets.Load(), lent.Load())
	}
	memtest.CollectUntil(t, "all the budget is free again", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return !s.watching && !s.ticking && s.free == s.Budget && s.surplus == 0
	})
}
