package main

import (
	"context"
	"sync"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/workpool"
)

// These workloads are the calls that a server makes, each with a request's context.
func init() {
	register(
		waitedFor("Do", "Run one empty task and wait for it, limit 64.", 1, 64, doWays, harness.Beats(harness.Time, 4, "ants")),
		waitedFor("DoCrowd", "Do, from 32 callers.", 32, 64, doWays, harness.Beats(harness.Time, 3, "ants")),
		waitedFor("DoContended", "Do, from 64 callers, limit 1.", 64, 1, doWays, harness.Within(harness.Time, 25, "semaphore")),
		waitedFor("DoOptions", "Do, in other ways: with Timings and StuckAfter, on a sub-pool, inside a task, and with a task that asks for Done.", 1, 64, otherDoWays),
		waitedFor("Async", "Start one empty task for its result, and wait for that.", 1, 64, asyncWays),
		waitedFor("KeyedDo", "Do, from 32 callers with a key each.", 32, 64, keyedWays),
		waitedFor("Requests", "32 callers, each of which runs a group of five empty tasks at a time, limit 64.", 32, 64, groupWays(emptyTask), harness.Beats(harness.Time, 2, "errgroup")),
		waitedFor("RequestsStack", "Requests, with tasks that each use 8 KiB of stack.", 32, 64, groupWays(func(context.Context) error { useStack(8); return nil })),
	)
}

// A calling makes a pool, and returns a function that makes a caller of it.
type calling struct {
	name string
	open func(limit int) func(ctx context.Context) (call func())
}

func emptyTask(context.Context) error { return nil }

// waitedFor times calls that return when their work is done, shared among some callers.
func waitedFor(name, about string, callers, limit int, ways []calling, targets ...harness.Target) harness.Workload {
	const each = 100
	w := harness.Workload{Name: name, About: about, Unit: "call", Ops: callers * each, Targets: targets}
	for _, way := range ways {
		w.Arms = append(w.Arms, harness.Arm{Name: way.name, Run: func(b *harness.B) {
			newCaller := way.open(limit)
			calls := make([]func(), callers)
			for i := range calls {
				calls[i] = newCaller(requestContext())
			}
			b.Time(func(n int) {
				var wg sync.WaitGroup
				for _, call := range calls {
					wg.Go(func() {
						for range n * each {
							call()
						}
					})
				}
				wg.Wait()
			})
		}})
	}
	return w
}

func basinDo(name string, pool func(limit int) *workpool.Pool, task func(context.Context) error) calling {
	return calling{name, func(limit int) func(context.Context) func() {
		p := pool(limit)
		return func(ctx context.Context) func() { return func() { harness.Check(p.Do(ctx, task)) } }
	}}
}

var antsAndWait = calling{"ants", func(limit int) func(context.Context) func() {
	p := harness.Must(ants.NewPool(limit, ants.WithDisablePurge(true)))
	return func(ctx context.Context) func() {
		done := make(chan error, 1)
		task := func() { done <- emptyTask(ctx) }
		return func() {
			harness.Check(p.Submit(task))
			harness.Check(<-done)
		}
	}
}}

var doWays = []calling{
	basinDo(harness.Basin, newWorkpool, emptyTask),
	antsAndWait,
	{"semaphore", func(limit int) func(context.Context) func() {
		sem := semaphore.NewWeighted(int64(limit))
		return func(ctx context.Context) func() {
			return func() {
				harness.Check(sem.Acquire(ctx, 1))
				harness.Check(emptyTask(ctx))
				sem.Release(1)
			}
		}
	}},
}

var otherDoWays = []calling{
	basinDo(harness.Basin, func(limit int) *workpool.Pool {
		return harness.Must(workpool.New(workpool.Config{MaxWorkers: limit, Timings: true, StuckAfter: time.Minute}))
	}, emptyTask),
	basinDo("basin Sub", func(limit int) *workpool.Pool { return harness.Must(newWorkpool(limit).Sub(workpool.SubConfig{})) }, emptyTask),
	{"basin nested", func(limit int) func(context.Context) func() {
		p := newWorkpool(limit)
		outer := func(ctx context.Context) error { return p.Do(ctx, emptyTask) }
		return func(ctx context.Context) func() { return func() { harness.Check(p.Do(ctx, outer)) } }
	}},
	basinDo("basin Done", newWorkpool, func(ctx context.Context) error { ctx.Done(); return nil }),
	antsAndWait,
}

var asyncWays = []calling{
	{harness.Basin, func(limit int) func(context.Context) func() {
		p := newWorkpool(limit)
		task := func(context.Context) (int, error) { return 1, nil }
		return func(ctx context.Context) func() {
			return func() { harness.Must(workpool.Async(ctx, p, task).Wait(ctx)) }
		}
	}},
	{"pond", func(limit int) func(context.Context) func() {
		p := pond.NewResultPool[int](limit)
		task := func() int { return 1 }
		return func(context.Context) func() { return func() { harness.Must(p.Submit(task).Wait()) } }
	}},
	{"go", func(int) func(context.Context) func() { // has no limit
		return func(ctx context.Context) func() {
			return func() {
				result := make(chan int, 1)
				go func() { result <- 1 }()
				select {
				case <-result:
				case <-ctx.Done():
				}
			}
		}
	}},
}

var keyedWays = []calling{
	{harness.Basin, func(limit int) func(context.Context) func() {
		k, keys := workpool.NewKeyed[int](newWorkpool(limit)), 0
		return func(ctx context.Context) func() {
			keys++
			key := keys
			return func() { harness.Check(k.Do(ctx, key, emptyTask)) }
		}
	}},
	{"locks and semaphore", func(limit int) func(context.Context) func() { // never forgets a key
		var locks sync.Map
		sem, keys := semaphore.NewWeighted(int64(limit)), 0
		return func(ctx context.Context) func() {
			keys++
			key := keys
			locks.Store(key, new(sync.Mutex))
			return func() {
				lock, _ := locks.Load(key)
				lock.(*sync.Mutex).Lock()
				harness.Check(sem.Acquire(ctx, 1))
				harness.Check(emptyTask(ctx))
				sem.Release(1)
				lock.(*sync.Mutex).Unlock()
			}
		}
	}},
}

func groupWays(task func(context.Context) error) []calling {
	return []calling{
		{harness.Basin, func(limit int) func(context.Context) func() {
			p := newWorkpool(limit)
			return func(ctx context.Context) func() {
				return func() {
					g, ctx := p.Group(ctx)
					for range 5 {
						g.Go(func() error { return task(ctx) })
					}
					harness.Check(g.Wait())
				}
			}
		}},
		{"errgroup", func(int) func(context.Context) func() { // has no limit
			return func(ctx context.Context) func() {
				return func() {
					g, ctx := errgroup.WithContext(ctx)
					for range 5 {
						g.Go(func() error { return task(ctx) })
					}
					harness.Check(g.Wait())
				}
			}
		}},
	}
}
