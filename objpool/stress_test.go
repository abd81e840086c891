package objpool_test

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/internal/testutil/memtest"
	"github.com/basin/basin/objpool"
)

type owned struct {
	busy atomic.Bool
	uses int // unguarded: the pool must order its owners
}

// GenPool#2, GenPool#31
func TestNoValueEverHasTwoOwners(t *testing.T) {
	memtest.Stress(t, func(t *testing.T) {
		for _, maxIdle := range []int{0, 3, 100} {
			stress(t, maxIdle)
		}
	})
}

func stress(t *testing.T, maxIdle int) {
	steps := 10000
	if checkmode.Enabled || testing.Short() {
		steps = 300
	}
	var gets atomic.Uint64
	p := objpool.Pool[*owned]{New: func() *owned { return new(owned) }, MaxIdle: maxIdle, IdleTimeout: time.Nanosecond}
	get := func() *owned {
		o := p.Get()
		gets.Add(1)
		o.uses++
		if o.busy.Swap(true) {
			t.Error("a value has two owners")
		}
		return o
	}
	put := func(o *owned) {
		o.busy.Store(false)
		o.uses++
		p.Put(o)
	}

	handoff := make(chan *owned, 128)
	var wg sync.WaitGroup
	for seed := range uint64(16) {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(seed, uint64(maxIdle)))
			var last objpool.Stats
			for step := range steps {
				switch n := rng.IntN(100); {
				case seed == 0 && step%(steps/3) == 0:
					runtime.GC()
				case n == 0:
					p.Clear()
				case n == 1:
					p.Prewarm(rng.IntN(20))
				case n < 6:
					s := p.Stats()
					if maxIdle > 0 && s.Idle > maxIdle || s.Gets < last.Gets || s.Puts < last.Puts {
						t.Errorf("MaxIdle %d: %+v after %+v", maxIdle, s, last)
					}
					last = s
				case n < 50:
					put(get())
				default:
					o := get()
					select {
					case handoff <- o:
					default:
						put(o)
						for range rng.IntN(128) {
							select {
							case o := <-handoff:
								put(o)
							default:
							}
						}
					}
				}
			}
		})
	}
	wg.Wait()
	close(handoff)
	for o := range handoff {
		put(o)
	}
	if s := p.Stats(); s.Gets != gets.Load() || s.Puts != s.Gets {
		t.Errorf("MaxIdle %d: %+v after %d pairs", maxIdle, s, gets.Load())
	}
}

// Processors that are this busy have private caches, outside checked mode.
func TestBusyPoolKeepsItsPromises(t *testing.T) {
	steps := 20_000
	if checkmode.Enabled || testing.Short() {
		steps = 500
	}
	memtest.Stress(t, func(t *testing.T) {
		p := objpool.Pool[*owned]{New: func() *owned { return new(owned) }, MaxIdle: 1000, IdleTimeout: time.Nanosecond}
		var wg sync.WaitGroup
		for worker := range 8 {
			wg.Go(func() {
				for step := range steps {
					a, b := p.Get(), p.Get()
					if a.busy.Swap(true) || b.busy.Swap(true) {
						t.Error("a value has two owners")
					}
					if step%5000 == 4999 {
						[]func(){runtime.GC, p.Clear, runtime.Gosched, func() { p.Prewarm(1000) }}[worker%4]()
					}
					a.busy.Store(false)
					b.busy.Store(false)
					p.Put(a)
					p.Put(b)
				}
			})
		}
		wg.Wait()
		if s := p.Stats(); s.Gets != uint64(16*steps) || s.Puts != s.Gets || s.Idle > p.MaxIdle {
			t.Errorf("%+v after %d pairs", s, 16*steps)
		}
		p.Clear()
		if s := p.Stats(); s.Puts != s.Gets || s.Idle != 0 {
			t.Errorf("%+v after Clear", s)
		}
	})
}
