package connpool_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/internal/base/checkmode"
)

const (
	ms      = time.Millisecond
	forever = 1000 * time.Hour
)

type (
	config = connpool.Config[*conn]
	lease  = connpool.Lease[*conn]
)

var errBroken = errors.New("broken")

func alwaysSound(context.Context, *conn) error { return nil }

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // many tests panic on purpose
	m.Run()
}

// brief reports whether the long tests should do less, as when each step is
// slowed by the race detector.
func brief() bool { return testing.Short() || checkmode.Enabled }

// A conn is a fake connection. Its ids count up from 1.
type conn struct {
	id     int
	closes atomic.Int32
}

func (c *conn) Close() error {
	c.closes.Add(1)
	return nil
}

func (c *conn) closed() bool { return c.closes.Load() > 0 }

// A fixture is a pool of fake connections in a synctest bubble.
type fixture struct {
	*connpool.Pool[*conn]
	t *testing.T

	mu    sync.Mutex
	dials int // begun
	conns []*conn
}

// A dialFunc decides the fate of the nth dial, counting from 1.
type dialFunc func(ctx context.Context, n int) error

// takes returns a dialFunc that succeeds after d.
func takes(d time.Duration) dialFunc {
	return func(ctx context.Context, _ int) error { return sleep(ctx, d) }
}

// open makes a pool whose dials go through dial, if that is not nil. At the
// end of the test it closes the pool and audits the books.
func open(t *testing.T, cfg config, dial dialFunc) *fixture {
	t.Helper()
	f := &fixture{t: t}
	cfg.Dial = func(ctx context.Context) (*conn, error) {
		f.mu.Lock()
		f.dials++
		n := f.dials
		f.mu.Unlock()
		if dial != nil {
			if err := dial(ctx, n); err != nil {
				return nil, err
			}
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		c := &conn{id: len(f.conns) + 1}
		f.conns = append(f.conns, c)
		return c, nil
	}
	var err error
	if f.Pool, err = connpool.New(cfg); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.audit)
	return f
}

func (f *fixture) audit() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	if err := f.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
		f.t.Fatalf("the pool never drained: %+v", f.Stats())
	}
	for _, c := range f.conns {
		if n := c.closes.Load(); n != 1 {
			f.t.Errorf("connection %d was closed %d times", c.id, n)
		}
	}
	s, n := f.Stats(), uint64(len(f.conns))
	if s.Open != 0 || s.Idle != 0 || s.InUse != 0 || s.Waiting != 0 || s.Dialed != n || s.Retired != n {
		f.t.Errorf("after %d connections and Close: %+v", n, s)
	}
}

func (f *fixture) acquire() lease {
	f.t.Helper()
	l, err := f.Acquire(f.t.Context())
	if err != nil {
		f.t.Fatal(err)
	}
	return l
}

// hold acquires n leases.
func (f *fixture) hold(n int) []lease {
	f.t.Helper()
	ls := make([]lease, n)
	for i := range ls {
		ls[i] = f.acquire()
	}
	return ls
}

func release(ls []lease) {
	for _, l := range ls {
		l.Release()
	}
}

// An outcome is what Acquire returned.
type outcome struct {
	lease
	err error
}

// queue calls Acquire in the background, and returns once that has blocked or
// returned.
func (f *fixture) queue(ctx context.Context) chan outcome {
	c := make(chan outcome, 1)
	go func() {
		l, err := f.Acquire(ctx)
		c <- outcome{l, err}
	}()
	synctest.Wait()
	return c
}

// crowd has n callers hold a connection for d each. It returns how long the
// last had to wait.
func (f *fixture) crowd(n int, d time.Duration) time.Duration {
	start := time.Now()
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {
			if err := f.Do(f.t.Context(), func(ctx context.Context, _ *conn) error { return sleep(ctx, d) }); err != nil {
				f.t.Error(err)
			}
		})
	}
	wg.Wait()
	return time.Since(start) - d
}

// settled returns the pool's Stats once nothing more can happen at this instant.
func (f *fixture) settled() connpool.Stats {
	synctest.Wait()
	return f.Stats()
}

func (f *fixture) dialsBegun() int {
	synctest.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.dials
}

// within returns a context that ends after d.
func within(t testing.TB, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// panicValue returns what f panics with.
func panicValue(f func()) (v any) {
	defer func() { v = recover() }()
	f()
	return nil
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func is(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

// bubble runs f as a subtest in a synctest bubble.
func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}
