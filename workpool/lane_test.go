package workpool_test

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// These tests are of long backlogs behind a group's limit or a key, which workers get
// through without telling the pool about each task.

// roomyPool returns a pool or a sub-pool in which at least n tasks can run.
func roomyPool(t *testing.T, r *rand.Rand, n int) *workpool.Pool {
	p := newPool(t, workpool.Config{
		MaxWorkers: pick(r, n, n+1, workpool.Unlimited), QueueSize: pick(r, 8, 4096),
		Order: pick(r, workpool.FIFO, workpool.FIFO, workpool.LIFO), Timings: r.IntN(4) == 0,
	})
	if r.IntN(3) == 0 {
		return newSub(t, p, workpool.SubConfig{})
	}
	return p
}

func TestGroupReachesItsLimitAfterAnyRunOfQuickTasks(t *testing.T) {
	atEachGOMAXPROCS(t, 20, func(t *testing.T, r *rand.Rand) {
		limit := pick(r, 1, 2, 5, 70, 200)
		p := roomyPool(t, r, limit)
		g, ctx := p.Group(background)
		g.SetLimit(limit)
		var m meter
		var ran atomic.Int64
		var want int64
		add := func(f func()) {
			want++
			task := func() error { m.enter(); defer m.leave(); f(); ran.Add(1); return nil }
			switch r.IntN(200) {
			case 0:
				g.Submit(ctx, func(context.Context) error { return task() })
			case 1:
				must(t, p.Go(nothing))
				fallthrough
			default:
				g.Go(task)
			}
		}
		for range 4 {
			for range r.IntN(400) {
				add(nothing)
			}
			var met sync.WaitGroup // these deadlock unless all run at once
			met.Add(limit)
			for range limit {
				add(func() { met.Done(); met.Wait() })
			}
		}
		must(t, g.Wait())
		wantEqual(t, "tasks that ran", ran.Load(), want)
		wantEqual(t, "peak", m.peak.Load(), int64(limit))
	})
}

func TestLimitedGroupIsCountedExactlyAtRest(t *testing.T) {
	atEachGOMAXPROCS(t, 20, func(t *testing.T, r *rand.Rand) {
		limit, quick := pick(r, 2, 5, 100), r.IntN(500)
		p := roomyPool(t, r, limit)
		g, _ := p.Group(background)
		g.SetLimit(limit)
		stuck := newGate(t)
		slow := func() error { stuck.wait(); return nil }
		for range quick {
			g.Go(func() error { return nil })
		}
		for range limit - 1 {
			g.Go(slow)
		}
		wantLoad(t, p, limit-1, 0, 0)
		wantEqual(t, "Completed", p.Stats().Completed, uint64(quick))
		wantEqual(t, "TryGo below the limit", g.TryGo(slow), true)
		wantEqual(t, "TryGo at the limit", g.TryGo(slow), false)
		for range 25 {
			go g.Go(slow)
		}
		wantLoad(t, p, limit, 0, 25)
		stuck.open()
		must(t, g.Wait())
	})
}

func TestEachHeldTaskRunsOrIsReportedWhenItsWorkIsCutShort(t *testing.T) {
	atEachGOMAXPROCS(t, 30, func(t *testing.T, r *rand.Rand) {
		var ran, dropped, accepted atomic.Uint64
		cfg := randomConfig(r, workpool.Block, workpool.Block, workpool.DropOldest)
		cfg.MaxWorkers, cfg.MaxQueueDelay = pick(r, 1, 3, 100), pick(r, 0, 0, time.Millisecond)
		cfg.OnDrop = func(context.Context, error) { dropped.Add(1) }
		p := newPool(t, cfg)
		ctx, cancel := context.WithCancel(background)
		defer cancel()
		g, _ := p.Group(ctx)
		g.KeepGoing()
		g.SetLimit(pick(r, 1, 3, 80))
		k := workpool.NewKeyed[int](p)

		last, shutdown := uint64(1+r.IntN(300)), r.IntN(2) == 0
		task := func() {
			switch n := ran.Add(1); {
			case n%50 == 0 && n != last:
				time.Sleep(time.Millisecond)
			case n == last:
				if cancel(); shutdown {
					_ = p.Shutdown(ctx) // it gives up at once
				}
			}
		}
		for i := range 300 {
			g.Go(func() error { task(); return nil })
			if k.Go(i%3, task) == nil {
				accepted.Add(1)
			}
		}
		_ = g.Wait() // its errors are the drops
		must(t, k.Wait(background))
		must(t, p.Close())
		st := p.Stats()
		wantEqual(t, "tasks that ran", ran.Load(), st.Completed)
		wantEqual(t, "calls of OnDrop", dropped.Load(), st.Dropped)
		if !shutdown && st.Accepted != 300+accepted.Load() {
			t.Errorf("Accepted = %d, of 300 in the group and %d with keys", st.Accepted, accepted.Load())
		}
	})
}

func TestBusyKeysKeepTheirOrderAndObeyPause(t *testing.T) {
	atEachGOMAXPROCS(t, 20, func(t *testing.T, r *rand.Rand) {
		p := roomyPool(t, r, 2)
		k := workpool.NewKeyed[int](p)
		k.SetKeyQueue(pick(r, -1, -1, 15))
		var next [5]int // the race detector sees any overlap
		var ran atomic.Int64
		var wg sync.WaitGroup
		for key := range next {
			r := fork(r)
			wg.Go(func() {
				for i := range 300 {
					pause := r.IntN(200) == 0
					task := func() {
						wantEqual(t, "turn", next[key], i)
						next[key]++
						if ran.Add(1); pause {
							p.Pause()
						}
					}
					if r.IntN(50) == 0 {
						must(t, k.Do(background, key, func(context.Context) error { task(); return nil }))
					} else {
						must(t, k.Go(key, task))
					}
				}
			})
		}
		for synctest.Wait(); p.Paused(); synctest.Wait() {
			st := p.Stats()
			wantEqual(t, "Completed", st.Completed, uint64(ran.Load()))
			wantEqual(t, "Queued", uint64(st.Queued), st.Accepted-st.Completed)
			p.Resume()
		}
		wg.Wait()
		wantEqual(t, "tasks that ran", ran.Load(), 1500)
	})
}

func TestPauseStopsAKeyThatHasSlotsToSpare(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 8}, func(t *testing.T, p *workpool.Pool) {
		k, first := workpool.NewKeyed[int](p), newGate(t)
		var ran journal[int]
		for _, task := range []func(){first.wait, ran.task(1), p.Pause, ran.task(2)} {
			must(t, k.Go(0, task))
		}
		first.open()
		ran.want(t, 1)
		p.Resume()
		ran.want(t, 1, 2)
	})
}

func TestKeysTakeTurnsForTheLastSlot(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		k, busy := workpool.NewKeyed[byte](p), hold(t, p, 1)
		var ran journal[string]
		for _, name := range []string{"a1", "a2", "a3", "b1", "b2"} {
			must(t, k.Go(name[0], ran.task(name)))
		}
		busy.open()
		ran.want(t, "a1", "b1", "a2", "b2", "a3")
	})
}

func TestTimingsCountTheWaitForAKeyOrALimit(t *testing.T) {
	for _, workers := range []int{1, 8} {
		synctest.Test(t, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: workers, Timings: true})
			k := workpool.NewKeyed[int](p)
			g, _ := p.Group(background)
			g.SetLimit(1)
			for range 3 {
				must(t, k.Go(0, func() { time.Sleep(time.Second) }))
			}
			must(t, k.Wait(background))
			g.Go(func() error { // as the group's own task, it is not held back
				for range 2 {
					g.Go(func() error { return takeASecond(background) })
				}
				return takeASecond(background)
			})
			must(t, g.Wait())
			timings, _ := p.Timings()
			wantEqual(t, "seconds of waiting", math.Round(timings.Wait.Seconds()), 6)
		})
	}
}

func TestAKeyThatMovesOnMakesRoomForABlockedSubmitter(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 8, QueueSize: 1}, func(t *testing.T, p *workpool.Pool) {
		k, g := workpool.NewKeyed[int](p), newGate(t)
		must(t, k.Go(0, g.wait))
		must(t, k.Go(0, g.wait))
		inBackground(func() error { return k.Go(0, g.wait) })
		wantLoad(t, p, 1, 1, 1)
		g.releaseOne()
		wantLoad(t, p, 1, 1, 0)
	})
}

func TestALimitedGroupRunsInTheSlotOfATaskThatWaitsForItsSubPool(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		sub, start := newSub(t, p, workpool.SubConfig{}), newGate(t)
		var ran journal[int]
		must(t, p.Submit(background, func(ctx context.Context) {
			start.wait()
			must(t, sub.Wait(ctx))
			ran.add(-1)
		}))
		synctest.Wait()
		g, _ := sub.Group(background)
		g.SetLimit(1)
		inBackground(func() error {
			for i := range 3 {
				g.Go(func() error { ran.add(i); time.Sleep(time.Millisecond); return nil })
			}
			return nil
		})
		start.open()
		time.Sleep(time.Second)
		ran.want(t, 0, 1, 2, -1)
		must(t, g.Wait())
	})
}

func TestCancellingTasksThatHaveRunDropsNoOthers(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		ctx, cancel := context.WithCancel(background)
		g, _ := p.Group(background)
		p.Pause()
		for range 4 {
			g.Submit(ctx, succeed)
		}
		p.Resume()
		hold(t, p, 1)
		for range 4 {
			g.Go(func() error { return nil })
		}
		cancel()
		wantLoad(t, p, 1, 4, 0)
		wantEqual(t, "dropped", p.Stats().Dropped, 0)
	})
}

func TestAFailedGroupsLaterTasksDoNotWaitBehindOthers(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		failed, _ := p.Group(background)
		failed.Go(func() error { return errBoom })
		synctest.Wait()
		hold(t, p, 1)
		other, _ := p.Group(background)
		other.Go(func() error { return nil })
		failed.Go(func() error { return nil })
		wantErr(t, failed.Wait(), errBoom)
	})
}

func TestAKeyLosesItsPlaceAtTheFrontWhenItsWaiterGivesUp(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 2}, func(t *testing.T, p *workpool.Pool) {
		sub := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		k, first := workpool.NewKeyed[int](sub), hold(t, sub, 1)
		var ran journal[int]
		must(t, k.Go(1, ran.task(1)))
		must(t, k.Go(2, ran.task(2)))
		must(t, p.Do(background, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			wantErr(t, k.Do(ctx, 1, succeed), context.DeadlineExceeded)
			return nil
		}))
		first.open()
		ran.want(t, 2, 1)
	})
}
