package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/basin/basin/workpool"
)

// atEachGOMAXPROCS runs f for some seeds on 1, 2 and 16 processors.
func atEachGOMAXPROCS(t *testing.T, seeds uint64, f func(*testing.T, *rand.Rand)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, procs := range []int{1, 2, 16} {
		runtime.GOMAXPROCS(procs)
		for seed := range scaled(seeds) {
			bubble(t, fmt.Sprintf("procs %d seed %d", procs, seed), func(t *testing.T) {
				f(t, rand.New(rand.NewPCG(seed, uint64(procs))))
			})
		}
	}
}

// A storm uses every part of the API at once, at random.
type storm struct {
	t     *testing.T
	pools []*workpool.Pool
	keyed []*workpool.Keyed[int] // one for each pool

	slots        meter
	inKey        [3][3]atomic.Bool
	ran, dropped atomic.Uint64

	calm    bool         // no context ends during a wait, and no task fails
	hurried atomic.Int64 // nested waits that ended early, which may pass the limit
}

const stormLimit = 4

func TestStormLosesNoTaskAndBreaksNoLimit(t *testing.T) {
	atEachGOMAXPROCS(t, 25, func(t *testing.T, r *rand.Rand) {
		s := &storm{t: t, calm: r.IntN(2) == 0}
		cfg := randomConfig(r, workpool.Block, workpool.Block, workpool.Reject, workpool.DropOldest, workpool.CallerRuns)
		cfg.Share = pick(r, workpool.Fair, workpool.RoundRobin, workpool.Priority, workpool.ShortestFirst)
		cfg.MaxQueueDelay = pick(r, 0, 0, 0, 2*time.Millisecond)
		cfg.IdleTimeout = time.Millisecond
		cfg.OnDrop = func(context.Context, error) { s.dropped.Add(1) }
		root := newPool(t, cfg)
		s.pools = append(s.pools, root)
		for range pick(r, 0, 0, 2) {
			c := randomConfig(r, workpool.Block, workpool.Reject, workpool.DropOldest)
			s.pools = append(s.pools, newSub(t, pick(r, s.pools...),
				workpool.SubConfig{MaxWorkers: r.IntN(3), QueueSize: c.QueueSize, Overflow: c.Overflow, Order: c.Order}))
		}
		for _, p := range s.pools {
			k := workpool.NewKeyed[int](p)
			k.SetKeyQueue(pick(r, -1, 0, 2))
			s.keyed = append(s.keyed, k)
		}

		var wg sync.WaitGroup
		for range 6 {
			r := fork(r)
			wg.Go(func() {
				for range 30 {
					s.act(background, r, 0)
				}
			})
		}
		s.meddle(r)
		wg.Wait()
		must(t, root.Close())

		st := root.Stats()
		wantEqual(t, "tasks that ran", s.ran.Load(), st.Completed+st.Panicked)
		wantEqual(t, "calls of OnDrop", s.dropped.Load(), st.Dropped)
		if peak := s.slots.peak.Load(); peak > stormLimit+s.hurried.Load() && cfg.Overflow != workpool.CallerRuns {
			t.Errorf("%d tasks ran at once", peak)
		}
	})
}

func fork(r *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(r.Uint64(), 0)) }

func dawdle(r *rand.Rand) {
	if r.IntN(4) == 0 {
		time.Sleep(time.Duration(r.IntN(3)) * time.Millisecond)
	} else {
		runtime.Gosched()
	}
}

// meddle resizes and pauses the pools, and perhaps ends by stopping them.
func (s *storm) meddle(r *rand.Rand) {
	for range 40 {
		p := pick(r, s.pools...)
		if r.IntN(2) == 0 {
			must(s.t, p.Resize(1+r.IntN(stormLimit)))
		} else {
			p.Pause()
			dawdle(r)
			p.Resume()
		}
		dawdle(r)
	}
	if r.IntN(2) == 0 && !s.calm {
		ctx, cancel := context.WithTimeout(background, time.Duration(r.IntN(3))*time.Millisecond)
		defer cancel()
		_ = pick(r, s.pools...).Shutdown(ctx) // either outcome must leave the books balanced
	}
}

// task returns a task that may nest, fail or panic, and must run at most
// once.
func (s *storm) task(r *rand.Rand, depth int) func(context.Context) error {
	r = fork(r)
	var once atomic.Bool
	work := func() { s.slots.enter(); dawdle(r); s.slots.leave() }
	return func(ctx context.Context) error {
		if once.Swap(true) {
			s.t.Error("a task ran twice")
		}
		s.ran.Add(1)
		work()
		if depth < 3 && r.IntN(3) == 0 {
			s.act(ctx, r, depth+1)
			work()
		}
		switch fate := r.IntN(30); {
		case s.calm:
		case fate == 0:
			panic("boom")
		case fate == 1:
			return errBoom
		}
		return ctx.Err()
	}
}

// act makes one random call. Errors are expected, and the books will tell
// whether they were true.
func (s *storm) act(ctx context.Context, r *rand.Rand, depth int) {
	if r.IntN(3) == 0 && !s.calm {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(r.IntN(4))*time.Millisecond)
		defer cancel()
	}
	defer func() {
		if depth > 0 && ctx.Err() != nil {
			s.hurried.Add(1)
		}
	}()
	i := r.IntN(len(s.pools))
	p, task, leaf := s.pools[i], s.task(r, depth), s.task(r, 3)
	switch r.IntN(9) {
	case 0:
		if depth == 0 {
			_ = p.Go(func() { _ = leaf(background) })
		}
	case 1:
		_ = p.TryGo(func() { _ = leaf(background) })
	case 2:
		_ = p.Submit(ctx, func(ctx context.Context) { _ = task(ctx) })
	case 3:
		_ = p.Do(ctx, task)
	case 4:
		_, _ = workpool.Async(ctx, p, func(ctx context.Context) (int, error) { return 0, task(ctx) }).Wait(ctx)
	case 5:
		g, gctx := p.Group(ctx)
		limit := pick(r, -1, -1, 1, 2)
		g.SetLimit(limit)
		g.Submit(pick(r, ctx, gctx), task)
		g.Go(func() error { return leaf(background) })
		g.Submit(gctx, s.task(r, depth))
		if err := g.Wait(); depth > 0 && limit == 2 && errors.Is(err, workpool.ErrDropped) {
			s.hurried.Add(1) // the drop may have ended a wait at the limit
		}
	case 6:
		tasks := []func(context.Context) error{task, leaf, s.task(r, depth)}
		for _, err := range workpool.Map(ctx, p, count(3, new(int)), func(ctx context.Context, i int) (int, error) { return i, tasks[i](ctx) }) {
			if err != nil || r.IntN(4) == 0 {
				break
			}
		}
	case 7:
		key := r.IntN(3)
		_ = s.keyed[i].Submit(ctx, key, func(ctx context.Context) {
			if s.inKey[i][key].Swap(true) {
				s.t.Error("two tasks of one key overlap")
			}
			defer s.inKey[i][key].Store(false)
			_ = task(ctx)
		})
	case 8:
		if err := s.keyed[i].Do(ctx, -1, leaf); depth > 0 && errors.Is(err, workpool.ErrDropped) {
			s.hurried.Add(1) // the task ahead of it may have been its guest
		}
	}
}

// Empty tasks keep the ring, its gate and the wake-ups racing.
func TestFloodRunsEveryTaskOnce(t *testing.T) {
	const submitters, each = 8, 500
	atEachGOMAXPROCS(t, 8, func(t *testing.T, r *rand.Rand) {
		p := newPool(t, workpool.Config{MaxWorkers: stormLimit, QueueSize: pick(r, workpool.NoQueue, 1, 7, 100, 0)})
		runs := make([]int, submitters*each)
		var m meter
		var wg sync.WaitGroup
		for i := range submitters {
			wg.Go(func() {
				for j := range each {
					must(t, p.Go(func() { m.enter(); runs[i*each+j]++; m.leave() }))
				}
			})
		}
		for range pick(r, 0, 50) {
			must(t, p.Resize(1+r.IntN(stormLimit)))
			p.Pause()
			runtime.Gosched()
			p.Resume()
		}
		wg.Wait()
		wantLoad(t, p, 0, 0, 0)
		for i, n := range runs {
			if n != 1 {
				t.Fatalf("task %d ran %d times", i, n)
			}
		}
		if peak := m.peak.Load(); peak > stormLimit {
			t.Errorf("%d tasks ran at once", peak)
		}
	})
}

// Tasks that come singly keep their worker racing Pause and Resize for them.
func TestSingleTasksRunOnceThoughTheyAreTakenBack(t *testing.T) {
	const rounds = 300
	atEachGOMAXPROCS(t, 4, func(t *testing.T, r *rand.Rand) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, MinWorkers: r.IntN(3)})
		var ran atomic.Int64
		want := int64(0)
		for range rounds {
			for range pick(r, 1, 1, 1, 3) {
				must(t, p.Go(func() { ran.Add(1) }))
				want++
			}
			for range r.IntN(50) {
				p.Stats() // gives the worker time to wake
			}
			if r.IntN(2) == 0 {
				p.Pause()
				p.Resume()
			} else {
				must(t, p.Resize(1+r.IntN(2)))
			}
			wantLoad(t, p, 0, 0, 0)
			wantEqual(t, "runs", ran.Load(), want)
		}
	})
}
