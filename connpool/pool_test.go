package connpool_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/connpool"
)

func TestBadConfigNamesTheField(t *testing.T) {
	for _, tt := range []struct {
		field string
		spoil func(*config)
	}{
		{"Dial", func(c *config) { c.Dial = nil }},
		{"MaxOpen", func(c *config) { c.MaxOpen = 0 }},
		{"MaxOpen", func(c *config) { c.MaxOpen = -1 }},
		{"MinIdle", func(c *config) { c.MinIdle = -1 }},
		{"MinIdle", func(c *config) { c.MinIdle = 5 }},
		{"MinIdle", func(c *config) { c.MinIdle, c.MaxIdle = 3, 2 }},
		{"MaxIdle", func(c *config) { c.MaxIdle = -1 }},
		{"MaxIdle", func(c *config) { c.MaxIdle = 5 }},
		{"MaxWaiters", func(c *config) { c.MaxWaiters = -1 }},
		{"AcquireTimeout", func(c *config) { c.AcquireTimeout = -1 }},
		{"DialTimeout", func(c *config) { c.DialTimeout = -1 }},
		{"CheckAfter", func(c *config) { c.CheckAfter = -1 }},
		{"CheckAfter", func(c *config) { c.CheckAfter = 1 }},
		{"IdleTimeout", func(c *config) { c.IdleTimeout = -1 }},
		{"MaxLifetime", func(c *config) { c.MaxLifetime = -1 }},
		{"LeakAfter", func(c *config) { c.LeakAfter = -1 }},
		{"MaxBackoff", func(c *config) { c.MaxBackoff = -1 }},
		{"KeepAlive", func(c *config) { c.KeepAlive = -1 }},
		{"KeepAlive", func(c *config) { c.KeepAlive = time.Second }},
		{"KeepAlive", func(c *config) { c.KeepAlive, c.Check = time.Hour, alwaysSound }},
		{"KeepAlive", func(c *config) { c.KeepAlive, c.MaxLifetime, c.Check = time.Minute, time.Second, alwaysSound }},
		{"Rotate", func(c *config) { c.Rotate, c.MaxIdle = true, 1 }},
		{"OnLeak", func(c *config) { c.OnLeak = func(connpool.Leak) {} }},
	} {
		cfg := config{Name: "100%d", MaxOpen: 4, Dial: func(context.Context) (*conn, error) { return nil, errBroken }}
		tt.spoil(&cfg)
		if _, err := connpool.New(cfg); err == nil || !strings.Contains(err.Error(), tt.field) || !strings.Contains(err.Error(), `"100%d"`) {
			t.Errorf("bad %s: got error %v", tt.field, err)
		}
	}
}

func TestLargestDurationsMeanNever(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const long = math.MaxInt64
		f := open(t, config{
			MaxOpen: 1, AcquireTimeout: long, DialTimeout: long, IdleTimeout: long, MaxLifetime: long, LeakAfter: long,
			OnLeak: func(connpool.Leak) { t.Error("reported a leak") },
		}, takes(time.Second))
		f.crowd(2, time.Hour)
		time.Sleep(time.Hour)
		equal(t, "Retired", f.settled().Retired, 0)
	})
}

func TestMostRecentlyUsedIsLentFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 8}, nil)
		equal(t, "dials before any demand", f.dialsBegun(), 0)
		release(f.hold(3))
		l := f.acquire()
		defer l.Release()
		equal(t, "id", l.Value().id, 3)
		equal(t, "Stats", f.settled(), connpool.Stats{Limit: 8, Open: 3, Idle: 2, InUse: 1, Acquired: 4, Waited: 3, Dialed: 3})
	})
}

func TestRotateLendsTheLongestIdleFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{Name: "proxy", MaxOpen: 3, Rotate: true, Check: alwaysSound}, nil)
		equal(t, "Name", f.Name(), "proxy")
		release(f.hold(3))
		for _, id := range []int{1, 2, 3, 1, 2} {
			l := f.acquire()
			equal(t, "id", l.Value().id, id)
			time.Sleep(600 * ms)
			l.Release()
		}
		l, ok := f.TryAcquire()
		defer l.Release()
		equal(t, "TryAcquire passes over one that is due a check", ok, true)
	})
}

func TestEndedLeaseCannotTouchTheNextBorrower(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 1}, nil)
		old := f.acquire()
		old.Release()
		next := f.acquire()
		defer next.Release()
		for _, l := range []lease{old, {}} {
			l.Release()
			l.Discard()
			if panicValue(func() { l.Value() }) == nil || panicValue(func() { l.Hijack() }) == nil {
				t.Error("an ended lease gave out a connection")
			}
		}
		equal(t, "InUse", f.settled().InUse, 1)
		equal(t, "closed", next.Value().closed(), false)
	})
}

func TestRacingCopiesEndALeaseOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 1}, nil)
		for range 200 {
			l := f.acquire()
			var wg sync.WaitGroup
			wg.Go(l.Release)
			wg.Go(l.Discard)
			wg.Go(l.Release)
			wg.Wait()
			equal(t, "InUse", f.Stats().InUse, 0)
		}
	})
}

func TestHijackFreesTheSlotAndKeepsTheConnectionOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 1}, nil)
		l := f.acquire()
		waiter := f.queue(t.Context())
		c := l.Hijack()
		defer c.Close()
		l.Discard()
		(<-waiter).Release()
		is(t, f.Close(), nil)
		equal(t, "closed", c.closed(), false)
	})
}

func TestTryAcquireNeverDialsOrChecks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 2, Check: func(context.Context, *conn) error {
			t.Error("checked")
			return nil
		}}, nil)
		try := func() bool {
			l, ok := f.TryAcquire()
			l.Release()
			return ok
		}
		equal(t, "with none open", try(), false)
		f.acquire().Release()
		equal(t, "with one idle", try(), true)
		time.Sleep(time.Second)
		equal(t, "with one due a check", try(), false)
		equal(t, "dials", f.dialsBegun(), 1)
	})
}

func TestDoKeepsOnlyWhatIsKnownToBeSound(t *testing.T) {
	errBenign := errors.New("no such key")
	vouch := func(err error) bool { return errors.Is(err, errBenign) }
	for _, tt := range []struct {
		name     string
		reusable func(error) bool
		err      error
		idle     int
	}{
		{"success", nil, nil, 1},
		{"error", nil, errBenign, 0},
		{"vouched for", vouch, errBenign, 1},
		{"not vouched for", vouch, errBroken, 0},
		{"Reusable panics", func(error) bool { panic("oops") }, errBenign, 0},
	} {
		bubble(t, tt.name, func(t *testing.T) {
			f := open(t, config{MaxOpen: 1, Reusable: tt.reusable}, nil)
			is(t, f.Do(t.Context(), func(context.Context, *conn) error { return tt.err }), tt.err)
			equal(t, "Idle", f.Stats().Idle, tt.idle)
			equal(t, "Open", f.Stats().Open, tt.idle)
		})
	}
}

func TestDoDiscardsAfterPanicOrGoexit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 1, Reusable: func(error) bool { return true }}, nil)
		equal[any](t, "panic", panicValue(func() {
			t.Error(f.Do(t.Context(), func(context.Context, *conn) error { panic(errBroken) }))
		}), errBroken)
		go func() {
			t.Error(f.Do(t.Context(), func(context.Context, *conn) error { runtime.Goexit(); return nil }))
		}()
		equal(t, "Retired", f.settled().Retired, 2)
		if f.Do(t.Context(), nil) == nil {
			t.Error("Do accepted a nil function")
		}
	})
}

func TestResize(t *testing.T) {
	bubble(t, "up serves waiters", func(t *testing.T) {
		f := open(t, config{MaxOpen: 1}, nil)
		l := f.acquire()
		a, b := f.queue(t.Context()), f.queue(t.Context())
		is(t, f.Resize(3), nil)
		release([]lease{l, (<-a).lease, (<-b).lease})
		equal(t, "Idle", f.Stats().Idle, 3)
	})
	bubble(t, "down closes the idle, then the returned", func(t *testing.T) {
		f := open(t, config{MaxOpen: 4}, nil)
		ls := f.hold(4)
		release(ls[2:])
		is(t, f.Resize(1), nil)
		equal(t, "Open", f.Stats().Open, 2)
		waiter := f.queue(t.Context())
		ls[0].Release()
		equal(t, "Waiting", f.settled().Waiting, 1)
		ls[1].Release()
		(<-waiter).Release()
		equal(t, "Open", f.Stats().Open, 1)
	})
	bubble(t, "refuses zero and a closed pool", func(t *testing.T) {
		f := open(t, config{MaxOpen: 4}, nil)
		if err := f.Resize(0); err == nil || f.Stats().Limit != 4 {
			t.Errorf("Resize(0) = %v, with %+v", err, f.Stats())
		}
		is(t, f.Close(), nil)
		is(t, f.Resize(1), connpool.ErrClosed)
	})
}

func TestClear(t *testing.T) {
	bubble(t, "retires the idle and the borrowed", func(t *testing.T) {
		f := open(t, config{MaxOpen: 2}, nil)
		ls := f.hold(2)
		ls[0].Release()
		f.Clear()
		equal(t, "Retired", f.Stats().Retired, 1)
		equal(t, "borrowed one closed", ls[1].Value().closed(), false)
		ls[1].Release()
		equal(t, "Retired", f.Stats().Retired, 2)
	})
	bubble(t, "retires a dial in flight", func(t *testing.T) {
		f := open(t, config{MaxOpen: 1}, takes(time.Second))
		waiter := f.queue(t.Context())
		f.Clear()
		l := <-waiter
		defer l.Release()
		equal(t, "id", l.Value().id, 2)
	})
	bubble(t, "cannot starve a waiter", func(t *testing.T) {
		f := open(t, config{MaxOpen: 1}, takes(time.Second))
		waiter := f.queue(t.Context())
		for range 7 {
			f.Clear()
			time.Sleep(300 * ms)
		}
		equal(t, "Waiting", f.settled().Waiting, 0)
		(<-waiter).Release()
		equal(t, "Open", f.Stats().Open, 0)
	})
}

func TestCloseWithABorrowerAWaiterAndADial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 2}, takes(time.Second))
		l := f.acquire()
		waiter := f.queue(t.Context())
		start := time.Now()
		var closers sync.WaitGroup
		for range 2 {
			closers.Go(func() {
				is(t, f.Close(), nil)
				equal(t, "time to close", time.Since(start), time.Minute)
			})
		}
		is(t, (<-waiter).err, connpool.ErrClosed)
		equal(t, "time to fail the waiter", time.Since(start), 0)
		is(t, (<-f.queue(t.Context())).err, connpool.ErrClosed)
		time.Sleep(time.Minute)
		l.Release()
		closers.Wait()
		equal(t, "Dialed", f.Stats().Dialed, 2)
	})
}

func TestCloseLetsCallbacksFinish(t *testing.T) {
	for _, callback := range []string{"Dial", "Recycle"} {
		// busy returns a pool whose callback has begun, and needs ten seconds.
		busy := func(t *testing.T) (f *fixture, cause chan error) {
			cause = make(chan error, 1)
			run := func(ctx context.Context, name string) error {
				if name != callback {
					return nil
				}
				err := sleep(ctx, 10*time.Second)
				cause <- context.Cause(ctx)
				return err
			}
			f = open(t, config{
				MaxOpen: 1,
				Recycle: func(ctx context.Context, _ *conn) error { return run(ctx, "Recycle") },
			}, func(ctx context.Context, _ int) error { return run(ctx, "Dial") })
			for range 2 {
				go func() { _ = f.Do(t.Context(), alwaysSound) }()
				time.Sleep(2 * time.Second)
			}
			return f, cause
		}
		bubble(t, callback, func(t *testing.T) {
			f, cause := busy(t)
			is(t, f.Close(), nil)
			is(t, <-cause, nil)
			equal(t, "Retired", f.Stats().Retired, 1)
		})
		bubble(t, callback+" until Shutdown expires", func(t *testing.T) {
			f, cause := busy(t)
			equal(t, "Shutdown", f.Shutdown(within(t, time.Second)), context.DeadlineExceeded)
			equal(t, "Open", f.settled().Open, 0)
			is(t, <-cause, connpool.ErrClosed)
			equal(t, "DialErrors", f.Stats().DialErrors, 0)
		})
	}
}

func TestCloseWaitsForNoCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 1, KeepAlive: time.Second, Check: func(ctx context.Context, _ *conn) error { return sleep(ctx, forever) }}, nil)
		f.acquire().Release()
		time.Sleep(2 * time.Second)
		is(t, f.Shutdown(within(t, ms)), nil)
	})
}

func TestDialThatFailsDuringCloseIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 1, MinIdle: 1}, takes(forever))
		start := time.Now()
		is(t, f.Close(), nil)
		equal(t, "time to close", time.Since(start), 30*time.Second)
		equal(t, "DialErrors", f.Stats().DialErrors, 1)
	})
}

func TestExpiredShutdownLeavesBorrowedConnectionsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 2}, nil)
		ls := f.hold(2)
		ls[0].Release()
		ctx := within(t, time.Second)
		equal(t, "Shutdown", f.Shutdown(ctx), context.DeadlineExceeded)
		equal(t, "closed", ls[1].Value().closed(), false)
		equal(t, "Open", f.Stats().Open, 1)
		ls[1].Release()
		is(t, f.Shutdown(ctx), nil)
	})
}

func TestSlowCloseKeepsItsSlotButNotShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 1, Close: func(c *conn) error {
			time.Sleep(time.Minute)
			return errors.Join(c.Close(), errBroken)
		}}, nil)
		start := time.Now()
		go f.acquire().Discard()
		f.acquire().Release()
		equal(t, "wait for the slot", time.Since(start), time.Minute)
		is(t, f.Shutdown(within(t, time.Second)), context.DeadlineExceeded)
		is(t, f.Close(), errBroken)
	})
}

func TestResourceNeedNotBeACloser(t *testing.T) {
	p, err := connpool.New(connpool.Config[int]{MaxOpen: 1, Dial: func(context.Context) (int, error) { return 7, nil }})
	is(t, err, nil)
	is(t, p.Do(t.Context(), func(_ context.Context, n int) error {
		equal(t, "value", n, 7)
		return nil
	}), nil)
	is(t, p.Close(), nil)
}
