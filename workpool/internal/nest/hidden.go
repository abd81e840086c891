package nest

import "cmp"

// While no slot is vacant and no standstill is possible, it does not matter who waits for
// whom. A task that starts then is hidden: it is counted, but is in no set. So is a guest
// that its host runs itself, which leaves no slot vacant and takes none. All the hidden tasks
// are revealed, each at most once, when a wait begins or a slot falls vacant.

// searching reports whether a slot is vacant, or a standstill possible.
func (t *Tree) searching() bool { return t.vacant+t.claims+t.rooms > 0 }

// Enter starts t in l and in the given sets, any of which may be nil. In each limit it
// becomes a guest if it can, and otherwise takes a slot, free or not.
func (t *Task) Enter(l *Limit, mode Mode, a, b, c *Set) {
	tree := l.tree
	if t.place, t.mode = (Place{l, [...]*Set{a, b, c}}), mode; tree.searching() {
		t.link(true)
		t.touch() // its sets have a new next task, and if it is beside a host it may find a better one
		return
	}
	tree.hidden.PushBack(&t.hidden, t)
	t.countHidden(1)
}

// EnterRoot is a quicker Enter, for a task of the root that is in no set and takes a slot of
// its own. It is bare: until it waits it is only a count, and cannot move in with a task that
// waits for the whole tree.
func (t *Task) EnterRoot(root *Limit) {
	t.place.Limit, t.mode, t.bare = root, Counted, true
	root.used++
	root.tree.bare++
}

// hide makes t hidden if it is bare.
func (t *Task) hide() {
	if t.bare {
		tree := t.place.Limit.tree
		t.bare = false
		tree.bare--
		tree.hidden.PushBack(&t.hidden, t)
	}
}

// atWork reports whether s has a started task that does not wait.
func (s *Set) atWork() bool {
	l := s.limit
	return !s.busy.empty() || l.tree.bare > 0 && l.parent == nil && s == l.all
}

// Run starts guest in the slots of t, which waits for it until it leaves. That wait
// is for inner, or else for set, or for the guest alone if both are nil.
func (t *Task) Run(guest *Task, set, inner *Set) {
	t.hide()
	tree := t.place.Limit.tree
	guest.place, guest.mode, guest.runner = Place{t.place.Limit, [...]*Set{set, inner, nil}}, Counted, t
	tree.hidden.PushBack(&guest.hidden, guest)
	tree.unsettled = tree.unsettled || tree.searching()
}

// Leave ends t, and any waits that others have made for it.
func (t *Task) Leave() {
	if root := t.place.Limit; t.bare {
		t.bare = false
		root.used--
		root.tree.bare--
		root.Touch()
		return
	}
	if t.hidden.Linked() {
		t.hidden.Remove()
		t.countHidden(-1)
	} else {
		t.unlink()
	}
	t.place, t.runner = Place{}, nil
}

// countHidden takes or gives back the slots of t, which is hidden.
func (t *Task) countHidden(n int) {
	if t.mode == Counted && t.runner == nil {
		for l := t.place.Limit; l != nil; l = l.parent {
			l.used += n
		}
	}
}

// reveal puts the hidden tasks in the graph, with the slots that they have.
func (t *Tree) reveal() {
	for task := range t.hidden.All() {
		task.hidden.Remove()
		task.countHidden(-1)
		if p := &task.place; task.runner != nil {
			if p.Sets[0] == nil {
				p.Sets[0] = &Set{limit: p.Limit, queue: noQueue{}}
			}
			task.edge.begin(task.runner, cmp.Or(p.Sets[1], p.Sets[0]), own)
		}
		task.link(false)
	}
}

// A noQueue is the Queue of a set whose tasks have all started.
type noQueue struct{}

func (noQueue) Next() (Place, bool) { return Place{}, false }
func (noQueue) StartNext()          {}
