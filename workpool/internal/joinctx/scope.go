package joinctx

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A standard is a context of the standard library's, with its cancel function.
type standard struct {
	context.Context
	cancel context.CancelCauseFunc
}

// A Watcher hears that a Scope has ended. Ended must not block.
type Watcher interface{ Ended() }

// A Scope is what context.WithCancelCause and context.AfterFunc make together.
// One within another costs no allocation, no channel and no map.
type Scope struct {
	parent  context.Context
	values  context.Context // parent, less any Scopes, which have no values
	outer   *Scope          // the one that parent ends with, if any
	root    context.Context // ends with the parent of the outermost
	watcher Watcher
	unwatch func() bool // stops root from ending an outermost Scope

	ended atomic.Bool
	std   atomic.Pointer[standard] // see signal

	mu    sync.Mutex // taken before that of outer, if both are
	cause error      // set if it ended before its parent
	inner list.List[*Scope]
	node  list.Node[*Scope] // in outer.inner, and guarded by that lock
}

// Init makes s a child of parent. If outer is not nil, parent ends exactly when that does.
func (s *Scope) Init(parent context.Context, outer *Scope, w Watcher) {
	s.parent, s.outer, s.root, s.watcher = parent, outer, parent, w
	if s.values = parent; outer != nil && parent == context.Context(outer) {
		s.values = outer.values
	}
	switch {
	case outer != nil:
		s.root = outer.root
		outer.mu.Lock()
		late := outer.ended.Load()
		if !late {
			outer.inner.PushBack(&s.node, s)
		}
		outer.mu.Unlock()
		if late {
			s.end(nil, true)
		}
	case parent.Done() != nil:
		s.root = owner(parent)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unwatch = context.AfterFunc(parent, func() { s.end(nil, true) })
	}
}

// Cancel ends s, unless it has ended. If tell is set, its Watcher hears of that.
func (s *Scope) Cancel(cause error, tell bool) {
	if cause == nil {
		cause = context.Canceled
	}
	if s.root.Err() != nil {
		cause = nil
	}
	s.end(cause, tell)
}

// end ends s for a cause, or if that is nil because its parent has ended.
func (s *Scope) end(cause error, tell bool) {
	s.mu.Lock()
	if s.ended.Load() {
		s.mu.Unlock()
		return
	}
	s.cause = cause
	if std := s.std.Load(); std != nil && cause != nil {
		std.cancel(cause)
	}
	s.ended.Store(true)
	var inner []*Scope
	for in := range s.inner.All() {
		in.node.Remove()
		inner = append(inner, in)
	}
	unwatch := s.unwatch
	s.mu.Unlock()

	if unwatch != nil {
		unwatch()
	} else if s.outer != nil {
		s.outer.mu.Lock()
		s.node.Remove()
		s.outer.mu.Unlock()
	}
	for _, in := range inner {
		in.end(nil, true)
	}
	if tell {
		s.watcher.Ended()
	}
}

// signal returns a standard context that ends when s does.
func (s *Scope) signal() context.Context {
	if std := s.std.Load(); std != nil {
		return std.Context
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.std.Load() == nil {
		std := new(standard)
		if s.cause == nil {
			std.Context, std.cancel = context.WithCancelCause(s.parent)
		} else {
			std.Context, std.cancel = context.WithCancelCause(context.Background())
			std.cancel(s.cause)
		}
		s.std.Store(std)
	}
	return s.std.Load().Context
}

// Deadline implements context.Context.
func (s *Scope) Deadline() (time.Time, bool) { return s.values.Deadline() }

// Done implements context.Context.
func (s *Scope) Done() <-chan struct{} { return s.signal().Done() }

// Err implements context.Context.
func (s *Scope) Err() error {
	if s.std.Load() == nil && !s.ended.Load() && s.root.Err() == nil {
		return nil
	}
	std := s.signal()
	if s.ended.Load() && std.Err() == nil {
		<-std.Done() // its parent has ended, and is passing that on
	}
	return std.Err()
}

// Value implements context.Context.
func (s *Scope) Value(key any) any {
	if key == CancelKey {
		return s.signal().Value(key)
	}
	return s.values.Value(key)
}

// String keeps package fmt from reading the fields.
func (s *Scope) String() string { return "workpool group context" }
