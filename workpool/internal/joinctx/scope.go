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
	outer  *Scope // the one that parent ends with, if any
	values *Scope // the outermost Scope with the same values, which are its parent's
	root   *root
	std    atomic.Pointer[standard] // see signal

	mu      sync.Mutex
	watcher Watcher // nil once it has ended
	inner   list.List[*Scope]
	node    list.Node[*Scope] // in outer.inner, and guarded by that lock
}

// A root is what a Scope has from the outermost.
type root struct {
	context.Context             // ends with its parent
	unwatch         func() bool // stops that from ending it; guarded by its lock
}

// Init makes s a child of parent. If outer is not nil, parent ends exactly when that does.
func (s *Scope) Init(parent context.Context, outer *Scope, w Watcher) {
	if s.parent, s.outer, s.values, s.watcher = parent, outer, s, w; outer == nil {
		s.root = &root{Context: Bare(parent)}
		return
	}
	if s.root = outer.root; parent == context.Context(outer) {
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
	if s.outer == nil && s.root.unwatch == nil && s.watcher != nil && s.root.Done() != nil {
		s.root.unwatch = context.AfterFunc(s.root.Context, s.follow)
	}
}

// Cancel ends s, unless it has ended. If tell is set, its Watcher hears of that.
func (s *Scope) Cancel(cause error, tell bool) {
	if cause != nil || s.root.Err() != nil || !s.std.CompareAndSwap(nil, returned) {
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
	if s.watcher = nil; s.outer == nil && s.root.unwatch != nil {
		s.root.unwatch()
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
	if s.std.Load() == nil && s.root.Err() == nil {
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
