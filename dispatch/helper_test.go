package dispatch_test

import (
	"context"
	"log"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/workpool"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A record is a list that goroutines may add to at once.
type record[T any] struct {
	mu  sync.Mutex
	all []T
}

func (r *record[T]) add(v T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all = append(r.all, v)
}

func (r *record[T]) get() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.all
}

type logBook struct{ record[string] }

func (l *logBook) Write(p []byte) (int, error) { l.add(string(p)); return len(p), nil }
func (l *logBook) String() string              { return strings.Join(l.get(), "") }

// captureLog collects what is logged until the test ends.
func captureLog(t *testing.T) *logBook {
	book, old, out, flags := new(logBook), slog.Default(), log.Writer(), log.Flags()
	slog.SetDefault(slog.New(slog.NewTextHandler(book, nil)))
	t.Cleanup(func() { slog.SetDefault(old); log.SetOutput(out); log.SetFlags(flags) })
	return book
}

// bubble runs a test in virtual time.
func bubble(t *testing.T, test func(*testing.T)) { t.Helper(); synctest.Test(t, test) }

// A task is a job that says what to do.
type task struct {
	tenant, key string
	size        int
	run         func(context.Context) error // nil succeeds at once
}

func byTenant(j task) string { return j.tenant }
func byKey(j task) string    { return j.key }
func bySize(j task) int      { return j.size }

type (
	config = dispatch.Config[task]
	limits = []dispatch.Limit[task]
)

// open returns a queue on a new pool. When the test ends, both are stopped.
func open(t *testing.T, workers int, cfg config) (*dispatch.Queue[task], *workpool.Pool) {
	return openOn(t, workpool.Config{MaxWorkers: workers}, cfg)
}

func openOn(t *testing.T, poolCfg workpool.Config, cfg config) (*dispatch.Queue[task], *workpool.Pool) {
	cfg.Run = func(ctx context.Context, j task) error {
		if j.run == nil {
			return nil
		}
		return j.run(ctx)
	}
	if cfg.OnDone == nil {
		cfg.OnDone = func(task, error) {}
	}
	if poolCfg.OnDrop == nil {
		poolCfg.OnDrop = func(context.Context, error) {}
	}
	pool := must(workpool.New(poolCfg))
	q := must(dispatch.New(pool, cfg))
	t.Cleanup(func() {
		_ = q.Shutdown(t.Context()) // which has ended
		q.Close()
		pool.Close()
	})
	return q, pool
}

// hang runs until its queue is stopped.
func hang(ctx context.Context) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

// fill adds j until the queue refuses it, and returns how many it took.
func fill(q *dispatch.Queue[task], j task) (n int) {
	for q.TryAdd(j) == nil {
		n++
	}
	return n
}
