package nest

import (
	"slices"

	"github.com/basin/basin/internal/base/list"
)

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
	bare   bool             // see EnterRoot
	hidden list.Node[*Task] // in Tree.hidden
	runner *Task            // the one that runs it as a guest, if any; see Run
	edge   Wait             // the wait of runner for it

	idle  bool            // it has a wait of any kind
	slots []slot          // by level
	nodes [3]entry[*Task] // in place.Sets

	wait    *Wait            // the one that it is blocked in, if that is for a set
	others  list.List[*Wait] // those beside it, and those for room
	vacated uint64           // when it last lost a guest
	besides int              // how many of them are beside it
}

// A slot is a task's part in one limit.
type slot struct {
	limit  *Limit
	node   entry[*Task] // in limit.all
	host   *Wait        // nil unless the task is a guest here
	guests [2]*Task     // by the kind of the wait that is their host
}

// counted reports whether s, a slot of t, is in its limit's count. A guest beside
// its host is, because both may be at work.
func (t *Task) counted(s *slot) bool {
	return t.mode == Counted && (s.host == nil || s.host.kind == beside)
}

func (t *Task) countedIn(l *Limit) bool { return t.has(l) && t.counted(&t.slots[l.level]) }

// has reports whether t is within l.
func (t *Task) has(l *Limit) bool { return l.level < len(t.slots) && t.slots[l.level].limit == l }

// link puts t in the graph. If seek is set, it becomes a guest in each limit where it can.
// In the others it takes a slot, free or not.
func (t *Task) link(seek bool) {
	p := &t.place
	t.slots = slices.Grow(t.slots[:0], p.Limit.level+1)[:p.Limit.level+1]
	for l := p.Limit; l != nil; l = l.parent {
		s := &t.slots[l.level]
		s.limit = l
		if t.runner != nil {
			t.edge.admit(t, s)
		} else if seek && l.vacant > 0 && t.mode == Counted {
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
			s.limit.used--
		}
		if w := s.host; w != nil {
			w.dismiss(s)
		}
		s.node.remove()
		s.limit = nil
	}
	for i := range t.nodes {
		t.nodes[i].remove()
	}
	t.edge.End()
	t.touch()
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

// list puts t at the back of the right roll in each of its sets.
func (t *Task) list() {
	put := func(s *Set, e *entry[*Task]) {
		if t.idle {
			s.idle.push(e, t)
		} else {
			s.busy.push(e, t)
		}
	}
	for i := range t.slots {
		put(t.slots[i].limit.all, &t.slots[i].node)
	}
	for i, s := range &t.place.Sets {
		if s != nil {
			put(s, &t.nodes[i])
		}
	}
}
