package bufpool_test

import (
	"math/rand/v2"
	"testing"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/internal/base/checkmode"
)

// rounds returns n, or fewer in checked mode, where each Get reads idle slices.
func rounds(n int) int {
	if checkmode.Enabled {
		return n / 10
	}
	return n
}

// missesIn returns how many Gets allocated during f.
func missesIn(p *bufpool.Pool, f func()) int {
	before := p.Stats().Misses
	f()
	return int(p.Stats().Misses - before)
}

// parquet-go#354
func TestSlicesThatOutgrowTheirClassAreNotHoarded(t *testing.T) {
	var p bufpool.Pool
	use(&p, 2, 64<<10)
	for i := range 400 {
		p.Get(1024)
		p.Put(make([]byte, 64<<10+i%4<<15))
	}
	if s := p.Stats(); s.RetainedBytes > 5<<20 {
		t.Errorf("%+v", s)
	}
	if n := missesIn(&p, func() { use(&p, 30, 256<<10); use(&p, 30, 256<<10) }); n > 30+2 {
		t.Errorf("a size that is asked for missed %d times of 60", n)
	}
}

func TestEndsOfConsumedSlicesDoNotPinTheirArrays(t *testing.T) {
	var p bufpool.Pool
	for range 100 {
		b := p.Get(16<<10 - 100)
		p.Put(b[len(b):])
	}
	if s := p.Stats(); s.Idle != 1 {
		t.Errorf("%+v, want one slice idle", s)
	}
}

func TestSlicesMadeElsewhereAreKeptOnceTheyAreAskedFor(t *testing.T) {
	var p bufpool.Pool
	const count, size = 100, 128 << 10
	for round, want := range []int{count - 32, 0} {
		for range count {
			p.Put(make([]byte, size))
		}
		missed := missesIn(&p, func() {
			for range count {
				p.Get(size)
			}
		})
		if missed < want || missed > want+4 { // a few may be in another processor's cache
			t.Errorf("round %d: %d misses, want %d", round, missed, want)
		}
	}
}

func TestFullBudgetEvictsTheClassLongestWithoutAGet(t *testing.T) {
	p := bufpool.Pool{MaxRetained: 12 << 10}
	use(&p, 4, 1024)
	use(&p, 2, 2048)
	use(&p, 8, 512)
	use(&p, 1, 1024)
	use(&p, 1, 4096)
	if n := missesIn(&p, func() { use(&p, 4, 1024); use(&p, 8, 512); use(&p, 1, 4096) }); n != 0 {
		t.Errorf("the recent classes missed %d times: %+v", n, p.Stats())
	}
}

func TestSteadySizeHitsAfterAnyBurst(t *testing.T) {
	const budget = 128 << 10
	rng := rand.New(rand.NewPCG(1, 1))
	for range rounds(20) {
		p := bufpool.Pool{MaxRetained: budget}
		for range 1 + rng.IntN(20) {
			size := 512 + rng.IntN(512<<rng.IntN(7))
			use(&p, 1+rng.IntN(2*budget/size), size)
		}
		held, size := 1+rng.IntN(3), 64<<rng.IntN(10)
		missed := missesIn(&p, func() {
			for range 300 {
				use(&p, held, size)
			}
		})
		if s := p.Stats(); missed > 3*held || s.RetainedBytes > budget {
			t.Errorf("%d of %d bytes missed %d times in 300 rounds: %+v", held, size, missed, s)
		}
	}
}

func TestSteadySizeHitsAmongBursts(t *testing.T) {
	for _, c := range []struct {
		name   string
		size   int
		bursts []int // sizes, each of which overfills the budget in every round
		held   bool  // the steady slice is in use during the bursts
	}{
		{"between bursts", 1024, []int{4096}, false},
		{"large, between bursts", 20 << 10, []int{4096}, false},
		{"between bursts of several sizes", 1024, []int{4096, 8192, 16384}, false},
		{"held during a burst", 1024, []int{4096}, true},
		{"held during bursts of several sizes", 1024, []int{4096, 8192, 16384}, true},
	} {
		p := bufpool.Pool{MaxRetained: 64 << 10}
		missed := 0
		for range rounds(300) {
			var b []byte
			missed += missesIn(&p, func() { b = p.Get(c.size) })
			if !c.held {
				p.Put(b)
			}
			for _, size := range c.bursts {
				use(&p, p.MaxRetained/size+2, size)
			}
			if c.held {
				p.Put(b)
			}
		}
		if missed > 3 {
			t.Errorf("%s: %d misses in %d", c.name, missed, rounds(300))
		}
	}
}

func TestSizeThatFellOutOfUseLosesItsReserve(t *testing.T) {
	p := bufpool.Pool{MaxRetained: 64 << 10}
	for range 10 {
		use(&p, 1, 1024)
		use(&p, 1, 4096)
	}
	missed := missesIn(&p, func() {
		for range 50 {
			use(&p, 4, 16<<10)
		}
	})
	if missed > 12 {
		t.Errorf("a size that needs the whole budget missed %d times: %+v", missed, p.Stats())
	}
}
