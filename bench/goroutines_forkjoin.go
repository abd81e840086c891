package main

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/basin/basin/bench/harness"
)

// forkDepth makes a binary tree of just over a million tasks.
const forkDepth = 19

var peakGoroutines = harness.Metric{Name: "peak goroutines", Kind: harness.Count}

func init() {
	register(smallForkJoin(), harness.Workload{
		Name: "ForkJoin",
		About: "A million tasks in a binary tree, each waiting for its two children, limit 4. " +
			"The go statement has no limit; with one, the other pools deadlock.",
		Unit:    "task",
		Ops:     2<<forkDepth - 1,
		Peak:    true,
		Targets: []harness.Target{harness.AtMost(peakGoroutines, 1000)},
		Arms: []harness.Arm{
			{Name: harness.Basin, Run: func(b *harness.B) {
				p := newWorkpool(4)
				var leaves leafCount
				var fork func(context.Context, int) error
				fork = func(ctx context.Context, depth int) error {
					if depth == 0 {
						leaves.add()
						return nil
					}
					g, ctx := p.Group(ctx)
					child := func(ctx context.Context) error { return fork(ctx, depth-1) }
					g.Submit(ctx, child)
					g.Submit(ctx, child)
					return g.Wait()
				}
				b.Once(func() {
					harness.Check(p.Do(context.Background(), func(ctx context.Context) error { return fork(ctx, forkDepth) }))
				})
				leaves.report(b)
			}},
			{Name: "go", Run: func(b *harness.B) {
				var leaves leafCount
				var fork func(int)
				fork = func(depth int) {
					if depth == 0 {
						leaves.add()
						return
					}
					var wg sync.WaitGroup
					child := func() { fork(depth - 1) }
					wg.Go(child)
					wg.Go(child)
					wg.Wait()
				}
				b.Once(func() { fork(forkDepth) })
				leaves.report(b)
			}},
		},
	})
}

func smallForkJoin() harness.Workload {
	const depth = 13
	return harness.Workload{
		Name:    "ForkJoin13",
		About:   "ForkJoin with 16,383 tasks and a request's context, again and again. errgroup has no limit.",
		Unit:    "task",
		Ops:     2<<depth - 1,
		Targets: []harness.Target{harness.Beats(harness.Time, 1.5, "errgroup")},
		Arms: []harness.Arm{
			{Name: harness.Basin, Run: func(b *harness.B) {
				p, ctx := newWorkpool(4), requestContext()
				var fork func(context.Context, int) error
				fork = func(ctx context.Context, depth int) error {
					if depth == 0 {
						return nil
					}
					g, ctx := p.Group(ctx)
					child := func() error { return fork(ctx, depth-1) }
					g.Go(child)
					g.Go(child)
					return g.Wait()
				}
				repeat(b, func() { harness.Check(p.Do(ctx, func(ctx context.Context) error { return fork(ctx, depth) })) })
			}},
			{Name: "errgroup", Run: func(b *harness.B) {
				ctx := requestContext()
				var fork func(context.Context, int) error
				fork = func(ctx context.Context, depth int) error {
					if depth == 0 {
						return nil
					}
					g, ctx := errgroup.WithContext(ctx)
					child := func() error { return fork(ctx, depth-1) }
					g.Go(child)
					g.Go(child)
					return g.Wait()
				}
				repeat(b, func() { harness.Check(fork(ctx, depth)) })
			}},
		},
	}
}

// A leafCount counts the leaves of the tree, and samples the goroutines.
type leafCount struct{ leaves, peak atomic.Int64 }

func (c *leafCount) add() {
	if c.leaves.Add(1)%256 == 0 {
		c.peak.Store(max(c.peak.Load(), int64(runtime.NumGoroutine())))
	}
}

func (c *leafCount) report(b *harness.B) {
	if c.leaves.Load() != 1<<forkDepth {
		panic("some tasks did not run")
	}
	b.Report(peakGoroutines, float64(c.peak.Load()))
}
