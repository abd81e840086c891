package workpool

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/basin/basin/workpool/internal/sched"
)

// A reporter tells the user what goes wrong in a tree of pools: through the callbacks
// of its Config, or else in the log.
type reporter struct {
	onPanic func(context.Context, *PanicError)
	onDrop  func(context.Context, error)
	onStuck func(Stuck)

	stuckAfter time.Duration
	drops      dropLog
}

// A loser is a task that wants to hear, with no slot or lock held, that it was
// dropped or panicked. lost comes after OnDrop or OnPanic, and before Finish.
type loser interface{ lost(err error) }

func (*reporter) Panic(value any) error {
	if value == nil {
		value = errGoexit
	}
	return &PanicError{Value: value, Stack: debug.Stack()}
}

// Note logs each run of detached tasks that one pool has dropped, if there is no OnDrop.
func (r *reporter) Note(losses []sched.Loss) bool {
	if r.onDrop != nil {
		return len(losses) > 0
	}
	n := 0
	for i := range losses {
		l := &losses[i]
		if !l.Panicked && l.Detached() {
			n++
		}
		if n > 0 && (i+1 == len(losses) || losses[i+1].Pool != l.Pool) {
			r.drops.add(l.Pool.Path, l.Err, n)
			n = 0
		}
	}
	return slices.ContainsFunc(losses, func(l sched.Loss) bool {
		_, ok := l.Task.(loser)
		return ok || l.Panicked
	})
}

func (r *reporter) Report(l *sched.Loss) {
	path, ctx := l.Pool.Path, context.WithoutCancel(l.Values())
	call := func(name string, f func()) { shield(name, path, func() { l.CallBack(f) }) }
	switch {
	case l.Panicked:
		call("OnPanic", func() { r.panicked(ctx, path, l.Err) })
	case r.onDrop == nil:
	case l.Cancelled():
		call("OnDrop", func() { r.onDrop(ctx, fmt.Errorf("%w: %w", ErrDropped, l.Err)) })
	default:
		call("OnDrop", func() { r.onDrop(ctx, l.Err) })
	}
	if t, ok := l.Task.(loser); ok {
		call("a callback", func() { t.lost(l.Err) })
	}
}

func (r *reporter) panicked(ctx context.Context, path string, err error) {
	var p *PanicError
	if errors.As(err, &p); r.onPanic != nil {
		r.onPanic(ctx, p)
		return
	}
	slog.ErrorContext(ctx, "workpool: task panicked", "pool", path, "panic", p.Value, "stack", string(p.Stack))
}

func (r *reporter) Stuck(found sched.Stuck) {
	s := newStuck(found)
	shield("OnStuck", s.Pool, func() {
		if r.onStuck != nil {
			r.onStuck(s)
			return
		}
		slog.Warn("workpool: stuck", "pool", s.Pool, "stalled", s.Stalled, "report", s.String())
	})
}

// shield calls f, a callback of the pool at path, and waits for it. It does so on another
// goroutine, which is the only guard against Goexit.
func shield(name, path string, f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if v := recover(); v != nil {
				slog.Error("workpool: "+name+" panicked", "pool", path, "panic", v, "stack", string(debug.Stack()))
			}
		}()
		f()
	}()
	<-done
}
