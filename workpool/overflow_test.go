package workpool_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// pond#100
func TestPoolIsFullAtLimitPlusQueueSize(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 2, QueueSize: 10}, func(t *testing.T, p *workpool.Pool) {
		g := newGate(t)
		for i := range 100 {
			if err := p.TryGo(g.wait); i < 12 {
				must(t, err)
			} else {
				wantErr(t, err, workpool.ErrFull)
			}
		}
		synctest.Wait()
		wantEqual(t, "Stats", p.Stats(), workpool.Stats{Limit: 2, Workers: 2, Running: 2, Queued: 10, Accepted: 12, Rejected: 88})
	})
}

func TestDefaultQueueHolds4096(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1, Overflow: workpool.Reject}, func(t *testing.T, p *workpool.Pool) {
		hold(t, p, 1+4096)
		wantErr(t, p.Go(nothing), workpool.ErrFull)
	})
}

func TestTryFormsIgnoreOverflow(t *testing.T) {
	for _, overflow := range []workpool.Overflow{workpool.Block, workpool.Reject, workpool.CallerRuns, workpool.DropOldest} {
		bubble(t, overflow.String(), func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1, Overflow: overflow})
			hold(t, p, 2)
			wantErr(t, p.TryGo(nothing), workpool.ErrFull)
			wantErr(t, p.TrySubmit(background, func(context.Context) {}), workpool.ErrFull)
			wantEqual(t, "Rejected", p.Stats().Rejected, 2)
		})
	}
}

func TestBlockedSubmittersEnterInOrderAsRoomAppears(t *testing.T) {
	for name, size := range map[string]int{"no queue": workpool.NoQueue, "queue": 4} {
		t.Run(name, func(t *testing.T) {
			bothPaths(t, workpool.Config{MaxWorkers: 1, QueueSize: size}, func(t *testing.T, p *workpool.Pool) {
				queued := max(size, 0)
				g := hold(t, p, 1+queued)
				var entered journal[int]
				for i := range 3 {
					inBackground(func() error {
						must(t, p.Go(g.wait))
						entered.add(i)
						return nil
					})
				}
				for i := range 3 {
					g.releaseOne()
					wantLoad(t, p, 1, queued, 2-i)
				}
				entered.want(t, 0, 1, 2)
			})
		})
	}
}

// conc#107
func TestSubmitGivesUpAndTheNextWaiterGetsTheSlot(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue}, func(t *testing.T, p *workpool.Pool) {
		g := hold(t, p, 1)
		var ran journal[string]
		ctx, cancel := context.WithTimeout(background, 10*time.Millisecond)
		defer cancel()
		first := inBackground(func() error { return p.Submit(ctx, func(context.Context) { ran.add("first") }) })
		second := inBackground(func() error { return p.Go(ran.task("second")) })
		wantErr(t, <-first, context.DeadlineExceeded)
		g.open()
		must(t, <-second)
		ran.want(t, "second")
	})
}

func TestWaiterNeverFindsThePoolFullOfWhatItWaitedFor(t *testing.T) {
	cfg := workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.Reject}
	bothPaths(t, cfg, func(t *testing.T, p *workpool.Pool) {
		for i := range uint64(1000) {
			must(t, p.Do(background, func(context.Context) error { return nil }))
			wantEqual(t, "Completed", p.Stats().Completed, i+1)
		}
	})
}

func TestCallerRunsOutsideTheLimit(t *testing.T) {
	cfg := workpool.Config{MaxWorkers: 1, QueueSize: 1, Overflow: workpool.CallerRuns}
	bothPaths(t, cfg, func(t *testing.T, p *workpool.Pool) {
		hold(t, p, 2)
		ran := false
		must(t, p.Go(func() { ran = true }))
		wantEqual(t, "ran", ran, true)
		must(t, p.Go(func() { panic("boom") }))
		wantErr(t, p.Do(background, func(context.Context) error { return errBoom }), errBoom)
		wantErr(t, p.Do(background, func(context.Context) error { panic(errBoom) }), errBoom)
		wantEqual(t, "Stats", p.Stats(),
			workpool.Stats{Limit: 1, Workers: 1, Running: 1, Queued: 1, Accepted: 6, Completed: 2, Panicked: 2, Failed: 1})

		p.Pause()
		inBackground(func() error { return p.Go(nothing) })
		wantLoad(t, p, 1, 1, 1)
	})
}

func TestCloseWaitsForATaskThatItsCallerRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.CallerRuns})
		g := hold(t, p, 1)
		start := time.Now()
		inBackground(func() error { return p.Go(func() { time.Sleep(time.Second) }) })
		g.open()
		must(t, p.Close())
		wantEqual(t, "waited", time.Since(start), time.Second)
	})
}

func TestDropOldestReportsEachVictimAndFailsItsWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var values journal[int]
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 2, Overflow: workpool.DropOldest,
			OnDrop: func(ctx context.Context, reason error) {
				wantErr(t, reason, workpool.ErrDropped)
				v, _ := ctx.Value(key{}).(int)
				values.add(v)
			}})
		g := hold(t, p, 1)
		var ran journal[int]
		victim := inBackground(func() error {
			return p.Do(context.WithValue(background, key{}, 7), func(context.Context) error { return nil })
		})
		for i := range 3 {
			must(t, p.Go(ran.task(i)))
		}
		wantErr(t, <-victim, workpool.ErrDropped, workpool.ErrDisplaced)
		g.open()
		ran.want(t, 1, 2)
		values.want(t, 7, 0)
	})
}

func TestOrder(t *testing.T) {
	for order, want := range map[workpool.Order][]int{workpool.FIFO: {0, 1, 2, 3}, workpool.LIFO: {3, 2, 1, 0}} {
		bubble(t, order.String(), func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1, Order: order})
			g := hold(t, p, 1)
			var ran journal[int]
			for i := range 4 {
				if i == 2 { // order survives a pause
					p.Pause()
					p.Resume()
				}
				must(t, p.Go(ran.task(i)))
			}
			g.open()
			ran.want(t, want...)
		})
	}
}

func TestMaxQueueDelayShedsOnTimeThoughWorkersAreStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d drops
		p := newPool(t, workpool.Config{MaxWorkers: 1, MaxQueueDelay: time.Second, OnDrop: d.onDrop})
		hold(t, p, 2)
		time.Sleep(time.Second / 2)
		start := time.Now()
		wantErr(t, p.Do(background, func(context.Context) error { return nil }), workpool.ErrDropped)
		wantEqual(t, "waited", time.Since(start), time.Second)
		d.wantAll(t, 2, workpool.ErrStale)
	})
}

func TestOverloadedLIFOPoolKeepsItsGoodput(t *testing.T) {
	const (
		workers, service = 10, 10 * time.Millisecond
		delay, arrivals  = 50 * time.Millisecond, 10_000
		gap              = service / workers / 2 // twice its capacity
	)
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: workers, Order: workpool.LIFO, MaxQueueDelay: delay})
		for range arrivals {
			due := time.Now()
			must(t, p.Go(func() {
				if waited := time.Since(due); waited > delay {
					t.Errorf("started after %v", waited)
				}
				time.Sleep(service)
			}))
			time.Sleep(gap)
		}
		if got, capacity := p.Stats().Completed, uint64(arrivals/2); got < capacity*9/10 {
			t.Errorf("completed %d of a possible %d", got, capacity)
		}
	})
}

func TestLIFOHasOneOrderForEveryKindOfTask(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1, Order: workpool.LIFO}, func(t *testing.T, p *workpool.Pool) {
		busy := hold(t, p, 1)
		g, _ := p.Group(background)
		var ran journal[int]
		var want []int
		for i := range 60 {
			if want = append(want, 59-i); i%7 < 2 {
				g.Go(func() error { ran.add(i); return nil })
			} else {
				must(t, p.Go(ran.task(i)))
			}
		}
		busy.open()
		ran.want(t, want...)
	})
}

func TestLIFODisplacesAHeldTaskBeforeANewerOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, QueueSize: 2, Order: workpool.LIFO, Overflow: workpool.DropOldest})
		k, stuck := workpool.NewKeyed[int](p), newGate(t)
		must(t, k.Go(0, stuck.wait))
		busy := hold(t, p, 1)
		var ran journal[string]
		must(t, p.Go(busy.wait))
		must(t, k.Go(0, ran.task("held")))
		busy.releaseOne()
		time.Sleep(time.Second)
		must(t, p.Go(ran.task("newer")))
		must(t, p.Go(ran.task("newest")))
		stuck.open()
		ran.want(t, "newest", "newer")
	})
}

func TestATaskThatGoesStaleJustAsASlotFallsFreeIsDropped(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		var d drops
		p := newPool(t, workpool.Config{MaxWorkers: 1, MaxQueueDelay: time.Second, OnDrop: d.onDrop})
		const rounds = 10 // the two happen in either order
		for range rounds {
			must(t, p.Go(sleepFor(time.Second)))
			synctest.Wait()
			to(p)(nothing)
			time.Sleep(time.Minute)
		}
		d.wantAll(t, rounds, workpool.ErrStale)
	})
}

func TestADoThatWasBlockedIsDroppedIfItGivesUpInTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d drops
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1, OnDrop: d.onDrop})
		busy := hold(t, p, 2)
		ctx, cancel := context.WithCancel(background)
		result := inBackground(func() error { return p.Do(ctx, succeed) })
		busy.releaseOne()
		wantLoad(t, p, 1, 1, 0)
		cancel()
		wantErr(t, <-result, context.Canceled)
		wantLoad(t, p, 1, 0, 0)
		d.wantAll(t, 1, context.Canceled)
	})
}

func TestATaskThatGoesStaleJustAsItsWaiterComesToItIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d drops
		p := newPool(t, workpool.Config{MaxWorkers: 1, MaxQueueDelay: time.Second, OnDrop: d.onDrop})
		const rounds = 20 // the two happen in either order
		for range rounds {
			must(t, p.Do(background, func(ctx context.Context) error {
				g, _ := p.Group(ctx)
				g.Go(func() error { return takeASecond(ctx) })
				g.Go(func() error { return nil })
				wantErr(t, g.Wait(), workpool.ErrStale)
				return nil
			}))
		}
		d.wantAll(t, rounds, workpool.ErrStale)
	})
}

func TestATaskThatItsWaiterRunsMakesRoomForASubmitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 2})
		filled, busy := newGate(t), newGate(t)
		must(t, p.Go(func() {
			g, _ := p.Group(background)
			for range 2 {
				g.Go(func() error { busy.wait(); return nil })
			}
			filled.wait()
			must(t, g.Wait())
		}))
		synctest.Wait()
		blocked := inBackground(func() error { return p.Go(nothing) })
		wantLoad(t, p, 1, 2, 1)
		filled.open()
		wantLoad(t, p, 1, 2, 0)
		busy.open()
		must(t, <-blocked)
	})
}
