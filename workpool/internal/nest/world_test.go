package nest

import (
	"slices"
	"testing"
)

// A world uses a Tree as package sched does, and keeps its own account of who waits for whom.
type world struct {
	t       *testing.T
	tree    Tree
	pools   []*pool
	sets    []*set  // including those of the pools
	started []*task // oldest first
	spare   []*task
	asked   int // calls of Queue.Next
	told    int // calls of onChange

	// If not nil, these are called before Settle starts the next task of a set, or ends a wait for room.
	starting func(*set)
	passing  func(*wait)
}

type pool struct {
	Limit
	parent *pool
	all    *set

	// What Free and Claimed said when the tree's user last had reason to ask.
	free    int
	claimed bool
}

type set struct {
	Set
	w       *world
	pool    *pool
	outer   *set // if not nil, it has these tasks too, and they run one at a time
	queued  []*task
	started int
	waits   map[*wait]bool
}

type task struct {
	Task
	pool   *pool
	mode   Mode
	sets   [3]*set // as in a Place
	waits  []*wait
	runner *task
	runs   *task
	gone   bool // it is queued, but will prove to have gone when it is to start
}

type wait struct {
	Wait
	task    *task
	set     *set
	kind    kind
	lingers bool // it outlasts the tasks of its set, as one for a timer does
}

func (w *world) newPool(parent *pool, slots int) *pool {
	p := &pool{parent: parent, free: slots}
	p.Max, p.all = slots, w.newSet(p)
	var above *Limit
	if parent != nil {
		above = &parent.Limit
	}
	p.Init(&w.tree, above, &p.all.Set, func() { w.told++; p.look() })
	w.pools = append(w.pools, p)
	return p
}

// path returns p and the pools above it.
func (p *pool) path() (pools []*pool) {
	for ; p != nil; p = p.parent {
		pools = append(pools, p)
	}
	return pools
}

func (p *pool) within(q *pool) bool { return p == q || p.parent != nil && p.parent.within(q) }
func (p *pool) halted() bool        { return p.Halted || p.parent != nil && p.parent.halted() }

// hasSlots reports whether a task of p could start with no host, as far as the pools below top go.
func (p *pool) hasSlots(top *pool) bool {
	return p == top || p.Free() > 0 && !p.Halted && p.parent.hasSlots(top)
}

func (p *pool) look() {
	for ; p != nil; p = p.parent {
		p.free, p.claimed = p.Free(), p.claims.Len() > 0
	}
}

func (w *world) newSet(p *pool) *set {
	s := &set{w: w, pool: p, waits: map[*wait]bool{}}
	s.Init(&p.Limit, s)
	w.sets = append(w.sets, s)
	return s
}

func (s *set) node() *Set {
	if s == nil {
		return nil
	}
	return &s.Set
}

func (s *set) whole() bool { return s == s.pool.all }

// next returns the task of s that is to start next, and the sets that s admits it is in.
func (s *set) next() (*task, [3]*set) {
	for _, t := range s.queued {
		switch key := t.sets[1]; {
		case key != nil && key.started > 0:
		case !s.whole():
			return t, t.sets
		case t.pool.hasSlots(s.pool):
			return t, [3]*set{}
		}
	}
	return nil, [3]*set{}
}

func (s *set) Next() (Place, bool) {
	s.w.asked++
	t, sets := s.next()
	if t == nil {
		return Place{}, false
	}
	return Place{&t.pool.Limit, [3]*Set{sets[0].node(), sets[1].node()}}, true
}

func (s *set) StartNext() {
	if s.w.starting != nil {
		s.w.starting(s)
	}
	t, _ := s.next()
	if t.gone {
		t.dequeue()
	} else {
		s.w.enter(s.w.take(t))
	}
}

// within returns the given sets that are not nil, and those of p and the pools above it.
func within(p *pool, sets [3]*set) []*set {
	all := slices.DeleteFunc(sets[:], func(s *set) bool { return s == nil })
	for ; p != nil; p = p.parent {
		all = append(all, p.all)
	}
	return all
}

func (t *task) within() []*set { return within(t.pool, t.sets) }

// newTask returns a task of s, which may have been used before.
func (w *world) newTask(s *set) *task {
	t := new(task)
	if n := len(w.spare); n > 0 {
		t, w.spare = w.spare[n-1], w.spare[:n-1]
	}
	t.pool, t.mode, t.sets = s.pool, Counted, [3]*set{}
	if s.outer != nil {
		t.sets = [3]*set{s.outer, s}
	} else if !s.whole() {
		t.sets[0] = s
	}
	return t
}

func (w *world) submit(s *set) *task {
	t := w.newTask(s)
	for _, s := range t.within() {
		s.queued = append(s.queued, t)
	}
	t.touchSets()
	t.pool.Touch()
	return t
}

func (t *task) touchSets() {
	for _, s := range t.sets {
		if s != nil {
			s.Touch()
		}
	}
}

func (t *task) dequeue() {
	for _, s := range t.within() {
		s.queued = without(s.queued, t)
	}
}

// take takes t out of the queue, and says so.
func (w *world) take(t *task) *task {
	t.dequeue()
	t.touchSets()
	return t
}

func (w *world) count(t *task) {
	for _, s := range t.within() {
		s.started++
	}
	w.started = append(w.started, t)
}

func (w *world) enter(t *task) *task {
	w.count(t)
	if t.pool.parent == nil && t.mode == Counted && t.sets == [3]*set{} && !t.pool.all.Awaited() && len(w.started)%2 == 0 {
		t.EnterRoot(&t.pool.Limit)
	} else {
		t.Enter(&t.pool.Limit, t.mode, t.sets[0].node(), t.sets[1].node(), t.sets[2].node())
	}
	t.pool.look()
	return t
}

// start starts a new task of s, whether or not it has slots.
func (w *world) start(s *set) *task {
	t := w.enter(w.newTask(s))
	t.touchSets()
	t.pool.Touch()
	return t
}

// run has host run guest itself.
func (w *world) run(host, guest *task) {
	if guest.sets[0] == nil {
		defer func() { w.sets = without(w.sets, guest.sets[0]) }() // nobody else can name it
	}
	host.Run(&guest.Task, guest.sets[0].node(), guest.sets[1].node())
	s := guest.sets[1]
	if s == nil {
		if guest.sets[0] == nil {
			guest.sets[0] = w.newSet(guest.pool)
		}
		s = guest.sets[0]
	}
	w.count(guest)
	host.runs, guest.runner = guest, host
	host.newWait(s, own).lingers = true
	host.pool.Touch()
}

func (t *task) newWait(s *set, k kind) *wait {
	x := &wait{task: t, set: s, kind: k}
	t.waits, s.waits[x] = append(t.waits, x), true
	return x
}

// blockedIn returns t's own wait, or nil.
func (t *task) blockedIn() *wait {
	for _, x := range t.waits {
		if x.kind == own {
			return x
		}
	}
	return nil
}

func (w *world) await(t *task, s *set, k kind) *wait {
	x := t.newWait(s, k)
	if k == forRoom {
		t.AwaitRoom(&x.Wait, &s.Set, func() {
			if w.passing != nil {
				w.passing(x)
			}
			w.end(x)
		})
	} else {
		t.Await(&x.Wait, &s.Set, k == own)
	}
	return x
}

func (x *wait) forget() {
	x.task.waits = without(x.task.waits, x)
	delete(x.set.waits, x)
}

func (w *world) end(x *wait) {
	x.forget()
	x.End()
}

// finish ends t, which is not blocked.
func (w *world) finish(t *task) {
	for len(t.waits) > 0 {
		t.waits[0].forget()
	}
	if r := t.runner; r != nil {
		r.blockedIn().forget()
		r.runs, t.runner = nil, nil
	}
	t.Leave()
	t.pool.look()
	for _, s := range t.within() {
		s.started--
	}
	w.started = without(w.started, t)
	w.gone(t)
}

// gone ends the waits that t, which has finished or been dropped, was the last task of.
func (w *world) gone(t *task) {
	for _, s := range t.within() {
		if s.started+len(s.queued) == 0 && len(s.waits) > 0 {
			for _, x := range w.waits() {
				if x.set == s && !x.lingers {
					w.end(x)
				}
			}
		}
	}
	if t.mode != Slotless { // nothing follows the end of a callback
		t.touchSets()
		t.pool.Touch()
	}
	w.spare = append(w.spare, t)
}

func (w *world) waits() (all []*wait) {
	for _, t := range w.started {
		all = append(all, t.waits...)
	}
	return all
}

func (w *world) resize(p *pool, slots int) {
	p.Max = slots
	p.look()
	p.Touch()
}

func (w *world) halt(p *pool, halted bool) {
	p.Halted = halted
	for _, s := range w.sets {
		if next, _ := s.next(); !halted && s.pool.within(p) && next != nil {
			s.Touch()
			s.pool.Touch()
		}
	}
	p.Touch()
}

func (w *world) settle() {
	if w.tree.Unsettled() {
		w.tree.Settle()
	}
}

func without[T comparable](s []T, v T) []T {
	if i := slices.Index(s, v); i == 0 {
		return s[1:]
	} else if i > 0 {
		return slices.Delete(s, i, i+1)
	}
	return s
}
