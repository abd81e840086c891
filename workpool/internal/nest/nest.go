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
// limit. A task may have a different host in each limit.
//
// The methods here only record what has changed. [Tree.Settle] then finds the
// guests (guest.go) and ends any standstill (standstill.go). Most tasks end before
// either could involve them, and are never put in the graph (hidden.go).
package nest

import (
	"slices"

	"github.com/basin/basin/internal/base/list"
)

// A Tree is what the limits under one root share. The zero value is ready.
type Tree struct {
	// These are what Settle has yet to look at.
	unsettled bool
	stirred   []*Set    // their tasks may have found hosts
	vacancies []vacancy // they may have found guests
	changed   []*Limit  // their counts or claims have changed
	suspects  []*Set    // they may be part of a standstill

	hidden list.List[*Task] // oldest first

	vacant int    // the sum of Limit.vacant
	claims int    // sets in some Limit.claims
	rooms  int    // waits for room
	clock  uint64 // ticks at each search of the graph, and at each change that a search must notice
	joined uint64 // when a task last gained waiters that may bring it vacancies from afar
}

func (t *Tree) tick() uint64 {
	t.clock++
	return t.clock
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

	used    int    // slots of tasks that are not guests here
	vacant  int    // waits of the tasks in all, less their guests here: 0 if no slot is vacant
	vacated uint64 // when a slot last fell vacant above a task that waits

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
	for ; l != nil && l.tree.claims > 0; l = l.parent {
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
	// Next returns the place of the task that would start next, if one needs only slots.
	Next() (Place, bool)
	// StartNext starts that task, and so calls [Task.Enter], unless it has gone.
	StartNext()
}

// A Set is some tasks that are waited for together.
type Set struct {
	limit *Limit // that of its tasks, or one above it
	queue Queue

	waits   list.List[*Wait]
	idle    list.List[*Task] // its started tasks that have a wait
	busy    list.List[*Task] // the others
	stirred bool             // it is in Tree.stirred
	claim   list.Node[*Set]  // in some Limit.claims

	down uint64 // the last downward search to pass through it

	// When a search last found no vacant slot above it, and in which limit.
	searched uint64
	dry      *Limit
}

// Init makes s an empty set of tasks within l.
func (s *Set) Init(l *Limit, q Queue) { s.limit, s.queue = l, q }

// Awaited reports whether a task waits for s.
func (s *Set) Awaited() bool { return s.waits.Len() > 0 }

// Touch notes that s has gained or lost a task.
func (s *Set) Touch() {
	if s.Awaited() && !s.stirred {
		t := s.limit.tree
		s.stirred, t.stirred, t.unsettled = true, append(t.stirred, s), true
	}
}

// A Place is where a task stands: in a limit, and in up to three sets besides
// those of the limits.
type Place struct {
	Limit *Limit
	Sets  [3]*Set
}

// A Mode says what slots a task has.
type Mode uint8

// These are the modes.
const (
	Counted   Mode = iota // the usual ones
	Uncounted             // ones that it brought with it, which no limit counts
	Slotless              // none, so it only passes on those of its waiters
)

// A Task is a task that has started. It may be reused after Leave.
type Task struct {
	place  Place
	mode   Mode
	hidden list.Node[*Task] // in Tree.hidden
	runner *Task            // the one that runs it as a guest, if any; see Run
	edge   Wait             // the wait of runner for it

	idle  bool                // it has a wait of any kind
	slots []slot              // by level
	nodes [3]list.Node[*Task] // in place.Sets

	wait    *Wait            // the one that it is blocked in, if that is for a set
	others  list.List[*Wait] // those beside it, and those for room
	besides int              // how many of them are beside it
}

// A slot is a task's part in one limit.
type slot struct {
	limit  *Limit
	node   list.Node[*Task] // in limit.all
	host   *Wait            // nil unless the task is a guest here
	guests [2]*Task         // by the kind of the wait that is their host
}

// counted reports whether s, a slot of t, is in its limit's count. A guest beside
// its host is, because both may be at work.
func (t *Task) counted(s *slot) bool {
	return t.mode == Counted && (s.host == nil || s.host.kind == beside)
}

// link puts t in the graph. If seek is set, it becomes a guest in each limit where it can.
// In the others it takes a slot, free or not.
func (t *Task) link(seek bool) {
	p := &t.place
	t.slots = slices.Grow(t.slots[:0], p.Limit.level+1)[:p.Limit.level+1]
	for l := p.Limit; l != nil; l = l.parent {
		s := &t.slots[l.level]
		s.limit = l
		if seek && l.vacant > 0 && t.mode == Counted {
			if w := p.host(l); w != nil {
				w.admit(t, s)
			}
		}
		if t.counted(s) {
			l.used++
		}
	}
	t.list()
}

// unlink takes t out of the graph, and ends any waits that others have made for it.
func (t *Task) unlink() {
	for t.others.Len() > 0 {
		t.others.Front().End()
	}
	for i := range t.slots {
		s := &t.slots[i]
		if t.counted(s) {
			if s.limit.used--; s.limit.claims.Len() > 0 {
				s.limit.noteChange()
			}
		}
		if w := s.host; w != nil {
			w.dismiss(s)
		}
		s.node.Remove()
		s.limit = nil
	}
	for i := range t.nodes {
		t.nodes[i].Remove()
	}
	t.edge.End()
}

// touch touches each set that t is in.
func (t *Task) touch() {
	for _, s := range t.place.Sets {
		if s != nil {
			s.Touch()
		}
	}
	t.place.Limit.Touch()
}

// list puts t in the right list of each of its sets.
func (t *Task) list() {
	for i := range t.slots {
		t.slots[i].limit.all.list(&t.slots[i].node, t)
	}
	for i, s := range &t.place.Sets {
		if s != nil {
			s.list(&t.nodes[i], t)
		}
	}
}

func (s *Set) list(n *list.Node[*Task], t *Task) {
	if n.Remove(); t.idle {
		s.idle.PushBack(n, t)
	} else {
		s.busy.PushBack(n, t)
	}
}

// relist is list, after t has begun or ended a wait.
func (t *Task) relist() {
	if idle := t.wait != nil || t.others.Len() > 0; idle != t.idle {
		t.idle = idle
		t.list()
	}
}

type kind uint8

const (
	own     kind = iota // the task is blocked in it
	beside              // it is made for the task, which may still be at work
	forRoom             // for a queue to shrink, which invites no guest
)

// A Wait is an edge from a task to a set. The zero value has not begun.
type Wait struct {
	task   *Task
	set    *Set
	kind   kind
	since  uint64           // when it began, or last lost a guest
	pass   func()           // see AwaitRoom
	inSet  list.Node[*Wait] // in set.waits
	inTask list.Node[*Wait] // in task.others
}

// Idle reports whether t has a wait of any kind.
func (t *Task) Idle() bool { return t.idle }

// Awaits returns the set of the wait that t is blocked in.
func (t *Task) Awaits() *Set { return t.wait.set }

// Await begins w, a wait of t for s. If blocked is not set then t may be at work
// meanwhile, so such waits share one guest, which runs beside it, and leave its
// slots for its own wait.
func (t *Task) Await(w *Wait, s *Set, blocked bool) {
	s.limit.tree.reveal()
	t.await(w, s, blocked)
}

func (t *Task) await(w *Wait, s *Set, blocked bool) {
	w.task, w.set, w.kind = t, s, own
	if blocked {
		t.wait = w
	} else {
		w.kind = beside
		t.besides++
		t.others.PushBack(&w.inTask, w)
	}
	s.waits.PushBack(&w.inSet, w)
	t.countVacant(1)
	t.relist()
	w.announce()
}

// AwaitRoom begins w, a wait of t for room that only the tasks of s can make.
// If they never will, Settle calls pass, which must end w.
func (t *Task) AwaitRoom(w *Wait, s *Set, pass func()) {
	s.limit.tree.reveal()
	w.task, w.set, w.kind, w.pass = t, s, forRoom, pass
	t.others.PushBack(&w.inTask, w)
	t.relist()
	s.limit.tree.rooms++
	s.suspect()
}

// End ends w, if it is under way. A guest that it still has takes a slot of its
// own, free or not.
func (w *Wait) End() {
	if w.task != nil {
		w.end()
	}
}

func (w *Wait) end() {
	t, s := w.task, w.set
	switch w.inTask.Remove(); w.kind {
	case own:
		t.wait = nil
	case beside:
		t.besides--
	case forRoom:
		s.limit.tree.rooms--
	}
	if w.kind != forRoom {
		w.turnOutGuests()
		t.countVacant(-1)
		if w.inSet.Remove(); !s.Awaited() {
			s.setClaim(nil)
		}
	}
	t.relist()
	if t.idle { // w may have been its one way out of a circle
		t.touch()
	}
	w.task, w.set, w.pass = nil, nil, nil
}

func (t *Task) countVacant(n int) {
	for i := 0; i < len(t.slots) && t.mode != Slotless; i++ {
		t.slots[i].limit.countVacant(n)
	}
}

func (l *Limit) countVacant(n int) {
	l.vacant += n
	l.tree.vacant += n
}
