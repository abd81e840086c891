package workpool_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/basin/basin/workpool"
)

func TestLeasedTasksRunOnceAndInOrderWhateverInterruptsThem(t *testing.T) {
	for seed := range scaled(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		var dropped, accepted, ran atomic.Int64
		cfg := workpool.Config{MaxWorkers: 1 + r.IntN(4), QueueSize: []int{8, 200, 4096}[r.IntN(3)], Timings: r.IntN(3) == 0,
			OnDrop: func(context.Context, error) { dropped.Add(1) }}
		if r.IntN(3) == 0 {
			cfg.TaskTimeout = time.Hour
		}
		root := newPool(t, cfg)
		var submitters sync.WaitGroup
		for n := range 1 + r.Uint64N(3) {
			p := root
			if r.IntN(2) == 0 {
				p = newSub(t, root, workpool.SubConfig{Name: "sub"})
			}
			submitters.Go(func() {
				r := rand.New(rand.NewPCG(seed, n+1))
				task := func() func() {
					accepted.Add(1)
					what := r.IntN(200)
					return func() {
						switch ran.Add(1); what {
						case 0:
							panic(errBoom)
						case 1:
							p.Stats()
						case 2:
							runtime.Gosched()
						case 3:
							must(t, p.Do(background, func(context.Context) error { runtime.Gosched(); return nil }))
						case 4:
							g, _ := p.Group(background)
							for range 20 {
								g.Go(func() error { return nil })
							}
							must(t, g.Wait())
						case 5:
							p.Pause()
							p.Resume()
						}
					}
				}
				k, next := workpool.NewKeyed[int](p), 0
				for round := range 4 {
					for i := range 200 {
						fn := task()
						must(t, k.Go(0, func() { wantEqual(t, "order", next, round*200+i); next++; fn() }))
					}
					ctx, cancel := context.WithCancel(background)
					g, _ := p.Group(ctx)
					g.KeepGoing()
					last := r.IntN(600)
					for i := range 200 {
						fn := task()
						run := func() {
							if i == last {
								cancel()
							}
							fn()
						}
						if round%2 == 0 || last < 200 && cfg.QueueSize < 4096 { // a Submit that is blocked would be refused
							g.Go(func() error { run(); return nil })
						} else {
							g.Submit(background, func(context.Context) error { run(); return nil })
						}
					}
					_ = g.Wait()
					cancel()
				}
				must(t, k.Wait(background))
			})
		}
		submitters.Wait()
		must(t, root.Close())
		wantEqual(t, "tasks run or dropped", ran.Load()+dropped.Load(), accepted.Load())
	}
}
