package dispatch_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/workpool"
)

func TestJobNeverWaitsForItsOwnRoom(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var q *dispatch.Queue[task]
		q, _ = open(t, 1, config{MaxPending: 1, OnDone: func(j task, _ error) {
			if j.run != nil {
				check(q.Add(context.Background(), task{}))
			}
		}})
		check(q.TryAdd(task{run: func(ctx context.Context) error {
			var helper sync.WaitGroup
			helper.Go(func() { check(q.Add(ctx, task{})) })
			helper.Wait()
			return q.Add(context.Background(), task{})
		}}))
		if q.Close(); q.Stats().Succeeded != 4 {
			t.Errorf("%+v", q.Stats())
		}
	})
}

func TestJobThatClosesItsQueueGetsAnError(t *testing.T) {
	for _, from := range []string{"Run", "OnDone", "OnDone of a dropped job"} {
		t.Run(from, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				var q *dispatch.Queue[task]
				var errs record[error]
				closeFrom := func(here bool) {
					if here {
						errs.add(q.Close())
					}
				}
				q, pool := open(t, 1, config{OnDone: func(task, error) { closeFrom(from != "Run") }})
				pool.Pause()
				j := task{run: func(context.Context) error { closeFrom(from == "Run"); return nil }}
				check(q.TryAdd(j, j))
				if from == "OnDone of a dropped job" {
					expired, cancel := context.WithCancel(t.Context())
					cancel()
					_ = q.Shutdown(expired) // fails, as it is meant to
				}
				pool.Resume()
				synctest.Wait()
				if got := errs.get(); len(got) != 2 || got[0] == nil || got[1] == nil {
					t.Errorf("Close returned %v", got)
				}
				if err := q.TryAdd(j); !errors.Is(err, workpool.ErrClosed) || q.Stats().Pending > 0 || len(pool.Subs()) > 0 {
					t.Errorf("TryAdd returned %v, with %d sub-pools and %+v", err, len(pool.Subs()), q.Stats())
				}
			})
		})
	}
}

func TestPoolsOnDropMayCloseTheQueue(t *testing.T) {
	for _, stopped := range []string{"idle queue", "busy queue", "pool"} {
		t.Run(stopped, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				var q *dispatch.Queue[task]
				var pending record[int]
				q, pool := openOn(t, workpool.Config{MaxWorkers: 1, OnDrop: func(context.Context, error) {
					q.Close()
					pending.add(q.Stats().Pending)
				}}, config{})
				if stopped != "idle queue" {
					check(q.TryAdd(task{run: hang}))
					synctest.Wait()
				}
				pool.Pause()
				check(pool.Go(func() {}))
				check(q.TryAdd(task{}, task{}))
				shutdown := q.Shutdown
				if stopped == "pool" {
					shutdown = pool.Shutdown
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				defer cancel()
				if err := shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("Shutdown returned %v", err)
				}
				if got := pending.get(); len(got) == 0 || slices.Max(got) > 0 || q.Stats().Dropped != 2 {
					t.Errorf("Close left %v pending, and %+v", got, q.Stats())
				}
			})
		})
	}
}

func TestPoolsOnPanicMayCloseTheQueue(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var q *dispatch.Queue[task]
		var errs record[error]
		q, pool := openOn(t, workpool.Config{MaxWorkers: 1, OnPanic: func(context.Context, *workpool.PanicError) { errs.add(q.Close()) }}, config{})
		pool.Pause()
		check(q.TryAdd(task{run: func(context.Context) error { runtime.Goexit(); return nil }}, task{}))
		pool.Resume()
		synctest.Wait()
		if len(errs.get()) != 1 || q.Stats().Succeeded != 1 {
			t.Errorf("Close returned %v, with %+v", errs.get(), q.Stats())
		}
	})
}
