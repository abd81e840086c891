package sched

import (
	"container/heap"
	"context"
	"slices"
	"sync/atomic"

	"github.com/basin/basin/internal/base/list"
)

// A Set holds tasks of one pool that are waited for or cancelled together. Call
// Init, and set any exported fields, before its first use.
type Set struct {
	// Ctx, if not nil, is the context of those tasks that have none of their
	// own: it gives their values, and they do not start once it has ended.
	Ctx context.Context
	// OnError, if not nil, gets each error that a task returns, and the reason
	// for each panic, each drop, and each refusal under Obey or Insist. It is
	// called without the lock, and before the task's slot is given up.
	OnError func(error)

	pool   *Pool
	lane   *lane       // nil unless it has a limit
	onEnd  func(error) // see Enlist
	wide   bool        // its tasks may be in other sets too: it is that of a Keys, or a whole pool
	within *Set        // for the set of one key, that of all the keys

	// These seldom change, and keep what workers read, above, from what push writes.
	index  int             // in pool.begun, plus one
	serial uint64          // orders the sets of one depth
	owned  list.Node[*Set] // in owner.sets
	hungry list.Node[*Set] // in pool.starved
	listed list.Node[*Set] // in pool.groups

	n         int               // tasks that have not finished, blocked ones too
	ready     list.List[*entry] // those in need only of a slot, blocked ones too
	running   int               // those that have started
	stalled   int               // those of them that are stalled; see stall.go
	reporting int               // those that are lost, and being reported
	dropped   error             // the argument of Drop
	pushed    uint64            // members ever put on the ring; see members.go

	waits   list.List[*wait]
	nested  bool             // it has had an owner or a lender
	lenders list.List[*wait] // the waits that come from tasks, the backed ones first
	backed  int
	lulls   uint   // how often they have found no loss being reported
	owner   *frame // the task that it is nested in, if any
	known   *frame // a task that has waited for it on its own goroutine
	depth   int    // of nesting, for its tasks

	// Workers use these for each member, so they are away from what push writes.
	tally
	watched atomic.Bool // it may have a wait
}

// Init makes s an empty set of p's tasks.
func (s *Set) Init(p *Pool) { s.pool = p }

// Enlist makes s a group. A draining pool accepts more tasks for a group that
// has work. Unless Drop is called first, onEnd is called, without the lock,
// when the pool has closed or given up.
func (s *Set) Enlist(onEnd func(cause error)) {
	p := s.pool
	p.s.mu.Lock()
	defer p.s.unlock()
	s.onEnd = onEnd
	if p.stop != stopped {
		p.groups.PushBack(&s.listed, s)
	}
}

// ongoing reports whether s, which may be nil, is a group that has work.
func (s *Set) ongoing() bool { return s != nil && s.onEnd != nil && s.n > 0 }

// SetLimit lets at most n of the set's tasks run at once, or any number if n is
// negative. It reports false, and does nothing, if the set has tasks.
func (s *Set) SetLimit(n int) bool {
	s.pool.s.mu.Lock()
	defer s.pool.s.unlock()
	if s.n > 0 {
		return false
	}
	s.lane = nil
	s.ended.Store(0)
	s.last.Store(0)
	if n >= 0 {
		s.lane = &lane{set: s, limit: n, bound: Unlimited}
	}
	return true
}

// Len returns the number of unfinished tasks. Only the condition of a wait,
// which runs under the lock, may call it.
func (s *Set) Len() int { return s.n }

// Drop drops the set's tasks that have not started, and any that come later. It
// returns when they have been reported.
func (s *Set) Drop(reason error) {
	p := s.pool
	plain := loss{pool: p, task: plainFunc(nil), set: s, err: reason}
	p.s.mu.Lock()
	s.dropped = reason
	s.listed.Remove()
	n, more := s.seal()+s.lane.dropBacklog(), s.n > 0
	plain.count(n)
	p.settle()
	p.s.unlock()
	if !more {
		return
	}
	report(append(p.shed(func() (loss, bool) {
		var e *entry
		if s.lane != nil {
			e = firstAccepted(&s.lane.held) // these first, or each would be let through
		}
		if e == nil {
			e = firstAccepted(&s.ready)
		}
		if e == nil {
			return loss{}, false
		}
		return e.evict(reason), true
	}), slices.Repeat([]loss{plain}, n)...)...)
}

// firstAccepted returns the first entry of l that is not blocked, or nil.
func firstAccepted(l *list.List[*entry]) *entry {
	for e := range l.All() {
		if e.submitter == nil {
			return e
		}
	}
	return nil
}

// finish tells t, a task of s, its outcome. also is as in entry.
func (s *Set) finish(t Task, err error, also *Set) {
	s.n--
	t.Finish(err)
	if also == nil {
		return
	}
	// The many callers of one key would make attend slow, so each joins the
	// waits only now.
	if f := t.Call().follower(); f != nil && f.wait != nil {
		also.waits.PushBack(&f.wait.node, f.wait)
		f.wait = nil
	}
}

// underway returns how many tasks of s have started and not ended.
func (s *Set) underway() int {
	if p := s.pool; s == p.whole {
		return p.n.running + p.n.lent
	}
	return s.running
}

// losing reports whether a task of s is being reported lost.
func (s *Set) losing() bool {
	if p := s.pool; s == p.whole {
		return p.n.reporting > 0
	}
	return s.reporting > 0
}

// fail passes err to OnError. s may be nil. It is called without the lock.
func (s *Set) fail(err error) {
	if s != nil && s.OnError != nil {
		s.OnError(err)
	}
}

// nestIn makes s the work of c's task, if that is running.
func (s *Set) nestIn(c *Call) {
	if s.owner = c.frame(); s.owner != nil {
		s.deepen(s.owner.depth + 1)
	}
}

// deepen makes s the work of a task at the depth above.
func (s *Set) deepen(depth int) {
	s.nested = true
	if depth > s.depth {
		s.depth = depth
		if s.index > 0 {
			heap.Fix(&s.pool.begun, s.index-1)
		}
	}
}

// offer notes that e needs only a slot.
func (s *Set) offer(n *list.Node[*entry], e *entry) {
	s.ready.PushBack(n, e)
	s.review()
}

func (s *Set) started(e *entry) {
	s.running++
	e.depth = max(e.depth, s.depth)
	s.review()
}

// review gives s the precedence that it is due. s may be nil.
//
// A set is begun work while a task waits for it, or the task that it is nested
// in lives. Its tasks then go before the rest of the pool's. It is starved
// while a task waits for it and none of its tasks has started, and then goes
// before every pool's.
func (s *Set) review() {
	if s != nil && s.nested {
		s.rank()
	}
}

func (s *Set) rank() {
	p, awaited := s.pool, s.lenders.Len() > 0
	if awaited {
		s.reviewLenders()
	}
	if s == p.whole {
		p.starve(s, awaited && p.hasWork() && s.underway() == 0)
		return
	}
	ready := s.ready.Len() > 0
	owned := s.owner != nil && !s.owner.ended
	if s.owner != nil {
		include(&s.owner.sets, &s.owned, s, ready && owned)
	}
	switch begun := ready && (owned || awaited); {
	case begun && s.index == 0:
		s.serial = s.ready.Front().serial
		heap.Push(&p.begun, s)
		p.shutGate()
	case !begun && s.index > 0:
		heap.Remove(&p.begun, s.index-1)
	}
	p.starve(s, ready && awaited && s.running == 0)
}

// reviewLenders tells the tasks that wait for s how its tasks stand.
func (s *Set) reviewLenders() {
	p, losing := s.pool, s.losing()
	if !losing {
		if s.lulls++; p.s.root.shares == nil && p.s.overdue.Len() == 0 {
			return // only a sub-pool or a slow callback can cost a keeper its slot
		}
	}
	stalls := s.stalls()
	for w := range s.lenders.All() {
		if !losing {
			w.overdue.Remove()
		}
		// A wait that is met may still depend on the set, for the slot that it is owed.
		w.setStalled(stalls && (w.needsWork() || w.backed) || w.met && w.stalled || w.overdue.Linked())
		if losing && !w.backed && !w.timing.Linked() {
			p.s.graced.PushBack(&w.timing, w)
			w.lulls = s.lulls
			w.notify()
		}
	}
}

// A setHeap implements heap.Interface, with the deepest set on top, and of
// those the oldest.
type setHeap []*Set

func (h setHeap) Len() int { return len(h) }

func (h setHeap) Less(i, j int) bool {
	if h[i].depth != h[j].depth {
		return h[i].depth > h[j].depth
	}
	return h[i].serial < h[j].serial
}

func (h setHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i+1, j+1
}

func (h *setHeap) Push(x any) {
	s := x.(*Set)
	*h = append(*h, s)
	s.index = len(*h)
}

func (h *setHeap) Pop() any {
	last := len(*h) - 1
	s := (*h)[last]
	(*h)[last], s.index = nil, 0
	*h = (*h)[:last]
	return s
}
