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
	parent context.Context
	outer  *Scope                   // the one that parent ends with, if any
	values *Scope                   // the outermost Scope with the same values, which are its parent's
	bare   context.Context          // ends with the parent of the outermost Scope
	std    atomic.Pointer[standard] // see signal

	mu      sync.Mutex
	watcher Watcher     // nil once it has ended
	unwatch func() bool // stops bare from ending it, if it is the outermost
	inner   list.List[*Scope]
	node    list.Node[*Scope] // in outer.inner, and guarded by that lock
}

// Init makes s a child of parent. If outer is not nil, parent ends exactly when that does.
func (s *Scope) Init(parent context.Context, outer *Scope, w Watcher) {
	if s.parent, s.outer, s.values, s.watcher = parent, outer, s, w; outer == nil {
		s.bare = Bare(parent)
		return
	}
	if s.bare = outer.bare; parent == context.Context(outer) {
		s.values = outer.values
	}
	outer.mu.Lock()
	late := outer.watcher == nil
	if !late {
		outer.inner.PushBack(&s.node, s)
		outer.watch()
	}
	outer.mu.Unlock()
	if late {
		s.follow()
	}
}

// Watch has the Watcher hear when the parent ends. Until it is called, only an inner
// Scope's does. It does not block, or call a method of the parent.
func (s *Scope) Watch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watch()
}

func (s *Scope) watch() {
	if s.outer == nil && s.unwatch == nil && s.watcher != nil && s.bare.Done() != nil {
		s.unwatch = context.AfterFunc(s.bare, s.follow)
	}
}

// Cancel ends s, unless it has ended. If tell is set, its Watcher hears of that.
func (s *Scope) Cancel(cause error, tell bool) {
	if cause != nil || s.bare.Err() != nil || !s.std.CompareAndSwap(nil, returned) {
		s.signal().cancel(cause)
	}
	s.end(tell)
}

// follow ends s, whose parent has ended.
func (s *Scope) follow() {
	<-s.Done() // the parent may still be passing that on
	s.end(true)
}

// end passes on the end of s, once.
func (s *Scope) end(tell bool) {
	s.mu.Lock()
	w := s.watcher
	if s.watcher = nil; s.unwatch != nil {
		s.unwatch()
	}
	var inner []*Scope
	for in := range s.inner.All() {
		inner = append(inner, in)
	}
	s.mu.Unlock()

	if s.outer != nil {
		s.outer.mu.Lock()
		s.node.Remove()
		s.outer.mu.Unlock()
	}
	for _, in := range inner {
		in.follow()
	}
	if tell && w != nil {
		w.Ended()
	}
}

// signal returns a standard context that ends when s does.
func (s *Scope) signal() *standard {
	if s.std.Load() == nil {
		std := new(standard)
		if std.Context, std.cancel = context.WithCancelCause(s.parent); !s.std.CompareAndSwap(nil, std) {
			std.cancel(nil)
		}
	}
	return s.std.Load()
}

// Deadline implements context.Context.
func (s *Scope) Deadline() (time.Time, bool) { return s.values.parent.Deadline() }

// Done implements context.Context.
func (s *Scope) Done() <-chan struct{} { return s.signal().Done() }

// Err implements context.Context.
func (s *Scope) Err() error {
	if s.std.Load() == nil && s.bare.Err() == nil {
		return nil
	}
	return s.signal().Err()
}

// Value implements context.Context.
func (s *Scope) Value(key any) any {
	if key == CancelKey {
		return s.signal().Value(key)
	}
	return s.values.parent.Value(key)
}

// String keeps package fmt from reading the fields.
func (s *Scope) String() string { return "workpool group context" }
