package workpool_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/basin/basin/workpool"
)

func liveHeap() int64 {
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func wantFlatHeap(t *testing.T, before int64) {
	t.Helper()
	if grew := liveHeap() - before; grew > 256<<10 {
		t.Errorf("the heap grew by %d bytes", grew)
	}
}

func TestWarmSubmissionsDoNotAllocate(t *testing.T) {
	for name, cfg := range map[string]workpool.Config{
		"ring":     {MaxWorkers: 2},
		"lists":    {MaxWorkers: 2, Order: workpool.LIFO, Timings: true},
		"blocking": {MaxWorkers: 1, QueueSize: workpool.NoQueue},
	} {
		p := newPool(t, cfg)
		done := make(chan int, 3)
		task := func() { done <- 1 }
		bound, keyed := workpool.Bind(p, func(v [4]int) { done <- v[0] }), workpool.NewKeyed[int](p)
		for form, submit := range map[string]func() error{
			"Go":    func() error { return p.Go(task) },
			"Bind":  func() error { return bound.Go([4]int{1}) },
			"Keyed": func() error { return keyed.Go(1, task) },
		} {
			wantEqual(t, name+": allocations of "+form, 0, testing.AllocsPerRun(2000, func() {
				must(t, submit())
				must(t, submit())
				<-done
				<-done
			}))
		}
	}
}

func TestFinishedTasksAndTheirContextsAreNotRetained(t *testing.T) {
	type payload [1 << 10]byte
	use := func(ctx context.Context, v *payload) error { _ = ctx.Done(); v[0]++; return ctx.Err() }
	for name, submit := range map[string]func(context.Context, *workpool.Pool, *payload){
		"Go":    func(ctx context.Context, p *workpool.Pool, v *payload) { _ = p.Go(func() { _ = use(ctx, v) }) },
		"panic": func(_ context.Context, p *workpool.Pool, v *payload) { _ = p.Go(func() { panic(v) }) },
		"Bind":  func(_ context.Context, p *workpool.Pool, v *payload) { _ = workpool.Bind(p, func(*payload) {}).Go(v) },
		"Submit": func(ctx context.Context, p *workpool.Pool, v *payload) {
			_ = p.Submit(ctx, func(ctx context.Context) { _ = use(ctx, v) })
		},
		"Async": func(ctx context.Context, p *workpool.Pool, v *payload) {
			workpool.Async(ctx, p, func(ctx context.Context) (*payload, error) { return v, use(ctx, v) })
		},
		"Group": func(ctx context.Context, p *workpool.Pool, v *payload) {
			g, _ := p.Group(ctx)
			g.Submit(ctx, func(ctx context.Context) error { return use(ctx, v) })
			_ = g.Wait()
		},
		"Map": func(ctx context.Context, p *workpool.Pool, v *payload) {
			for _, err := range workpool.Map(ctx, p, slices.Values([]*payload{v}), func(ctx context.Context, v *payload) (int, error) {
				return 0, use(ctx, v)
			}) {
				must(t, err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
				v := new(payload)
				ref := weak.Make(v)
				submit(context.WithValue(t.Context(), key{}, v), p, v)
				synctest.Wait()
				runtime.GC()
				wantEqual(t, "Accepted", p.Stats().Accepted, 1)
				wantEqual(t, "collected", ref.Value() == nil, true)
			})
		})
	}
}

func TestLongRunningUseLeavesNothingBehind(t *testing.T) {
	const n = 8000
	watch := func(ctx context.Context) error { _ = ctx.Done(); return nil }
	for name, step := range map[string]func(context.Context, *workpool.Pool, *workpool.Keyed[int], int) error{
		"one caller": func(ctx context.Context, p *workpool.Pool, _ *workpool.Keyed[int], _ int) error {
			return p.Do(ctx, watch)
		},
		"many callers": func(ctx context.Context, p *workpool.Pool, _ *workpool.Keyed[int], _ int) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return p.Do(ctx, watch)
		},
		"closed sub-pools": func(ctx context.Context, p *workpool.Pool, _ *workpool.Keyed[int], _ int) error {
			sub, err := p.Sub(workpool.SubConfig{})
			if err != nil {
				return err
			}
			sub.Group(ctx) //basin:ignore never waited for, on purpose
			return errors.Join(sub.Do(ctx, watch), sub.Close())
		},
		"closed sub-pools that had work": func(_ context.Context, p *workpool.Pool, _ *workpool.Keyed[int], _ int) error {
			sub, err := p.Sub(workpool.SubConfig{MaxQueueDelay: time.Hour})
			if err != nil {
				return err
			}
			return errors.Join(sub.Go(nothing), sub.Close())
		},
		"cancelled groups": func(ctx context.Context, p *workpool.Pool, _ *workpool.Keyed[int], _ int) error {
			g, _ := p.Group(ctx) //basin:ignore never waited for, on purpose
			g.Go(func() error { return errBoom })
			synctest.Wait()
			return nil
		},
		"keys": func(_ context.Context, _ *workpool.Pool, k *workpool.Keyed[int], i int) error {
			return k.Go(i, nothing)
		},
		"sub-pools": func(ctx context.Context, p *workpool.Pool, _ *workpool.Keyed[int], _ int) error {
			sub, err := p.Sub(workpool.SubConfig{})
			if err != nil {
				return err
			}
			g, _ := sub.Group(ctx)
			return errors.Join(g.Wait(), sub.Close())
		},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 8})
			k := workpool.NewKeyed[int](p)
			before := liveHeap()
			for i := range n {
				must(t, step(t.Context(), p, k, i))
			}
			synctest.Wait()
			wantFlatHeap(t, before)
			runtime.KeepAlive(k)
		})
	}
}

func TestTasksThatResubmitForEverBuildNoChain(t *testing.T) {
	const generations = 10_000
	type resubmit func(ctx context.Context, generation int, task func(context.Context))
	among := func(t *testing.T, pools ...*workpool.Pool) resubmit {
		return func(ctx context.Context, generation int, task func(context.Context)) {
			must(t, pools[generation/2%2].Submit(ctx, task))
		}
	}
	for name, setUp := range map[string]func(*testing.T) resubmit{
		"two pools": func(t *testing.T) resubmit {
			return among(t, newPool(t, workpool.Config{MaxWorkers: 1}), newPool(t, workpool.Config{MaxWorkers: 1}))
		},
		"labels": func(t *testing.T) resubmit {
			p := newPool(t, workpool.Config{Name: "root", MaxWorkers: 1, Labels: true})
			return among(t, p, newSub(t, p, workpool.SubConfig{Name: "sub"}))
		},
		"Async on sub-pools": func(t *testing.T) resubmit {
			p := newPool(t, workpool.Config{MaxWorkers: 2})
			subs := []*workpool.Pool{newSub(t, p, workpool.SubConfig{}), newSub(t, p, workpool.SubConfig{})}
			return func(ctx context.Context, generation int, task func(context.Context)) {
				workpool.Async(ctx, subs[generation%2], func(ctx context.Context) (int, error) { task(ctx); return 0, nil })
			}
		},
		"timeouts": func(t *testing.T) resubmit {
			p := newPool(t, workpool.Config{MaxWorkers: 1, TaskTimeout: time.Hour})
			return among(t, p, p)
		},
		"Do": func(t *testing.T) resubmit {
			pools := []*workpool.Pool{newPool(t, workpool.Config{MaxWorkers: 2}), newPool(t, workpool.Config{MaxWorkers: 2})}
			return func(ctx context.Context, generation int, task func(context.Context)) {
				var kept context.Context
				must(t, pools[generation/2%2].Do(ctx, func(ctx context.Context) error { kept = ctx; return nil }))
				go task(kept)
			}
		},
		"group": func(t *testing.T) resubmit {
			g, _ := newPool(t, workpool.Config{MaxWorkers: 1}).Group(background)
			return func(ctx context.Context, _ int, task func(context.Context)) {
				g.Submit(ctx, func(ctx context.Context) error { task(ctx); return nil })
			}
		},
	} {
		bubble(t, name, func(t *testing.T) {
			submit := setUp(t)
			before, generation := liveHeap(), 0
			var again func(context.Context)
			again = func(ctx context.Context) {
				if generation++; generation < generations {
					submit(ctx, generation, again)
					return
				}
				wantFlatHeap(t, before)
				runtime.KeepAlive(ctx)
			}
			submit(t.Context(), 0, again)
			synctest.Wait()
			wantEqual(t, "generations", generation, generations)
		})
	}
}

func TestMapRunsInConstantMemory(t *testing.T) {
	const n = 100_000
	p := newPool(t, workpool.Config{MaxWorkers: 64})
	before := liveHeap()
	for i, err := range workpool.Map(background, p, count(n, new(int)), func(_ context.Context, i int) (int, error) { return i, nil }) {
		if must(t, err); i == n-1 {
			wantFlatHeap(t, before)
		}
	}
}

func TestQueueMemoryIsReleasedAfterABurst(t *testing.T) {
	cfg := workpool.Config{MaxWorkers: 2, MinWorkers: 2, QueueSize: workpool.Unlimited}
	bothPaths(t, cfg, func(t *testing.T, p *workpool.Pool) {
		hold(t, p, 1) // the pool is never empty
		before := liveHeap()
		g, k := hold(t, p, 20_000), workpool.NewKeyed[int](p)
		for i := range 40_000 {
			must(t, k.Go(i, nothing))
		}
		g.open()
		time.Sleep(11 * time.Second)
		wantFlatHeap(t, before)
		runtime.KeepAlive(k)
	})
}

func TestAPoolThatOnlyDoesGivesBackItsQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		burst := func(p *workpool.Pool) {
			var callers sync.WaitGroup
			for range 5000 {
				callers.Go(func() {
					must(t, p.Do(background, func(context.Context) error { time.Sleep(time.Nanosecond); return nil }))
				})
			}
			callers.Wait()
			time.Sleep(time.Hour)
		}
		cfg := workpool.Config{MaxWorkers: 2, QueueSize: 5000}
		burst(newPool(t, cfg)) // the runtime keeps its goroutines
		p := newPool(t, cfg)
		burst(p)
		runtime.GC() // the second empties any sync.Pool
		open := liveHeap()
		must(t, p.Close())
		if kept := open - liveHeap(); kept > 100<<10 {
			t.Errorf("an idle pool kept %d KB", kept>>10)
		}
	})
}

func TestATaskThatWaitsForItsKeyIsSmall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n = 20_000
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: n})
		k := workpool.NewKeyed[int](p)
		hold(t, p, 1)
		before := liveHeap()
		for range n {
			must(t, k.Go(0, nothing))
		}
		if each := (liveHeap() - before) / n; each > 64 {
			t.Errorf("a task takes %d bytes", each)
		}
	})
}

func TestABacklogThatHasRunIsNotRetained(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		v := new([1 << 10]byte)
		ref := weak.Make(v)
		queueUp(p, to(p), 10, func(int) { v[0]++ })
		runtime.GC()
		wantEqual(t, "collected", ref.Value() == nil, true)
	})
}

func TestAGroupThatATaskHasRunIsNotRetained(t *testing.T) {
	for name, end := range map[string]func(){"return": nothing, "Goexit": runtime.Goexit} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1})
			wantCollected(t, func(ctx context.Context) {
				must(t, p.Go(func() {
					g, _ := p.Group(ctx)
					g.KeepGoing()
					g.Go(func() error { end(); return nil })
					_ = g.Wait()
				}))
			})
		})
	}
}

// wantCollected checks that nothing keeps the context that it gives to use, once the
// bubble has come to rest.
func wantCollected(t *testing.T, use func(context.Context)) {
	t.Helper()
	v := new([1 << 10]byte)
	ref := weak.Make(v)
	use(context.WithValue(background, key{}, v))
	synctest.Wait()
	runtime.GC()
	wantEqual(t, "collected", ref.Value() == nil, true)
}

func TestASubmitterThatWasBlockedIsNotRetained(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue}, func(t *testing.T, p *workpool.Pool) {
		must(t, p.Go(sleepFor(time.Second)))
		wantCollected(t, func(ctx context.Context) { must(t, p.Submit(ctx, func(context.Context) {})) })
	})
}

func TestAContextThatIsKeptDoesNotKeepItsGroupsTask(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		var kept context.Context
		wantCollected(t, func(captured context.Context) {
			p.Pause()
			g, _ := p.Group(background)
			g.Go(func() error { return nil })
			g.Submit(background, func(ctx context.Context) error { kept = ctx; return captured.Err() })
			g.Go(func() error { return nil })
			p.Resume()
			must(t, g.Wait())
		})
		runtime.KeepAlive(kept)
	})
}

func TestAClosedPoolKeepsNoQueueAndNoGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		sub := newSub(t, p, workpool.SubConfig{QueueSize: workpool.Unlimited})
		before := liveHeap()
		p.Pause()
		g, _ := p.Group(background)
		for range 20_000 {
			must(t, sub.Go(nothing))
			g.Go(func() error { return nil })
		}
		must(t, errors.Join(p.Close(), g.Wait()))
		for range 2000 {
			p.Group(background) //basin:ignore never waited for, on purpose
		}
		wantFlatHeap(t, before)
		runtime.KeepAlive(sub)
	})
}

func TestTakingDoneOverAndOverLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		busy := newGate(t)
		f := workpool.Async(background, p, func(context.Context) (int, error) { busy.wait(); return 0, nil })
		before := liveHeap()
		for range 2000 {
			must(t, p.Do(background, func(context.Context) error { f.Done(); f.Done(); return nil }))
		}
		wantFlatHeap(t, before)
	})
}

func TestABurstOfGroupsLeavesLittleBehind(t *testing.T) {
	p := newPool(t, workpool.Config{MaxWorkers: 1})
	before := liveHeap()
	endedGroups(background, t, p)
	wantFlatHeap(t, before)
}

func TestOptionsAndOverflowCostNoAllocation(t *testing.T) {
	do := func(cfg workpool.Config) float64 {
		p := newPool(t, cfg)
		return testing.AllocsPerRun(1000, func() { must(t, p.Do(background, succeed)) })
	}
	wantEqual(t, "allocations of Do under Labels", do(workpool.Config{Name: "api", MaxWorkers: 1, Labels: true}), do(workpool.Config{MaxWorkers: 1}))

	p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.CallerRuns})
	must(t, p.Go(newGate(t).wait))
	wantEqual(t, "allocations of Go under CallerRuns", testing.AllocsPerRun(1000, func() { must(t, p.Go(nothing)) }), 0)
}

func TestABurstOfBlockedSubmittersLeavesLittleBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MinWorkers: 1, MaxWorkers: 1, QueueSize: workpool.NoQueue})
		busy := hold(t, p, 1)
		for range 2000 {
			go func() { must(t, p.Go(nothing)) }()
		}
		synctest.Wait()
		busy.open()
		time.Sleep(time.Minute)
		wantLittleFreedByClosing(t, 512<<10, p)
	})
}

// wantLittleFreedByClosing checks that some idle pools hold at most so many bytes more than closed ones.
func wantLittleFreedByClosing(t *testing.T, most int64, pools ...*workpool.Pool) {
	t.Helper()
	runtime.GC() // the second empties any sync.Pool
	open := liveHeap()
	for _, p := range pools {
		must(t, p.Close())
	}
	if kept := open - liveHeap(); kept > most {
		t.Errorf("%d KB were kept until Close", kept>>10)
	}
}

func TestASubPoolGivesBackItsQueueThoughNoWorkerExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MinWorkers: 1, MaxWorkers: 1})
		sub := newSub(t, p, workpool.SubConfig{QueueSize: workpool.Unlimited})
		time.Sleep(time.Minute)
		hold(t, sub, 10_000).open()
		time.Sleep(time.Minute)
		wantLittleFreedByClosing(t, 100<<10, p)
	})
}

func TestPoolsWhoseWorkersHaveExpiredKeepNoSpareMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pools := make([]*workpool.Pool, 20)
		for i := range pools {
			pools[i] = newPool(t, workpool.Config{MaxWorkers: 1})
		}
		before := liveHeap()
		for _, p := range pools {
			queueUp(p, feeds(t, p)["Async"], 100, func(int) {})
		}
		time.Sleep(time.Minute)
		wantFlatHeap(t, before)
	})
}

func TestAPoolDoesNotKeepAnIdleBatcher(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		wantCollected(t, func(captured context.Context) {
			b, err := workpool.NewBatcher(p, workpool.BatchConfig[int]{
				MaxItems: 1, MaxDelay: time.Second,
				Flush: func(context.Context, []int) error { return captured.Err() },
			})
			must(t, err)
			must(t, errors.Join(b.Add(background, 1), b.Close()))
			time.Sleep(time.Minute)
		})
	})
}

func TestTakingDoneOfTwoFuturesOverAndOverLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 3})
		busy := newGate(t)
		task := func(context.Context) (int, error) { busy.wait(); return 0, nil }
		f, g := workpool.Async(background, p, task), workpool.Async(background, p, task)
		before := liveHeap()
		for range 2000 {
			must(t, p.Do(background, func(context.Context) error { f.Done(); g.Done(); return nil }))
		}
		wantFlatHeap(t, before)
	})
}
