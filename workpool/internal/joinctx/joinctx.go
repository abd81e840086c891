// Package joinctx provides contexts that either of two parents can cancel,
// and that need no cancel call of their own to be freed.
//
// A task's context must follow its caller's, must end when its pool gives up,
// and must stay usable after the task returns. A child made for each task by
// context.WithCancel could never be released, and would pile up in a
// long-lived caller. Here all contexts with the same two parents share one
// child, which is made only if somebody asks for a Done channel.
package joinctx

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"
	"weak"
)

// A Context has the values of one context, and ends when its parent or its
// Source does. It must not be copied after its first use.
type Context struct {
	Values context.Context
	Parent context.Context // context.Background if there is none
	Source *Source         // may be nil

	once   sync.Once
	shared context.Context // see signal
}

// signal returns a standard context that ends when c does.
func (c *Context) signal() context.Context {
	if c.Source == nil {
		return c.Parent
	}
	c.once.Do(func() { c.shared = c.Source.join(c.Parent) })
	return c.shared
}

// Deadline returns the earlier of the parent's deadline and the Source's.
func (c *Context) Deadline() (time.Time, bool) {
	deadline, ok := c.Parent.Deadline()
	if c.Source != nil {
		if other, has := c.Source.ctx.Deadline(); has && (!ok || other.Before(deadline)) {
			return other, true
		}
	}
	return deadline, ok
}

// Done returns a channel that is closed when c ends.
func (c *Context) Done() <-chan struct{} { return c.signal().Done() }

// Err returns nil until c ends, and then the error of whichever ended it.
func (c *Context) Err() error {
	if c.Source == nil || !c.Source.Cancelled() {
		if c.Parent.Err() == nil {
			return nil
		}
		return c.signal().Err()
	}
	signal, source := c.signal(), c.Source.ctx
	c.Source.Cancel(nil) // its own parent may have ended, and not yet been passed on
	err := signal.Err()
	if err != nil && errors.Is(context.Cause(signal), context.Cause(source)) {
		return source.Err() // which may be DeadlineExceeded, as a link's cannot be
	}
	return err
}

// Value looks key up in c.Values.
func (c *Context) Value(key any) any {
	if key == cancelKey {
		return c.signal().Value(key)
	}
	return c.Values.Value(key)
}

// cancelKey is the key by which package context finds the nearest cancellable
// ancestor, to read its cause or to attach a child without a goroutine.
var cancelKey = func() any {
	p := &probe{Context: context.Background()}
	_ = context.Cause(p)
	return p.key
}()

// A probe is a cancelled context that notes the key it is asked for.
type probe struct {
	context.Context
	key any
}

func (p *probe) Err() error { return context.Canceled }

func (p *probe) Value(key any) any {
	p.key = key
	return nil
}

// A Source cancels every Context that names it.
type Source struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	links   map[<-chan struct{}]weak.Pointer[link] // by the parent's Done channel
	sweepAt int                                    // size at which to remove dead links
}

// A link stands between a parent and the child that its Contexts share. The
// parent keeps the child alive, and the child the link, until the parent is
// cancelled or collected.
type link struct {
	context.Context // the parent
	child           context.Context
	cancel          context.CancelCauseFunc
}

// NewSource returns a Source that ends with parent. When that happens, the
// caller must call Cancel.
func NewSource(parent context.Context) *Source {
	s := new(Source)
	s.ctx, s.cancel = context.WithCancelCause(parent)
	return s
}

// Cancel ends the Source's contexts, present and future. Only the first cause
// counts.
func (s *Source) Cancel(cause error) {
	s.cancel(cause)
	s.mu.Lock()
	links := s.links
	s.links = nil
	s.mu.Unlock()
	for _, w := range links {
		if l := w.Value(); l != nil {
			l.cancel(context.Cause(s.ctx))
		}
	}
}

// Cancelled reports whether the Source has ended.
func (s *Source) Cancelled() bool { return s.ctx.Err() != nil }

// join returns a context that ends when parent or s does.
func (s *Source) join(parent context.Context) context.Context {
	done := parent.Done()
	if done == nil || done == s.ctx.Done() {
		return s.ctx
	}
	if parent.Err() != nil {
		return parent
	}
	if child := s.intern(done, nil); child != nil {
		return child
	}
	// Attach to the owner of the channel, so as not to keep alive the values
	// that this one caller has added.
	if owner, ok := parent.Value(cancelKey).(context.Context); ok && owner.Done() == done {
		parent = owner
	}
	l := &link{Context: parent}
	l.child, l.cancel = context.WithCancelCause(l) // may run the user's code: not under mu
	child := s.intern(done, l)
	if child != l.child {
		l.cancel(nil)
	}
	return child
}

// intern returns the shared child of the parent that owns done. If there is
// none it adopts l's, or returns nil if l is nil.
func (s *Source) intern(done <-chan struct{}, l *link) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Cancelled() {
		return s.ctx
	}
	if known := s.links[done].Value(); known != nil {
		return known.child
	}
	if l == nil {
		return nil
	}
	if len(s.links) >= s.sweepAt {
		s.links = maps.Collect(s.liveLinks)
		s.sweepAt = 2*len(s.links) + 32
	}
	s.links[done] = weak.Make(l)
	return l.child
}

// liveLinks yields the links whose parent may still be cancelled.
func (s *Source) liveLinks(yield func(<-chan struct{}, weak.Pointer[link]) bool) {
	for done, w := range s.links {
		if l := w.Value(); l != nil && l.child.Err() == nil && !yield(done, w) {
			return
		}
	}
}
