package dispatch_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/workpool"
)

func TestWrongOrIgnoredSettingsAreNamed(t *testing.T) {
	pool := must(workpool.New(workpool.Config{MaxWorkers: 1}))
	defer pool.Close()
	for want, cfg := range map[string]config{
		"Run is nil":                       {},
		"MaxPending is -1":                 {MaxPending: -1},
		"MaxBytes is -1":                   {MaxBytes: -1, Size: bySize},
		"MaxBytes needs Size":              {MaxBytes: 1},
		"Size would be ignored":            {Size: bySize},
		"Limits[1] would be ignored":       {Limits: limits{{MaxRunning: 1}, {Key: byKey}}},
		"Limits[0].MaxRunning is -1":       {Limits: limits{{MaxRunning: -1}}},
		"Limits[0].PerSecond is -1":        {Limits: limits{{PerSecond: -1}}},
		"Limits[0].PerSecond is NaN":       {Limits: limits{{PerSecond: math.NaN()}}},
		"Limits[0].PerSecond is +Inf":      {Limits: limits{{PerSecond: math.Inf(1)}}},
		"Limits[0].PerSecond is 1e-12":     {Limits: limits{{PerSecond: 1e-12}}},
		"Limits[0].Burst is -1":            {Limits: limits{{PerSecond: 1, Burst: -1}}},
		"Limits[0].Burst would be ignored": {Limits: limits{{MaxRunning: 1, Burst: 2}}},
		"Retry.Attempts is -1":             {Retry: dispatch.Retry{Attempts: -1}},
		"Retry.MinDelay is -1ns":           {Retry: dispatch.Retry{Attempts: 2, MinDelay: -1}},
		"Retry.MaxDelay is -1ns":           {Retry: dispatch.Retry{Attempts: 2, MaxDelay: -1}},
		"Retry.MinDelay would be ignored":  {Retry: dispatch.Retry{MinDelay: 1}},
		"Retry.MaxDelay would be ignored":  {Retry: dispatch.Retry{Attempts: 1, MaxDelay: 1}},
		"above Retry.MaxDelay":             {Retry: dispatch.Retry{Attempts: 2, MinDelay: 2, MaxDelay: 1}},
	} {
		if want != "Run is nil" {
			cfg.Run = func(context.Context, task) error { return nil }
		}
		if _, err := dispatch.New(pool, cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := dispatch.New(nil, config{}); err == nil || len(pool.Subs()) > 0 {
		t.Errorf("got %v for a nil pool, and the other has %d sub-pools", err, len(pool.Subs()))
	}
}

func TestStatsSayWhatEachJobWaitsFor(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, pool := open(t, 8, config{
			Tenant: byTenant, Size: bySize, MaxBytes: 1000,
			Order:  func(j task) string { return map[string]string{"order": "o"}[j.key] },
			Limits: limits{{Key: byKey, MaxRunning: 2, PerSecond: 1, Burst: 3}},
			Retry:  dispatch.Retry{Attempts: 2},
		})
		add := func(n int, key string, run func(context.Context) error) {
			check(q.TryAdd(slices.Repeat([]task{{key, key, 1, run}}, n)...))
			synctest.Wait()
		}
		add(1+4, "order", hang)
		add(2+5, "limit", hang)
		add(3+6, "rate", nil)
		add(1, "retry", func(context.Context) error { return errScripted })
		add(1, "panic", func(context.Context) error { panic("no") })
		pool.Pause()
		add(7, "worker", nil)
		want := dispatch.Stats{
			MaxPending: 4096, MaxBytes: 1000, Pending: 26, Bytes: 26, Tenants: 5, Keys: 7,
			Running: 3, ForOrder: 4, ForLimit: 5, ForRate: 6, ForRetry: 1, ForWorker: 7,
			Accepted: 30, Succeeded: 3, Failed: 1, Panicked: 1,
		}
		if got := q.Stats(); got != want {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	})
}

func TestDelaysDoubleWithJitterUpToTheMost(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		retry dispatch.Retry
		want  [][2]time.Duration
	}{
		{dispatch.Retry{MinDelay: 2 * s, MaxDelay: 9 * s}, [][2]time.Duration{{2 * s, 3 * s}, {4 * s, 6 * s}, {6 * s, 9 * s}, {6 * s, 9 * s}}},
		{dispatch.Retry{}, [][2]time.Duration{{s / 10, s * 15 / 100}}},
		{dispatch.Retry{MaxDelay: s / 20}, [][2]time.Duration{{s / 20, s / 20}}},
		{dispatch.Retry{MinDelay: time.Hour}, [][2]time.Duration{{time.Hour, time.Hour}}},
	} {
		bubble(t, func(t *testing.T) {
			c.retry.Attempts = len(c.want) + 1
			q, _ := open(t, 1, config{Retry: c.retry})
			seen := map[time.Duration]bool{}
			for range 20 {
				var last time.Time
				check(q.TryAdd(task{run: func(ctx context.Context) error {
					if n := dispatch.Attempt(ctx); n > 1 {
						got, want := time.Since(last), c.want[n-2]
						if seen[got] = true; got < want[0] || got > want[1] {
							t.Errorf("%+v: attempt %d came after %v, want within %v", c.retry, n, got, want)
						}
					}
					last = time.Now()
					return errScripted
				}}))
			}
			q.Close()
			if got := q.Stats().Retries; got != uint64(20*len(c.want)) || c.want[0][0] < c.want[0][1] && len(seen) < 18*len(c.want) {
				t.Errorf("%+v: %d retries after %d different delays", c.retry, got, len(seen))
			}
		})
	}
}

func TestExtremeRetriesDoNotOverflow(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 1, config{Retry: dispatch.Retry{Attempts: 2000, MaxDelay: time.Second}})
		check(q.TryAdd(
			task{run: func(context.Context) error { return errScripted }},
			task{run: func(context.Context) error { return dispatch.RetryAfter(math.MaxInt64, nil) }},
			task{run: func(context.Context) error { return dispatch.RetryAfter(-time.Second, errScripted) }},
			task{run: func(context.Context) error { return dispatch.Permanent(nil) }}))
		time.Sleep(1300 * time.Second)
		if s := q.Stats(); s.ForRetry+s.Running != 3 || s.Succeeded != 1 {
			t.Errorf("early: %+v", s)
		}
		time.Sleep(time.Hour)
		if s := q.Stats(); s.ForRetry != 1 || s.Retries != 2*1999 {
			t.Errorf("late: %+v", s)
		}
	})
}

func TestJobHasTheValuesOfAddAndTheDeadlineOfThePool(t *testing.T) {
	type key struct{}
	bubble(t, func(t *testing.T) {
		q, pool := openOn(t, workpool.Config{MaxWorkers: 1, TaskTimeout: time.Second}, config{Retry: dispatch.Retry{Attempts: 2}})
		ctx, cancel := context.WithCancelCause(context.WithValue(t.Context(), key{}, "value"))
		cancel(errScripted)
		check(q.Add(ctx, task{run: func(ctx context.Context) error {
			began := time.Now()
			if cause := context.Cause(ctx); ctx.Value(key{}) != "value" || cause != nil {
				t.Errorf("the value is %v and the cause %v", ctx.Value(key{}), cause)
			}
			check(pool.Do(ctx, func(context.Context) error { return nil })) // on the only worker
			child, cancel := context.WithCancel(ctx)
			defer cancel()
			err := hang(child)
			if !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
				t.Errorf("got %v after %v", err, time.Since(began))
			}
			return err
		}}))
		q.Close()
		if s := q.Stats(); s.Retries != 1 || s.Failed != 1 || dispatch.Attempt(ctx) != 0 {
			t.Errorf("%+v", s)
		}
	})
}

func TestPauseAndResizeApplyToTheNextJob(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, pool := open(t, 2, config{})
		gate := make(chan struct{})
		defer close(gate)
		check(q.TryAdd(slices.Repeat([]task{{run: func(context.Context) error { <-gate; return nil }}}, 9)...))
		wantRunning := func(want int) {
			t.Helper()
			if synctest.Wait(); q.Stats().Running != want {
				t.Errorf("%d are running, want %d", q.Stats().Running, want)
			}
		}
		wantRunning(2)
		pool.Pause()
		gate <- struct{}{}
		wantRunning(1)
		check(pool.Resize(5))
		pool.Resume()
		wantRunning(5)
	})
}

func TestShutdownCancelsWhatRunsAndReportsTheRest(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var results record[string]
		q, pool := open(t, 1, config{MaxPending: 3, Retry: dispatch.Retry{Attempts: 2, MinDelay: time.Hour},
			OnDone: func(j task, err error) { results.add(fmt.Sprint(j.key, ": ", err)) }})
		check(q.TryAdd(
			task{key: "retry", run: func(context.Context) error { return errScripted }},
			task{key: "slow", run: func(ctx context.Context) error { defer time.Sleep(time.Minute); return hang(ctx) }},
			task{key: "queued"}))
		blocked := make(chan error)
		go func() { blocked <- q.Add(t.Context(), task{}) }()
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := q.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) || len(results.get()) != 2 {
			t.Errorf("Shutdown returned %v after %q", err, results.get())
		}
		for _, err := range []error{<-blocked, q.TryAdd(task{}), q.Add(t.Context(), task{})} {
			if !errors.Is(err, workpool.ErrClosed) {
				t.Errorf("adding returned %v", err)
			}
		}
		q.Close()
		const dropped = ": dispatch: job dropped, as its queue or pool was closed"
		want := []string{
			"retry" + dropped + "; its last attempt failed: scripted failure",
			"queued" + dropped,
			"slow" + dropped + "; its last attempt failed: " + workpool.ErrClosed.Error(),
		}
		if got := results.get(); !slices.Equal(got, want) || pool.Closed() || len(pool.Subs()) > 0 {
			t.Errorf("got %q, want %q and an open pool with no sub-pool", got, want)
		}
	})
}

func TestClosedPoolEndsItsQueues(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, pool := open(t, 1, config{Retry: dispatch.Retry{Attempts: 2, MinDelay: time.Hour}})
		check(q.TryAdd(task{run: func(context.Context) error { return errScripted }}))
		synctest.Wait()
		pool.Close()
		if synctest.Wait(); q.Stats().Dropped != 1 {
			t.Errorf("the job is still unreported: %+v", q.Stats())
		}
		_, err := dispatch.New(pool, config{Run: func(context.Context, task) error { return nil }})
		if added := q.TryAdd(task{}); !errors.Is(err, workpool.ErrClosed) || !errors.Is(added, workpool.ErrClosed) {
			t.Errorf("New returned %v, and TryAdd %v", err, added)
		}
		began := time.Now()
		if q.Close(); time.Since(began) > 0 || q.Stats().Dropped != 1 {
			t.Errorf("Close took %v, and left %+v", time.Since(began), q.Stats())
		}
	})
}

func TestQueueOutlivesTheTaskThatMadeIt(t *testing.T) {
	bubble(t, func(t *testing.T) {
		pool := must(workpool.New(workpool.Config{MaxWorkers: 1, TaskTimeout: time.Second}))
		defer pool.Close()
		var q *dispatch.Queue[int]
		check(pool.Do(t.Context(), func(context.Context) (err error) {
			q, err = dispatch.New(pool, dispatch.Config[int]{Run: func(context.Context, int) error { return nil }})
			return err
		}))
		time.Sleep(time.Minute)
		check(q.TryAdd(1))
		if q.Close(); q.Stats().Succeeded != 1 {
			t.Errorf("%+v", q.Stats())
		}
	})
}

func TestTicketDroppedByThePoolLosesNoJob(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, pool := open(t, 1, config{})
		check(pool.Go(func() { time.Sleep(time.Hour) }))
		synctest.Wait()
		check(q.TryAdd(task{}, task{}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := pool.Shutdown(ctx)
		if synctest.Wait(); err == nil || q.Stats().Dropped != 2 {
			t.Errorf("Shutdown returned %v, and left %+v", err, q.Stats())
		}
	})
}

func TestCloseDoesNotWaitForThePoolsOtherTasks(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, pool := open(t, 1, config{})
		short := task{run: func(context.Context) error { time.Sleep(time.Microsecond); return nil }}
		check(q.TryAdd(short, short, task{run: func(context.Context) error { pool.Pause(); return nil }}))
		q.Close() // one ticket ran all three, and the next cannot start
	})
}

func TestFailuresAreLoggedByDefault(t *testing.T) {
	book := captureLog(t)
	pool := must(workpool.New(workpool.Config{Name: "mail", MaxWorkers: 1}))
	defer pool.Close()
	q := must(dispatch.New(pool, dispatch.Config[string]{Run: func(_ context.Context, job string) error {
		if job == "secret panic" {
			panic("boom")
		}
		return map[string]error{"secret failure": errScripted}[job]
	}}))
	check(q.TryAdd("secret success", "secret failure", "secret panic"))
	q.Close()
	for text, want := range map[string]int{"dispatch: job failed": 2, "pool=mail": 2, "scripted failure": 1, "boom": 1, "stack=": 1, "secret": 0} {
		if got := strings.Count(book.String(), text); got != want {
			t.Errorf("%q is logged %d times, want %d:\n%s", text, got, want, book)
		}
	}
}

// An oddContext cannot be compared.
type oddContext struct {
	context.Context
	_ []int
}

func TestJobsOnOneTicketKeepTheirOwnValues(t *testing.T) {
	type key struct{}
	bubble(t, func(t *testing.T) {
		q, pool := open(t, 1, config{})
		pool.Pause()
		for i := range 8 {
			ctx := context.WithValue(t.Context(), key{}, i)
			if i >= 4 {
				ctx = oddContext{Context: ctx}
			}
			j := task{run: func(ctx context.Context) error {
				if time.Sleep(time.Microsecond); ctx.Value(key{}) != i {
					t.Errorf("job %d has the value %v", i, ctx.Value(key{}))
				}
				return nil
			}}
			check(q.Add(ctx, j, j))
		}
		pool.Resume()
		q.Close()
		if jobs, tasks := q.Stats().Succeeded, pool.Stats().Accepted; jobs != 16 || tasks > 2 {
			t.Errorf("%d jobs took %d tasks", jobs, tasks)
		}
	})
}

func TestNoJobStartsAfterItsTicketHasTimedOut(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := openOn(t, workpool.Config{MaxWorkers: 1, TaskTimeout: 10 * time.Microsecond}, config{})
		j := task{run: func(ctx context.Context) error {
			defer time.Sleep(15 * time.Microsecond)
			return ctx.Err()
		}}
		check(q.TryAdd(j, j, j))
		if q.Close(); q.Stats().Failed > 0 {
			t.Errorf("%+v", q.Stats())
		}
	})
}
