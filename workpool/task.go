package workpool

import (
	"context"
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A task is work that can be run or dropped. Once it is accepted, the pool
// calls run or fail or both, and then finish.
type task interface {
	// run calls the user's function, unless the task has been cancelled, in
	// which case it returns the context's error.
	run() (cancelled error)
	// fail records that the task was dropped or panicked.
	fail(err error)
	// finish releases whoever waits for the task. It comes after the task's
	// slot is accounted for, so that a waiter never finds the pool still
	// full of what it waited for. The scheduler's mu may be held: finish
	// must not block or reach the user's code.
	finish()
	// links returns the task's context and group. Either may be nil.
	links() (*call, *Group)
}

// A funcTask is a task with no context and no waiter. Storing one in an
// interface does not allocate.
type funcTask func()

func (f funcTask) run() error           { f(); return nil }
func (funcTask) fail(error)             {}
func (funcTask) finish()                {}
func (funcTask) links() (*call, *Group) { return nil, nil }

// values returns a context with the values that t was submitted with.
func (p *Pool) values(t task) context.Context {
	switch c, g := t.links(); {
	case c != nil:
		return c.Values
	case g != nil:
		return g.values
	}
	return p.background
}

// An entry is a task's place in the scheduler's lists, from when it is
// submitted or spilled until a worker takes it. It is guarded by mu.
type entry struct {
	task      task
	call      *call // the task's, if it has one and is tracked
	pool      *Pool
	lane      *lane      // nil if it has none
	held      bool       // it waits for its lane
	submitter *submitter // not nil until it is accepted

	accepted time.Duration // when, if the pool is clocked
	granted  time.Duration // from occupyLocked

	turn   list.Node[*entry] // in lane.held, pool.knocking, pool.ready or scheduler.granted
	age    list.Node[*entry] // in pool.blocked or pool.queued
	member list.Node[*entry] // in Group.queued
}

func (p *Pool) newEntryLocked(t task, l *lane) *entry {
	e := p.s.spareEntries.get()
	e.task, e.pool, e.lane = t, p, l
	return e
}

// trackLocked lets e, which is accepted, be found from its context and its
// group, so that it can be withdrawn.
func (e *entry) trackLocked() {
	c, g := e.task.links()
	if e.call = c; c != nil {
		c.entry = e
	}
	if g != nil {
		g.queued.PushBack(&e.member, e)
	}
}

// freeLocked recycles e, which must be in none of the pool's lists.
func (e *entry) freeLocked() {
	if e.call != nil {
		e.call.entry = nil
	}
	e.member.Remove()
	s := e.pool.s
	*e = entry{}
	s.spareEntries.put(e)
}

// clocked reports whether p needs to know how long its tasks wait.
func (p *Pool) clocked() bool { return p.timings != nil || p.cfg.MaxQueueDelay > 0 }

// acknowledgeLocked records that p has accepted e.
func (p *Pool) acknowledgeLocked(e *entry) {
	p.countLocked(func(n *counts) { n.accepted++ })
	if p.clocked() {
		e.accepted = p.s.nowLocked()
	}
	e.trackLocked()
}

// enqueueLocked counts e as queued. The caller must put it in a line.
func (p *Pool) enqueueLocked(e *entry) {
	p.queued.PushBack(&e.age, e)
	p.countLocked(func(n *counts) { n.queued++ })
}

// dequeueLocked undoes enqueueLocked, and takes e out of its line.
func (p *Pool) dequeueLocked(e *entry) {
	e.age.Remove()
	e.turn.Remove()
	p.countLocked(func(n *counts) { n.queued-- })
}

// lineUpLocked puts e in the line for what it needs next: its lane or a slot.
func (p *Pool) lineUpLocked(e *entry) {
	switch {
	case e.held:
		e.lane.held.PushBack(&e.turn, e)
	case e.submitter != nil:
		p.knocking.PushBack(&e.turn, e)
	default:
		p.s.spillLocked()
		p.ready.PushBack(&e.turn, e)
	}
}

// spares is a free list.
type spares[T any] []*T

func (s *spares[T]) get() *T {
	last := len(*s) - 1
	if last < 0 {
		return new(T)
	}
	v := (*s)[last]
	(*s)[last] = nil
	*s = (*s)[:last]
	return v
}

func (s *spares[T]) put(v *T) { *s = append(*s, v) }
