package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// A stage is a pool, and a count of the tasks at work in it and its sub-pools.
type stage struct {
	*workpool.Pool
	parent *stage
	keyed  *workpool.Keyed[int]
	meter
}

func newStage(p *workpool.Pool, parent *stage) *stage {
	return &stage{Pool: p, parent: parent, keyed: workpool.NewKeyed[int](p)}
}

func (s *stage) work(r *rand.Rand) {
	for q := s; q != nil; q = q.parent {
		q.enter()
		defer q.leave()
	}
	dawdle(r)
	dawdle(r)
}

// leaf returns a task for s that waits for nothing, and may panic.
func (s *stage) leaf(r *rand.Rand) func(context.Context) error {
	r = fork(r)
	return func(context.Context) error {
		if s.work(r); r.IntN(6) == 0 {
			panic(errBoom)
		}
		return nil
	}
}

// A crowd is tasks that wait for the same futures, keys and sub-pools.
type crowd struct {
	stages []*stage // the last has only leaves, so that it can be waited for
	future atomic.Pointer[workpool.Future[int]]
	early  atomic.Int64 // calls of Keyed.Do that were dropped
}

// job returns a task for s that waits three times. It ignores the errors, which are
// those of leaves and drops.
func (c *crowd) job(s *stage, r *rand.Rand, depth int) func(context.Context) error {
	r = fork(r)
	last := len(c.stages) - 1
	return func(ctx context.Context) error {
		for range 3 {
			s.work(r)
			to := pick(r, c.stages...)
			leaf := to.leaf(r)
			switch r.IntN(7) {
			case 0:
				c.future.Store(workpool.Async(ctx, to.Pool, func(ctx context.Context) (int, error) { return 0, leaf(ctx) }))
				fallthrough
			case 1:
				if f := c.future.Load(); f != nil {
					_, _ = f.Wait(ctx)
				}
			case 2:
				if errors.Is(to.keyed.Do(ctx, r.IntN(2), leaf), workpool.ErrDropped) {
					c.early.Add(1)
				}
			case 3:
				_ = to.keyed.Submit(ctx, r.IntN(2), func(ctx context.Context) { _ = leaf(ctx) })
				_ = to.keyed.Wait(ctx)
			case 4:
				_ = c.stages[last].Wait(ctx)
			default:
				if to := pick(r, c.stages[:last]...); depth < 2 {
					_ = to.Do(ctx, c.job(to, r, depth+1))
				}
			}
		}
		s.work(r)
		return nil
	}
}

func TestTasksThatShareTheirWaitsPassNoLimit(t *testing.T) {
	atEachGOMAXPROCS(t, 40, func(t *testing.T, r *rand.Rand) {
		cfg := randomConfig(r, workpool.Block, workpool.DropOldest)
		cfg.MaxQueueDelay = pick(r, 0, 0, 3*time.Millisecond)
		cfg.OnDrop = func(context.Context, error) { time.Sleep(time.Millisecond) }
		cfg.OnPanic = func(context.Context, *workpool.PanicError) { time.Sleep(time.Millisecond) }
		root := newStage(newPool(t, cfg), nil)
		c := &crowd{stages: []*stage{root}}
		for left := 1 + r.IntN(4); left > 0; left-- {
			parent, limit := pick(r, c.stages...), 0
			if left == 1 { // the others wait on one another, and with limits could come to a standstill
				limit = r.IntN(3)
			}
			c.stages = append(c.stages, newStage(newSub(t, parent.Pool, workpool.SubConfig{MaxWorkers: limit}), parent))
		}
		for range 12 {
			s := pick(r, c.stages[:len(c.stages)-1]...)
			job := c.job(s, r, 0)
			go func() { _ = s.Submit(background, func(ctx context.Context) { _ = job(ctx) }) }()
		}
		for range 15 {
			s := pick(r, c.stages...)
			s.Pause()
			dawdle(r)
			s.Resume()
			dawdle(r)
		}
		time.Sleep(time.Minute)
		wantLoad(t, root.Pool, 0, 0, 0)
		// A Keyed.Do that is dropped stops waiting while its guest still runs.
		for _, s := range c.stages {
			if peak, limit := s.peak.Load(), s.Stats().Limit; peak > int64(limit)+c.early.Load() {
				t.Errorf("%d tasks ran at once, with a limit of %d", peak, limit)
			}
		}
	})
}

// zigzag nests an even number of tasks, alternately in p and in sub, and calls visit in each of sub's.
func zigzag(ctx context.Context, p, sub *workpool.Pool, depth int, visit func()) error {
	if depth == 0 {
		return nil
	}
	return p.Do(ctx, func(ctx context.Context) error {
		return sub.Do(ctx, func(ctx context.Context) error {
			visit()
			defer visit()
			return zigzag(ctx, p, sub, depth-2, visit)
		})
	})
}

func TestDeepNestsInAndOutOfAFullSubPoolKeepItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		sub := newSub(t, p, workpool.SubConfig{MaxWorkers: 2})
		var inside meter
		visit := func() { inside.enter(); time.Sleep(time.Millisecond); inside.leave() }
		for range 4 {
			must(t, p.Submit(background, func(ctx context.Context) { must(t, zigzag(ctx, p, sub, 200, visit)) }))
		}
		must(t, p.Wait(background))
		wantEqual(t, "the most tasks at once", inside.peak.Load(), 2)
	})
}

// The time for a level should not grow with the depth.
func BenchmarkNestingInAndOutOfAFullSubPool(b *testing.B) {
	for _, depth := range []int{800, 8000} {
		b.Run(fmt.Sprint("depth=", depth), func(b *testing.B) {
			p, err := workpool.New(workpool.Config{MaxWorkers: 4})
			if err != nil {
				b.Fatal(err)
			}
			defer p.Close()
			sub, err := p.Sub(workpool.SubConfig{MaxWorkers: 2})
			for err == nil && b.Loop() {
				err = zigzag(background, p, sub, depth, nothing)
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*depth), "ns/level")
		})
	}
}
