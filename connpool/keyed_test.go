package connpool_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/connpool"
)

// A fleet is a Keyed of fake connections, each with its key as its id.
type fleet struct {
	*connpool.Keyed[int, *conn]
	t testing.TB
}

// openFleet makes a Keyed whose keys all have cfg, and whose dials go through
// dial, with the key as n, if that is not nil. It is shut down with the test.
func openFleet(t testing.TB, total int, cfg config, dial dialFunc) fleet {
	k, err := connpool.NewKeyed(connpool.KeyedConfig[int, *conn]{MaxOpen: total, Config: func(key int) config {
		cfg := cfg
		cfg.Dial = func(ctx context.Context) (*conn, error) {
			if dial != nil {
				if err := dial(ctx, key); err != nil {
					return nil, err
				}
			}
			return &conn{id: key}, nil
		}
		return cfg
	}})
	is(t, err, nil)
	t.Cleanup(func() {
		if err := k.Close(); cfg.Close == nil {
			is(t, err, nil)
		}
		if s := k.Stats(); s.Open != 0 || s.Idle != 0 || s.InUse != 0 || s.Waiting != 0 || s.Dialed != s.Retired || k.Keys() != 0 {
			t.Errorf("after Close: %d keys, %+v", k.Keys(), s)
		}
	})
	return fleet{k, t}
}

func (f fleet) acquire(key int) lease {
	f.t.Helper()
	l, err := f.Acquire(f.t.Context(), key)
	if err != nil {
		f.t.Fatal(err)
	}
	equal(f.t, "key of the connection", l.Value().id, key)
	return l
}

// use borrows and returns a connection, and says which.
func (f fleet) use(key int) *conn {
	f.t.Helper()
	l := f.acquire(key)
	defer l.Release()
	return l.Value() //basin:ignore: callers only compare it
}

// A load is what the callers of one key saw.
type load struct {
	mu             sync.Mutex
	served, failed int
	longest        time.Duration
}

// press has callers[key] callers hold a connection for 10ms, again and again, for d.
func (f fleet) press(d time.Duration, callers ...int) []load {
	loads, ctx := make([]load, len(callers)), within(f.t, d)
	var wg sync.WaitGroup
	for key, n := range callers {
		for range n {
			wg.Go(func() {
				for l := &loads[key]; ctx.Err() == nil; {
					start := time.Now()
					lease, err := f.Acquire(ctx, key)
					l.mu.Lock()
					if l.longest = max(l.longest, time.Since(start)); err == nil {
						l.served++
					} else if ctx.Err() == nil {
						l.failed++
					}
					l.mu.Unlock()
					time.Sleep(10 * ms)
					lease.Release()
				}
			})
		}
	}
	wg.Wait()
	return loads
}

func TestKeyedRefusesBadInput(t *testing.T) {
	good := func(any) config {
		return config{MaxOpen: 1, Dial: func(context.Context) (*conn, error) { return new(conn), nil }}
	}
	for field, cfg := range map[string]connpool.KeyedConfig[any, *conn]{"Config": {MaxOpen: 1}, "MaxOpen": {Config: good}} {
		if _, err := connpool.NewKeyed(cfg); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("no %s: got error %v", field, err)
		}
	}
	k, err := connpool.NewKeyed(connpool.KeyedConfig[any, *conn]{MaxOpen: 1, Config: func(key any) config {
		switch key {
		case "bad":
			return config{Name: "shard", MaxOpen: 1}
		case "panics":
			panic(errBroken)
		}
		return good(key)
	}})
	is(t, err, nil)
	defer k.Close()
	mentions(t, fmt.Sprint(k.Do(t.Context(), "bad", alwaysSound)), `"shard"`, "Dial")
	mentions(t, fmt.Sprint(k.Do(t.Context(), math.NaN(), alwaysSound)), "NaN")
	mentions(t, fmt.Sprint(k.Do(t.Context(), 1, nil)), "nil function")
	for _, key := range []any{"panics", []int{}} {
		equal(t, "panicked", panicValue(func() { t.Error(k.Do(t.Context(), key, alwaysSound)) }) != nil, true)
	}
	equal(t, "Keys", k.Keys(), 0)
	is(t, k.Do(t.Context(), 1, alwaysSound), nil)
}

func TestKeyedClosesTheLongestIdleToMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFleet(t, 3, config{MaxOpen: 3}, nil)
		a, b, c := f.use(1), f.use(2), f.use(3)
		equal(t, "reused", f.use(1), a)
		f.use(4)
		equal(t, "closed", [3]bool{a.closed(), b.closed(), c.closed()}, [3]bool{false, true, false})
		defer f.acquire(3).Release()
		f.use(5)
		equal(t, "closed", [3]bool{a.closed(), b.closed(), c.closed()}, [3]bool{true, true, false})
		equal(t, "Keys", f.Keys(), 3)
		equal(t, "Stats", f.Stats(), connpool.Stats{Limit: 3, Open: 3, Idle: 2, InUse: 1, Acquired: 7, Waited: 5, Dialed: 5, Retired: 2})
	})
}

func TestKeyedTimeoutSaysThatTheTotalIsReached(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFleet(t, 1, config{MaxOpen: 4}, nil)
		defer f.acquire(1).Release()
		_, err := f.Acquire(within(t, time.Second), 2)
		is(t, err, context.DeadlineExceeded)
		mentions(t, err.Error(), "0 of 4 in use", "all 1 open across the keys")
		equal(t, "Keys", f.Keys(), 1)
	})
}

func TestKeyedStarvesNoKey(t *testing.T) {
	bubble(t, "busy keys get equal shares, and keep them", func(t *testing.T) {
		f := openFleet(t, 12, config{MaxOpen: 12}, takes(5*ms))
		f.press(time.Second, 50)
		loads := f.press(2*time.Second, 50, 10, 6)
		for key := range loads {
			if served := loads[key].served; served < 700 { // of 800
				t.Errorf("key %d was served %d times", key, served)
			}
		}
		if s := f.Stats(); s.Dialed > 30 {
			t.Errorf("%d dials", s.Dialed)
		}
	})
	bubble(t, "more keys than slots take turns", func(t *testing.T) {
		f := openFleet(t, 2, config{MaxOpen: 2}, takes(5*ms))
		loads := f.press(3*time.Second, 20, 1, 1, 1, 1, 3)
		for key := range loads {
			if l := &loads[key]; l.longest > 500*ms {
				t.Errorf("key %d waited %v", key, l.longest)
			}
		}
	})
	bubble(t, "nor one whose own share is held for good", func(t *testing.T) {
		f := openFleet(t, 2, config{MaxOpen: 2}, takes(5*ms))
		defer f.acquire(1).Release()
		if l := &f.press(3*time.Second, 5, 1)[1]; l.longest > 1200*ms {
			t.Errorf("waited %v", l.longest)
		}
	})
}

func TestOneKeysOutageDoesNotTouchTheOthers(t *testing.T) {
	for _, hangs := range []bool{false, true} {
		bubble(t, fmt.Sprint("hangs ", hangs), func(t *testing.T) {
			down := &server{hangs: hangs}
			f := openFleet(t, 10, config{MaxOpen: 10, AcquireTimeout: 200 * ms}, func(ctx context.Context, key int) error {
				if key == 0 {
					return down.dial(ctx, 0)
				}
				return sleep(ctx, ms)
			})
			loads := f.press(6*time.Second, 20, 4, 4)
			for key := 1; key <= 2; key++ {
				if l := &loads[key]; l.failed > 0 || l.longest > 5*ms {
					t.Errorf("key %d failed %d times and waited %v", key, l.failed, l.longest)
				}
			}
			if s := f.Stats(); s.Retired > 0 || s.DialErrors > 40 {
				t.Errorf("%+v", s)
			}
		})
	}
}

func TestHungDialsCannotHoldEverySlotOfAKeyed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFleet(t, 4, config{MaxOpen: 4}, func(ctx context.Context, key int) error {
			if key < 4 {
				return sleep(ctx, forever)
			}
			return nil
		})
		for key := range 4 {
			is(t, f.Do(within(t, ms), key, alwaysSound), context.DeadlineExceeded)
		}
		is(t, f.Do(within(t, 1100*ms), 4, alwaysSound), nil)
	})
}

func TestSlowServersAreAllReachedThroughOneSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFleet(t, 1, config{MaxOpen: 1}, takes(6*time.Second))
		var wg sync.WaitGroup
		for key := range 3 {
			wg.Go(func() { is(t, f.Do(within(t, 2*time.Minute), key, alwaysSound), nil) })
		}
		wg.Wait()
	})
}

func TestKeyIsForgotten(t *testing.T) {
	keysAfter := func(f fleet, d time.Duration) int {
		time.Sleep(d)
		synctest.Wait()
		return f.Keys()
	}
	bubble(t, "with its last connection", func(t *testing.T) {
		f := openFleet(t, 8, config{MaxOpen: 1, IdleTimeout: time.Second}, nil)
		f.acquire(1).Discard()
		f.acquire(2).Hijack()
		f.use(3)
		kept := f.use(4)
		f.Clear(3)
		f.Clear(99)
		equal(t, "Keys", keysAfter(f, 0), 1)
		equal(t, "another key's closed", kept.closed(), false)
		equal(t, "Keys", keysAfter(f, time.Second), 0)
		equal(t, "Acquired", f.Stats().Acquired, 4)
	})
	bubble(t, "after its back-off, whatever MinIdle says", func(t *testing.T) {
		f := openFleet(t, 8, config{MaxOpen: 2, MinIdle: 1, FailFast: true}, new(server).dial)
		for range 100 {
			is(t, f.Do(t.Context(), 1, alwaysSound), errBroken)
			time.Sleep(20 * ms)
		}
		equal(t, "backed off", f.Stats().DialErrors < 20, true)
		equal(t, "Keys", keysAfter(f, 510*ms), 0)
	})
	bubble(t, "when another needs the slots of its MinIdle", func(t *testing.T) {
		f := openFleet(t, 2, config{MaxOpen: 2, MinIdle: 2}, takes(ms))
		f.use(1)
		release([]lease{f.acquire(2), f.acquire(2)})
		equal(t, "Keys", keysAfter(f, time.Hour), 1)
		equal(t, "Dialed", f.Stats().Dialed, 4)
	})
}

func TestForgottenKeysTakeNoMemory(t *testing.T) {
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	const keys = 5000
	f := openFleet(t, keys, config{MaxOpen: 1}, nil)
	before := heap()
	for key := range keys {
		f.use(key)
	}
	equal(t, "allocations of a loan", testing.AllocsPerRun(100, func() { is(t, f.Do(t.Context(), 7, alwaysSound), nil) }), 0)
	full := heap() - before
	for key := range keys {
		f.Clear(key)
	}
	// The runtime lets go of stopped timers lazily, and keeps its own tables.
	left := heap() - before
	for i := 0; i < 20 && left > full/20; i++ {
		left = heap() - before
	}
	if f.Keys() != 0 || left > full/20 {
		t.Errorf("%d keys and %d bytes are left of %d", f.Keys(), left, full)
	}
}

func TestKeyedShutdownReachesEveryKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := openFleet(t, 2, config{MaxOpen: 1, Timings: true}, nil)
		held := []lease{f.acquire(1), f.acquire(2)}
		var failed atomic.Int32
		for key := range 4 {
			go func() {
				if errors.Is(f.Do(t.Context(), key, alwaysSound), connpool.ErrClosed) {
					failed.Add(1)
				}
			}()
		}
		equal(t, "Waiting", func() int { synctest.Wait(); return f.Stats().Waiting }(), 4)
		is(t, f.Shutdown(within(t, time.Second)), context.DeadlineExceeded)
		equal(t, "waiters failed", failed.Load(), 4)
		is(t, f.Do(t.Context(), 9, alwaysSound), connpool.ErrClosed)
		release(held)
		timings, _ := f.Timings()
		equal(t, "holds", timings.Hold.Count(), 2)
	})
}
