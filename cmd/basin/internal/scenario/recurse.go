package scenario

import (
	"context"
	"runtime"
	"sync"

	"github.com/basin/basin/lab"
	"github.com/basin/basin/workpool"
)

// recurse has each task outgrow the smallest stack, though after a collection
// the runtime may start goroutines on larger ones. Both pools have a worker for
// each core and the same queue.
func recurse() lab.Scenario {
	const tasks, depth, queueSize = 10_000, 100, 4096
	var done sync.WaitGroup
	task := func() {
		descend(depth)
		done.Done()
	}
	batch := func(submit func() error) func(context.Context) error {
		return func(context.Context) error {
			done.Add(tasks)
			for range tasks {
				if err := submit(); err != nil {
					return err
				}
			}
			done.Wait()
			return nil
		}
	}

	var queue chan func()
	var pool *workpool.Pool
	return lab.Scenario{Name: "recurse", About: "run 10,000 tasks that each recurse 100 deep", Arms: []lab.Work{{
		Name: noPool,
		Op:   batch(func() error { go task(); return nil }),
	}, {
		Name: "channel",
		Setup: func(context.Context) error {
			queue = make(chan func(), queueSize)
			for range runtime.GOMAXPROCS(0) {
				go func() {
					for task := range queue {
						task()
					}
				}()
			}
			return nil
		},
		Op:       batch(func() error { queue <- task; return nil }),
		Teardown: func() error { close(queue); return nil },
	}, {
		Name: basin,
		Setup: func(context.Context) (err error) {
			pool, err = workpool.New(workpool.Config{MaxWorkers: runtime.GOMAXPROCS(0), QueueSize: queueSize})
			return err
		},
		Op:       batch(func() error { return pool.Go(task) }),
		Teardown: func() error { return pool.Close() },
	}}}
}

//go:noinline
func descend(depth int) {
	if depth > 0 {
		descend(depth - 1)
	}
}
