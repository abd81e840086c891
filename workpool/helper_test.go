package workpool_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/basin/basin/workpool"
)

// Most tests run in a synctest bubble, which fails if they deadlock or leave a
// goroutine behind.

var (
	background = context.Background()
	errBoom    = errors.New("boom")
)

func nothing() {}

// newPool returns a pool that is closed, and must balance, when the test ends.
func newPool(t *testing.T, cfg workpool.Config) *workpool.Pool {
	t.Helper()
	if cfg.OnPanic == nil {
		cfg.OnPanic = func(context.Context, *workpool.PanicError) {}
	}
	p, err := workpool.New(cfg)
	must(t, err)
	t.Cleanup(func() {
		must(t, p.Close())
		st := p.Stats()
		if st.Accepted != st.Completed+st.Panicked+st.Dropped || st.Workers+st.Running+st.Queued+st.Waiting != 0 {
			t.Errorf("after Close: %+v", st)
		}
	})
	return p
}

func newSub(t *testing.T, p *workpool.Pool, cfg workpool.SubConfig) *workpool.Pool {
	t.Helper()
	sub, err := p.Sub(cfg)
	must(t, err)
	return sub
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Errorf("unexpected error: %v", err)
	}
}

func wantErr(t *testing.T, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Errorf("error = %v, want %v", err, target)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

// wantLoad lets the bubble come to rest and checks p's gauges.
func wantLoad(t *testing.T, p *workpool.Pool, running, queued, waiting int) {
	t.Helper()
	synctest.Wait()
	st := p.Stats()
	wantEqual(t, "running, queued and waiting", [3]int{st.Running, st.Queued, st.Waiting}, [3]int{running, queued, waiting})
}

// A gate holds tasks until it is opened, or the test ends.
type gate struct {
	ch   chan struct{}
	open func()
}

func newGate(t *testing.T) *gate {
	g := &gate{ch: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.ch) })
	t.Cleanup(g.open)
	return g
}

func (g *gate) wait() { <-g.ch }

// releaseOne lets one task through.
func (g *gate) releaseOne() { g.ch <- struct{}{} }

// hold submits n tasks that wait at a new gate.
func hold(t *testing.T, p *workpool.Pool, n int) *gate {
	t.Helper()
	g := newGate(t)
	for range n {
		must(t, p.Go(g.wait))
	}
	synctest.Wait()
	return g
}

// inBackground calls f on another goroutine, and lets the bubble come to rest.
func inBackground(f func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- f() }()
	synctest.Wait()
	return result
}

// A journal records values from many goroutines.
type journal[T comparable] struct {
	mu     sync.Mutex
	values []T
}

func (j *journal[T]) add(v T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.values = append(j.values, v)
}

func (j *journal[T]) task(v T) func() { return func() { j.add(v) } }

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.values)
}

func (j *journal[T]) want(t *testing.T, want ...T) {
	t.Helper()
	synctest.Wait()
	if got := j.all(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// drops records the reasons that OnDrop gets.
type drops struct{ journal[error] }

func (d *drops) onDrop(_ context.Context, reason error) { d.add(reason) }

func (d *drops) wantAll(t *testing.T, n int, targets ...error) {
	t.Helper()
	synctest.Wait()
	wantEqual(t, "drops", len(d.all()), n)
	for _, reason := range d.all() {
		wantErr(t, reason, workpool.ErrDropped)
		wantErr(t, reason, targets...)
	}
}

// A meter records how many tasks were inside at once.
type meter struct{ now, peak atomic.Int64 }

func (m *meter) enter() {
	n := m.now.Add(1)
	for peak := m.peak.Load(); n > peak && !m.peak.CompareAndSwap(peak, n); {
		peak = m.peak.Load()
	}
}

func (m *meter) leave() { m.now.Add(-1) }

// bubble runs f as a subtest in its own bubble.
func bubble(t *testing.T, name string, f func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

// bothPaths runs f on a plain pool, and again on one whose workers measure each
// task.
func bothPaths(t *testing.T, cfg workpool.Config, f func(*testing.T, *workpool.Pool)) {
	t.Helper()
	bubble(t, "plain", func(t *testing.T) { f(t, newPool(t, cfg)) })
	cfg.Timings = true
	bubble(t, "timed", func(t *testing.T) { f(t, newPool(t, cfg)) })
}

type key struct{}

// succeed is a task that does nothing.
func succeed(context.Context) error { return nil }
