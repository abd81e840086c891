package connpool_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestBurstIsServedByTheConnectionsAlreadyOpen(t *testing.T) {
	for name, minIdle := range map[string]int{"left idle": 0, "kept by MinIdle": 5} {
		bubble(t, name, func(t *testing.T) {
			f := open(t, config{MaxOpen: 50, MinIdle: minIdle}, takes(150*ms))
			release(f.hold(5 - minIdle))
			time.Sleep(time.Second)
			equal(t, "longest wait", f.crowd(50, 2*ms), 18*ms)
			time.Sleep(time.Second)
			equal(t, "dials", f.dialsBegun(), 7)
		})
	}
}

func TestBurstThatOutlastsADialStillOpensFew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 200}, takes(150*ms))
		f.crowd(200, 2*ms)
		time.Sleep(time.Second)
		if n := f.dialsBegun(); n > 20 {
			t.Errorf("%d dials", n)
		}
	})
}

func TestColdCallersMeetADeadlineOfThreeDialTimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open(t, config{MaxOpen: 100, AcquireTimeout: 450 * ms}, takes(150*ms)).crowd(100, time.Second)
	})
}

func TestLastingDemandGrowsThePoolQuickly(t *testing.T) {
	const dialTime = 150 * ms
	for callers, dialTimes := range map[int]float64{1: 1, 2: 1, 8: 2, 12: 2.5, 50: 2.5, 1000: 2.5} {
		synctest.Test(t, func(t *testing.T) {
			f := open(t, config{MaxOpen: 1000}, takes(dialTime))
			for range 2 { // the second time shows that the pace starts afresh
				equal(t, "longest wait", f.crowd(callers, time.Minute), time.Duration(dialTimes*float64(dialTime)))
				equal(t, "Open", f.settled().Open, callers)
				f.Clear()
			}
		})
	}
}

func TestReturnedConnectionOvertakesADial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 2}, takes(time.Second))
		l := f.acquire()
		waiter := f.queue(t.Context())
		l.Release()
		got := <-waiter
		defer got.Release()
		equal(t, "id", got.Value().id, 1)
		time.Sleep(time.Second)
		equal(t, "Idle", f.settled().Idle, 1)
	})
}

func TestDialOutlivesImpatientCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 4}, takes(200*ms))
		for range 3 {
			start := time.Now()
			is(t, (<-f.queue(within(t, 50*ms))).err, context.DeadlineExceeded)
			equal(t, "wait", time.Since(start), 50*ms)
		}
		time.Sleep(ms)
		got := <-f.queue(within(t, 50*ms))
		is(t, got.err, nil)
		got.Release()
		equal(t, "dials", f.dialsBegun(), 1)
	})
}

func TestDialThatNeverAnswers(t *testing.T) {
	firstHangs := func(ctx context.Context, n int) error {
		if n == 1 {
			return sleep(ctx, forever)
		}
		return nil
	}
	bubble(t, "frees its slot after DialTimeout", func(t *testing.T) {
		f := open(t, config{MaxOpen: 1}, firstHangs)
		is(t, (<-f.queue(within(t, 50*ms))).err, context.DeadlineExceeded)
		time.Sleep(29 * time.Second)
		equal(t, "Open", f.settled().Open, 1)
		time.Sleep(time.Second)
		equal(t, "Open", f.settled().Open, 0)
		f.acquire().Release()
	})
	bubble(t, "does not hold up later callers", func(t *testing.T) {
		f := open(t, config{MaxOpen: 2}, firstHangs)
		is(t, (<-f.queue(within(t, 50*ms))).err, context.DeadlineExceeded)
		time.Sleep(2 * time.Second)
		equal(t, "dials while nobody waits", f.dialsBegun(), 1)
		equal(t, "wait", f.crowd(1, ms), 0)
	})
	bubble(t, "holds up its own caller for a second", func(t *testing.T) {
		equal(t, "wait", open(t, config{MaxOpen: 2}, firstHangs).crowd(1, ms).Round(ms), time.Second)
	})
}

func TestFailedDialFailsOnlyTheLongestWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 1}, func(_ context.Context, n int) error {
			time.Sleep(ms)
			if n == 1 {
				return errBroken
			}
			return nil
		})
		first, second := f.queue(t.Context()), f.queue(t.Context())
		is(t, (<-first).err, errBroken)
		got := <-second
		is(t, got.err, nil)
		got.Release()
		equal(t, "DialErrors", f.Stats().DialErrors, 1)
		equal(t, "Dialed", f.Stats().Dialed, 1)
	})
}

func TestDialsBackOffAndRecover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var up atomic.Bool
		attempts := make(chan time.Time, 1000)
		f := open(t, config{MaxOpen: 8, MinIdle: 8}, func(context.Context, int) error {
			attempts <- time.Now()
			time.Sleep(time.Microsecond)
			if !up.Load() {
				return errBroken
			}
			return nil
		})
		time.Sleep(time.Minute)
		var gaps []time.Duration
		for last := <-attempts; len(attempts) > 0; {
			if at := <-attempts; at.After(last) {
				gaps, last = append(gaps, at.Sub(last)), at
			}
		}
		equal(t, "dials, being eight at once and then one at a time", f.dialsBegun(), 8+len(gaps))
		if gaps[0] > 11*ms || !slices.IsSorted(gaps[:9]) || gaps[len(gaps)-1] < 3*time.Second || slices.Max(gaps) > 5*time.Second+ms {
			t.Errorf("gaps between dials do not rise from 10ms to 5s: %v", gaps)
		}

		up.Store(true)
		time.Sleep(5*time.Second + ms)
		equal(t, "Idle", f.settled().Idle, 8)
	})
}

func TestMinIdleIsKeptWithinMaxOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 4, MinIdle: 3}, takes(time.Second))
		idleLater := func() int {
			time.Sleep(time.Second)
			return f.settled().Idle
		}
		equal(t, "idle after New", idleLater(), 3)
		ls := f.hold(1)
		equal(t, "idle with one borrowed", idleLater(), 3)
		ls = append(ls, f.acquire())
		equal(t, "idle with two borrowed", idleLater(), 2)
		ls[0].Discard()
		equal(t, "idle after Discard", idleLater(), 3)
		release(ls)
		f.Clear()
		time.Sleep(time.Second)
		equal(t, "idle after Clear", idleLater(), 3)
	})
}

func TestSlowServerGetsHardlyMoreConnectionsThanCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 50}, takes(10*time.Second))
		var waiters []chan outcome
		for range 4 {
			waiters = append(waiters, f.queue(t.Context()))
			time.Sleep(2 * time.Second)
		}
		for _, w := range waiters {
			defer (<-w).Release()
		}
		time.Sleep(time.Minute)
		if s := f.settled(); s.Dialed > 5 || s.DialErrors > 0 {
			t.Errorf("for 4 callers: %+v", s)
		}
	})
}

func TestHungDialIsNotCountedOnWhileOthersLand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 50}, func(ctx context.Context, n int) error {
			if n == 1 {
				return sleep(ctx, forever)
			}
			return nil
		})
		var waiters []chan outcome
		for range 5 {
			waiters = append(waiters, f.queue(t.Context()))
			time.Sleep(400 * ms)
		}
		equal(t, "Waiting", f.settled().Waiting, 0)
		for _, w := range waiters {
			defer (<-w).Release()
		}
	})
}

func TestOldOutageDoesNotLengthenTheNextBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const failures = 13
		f := open(t, config{MaxOpen: 1}, func(_ context.Context, n int) error {
			if n <= failures {
				return errBroken
			}
			return nil
		})
		for range failures - 1 {
			is(t, (<-f.queue(t.Context())).err, errBroken)
		}
		time.Sleep(time.Hour)
		is(t, (<-f.queue(t.Context())).err, errBroken)
		if wait := f.crowd(1, ms); wait > 10*ms {
			t.Errorf("waited %v after the first failure in an hour", wait)
		}
	})
}
