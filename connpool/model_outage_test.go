package connpool_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// TestOutageModel has random callers use a random Config through calm, a silent
// loss of the idle connections, and refused dials. TestModel asks only that every
// caller is answered. This asks how soon.
func TestOutageModel(t *testing.T) {
	seeds := uint64(40)
	if brief() {
		seeds = 8
	}
	for seed := range seeds {
		bubble(t, fmt.Sprint("seed", seed), func(t *testing.T) { runOutageModel(t, rand.New(rand.NewPCG(seed, 2))) })
	}
}

func runOutageModel(t *testing.T, r *rand.Rand) {
	var (
		refusing  atomic.Bool
		droppedAt atomic.Int64 // connections dialled before then are silent
		born      sync.Map     // from *conn to when it was first seen
	)
	dialTime, maxOpen := ms+upTo(r, 20), 1+r.IntN(10)
	cfg := config{
		MaxOpen:     maxOpen,
		MinIdle:     maybe(r, r.IntN(maxOpen+1)),
		MaxLifetime: maybe(r, 3*time.Second+upTo(r, 20_000)),
		KeepAlive:   maybe(r, time.Second+upTo(r, 1000)),
		FailFast:    maybe(r, true),
		Rotate:      maybe(r, true),
		Check: func(ctx context.Context, c *conn) error {
			if at, _ := born.LoadOrStore(c, time.Now()); at.(time.Time).UnixNano() < droppedAt.Load() {
				return sleep(ctx, forever)
			}
			return nil
		},
	}
	dial := func(context.Context, int) error {
		if time.Sleep(dialTime); refusing.Load() {
			return errBroken
		}
		return nil
	}
	var do func(context.Context, func(context.Context, *conn) error) error
	var clearAll func()
	if r.IntN(2) == 0 {
		f := open(t, cfg, dial)
		do, clearAll = f.Do, f.Clear
	} else {
		f := openFleet(t, 1+r.IntN(2*maxOpen), cfg, dial)
		do = func(ctx context.Context, fn func(context.Context, *conn) error) error { return f.Do(ctx, 0, fn) }
		clearAll = func() { f.Clear(0) }
	}

	// phase has callers with no deadline come for a while, and wait for at most limit.
	phase := func(name string, want error, limit time.Duration) {
		var wg sync.WaitGroup
		for range 1 + r.IntN(60) {
			wg.Go(func() {
				start := time.Now()
				err := do(t.Context(), func(_ context.Context, c *conn) error {
					at, _ := born.LoadOrStore(c, time.Now())
					if age := time.Since(at.(time.Time)); at.(time.Time).UnixNano() < droppedAt.Load() || cfg.MaxLifetime > 0 && age >= cfg.MaxLifetime {
						t.Errorf("%s: lent a dead connection, aged %v", name, age)
					}
					time.Sleep(ms)
					return nil
				})
				if is(t, err, want); time.Since(start) > limit {
					t.Errorf("%s: a caller waited %v, with %+v", name, time.Since(start), cfg)
				}
			})
			time.Sleep(maybe(r, upTo(r, 200)))
		}
		wg.Wait()
	}
	for range 2 {
		phase("calm", nil, 400*ms)
		time.Sleep(upTo(r, 3000))
		droppedAt.Store(time.Now().UnixNano() + 1)
		time.Sleep(time.Second + upTo(r, 3000))
		phase("dropped", nil, 1200*ms)
		time.Sleep(time.Minute) // the checks that hang run out

		refusing.Store(true)
		time.Sleep(dialTime)
		clearAll()
		phase("refused", errBroken, 1600*ms)
		refusing.Store(false)
		time.Sleep(time.Second)
		clearAll()
	}
}
