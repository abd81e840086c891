package main

import (
	"context"
	"sync"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/workpool"
)

// These workloads are the rest of workpool's calls.
func init() {
	newAnts := func(limit int) *ants.Pool { return harness.Must(ants.NewPool(limit, ants.WithDisablePurge(true))) }
	one := func(name, about string, callers int, ways ...calling) harness.Workload {
		return waitedFor(name, about, callers, 64, ways)
	}
	register(
		one("PoolLife", "Make a pool, run one task, and close it.", 1,
			eachCall(harness.Basin, func(limit int) int { return limit }, func(_ context.Context, limit int) {
				p := newWorkpool(limit)
				harness.Check(p.Go(func() {}))
				harness.Check(p.Close())
			}),
			eachCall("pond", func(limit int) int { return limit }, func(_ context.Context, limit int) {
				p := pond.NewPool(limit)
				harness.Check(p.Go(func() {}))
				p.StopAndWait()
			})),
		one("SubLife", "The same, for a sub-pool, from 32 callers.", 32,
			eachCall(harness.Basin, newWorkpool, func(_ context.Context, p *workpool.Pool) {
				sub := harness.Must(p.Sub(workpool.SubConfig{MaxWorkers: 2}))
				harness.Check(sub.Go(func() {}))
				harness.Check(sub.Close())
			}),
			eachCall("pond", func(limit int) pond.Pool { return pond.NewPool(limit) }, func(_ context.Context, p pond.Pool) {
				sub := p.NewSubpool(2)
				harness.Check(sub.Go(func() {}))
				sub.StopAndWait()
			})),
		one("PoolStats", "Read a pool's gauges and counters.", 1,
			eachCall(harness.Basin, newWorkpool, func(_ context.Context, p *workpool.Pool) { p.Stats() }),
			eachCall("ants", newAnts, func(_ context.Context, p *ants.Pool) { _ = p.Running() + p.Waiting() + p.Cap() })),
		one("PoolResize", "Lower a pool's limit, and raise it again.", 1,
			eachCall(harness.Basin, newWorkpool, func(_ context.Context, p *workpool.Pool) {
				harness.Check(p.Resize(32))
				harness.Check(p.Resize(64))
			}),
			eachCall("ants", newAnts, func(_ context.Context, p *ants.Pool) { p.Tune(32); p.Tune(64) })),
		one("Refused", "Offer a task to a full pool, from 32 callers.", 32,
			eachCall(harness.Basin, func(int) *workpool.Pool {
				p := harness.Must(workpool.New(workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue}))
				harness.Check(p.Go(func() { time.Sleep(time.Hour) }))
				return p
			}, func(_ context.Context, p *workpool.Pool) { _ = p.TryGo(func() {}) }),
			eachCall("ants", func(int) *ants.Pool {
				p := harness.Must(ants.NewPool(1, ants.WithDisablePurge(true), ants.WithNonblocking(true)))
				harness.Check(p.Submit(func() { time.Sleep(time.Hour) }))
				return p
			}, func(_ context.Context, p *ants.Pool) { _ = p.Submit(func() {}) })),
		one("GroupSubmit", "Requests, with a context for each task.", 32,
			eachCall(harness.Basin, newWorkpool, func(ctx context.Context, p *workpool.Pool) {
				g, ctx := p.Group(ctx)
				for range 5 {
					g.Submit(ctx, emptyTask)
				}
				harness.Check(g.Wait())
			}),
			groupWays(emptyTask)[1]),
		one("BatchFlush", "Add an item and wait until it is written, from 32 callers.", 32,
			eachCall(harness.Basin, func(limit int) *workpool.Batcher[int] {
				return harness.Must(workpool.NewBatcher(newWorkpool(limit), workpool.BatchConfig[int]{
					MaxItems: 100, MaxDelay: time.Second, Flush: func(context.Context, []int) error { return nil },
				}))
			}, func(ctx context.Context, b *workpool.Batcher[int]) {
				harness.Check(b.Add(ctx, 1))
				harness.Check(b.Flush(ctx))
			}),
			eachCall("channel", func(int) chan<- *sync.WaitGroup { return startChannelWorkers(1, (*sync.WaitGroup).Done) },
				func(_ context.Context, writer chan<- *sync.WaitGroup) {
					var written sync.WaitGroup
					written.Add(1)
					writer <- &written
					written.Wait()
				})),
	)
}

// eachCall is a calling whose callers share what open returns.
func eachCall[P any](name string, open func(limit int) P, call func(context.Context, P)) calling {
	return calling{name, func(limit int) func(context.Context) func() {
		p := open(limit)
		return func(ctx context.Context) func() { return func() { call(ctx, p) } }
	}}
}
