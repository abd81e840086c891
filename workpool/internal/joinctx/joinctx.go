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
	"sync"
	"sync/atomic"
	"time"
	"weak"
)

// A Context ends when its parent or its Source does. It has no values. It must
// not be copied after its first use.
type Context struct {
	Parent context.Context // context.Background if there is none
	Source *Source         // may be nil

	once   sync.Once
	joined atomic.Bool     // shared is set
	shared context.Context // see signal
}

// signal returns a standard context that ends when c does.
func (c *Context) signal() context.Context {
	if c.Source == nil {
		return c.Parent
	}
	c.once.Do(func() {
		c.shared = c.Source.join(c.Parent)
		c.joined.Store(true)
	})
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
	sourceEnded := c.Source != nil && c.Source.Cancelled()
	if !sourceEnded && !c.joined.Load() && c.Parent.Err() == nil {
		return nil
	}
	signal := c.signal()
	if sourceEnded {
		c.Source.Cancel(nil) // its own parent may have ended, and not yet been passed on
		<-signal.Done()      // at worst, a timer is due
	}
	return signal.Err()
}

// Value answers only for CancelKey.
func (c *Context) Value(key any) any {
	if key == CancelKey {
		return c.signal().Value(key)
	}
	return nil
}

// CancelKey is the key by which package context finds the nearest cancellable
// ancestor, to read its cause or to attach a child without a goroutine.
var CancelKey = KeyOf(func(ctx context.Context) { _ = context.Cause(ctx) })

// KeyOf returns the key that use looks up in a context that has ended.
func KeyOf(use func(context.Context)) any {
	p := &probe{Context: context.Background()}
	use(p)
	return p.key
}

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
	adopts bool // it has no parent that can end; see orphans

	mu      sync.Mutex
	links   linkTable
	retired bool
}

// A link stands between a parent and the child that its Contexts share. The
// parent keeps the child alive, and the child the link, until the parent is
// cancelled or collected.
type link struct {
	context.Context // the parent
	child           context.Context
	cancel          context.CancelCauseFunc
	next            *link // in orphans
}

// NewSource returns a Source that ends with parent. When that happens, the
// caller must call Cancel.
func NewSource(parent context.Context) *Source {
	s := &Source{adopts: parent.Done() == nil}
	s.ctx, s.cancel = context.WithCancelCause(parent)
	return s
}

// Context returns a context that ends with the Source.
func (s *Source) Context() context.Context { return s.ctx }

// Cancel ends the Source's contexts, present and future. Only the first cause
// counts.
func (s *Source) Cancel(cause error) {
	s.cancel(cause)
	if deadline, ok := s.ctx.Deadline(); ok && s.ctx.Err() == context.DeadlineExceeded && time.Until(deadline) <= 0 {
		return // each link has the same deadline, and so will have the same error
	}
	// The links stay in the table until they have ended, so that a second
	// caller does not return before they have.
	s.mu.Lock()
	links := s.links.live()
	s.mu.Unlock()
	for _, l := range links {
		l.cancel(context.Cause(s.ctx))
	}
	s.mu.Lock()
	s.links = linkTable{}
	s.mu.Unlock()
}

// Cancelled reports whether the Source has ended.
func (s *Source) Cancelled() bool { return s.ctx.Err() != nil }

// orphans holds the links of retired Sources. A link cannot be taken from its
// parent while anybody may hold its Done channel, so without this each Source
// would leave one behind on a long-lived parent. The next Source adopts it, and
// if that one is cancelled, so are the link's earlier Contexts.
var orphans struct {
	sync.Mutex
	links linkTable
}

// Retire promises that s, which must have no deadline, will never be cancelled.
func (s *Source) Retire() {
	s.mu.Lock()
	links := s.links.live()
	s.links, s.retired = linkTable{}, true
	s.mu.Unlock()
	for done, l := range links {
		if l.child.Err() == nil {
			orphans.Lock()
			l.next = orphans.links.get(done)
			orphans.links.put(done, l)
			orphans.Unlock()
		}
	}
}

// adopt returns an orphan of the parent that owns done, or nil.
func adopt(done <-chan struct{}) *link {
	orphans.Lock()
	defer orphans.Unlock()
	l := orphans.links.get(done)
	if l == nil {
		return nil
	}
	delete(orphans.links.byDone, done)
	if l.next != nil {
		orphans.links.put(done, l.next)
		l.next = nil
	}
	return l
}

// join returns a context that ends when parent or s does.
func (s *Source) join(parent context.Context) context.Context {
	done := parent.Done()
	if done == nil || done == s.ctx.Done() {
		return s.ctx
	}
	if parent.Err() != nil {
		return parent
	}
	if child := s.intern(parent, done, nil); child != nil {
		return child
	}
	l := s.newLink(parent, done) // may run the user's code: not under mu
	child := s.intern(parent, done, l)
	if child != l.child {
		l.cancel(nil)
	}
	return child
}

func (s *Source) newLink(parent context.Context, done <-chan struct{}) *link {
	// Attach to the owner of the channel, so as not to keep alive the values
	// that this one caller has added.
	if owner, ok := parent.Value(CancelKey).(context.Context); ok && owner.Done() == done {
		parent = owner
	}
	l := &link{Context: parent}
	l.child, l.cancel = context.WithCancelCause(l)
	if deadline, ok := s.ctx.Deadline(); ok {
		// Only a deadline of its own can give the child DeadlineExceeded.
		child, stop := context.WithDeadline(l.child, deadline)
		cancel := l.cancel
		l.child, l.cancel = child, func(cause error) { cancel(cause); stop() }
	}
	return l
}

// intern returns the shared child of parent, which owns done. If there is none
// it takes l's, or returns nil if l is nil.
func (s *Source) intern(parent context.Context, done <-chan struct{}, l *link) context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch known := s.links.get(done); {
	case s.Cancelled():
		return s.ctx
	case s.retired:
		return parent
	case known != nil:
		return known.child
	case l == nil && s.adopts:
		l = adopt(done)
	}
	if l == nil {
		return nil
	}
	s.links.put(done, l)
	return l.child
}

// A linkTable finds links by their parents' Done channels, and keeps no link
// alive. That of orphans must not even ask a link for its error, because the
// link may belong to another synctest bubble.
type linkTable struct {
	byDone  map[<-chan struct{}]weak.Pointer[link]
	sweepAt int // size at which to remove dead links
}

func (t *linkTable) get(done <-chan struct{}) *link { return t.byDone[done].Value() }

func (t *linkTable) put(done <-chan struct{}, l *link) {
	if len(t.byDone) >= t.sweepAt {
		old := t.byDone
		t.byDone = make(map[<-chan struct{}]weak.Pointer[link])
		for done, w := range old {
			if l := w.Value(); l != nil && (t == &orphans.links || l.child.Err() == nil) {
				t.byDone[done] = w
			}
		}
		t.sweepAt = 2*len(t.byDone) + 32
	}
	t.byDone[done] = weak.Make(l)
}

// live returns the links that have not been collected.
func (t *linkTable) live() map[<-chan struct{}]*link {
	var links map[<-chan struct{}]*link
	for done, w := range t.byDone {
		if l := w.Value(); l != nil {
			if links == nil {
				links = make(map[<-chan struct{}]*link)
			}
			links[done] = l
		}
	}
	return links
}
