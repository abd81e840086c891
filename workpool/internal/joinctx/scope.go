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
	values *Scope // the outermost Scope with the same values, which are its parent's
	family *family
	std    atomic.Pointer[standard] // see signal

	// Guarded by family.mu.
	watcher Watcher // nil once it has ended
	inner   list.List[*Scope]
	node    list.Node[*Scope] // in the inner of the Scope that parent ends with
}

// A family is a Scope and all those within it.
type family struct {
	top  *Scope
	root context.Context // ends with the parent of top

	mu      sync.Mutex
	unwatch func() bool // stops root from ending top
}

// Init makes s a child of parent. If outer is not nil, parent ends exactly when that does.
func (s *Scope) Init(parent context.Context, outer *Scope, w Watcher) {
	if s.parent, s.values, s.watcher = parent, s, w; outer == nil {
		s.family = &family{top: s, root: Bare(parent)}
		return
	}
	if parent == context.Context(outer) {
		s.values = outer.values
	}
	f := outer.family
	s.family = f
	f.mu.Lock()
	late := outer.watcher == nil
	if !late {
		outer.inner.PushBack(&s.node, s)
		f.watch()
	}
	f.mu.Unlock()
	if late {
		s.follow()
	}
}

// Watch has the Watcher hear when the parent ends. Until it is called, only an inner
// Scope's does. It does not block, or call a method of the parent.
func (s *Scope) Watch() {
	s.family.mu.Lock()
	defer s.family.mu.Unlock()
	s.family.watch()
}

func (f *family) watch() {
	if f.unwatch == nil && f.top.watcher != nil && f.root.Done() != nil {
		f.unwatch = context.AfterFunc(f.root, f.top.follow)
	}
}

// Cancel ends s, unless it has ended. If tell is set, its Watcher hears of that.
func (s *Scope) Cancel(cause error, tell bool) {
	if cause != nil || s.family.root.Err() != nil || !s.std.CompareAndSwap(nil, returned) {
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
	f := s.family
	f.mu.Lock()
	w := s.watcher
	s.watcher = nil
	s.node.Remove()
	if s == f.top && f.unwatch != nil {
		f.unwatch()
	}
	var inner []*Scope
	for in := range s.inner.All() {
		inner = append(inner, in)
	}
	f.mu.Unlock()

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
	if s.std.Load() == nil && s.family.root.Err() == nil {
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
