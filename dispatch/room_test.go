package dispatch_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/workpool"
)

func TestStuckKeysAndTenantsLeaveRoomForOthers(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 16, config{MaxPending: 64, Tenant: byTenant, Limits: limits{{Key: byKey, MaxRunning: 1}}})
		var got []int
		for _, key := range []string{"a", "b", "c"} {
			got = append(got, fill(q, task{tenant: "bad", key: key, run: hang}))
		}
		if want := []int{32, 16, 0}; !slices.Equal(got, want) {
			t.Errorf("the stuck keys took %v, want %v", got, want)
		}
		began := time.Now()
		for range 1000 {
			check(q.Add(t.Context(), task{tenant: "good", key: "d"}))
		}
		if synctest.Wait(); q.Stats().Succeeded != 1000 || time.Since(began) > 0 {
			t.Errorf("after %v: %+v", time.Since(began), q.Stats())
		}
	})
}

func TestWhatCanNeverFitIsRefusedAtOnce(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 1, config{MaxPending: 8, MaxBytes: 100, Size: bySize, Order: byKey})
		for _, c := range []struct {
			jobs []task
			want string
		}{
			{make([]task, 9), "MaxPending"},
			{[]task{{size: 101}}, "MaxBytes"},
			{[]task{{size: 60}, {size: 60}}, "MaxBytes"},
			{slices.Repeat([]task{{key: "k"}}, 5), `"k".*MaxPending`},
			{slices.Repeat([]task{{key: "k", size: 30}}, 2), `"k".*MaxBytes`},
			{[]task{{}, {size: -1}}, "Size is -1"},
			{[]task{{size: math.MaxInt}, {size: 2}}, "Size is 2"},
		} {
			for _, err := range []error{q.Add(t.Context(), c.jobs...), q.TryAdd(c.jobs...)} {
				for want := range strings.SplitSeq(c.want, ".*") {
					if err == nil || errors.Is(err, workpool.ErrFull) || !strings.Contains(err.Error(), want) {
						t.Errorf("%v: got %v, want an error with %s", c.jobs, err, want)
					}
				}
			}
		}
		if s := q.Stats(); s.Accepted+uint64(s.Keys) != 0 || s.Rejected != 2*19 {
			t.Errorf("%+v", s)
		}
		check(q.TryAdd(task{key: "k", size: 100}))
	})
}

func TestLargeAddIsNotStarvedBySmallOnes(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 2, config{MaxPending: 20})
		j := task{run: func(context.Context) error { time.Sleep(time.Millisecond); return nil }}
		for range 4 {
			go func() {
				for q.Add(context.Background(), j) == nil {
				}
			}()
		}
		time.Sleep(time.Millisecond * 10)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		if err := q.Add(ctx, slices.Repeat([]task{j}, 15)...); err != nil {
			t.Error(err)
		}
	})
}

func TestLargeAddThatCannotFitHoldsUpNoOther(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 2, config{MaxPending: 8, Order: byKey})
		fill(q, task{key: "stuck", run: hang})
		fill(q, task{run: func(context.Context) error { time.Sleep(time.Second); return nil }})
		go func() { _ = q.Add(context.Background(), make([]task, 5)...) }() // until the queue is closed
		synctest.Wait()
		check(q.Add(t.Context(), task{}))
		if s := q.Stats(); s.Waiting != 1 {
			t.Errorf("%+v", s)
		}
	})
}

func TestRunAddsPastTheBoundsUntilItReturns(t *testing.T) {
	type key struct{}
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 1, config{MaxPending: 1})
		other, _ := open(t, 1, config{MaxPending: 1})
		fill(other, task{run: hang})
		var kept context.Context
		var crawl func(depth int) task
		crawl = func(depth int) task {
			return task{run: func(ctx context.Context) error {
				short, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				if kept = ctx; !errors.Is(q.TryAdd(task{}), workpool.ErrFull) && depth == 0 || other.Add(short, task{}) == nil || ctx.Value(key{}) == nil {
					t.Error("TryAdd or another queue passed its bound, or a value was lost")
				}
				if depth == 3 {
					return nil
				}
				return q.Add(ctx, crawl(depth+1), crawl(depth+1))
			}}
		}
		check(q.Add(context.WithValue(t.Context(), key{}, 1), crawl(0)))
		synctest.Wait()
		q.Close()
		if err := q.Add(kept, task{}); !errors.Is(err, workpool.ErrClosed) || q.Stats().Succeeded != 15 {
			t.Errorf("a late Add returned %v, with %+v", err, q.Stats())
		}
	})
}

func liveHeap() int {
	runtime.GC()
	runtime.GC() // a sync.Pool outlasts one
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func TestMemoryFollowsWhatIsPending(t *testing.T) {
	const keys, jobs = 20_000, 100_000
	bubble(t, func(t *testing.T) {
		pool := must(workpool.New(workpool.Config{MaxWorkers: 1}))
		defer pool.Close()
		name := func(job int) string { return fmt.Sprint(job % keys) }
		q := must(dispatch.New(pool, dispatch.Config[int]{
			Run:    func(context.Context, int) error { time.Sleep(time.Nanosecond); return nil },
			Tenant: name, Order: name, MaxPending: workpool.Unlimited,
			Limits: []dispatch.Limit[int]{{Key: name, PerSecond: 1, Burst: 5}, {MaxRunning: 1}},
		}))
		defer q.Close()
		before := liveHeap()
		pool.Pause()
		for job := range jobs {
			check(q.TryAdd(job))
		}
		if full := liveHeap() - before; full > 160*jobs+1024*keys {
			t.Errorf("%d bytes are held for %d jobs of %d keys", full, jobs, keys)
		}
		pool.Resume()
		time.Sleep(time.Minute)
		if idle, s := liveHeap()-before, q.Stats(); idle > 512<<10 || s.Succeeded != jobs || s.Keys+s.Tenants > 0 {
			t.Errorf("%d bytes are held by an idle queue, with %+v", idle, s)
		}
	})
}

func TestWarmJobsDoNotAllocate(t *testing.T) {
	const jobs = 1000
	if checkmode.Enabled {
		t.Skip("the race detector changes what allocates")
	}
	bubble(t, func(t *testing.T) {
		q, pool := open(t, 1, config{Tenant: byTenant, Order: byKey, Limits: limits{{Key: byKey, MaxRunning: 1}}})
		j := task{tenant: "t", key: "k", run: func(context.Context) error { time.Sleep(time.Nanosecond); return nil }}
		allocs := testing.AllocsPerRun(20, func() {
			pool.Pause()
			for range jobs {
				check(q.Add(t.Context(), j))
			}
			pool.Resume()
			time.Sleep(time.Second)
		})
		if allocs > jobs/10 { // their tickets do, and batches of spares
			t.Errorf("%v allocations for %d jobs", allocs, jobs)
		}
	})
}

func TestAddThatGivesUpLetsInThoseBehindIt(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 1, config{MaxPending: 4})
		check(q.TryAdd(task{run: func(context.Context) error { time.Sleep(time.Second); return nil }}, task{run: hang}, task{}, task{}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		go func() { _ = q.Add(ctx, task{}, task{}) }() // times out
		synctest.Wait()
		check(q.Add(t.Context(), task{}))
	})
}

func TestContextOfAFinishedRunPassesNoBound(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 1, config{MaxPending: 1})
		kept := make(chan context.Context, 1)
		check(q.TryAdd(task{run: func(ctx context.Context) error { kept <- ctx; return nil }}))
		synctest.Wait()
		fill(q, task{run: hang})
		ctx, cancel := context.WithTimeout(<-kept, time.Second)
		defer cancel()
		if err := q.Add(ctx, task{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestJobsThatAddOneAnotherKeepNoChain(t *testing.T) {
	bubble(t, func(t *testing.T) {
		q, _ := open(t, 1, config{})
		before, left := liveHeap(), 20_000
		var j task
		j.run = func(ctx context.Context) error {
			if left--; left > 0 {
				time.Sleep(time.Nanosecond)
				return q.Add(ctx, j)
			}
			if held := liveHeap() - before; held > 256<<10 {
				t.Errorf("%d bytes are held for one job", held)
			}
			return nil
		}
		check(q.TryAdd(j))
		q.Close()
	})
}
