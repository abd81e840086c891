package nest

import "github.com/basin/basin/internal/base/list"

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
	since  uint64           // when it went to the back of set.waits
	pass   func()           // see AwaitRoom
	inSet  entry[*Wait]     // in set.waits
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
	t.hide()
	if s.limit.tree.reveal(); blocked {
		w.begin(t, s, own)
	} else {
		w.begin(t, s, beside)
	}
}

// AwaitRoom begins w, a wait of t for room that only the tasks of s can make.
// If they never will, Settle calls pass, which must end w.
func (t *Task) AwaitRoom(w *Wait, s *Set, pass func()) {
	t.hide()
	s.limit.tree.reveal()
	w.pass = pass
	w.begin(t, s, forRoom)
}

func (w *Wait) begin(t *Task, s *Set, k kind) {
	if w.task, w.set, w.kind = t, s, k; k == own {
		t.wait = w
	} else {
		t.others.PushBack(&w.inTask, w)
	}
	w.count(1)
	s.Touch()
	if k != forRoom {
		w.list()
		w.announce()
	}
}

// list puts w at the back of the waits for its set.
func (w *Wait) list() {
	w.since = w.set.limit.tree.tick()
	w.set.waits.push(&w.inSet, w)
}

// reopen has the searches in l, or in every limit if l is nil, look at w again.
func (w *Wait) reopen(l *Limit) {
	for m := w.set.waits.marks; m != nil; m = m.older {
		if (l == nil || m.need.limit == l) && (m.next == nil || w.since < m.next.value.since) {
			w.list()
		}
	}
}

// End ends w, if it is under way. A guest that it still has takes a slot of its
// own, free or not.
func (w *Wait) End() {
	t, s := w.task, w.set
	if t == nil {
		return
	}
	if w.inTask.Remove(); w.kind == own {
		t.wait = nil
	}
	w.turnOutGuests()
	if w.inSet.remove(); !s.Awaited() {
		if s.setClaim(nil); s == s.limit.all {
			s.waits.marks = nil // they name other limits, so each pool could keep a chain of closed ones
		}
	}
	if w.count(-1); t.idle { // w may have been its one way out of a circle
		t.touch()
	}
	w.task, w.set, w.pass = nil, nil, nil
}

// count counts w in or out.
func (w *Wait) count(n int) {
	t := w.task
	if idle := t.wait != nil || t.others.Len() > 0; idle != t.idle {
		t.idle = idle
		t.list()
	}
	w.set.watched += int32(n)
	switch w.kind {
	case forRoom:
		w.set.limit.tree.rooms += n
		return
	case beside:
		t.besides += n
	}
	for i := 0; i < len(t.slots) && t.mode != Slotless; i++ {
		t.slots[i].limit.countVacant(n)
	}
}

func (l *Limit) countVacant(n int) {
	l.vacant += n
	l.tree.vacant += n
}

// vacantIn reports whether a wait of t that is of kind k could take a guest in l.
func (t *Task) vacantIn(l *Limit, k kind) bool {
	return t.has(l) && t.slots[l.level].guests[k] == nil && t.mode != Slotless
}

// meets reports whether w has a vacant slot that meets n.
func (w *Wait) meets(n need) bool {
	return w.task.vacantIn(n.limit, w.kind) && (w.kind == own || !n.ownOnly)
}

// admit makes w the host of s, a slot of t.
func (w *Wait) admit(t *Task, s *slot) {
	s.host, w.task.slots[s.limit.level].guests[w.kind] = w, t
	s.limit.countVacant(-1)
}

// dismiss undoes admit, and notes the vacancy.
func (w *Wait) dismiss(s *slot) {
	s.host, w.task.slots[s.limit.level].guests[w.kind] = nil, nil
	s.limit.countVacant(1)
	w.task.vacated = s.limit.tree.tick()
	w.noteVacancy(s.limit)
}

// turnOutGuests gives the guests of w slots of their own, until they find other hosts.
func (w *Wait) turnOutGuests() {
	for i := 0; i < len(w.task.slots) && w.kind != forRoom; i++ {
		g := w.task.slots[i].guests[w.kind]
		if g == nil || g.slots[i].host != w {
			continue
		}
		s := &g.slots[i]
		if !g.counted(s) {
			s.limit.used++
			s.limit.noteChange()
		}
		w.dismiss(s)
		g.list()
		g.touch()
	}
}
