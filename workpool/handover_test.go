package workpool_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// A pool whose tasks have been coming one at a time takes a short cut, which must still
// notice whatever happens while such a task runs.
func TestWhatWaitsForATaskThatCameAloneGoesOn(t *testing.T) {
	do := func(p *workpool.Pool) error { return p.Do(background, func(context.Context) error { return nil }) }
	for name, wait := range map[string]func(*workpool.Pool) error{
		"Wait":  func(p *workpool.Pool) error { return p.Wait(background) },
		"Close": (*workpool.Pool).Close,
		"Do":    do,
		"a new sub-pool": func(p *workpool.Pool) error {
			sub, err := p.Sub(workpool.SubConfig{})
			if err != nil {
				return err
			}
			return do(sub)
		},
	} {
		for before := range 8 { // not every count ends with the short cut
			bubble(t, name, func(t *testing.T) {
				p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 4})
				trickle(t, p, before)
				alone := newGate(t)
				if before == 0 {
					go func() { must(t, p.Do(background, func(context.Context) error { alone.wait(); return nil })) }()
				} else {
					must(t, p.Go(alone.wait))
				}
				synctest.Wait()
				done := inBackground(func() error { return wait(p) })
				wantEqual(t, "results while the task runs", len(done), 0)
				alone.open()
				synctest.Wait()
				wantEqual(t, "results after it", len(done), 1)
				must(t, <-done)
			})
		}
	}
}

// trickle gives p n tasks, each when it is at rest.
func trickle(t *testing.T, p *workpool.Pool, n int) {
	t.Helper()
	for range n {
		must(t, p.Go(nothing))
		synctest.Wait()
	}
}

func TestWhatATaskThatCameAloneLeavesBehindIsNotTheNextTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		var left *workpool.Group
		must(t, p.Do(background, func(context.Context) error { left, _ = p.Group(background); return nil }))
		busy := hold(t, p, 1)
		left.Go(func() error { return nil })
		done := inBackground(left.Wait) // would count as a wait beside the running task, if that had made the group
		wantLoad(t, p, 1, 1, 0)
		busy.open()
		must(t, <-done)
	})
}

func TestATaskIsLetPastTheBoundWhenTheLastThatCouldMakeRoomEnds(t *testing.T) {
	for name, start := range map[string]func(*workpool.Pool, func()){
		"Go": func(p *workpool.Pool, fn func()) { _ = p.Go(fn) },
		"Do": func(p *workpool.Pool, fn func()) {
			go func() { _ = p.Do(background, func(context.Context) error { fn(); return nil }) }()
		},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 3, QueueSize: 1})
			k, other := workpool.NewKeyed[int](p), newGate(t)
			start(p, other.wait)
			synctest.Wait()
			must(t, k.Go(1, func() {
				must(t, k.Go(1, nothing))
				must(t, k.Go(1, nothing))
			}))
			wantLoad(t, p, 2, 1, 1)
			other.open()
			wantLoad(t, p, 0, 0, 0)
		})
	}
}

// A logWriter calls its function for each line of the log.
type logWriter func()

func (f logWriter) Write(line []byte) (int, error) { f(); return len(line), nil }

// A worker logs the task that it drops, and so may call Do though it is in no task.
func TestTheLogOfADropMayUseThePool(t *testing.T) {
	defer log.SetFlags(log.Flags())
	defer log.SetOutput(log.Writer()) // which SetDefault changes, and does not put back
	defer slog.SetDefault(slog.Default())
	for range 50 { // the worker must find the stale task before the timer does
		synctest.Test(t, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1, MinWorkers: 1, MaxQueueDelay: time.Second})
			slog.SetDefault(slog.New(slog.NewTextHandler(logWriter(func() {
				next := make(chan error)
				must(t, p.Do(background, func(context.Context) error {
					go func() {
						next <- p.Do(background, func(context.Context) error { time.Sleep(time.Millisecond); return nil })
					}()
					time.Sleep(time.Millisecond)
					return nil
				}))
				must(t, p.Do(background, succeed)) // behind that one
				must(t, <-next)
			}), nil)))
			must(t, p.Go(sleepFor(time.Second)))
			must(t, p.Go(nothing))
			time.Sleep(time.Minute)
			must(t, p.Go(func() { must(t, p.Do(background, succeed)) }))
			wantLoad(t, p, 0, 0, 0)
		})
	}
}

func TestATaskThatCameAloneIsCountedOnceThoughThePoolIsPausedAtOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that workers lag behind
	for before := range 4 {
		bubble(t, fmt.Sprint("after ", before), func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1})
			trickle(t, p, before)
			must(t, p.Go(nothing))
			p.Pause()
			must(t, p.Close())
			wantEqual(t, "Accepted", p.Stats().Accepted, uint64(before+1))
		})
	}
}

func TestThePoolCarriesOnAfterOnPanicSubmitsTasksOneAtATime(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that workers lag behind
	synctest.Test(t, func(t *testing.T) {
		var ran atomic.Int64
		var p *workpool.Pool
		p = newPool(t, workpool.Config{MaxWorkers: 2, OnPanic: func(context.Context, *workpool.PanicError) {
			for range 3 {
				time.Sleep(time.Second)
				must(t, p.Go(func() { ran.Add(1) }))
			}
		}})
		const rounds = 10
		for range rounds {
			must(t, p.Go(func() { panic(errBoom) }))
			time.Sleep(time.Minute)
		}
		wantEqual(t, "tasks", ran.Load(), 3*rounds)
		hold(t, p, 3)
		wantLoad(t, p, 2, 1, 0)
	})
}
