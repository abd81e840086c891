package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

func TestTasksOfAKeyRunInOrderAndNeverOverlap(t *testing.T) {
	for name, cfg := range map[string]workpool.Config{
		"FIFO":       {MaxWorkers: 4},
		"LIFO":       {MaxWorkers: 4, Order: workpool.LIFO},
		"no queue":   {MaxWorkers: 4, QueueSize: workpool.NoQueue},
		"CallerRuns": {MaxWorkers: 4, QueueSize: 2, Overflow: workpool.CallerRuns},
		"DropOldest": {MaxWorkers: 4, QueueSize: 50, Overflow: workpool.DropOldest},
		"shedding":   {MaxWorkers: 4, MaxQueueDelay: 20 * time.Millisecond},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, cfg)
			k := workpool.NewKeyed[int](p)
			var last [7]int // the race detector sees any overlap
			var m meter
			for i := 1; i <= 700; i++ {
				must(t, k.Go(i%7, func() {
					m.enter()
					defer m.leave()
					before := last[i%7]
					time.Sleep(time.Duration(i%3) * time.Millisecond)
					if before >= i || last[i%7] != before {
						t.Errorf("task %d ran after %d and %d", i, before, last[i%7])
					}
					if last[i%7] = i; i%10 == 0 {
						panic("boom")
					}
				}))
			}
			must(t, k.Wait(background))
			st := p.Stats()
			wantEqual(t, "finished", st.Completed+st.Panicked+st.Dropped, 700)
			wantEqual(t, "peak", m.peak.Load(), 4)
		})
	}
}

func TestTasksThatWaitForTheirKeyHoldNoWorker(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 3, QueueSize: 2, Overflow: workpool.Reject}, func(t *testing.T, p *workpool.Pool) {
		k := workpool.NewKeyed[string](p)
		g := newGate(t)
		for range 3 {
			must(t, k.Go("hot", g.wait))
		}
		wantErr(t, k.Go("hot", g.wait), workpool.ErrFull)
		wantLoad(t, p, 1, 2, 0)
		must(t, k.Go("cold", g.wait))
		must(t, p.Go(g.wait))
		wantErr(t, k.Go("new", g.wait), workpool.ErrFull)
		wantLoad(t, p, 3, 2, 0)
	})
}

func TestSubmitterBlockedOnAKeyDoesNotHoldUpOthers(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 2, QueueSize: workpool.NoQueue}, func(t *testing.T, p *workpool.Pool) {
		k := workpool.NewKeyed[string](p)
		hot := newGate(t)
		must(t, k.Go("hot", hot.wait))
		other := hold(t, p, 1)
		var ran journal[string]
		ctx, cancel := context.WithCancel(background)
		gaveUp := inBackground(func() error { return k.Submit(ctx, "hot", func(context.Context) { ran.add("gave up") }) })
		inBackground(func() error { return k.Go("hot", ran.task("hot")) })
		inBackground(func() error { return k.Go("cold", ran.task("cold")) })
		other.open()
		ran.want(t, "cold")
		cancel()
		wantErr(t, <-gaveUp, context.Canceled)
		hot.open()
		ran.want(t, "cold", "hot")
	})
}

func TestBadKeysDoNotHarmThePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := workpool.NewKeyed[any](newPool(t, workpool.Config{MaxWorkers: 1}))
		wantMention(t, k.Go(math.NaN(), nothing), "key")
		func() {
			defer func() { wantEqual(t, "panicked", recover() != nil, true) }()
			_ = k.Go([]int{}, nothing)
		}()
		must(t, k.Go(1, nothing))
		must(t, k.Wait(background))
	})
}

func TestBoundFunctionGetsEachValueOnce(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 4, QueueSize: 4}, func(t *testing.T, p *workpool.Pool) {
		var seen [1000]int
		b := workpool.Bind(p, func(i int) {
			if seen[i]++; i%100 == 0 {
				panic("boom")
			}
		})
		for i := range seen {
			must(t, b.Go(i))
		}
		must(t, p.Close())
		for _, n := range seen {
			wantEqual(t, "calls", n, 1)
		}
		wantErr(t, b.Go(0), workpool.ErrClosed)
	})
}

func TestAFullKeyOverflowsByItself(t *testing.T) {
	for overflow, want := range map[workpool.Overflow][]int{
		workpool.Block: {1, 2, 3}, workpool.CallerRuns: {1, 2, 3}, workpool.Reject: {1, 2}, workpool.DropOldest: {2, 3},
	} {
		bubble(t, overflow.String(), func(t *testing.T) {
			var d drops
			p := newPool(t, workpool.Config{MaxWorkers: 2, QueueSize: 8, Overflow: overflow, OnDrop: d.onDrop})
			k := workpool.NewKeyed[string](p)
			k.SetKeyQueue(2)
			stuck := newGate(t)
			var ran journal[int]
			must(t, k.Go("stuck", stuck.wait))
			must(t, k.TryGo("stuck", ran.task(1)))
			must(t, k.TrySubmit(background, "stuck", func(context.Context) { ran.add(2) }))
			wantErr(t, k.TryGo("stuck", nothing), workpool.ErrFull)
			wantErr(t, k.TrySubmit(background, "stuck", func(context.Context) {}), workpool.ErrFull)
			third := inBackground(func() error { return k.Go("stuck", ran.task(3)) })
			wantErr(t, k.Do(background, "other", func(context.Context) error { return errBoom }), errBoom)
			wantEqual(t, "Queued", p.Stats().Queued, 2)

			stuck.open()
			wantEqual(t, "refused", <-third != nil, overflow == workpool.Reject)
			ran.want(t, want...)
			if overflow == workpool.DropOldest {
				d.wantAll(t, 1, workpool.ErrDisplaced)
			}
		})
	}
}

func TestCloseFailsASubmitterThatWaitsForRoomInItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		k := workpool.NewKeyed[int](p)
		k.SetKeyQueue(0)
		must(t, k.Go(1, newGate(t).wait))
		blocked := inBackground(func() error { return k.Go(1, nothing) })
		wantLoad(t, p, 1, 0, 1)
		inBackground(p.Close)
		wantErr(t, <-blocked, workpool.ErrClosed)
	})
}

func TestKeyedDoKeepsItsPlaceAndCanBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		k := workpool.NewKeyed[int](p)
		first := newGate(t)
		var ran journal[string]
		must(t, k.Go(1, func() { first.wait(); ran.add("first") }))
		ctx, cancel := context.WithTimeout(background, time.Second)
		defer cancel()
		wantErr(t, k.Do(ctx, 1, func(context.Context) error { ran.add("late"); return nil }), context.DeadlineExceeded)
		wantLoad(t, p, 1, 0, 0)
		second := inBackground(func() error {
			return k.Do(background, 1, func(ctx context.Context) error {
				ran.add("second")
				wantMention(t, k.Do(ctx, 1, explode), "wait for itself")
				return k.Do(ctx, 2, explode)
			})
		})
		must(t, k.Go(1, ran.task("third")))
		first.open()
		wantErr(t, <-second, errBoom)
		ran.want(t, "first", "second", "third")
	})
}

func TestBoundTryGoNeverBlocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1})
		g := hold(t, p, 1)
		var ran journal[int]
		b := workpool.Bind(p, ran.add)
		must(t, b.TryGo(1))
		wantErr(t, b.TryGo(2), workpool.ErrFull)
		g.open()
		ran.want(t, 1)
	})
}

func TestKeyedDoWaitsForItsKeyBesideAFreeSlot(t *testing.T) {
	for _, nested := range []bool{false, true} {
		bubble(t, fmt.Sprint("nested ", nested), func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 4})
			k := workpool.NewKeyed[int](p)
			var ran journal[int]
			must(t, k.Go(0, func() { time.Sleep(time.Second); ran.add(1) }))
			synctest.Wait()
			second := func(ctx context.Context) error {
				return k.Do(ctx, 0, func(context.Context) error { ran.add(2); return nil })
			}
			if nested {
				must(t, p.Do(background, second))
			} else {
				must(t, second(background))
			}
			ran.want(t, 1, 2)
		})
	}
}

func TestATaskThatPassesTheBoundTakesItsKeysBlockedTasksAlong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1})
		k, busy := workpool.NewKeyed[int](p), newGate(t)
		var ran journal[int]
		must(t, p.Submit(background, func(ctx context.Context) {
			busy.wait()
			must(t, k.Submit(ctx, 0, func(context.Context) { ran.add(4) }))
		}))
		must(t, k.Go(0, ran.task(1)))
		inBackground(func() error { return k.Go(0, ran.task(2)) })
		inBackground(func() error { return k.Go(0, ran.task(3)) })
		busy.open()
		ran.want(t, 1, 2, 3, 4)
	})
}

func TestOnDropMayUseTheKeyOfItsTaskButNotWaitForItsKeyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var k *workpool.Keyed[int]
		var ran journal[string]
		p := newPool(t, workpool.Config{MaxWorkers: 1, MaxQueueDelay: time.Second, OnDrop: func(ctx context.Context, _ error) {
			if k.Wait(ctx) == nil {
				t.Error("Wait returned before the drop was reported")
			}
			time.Sleep(time.Minute)
			must(t, k.Do(ctx, 0, func(context.Context) error { ran.add("retry"); return nil }))
		}})
		k = workpool.NewKeyed[int](p)
		must(t, p.Go(func() { time.Sleep(2 * time.Second) }))
		must(t, k.Go(0, ran.task("stale")))
		must(t, k.Wait(background))
		ran.want(t, "retry")
	})
}

func TestATaskMayWaitForAKeyedOfItsOwnPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Order: workpool.LIFO})
		k := workpool.NewKeyed[int](p)
		var ran journal[int]
		must(t, p.Do(background, func(ctx context.Context) error {
			for key := range 3 {
				must(t, k.Go(key, ran.task(key)))
			}
			return k.Wait(ctx)
		}))
		ran.want(t, 2, 1, 0)
	})
}

func TestNoTaskPassesABlockedOneOfItsKey(t *testing.T) {
	bubble(t, "when room appears", func(t *testing.T) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that the submitters lag behind
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 4})
		k, busy := workpool.NewKeyed[int](p), hold(t, p, 4)
		var ran journal[int]
		must(t, p.Go(func() { must(t, k.Go(0, ran.task(3))) }))
		inBackground(func() error { return k.Go(0, ran.task(1)) })
		inBackground(func() error { return k.Go(0, ran.task(2)) })
		busy.open()
		ran.want(t, 1, 2, 3)
	})
	bubble(t, "when nothing can make room", func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue})
		k, busy := workpool.NewKeyed[int](p), newGate(t)
		var ran journal[int]
		must(t, p.Go(func() { busy.wait(); must(t, k.Go(0, ran.task(2))) }))
		inBackground(func() error { return k.Go(0, ran.task(1)) })
		busy.open()
		ran.want(t, 1, 2)
	})
	bubble(t, "by displacing another", func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, QueueSize: 1, Overflow: workpool.DropOldest, OnDrop: func(context.Context, error) {}})
		k, busy := workpool.NewKeyed[int](p), hold(t, p, 1)
		var ran journal[int]
		must(t, p.Submit(background, func(ctx context.Context) {
			for range 1 + 4096 {
				must(t, p.Submit(ctx, func(context.Context) {}))
			}
			must(t, k.Submit(ctx, 0, func(context.Context) { ran.add(1) }))
		}))
		wantLoad(t, p, 2, 1+4096, 1)
		must(t, k.Go(0, ran.task(2)))
		busy.open()
		ran.want(t, 1, 2)
	})
}

func TestASubmitterGetsInAsSoonAsItsKeyHasRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		k, busy := workpool.NewKeyed[int](p), newGate(t)
		k.SetKeyQueue(2)
		for range 5 {
			inBackground(func() error { return k.Go(0, busy.wait) })
		}
		wantLoad(t, p, 1, 2, 2)
		busy.releaseOne()
		wantLoad(t, p, 1, 2, 1)
	})
}

func TestKeysStayApartAfterTheOnlySubmitterOfOneGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, QueueSize: workpool.NoQueue})
		k, busy := workpool.NewKeyed[int](p), hold(t, p, 2)
		ctx, cancel := context.WithTimeout(background, time.Second)
		defer cancel()
		wantErr(t, k.Submit(ctx, 1, func(context.Context) {}), context.DeadlineExceeded)
		busy.open()
		synctest.Wait()
		busy = newGate(t)
		must(t, errors.Join(k.TryGo(2, busy.wait), k.TryGo(3, busy.wait)))
		wantLoad(t, p, 2, 0, 0)
	})
}

func TestATaskPassesTheBoundOfItsOwnKeyThoughOtherTasksAreAtWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		k := workpool.NewKeyed[int](p)
		k.SetKeyQueue(0)
		hold(t, p, 1)
		var ran journal[int]
		must(t, k.Go(0, func() { must(t, k.Go(0, ran.task(2))); ran.add(1) }))
		ran.want(t, 1, 2)
	})
}

func TestKeyedDoObeysTheBoundOfItsKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, Overflow: workpool.Reject})
		k := workpool.NewKeyed[int](p)
		k.SetKeyQueue(0)
		first := inBackground(func() error { return k.Do(background, 0, takeASecond) })
		wantErr(t, k.Do(background, 0, succeed), workpool.ErrFull)
		must(t, <-first)
	})
}

func TestANewKeyStartsInTheSlotOfATaskThatWaitsForItsKeyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		report := newGate(t)
		defer report.open()
		p := newPool(t, workpool.Config{MaxWorkers: 1, OnPanic: func(context.Context, *workpool.PanicError) { report.wait() }})
		k := workpool.NewKeyed[int](p)
		must(t, k.Go(0, func() { panic(errBoom) })) // its report keeps the wait going
		must(t, p.Go(func() { must(t, k.Wait(background)) }))
		synctest.Wait()
		var ran journal[int]
		must(t, k.Go(1, ran.task(1)))
		ran.want(t, 1)
	})
}
