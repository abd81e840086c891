// Package nest decides who has which slot while tasks wait for one another. It
// carries out the first three rules of nesting, which package sched states. It
// is plain data: it takes no lock, reads no clock and knows no goroutine.
//
// A [Limit] counts the slots of one pool, and limits form a tree. A started
// [Task] has a slot in its own limit and in each one above it. A [Set] is what
// a [Wait] is for. Tasks, waits and sets make a graph, in which a task is above
// whatever it waits for.
//
// Each slot of a waiting task is vacant, or holds one guest: a task below it.
// The wait is then the guest's host, and the guest is not counted against that
// limit. A task may have a different host in each limit. A guest stays until it
// leaves or its host ends, even if a wait between the two gives up first.
//
// Most methods only record what has changed. [Tree.Settle] then finds the guests
// (guest.go, host.go and vacancy.go) and ends any standstill (standstill.go). Most tasks
// end before either could involve them, and are never put in the graph (hidden.go).
package nest

import "github.com/basin/basin/internal/base/list"

// A Tree is what the limits under one root share. The zero value is ready.
type Tree struct {
	hidden list.List[*Task] // oldest first
	bare   int32            // see Task.EnterRoot

	// These are what Settle has yet to look at.
	unsettled bool
	stirred   []*Set    // their tasks may have found hosts
	vacancies []vacancy // they may have found guests
	changed   []*Limit  // their counts or claims have changed
	suspects  []*Set    // they may be part of a standstill

	vacant  int    // the sum of Limit.vacant
	claims  int    // sets in some Limit.claims
	rooms   int    // waits for room
	clock   uint64 // ticks at each step of a search, and at each change that a search must notice
	settled uint64 // when Settle last returned
}

func (t *Tree) tick() uint64 {
	t.clock++
	return t.clock
}

// Unsettled reports whether Settle has anything to do.
func (t *Tree) Unsettled() bool { return t.unsettled }

// Settle starts every awaited task that has a host and lacks no slot, moves
// running ones into vacant slots, and ends any standstill.
func (t *Tree) Settle() {
	for t.unsettled {
		switch {
		case t.hidden.Len() > 0 && t.searching():
			t.reveal()
		case len(t.vacancies) > 0: // first, because bookmarks may hide them until then
			pop(&t.vacancies).fill(t)
		case len(t.stirred) > 0:
			s := pop(&t.stirred)
			if s.stirred = false; t.searching() {
				s.serve()
				s.suspect()
			}
		case len(t.changed) > 0:
			l := pop(&t.changed)
			for l.Free() > 0 && l.claims.Len() > 0 {
				l.claims.Front().serve()
			}
			l.onChange()
			l.Touch() // a new claim may close a circle, and a free slot may change whose turn it is
		case len(t.suspects) > 0:
			pop(&t.suspects).endStandstill()
		default:
			t.unsettled, t.settled = false, t.clock
		}
	}
}

func pop[T any](stack *[]T) (v T) {
	s, last := *stack, len(*stack)-1
	v, s[last], *stack = s[last], v, s[:last]
	return v
}

// A Limit counts the slots of one pool.
type Limit struct {
	// After setting Max or Halted, call Touch.
	Max    int
	Halted bool // nothing may start in it, or below it

	tree     *Tree
	parent   *Limit
	level    int    // 0 for the root
	all      *Set   // every task in it or below it
	onChange func() // see Init

	used   int // slots of tasks that are not guests here
	vacant int // waits of the tasks in all, less their guests here: 0 if no slot is vacant

	// claims has the sets whose next task has a host in another limit, and lacks
	// a slot in this one. They get its free slots, before any other task.
	claims list.List[*Set]
}

// Init puts l under parent, which is nil for the root. all will stand for its
// tasks. Settle calls onChange when the result of Free or Claimed has changed,
// other than by Enter or Leave.
func (l *Limit) Init(t *Tree, parent *Limit, all *Set, onChange func()) {
	l.tree, l.parent, l.all, l.onChange = t, parent, all, onChange
	if parent != nil {
		l.level = parent.level + 1
	}
}

// Free returns how many slots nobody has. It is negative over the limit.
func (l *Limit) Free() int { return l.Max - l.used }

// Claimed reports whether awaited work needs the next free slot of l or of a
// limit above it.
func (l *Limit) Claimed() bool {
	for ; l != nil; l = l.parent {
		if l.claims.Len() > 0 {
			return true
		}
	}
	return false
}

// Touch notes that the queue or the state of l's pool has changed.
func (l *Limit) Touch() {
	if l.tree.searching() {
		l.touch()
	}
}

func (l *Limit) touch() {
	for ; l != nil; l = l.parent {
		if l.claims.Len() > 0 && l.Free() > 0 {
			l.noteChange()
		}
		l.all.Touch()
		l.all.suspect()
	}
}

func (l *Limit) noteChange() {
	l.tree.changed, l.tree.unsettled = append(l.tree.changed, l), true
}

// A Queue holds those tasks of a set that have not started.
type Queue interface {
	// Next returns the place of the task that would start next, if one needs only
	// slots, or else the zero Place.
	Next() (Place, bool)
	// StartNext starts that task, and so calls [Task.Enter], unless it has gone.
	StartNext()
}

// A Set is some tasks that are waited for together.
type Set struct {
	limit *Limit // that of its tasks, or one above it
	queue Queue

	waits   roll[*Wait]
	idle    roll[*Task]     // its started tasks that have a wait
	busy    roll[*Task]     // the others
	watched int32           // its waits, and those for room that its tasks can make
	stirred bool            // it is in Tree.stirred
	claim   list.Node[*Set] // in some Limit.claims

	up, down uint64 // the last search to pass through it in each direction
}

// Init makes s an empty set of tasks within l.
func (s *Set) Init(l *Limit, q Queue) { s.limit, s.queue = l, q }

// Awaited reports whether a task waits for s.
func (s *Set) Awaited() bool { return !s.waits.empty() }

// Touch notes that s has gained or lost a task.
func (s *Set) Touch() {
	if s.watched > 0 && !s.stirred {
		t := s.limit.tree
		s.stirred, t.stirred, t.unsettled = true, append(t.stirred, s), true
	}
}
