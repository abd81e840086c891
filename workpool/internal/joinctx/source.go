package joinctx

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
	"weak"
)

// A Source cancels every Context that names it.
type Source struct {
	self link // its child ends with the Source

	mu      sync.Mutex
	links   table[*link]
	retired bool
}

// A link stands between a parent and the child that its Contexts share. The
// parent keeps the child alive, and the child the link, until one is cancelled.
type link struct {
	context.Context // the parent
	child           context.Context
	cancel          context.CancelCauseFunc
	orphans         *orphans // once its Source has retired
}

func (l *link) ended() bool { return l.child.Err() != nil }

// NewSource returns a Source that ends with parent. When that happens, the
// caller must call Cancel.
func NewSource(parent context.Context) *Source {
	s := new(Source)
	s.self.child, s.self.cancel = context.WithCancelCause(parent)
	return s
}

// Context returns a context that ends with the Source.
func (s *Source) Context() context.Context { return s.self.child }

// Cancelled reports whether the Source has ended.
func (s *Source) Cancelled() bool { return s.self.ended() }

// Cancel ends the Source's contexts, present and future. Only the first cause
// counts.
func (s *Source) Cancel(cause error) {
	s.self.cancel(cause)
	ctx := s.Context()
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == context.DeadlineExceeded && time.Until(deadline) <= 0 {
		return // each link has the same deadline, and so will have the same error
	}
	// The links stay in the table until they have ended, so that a second
	// caller does not return before they have.
	s.mu.Lock()
	links := slices.Collect(maps.Values(s.links.byDone))
	s.mu.Unlock()
	for _, l := range links {
		l.cancel(context.Cause(ctx))
	}
	s.mu.Lock()
	s.links = table[*link]{}
	s.mu.Unlock()
}

// join returns a link whose child ends when parent or s does.
func (s *Source) join(parent context.Context) *link {
	done := parent.Done()
	if done == nil || done == s.Context().Done() {
		return &s.self
	}
	if parent.Err() != nil {
		return &link{child: parent}
	}
	if known := s.intern(parent, done, nil); known != nil {
		return known
	}
	l := s.newLink(parent) // may run the user's code: not under mu
	known := s.intern(parent, done, l)
	if known != l {
		l.cancel(nil)
	}
	return known
}

func (s *Source) newLink(parent context.Context) *link {
	l := &link{Context: owner(parent, parent)} // so as not to keep alive the values that one caller has added
	l.child, l.cancel = context.WithCancelCause(l)
	if deadline, ok := s.Context().Deadline(); ok {
		// Only a deadline of its own can give the child DeadlineExceeded.
		child, stop := context.WithDeadline(l.child, deadline)
		cancel := l.cancel
		l.child, l.cancel = child, func(cause error) { cancel(cause); stop() }
	}
	return l
}

// intern returns the link to parent, which owns done. If there is none it takes
// l, which may be nil.
func (s *Source) intern(parent context.Context, done <-chan struct{}, l *link) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch known := s.links.byDone[done]; {
	case s.Cancelled():
		return &s.self
	case s.retired:
		return &link{child: parent}
	case known != nil:
		return known
	case l != nil:
		s.links.put(done, l, (*link).ended)
	}
	return l
}

// maxOrphans is how many retired Sources may leave a link on one parent.
//
// Nothing can tell whether a link's Done channel is still in use, so the link must
// outlive its Source. But a program that makes pool after pool under one context
// must not grow without end. So past this many, the oldest link is cancelled.
const maxOrphans = 256

// orphans are the links that retired Sources have left on one parent, oldest first.
type orphans struct{ links []*link }

// orphanage finds them, and keeps none alive. It never cancels one whose parent
// is out of reach, so no goroutine is woken through a weak pointer alone.
var orphanage struct {
	sync.Mutex
	table[weak.Pointer[orphans]]
}

// Retire promises that s, which must have no deadline, will never be cancelled. cause
// is for any orphan that has to make way.
func (s *Source) Retire(cause error) {
	s.mu.Lock()
	links := s.links.byDone
	s.links, s.retired = table[*link]{}, true
	s.mu.Unlock()
	for done, l := range links {
		if l.ended() {
			continue
		}
		if oldest := l.orphan(done); oldest != nil {
			oldest.cancel(cause)
		}
	}
}

// orphan adds l to the orphans of its parent, and returns one that no longer fits, or nil.
func (l *link) orphan(done <-chan struct{}) (oldest *link) {
	orphanage.Lock()
	defer orphanage.Unlock()
	o := orphanage.byDone[done].Value()
	if o == nil {
		o = new(orphans)
		orphanage.put(done, weak.Make(o), func(w weak.Pointer[orphans]) bool { return w.Value() == nil })
	}
	if len(o.links) == maxOrphans {
		oldest = o.links[0]
		o.links = slices.Delete(o.links, 0, 1)
	}
	l.orphans, o.links = o, append(o.links, l)
	return oldest
}

// A table finds values by the Done channels of contexts.
type table[V any] struct {
	byDone  map[<-chan struct{}]V
	sweepAt int // the size at which to remove those that are dead
}

func (t *table[V]) put(done <-chan struct{}, v V, dead func(V) bool) {
	if len(t.byDone) >= t.sweepAt {
		old := t.byDone
		t.byDone = make(map[<-chan struct{}]V)
		for done, v := range old {
			if !dead(v) {
				t.byDone[done] = v
			}
		}
		t.sweepAt = 2*len(t.byDone) + 32
	}
	t.byDone[done] = v
}
