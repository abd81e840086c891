package connpool_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// keepAsking has a caller borrow a connection for key, hold it and pause, again
// and again until the test ends.
func (f fleet) keepAsking(key int, hold, pause time.Duration) {
	var wg sync.WaitGroup
	f.t.Cleanup(wg.Wait)
	wg.Go(func() {
		for ctx := f.t.Context(); sleep(ctx, pause) == nil; {
			if l, err := f.Acquire(ctx, key); err == nil {
				time.Sleep(hold)
				l.Release()
			}
		}
	})
}

func TestConnectionThatIsNeverIdleForLongStarvesNoKey(t *testing.T) {
	start := func(t *testing.T) fleet {
		f := openFleet(t, 2, config{MaxOpen: 2}, takes(50*ms))
		t.Cleanup(f.acquire(1).Release)
		f.keepAsking(2, 5*ms, 5*ms)
		time.Sleep(time.Second)
		return f
	}
	bubble(t, "whose own share is held for good", func(t *testing.T) {
		is(t, start(t).Do(within(t, 1100*ms), 1, alwaysSound), nil)
	})
	bubble(t, "that has none, and is next in turn after that one", func(t *testing.T) {
		f := start(t)
		f.keepAsking(1, ms, ms)
		time.Sleep(20 * ms)
		is(t, f.Do(within(t, 100*ms), 3, alwaysSound), nil)
	})
}

func TestSlowServerIsReachedAmongBusyKeys(t *testing.T) {
	for _, total := range []int{1, 2, 8} {
		bubble(t, fmt.Sprint("total ", total), func(t *testing.T) {
			f := openFleet(t, total, config{MaxOpen: 1}, func(ctx context.Context, key int) error {
				if key == 0 {
					return sleep(ctx, 2*time.Second)
				}
				return nil
			})
			for key := range 2 * total {
				f.keepAsking(1+key, 100*ms, ms)
			}
			is(t, f.Do(within(t, 5*time.Second), 0, alwaysSound), nil)
		})
	}
}

func TestServersThatHangForLongLeaveMostSlotsToTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total = 4
		f := openFleet(t, total, config{MaxOpen: 1}, func(ctx context.Context, key int) error {
			if key < total {
				return sleep(ctx, forever)
			}
			return nil
		})
		for key := range total {
			f.keepAsking(key, 0, ms)
		}
		for range 40 {
			time.Sleep(3 * time.Second)
			is(t, f.Do(within(t, 1100*ms), total, alwaysSound), nil)
		}
	})
}

func TestHungChecksCannotHoldEverySlotOfAKeyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hangs := func(ctx context.Context, _ *conn) error { return sleep(ctx, forever) }
		f := openFleet(t, 3, config{MaxOpen: 3, Check: hangs, KeepAlive: time.Minute}, nil)
		release([]lease{f.acquire(1), f.acquire(1), f.acquire(1)})
		time.Sleep(time.Minute)
		is(t, f.Do(within(t, 1100*ms), 2, alwaysSound), nil)
		equal(t, "Retired", f.Stats().Retired, 1)
	})
}

func TestSlowCloseHoldsUpNoOtherKeyForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFleet(t, 6, config{MaxOpen: 4, Close: func(c *conn) error {
			if c.id == 0 {
				time.Sleep(time.Minute)
			}
			return nil
		}}, nil)
		release([]lease{f.acquire(0), f.acquire(0), f.acquire(0), f.acquire(0)})
		f.use(1)
		f.use(2)
		start := time.Now()
		f.use(3)
		equal(t, "wait", time.Since(start), 250*ms)
		time.Sleep(time.Hour - time.Minute)
		equal(t, "Dialed", f.Stats().Dialed, 7)
	})
}
