package main

import (
	"slices"

	"github.com/alitto/pond/v2"
	"github.com/bytedance/gopkg/util/gopool"
	cloudwego "github.com/cloudwego/gopkg/concurrency/gopool"
	"github.com/panjf2000/ants/v2"
	concpool "github.com/sourcegraph/conc/pool"
	"golang.org/x/sync/errgroup"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/workpool"
)

// A goroutinePool is one way to run task on at most limit goroutines. The
// submit func that open returns hands the task in n times. Each pool has a
// loop of its own so that the calls being measured are direct.
type goroutinePool struct {
	name string
	open func(limit int, task func()) (submit func(n int))
}

var goroutinePools = []goroutinePool{
	basinGo(harness.Basin, workpool.Config{}),
	{"go", func(_ int, task func()) func(int) { // has no limit
		return func(n int) {
			for range n {
				go task()
			}
		}
	}},
	{"channel", func(limit int, task func()) func(int) {
		tasks := startChannelWorkers(limit, func(task func()) { task() })
		return func(n int) {
			for range n {
				tasks <- task
			}
		}
	}},
	{"ants", func(limit int, task func()) func(int) {
		p := harness.Must(ants.NewPool(limit, ants.WithDisablePurge(true)))
		return func(n int) {
			for range n {
				harness.Check(p.Submit(task))
			}
		}
	}},
	{"pond", func(limit int, task func()) func(int) {
		p := pond.NewPool(limit, pond.WithoutPanicRecovery())
		return func(n int) {
			for range n {
				harness.Check(p.Go(task))
			}
		}
	}},
	bytedanceGopool("gopool", 1),
	bytedanceGopool("gopool 1000", 1000),
	{"cloudwego", func(limit int, task func()) func(int) { // has no limit
		options := cloudwego.DefaultOption()
		options.MaxIdleWorkers = limit
		p := cloudwego.NewGoPool("bench", options)
		return func(n int) {
			for range n {
				p.Go(task)
			}
		}
	}},
	{"conc", func(limit int, task func()) func(int) {
		p := concpool.New().WithMaxGoroutines(limit) // stays warm because nothing calls Wait
		return func(n int) {
			for range n {
				p.Go(task)
			}
		}
	}},
	{"errgroup", func(limit int, task func()) func(int) {
		var g errgroup.Group
		g.SetLimit(limit)
		fn := infallible(task)
		return func(n int) {
			for range n {
				g.Go(fn)
			}
		}
	}},
}

// bytedanceGopool starts another worker only once so many tasks are queued.
func bytedanceGopool(name string, scaleThreshold int32) goroutinePool {
	return goroutinePool{name, func(limit int, task func()) func(int) {
		p := gopool.NewPool("bench", int32(limit), &gopool.Config{ScaleThreshold: scaleThreshold})
		return func(n int) {
			for range n {
				p.Go(task)
			}
		}
	}}
}

func poolsNamed(names ...string) []goroutinePool {
	return slices.DeleteFunc(slices.Clone(goroutinePools), func(p goroutinePool) bool { return !slices.Contains(names, p.name) })
}

// basinGo submits through Go to a pool that has cfg and the limit.
func basinGo(name string, cfg workpool.Config) goroutinePool {
	return goroutinePool{name, func(limit int, task func()) func(int) {
		cfg.MaxWorkers = limit
		p := harness.Must(workpool.New(cfg))
		return func(n int) {
			for range n {
				harness.Check(p.Go(task))
			}
		}
	}}
}

func newWorkpool(limit int) *workpool.Pool {
	return harness.Must(workpool.New(workpool.Config{MaxWorkers: limit}))
}

// startChannelWorkers starts the pool that people write by hand.
func startChannelWorkers[T any](workers int, fn func(T)) chan<- T {
	ch := make(chan T, 4096)
	for range workers {
		go func() {
			for v := range ch {
				fn(v)
			}
		}()
	}
	return ch
}

func infallible(task func()) func() error {
	return func() error { task(); return nil }
}
