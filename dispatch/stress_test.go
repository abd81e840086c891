package dispatch_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/internal/testutil/memtest"
	"github.com/basin/basin/workpool"
)

// TestStress races every call on the real clock, where tickets run many jobs each.
func TestStress(t *testing.T) {
	captureLog(t)
	memtest.Stress(t, func(t *testing.T) {
		for round := range 16 {
			stress(t, round)
		}
	})
}

func stress(t *testing.T, round int) {
	const adders, hosts, each, perHost = 6, 3, 150, 2
	type job struct{ adder, n int }
	var (
		accepted, done atomic.Int64
		running        [hosts]atomic.Int64
		next           [adders]int // guarded only by Order
		halfway        = make(chan struct{})
	)
	pool := must(workpool.New(workpool.Config{MaxWorkers: 1 + round%5}))
	q := must(dispatch.New(pool, dispatch.Config[job]{
		Run: func(ctx context.Context, j job) error {
			defer running[j.n%hosts].Add(-1)
			if running[j.n%hosts].Add(1) > perHost || j.n < next[j.adder] {
				t.Errorf("%v passed its limit or its order", j)
			}
			if next[j.adder] = j.n; j.n%31 == 0 && dispatch.Attempt(ctx) == 1 {
				return errScripted
			}
			return nil
		},
		OnDone: func(job, error) {
			if done.Add(1) == each {
				close(halfway)
			}
		},
		Tenant: func(j job) string { return fmt.Sprint(j.adder % 2) },
		Order:  func(j job) string { return fmt.Sprint(j.adder) },
		Limits: []dispatch.Limit[job]{
			{Key: func(j job) string { return fmt.Sprint(j.n % hosts) }, MaxRunning: perHost},
			{PerSecond: 200_000, Burst: 20},
		},
		Retry:      dispatch.Retry{Attempts: 2, MaxDelay: 10 * time.Microsecond},
		MaxPending: 8 + 4*round,
	}))
	var callers sync.WaitGroup
	for adder := range adders {
		callers.Go(func() {
			for n := 0; n < 2*each; n += 2 {
				patience := time.Hour
				if adder > 0 {
					patience = rand.N(200 * time.Microsecond)
				}
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				if q.Add(ctx, job{adder, n}, job{adder, n + 1}) == nil {
					accepted.Add(2)
				}
				cancel()
				if s := q.Stats(); s.Pending > s.MaxPending || s.Accepted != uint64(s.Pending)+s.Succeeded+s.Failed+s.Dropped ||
					s.Pending != s.Running+s.ForWorker+s.ForOrder+s.ForLimit+s.ForRate+s.ForRetry {
					t.Errorf("%+v", s)
				}
			}
		})
	}
	<-halfway
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	for i, stop := range []func() error{q.Close, pool.Close, func() error { return q.Shutdown(expired) }, func() error { return pool.Shutdown(expired) }} {
		if round>>i&1 == 1 {
			callers.Go(func() { _ = stop() }) // two of them are meant to fail
		}
	}
	callers.Wait()
	q.Close()
	if accepted.Load() != done.Load() {
		t.Errorf("round %d: %d were accepted and %d done", round, accepted.Load(), done.Load())
	}
	pool.Close()
}
