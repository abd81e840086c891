package sched

import (
	"cmp"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/joinctx"
	"github.com/basin/basin/workpool/internal/nest"
)

// A Set holds tasks of one pool that are waited for or cancelled together. Call
// Init before its first use.
type Set struct {
	pool     *Pool
	outer    *Set           // if not nil, it has these tasks too, and counts them
	listener Listener       // nil unless it is a group
	scope    *joinctx.Scope // the listener's
	key      Key            // nil unless it is that of one key
	keyed    bool           // it is the outer set of keys
	loose    bool           // it only queues tasks, which belong to no set
	watched  bool           // the end of its scope will drop it
	last     bool           // it is to be retired once it is empty
	helpers  int32          // tasks that wait for it in help

	n       int   // tasks that have not finished, or are being submitted
	dropped error // the argument of Drop
	waits   list.List[*wait]
	cond    func() bool // ends them; if nil, they end when n is 0

	lane

	handle *Handle         // nil unless it may be reused and leased
	owner  frameRef        // the task that it is nested in, if any
	depth  int             // of nesting, for its tasks; 0 until a task makes it or waits for it
	listed list.Node[*Set] // in pool.groups
	nest   nest.Set

	unwatched list.Node[watcher] // in scheduler.unwatched
}

// Init makes s an empty set of p's tasks.
func (s *Set) Init(p *Pool) {
	s.pool, s.limit, s.bound, s.depth = p, Unlimited, Unlimited, 0
	s.nest.Init(&p.slots, (*setQueue)(s))
}

// NewInner returns a set for some tasks of s, which can be waited for by themselves.
// Submissions to such sets must not overlap.
func (s *Set) NewInner() *Set {
	inner := &Set{outer: s}
	inner.Init(s.pool)
	return inner
}

func (p *Pool) newLoose() *Set {
	s := &Set{loose: true}
	s.Init(p)
	return s
}

// node, nesting and context allow s to be nil.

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

func (s *Set) context() *joinctx.Scope {
	if s == nil {
		return nil
	}
	return s.scope
}

// A setQueue is a Set as package nest sees it.
type setQueue Set

func (q *setQueue) Next() (nest.Place, bool) {
	if s := (*Set)(q); s.wantsSlot() {
		set, inner := s.source().sets()
		return nest.Place{Limit: &s.pool.slots, Sets: [3]*nest.Set{set.node(), inner.node()}}, true
	}
	return nest.Place{}, false
}

func (q *setQueue) StartNext() {
	q.pool.launch((*Set)(q).take())
	q.pool.update()
}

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

// Len returns the number of unfinished tasks. Only the condition of a wait,
// which runs under the lock, may call it.
func (s *Set) Len() int { return s.n }

// Drop drops the set's tasks that have not started, and any that come later. It
// returns when they have been reported.
func (s *Set) Drop(reason error) {
	s.pool.s.lose(nil, s.pool.shed(func() (Loss, bool) {
		s.dropped = reason
		s.listed.Remove()
		from := cmp.Or(s.inner.Front(), s) // only the last inner set can have just a blocked task
		if from.cells.Len() == 0 {
			s.vacate()
			return Loss{}, false
		}
		return from.evict(from.cells.Front(), reason), true
	})...)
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
		s.owner, s.depth = f.ref(), f.depth+1
	}
}

// begun reports whether a task waits for s, or the task that s is nested in lives.
func (s *Set) begun() bool {
	return s.depth > 0 && (s.owner.live() != nil || s.helpers > 0 || s.nest.Awaited())
}
