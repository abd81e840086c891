package main

import (
	"context"
	"fmt"
	"time"

	"github.com/bytedance/gopkg/util/gopool"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/workpool"
)

// These workloads are Empty, submitted in other ways.
func init() {
	plain, ants := basinGo(harness.Basin, workpool.Config{}), poolsNamed("ants")[0]
	options := []harness.Target{
		harness.NoAllocs().For("basin Timings"),
		harness.Beats(harness.Time, 2.5, "ants").For("basin LIFO"),
		harness.Beats(harness.Time, 2.5, "ants").For("basin Keyed"),
	}
	for _, option := range []string{"MaxQueueDelay", "Adaptive", "Sub", "Timings", "Labels", "StuckAfter"} {
		options = append(options, harness.Beats(harness.Time, 4, "ants").For("basin "+option))
	}
	register(
		emptyBatch.on(append([]goroutinePool{{harness.Basin, basinProduction}}, poolsNamed("channel", "ants", "pond", "gopool")...), harness.Workload{
			Name: "Production",
			About: "Empty, through Submit with a request's context, to four Fair sub-pools in turn, with Timings, Labels, " +
				"StuckAfter and MaxQueueDelay. The peers are bare.",
			Targets: []harness.Target{harness.Beats(harness.Time, 1.5, "ants")},
		}),
		emptyBatch.on([]goroutinePool{plain, basinSubmit("basin Submit", 0), basinSubmit("basin TaskTimeout", time.Minute), {"gopool CtxGo", gopoolCtxGo}, ants}, harness.Workload{
			Name:    "Submit",
			About:   "Empty, with a request's context passed to each task. The first row is Go, which takes none, as ants does not.",
			Targets: []harness.Target{harness.Beats(harness.Time, 3, "ants").For("basin Submit"), harness.Beats(harness.Time, 2, "ants").For("basin TaskTimeout")},
		}),
		emptyBatch.on([]goroutinePool{
			plain,
			basinGo("basin LIFO", workpool.Config{Order: workpool.LIFO}),
			basinGo("basin MaxQueueDelay", workpool.Config{MaxQueueDelay: time.Minute}),
			basinGo("basin Adaptive", workpool.Config{Adaptive: true}),
			{"basin Sub", basinSub},
			{"basin Keyed", basinKeyed},
			basinGo("basin Timings", workpool.Config{Timings: true}),
			basinGo("basin Labels", workpool.Config{Name: "bench", Labels: true}),
			basinGo("basin StuckAfter", workpool.Config{StuckAfter: time.Minute}),
			ants,
		}, harness.Workload{
			Name:    "Options",
			About:   "Empty, with one option at a time. Sub is one sub-pool under Fair, and Keyed takes 100 keys in turn.",
			Targets: options,
		}),
	)
}

func basinProduction(limit int, task func()) func(int) {
	root := harness.Must(workpool.New(workpool.Config{
		Name: "bench", MaxWorkers: limit, Share: workpool.Fair,
		Timings: true, Labels: true, StuckAfter: time.Minute, MaxQueueDelay: time.Minute,
	}))
	var subs [4]*workpool.Pool
	for i := range subs {
		subs[i] = harness.Must(root.Sub(workpool.SubConfig{Name: fmt.Sprint("tenant", i), MaxQueueDelay: time.Minute}))
	}
	ctx := requestContext()
	fn := func(context.Context) { task() }
	return func(n int) {
		for i := range n {
			harness.Check(subs[i%len(subs)].Submit(ctx, fn))
		}
	}
}

// requestContext returns a context that has a value and can be cancelled.
func requestContext() context.Context {
	type key struct{}
	ctx, cancel := context.WithCancel(context.Background())
	return context.WithValue(ctx, key{}, cancel)
}

func basinSubmit(name string, timeout time.Duration) goroutinePool {
	return goroutinePool{name, func(limit int, task func()) func(int) {
		p, ctx := harness.Must(workpool.New(workpool.Config{MaxWorkers: limit, TaskTimeout: timeout})), requestContext()
		fn := func(context.Context) { task() }
		return func(n int) {
			for range n {
				harness.Check(p.Submit(ctx, fn))
			}
		}
	}}
}

func gopoolCtxGo(limit int, task func()) func(int) {
	p, ctx := gopool.NewPool("bench", int32(limit), gopool.NewConfig()), requestContext()
	return func(n int) {
		for range n {
			p.CtxGo(ctx, task)
		}
	}
}

func basinSub(limit int, task func()) func(int) {
	p := harness.Must(newWorkpool(limit).Sub(workpool.SubConfig{}))
	return func(n int) {
		for range n {
			harness.Check(p.Go(task))
		}
	}
}

func basinKeyed(limit int, task func()) func(int) {
	keyed := workpool.NewKeyed[int](newWorkpool(limit))
	return func(n int) {
		for i := range n {
			harness.Check(keyed.Go(i%100, task))
		}
	}
}
