package connpool_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/internal/base/checkmode"
)

func TestTimings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, ok := open(t, config{MaxOpen: 1}, nil).Timings()
		equal(t, "on by default", ok, false)

		f := open(t, config{MaxOpen: 1, Timings: true}, takes(time.Second))
		f.crowd(2, 2*time.Second) // who wait 1s and 3s
		l := f.acquire()
		defer l.Release()
		got, ok := f.Timings()
		equal(t, "on", ok, true)
		equal(t, "waits", got.Wait.Count(), 3)
		equal(t, "seconds waited", got.Wait.Seconds(), 4)
		equal(t, "holds", got.Hold.Count(), 2)
		equal(t, "seconds held", got.Hold.Seconds(), 4)
	})
}

func TestRefusalsAndDiscardsAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dialErr, recycleErr error
		f := open(t, config{MaxOpen: 1, MaxWaiters: 1, Recycle: func(context.Context, *conn) error { return recycleErr }},
			func(context.Context, int) error { return dialErr })
		counts := func(after string, refused, discarded uint64) {
			t.Helper()
			s := f.settled()
			equal(t, "Refused and Discarded after "+after, [2]uint64{s.Refused, s.Discarded}, [2]uint64{refused, discarded})
		}
		l := f.acquire()
		waiter := f.queue(within(t, ms))
		is(t, f.Do(t.Context(), alwaysSound), connpool.ErrTooManyWaiters)
		is(t, (<-waiter).err, context.DeadlineExceeded)
		counts("a full queue and a timeout", 1, 0)
		l.Discard()
		counts("Discard", 1, 1)
		is(t, f.Do(t.Context(), func(context.Context, *conn) error { return errBroken }), errBroken)
		counts("an error in Do", 1, 2)
		recycleErr = errBroken
		f.acquire().Release()
		counts("a failed Recycle", 1, 3)
		l = f.acquire()
		f.Clear()
		l.Discard()
		counts("Clear", 1, 3)
		dialErr = connpool.ErrClosed // of some other pool
		is(t, f.Do(t.Context(), alwaysSound), dialErr)
		counts("a failed dial", 2, 3)
		is(t, f.Close(), nil)
		is(t, f.Do(t.Context(), alwaysSound), connpool.ErrClosed)
		counts("Close", 2, 3)
	})
}

func TestClosedIsTrueFromTheStartOfShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, k := open(t, config{MaxOpen: 1}, nil), openFleet(t, 1, config{MaxOpen: 1}, nil)
		defer release([]lease{p.acquire(), k.acquire(0)})
		for _, pool := range []interface {
			subject
			Closed() bool
		}{p, k} {
			equal(t, "Closed before", pool.Closed(), false)
			is(t, pool.Shutdown(within(t, ms)), context.DeadlineExceeded)
			equal(t, "Closed with a lease out", pool.Closed(), true)
		}
	})
}

// options holds a Config for each setting that adds work to a loan.
var options = []struct {
	name string
	cfg  config
}{
	{"Default", config{}},
	{"Check", config{Check: func(context.Context, *conn) error { return nil }, CheckAfter: time.Hour}},
	{"Timings", config{Timings: true}},
	{"LeakAfter", config{LeakAfter: time.Hour}},
}

// single returns a pool of one connection.
func single(tb testing.TB, cfg config) *connpool.Pool[*conn] {
	cfg.MaxOpen = 1
	cfg.Dial = func(context.Context) (*conn, error) { return new(conn), nil }
	p, err := connpool.New(cfg)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { p.Close() })
	return p
}

func borrow(ctx context.Context, tb testing.TB, p *connpool.Pool[*conn]) lease {
	l, err := p.Acquire(ctx)
	if err != nil {
		tb.Error(err)
	}
	return l
}

func TestWarmLoansDoNotAllocate(t *testing.T) {
	for _, o := range options {
		p := single(t, o.cfg)
		equal(t, o.name+": allocations", testing.AllocsPerRun(100, func() {
			borrow(t.Context(), t, p).Release()
			is(t, p.Do(t.Context(), func(context.Context, *conn) error { return nil }), nil)
		}), 0)
	}
}

func TestWarmWaitsDoNotAllocate(t *testing.T) {
	if checkmode.Enabled {
		t.Skip("under the race detector, sync.Pool drops items on purpose")
	}
	synctest.Test(t, func(t *testing.T) {
		p := single(t, config{AcquireTimeout: time.Hour})
		returns := make(chan lease)
		defer close(returns)
		go func() {
			for l := range returns {
				time.Sleep(ms)
				l.Release()
			}
		}()
		equal(t, "allocations", testing.AllocsPerRun(100, func() { returns <- borrow(t.Context(), t, p) }), 0)
		equal(t, "Waited", p.Stats().Waited, 101)
	})
}

// BenchmarkLoan shows what each option adds to an Acquire and a Release.
func BenchmarkLoan(b *testing.B) {
	for _, o := range options {
		b.Run(o.name, func(b *testing.B) {
			p, ctx := single(b, o.cfg), b.Context()
			b.ReportAllocs()
			for b.Loop() {
				borrow(ctx, b, p).Release()
			}
		})
	}
}

func TestLoanAtOnceLeavesTheContextAlone(t *testing.T) {
	// A cancellable context allocates its channel on the first call of Done.
	for _, o := range options {
		p := single(t, o.cfg)
		fresh := make(chan context.Context, 101)
		for range cap(fresh) {
			ctx, cancel := context.WithCancel(t.Context())
			t.Cleanup(cancel)
			fresh <- ctx
		}
		equal(t, o.name+": allocations", testing.AllocsPerRun(100, func() { borrow(<-fresh, t, p).Release() }), 0)
	}
}

// BenchmarkKeyedLoan shows what looking up a key adds to a loan, and what the
// processor's cache misses add once there are many.
func BenchmarkKeyedLoan(b *testing.B) {
	for _, keys := range []int{1, 100, 1000, 10_000} {
		b.Run(fmt.Sprint(keys), func(b *testing.B) {
			f, ctx := openFleet(b, keys, config{MaxOpen: 1}, nil), b.Context()
			for key := range keys {
				f.use(key)
			}
			for i := 0; b.Loop(); i++ {
				l, err := f.Acquire(ctx, i%keys)
				if err != nil {
					b.Fatal(err)
				}
				l.Release()
			}
		})
	}
}
