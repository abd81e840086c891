package workpool_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// ants#374
func TestColdPoolNeverExceedsItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m meter
		for range 100 {
			p := newPool(t, workpool.Config{MaxWorkers: 2})
			var wg sync.WaitGroup
			for range 64 {
				wg.Go(func() {
					must(t, p.Go(func() {
						m.enter()
						defer m.leave()
						time.Sleep(time.Millisecond)
					}))
				})
			}
			wg.Wait()
			must(t, p.Close())
		}
		wantEqual(t, "peak", m.peak.Load(), 2)
	})
}

func TestTasksThatWaitForOneAnotherFinish(t *testing.T) {
	const n = 200
	bothPaths(t, workpool.Config{MaxWorkers: n}, func(t *testing.T, p *workpool.Pool) {
		for range 3 { // cold, then warm
			var barrier sync.WaitGroup
			barrier.Add(n)
			for range n {
				must(t, p.Go(func() { barrier.Done(); barrier.Wait() }))
			}
			must(t, p.Wait(background))
		}
		wantEqual(t, "Completed", p.Stats().Completed, 3*n)
	})
}

// pond#108
func TestEveryTaskFinishesWithNoFurtherSubmit(t *testing.T) {
	for _, size := range []int{workpool.NoQueue, 1, 5, workpool.Unlimited} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			bothPaths(t, workpool.Config{MaxWorkers: 3, QueueSize: size}, func(t *testing.T, p *workpool.Pool) {
				var ran atomic.Int64
				for range 8 {
					go func() {
						for range 500 {
							must(t, p.Go(func() { ran.Add(1) }))
						}
					}()
				}
				wantLoad(t, p, 0, 0, 0)
				wantEqual(t, "ran", ran.Load(), 4000)
			})
		})
	}
}

// ants#205
func TestResizeUpStartsWaitingTasks(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1, QueueSize: 2}, func(t *testing.T, p *workpool.Pool) {
		g := hold(t, p, 3)
		for range 2 {
			go func() { must(t, p.Go(g.wait)) }()
		}
		wantLoad(t, p, 1, 2, 2)
		must(t, p.Resize(5))
		wantLoad(t, p, 5, 0, 0)
	})
}

func TestResizeDownStartsNothingUntilBelowTheLimit(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 4, QueueSize: 3}, func(t *testing.T, p *workpool.Pool) {
		g := hold(t, p, 5)
		must(t, p.Resize(2))
		wantErr(t, p.TryGo(nothing), workpool.ErrFull) // 4 + 1 has reached 2 + 3
		for _, want := range [][2]int{{3, 1}, {2, 1}, {2, 0}, {1, 0}, {0, 0}} {
			g.releaseOne()
			wantLoad(t, p, want[0], want[1], 0)
		}
		wantEqual(t, "Workers", p.Stats().Workers, 2)
	})
}

func TestPauseQueuesUntilResume(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 2, QueueSize: 3}, func(t *testing.T, p *workpool.Pool) {
		g := hold(t, p, 3)
		p.Pause()
		g.open()
		wantLoad(t, p, 0, 1, 0)
		must(t, p.Go(nothing))
		must(t, p.Go(nothing))
		wantErr(t, p.TryGo(nothing), workpool.ErrFull)
		blocked := inBackground(func() error { return p.Go(nothing) })
		wantLoad(t, p, 0, 3, 1)
		p.Resume()
		must(t, <-blocked)
		wantLoad(t, p, 0, 0, 0)
		wantEqual(t, "Completed", p.Stats().Completed, 6)
	})
}

func TestIdleWorkersExpireDownToTheMinimum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 8, MinWorkers: 2})
		wantEqual(t, "Workers at first", p.Stats().Workers, 2)
		hold(t, p, 8).open()
		time.Sleep(10 * time.Second)
		wantEqual(t, "Workers before the timeout", p.Stats().Workers, 8)
		time.Sleep(10 * time.Second / 16)
		synctest.Wait()
		wantEqual(t, "Workers after it", p.Stats().Workers, 2)
		time.Sleep(time.Hour)
		wantEqual(t, "Workers much later", p.Stats().Workers, 2)
	})
}

func TestTrickleKeepsOneWorkerWarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 8, IdleTimeout: time.Second})
		hold(t, p, 8).open()
		for range 200 {
			time.Sleep(10 * time.Millisecond)
			must(t, p.Go(nothing))
		}
		synctest.Wait()
		wantEqual(t, "Workers", p.Stats().Workers, 1)
		time.Sleep(time.Second * 17 / 16)
		synctest.Wait()
		wantEqual(t, "Workers at rest", p.Stats().Workers, 0)
		must(t, p.Do(background, func(context.Context) error { return nil }))
	})
}

// ants#373
func TestNewStartsNoGoroutineAndNoTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // fails if a goroutine outlives it
		p, err := workpool.New(workpool.Config{MaxWorkers: 1000, QueueSize: 1 << 30})
		must(t, err)
		wantEqual(t, "Stats", p.Stats(), workpool.Stats{Limit: 1000})
	})
}

func TestIdlePoolsAreSmall(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 1000 {
		_, err := workpool.New(workpool.Config{MaxWorkers: 1e6, QueueSize: 1e6})
		must(t, err)
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / 1000; each > 2500 {
		t.Errorf("a pool takes %d bytes", each)
	}
}

func TestWaitReturnsWhenEmptyOrCancelled(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		must(t, p.Wait(background))
		for range 3 {
			must(t, p.Go(func() { time.Sleep(time.Second) }))
		}
		start := time.Now()
		ctx, cancel := context.WithTimeout(background, time.Second/2)
		defer cancel()
		wantErr(t, p.Wait(ctx), context.DeadlineExceeded)
		must(t, p.Wait(background))
		wantEqual(t, "waited", time.Since(start), 3*time.Second)
	})
}

func TestPackageGoRunsTasksConcurrently(t *testing.T) {
	var barrier, done sync.WaitGroup
	barrier.Add(50)
	done.Add(50)
	for range 50 {
		workpool.Go(func() { barrier.Done(); barrier.Wait(); done.Done() })
	}
	done.Wait()
	defer func() {
		if got := fmt.Sprint(recover()); got != "workpool: nil func" {
			t.Errorf("Go(nil) panicked with %q", got)
		}
	}()
	workpool.Go(nil)
}

func TestWarmPoolStartsNoMoreWorkers(t *testing.T) {
	for range 100 {
		p := newPool(t, workpool.Config{MaxWorkers: 4, MinWorkers: 4})
		must(t, p.Go(nothing))
		wantEqual(t, "Workers", p.Stats().Workers, 4)
	}
}

func TestPauseAndResizeHoldBackTasksThatNoWorkerHasTaken(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that workers lag behind
	for name, restrain := range map[string]func(*workpool.Pool){
		"Pause":  (*workpool.Pool).Pause,
		"Resize": func(p *workpool.Pool) { _ = p.Resize(1) },
	} {
		t.Run(name, func(t *testing.T) {
			bothPaths(t, workpool.Config{MaxWorkers: 100}, func(t *testing.T, p *workpool.Pool) {
				g := newGate(t)
				var started journal[int]
				for i := range 100 {
					must(t, p.Go(func() { started.add(i); g.wait() }))
				}
				restrain(p)
				workers := p.Stats().Workers // each may have taken one
				synctest.Wait()
				early := len(started.all())
				if early > workers {
					t.Errorf("%d tasks started, though only %d workers had", early, workers)
				}
				must(t, p.Resize(1))
				g.open()
				must(t, p.Close())
				if rest := started.all()[early:]; len(rest) != 100-early || !slices.IsSorted(rest) {
					t.Errorf("the rest ran as %v", rest)
				}
			})
		})
	}
}

// Tasks that come singly take a short cut to their worker.
func TestBurstAfterSingleTasksGetsExactlyTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 3, QueueSize: 2})
		for range 3 {
			must(t, p.Go(nothing))
			synctest.Wait()
			must(t, p.Go(runtime.Goexit))
			synctest.Wait()
			wantErr(t, p.Do(background, func(context.Context) error { return errBoom }), errBoom)
			synctest.Wait()
		}
		wantEqual(t, "stats", p.Stats(), workpool.Stats{Limit: 3, Workers: 1, Accepted: 9, Completed: 6, Panicked: 3, Failed: 3})
		hold(t, p, 5)
		wantLoad(t, p, 3, 2, 0)
		wantErr(t, p.TryGo(nothing), workpool.ErrFull)
	})
}

func TestPauseAndShutdownHoldBackASingleTaskWhoseWorkerIsNotYetAwake(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that workers lag behind
	expired, cancel := context.WithCancel(background)
	cancel()
	for name, restrain := range map[string]func(*workpool.Pool){
		"Pause":    (*workpool.Pool).Pause,
		"Shutdown": func(p *workpool.Pool) { _ = p.Shutdown(expired) },
	} {
		bubble(t, name, func(t *testing.T) {
			const rounds = 20
			late := 0
			for range rounds {
				var d drops
				var ran atomic.Int64
				p := newPool(t, workpool.Config{MaxWorkers: 1, MinWorkers: 1, OnDrop: d.onDrop})
				outcomes := func() int { return int(ran.Load()) + len(d.all()) }
				must(t, p.Go(func() { ran.Add(1) }))
				restrain(p)
				before := outcomes()
				synctest.Wait()
				late += outcomes() - before
				must(t, p.Close())
				wantEqual(t, "runs and drops", outcomes(), 1)
			}
			if late > rounds/2 { // preemption can let a worker in first now and then
				t.Errorf("%d of %d tasks started or were dropped after it had returned", late, rounds)
			}
		})
	}
}

func TestStatsHasAWorkerForEachRunningTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, g := newPool(t, workpool.Config{MaxWorkers: 1000}), newGate(t)
		for range 500 {
			must(t, p.Go(g.wait))
		}
		wantEqual(t, "Stats", p.Stats(), workpool.Stats{Limit: 1000, Workers: 500, Running: 500, Accepted: 500})
	})
}

func TestResizeStartsAndRetiresStandingWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4, MinWorkers: 4})
		for _, limit := range []int{2, 4} {
			must(t, p.Resize(limit))
			wantEqual(t, "Workers", p.Stats().Workers, limit)
		}
	})
}

func TestAWorkerThatResizeMakesSurplusExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MinWorkers: 4, MaxWorkers: 4})
		must(t, p.Go(func() { // a task that waits may need a worker beyond the limit
			_, err := workpool.Async(background, p, func(ctx context.Context) (int, error) { return 0, takeASecond(ctx) }).Wait(background)
			must(t, err)
		}))
		time.Sleep(time.Minute)
		must(t, p.Resize(1))
		time.Sleep(time.Minute)
		wantEqual(t, "Workers", p.Stats().Workers, 1)
	})
}
