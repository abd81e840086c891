package connpool_test

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/connpool"
)

func TestCheckFindsDeadConnections(t *testing.T) {
	// The first 8 connections fail their checks in the given way.
	stale := func(t *testing.T, fail func(context.Context) error) *fixture {
		f := open(t, config{MaxOpen: 8, DialTimeout: 3 * time.Second, Check: func(ctx context.Context, c *conn) error {
			if c.id <= 8 {
				return fail(ctx)
			}
			return nil
		}}, nil)
		release(f.hold(8))
		time.Sleep(time.Second)
		return f
	}
	bubble(t, "closed by the server", func(t *testing.T) {
		f := stale(t, func(context.Context) error { return errBroken })
		ls := f.hold(8)
		defer release(ls)
		for _, l := range ls {
			equal(t, "dead", l.Value().id <= 8, false)
		}
	})
	// With or without a slot to spare, the wait is until the first check is
	// thought stuck.
	for _, limit := range []int{8, 9} {
		bubble(t, fmt.Sprint("silent, with a limit of ", limit), func(t *testing.T) {
			f := stale(t, func(ctx context.Context) error { return sleep(ctx, forever) })
			is(t, f.Resize(limit), nil)
			start := time.Now()
			is(t, (<-f.queue(within(t, 50*ms))).err, context.DeadlineExceeded)
			equal(t, "impatient caller's wait", time.Since(start), 50*ms)
			l := f.acquire()
			defer l.Release()
			equal(t, "dead", l.Value().id <= 8, false)
			equal(t, "wait", time.Since(start), time.Second)
			time.Sleep(3 * time.Second)
			equal(t, "Retired", f.settled().Retired, 8)
		})
	}
}

func TestOverdueCheckGivesWayOnlyToACaller(t *testing.T) {
	start := func(t *testing.T, dial, check time.Duration) *fixture {
		f := open(t, config{MaxOpen: 1, KeepAlive: time.Minute, Check: func(ctx context.Context, _ *conn) error {
			return sleep(ctx, check)
		}}, takes(dial))
		f.acquire().Release()
		return f
	}
	bubble(t, "who comes after it has hung", func(t *testing.T) {
		f := start(t, ms, forever)
		time.Sleep(70 * time.Second)
		equal(t, "Retired", f.settled().Retired, 0)
		equal(t, "wait", f.crowd(1, ms), ms)
	})
	bubble(t, "unless a dial would be slower", func(t *testing.T) {
		f := start(t, 5*time.Second, 2*time.Second)
		time.Sleep(time.Second)
		equal(t, "wait", f.crowd(1, ms), 2*time.Second)
		equal(t, "dials", f.dialsBegun(), 1)
	})
}

func TestCheckThatHeedsOnlyItsDeadlineIsInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, err := connpool.New(connpool.Config[net.Conn]{
			MaxOpen: 1,
			Dial: func(context.Context) (net.Conn, error) {
				c, _ := net.Pipe() // which nobody reads
				return c, nil
			},
			Check: func(ctx context.Context, c net.Conn) error {
				deadline, _ := ctx.Deadline()
				is(t, c.SetDeadline(deadline), nil)
				_, err := c.Write([]byte("ping"))
				return err
			},
		})
		is(t, err, nil)
		defer p.Close()
		is(t, p.Ready(t.Context()), nil)
		time.Sleep(time.Minute)
		is(t, p.Do(within(t, 1001*ms), func(context.Context, net.Conn) error { return nil }), nil)
		equal(t, "Dialed", p.Stats().Dialed, 2)
	})
}

func TestCheckRunsOnlyWhenDueAndOutlivesItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var checks atomic.Int32
		f := open(t, config{MaxOpen: 4, CheckAfter: time.Minute, Check: func(ctx context.Context, _ *conn) error {
			checks.Add(1)
			return sleep(ctx, 100*ms)
		}}, nil)
		release(f.hold(2))
		time.Sleep(time.Minute - 1)
		f.acquire().Release()
		equal(t, "checks", checks.Load(), 0)
		time.Sleep(time.Minute)
		is(t, (<-f.queue(within(t, 10*ms))).err, context.DeadlineExceeded)
		f.acquire().Release()
		equal(t, "checks", checks.Load(), 1)
		equal(t, "dials", f.dialsBegun(), 2)
		equal(t, "Idle", f.Stats().Idle, 2)
	})
}

func TestChecksThatFailSlowlyAreNotSatThroughInTurn(t *testing.T) {
	// Check has a timeout of its own, too short to be thought stuck.
	silent := func(t *testing.T) *fixture {
		f := open(t, config{MaxOpen: 50, Check: func(_ context.Context, c *conn) error {
			if c.id > 50 {
				return nil
			}
			time.Sleep(300 * ms)
			return errBroken
		}}, nil)
		release(f.hold(50))
		time.Sleep(time.Second)
		return f
	}
	bubble(t, "by one caller", func(t *testing.T) {
		equal(t, "wait", silent(t).crowd(1, ms), time.Second)
	})
	bubble(t, "by a caller each", func(t *testing.T) {
		f := silent(t)
		is(t, (<-f.queue(within(t, 50*ms))).err, context.DeadlineExceeded)
		time.Sleep(2 * time.Second)
		equal(t, "next caller's wait", f.crowd(1, ms), 0)
	})
}

func TestOneFailedCheckLeavesTheRestAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var checks atomic.Int32
		f := open(t, config{MaxOpen: 8, Check: func(context.Context, *conn) error {
			if checks.Add(1) == 1 {
				return errBroken
			}
			return nil
		}}, nil)
		release(f.hold(8))
		time.Sleep(time.Second)
		f.crowd(1, time.Minute)
		equal(t, "checks", checks.Load(), 2)
		equal(t, "dials", f.dialsBegun(), 8)
	})
}

// go-redis#1737
func TestIdleConnectionsAreCheckedOnceOthersFailInUse(t *testing.T) {
	for _, rotate := range []bool{false, true} {
		bubble(t, fmt.Sprint("Rotate ", rotate), func(t *testing.T) {
			ping := func(_ context.Context, c *conn) error {
				if c.id <= 20 {
					return errBroken
				}
				return nil
			}
			f := open(t, config{MaxOpen: 20, Check: ping, Rotate: rotate}, nil)
			release(f.hold(20))
			for _, want := range []error{errBroken, errBroken, nil} {
				is(t, f.Do(t.Context(), ping), want)
			}
		})
	}
}

func TestScatteredFailuresCallForNoChecks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 8, Check: func(context.Context, *conn) error {
			t.Error("checked")
			return nil
		}}, nil)
		release(f.hold(8))
		for range 5 {
			f.acquire().Discard()
			f.acquire().Release()
		}
	})
}

func TestKeepAlive(t *testing.T) {
	bubble(t, "checks each at its own pace, until IdleTimeout", func(t *testing.T) {
		var mu sync.Mutex
		start, checks, moments := time.Now(), map[int]int{}, map[time.Duration]bool{}
		f := open(t, config{MaxOpen: 20, KeepAlive: 10 * time.Second, IdleTimeout: 35 * time.Second, Check: func(_ context.Context, c *conn) error {
			mu.Lock()
			defer mu.Unlock()
			checks[c.id]++
			moments[time.Since(start)] = true
			return nil
		}}, nil)
		release(f.hold(20))
		time.Sleep(35*time.Second - 1)
		equal(t, "Idle", f.settled().Idle, 20)
		time.Sleep(time.Nanosecond)
		equal(t, "Open", f.settled().Open, 0)
		for id := 1; id <= 20; id++ {
			equal(t, "checks", checks[id], 3)
		}
		equal(t, "spread out", len(moments) > 30, true)
	})
	bubble(t, "replaces the dead of MinIdle", func(t *testing.T) {
		f := open(t, config{MaxOpen: 4, MinIdle: 2, KeepAlive: time.Hour, Check: func(ctx context.Context, c *conn) error {
			if c.id == 1 {
				return errBroken
			}
			return sleep(ctx, ms)
		}}, nil)
		time.Sleep(210 * time.Minute)
		equal(t, "dials", f.dialsBegun(), 3)
		equal(t, "Open", f.Stats().Open, 2)
	})
	bubble(t, "keeps the order of lending", func(t *testing.T) {
		f := open(t, config{MaxOpen: 8, KeepAlive: time.Second, CheckAfter: 2 * time.Second, Check: func(context.Context, *conn) error { return nil }}, nil)
		for _, l := range f.hold(8) {
			time.Sleep(ms)
			l.Release()
		}
		time.Sleep(2500 * ms)
		ls := f.hold(8)
		defer release(ls)
		for i, l := range ls {
			equal(t, "id", l.Value().id, 8-i)
		}
		equal(t, "Waited", f.Stats().Waited, 8) // only for the dials
	})
}
