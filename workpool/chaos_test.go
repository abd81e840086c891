package workpool_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/basin/basin/workpool"
)

// These programs use every call under every setting, while pools are resized, paused and
// closed. They take no locks, so each must finish, and lose nothing.
func TestChaoticProgramsFinishAndLoseNothing(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	for seed := range 3 * *programs {
		bubble(t, fmt.Sprint(seed), func(t *testing.T) { runChaos(t, seed) })
	}
}

func runChaos(t *testing.T, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 7))
	plain := seed%4 == 1 // only a root with no options and no sub-pools takes every shortcut
	sub := func(root bool) workpool.SubConfig {
		c := workpool.SubConfig{MaxWorkers: 1 + r.IntN(3), QueueSize: []int{1, 2, 100, workpool.NoQueue}[r.IntN(4)]}
		c.Overflow = []workpool.Overflow{workpool.Block, workpool.Block, workpool.Reject, workpool.DropOldest, workpool.CallerRuns}[r.IntN(5)]
		if c.Overflow == workpool.CallerRuns && !root || c.Overflow == workpool.DropOldest && c.QueueSize < 0 {
			c.Overflow = workpool.Block
		}
		if r.IntN(4) == 0 {
			c.Order = workpool.LIFO
		}
		if r.IntN(5) == 0 {
			c.MaxQueueDelay = 5 * time.Millisecond
		}
		if r.IntN(5) == 0 {
			c.TaskTimeout = 10 * time.Millisecond
		}
		return c
	}
	var pools []*workpool.Pool
	var budget atomic.Int64
	budget.Store(20)
	callback := func(ctx context.Context) {
		if n := budget.Add(-1); n > 0 && seed%3 == 0 {
			_ = pools[int(n)%len(pools)].Do(ctx, func(context.Context) error { time.Sleep(time.Millisecond); return nil })
		}
	}
	c := sub(true)
	cfg := workpool.Config{Name: "x", MaxWorkers: c.MaxWorkers + r.IntN(2), QueueSize: c.QueueSize, Overflow: c.Overflow, Order: c.Order, MaxQueueDelay: c.MaxQueueDelay, TaskTimeout: c.TaskTimeout,
		Timings: r.IntN(4) == 0, Labels: r.IntN(4) == 0, OnPanic: func(ctx context.Context, _ *workpool.PanicError) { callback(ctx) }}
	if plain {
		cfg = workpool.Config{MaxWorkers: cfg.MaxWorkers + 2, QueueSize: cfg.QueueSize, OnPanic: cfg.OnPanic}
	}
	if r.IntN(2) == 0 {
		cfg.OnDrop = func(ctx context.Context, _ error) { callback(ctx) }
	}
	root, err := workpool.New(cfg)
	must(t, err)
	pools = append(pools, root)
	for n := r.IntN(4); n > 0 && !plain; n-- {
		pools = append(pools, newSub(t, pools[r.IntN(len(pools))], sub(false)))
	}
	var keys []*workpool.Keyed[int]
	var batchers []*workpool.Batcher[int]
	var added atomic.Uint64
	for _, p := range pools {
		k := workpool.NewKeyed[int](p)
		k.SetKeyQueue(r.IntN(4) - 1)
		keys = append(keys, k)
		to := pools[r.IntN(len(pools))]
		b, _ := workpool.NewBatcher(p, workpool.BatchConfig[int]{MaxItems: 2, MaxPending: 4, MaxDelay: 3 * time.Millisecond, Ordered: r.IntN(2) == 0, OnError: func([]int, error) {},
			Flush: func(ctx context.Context, _ []int) error {
				return to.Do(ctx, func(context.Context) error { time.Sleep(time.Millisecond); return nil })
			}})
		batchers = append(batchers, b)
	}
	var body func(ctx context.Context, seed uint64, depth int, keyed bool) error
	body = func(ctx context.Context, seed uint64, depth int, keyed bool) error {
		r := rand.New(rand.NewPCG(seed, 1))
		child := func(keyed bool) func(context.Context) error {
			s, ran := r.Uint64(), new(atomic.Bool)
			return func(ctx context.Context) error {
				if ran.Swap(true) {
					t.Error("ran twice")
				}
				err := body(ctx, s, depth+1, keyed)
				switch s % 23 {
				case 0:
					panic("x")
				case 1:
					return errBoom
				case 2:
					runtime.Goexit()
				}
				return err
			}
		}
		for range 1 + r.IntN(3) {
			if r.IntN(2) == 0 {
				time.Sleep(time.Duration(r.IntN(3)) * time.Millisecond)
			}
			if depth >= 3 {
				continue
			}
			i, ctx := r.IntN(len(pools)), ctx
			p := pools[i]
			switch r.IntN(6) {
			case 0:
				ctx = background
			case 1:
				var cancel func()
				ctx, cancel = context.WithTimeout(ctx, time.Duration(r.IntN(5))*time.Millisecond)
				defer cancel()
			}
			switch r.IntN(12) {
			case 0:
				_ = p.Do(ctx, child(keyed))
			case 1, 2:
				f := child(keyed)
				fu := workpool.Async(ctx, p, func(ctx context.Context) (int, error) { return 0, f(ctx) })
				if r.IntN(2) == 0 {
					<-fu.Done()
				} else {
					_, _ = fu.Wait(ctx)
				}
			case 3, 4:
				g, gctx := p.Group(ctx)
				if r.IntN(2) == 0 {
					g.SetLimit(1 + r.IntN(2))
				}
				for range r.IntN(5) {
					if f := child(keyed); r.IntN(2) == 0 {
						g.Submit(ctx, f)
					} else {
						g.Go(func() error { return f(gctx) })
					}
				}
				if r.IntN(4) == 0 {
					var helper sync.WaitGroup
					helper.Go(func() { _ = g.Wait() })
					helper.Wait()
				} else {
					_ = g.Wait()
				}
			case 5:
				fs := []func(context.Context) error{child(keyed), child(keyed), child(keyed)}
				for _, err := range workpool.Map(ctx, p, slices.Values(fs), func(ctx context.Context, f func(context.Context) error) (int, error) { return 0, f(ctx) }) {
					if err != nil || r.IntN(5) == 0 {
						break
					}
				}
			case 6:
				f := child(keyed)
				_ = p.Go(func() { _ = f(background) })
			case 7:
				f := child(keyed)
				_ = p.Submit(ctx, func(ctx context.Context) { _ = f(ctx) })
			case 8:
				if !keyed {
					_ = keys[i].Do(ctx, r.IntN(2), child(true))
				}
			case 9:
				f := child(true)
				_ = keys[i].Go(r.IntN(2), func() { _ = f(background) })
			case 10:
				for range 5 {
					if batchers[i].Add(ctx, 1) == nil {
						added.Add(1)
					}
				}
				if r.IntN(2) == 0 {
					batchers[i].Flush(ctx)
				}
			case 11:
				if plain {
					for range 3 {
						_ = keys[i].Go(0, nothing)
					}
					continue
				}
				if s, err := p.Sub(workpool.SubConfig{MaxWorkers: 1}); err == nil {
					f, f2 := child(keyed), child(keyed)
					_ = s.Go(func() { _ = f(background) })
					_ = s.Go(func() { _ = f2(background) })
					s.Close()
				}
			}
		}
		return nil
	}
	done := make(chan bool)
	for range 5 {
		s := r.Uint64()
		go func() { defer func() { done <- true }(); _ = body(background, s, 0, false) }()
	}
	for range r.IntN(4) {
		p := pools[r.IntN(len(pools))]
		time.Sleep(time.Millisecond)
		p.Pause()
		_ = p.Resize(1 + r.IntN(3))
		time.Sleep(time.Millisecond)
		p.Resume()
	}
	switch p := pools[r.IntN(len(pools))]; r.IntN(5) {
	case 0:
		p.Close()
	case 1:
		ctx, cancel := context.WithTimeout(background, 3*time.Millisecond)
		defer cancel()
		_ = p.Shutdown(ctx)
	}
	for range 5 {
		<-done
	}
	root.Close()
	var got uint64
	time.Sleep(time.Minute)
	for _, b := range batchers {
		got += b.Stats().Flushed + b.Stats().Failed
	}
	wantEqual(t, "items", got, added.Load())
	if st := root.Stats(); st.Accepted != st.Completed+st.Panicked+st.Dropped || st.Workers+st.Running+st.Queued+st.Waiting != 0 {
		t.Errorf("%+v", st)
	}
}
