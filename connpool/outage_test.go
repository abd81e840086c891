package connpool_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/connpool"
)

// A server answers dials in a millisecond, with a refusal until it is up.
type server struct {
	up    atomic.Bool
	hangs bool // instead of refusing
}

func (s *server) dial(ctx context.Context, _ int) error {
	up := s.up.Load()
	if !up && s.hangs {
		return sleep(ctx, forever)
	}
	if time.Sleep(ms); !up {
		return errBroken
	}
	return nil
}

// try borrows and returns a connection, and says how long that took.
func (f *fixture) try() (time.Duration, error) {
	start := time.Now()
	err := f.Do(f.t.Context(), alwaysSound)
	return time.Since(start), err
}

// tryFor tries every 10ms, until it succeeds or d has passed. It returns the
// time that has.
func (f *fixture) tryFor(d time.Duration) time.Duration {
	start := time.Now()
	for time.Since(start) < d {
		if _, err := f.try(); err == nil {
			break
		}
		time.Sleep(10 * ms)
	}
	return time.Since(start)
}

// HikariCP#2275
func TestEveryErrorInAnOutageMatchesTheDials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := new(server)
		f := open(t, config{MaxOpen: 1, MaxWaiters: 20, AcquireTimeout: time.Second}, s.dial)
		var timedOut, refused, cancelled atomic.Bool
		var wg sync.WaitGroup
		for i := range 200 {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if i%10 == 9 {
				time.AfterFunc(ms, cancel)
			}
			wg.Go(func() {
				_, err := f.Acquire(ctx)
				is(t, err, errBroken)
				timedOut.CompareAndSwap(false, errors.Is(err, context.DeadlineExceeded))
				refused.CompareAndSwap(false, errors.Is(err, connpool.ErrTooManyWaiters))
				cancelled.CompareAndSwap(false, errors.Is(err, context.Canceled))
			})
			time.Sleep(20 * ms)
		}
		wg.Wait()
		equal(t, "kinds seen", [3]bool{timedOut.Load(), refused.Load(), cancelled.Load()}, [3]bool{true, true, true})

		s.up.Store(true)
		defer f.acquire().Release()
		_, err := f.try()
		is(t, err, context.DeadlineExceeded)
		equal(t, "a busy pool's error matches an old dial's", errors.Is(err, errBroken), false)
	})
}

// go-redis#3062
func TestRecoveredServerIsSoonUsed(t *testing.T) {
	for name, tt := range map[string]struct {
		cfg   config
		clear bool
		want  time.Duration
	}{
		"by default":      {want: 270 * ms},
		"with MinIdle":    {cfg: config{MinIdle: 2}, want: 270 * ms},
		"with FailFast":   {cfg: config{FailFast: true}, want: 270 * ms},
		"with MaxBackoff": {cfg: config{MaxBackoff: 20 * ms}, want: 40 * ms},
		"after Clear":     {cfg: config{MaxBackoff: time.Hour}, clear: true, want: ms},
	} {
		bubble(t, name, func(t *testing.T) {
			s := new(server)
			tt.cfg.MaxOpen, tt.cfg.AcquireTimeout = 2, 100*ms
			f := open(t, tt.cfg, s.dial)
			f.tryFor(5 * time.Second)
			for n := f.Stats().DialErrors; f.Stats().DialErrors == n; { // until the worst moment
				f.tryFor(ms)
			}
			s.up.Store(true)
			if tt.clear {
				f.Clear()
			}
			if took := f.tryFor(time.Minute); took > tt.want {
				t.Errorf("first success after %v, want at most %v", took, tt.want)
			}
		})
	}
}

func TestHungDialsGiveWay(t *testing.T) {
	for maxOpen, want := range map[int]time.Duration{1: 5 * time.Second, 2: 300 * ms, 50: 300 * ms} {
		bubble(t, fmt.Sprint("MaxOpen ", maxOpen), func(t *testing.T) {
			s := &server{hangs: true}
			f := open(t, config{MaxOpen: maxOpen, AcquireTimeout: 100 * ms}, s.dial)
			s.up.Store(true)
			l := f.acquire()
			s.up.Store(false)
			l.Discard()
			f.tryFor(15 * time.Second)
			s.up.Store(true)
			if took := f.tryFor(time.Minute); took > want {
				t.Errorf("first success after %v, want at most %v", took, want)
			}
			equal(t, "DialErrors", f.Stats().DialErrors, 0)
		})
	}
}

func TestOnlySlotSoonFindsAServerThatHung(t *testing.T) {
	for outage := time.Second; outage < 250*time.Second; outage += 7 * time.Second {
		want := 6100 * ms
		if outage > 100*time.Second && outage < 135*time.Second || outage > 230*time.Second { // a long turn
			want = 30 * time.Second
		}
		synctest.Test(t, func(t *testing.T) {
			s := &server{hangs: true}
			f := open(t, config{MaxOpen: 1, AcquireTimeout: time.Second}, s.dial)
			s.up.Store(true)
			f.acquire().Discard()
			s.up.Store(false)
			f.tryFor(outage)
			s.up.Store(true)
			if took := f.tryFor(time.Minute); took > want {
				t.Errorf("after an outage of %v, the first success took %v", outage, took)
			}
		})
	}
}

func TestOnlySlotFindsAServerThatTurnedSlowWhateverTheDeadlines(t *testing.T) {
	const slow = 20 * time.Second
	for _, timeout := range []time.Duration{100 * ms, time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			f := open(t, config{MaxOpen: 1, AcquireTimeout: timeout}, func(ctx context.Context, n int) error {
				if n == 1 {
					return nil
				}
				return sleep(ctx, slow)
			})
			f.acquire().Discard()
			if took, want := f.tryFor(time.Hour), 100*time.Second+max(timeout, 6*time.Second)+slow; took > want {
				t.Errorf("with callers that wait for %v, the first success took %v, want at most %v", timeout, took, want)
			}
		})
	}
}

// waits has n callers borrow a connection at once, each for 10ms. It returns how
// many failed with want, and the time until the last had finished.
func (f *fixture) waits(ctx context.Context, n int, want error) (int, time.Duration) {
	var failed atomic.Int32
	var wg sync.WaitGroup
	start := time.Now()
	for range n {
		wg.Go(func() {
			if err := f.Do(ctx, func(context.Context, *conn) error { time.Sleep(10 * ms); return nil }); err != nil {
				is(f.t, err, want)
				failed.Add(1)
			}
		})
	}
	wg.Wait()
	return int(failed.Load()), time.Since(start)
}

func TestCallersHearOfAnOutageTogether(t *testing.T) {
	const soon = 1260 * ms
	for name, tt := range map[string]struct {
		cfg         config
		deadline    time.Duration
		hangs       bool
		least, most time.Duration
	}{
		"by default":                       {least: time.Second, most: soon},
		"when dials hang":                  {hangs: true, least: 30 * time.Second, most: 30 * time.Second},
		"with FailFast beside a long loan": {cfg: config{FailFast: true}, deadline: time.Minute, least: time.Second, most: soon},
		"but not before their deadline":    {deadline: time.Minute, least: time.Minute, most: time.Minute},
		"nor before AcquireTimeout":        {cfg: config{AcquireTimeout: time.Minute}, least: time.Minute, most: time.Minute},
	} {
		bubble(t, name, func(t *testing.T) {
			s := &server{hangs: tt.hangs}
			tt.cfg.MaxOpen = 8
			f := open(t, tt.cfg, s.dial)
			s.up.Store(true)
			defer f.acquire().Release()
			s.up.Store(false)
			ctx, want := t.Context(), errBroken
			if tt.deadline > 0 {
				ctx = within(t, tt.deadline)
			}
			if tt.hangs {
				want = context.DeadlineExceeded
			}
			if failed, took := f.waits(ctx, 1000, want); failed != 1000 || took < tt.least || took > tt.most {
				t.Errorf("%d failed in %v, want 1000 in %v to %v", failed, took, tt.least, tt.most)
			}
		})
	}
}

func TestFailedDialsAloneAreNoOutage(t *testing.T) {
	bubble(t, "while connections come back", func(t *testing.T) {
		f := open(t, config{MaxOpen: 8, MinIdle: 4}, func(_ context.Context, n int) error {
			if n > 2 {
				return errBroken // the server takes no more
			}
			return nil
		})
		time.Sleep(time.Minute) // dials for MinIdle fail, and nobody borrows
		before := f.Stats().DialErrors
		failed, _ := f.waits(t.Context(), 1000, errBroken)
		if dials := int(f.Stats().DialErrors - before); failed > dials || dials > 40 {
			t.Errorf("%d callers failed, for %d dials", failed, dials)
		}
	})
	bubble(t, "while a slow one is on its way", func(t *testing.T) {
		f := open(t, config{MaxOpen: 8}, func(ctx context.Context, n int) error {
			if n == 1 {
				return errBroken
			}
			return sleep(ctx, 3*time.Second)
		})
		failed, _ := f.waits(t.Context(), 100, errBroken)
		equal(t, "failed", failed, 1)
	})
	bubble(t, "long after the last", func(t *testing.T) {
		s := new(server)
		f := open(t, config{MaxOpen: 1}, s.dial)
		f.waits(t.Context(), 100, errBroken)
		time.Sleep(time.Hour)
		time.AfterFunc(2*ms, func() { s.up.Store(true) })
		failed, _ := f.waits(t.Context(), 100, errBroken)
		equal(t, "failed", failed, 1)
	})
}

func TestDialLostInAnOutageFailsNobodyAfterIt(t *testing.T) {
	for _, usedSince := range []bool{true, false} {
		bubble(t, fmt.Sprint("used since ", usedSince), func(t *testing.T) {
			s := &server{hangs: true}
			f := open(t, config{MaxOpen: 2}, s.dial)
			is(t, (<-f.queue(within(t, 500*ms))).err, context.DeadlineExceeded)
			s.up.Store(true)
			timesOut := time.After(29500*ms - ms/2)
			if usedSince {
				defer f.acquire().Release()
			}
			<-timesOut
			f.acquire().Release()
		})
	}
}

func TestClearOvertakesAHungDial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{hangs: true}
		f := open(t, config{MaxOpen: 2}, s.dial)
		is(t, (<-f.queue(within(t, 10*ms))).err, context.DeadlineExceeded)
		s.up.Store(true)
		f.Clear()
		equal(t, "wait", f.crowd(1, ms), ms)
	})
}

func TestFailFast(t *testing.T) {
	bubble(t, "fails every caller within one dial", func(t *testing.T) {
		f := open(t, config{MaxOpen: 4, FailFast: true}, new(server).dial)
		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() {
				for range 100 {
					took, err := f.try()
					if is(t, err, errBroken); took > ms {
						t.Errorf("failed after %v", took)
					}
					time.Sleep(20 * ms)
				}
			})
		}
		wg.Wait()
		if n := f.dialsBegun(); n > 20 {
			t.Errorf("%d dials in 2s", n)
		}
		time.Sleep(time.Second)
		n := f.dialsBegun()
		time.Sleep(time.Hour)
		equal(t, "dials once nobody asks", f.dialsBegun(), n)
	})
	bubble(t, "does not wait for dials that time out", func(t *testing.T) {
		f := open(t, config{MaxOpen: 4, FailFast: true, DialTimeout: 500 * ms}, (&server{hangs: true}).dial)
		for _, want := range append([]time.Duration{500 * ms}, make([]time.Duration, 1000)...) {
			took, err := f.try()
			is(t, err, context.DeadlineExceeded)
			equal(t, "wait", took, want)
			time.Sleep(5 * ms)
		}
	})
	bubble(t, "gives nobody an old error", func(t *testing.T) {
		s := new(server)
		f := open(t, config{MaxOpen: 4, FailFast: true}, s.dial)
		_, err := f.try()
		is(t, err, errBroken)
		s.up.Store(true)
		time.Sleep(time.Second)
		f.crowd(20, ms)
	})
	bubble(t, "waits for a connection that is open", func(t *testing.T) {
		s := new(server)
		s.up.Store(true)
		f := open(t, config{MaxOpen: 4, FailFast: true}, s.dial)
		l := f.acquire()
		s.up.Store(false)
		_, err := f.try()
		is(t, err, errBroken)
		time.AfterFunc(2*ms, l.Release)
		f.acquire().Release()
	})
}

func TestReady(t *testing.T) {
	for minIdle, want := range map[int]int{0: 1, 5: 5} {
		bubble(t, fmt.Sprint("waits for MinIdle ", minIdle), func(t *testing.T) {
			f := open(t, config{MaxOpen: 8, MinIdle: minIdle}, func(ctx context.Context, n int) error { return sleep(ctx, time.Duration(n)*ms) })
			for range 2 {
				is(t, f.Ready(t.Context()), nil)
				equal(t, "Idle", f.Stats().Idle, want)
			}
			equal(t, "dials", f.dialsBegun(), want)
		})
	}
	bubble(t, "returns the dial's error, at the pace of the back-off", func(t *testing.T) {
		s, calls := new(server), 0
		time.AfterFunc(time.Second, func() { s.up.Store(true) })
		f := open(t, config{MaxOpen: 8, MinIdle: 3}, s.dial)
		for err := f.Ready(t.Context()); err != nil; err = f.Ready(t.Context()) {
			is(t, err, errBroken)
			calls++
		}
		equal(t, "about ten failures", calls > 5 && calls < 15, true)
		equal(t, "Idle", f.Stats().Idle, 3)
	})
	bubble(t, "outlasts one refusal of several", func(t *testing.T) {
		f := open(t, config{MaxOpen: 3, MinIdle: 3}, func(ctx context.Context, n int) error {
			if time.Sleep(time.Duration(n) * ms); n == 3 {
				return errBroken
			}
			return nil
		})
		is(t, f.Ready(t.Context()), nil)
	})
	bubble(t, "ends with its context or the pool", func(t *testing.T) {
		f := open(t, config{MaxOpen: 1}, takes(time.Second))
		is(t, f.Ready(within(t, ms)), context.DeadlineExceeded)
		time.AfterFunc(ms, func() { is(t, f.Close(), nil) })
		is(t, f.Ready(t.Context()), connpool.ErrClosed)
		is(t, f.Ready(t.Context()), connpool.ErrClosed)
	})
}

func TestCallerThatStaysSeesTheOnlyDialThrough(t *testing.T) {
	for name, ask := range map[string]func(*fixture) error{
		"Do":    func(f *fixture) error { return f.Do(f.t.Context(), alwaysSound) },
		"Ready": func(f *fixture) error { return f.Ready(f.t.Context()) },
	} {
		for _, tt := range []struct {
			wasQuick   bool
			dial, want time.Duration
			err        error
		}{
			{false, forever, 30 * time.Second, context.DeadlineExceeded},
			{false, 20 * time.Second, 20 * time.Second, nil},
			{true, forever, 34 * time.Second, context.DeadlineExceeded},
			{true, 20 * time.Second, 24 * time.Second, nil},
		} {
			bubble(t, fmt.Sprint(name, ", was quick ", tt.wasQuick, ", takes ", tt.dial), func(t *testing.T) {
				f := open(t, config{MaxOpen: 1}, func(ctx context.Context, n int) error {
					if n == 1 && tt.wasQuick {
						return sleep(ctx, ms)
					}
					return sleep(ctx, tt.dial)
				})
				if tt.wasQuick {
					f.acquire().Discard()
				}
				start := time.Now()
				is(t, ask(f), tt.err)
				equal(t, "wait", time.Since(start).Round(ms), tt.want)
			})
		}
	}
}
