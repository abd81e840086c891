package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/workpool"
)

const (
	batchSize  = 100
	batchDelay = 10 * time.Millisecond
)

var unfilled = harness.Metric{Name: "% of each batch unfilled", Kind: harness.Count}

// A batcher is one way to gather ints for flush.
type batcher struct {
	name string
	open func(p *workpool.Pool, flush func([]int)) (add func(context.Context, int))
}

var batchers = []batcher{
	{harness.Basin, func(p *workpool.Pool, flush func([]int)) func(context.Context, int) {
		b := harness.Must(workpool.NewBatcher(p, workpool.BatchConfig[int]{
			MaxItems: batchSize, MaxDelay: batchDelay,
			Flush: func(_ context.Context, batch []int) error { flush(batch); return nil },
		}))
		return func(ctx context.Context, v int) { harness.Check(b.Add(ctx, v)) }
	}},
	// The batcher that people write by hand. It has as much room as Basin's,
	// and is spared a select on the context.
	{"channel", func(_ *workpool.Pool, flush func([]int)) func(context.Context, int) {
		items := make(chan int, 16*batchSize)
		go func() {
			batch, tick := make([]int, 0, batchSize), time.Tick(batchDelay)
			for {
				select {
				case v := <-items:
					if batch = append(batch, v); len(batch) < batchSize {
						continue
					}
				case <-tick:
				}
				if len(batch) > 0 {
					flush(batch)
					batch = batch[:0]
				}
			}
		}()
		return func(_ context.Context, v int) { items <- v }
	}},
}

func init() {
	const items = 10_000
	add := harness.Workload{
		Name:    "Batch",
		About:   "One goroutine adds ints to batches of 100, whose flush is empty.",
		Unit:    "item",
		Ops:     items,
		Targets: []harness.Target{harness.Beats(harness.Time, 2), harness.AtMost(harness.Allocs, 0.011)},
	}
	backlog := harness.Workload{
		Name:    "BatchBacklog",
		About:   "10,000 tasks on 16 workers each add an int to batches of 100, whose flush sleeps for 1 ms. Basin flushes several at once, and the channel's goroutine one.",
		Unit:    "item",
		Ops:     items,
		Targets: []harness.Target{harness.AtMost(unfilled, 5)},
	}
	for _, kind := range batchers {
		add.Arms = append(add.Arms, harness.Arm{Name: kind.name, Run: func(b *harness.B) {
			add := kind.open(newWorkpool(16), func([]int) {})
			b.Time(func(n int) { // a bound on what is pending keeps the flushes in step
				for i := range n * items {
					add(context.Background(), i)
				}
			})
		}})
		backlog.Arms = append(backlog.Arms, harness.Arm{Name: kind.name, Run: func(b *harness.B) {
			var written sync.WaitGroup
			var batches atomic.Int64
			p := newWorkpool(16)
			add := kind.open(p, func(batch []int) {
				time.Sleep(time.Millisecond)
				batches.Add(1)
				written.Add(-len(batch))
			})
			task := func(ctx context.Context) { add(ctx, 1) }
			b.Once(func() {
				written.Add(items)
				for range items {
					harness.Check(p.Submit(context.Background(), task))
				}
				written.Wait()
			})
			b.Report(unfilled, 100-100*items/float64(batches.Load()*batchSize))
		}})
	}
	register(add, backlog)
}
