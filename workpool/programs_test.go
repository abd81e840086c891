package workpool_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/basin/basin/workpool"
)

// These tests run random programs of nested waits. Each must finish, which its bubble
// checks, and must run or report each task once. Unless it uses one of the things that
// may pass a limit, it must also keep every limit exactly.

const usualPrograms = 60

var programs = flag.Uint64("programs", usualPrograms, "how many random programs of each style to run; the other seeded tests grow in proportion")

// scaled returns how many seeds to try, for a test that usually tries n.
func scaled(n uint64) uint64 { return n * *programs / usualPrograms }

// A style says what a program does, beyond waiting in Do, groups, futures and Map.
type style struct {
	subs     bool // it has limited sub-pools, which it enters in one order
	circles  bool // or in any order
	locks    bool // its tasks hold locks while they wait
	bare     bool // they pass on no context
	keys     bool // they wait for keys and for whole sub-pools
	faults   bool // they panic, and the callbacks wait for the pool
	pauses   bool // pools are paused and resumed meanwhile
	bounds   bool // queues are tiny, and tasks leave detached work
	batches  bool // tasks add to a small Batcher, and flush it
	limits   bool // groups have limits
	helpers  bool // other goroutines wait for tasks, which also take Future.Done
	timeouts bool // waits give up
}

func (s style) exact() bool {
	return !s.circles && !s.batches && !s.limits && !s.helpers && !s.timeouts
}

func TestRandomProgramsFinishWithinTheirLimits(t *testing.T) {
	for name, s := range map[string]style{
		"locks":              {locks: true},
		"no contexts":        {locks: true, subs: true, bare: true},
		"sub-pools":          {locks: true, subs: true},
		"circles":            {subs: true, circles: true},
		"keys":               {locks: true, subs: true, keys: true},
		"callbacks":          {locks: true, subs: true, keys: true, faults: true},
		"pauses":             {locks: true, subs: true, keys: true, pauses: true},
		"bounds":             {subs: true, keys: true, bounds: true},
		"batches":            {locks: true, subs: true, batches: true, limits: true},
		"helpers":            {locks: true, helpers: true},
		"helpers in circles": {subs: true, circles: true, helpers: true, faults: true},
		"all but locks":      {true, true, false, false, true, true, true, true, true, true, true, true},
	} {
		for seed := range *programs {
			bubble(t, fmt.Sprint(name, "/", seed), func(t *testing.T) { runProgram(t, s, rand.New(rand.NewPCG(seed, 7))) })
		}
	}
}

// A program's sub-pools and locks are steps on one ladder, which it only climbs.
type program struct {
	style
	t       *testing.T
	root    *stage
	ladder  []rung
	batcher *workpool.Batcher[int]

	loose         sync.WaitGroup // detached work, and goroutines
	ran, reported atomic.Int64
	hurried       atomic.Int64 // waits that a panic in their group has cancelled, which may pass a limit
}

// A rung is a lock or a sub-pool.
type rung struct {
	lock latch
	*stage
}

// A footing is where a task is, and what it and its waiters hold.
type footing struct {
	*stage
	height int // rungs below this are out of bounds
	depth  int
}

func runProgram(t *testing.T, s style, r *rand.Rand) {
	p := &program{style: s, t: t}
	cfg := workpool.Config{MaxWorkers: 1 + r.IntN(4), Order: pick(r, workpool.FIFO, workpool.FIFO, workpool.LIFO), Timings: r.IntN(4) == 0}
	callBack := func() {
		p.reported.Add(1)
		_ = p.root.Do(background, p.leaf(p.root, rand.New(rand.NewPCG(0, 0))))
	}
	cfg.OnPanic = func(context.Context, *workpool.PanicError) { callBack() }
	cfg.OnDrop = func(context.Context, error) { callBack() }
	if s.bounds {
		cfg.QueueSize = pick(r, workpool.NoQueue, 1, 3)
	}
	p.root = newStage(newPool(t, cfg), nil)
	stages := []*stage{p.root}
	for range 6 {
		switch {
		case s.subs && r.IntN(2) == 0:
			sub := newSub(t, p.root.Pool, workpool.SubConfig{MaxWorkers: 1 + r.IntN(2), QueueSize: cfg.QueueSize})
			stages = append(stages, newStage(sub, p.root))
			p.ladder = append(p.ladder, rung{stage: stages[len(stages)-1]})
		case s.locks:
			p.ladder = append(p.ladder, rung{lock: make(latch, 1)})
		}
	}
	var err error
	p.batcher, err = workpool.NewBatcher(p.root.Pool, workpool.BatchConfig[int]{
		MaxItems: 2, MaxPending: 2, MaxDelay: time.Millisecond, Ordered: r.IntN(2) == 0,
		Flush: func(ctx context.Context, _ []int) error { return p.leaf(p.root, rand.New(rand.NewPCG(0, 0)))(ctx) },
	})
	must(t, err)

	for range 2 + r.IntN(8) {
		at := p.step(footing{stage: p.root}, r)
		p.detach(at.stage, p.task(at, r), false)
	}
	for i := 0; s.pauses && i < 20; i++ {
		q := pick(r, stages...)
		q.Pause()
		dawdle(r)
		q.Resume()
		time.Sleep(time.Millisecond)
	}
	p.loose.Wait()
	must(t, p.batcher.Flush(background))
	must(t, p.root.Wait(background))
	p.loose.Wait()

	st := p.root.Stats()
	wantEqual(t, "tasks that ran", p.ran.Load(), int64(st.Completed+st.Panicked))
	wantEqual(t, "tasks that were reported", p.reported.Load(), int64(st.Dropped+st.Panicked))
	for _, q := range stages {
		if peak, limit := q.peak.Load(), q.Stats().Limit; s.exact() && peak > int64(limit)+p.hurried.Load() {
			t.Errorf("%d tasks ran at once, with a limit of %d", peak, limit)
		}
	}
}

func (p *program) detach(to *stage, task func(context.Context) error, nested bool) {
	p.loose.Add(1)
	if p.bare || p.bounds && nested {
		must(p.t, to.Go(func() { defer p.loose.Done(); _ = task(background) }))
	} else {
		must(p.t, to.Submit(background, func(ctx context.Context) { defer p.loose.Done(); _ = task(ctx) }))
	}
}

// step returns a footing for the work of a task at from: in the root, in its own
// sub-pool, or in one further up the ladder.
func (p *program) step(from footing, r *rand.Rand) footing {
	to := footing{p.root, from.height, from.depth + 1}
	if p.circles {
		to.height = 0
	}
	if i := to.height + r.IntN(len(p.ladder)-to.height+2); i < len(p.ladder) && p.ladder[i].stage != nil {
		to.stage, to.height = p.ladder[i].stage, i+1
	} else if r.IntN(2) == 0 {
		to.stage = from.stage
	}
	return to
}

func (p *program) leaf(s *stage, r *rand.Rand) func(context.Context) error {
	r = fork(r)
	return func(context.Context) error { p.ran.Add(1); s.work(r); return nil }
}

func (p *program) task(at footing, r *rand.Rand) func(context.Context) error {
	r = fork(r)
	return func(ctx context.Context) error {
		p.ran.Add(1)
		if p.bare {
			ctx = background
		}
		if i := at.height + r.IntN(4); i < len(p.ladder) && p.ladder[i].lock != nil {
			p.ladder[i].lock <- struct{}{}
			defer func() { <-p.ladder[i].lock }()
			at.height = i + 1
		}
		at.work(r)
		for range r.IntN(max(1, 5-at.depth)) {
			p.wait(ctx, at, r)
			at.work(r)
		}
		if p.faults && r.IntN(6) == 0 {
			panic(errBoom)
		}
		return nil
	}
}

// noteHurry takes the result of a wait that can give up while its guest runs.
func (p *program) noteHurry(err error) {
	if errors.Is(err, context.Canceled) {
		p.hurried.Add(1)
	}
}

// wait has the task at from start some work, and wait for it.
func (p *program) wait(ctx context.Context, from footing, r *rand.Rand) {
	to := p.step(from, r)
	a, b, c := p.task(to, r), p.task(to, r), p.task(to, r)
	call := func(ctx context.Context, task func(context.Context) error) (int, error) { return 0, task(ctx) }
	future := func() *workpool.Future[int] {
		return workpool.Async(ctx, to.Pool, func(ctx context.Context) (int, error) { return call(ctx, a) })
	}
	if p.timeouts && r.IntN(4) == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(r.IntN(4))*time.Millisecond)
		defer cancel()
	}
	switch way := r.IntN(11); {
	case way == 0:
		g, ctx := to.Group(ctx)
		if p.limits {
			g.SetLimit(1 + r.IntN(2))
		}
		for _, task := range []func(context.Context) error{a, b, c} {
			if p.helpers || r.IntN(2) == 0 { // only its own context ties a helper to a task
				g.Submit(ctx, task)
			} else {
				g.Go(func() error { return task(ctx) })
			}
			from.work(r)
		}
		_ = g.Wait()
	case way == 1:
		f := future()
		from.work(r)
		g, ctx := p.root.Group(ctx) // whose tasks share the wait
		for range r.IntN(3) {
			g.Go(func() error { p.ran.Add(1); _, err := f.Wait(ctx); p.noteHurry(err); return nil })
		}
		_ = g.Wait()
		_, _ = f.Wait(background)
	case way == 2:
		// These take no lock, since one that is not needed next is not waited for.
		leaves := []func(context.Context) error{p.leaf(to.stage, r), p.leaf(to.stage, r), p.leaf(to.stage, r)}
		for _, err := range workpool.Map(ctx, to.Pool, slices.Values(leaves), call) {
			if from.work(r); err != nil {
				break
			}
		}
	case way == 3 && p.keys:
		p.noteHurry(to.keyed.Do(ctx, r.IntN(2), p.leaf(to.stage, r)))
	case way == 4 && p.keys:
		sub := newStage(newSub(p.t, to.Pool, workpool.SubConfig{MaxWorkers: 1}), to.stage)
		for range 3 {
			leaf := p.leaf(sub, r)
			must(p.t, sub.keyed.Submit(context.WithoutCancel(ctx), r.IntN(2), func(ctx context.Context) { _ = leaf(ctx) }))
		}
		must(p.t, sub.Close())
	case way == 5 && p.bounds:
		for range 4 {
			p.detach(to.stage, p.leaf(to.stage, r), true)
		}
	case way == 6 && p.batches:
		for i := range 3 {
			_ = p.batcher.Add(ctx, i)
		}
		_ = p.batcher.Flush(ctx)
	case way == 7 && p.helpers:
		var helpers sync.WaitGroup
		helpers.Go(func() { _ = to.Do(ctx, a) })
		helpers.Go(func() { _ = to.Do(ctx, b) })
		helpers.Wait()
	case way == 8 && p.helpers:
		<-future().Done()
	default:
		_ = to.Do(ctx, a)
	}
}
