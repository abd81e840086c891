package workpool_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// These tests wait while they hold a lock that other tasks of the pool need. Each
// fails by deadlocking its bubble.

// A latch is a mutex that synctest can see.
type latch chan struct{}

func (l latch) around(f func()) {
	l <- struct{}{}
	defer func() { <-l }()
	f()
}

// A lockScene starts tasks one after another, each once the last has blocked.
type lockScene struct {
	*testing.T
	latch
	root *workpool.Pool
}

func (s lockScene) start(p *workpool.Pool, task func(context.Context)) {
	must(s.T, p.Submit(background, task))
	synctest.Wait()
}

// holder starts a task that waits with the lock held.
func (s lockScene) holder(p *workpool.Pool, wait func(context.Context)) {
	s.start(p, func(ctx context.Context) { s.around(func() { wait(ctx) }) })
}

// stranger starts a task that needs the lock.
func (s lockScene) stranger() { s.start(s.root, func(context.Context) { s.around(nothing) }) }

// rivals starts two tasks that wait alike, the second with the lock, which the
// first needs afterwards.
func (s lockScene) rivals(wait func(context.Context)) {
	s.start(s.root, func(ctx context.Context) { wait(ctx); s.around(nothing) })
	s.holder(s.root, wait)
	s.stranger()
}

func takeASecond(context.Context) error { time.Sleep(time.Second); return nil }

func explodeInASecond(ctx context.Context) error { time.Sleep(time.Second); return explode(ctx) }

func doOn(p *workpool.Pool) func(context.Context) {
	return func(ctx context.Context) { _ = p.Do(ctx, takeASecond) }
}

// rayon#592
func TestAWaitUnderALockFinishesWhateverBecomesOfItsWork(t *testing.T) {
	for way, wait := range waysToWait() {
		for fate, child := range map[string]func(context.Context) error{
			"returns": func(context.Context) error { time.Sleep(time.Millisecond); return nil },
			"fails":   func(context.Context) error { return errBoom },
			"panics":  explode,
		} {
			for _, limit := range []int{1, 4} {
				bubble(t, fmt.Sprint(way, "/", fate, "/", limit), func(t *testing.T) {
					root := newPool(t, workpool.Config{MaxWorkers: limit, OnDrop: func(context.Context, error) {}})
					narrow := newSub(t, root, workpool.SubConfig{MaxWorkers: 1})
					other := newSub(t, root, workpool.SubConfig{})
					for _, pools := range [][2]*workpool.Pool{{root, root}, {root, narrow}, {narrow, other}} {
						lock := make(latch, 1)
						root.Pause()
						for range 3 * limit {
							must(t, pools[0].Submit(background, func(ctx context.Context) {
								lock <- struct{}{}
								defer func() { <-lock }()
								_ = wait(ctx, pools[1], child)
								if running := root.Stats().Running; running > limit {
									t.Errorf("%d tasks hold slots", running)
								}
							}))
						}
						root.Resume()
						must(t, root.Wait(background))
					}
				})
			}
		}
	}
}

func TestAWaitUnderALockPromotesAFutureThatAnotherStarted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		lock := make(latch, 1)
		var shared *workpool.Future[int]
		p.Pause()
		for range 8 {
			must(t, p.Submit(background, func(ctx context.Context) {
				lock <- struct{}{}
				defer func() { <-lock }()
				_, err := shared.Wait(ctx)
				must(t, err)
			}))
		}
		shared = workpool.Async(background, p, func(context.Context) (int, error) { return 1, nil })
		p.Resume()
	})
}

func TestResumingNeverDependsOnAStranger(t *testing.T) {
	narrow := workpool.SubConfig{MaxWorkers: 1}
	slowly := func(context.Context, *workpool.PanicError) { time.Sleep(time.Minute) }
	for name, tt := range map[string]struct {
		cfg workpool.Config
		act func(lockScene)
	}{
		"one future for two": {workpool.Config{MaxWorkers: 2}, func(s lockScene) {
			f := workpool.Async(background, s.root, func(ctx context.Context) (int, error) { return 0, takeASecond(ctx) })
			s.rivals(func(ctx context.Context) { _, _ = f.Wait(ctx) })
		}},
		"one key for two": {workpool.Config{MaxWorkers: 2}, func(s lockScene) {
			k := workpool.NewKeyed[int](s.root)
			s.rivals(func(ctx context.Context) { _ = k.Do(ctx, 1, takeASecond) })
		}},
		"one task for Keyed.Do and Keyed.Wait": {workpool.Config{MaxWorkers: 2}, func(s lockScene) {
			k := workpool.NewKeyed[int](s.root)
			s.start(s.root, func(ctx context.Context) { _ = k.Do(ctx, 1, takeASecond); s.around(nothing) })
			s.holder(s.root, func(ctx context.Context) { _ = k.Wait(ctx) })
			s.stranger()
		}},
		"one task for Do and Wait": {workpool.Config{MaxWorkers: 2}, func(s lockScene) {
			sub := newSub(s.T, s.root, narrow)
			s.start(s.root, func(ctx context.Context) { doOn(sub)(ctx); s.around(nothing) })
			s.holder(s.root, func(ctx context.Context) { _ = sub.Wait(ctx) })
			s.stranger()
		}},
		"a full sub-pool": {workpool.Config{MaxWorkers: 2}, func(s lockScene) { s.rivals(doOn(newSub(s.T, s.root, narrow))) }},
		"a paused sub-pool": {workpool.Config{MaxWorkers: 1}, func(s lockScene) {
			sub := newSub(s.T, s.root, narrow)
			sub.Pause()
			s.holder(s.root, doOn(sub))
			s.stranger()
			sub.Resume()
		}},
		"a Resize down": {workpool.Config{MaxWorkers: 2}, func(s lockScene) {
			sub := newSub(s.T, s.root, narrow)
			must(s.T, sub.Go(func() { time.Sleep(time.Second) }))
			s.holder(s.root, doOn(sub))
			s.stranger()
			must(s.T, s.root.Resize(1))
		}},
		"another's work in its sub-pool": {workpool.Config{MaxWorkers: 8}, func(s lockScene) {
			sub := newSub(s.T, s.root, narrow)
			s.holder(sub, doOn(s.root))
			s.start(s.root, func(ctx context.Context) {
				_ = sub.Do(ctx, func(context.Context) error { s.around(nothing); return nil })
			})
		}},
		"a blocked submitter ahead of it": {workpool.Config{MaxWorkers: 1, QueueSize: 1}, func(s lockScene) {
			k := workpool.NewKeyed[int](s.root)
			s.holder(s.root, func(ctx context.Context) { time.Sleep(time.Second); _ = k.Do(ctx, 1, takeASecond) })
			s.stranger()
			must(s.T, k.Go(1, nothing))
		}},
		"a panic before a later task of its key": {workpool.Config{MaxWorkers: 1}, func(s lockScene) {
			k := workpool.NewKeyed[int](s.root)
			s.holder(s.root, func(ctx context.Context) { _ = k.Do(ctx, 1, explodeInASecond) })
			must(s.T, k.Go(1, func() { s.around(nothing) }))
		}},
		"a panic after a Resize down of its sub-pool": {workpool.Config{MaxWorkers: 4}, func(s lockScene) {
			sub := newSub(s.T, s.root, workpool.SubConfig{MaxWorkers: 2})
			s.holder(sub, func(ctx context.Context) { _ = sub.Do(ctx, explodeInASecond) })
			s.start(sub, func(context.Context) { s.around(nothing) })
			must(s.T, sub.Resize(1))
		}},
		"a slow OnPanic": {workpool.Config{MaxWorkers: 1, OnPanic: slowly}, func(s lockScene) {
			s.holder(s.root, func(ctx context.Context) { _ = s.root.Do(ctx, explode) })
			s.stranger()
		}},
	} {
		bubble(t, name, func(t *testing.T) {
			root := newPool(t, tt.cfg)
			tt.act(lockScene{t, make(latch, 1), root})
			must(t, root.Wait(background))
		})
	}
}

func TestRandomWaitsUnderALockFinish(t *testing.T) {
	for seed := range uint64(150) {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			root := newPool(t, workpool.Config{MaxWorkers: 1 + r.IntN(3), Order: pick(r, workpool.FIFO, workpool.LIFO), OnPanic: slowAtTimes(seed)})
			w := randomWaits{pools: []*workpool.Pool{root}}
			for range r.IntN(3) {
				w.pools = append(w.pools, newSub(t, pick(r, w.pools...), workpool.SubConfig{MaxWorkers: r.IntN(3)}))
			}
			w.keyed = workpool.NewKeyed[int](pick(r, w.pools...))
			s := lockScene{t, make(latch, 1), root}
			for range 8 {
				r := fork(r)
				s.start(root, func(ctx context.Context) {
					if r.IntN(2) == 0 {
						w.wait(ctx, r, 0)
					}
					s.around(func() { w.wait(ctx, r, 0) })
				})
			}
			for range pick(r, 0, 10) {
				p := pick(r, w.pools...)
				must(t, root.Resize(1+r.IntN(4)))
				p.Pause()
				dawdle(r)
				p.Resume()
				time.Sleep(time.Duration(r.IntN(4)) * time.Millisecond)
			}
			must(t, root.Wait(background))
		})
	}
}

// The tasks of a limited sub-pool wait for work outside it, however deep, and other
// tasks wait for them. None of that work needs the sub-pool, so nothing may borrow its slots.
func TestTasksOfALimitedSubPoolFinishTheirWaitsUnderALock(t *testing.T) {
	seeds := []uint64{15131, 37354} // in these, a callback turns slow while a task is in line to resume
	for seed := range uint64(150) {
		seeds = append(seeds, seed)
	}
	for _, seed := range seeds {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 2))
			root := newPool(t, workpool.Config{MaxWorkers: 1 + r.IntN(4), OnPanic: slowAtTimes(seed)})
			narrow := newSub(t, root, workpool.SubConfig{MaxWorkers: 1 + r.IntN(2)})
			w := randomWaits{pools: []*workpool.Pool{root, newSub(t, root, workpool.SubConfig{})}}
			w.keyed = workpool.NewKeyed[int](pick(r, w.pools...))
			s := lockScene{t, make(latch, 1), root}
			for range 8 {
				r := fork(r)
				s.start(root, func(ctx context.Context) {
					must(t, narrow.Do(ctx, func(ctx context.Context) error { s.around(func() { w.wait(ctx, r, 0) }); return nil }))
				})
			}
			must(t, root.Wait(background))
		})
	}
}

func TestWorkThatComesBackToALimitedSubPoolGetsItsSlotBeforeOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := newPool(t, workpool.Config{MaxWorkers: 4})
		narrow := newSub(t, root, workpool.SubConfig{MaxWorkers: 1})
		s := lockScene{t, make(latch, 1), root}
		s.holder(narrow, func(ctx context.Context) {
			must(t, root.Do(ctx, func(ctx context.Context) error {
				time.Sleep(time.Second)
				return narrow.Do(ctx, takeASecond)
			}))
		})
		s.start(root, func(ctx context.Context) {
			must(t, narrow.Do(ctx, func(context.Context) error { s.around(nothing); return nil }))
		})
		must(t, root.Wait(background))
	})
}

func TestAWaiterResumesInASubPoolThatHasShrunk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := newPool(t, workpool.Config{MaxWorkers: 4})
		sub := newSub(t, root, workpool.SubConfig{MaxWorkers: 2})
		s := lockScene{t, make(latch, 1), root}
		s.holder(sub, doOn(root))
		s.start(sub, func(context.Context) { s.around(nothing) })
		must(t, sub.Resize(1))
		must(t, root.Wait(background))
	})
}

func TestATaskThatLetGoOfItsSlotInOneWaitResumesFromAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := newPool(t, workpool.Config{MaxWorkers: 1, OnPanic: func(context.Context, *workpool.PanicError) { time.Sleep(time.Second) }})
		paused := newSub(t, root, workpool.SubConfig{})
		paused.Pause()
		s := lockScene{t, make(latch, 1), root}
		s.holder(root, func(ctx context.Context) {
			var helpers sync.WaitGroup
			helpers.Go(func() { _ = root.Do(ctx, explode) })
			helpers.Go(func() { must(t, paused.Do(ctx, takeASecond)) })
			helpers.Wait()
		})
		s.stranger()
		time.Sleep(time.Minute)
		paused.Resume()
		must(t, root.Wait(background))
	})
}

// slowAtTimes returns an OnPanic that, for every other seed, outlasts a waiter's patience.
func slowAtTimes(seed uint64) func(context.Context, *workpool.PanicError) {
	return func(context.Context, *workpool.PanicError) { time.Sleep(time.Duration(seed%2) * time.Second) }
}

type randomWaits struct {
	pools []*workpool.Pool
	keyed *workpool.Keyed[int]
}

const deepestWait = 2

// child returns a task that may wait in its turn, fail or panic.
func (w randomWaits) child(r *rand.Rand, depth int) func(context.Context) error {
	r = fork(r)
	return func(ctx context.Context) error {
		time.Sleep(time.Duration(r.IntN(5)) * time.Millisecond)
		switch fate := r.IntN(12); {
		case fate == 0:
			panic("boom")
		case fate == 1:
			return errBoom
		case fate > 6 && depth < deepestWait:
			w.wait(ctx, r, depth+1)
		}
		return nil
	}
}

func (w randomWaits) wait(ctx context.Context, r *rand.Rand, depth int) {
	if r.IntN(5) == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 3*time.Millisecond)
		defer cancel()
	}
	p := pick(r, w.pools...)
	children := []func(context.Context) error{w.child(r, depth), w.child(r, depth), w.child(r, depth)}
	call := func(ctx context.Context, child func(context.Context) error) (int, error) { return 0, child(ctx) }
	switch r.IntN(7) {
	case 0:
		_ = w.keyed.Do(ctx, 1, w.child(r, deepestWait))
	case 1:
		_ = p.Do(ctx, children[0])
	case 2:
		var futures []*workpool.Future[int]
		for _, child := range children {
			futures = append(futures, workpool.Async(ctx, p, func(ctx context.Context) (int, error) { return call(ctx, child) }))
		}
		for _, f := range slices.Backward(futures) {
			_, _ = f.Wait(ctx)
		}
	case 3:
		g, _ := p.Group(ctx)
		g.SetLimit(1 + r.IntN(3))
		for _, child := range children {
			g.Submit(ctx, child)
		}
		_ = g.Wait()
	case 4:
		for _, err := range workpool.Map(ctx, p, slices.Values(children), call) {
			if err != nil {
				break
			}
		}
	case 5:
		_ = w.keyed.Wait(ctx)
	case 6:
		var helpers sync.WaitGroup
		for _, child := range children {
			helpers.Go(func() { _ = p.Do(ctx, child) })
		}
		helpers.Wait()
	}
}
