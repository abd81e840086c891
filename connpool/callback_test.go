package connpool_test

import (
	"context"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/internal/base/leases"
)

// logged returns what f logs through the default logger.
func logged(f func()) string {
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	f()
	return log.String()
}

func mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, w := range words {
		if !strings.Contains(text, w) {
			t.Errorf("no %q in:\n%s", w, text)
		}
	}
}

func TestCallbacksCannotCostASlot(t *testing.T) {
	for how, misbehave := range map[string]func(*fixture){
		"panics": func(*fixture) { panic("oops") },
		"exits":  func(*fixture) { runtime.Goexit() },
		"calls the pool": func(f *fixture) {
			l, _ := f.TryAcquire()
			l.Release()
			is(f.t, f.Resize(f.Stats().Limit), nil)
			f.Clear()
		},
	} {
		for _, callback := range []string{"Dial", "Close", "Check", "Recycle", "Reusable", "OnLeak"} {
			bubble(t, callback+" "+how, func(t *testing.T) {
				var f *fixture
				var called atomic.Bool
				enter := func(name string) {
					if name == callback && !called.Swap(true) {
						misbehave(f)
					}
				}
				f = open(t, config{
					MaxOpen:   1,
					LeakAfter: time.Second,
					Close:     func(c *conn) error { defer enter("Close"); return c.Close() },
					Check:     func(context.Context, *conn) error { enter("Check"); return nil },
					Recycle:   func(context.Context, *conn) error { enter("Recycle"); return nil },
					Reusable:  func(error) bool { enter("Reusable"); return true },
					OnLeak:    func(connpool.Leak) { enter("OnLeak") },
				}, func(context.Context, int) error { enter("Dial"); return nil })

				for range 2 {
					if f.Do(t.Context(), func(context.Context, *conn) error { time.Sleep(time.Minute); return errBroken }) == nil {
						t.Error("Do lost the error")
					}
					time.Sleep(time.Minute)
				}
				f.acquire().Discard()
				f.acquire().Release()
				equal(t, "called", called.Load(), true)
			})
		}
	}
}

func TestDialPanicReachesTheWaiterAndTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{Name: "db", MaxOpen: 1}, func(context.Context, int) error { panic(errBroken) })
		mentions(t, logged(func() {
			err := (<-f.queue(t.Context())).err
			is(t, err, errBroken)
			equal(t, "error", err.Error(), `connpool "db": dial: Dial panicked: broken`)
		}), "level=ERROR", "pool=db", "callback_test.go")
	})
}

func TestRecycleRunsBetweenBorrowers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls int
		takes := time.Second
		f := open(t, config{MaxOpen: 1, DialTimeout: time.Minute, Recycle: func(ctx context.Context, _ *conn) error {
			calls++
			return sleep(ctx, takes)
		}}, nil)
		handOver := func(l lease, wait time.Duration, id int) lease {
			start := time.Now()
			waiter := f.queue(t.Context())
			go l.Release()
			next := <-waiter
			equal(t, "wait", time.Since(start), wait)
			equal(t, "id", next.Value().id, id)
			return next.lease
		}
		l := handOver(f.acquire(), time.Second, 1)
		takes = forever
		l = handOver(l, time.Minute, 2)
		f.Clear()
		handOver(l, 0, 3).Discard()
		equal(t, "calls, with none for connections to be closed", calls, 2)
	})
}

func TestDoDoesNotOutstayItsContextForACallback(t *testing.T) {
	slowClose := func(c *conn) error { time.Sleep(5 * time.Second); return c.Close() }
	for name, tt := range map[string]struct {
		cfg config
		err error
	}{
		"Close after an error": {config{Close: slowClose}, errBroken},
		"Close of the expired": {config{Close: slowClose, MaxLifetime: ms}, nil},
		"Recycle":              {config{Recycle: func(ctx context.Context, _ *conn) error { return sleep(ctx, 5*time.Second) }}, nil},
	} {
		bubble(t, name, func(t *testing.T) {
			tt.cfg.MaxOpen = 1
			f, start := open(t, tt.cfg, nil), time.Now()
			is(t, f.Do(within(t, 100*ms), func(context.Context, *conn) error { time.Sleep(2 * ms); return tt.err }), tt.err)
			equal(t, "time", time.Since(start), 100*ms)
			equal(t, "Open", f.Stats().Open, 1)
		})
	}
}

//go:noinline
func forgetfulBorrower(f *fixture) lease { return f.acquire() }

func TestLeakIsReportedOnceWithTheBorrowersStack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leaks := make(chan connpool.Leak, 10)
		f := open(t, config{MaxOpen: 1, LeakAfter: time.Minute, OnLeak: func(l connpool.Leak) { leaks <- l }}, nil)
		f.crowd(3, time.Minute-1)
		equal(t, "reports of leases ended in time", len(leaks), 0)
		for range 2 {
			l := forgetfulBorrower(f)
			time.Sleep(time.Hour)
			l.Release()
			equal(t, "reports", len(leaks), 1)
			leak := <-leaks
			equal(t, "Held", leak.Held, time.Minute)
			mentions(t, leak.Stack, "forgetfulBorrower", "callback_test.go:")
		}
	})
}

func TestLeakThatHoldsUpCloseIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{Name: "db", MaxOpen: 1, LeakAfter: time.Minute}, nil)
		mentions(t, logged(func() {
			time.AfterFunc(time.Hour, forgetfulBorrower(f).Release)
			is(t, f.Close(), nil)
		}), "level=WARN", "pool=db", "held=1m0s", "forgetfulBorrower")
	})
}

func TestCheckedModeKnowsWhereLeasesWereAcquired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 2}, nil)
		defer forgetfulBorrower(f).Release()
		f.acquire().Release()
		stacks := leases.Stacks(f.Pool)
		if !checkmode.Enabled {
			equal(t, "stacks", len(stacks), 0)
			return
		}
		equal(t, "stacks", len(stacks), 1)
		mentions(t, stacks[0], "forgetfulBorrower")
	})
}
