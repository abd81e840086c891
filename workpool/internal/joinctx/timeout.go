package joinctx

import (
	"context"
	"sync/atomic"
	"time"
)

// A Timeout is what context.WithTimeout makes, but has no timer until somebody
// asks for its Done channel.
type Timeout struct {
	parent   context.Context
	deadline time.Time                // its own, or the parent's if that is earlier
	slack    time.Duration            // how much earlier
	std      atomic.Pointer[standard] // see signal
}

// These stand behind the contexts that ended with nobody looking.
var (
	returned = over(context.WithCancel(context.Background()))
	expired  = over(context.WithDeadline(context.Background(), time.Time{}))
)

func over(ctx context.Context, cancel context.CancelFunc) *standard {
	cancel()
	return &standard{ctx, func(error) {}}
}

// Init makes t a child of parent that ends at the deadline.
func (t *Timeout) Init(parent context.Context, deadline time.Time) {
	t.parent, t.deadline = parent, deadline
	if earlier, ok := parent.Deadline(); ok && earlier.Before(t.deadline) {
		t.deadline, t.slack = earlier, t.deadline.Sub(earlier) // so that a nest of them is not walked each time
	}
}

// Cancel ends t, and returns how much of its own time was left.
func (t *Timeout) Cancel() time.Duration {
	left := time.Until(t.deadline)
	if left <= 0 || t.parent.Err() != nil || !t.std.CompareAndSwap(nil, returned) {
		t.signal().cancel(nil)
	}
	return left + t.slack
}

// signal returns a standard context that ends when t does. If both its time and its
// parent have ended unobserved, it takes the time to have been first.
func (t *Timeout) signal() *standard {
	if t.std.Load() != nil {
		return t.std.Load()
	}
	std := new(standard)
	switch {
	case t.slack > 0:
		std.Context, std.cancel = context.WithCancelCause(t.parent)
	case time.Until(t.deadline) <= 0:
		std = expired
	default:
		ctx, cancel := context.WithDeadline(t.parent, t.deadline)
		std.Context, std.cancel = ctx, func(error) { cancel() }
	}
	if !t.std.CompareAndSwap(nil, std) {
		std.cancel(nil)
	}
	return t.std.Load()
}

// Deadline implements context.Context.
func (t *Timeout) Deadline() (time.Time, bool) { return t.deadline, true }

// Done implements context.Context.
func (t *Timeout) Done() <-chan struct{} { return t.signal().Done() }

// Err implements context.Context.
func (t *Timeout) Err() error {
	if t.std.Load() == nil && time.Until(t.deadline) > 0 && t.parent.Err() == nil {
		return nil
	}
	return t.signal().Err()
}

// Value implements context.Context.
func (t *Timeout) Value(key any) any {
	if key == CancelKey {
		return t.signal().Value(key)
	}
	return t.parent.Value(key)
}

// Parent returns what t was made with.
func (t *Timeout) Parent() context.Context { return t.parent }

// String keeps package fmt from reading the fields.
func (t *Timeout) String() string { return "workpool task context with a timeout" }
