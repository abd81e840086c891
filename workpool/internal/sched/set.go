package sched

import (
	"slices"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/nest"
)

// A Set holds tasks of one pool that are waited for or cancelled together. Call
// Init before its first use.
type Set struct {
	pool     *Pool
	lane     *lane    // nil unless it has a limit
	listener Listener // nil unless it is a group
	keyed    bool     // it is that of a Keys
	last     bool     // it is to be retired once it is empty
	nested   bool     // a task has made it or waited for it

	// These seldom change, and keep what workers read, above, from what push writes.
	handle *Handle         // nil unless it may be reused
	owner  frameRef        // the task that it is nested in, if any
	depth  int             // of nesting, for its tasks
	index  int             // in pool.begun, plus one
	serial uint64          // orders the sets of one depth
	owned  list.Node[*Set] // in owner.sets
	listed list.Node[*Set] // in pool.groups

	n       int               // tasks that have not finished, blocked ones too
	ready   list.List[*entry] // those in need only of a slot, blocked ones too
	dropped error             // the argument of Drop
	pushed  uint64            // members ever put on the ring; see members.go
	waits   list.List[*wait]
	nest    nest.Set

	tally // workers write this for each member, so it is away from what push writes
}

// Init makes s an empty set of p's tasks.
func (s *Set) Init(p *Pool) {
	s.pool = p
	s.nest.Init(&p.slots, (*setQueue)(s))
}

// node and nesting allow s to be nil.

func (s *Set) node() *nest.Set {
	if s == nil {
		return nil
	}
	return &s.nest
}

func (s *Set) nesting() int {
	if s == nil {
		return 0
	}
	return s.depth
}

// A setQueue is a Set as package nest sees it.
type setQueue Set

func (s *setQueue) Next() (nest.Place, bool) {
	if e := s.pool.first(&s.ready); e != nil {
		return s.pool.place(e.set, e.also, nil), true
	}
	return nest.Place{}, false
}

func (s *setQueue) StartNext() {
	p := s.pool
	(*Set)(s).startNext()
	p.update()
}

func (s *Set) startNext() { s.pool.launch(s.pool.start(s.pool.first(&s.ready))) }

// A poolQueue is to Pool.all what a setQueue is to other sets.
type poolQueue Pool

func (q *poolQueue) Next() (nest.Place, bool) {
	if p := (*Pool)(q); p.hasWork() {
		return nest.Place{Limit: &p.pick().slots}, true
	}
	return nest.Place{}, false
}

func (q *poolQueue) StartNext() {
	p := (*Pool)(q).pick()
	if j, ok := p.next(); ok {
		p.launch(j)
	}
	p.update()
}

// ongoing reports whether s, which may be nil, is a group that has work.
func (s *Set) ongoing() bool { return s != nil && s.listener != nil && s.n > 0 }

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
	if s.lane != nil {
		s.lane.moveUp()
	}
	p.settle()
	p.s.unlock()
	if !more {
		return
	}
	p.s.lose(nil, append(p.shed(func() (loss, bool) {
		var e *entry
		if s.lane != nil {
			e = firstAccepted(&s.lane.held) // these first, or each would be let through
		}
		if e == nil {
			e = firstAccepted(&s.ready)
		}
		return e.evictIfAny(reason)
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

// finish tells t, a task of s, its outcome. The caller must then attend to s.
func (s *Set) finish(t Task, err error) {
	s.n--
	t.Finish(err)
}

// fail passes err to the listener. s may be nil. It is called without the lock.
func (s *Set) fail(err error) {
	if s != nil && s.listener != nil {
		s.listener.Failed(err)
	}
}

// nestIn makes s the work of the calling task, if there is one.
func (s *Set) nestIn(caller *Call) {
	if f, _ := s.pool.s.caller(goroutine.Current(), caller); f != nil {
		s.owner = f.ref()
		s.deepen(f.depth + 1)
	}
}

// deepen makes s the work of a task at the depth above.
func (s *Set) deepen(depth int) {
	if !s.nested {
		s.nested = true
		s.spill()
	}
	if depth > s.depth {
		s.depth = depth
		if s.index > 0 {
			s.pool.begun.fix(s)
		}
	}
}

// offer notes that e needs only a slot. s may be nil.
func (s *Set) offer(n *list.Node[*entry], e *entry) {
	if s != nil {
		s.ready.PushBack(n, e)
		s.review()
	}
}

// review acts on a change to the tasks or waiters of s, which may be nil.
//
// A set is begun work while a task waits for it, or the task that it is nested
// in lives. Its tasks then go before the rest of the pool's.
func (s *Set) review() {
	if s != nil && s.nested {
		s.rank()
	}
}

func (s *Set) rank() {
	s.nest.Touch()
	if s.ready.Len() == 0 && s.index == 0 || s.ready.Len() > 0 && s.owned.Linked() && s.owner.live() != nil {
		return // it has no task to rank, or has its place already
	}
	p, owner, ready := s.pool, s.owner.live(), s.ready.Len() > 0
	if owned := ready && owner != nil; owned && !s.owned.Linked() {
		owner.sets.PushBack(&s.owned, s)
	} else if !owned {
		s.owned.Remove()
	}
	switch begun := ready && (owner != nil || s.nest.Awaited()); {
	case begun && s.index == 0:
		s.serial = s.ready.Front().serial
		p.begun.push(s)
		p.shutGate()
	case !begun && s.index > 0:
		p.begun.remove(s)
	}
}

// A setHeap has the deepest set on top, and of those the oldest. Package container/heap
// would add a tenth to the cost of a nested task.
type setHeap []*Set

func (s *Set) before(t *Set) bool {
	return s.depth > t.depth || s.depth == t.depth && s.serial < t.serial
}

func (h *setHeap) push(s *Set) {
	*h = append(*h, s)
	s.index = len(*h)
	h.fix(s)
}

func (h *setHeap) remove(s *Set) {
	last := (*list.Spares[Set])(h).Get()
	if last != s {
		last.index = s.index
		h.fix(last)
	}
	s.index = 0
}

// fix moves s from its index to where it belongs.
func (h *setHeap) fix(s *Set) {
	sets, i := *h, s.index
	for ; i > 1 && s.before(sets[i/2-1]); i /= 2 {
		sets[i-1], sets[i/2-1].index = sets[i/2-1], i
	}
	for child := 2 * i; child <= len(sets); i, child = child, 2*child {
		if child < len(sets) && sets[child].before(sets[child-1]) {
			child++
		}
		if !sets[child-1].before(s) {
			break
		}
		sets[i-1], sets[child-1].index = sets[child-1], i
	}
	sets[i-1], s.index = s, i
}
