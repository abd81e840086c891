package dispatch_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/workpool"
)

// brief takes a millisecond.
func brief(ctx context.Context) error {
	time.Sleep(time.Millisecond)
	return ctx.Err()
}

func TestPoolThatClosesFirstRunsWhatCanRun(t *testing.T) {
	for name, cfg := range map[string]config{
		"plain":        {},
		"in order":     {Order: byKey},
		"at a limit":   {Limits: limits{{MaxRunning: 2}}},
		"with retries": {Retry: dispatch.Retry{Attempts: 2, MinDelay: 2500 * time.Microsecond, MaxDelay: 2500 * time.Microsecond}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				q, pool := openOn(t, workpool.Config{MaxWorkers: 3, TaskTimeout: 2 * time.Millisecond}, cfg)
				check(q.TryAdd(task{run: func(ctx context.Context) error {
					if dispatch.Attempt(ctx) < cfg.Retry.Attempts {
						return errScripted
					}
					return errors.Join(brief(ctx), q.Add(ctx, task{}))
				}}))
				check(q.TryAdd(slices.Repeat([]task{{key: "k", run: brief}}, 100)...))
				var closers sync.WaitGroup
				closers.Go(func() { check(pool.Close()) })
				synctest.Wait()
				if err := q.Close(); err != nil || q.Stats().Succeeded != 102 {
					t.Errorf("Close returned %v, with %+v", err, q.Stats())
				}
				closers.Wait()
			})
		})
	}
}

func TestAddersCannotKeepAPoolFromClosing(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, pool := open(t, 1, config{MaxPending: 10})
		go func() {
			for q.Add(context.Background(), task{run: brief}) == nil {
			}
		}()
		synctest.Wait()
		if pool.Close(); q.Stats().Accepted > 11 || q.Stats().Pending > 0 {
			t.Errorf("%+v", q.Stats())
		}
	})
}

func TestCloseSaysThatThePoolClosedFirst(t *testing.T) {
	for name, closePool := range map[string]func(*workpool.Pool){
		"from outside": func(p *workpool.Pool) { p.Close() },
		"from a task":  func(p *workpool.Pool) { check(p.Go(func() { p.Close() })); synctest.Wait() },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				q, pool := open(t, 1, config{Limits: limits{{PerSecond: 1}}})
				check(q.TryAdd(make([]task, 4)...))
				began := time.Now()
				closePool(pool)
				for range 2 {
					if err := q.Close(); !errors.Is(err, workpool.ErrDropped) || !strings.Contains(err.Error(), " 3 ") || time.Since(began) > 0 {
						t.Errorf("Close returned %v after %v", err, time.Since(began))
					}
				}
			})
		})
	}
}

func TestTaskThatClosesAQueueLendsItsWorker(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, pool := open(t, 1, config{Limits: limits{{PerSecond: 1}}, Retry: dispatch.Retry{Attempts: 2}})
		j := task{run: func(ctx context.Context) error {
			if time.Sleep(time.Millisecond); pool.Stats().Running != 1 {
				t.Errorf("%d tasks run at a limit of 1", pool.Stats().Running)
			}
			return errScripted
		}}
		check(q.TryAdd(j))
		go q.Close() // has no worker to lend, and must not keep the task from lending its own
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		check(pool.Do(ctx, func(context.Context) error { return q.Shutdown(ctx) }))

		q = must(dispatch.New(pool, config{Run: func(ctx context.Context, j task) error { return j.run(ctx) }, OnDone: func(task, error) {}}))
		check(pool.Do(ctx, func(context.Context) error { return errors.Join(q.TryAdd(j, j), q.Close()) }))
	})
}

func TestTaskThatWaitsInAddPassesNoLimit(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, pool := open(t, 2, config{MaxPending: 1})
		check(pool.Go(func() { time.Sleep(time.Second) }))
		synctest.Wait()
		j := task{run: func(context.Context) error {
			if time.Sleep(time.Millisecond); pool.Stats().Running > 2 {
				t.Errorf("%d tasks run at a limit of 2", pool.Stats().Running)
			}
			return nil
		}}
		check(pool.Do(t.Context(), func(ctx context.Context) error { return errors.Join(q.Add(ctx, j), q.Add(ctx, j)) }))
		q.Close()
	})
}

func TestRunMayTryAddWhileCloseDrains(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 1, config{MaxPending: 3})
		check(q.TryAdd(task{run: func(context.Context) error {
			time.Sleep(time.Second)
			fill(q, task{})
			return q.TryAdd(task{})
		}}))
		if q.Close(); q.Stats().Succeeded != 2 || q.Stats().Rejected != 2 {
			t.Errorf("%+v", q.Stats())
		}
	})
}
