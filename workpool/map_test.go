package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// count yields 0 to n-1, and keeps in *pulled how many it has.
func count(n int, pulled *int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if *pulled++; !yield(i) {
				return
			}
		}
	}
}

func TestMapYieldsInOrderWithBoundedLookAhead(t *testing.T) {
	for name, tt := range map[string]struct {
		cfg   workpool.Config
		ahead int
	}{
		"default":    {workpool.Config{MaxWorkers: 4}, 8},
		"unlimited":  {workpool.Config{MaxWorkers: workpool.Unlimited}, 4096},
		"no queue":   {workpool.Config{MaxWorkers: 4, QueueSize: workpool.NoQueue}, 8},
		"Reject":     {workpool.Config{MaxWorkers: 4, QueueSize: workpool.NoQueue, Overflow: workpool.Reject}, 8},
		"DropOldest": {workpool.Config{MaxWorkers: 4, QueueSize: 1, Overflow: workpool.DropOldest}, 8},
		"LIFO":       {workpool.Config{MaxWorkers: 4, Order: workpool.LIFO}, 8},
	} {
		bubble(t, name, func(t *testing.T) {
			const n = 5000
			p := newPool(t, tt.cfg)
			var pulled, next int
			for v, err := range workpool.Map(background, p, count(n, &pulled), func(_ context.Context, i int) (int, error) {
				time.Sleep(time.Duration(7-i%7) * time.Millisecond)
				return -i, nil
			}) {
				if err != nil || v != -next || pulled-next > tt.ahead {
					t.Fatalf("item %d: got %d, %v, with %d pulled", next, v, err, pulled)
				}
				next++
			}
			wantEqual(t, "yielded", next, n)
			wantEqual(t, "Rejected", p.Stats().Rejected, 0)
		})
	}
}

func TestMapGoesOnAfterAnItemFails(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 2}, func(t *testing.T, p *workpool.Pool) {
		var failed journal[bool]
		for _, err := range workpool.Map(background, p, count(4, new(int)), func(_ context.Context, i int) (int, error) {
			switch i {
			case 0:
				return 0, errBoom
			case 2:
				panic(errBoom)
			}
			return i, nil
		}) {
			failed.add(errors.Is(err, errBoom))
		}
		failed.want(t, true, false, true, false)
	})
}

func TestBreakCancelsTheRestOfAMapAndWaits(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 3}, func(t *testing.T, p *workpool.Pool) {
		start := time.Now()
		for _, err := range workpool.Map(background, p, count(100, new(int)), func(ctx context.Context, i int) (int, error) {
			if i > 0 {
				<-ctx.Done()
			}
			time.Sleep(time.Second)
			return i, nil
		}) {
			must(t, err)
			synctest.Wait()
			break
		}
		wantEqual(t, "waited", time.Since(start), 2*time.Second)
		wantEqual(t, "Stats", p.Stats(), workpool.Stats{Limit: 3, Workers: 3, Accepted: 6, Completed: 4, Dropped: 2, Cancelled: 2})
	})
}

func TestCancellationEndsAMapWithAnError(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 2}, func(t *testing.T, p *workpool.Pool) {
		ctx, cancel := context.WithCancel(background)
		defer cancel()
		var pulled, yielded int
		var last error
		for _, last = range workpool.Map(ctx, p, count(1000, &pulled), func(_ context.Context, i int) (int, error) { return i, nil }) {
			if yielded++; yielded == 10 {
				cancel()
			}
		}
		wantErr(t, last, context.Canceled)
		wantEqual(t, "yielded", yielded, pulled)
		if pulled > 14 {
			t.Errorf("pulled %d values", pulled)
		}
	})
}

func TestMapOnAClosedPoolFailsEachItem(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 2}, func(t *testing.T, p *workpool.Pool) {
		must(t, p.Close())
		var refused journal[bool]
		for _, err := range workpool.Map(background, p, count(3, new(int)), func(context.Context, int) (int, error) { return 0, nil }) {
			refused.add(errors.Is(err, workpool.ErrClosed))
		}
		refused.want(t, true, true, true)
	})
}

func TestMapDoesNotShedItsOwnLookAhead(t *testing.T) {
	for _, each := range []time.Duration{60 * time.Millisecond, 150 * time.Millisecond} {
		bubble(t, each.String(), func(t *testing.T) {
			const limit, n = 8, 80
			p := newPool(t, workpool.Config{MaxWorkers: limit, Order: workpool.LIFO, MaxQueueDelay: 100 * time.Millisecond})
			run := func(ctx context.Context) error {
				work := func(context.Context, int) (int, error) { time.Sleep(each); return 0, nil }
				for _, err := range workpool.Map(ctx, p, count(n, new(int)), work) {
					must(t, err)
				}
				return nil
			}
			start := time.Now()
			must(t, run(background))
			wantEqual(t, "took", time.Since(start), n/limit*each)
			must(t, p.Do(background, run))
		})
	}
}

func TestATasksMapEndsWithItsContextThoughThePoolIsPaused(t *testing.T) {
	for _, queue := range []int{1, 10} { // Map is blocked on the queue, or waits for its first item
		bubble(t, fmt.Sprint("queue of ", queue), func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 2, QueueSize: queue})
			must(t, p.Do(background, func(ctx context.Context) error {
				ctx, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				p.Pause()
				for _, err := range workpool.Map(ctx, p, count(3, new(int)), func(context.Context, int) (int, error) { return 0, nil }) {
					wantErr(t, err, context.DeadlineExceeded)
				}
				return nil
			}))
			wantEqual(t, "Cancelled", p.Stats().Cancelled, 3)
		})
	}
}
