package connpool_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/connpool"
)

func TestWaitersAreServedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 1}, nil)
		l := f.acquire()
		first := f.queue(t.Context())
		ctx, cancel := context.WithCancel(t.Context())
		leaver := f.queue(ctx)
		last := f.queue(t.Context())
		time.Sleep(time.Second)
		cancel()
		equal(t, "error", (<-leaver).err, context.Canceled)

		l.Release()
		if _, ok := f.TryAcquire(); ok {
			t.Fatal("TryAcquire overtook the waiters")
		}
		(<-first).Release()
		(<-last).Release()
		equal(t, "Stats", f.Stats(), connpool.Stats{
			Limit: 1, Open: 1, Idle: 1, WaitTime: 3 * time.Second, Acquired: 3, Waited: 4, Dialed: 1,
		})
	})
}

func TestLoneWaiterIsAlwaysAnswered(t *testing.T) {
	for _, tt := range []struct {
		name    string
		end     func(lease)
		dialErr error
	}{
		{"Release", lease.Release, nil},
		{"Discard", lease.Discard, nil},
		{"Discard and a failed dial", lease.Discard, errBroken},
	} {
		bubble(t, tt.name, func(t *testing.T) {
			f := open(t, config{MaxOpen: 1}, func(_ context.Context, n int) error {
				if n == 1 {
					return nil
				}
				return tt.dialErr
			})
			l := f.acquire()
			waiter := f.queue(t.Context())
			tt.end(l)
			got := <-waiter
			is(t, got.err, tt.dialErr)
			got.Release()
		})
	}
}

func TestEndedContextGetsNoConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 1}, nil)
		for range 100 {
			l := f.acquire()
			ctx, cancel := context.WithCancel(t.Context())
			waiter := f.queue(ctx)
			cancel()
			l.Release() // races the waiter's own leaving
			is(t, (<-waiter).err, context.Canceled)
			is(t, (<-f.queue(ctx)).err, context.Canceled)
		}
	})
}

func TestCancelledAcquiresLoseNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const maxOpen, callers = 4, 20
		acquires := 100_000
		if brief() {
			acquires /= 10
		}
		f := open(t, config{MaxOpen: maxOpen}, takes(2*ms))
		var wg sync.WaitGroup
		for i := range uint64(callers) {
			wg.Go(func() {
				// Whole milliseconds make cancellations coincide with hand-overs.
				r := rand.New(rand.NewPCG(1, i))
				for range acquires / callers {
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(r.IntN(5))*ms)
					if l, err := f.Acquire(ctx); err == nil {
						time.Sleep(ms)
						if r.IntN(20) == 0 {
							l.Discard()
						}
						l.Release()
					}
					cancel()
				}
			})
		}
		wg.Wait()
		if s := f.Stats(); s.Timeouts == 0 || s.Acquired == 0 {
			t.Fatalf("the test exercised nothing: %+v", s)
		}
		defer release(f.hold(maxOpen))
		is(t, (<-f.queue(within(t, time.Minute))).err, context.DeadlineExceeded)
	})
}

func TestMaxWaiters(t *testing.T) {
	for setting, want := range map[int]int{2: 2, 0: 10_000, connpool.Unlimited: 10_001} {
		if want > 2 && testing.Short() {
			continue
		}
		synctest.Test(t, func(t *testing.T) {
			f := open(t, config{MaxOpen: 1, MaxWaiters: setting}, takes(forever))
			callers := min(want+1, 10_001)
			var refused atomic.Int32
			for range callers {
				go func() {
					if _, err := f.Acquire(context.Background()); errors.Is(err, connpool.ErrTooManyWaiters) {
						refused.Add(1)
					}
				}()
			}
			equal(t, "Waiting", f.settled().Waiting, want)
			equal(t, "refused", int(refused.Load()), callers-want)
		})
	}
}

func TestTimeoutSaysWhatThePoolWasDoing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{Name: "db", MaxOpen: 3, AcquireTimeout: time.Second}, func(ctx context.Context, n int) error {
			switch n {
			case 1, 2:
				return nil
			case 3:
				return errBroken
			}
			return sleep(ctx, forever)
		})
		defer release(f.hold(2))
		is(t, (<-f.queue(t.Context())).err, errBroken)

		for _, tt := range []struct {
			waiter chan outcome
			want   string
		}{
			{f.queue(within(t, 300*ms)), "no connection after 300ms (2 of 3 in use, 1 waiting, 1 being dialled or closed; last dial error, 300ms ago: broken)"},
			{f.queue(t.Context()), "no connection after 1s (2 of 3 in use, 0 waiting, 1 being dialled or closed; last dial error, 1s ago: broken)"},
		} {
			err := (<-tt.waiter).err
			is(t, err, context.DeadlineExceeded)
			equal(t, "error", err.Error(), `connpool "db": `+tt.want+": context deadline exceeded")
		}
		equal(t, "Timeouts", f.Stats().Timeouts, 2)
	})
}

func TestTimeoutPutsUnlimitedInWords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: connpool.Unlimited}, takes(time.Second))
		mentions(t, (<-f.queue(within(t, ms))).err.Error(), "(0 in use with no limit, 0 waiting, 1 being")
	})
}

// A wire is a connection to a server that echoes each request after a delay.
type wire chan int

func (w wire) echo(ctx context.Context, request int, delay time.Duration) (int, error) {
	time.AfterFunc(delay, func() { w <- request })
	select {
	case reply := <-w:
		return reply, nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func TestLateReplyReachesNoOtherCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, err := connpool.New(connpool.Config[wire]{
			MaxOpen: 1,
			Dial:    func(context.Context) (wire, error) { return make(wire, 2), nil },
		})
		is(t, err, nil)
		defer p.Close()
		for request, want := range []error{context.DeadlineExceeded, nil} {
			is(t, p.Do(within(t, time.Duration(50+100*request)*ms), func(ctx context.Context, w wire) error {
				reply, err := w.echo(ctx, request, 100*ms)
				if err == nil {
					equal(t, "reply", reply, request)
				}
				return err
			}), want)
		}
	})
}

func TestOverloadIsRefusedAndGoodputKept(t *testing.T) {
	// Ten connections, held 10ms each, can serve 1,000 requests a second. A
	// request is good if it is done within 100ms.
	for _, tt := range []struct {
		name         string
		cfg          config
		refusal      error
		refusedAfter time.Duration
	}{
		{"MaxWaiters", config{MaxOpen: 10, MaxWaiters: 50}, connpool.ErrTooManyWaiters, 0},
		{"AcquireTimeout", config{MaxOpen: 10, AcquireTimeout: 50 * ms}, context.DeadlineExceeded, 50 * ms},
	} {
		bubble(t, tt.name, func(t *testing.T) {
			f := open(t, tt.cfg, takes(5*ms))
			offer := func(perSecond int) int {
				var good atomic.Int32
				var wg sync.WaitGroup
				for range perSecond {
					wg.Go(func() {
						start := time.Now()
						err := f.Do(within(t, 100*ms), func(ctx context.Context, _ *conn) error { return sleep(ctx, 10*ms) })
						if err == nil {
							good.Add(1)
						} else if took := time.Since(start); !errors.Is(err, tt.refusal) || took != tt.refusedAfter {
							t.Errorf("failed after %v: %v", took, err)
						}
					})
					time.Sleep(time.Second / time.Duration(perSecond))
				}
				wg.Wait()
				return int(good.Load())
			}
			equal(t, "served at half load", offer(500), 500)
			if good := offer(5000); good < 1000 {
				t.Errorf("served %d in a second of fivefold load, want all of the 1000 possible", good)
			}
			waited := f.Stats().Waited
			equal(t, "served afterwards", offer(500), 500)
			equal(t, "waits afterwards", f.Stats().Waited-waited, 0)
			equal(t, "Dialed", f.Stats().Dialed, 10)
		})
	}
}

func TestOverloadKeepsGoodputByDefault(t *testing.T) {
	// As above, with no limit on the wait but the callers' deadline.
	for _, perSecond := range []int{1100, 2000, 5000} {
		synctest.Test(t, func(t *testing.T) {
			const seconds = 4
			f := open(t, config{MaxOpen: 10}, takes(5*ms))
			var good atomic.Int32
			var wg sync.WaitGroup
			for i := range seconds * perSecond {
				wg.Go(func() {
					if i%500 == 0 { // one with no deadline is not passed over for good
						f.crowd(1, 10*ms)
					} else if f.Do(within(t, 100*ms), func(ctx context.Context, _ *conn) error { return sleep(ctx, 10*ms) }) == nil {
						good.Add(1)
					}
				})
				time.Sleep(time.Second / time.Duration(perSecond))
			}
			wg.Wait()
			if s := f.Stats(); good.Load() < seconds*950 || s.Discarded > 50 {
				t.Errorf("at %d a second, served %d of the %d possible: %+v", perSecond, good.Load(), seconds*1000, s)
			}

			// Once it is over, callers are served in order again, however late.
			held := f.hold(10)
			first := f.queue(within(t, time.Second))
			time.Sleep(900 * ms)
			second := f.queue(t.Context())
			held[0].Release()
			got := <-first
			is(t, got.err, nil)
			got.Release()
			release(append(held, (<-second).lease))
		})
	}
}
