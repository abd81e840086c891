package workpool_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// A worker with a backlog takes shortcuts from one task to the next. These tests check
// that it still heeds whatever happens meanwhile.

// A feed submits tasks to a pool in one way.
type feed func(task func())

func feeds(t *testing.T, p *workpool.Pool) map[string]feed {
	g, _ := p.Group(background)
	limited, _ := p.Group(background)
	limited.SetLimit(1 << 20)
	return map[string]feed{
		"Go":           func(f func()) { must(t, p.Go(f)) },
		"Submit":       func(f func()) { must(t, p.Submit(background, func(context.Context) { f() })) },
		"Group.Go":     func(f func()) { g.Go(func() error { f(); return nil }) },
		"SetLimit":     func(f func()) { limited.Go(func() error { f(); return nil }) },
		"Group.Submit": func(f func()) { g.Submit(background, func(context.Context) error { f(); return nil }) },
		"Async": func(f func()) {
			workpool.Async(background, p, func(context.Context) (int, error) { f(); return 0, nil })
		},
	}
}

var feedNames = []string{"Go", "Submit", "Group.Go", "SetLimit", "Group.Submit", "Async"}

// eachFeed runs a test in a bubble for each way to submit.
func eachFeed(t *testing.T, test func(t *testing.T, to func(*workpool.Pool) feed)) {
	for _, name := range feedNames {
		bubble(t, name, func(t *testing.T) { test(t, func(p *workpool.Pool) feed { return feeds(t, p)[name] }) })
	}
}

// queueUp queues n tasks while p is paused, and then lets it work.
func queueUp(p *workpool.Pool, submit feed, n int, task func(i int)) {
	p.Pause()
	for i := range n {
		submit(func() { task(i) })
	}
	p.Resume()
	synctest.Wait()
}

func TestOneWorkerRunsAMixedBacklogInOrder(t *testing.T) {
	for seed := range uint64(40) {
		order := []workpool.Order{workpool.FIFO, workpool.LIFO}[seed%2]
		bubble(t, fmt.Sprint(order, seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			p := newPool(t, workpool.Config{MaxWorkers: 1, Order: order})
			ways, way := feeds(t, p), "Go"
			var queue []int
			var submit func(id int)
			submit = func(id int) {
				if r.IntN(4) == 0 {
					way = feedNames[r.IntN(len(feedNames))]
				}
				queue = append(queue, id)
				ways[way](func() {
					at := 0
					if order == workpool.LIFO {
						at = len(queue) - 1
					}
					wantEqual(t, "the task that started", id, queue[at])
					if queue = slices.Delete(queue, at, at+1); id < 1000 && r.IntN(8) == 0 {
						fromOutside(func() { submit(id + 1000) })
					}
				})
			}
			p.Pause()
			for id := range 100 {
				submit(id)
			}
			p.Resume()
			must(t, p.Wait(background))
			wantEqual(t, "tasks left", len(queue), 0)
		})
	}
}

// fromOutside calls f from a goroutine that is no task's, and waits for it.
func fromOutside(f func()) {
	done := make(chan struct{})
	go func() { defer close(done); f() }()
	<-done
}

func TestDropOldestFindsTheOldestOfAMixedBacklog(t *testing.T) {
	for seed := range uint64(20) {
		bubble(t, fmt.Sprint(seed), func(t *testing.T) {
			const size, n = 12, 60
			r := rand.New(rand.NewPCG(seed, 0))
			order := []workpool.Order{workpool.FIFO, workpool.LIFO}[seed%2]
			p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: size, Order: order, Overflow: workpool.DropOldest, OnDrop: func(context.Context, error) {}})
			k, busy := workpool.NewKeyed[int](p), hold(t, p, 1)
			var ran journal[int]
			for id := range n {
				if key := r.IntN(4); key == 0 {
					must(t, p.Go(ran.task(id)))
				} else {
					must(t, k.Go(key, ran.task(id)))
				}
			}
			busy.open()
			must(t, p.Wait(background))
			got := slices.Sorted(slices.Values(ran.all()))
			wantEqual(t, "tasks that ran, and the oldest", [2]int{len(got), got[0]}, [2]int{size, n - size})
		})
	}
}

func TestDropOldestUnderLIFOTellsAnOldKeyedTaskFromANewOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2, QueueSize: 3, Order: workpool.LIFO, Overflow: workpool.DropOldest, OnDrop: func(context.Context, error) {}})
		k, key, busy := workpool.NewKeyed[int](p), newGate(t), newGate(t)
		var ran journal[string]
		must(t, k.Go(0, key.wait))
		must(t, p.Go(busy.wait))
		synctest.Wait()
		must(t, p.Go(busy.wait))
		must(t, k.Go(0, ran.task("old")))
		busy.releaseOne() // which frees the place in the queue before that of the keyed task
		time.Sleep(time.Second)
		for range 3 {
			must(t, p.Go(ran.task("new")))
		}
		key.open()
		ran.want(t, "new", "new", "new")
	})
}

func TestAWorkerWithABacklogHeedsAPause(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		queueUp(p, to(p), 20, func(i int) {
			if i == 2 {
				p.Pause()
			}
		})
		wantEqual(t, "Completed", p.Stats().Completed, 3)
	})
}

func TestAWorkerWithABacklogHeedsAShutdown(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, OnDrop: func(context.Context, error) {}})
		queueUp(p, to(p), 20, func(int) { time.Sleep(2 * time.Second) })
		ctx, cancel := context.WithTimeout(background, 5*time.Second)
		defer cancel()
		wantErr(t, p.Shutdown(ctx), context.DeadlineExceeded)
		must(t, p.Close())
		wantEqual(t, "Completed", p.Stats().Completed, 3)
	})
}

func TestAWorkerWithABacklogMakesRoomForASubmitter(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 10})
		queueUp(p, to(p), 10, func(int) { time.Sleep(time.Second) })
		start := time.Now()
		for range 4 {
			must(t, p.Go(nothing))
		}
		wantEqual(t, "the wait for room", time.Since(start), 3*time.Second)
	})
}

func TestAWorkerWithABacklogYieldsToAHigherPriority(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Share: workpool.Priority})
		var ran journal[int]
		queueUp(p, to(p), 8, func(i int) {
			if ran.add(i); i == 2 || i == 4 {
				fromOutside(func() { must(t, newSub(t, p, workpool.SubConfig{Priority: 1}).Go(ran.task(-1))) })
			}
		})
		ran.want(t, 0, 1, 2, -1, 3, 4, -1, 5, 6, 7)
	})
}

func TestAWorkerWithABacklogTakesTurnsUnderFair(t *testing.T) {
	for _, length := range []time.Duration{0, time.Millisecond} {
		for _, timings := range []bool{false, true} {
			eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
				n, longest := 10, 2
				if length == 0 { // no time passes, so only the count ends a turn
					n, longest = 600, 599
				}
				p := newPool(t, workpool.Config{MaxWorkers: 1, Timings: timings})
				var ran journal[int]
				p.Pause()
				for tenant := range 2 {
					submit := to(newSub(t, p, workpool.SubConfig{}))
					for range n {
						submit(func() { ran.add(tenant); time.Sleep(length) })
					}
				}
				must(t, p.Close())
				order := ran.all()
				if turn := slices.Index(order, 1-order[0]); turn > longest {
					t.Errorf("the first tenant ran %d tasks in a row", turn)
				}
			})
		}
	}
}

func TestAWorkerWithABacklogYieldsToNestedWork(t *testing.T) {
	const submitted = 2500 * time.Millisecond
	for _, made := range []time.Duration{0, submitted} { // before the backlog, and during it
		eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
			p := newPool(t, workpool.Config{MaxWorkers: 2})
			var ran journal[int]
			must(t, p.Go(func() {
				time.Sleep(made)
				g, _ := p.Group(background)
				time.Sleep(submitted - made)
				g.Go(func() error { ran.add(-1); return nil })
				time.Sleep(time.Hour)
				must(t, g.Wait())
			}))
			synctest.Wait()
			queueUp(p, to(p), 5, func(i int) { ran.add(i); time.Sleep(time.Second) })
			time.Sleep(time.Minute)
			ran.want(t, 0, 1, 2, -1, 3, 4)
		})
	}
}

func TestAWorkerWithABacklogYieldsToAwaitedWorkOfAnotherPool(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		for share, priority := range map[workpool.Share]int{workpool.Fair: 0, workpool.Priority: -1} {
			narrow := newSub(t, p, workpool.SubConfig{MaxWorkers: 1, Share: share})
			inner := newSub(t, narrow, workpool.SubConfig{Priority: priority})
			var ran journal[int]
			queueUp(p, to(narrow), 5, func(i int) { ran.add(i); time.Sleep(10 * time.Microsecond) })
			must(t, p.Go(func() {
				time.Sleep(15 * time.Microsecond)
				must(t, inner.Do(background, func(context.Context) error { ran.add(-1); return nil }))
			}))
			must(t, p.Wait(background))
			ran.want(t, 0, 1, -1, 2, 3, 4)
		}
	})
}

func TestAWorkerWithABacklogLeavesAPoolThatIsOverItsLimit(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		var ran atomic.Int64
		guest := newGate(t)
		must(t, p.Go(func() {
			ctx, cancel := context.WithTimeout(background, 2500*time.Millisecond)
			defer cancel()
			_, _ = workpool.Async(background, p, func(context.Context) (int, error) { guest.wait(); return 0, nil }).Wait(ctx)
			guest.wait()
		}))
		synctest.Wait()
		queueUp(p, to(p), 10, func(int) { ran.Add(1); time.Sleep(time.Second) })
		time.Sleep(time.Minute)
		wantEqual(t, "tasks started", ran.Load(), 3)
	})
}

func TestWhatATaskLeavesBehindIsNotTheNextTasks(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		var m meter
		var left *workpool.Group
		work := func() { m.enter(); time.Sleep(time.Second); m.leave() }
		queueUp(p, to(p), 6, func(i int) {
			switch i {
			case 1:
				left, _ = p.Group(background)
			case 2:
				go func() { // would count as a wait beside this task, if it had made the group
					left.Go(func() error { work(); return nil })
					must(t, left.Wait())
				}()
			}
			work()
		})
		must(t, p.Wait(background))
		wantEqual(t, "peak", m.peak.Load(), 1)
	})
}

func TestATaskThatTookDoneLeavesNoWaitBehind(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		later := newSub(t, p, workpool.SubConfig{})
		later.Pause()
		f := workpool.Async(background, later, func(context.Context) (int, error) { return 0, nil })
		busy := newGate(t)
		queueUp(p, to(p), 2, func(i int) {
			if i == 0 {
				f.Done()
				f.Done()
			} else {
				busy.wait()
			}
		})
		later.Resume()
		wantLoad(t, p, 1, 1, 0)
	})
}

func TestEachTaskOfABacklogHasItsWholeTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, TaskTimeout: time.Second})
		p.Pause()
		for i := range 6 {
			if i%3 == 2 {
				must(t, p.Go(func() { time.Sleep(time.Hour) }))
			}
			must(t, p.Submit(background, func(ctx context.Context) {
				deadline, _ := ctx.Deadline()
				wantEqual(t, "time left", time.Until(deadline), time.Second)
				time.Sleep(time.Millisecond)
			}))
		}
		must(t, p.Close())
		wantEqual(t, "Completed", p.Stats().Completed, 8)
	})
}

func TestAMapItemIsDoneBeforeTheNextTaskEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		busy := hold(t, p, 3)
		start := time.Now()
		for n, err := range workpool.Map(background, p, count(6, new(int)), func(_ context.Context, i int) (int, error) {
			time.Sleep(time.Second)
			return i + 1, nil
		}) {
			must(t, err)
			wantEqual(t, "time", time.Since(start), time.Duration(n)*time.Second)
		}
		busy.open()
	})
}

func TestALaneThatHasTasksStillRefusesAndDrops(t *testing.T) {
	var d drops
	fill := func(t *testing.T, size int) (*workpool.Pool, *workpool.Group) {
		d = drops{}
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: size, OnDrop: d.onDrop})
		hold(t, p, 1)
		g, _ := p.Group(background)
		g.Go(func() error { return nil })
		return p, g
	}
	bubble(t, "full", func(t *testing.T) {
		_, g := fill(t, 3)
		for _, want := range []bool{true, true, false} {
			wantEqual(t, "TryGo", g.TryGo(func() error { return nil }), want)
		}
	})
	bubble(t, "closed", func(t *testing.T) {
		p, _ := fill(t, 10)
		k := workpool.NewKeyed[int](p)
		must(t, k.Go(0, nothing))
		inBackground(p.Close)
		wantErr(t, k.Go(0, nothing), workpool.ErrClosed)
	})
	bubble(t, "closed, for a group with work", func(t *testing.T) {
		p, g := fill(t, 10)
		inBackground(p.Close)
		g.Go(func() error { return nil })
		wantLoad(t, p, 1, 2, 0)
	})
	bubble(t, "cancelled", func(t *testing.T) {
		p, g := fill(t, 10)
		g.KeepGoing()
		ctx, cancel := context.WithCancel(background)
		g.Submit(ctx, func(context.Context) error { return nil })
		cancel()
		d.wantAll(t, 1, context.Canceled)
		wantLoad(t, p, 1, 1, 0)
	})
}

func TestAWorkerWithABacklogYieldsToAnIdlePoolOfHigherPriority(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Share: workpool.Priority})
		urgent := newSub(t, p, workpool.SubConfig{Priority: 1})
		var ran journal[int]
		queueUp(p, to(p), 6, func(i int) {
			if ran.add(i); i == 2 {
				must(t, urgent.Go(ran.task(-1)))
			}
		})
		ran.want(t, 0, 1, 2, -1, 3, 4, 5)
	})
}

func TestAWorkerWithABacklogTakesTurnsUnderRoundRobin(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Share: workpool.RoundRobin})
		var ran journal[int]
		p.Pause()
		for sub := range 2 {
			submit := to(newSub(t, p, workpool.SubConfig{}))
			for range 3 {
				submit(ran.task(sub))
			}
		}
		p.Resume()
		ran.want(t, 0, 1, 0, 1, 0, 1)
	})
}

func TestAWorkerWithABacklogStopsWhileAnotherPoolsGuestIsOverTheLimit(t *testing.T) {
	eachFeed(t, func(t *testing.T, to func(*workpool.Pool) feed) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		sub, guest := newSub(t, p, workpool.SubConfig{}), newGate(t)
		must(t, p.Go(func() {
			time.Sleep(1500 * time.Millisecond)
			<-workpool.Async(background, p, func(context.Context) (int, error) { guest.wait(); return 0, nil }).Done()
		}))
		synctest.Wait()
		var ran journal[int]
		queueUp(sub, to(sub), 4, func(i int) { ran.add(i); time.Sleep(time.Second) })
		time.Sleep(time.Minute)
		ran.want(t, 0, 1)
	})
}

func TestWorkersWithBacklogsCarryOnWhenAPoolBeginsToShareByPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		ranked := newSub(t, p, workpool.SubConfig{MaxWorkers: 1, Share: workpool.Priority})
		hold(t, newSub(t, p, workpool.SubConfig{MaxWorkers: 1}), 2)
		var ran journal[int]
		queueUp(ranked, feeds(t, ranked)["Go"], 4, func(i int) {
			if ran.add(i); i == 1 {
				must(t, newSub(t, ranked, workpool.SubConfig{Priority: 1}).Go(ran.task(-1)))
			}
		})
		ran.want(t, 0, 1, -1, 2, 3)
	})
}
