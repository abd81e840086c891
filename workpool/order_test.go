package workpool_test

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// With two slots, only one older task can be unseen when a later one starts.
func TestAGroupDoesNotPassOlderTasksWhileAWorkerIsOnItsWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for range 20 {
			p := newPool(t, workpool.Config{MaxWorkers: 2})
			p.Pause()
			var j journal[int]
			g, _ := p.Group(background)
			g.Go(func() error { return nil })
			for range 50 {
				must(t, p.Go(j.task(0)))
			}
			for range 50 {
				g.Go(func() error { j.add(1); return nil })
			}
			p.Resume()
			must(t, p.Wait(background))
			must(t, g.Wait())
			if at := slices.Index(j.all(), 1); at < 49 {
				t.Fatalf("a later task started when only %d of 50 older ones had", at)
			}
		}
	})
}

func TestTwoTasksThatMeetAreNotPassedByALaterTaskOfAKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for range 20 {
			p := newPool(t, workpool.Config{MaxWorkers: 2})
			k := workpool.NewKeyed[int](p)
			var met sync.WaitGroup
			met.Add(2)
			meet := func() { met.Done(); met.Wait() }
			must(t, k.Go(0, func() {
				must(t, p.Go(meet))
				must(t, p.Go(meet))
				must(t, k.Go(0, func() { time.Sleep(time.Hour) }))
			}))
			start := time.Now()
			if met.Wait(); time.Since(start) > 0 {
				t.Fatalf("the older tasks waited %v for the later one", time.Since(start))
			}
		}
	})
}

func TestAKeyOfLowPriorityDoesNotKeepASlotThatHighPriorityNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for range 20 {
			p := newPool(t, workpool.Config{MaxWorkers: 2, Share: workpool.Priority})
			high := newSub(t, p, workpool.SubConfig{Name: "high", Priority: 1})
			low := workpool.NewKeyed[int](newSub(t, p, workpool.SubConfig{Name: "low"}))
			var j journal[string]
			slow := func(name string) func() { return func() { j.add(name); time.Sleep(time.Hour) } }
			must(t, low.Go(0, func() {
				must(t, high.Go(slow("high")))
				must(t, high.Go(slow("high")))
				must(t, low.Go(0, slow("low")))
			}))
			if j.want(t, "high", "high"); t.Failed() {
				return
			}
		}
	})
}

func TestTasksGoStaleOnTimeAfterABlockedSubmitterJoinsAKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d drops
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 2, MaxQueueDelay: 10 * time.Second, OnDrop: d.onDrop})
		k := workpool.NewKeyed[int](p)
		hold(t, p, 1)
		ctx, cancel := context.WithCancel(background)
		for range 2 {
			workpool.Async(ctx, p, func(context.Context) (int, error) { return 0, nil })
		}
		blocked := inBackground(func() error { return k.Go(0, nothing) })
		g, _ := p.Group(background)
		g.Go(func() error { return nil }) // stale at 10s
		time.Sleep(9 * time.Second)
		cancel()
		must(t, <-blocked)
		start := time.Now()
		wantErr(t, g.Wait(), workpool.ErrStale)
		wantEqual(t, "the rest of the group's wait", time.Since(start), time.Second)
	})
}

func TestLIFOHoldsInAGroupThatIsBelowItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Order: workpool.LIFO})
		busy := hold(t, p, 1)
		var j journal[int]
		g, _ := p.Group(background)
		g.SetLimit(100)
		g.Go(func() error { j.add(1); return nil })
		must(t, p.Go(j.task(2)))
		g.Go(func() error { j.add(3); return nil })
		g.Go(func() error { j.add(4); return nil })
		busy.open()
		j.want(t, 4, 3, 2, 1)
		must(t, g.Wait())
	})
}

func TestSubmittersThatGaveUpAreNotAheadOfABlockedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1})
		busy := hold(t, p, 1)
		var j journal[string]
		must(t, p.Go(j.task("older")))
		ctx, cancel := context.WithCancel(background)
		for range 100 {
			inBackground(func() error { return p.Submit(ctx, func(context.Context) {}) })
		}
		inBackground(func() error { return p.Go(j.task("blocked")) })
		cancel()
		synctest.Wait()
		g, _ := p.Group(background)
		for range 200 {
			g.Go(func() error { j.add("later"); return nil })
		}
		busy.open()
		must(t, g.Wait())
		synctest.Wait()
		wantEqual(t, "tasks that started before the blocked one", slices.Index(j.all(), "blocked"), 1)
	})
}

func TestAGroupsBlockedSubmitterIsNotPassedByItsLaterTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1})
		busy := hold(t, p, 1)
		var j journal[string]
		g, _ := p.Group(background)
		g.Go(func() error { j.add("older"); return nil })
		inBackground(func() error {
			g.Submit(background, func(context.Context) error { j.add("blocked"); return nil })
			return nil
		})
		for range 3 {
			g.Go(func() error { j.add("later"); return nil })
		}
		busy.open()
		j.want(t, "older", "blocked", "later", "later", "later")
		must(t, g.Wait())
	})
}

func TestBlockedSubmittersOfEveryKindGetSlotsInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue})
		busy := hold(t, p, 1)
		var ran journal[int]
		for i, way := range []string{"Go", "Async", "Group.Submit", "Async", "Submit", "Group.Submit"} {
			go feeds(t, p)[way](ran.task(i))
			synctest.Wait()
		}
		busy.open()
		ran.want(t, 0, 1, 2, 3, 4, 5)
	})
}

func TestANewTaskDoesNotTakeTheSlotOfABlockedSubmitter(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that workers lag behind
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue})
		busy := hold(t, p, 1)
		blocked := inBackground(func() error { return p.Go(busy.wait) })
		must(t, p.Resize(2))
		wantErr(t, p.TryGo(nothing), workpool.ErrFull)
		busy.open()
		must(t, <-blocked)
	})
}

func TestTheWorkOfADeeperTaskGoesFirst(t *testing.T) {
	for name, workers := range map[string]int{"on a worker": 3, "on its waiter's goroutine": 2} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: workers})
			var ran journal[string]
			busy, end := hold(t, p, 1), newGate(t)
			start := func(ctx context.Context, task func()) {
				workpool.Async(ctx, p, func(context.Context) (int, error) { task(); return 0, nil })
			}
			child := func() { time.Sleep(2 * time.Second); start(background, ran.task("deep")); end.wait() }
			must(t, p.Submit(background, func(ctx context.Context) {
				time.AfterFunc(time.Second, func() { start(ctx, ran.task("shallow")) })
				if workers == 3 {
					start(ctx, child)
				} else {
					must(t, p.Do(ctx, func(context.Context) error { child(); return nil }))
				}
				end.wait()
			}))
			time.Sleep(time.Minute)
			busy.open()
			ran.want(t, "deep", "shallow")
		})
	}
}

func TestUnderLIFOTheOlderOfTwoNestedGroupsFinishesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, Order: workpool.LIFO})
		var ran journal[int]
		busy, end := hold(t, p, 1), newGate(t)
		must(t, p.Go(func() {
			for _, tasks := range [][]int{{1, 2}, {3, 4}} {
				g, _ := p.Group(background)
				defer func() { must(t, g.Wait()) }()
				for _, i := range tasks {
					g.Go(func() error { ran.add(i); return nil })
				}
			}
			end.wait()
		}))
		synctest.Wait()
		busy.open()
		ran.want(t, 2, 1, 4, 3)
	})
}
