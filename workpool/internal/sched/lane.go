package sched

import (
	"cmp"
	"context"

	"github.com/basin/basin/internal/base/list"
)

// A lane lets only so many of its tasks compete for slots, and holds the rest
// back in order. It serves one key, or a set with a limit.
type lane struct {
	set      *Set
	limit    int               // on active
	bound    int               // on backlog and held together
	active   int               // tasks that have been let through and have not ended
	backlog  backlog           // the oldest of those that have not
	held     list.List[*entry] // the rest: accepted, or blocked for room in the pool
	outside  list.List[*entry] // blocked for room in the lane
	visitors int               // submitters for whom it must stay, though it be idle

	// This is only for a set's limit.
	producers list.List[*wait] // submitters that wait until it is not busy

	// These are only for a key.
	key     interface{ forget() } // called when the lane is idle
	current *entry                // the active task
	awaited *Set                  // its tasks, once a task has waited for one
}

// busy reports whether l, which may be nil, would hold a new task back.
func (l *lane) busy() bool { return l != nil && l.active >= l.limit }

// holds reports whether l has held a task back.
func (l *lane) holds() bool { return l.backlog.len+l.held.Len() > 0 }

// full reports whether l, which may be nil, has no room for a new task.
func (l *lane) full() bool { return l.busy() && l.backlog.len+l.held.Len() >= l.bound }

// enterLane lets e through its lane, if it has one, or else holds it there.
func (e *entry) enterLane() {
	switch l := e.lane; {
	case l == nil:
	case l.busy():
		e.held = true
		l.held.PushBack(&e.turn, e)
	default:
		l.pass(e)
	}
}

func (l *lane) pass(e *entry) {
	l.active++
	e.held = false
	if l.key != nil {
		l.current, e.also = e, l.awaited
	}
}

// leaveLane records that e, which has a lane, is gone, and moves the others in its lane up. The
// caller must then settle the pool.
func (e *entry) leaveLane() {
	l, p := e.lane, e.pool
	if !e.held {
		l.active--
		l.current = nil
		l.moveUp()
	}
	for l.outside.Len() > 0 && !l.full() {
		next := l.outside.Front()
		next.turn.Remove()
		next.age.Remove()
		p.knock(next)
	}
	l.noteIdle()
}

// moveUp lets through as many tasks as l's limit allows. The caller must then settle
// the pool.
func (l *lane) moveUp() {
	s := l.set
	if s.pushed > 0 {
		l.active -= int(s.ended.Swap(0))
	}
	for !l.busy() && l.holds() {
		if l.backlog.len > 0 {
			l.unhold()
		} else {
			next := l.held.Front()
			next.turn.Remove()
			l.pass(next)
			next.pool.lineUp(next)
		}
	}
	for l.producers.Len() > 0 && (!l.busy() || s.dropped != nil) {
		l.active++ // keeps its place until it runs
		l.producers.Front().end()
	}
	if !l.busy() && s.pressed.Load() {
		s.pressed.Store(false)
	}
}

// press brings l, which may be nil, up to date if it looks busy, and reports whether it
// is. If so, the workers tell it of the next member to end. They add to ended and then
// read pressed, and this does the reverse, so at least one of the two sees the other.
func (l *lane) press() (busy bool) {
	if l.busy() && l.set.pushed > 0 {
		l.set.pressed.Store(true)
		l.moveUp()
	}
	return l.busy()
}

// holdsProducer reports whether r's submitter must wait for l, which is a
// set's. The set's own tasks, and those nested in them, never do, because they may be what fills it.
func (l *lane) holdsProducer(r *Request) bool {
	if !l.press() || l.limit == 0 || r.IfFull == Try || l.set.dropped != nil || l.set.pool.stop > draining {
		return false
	}
	f, _ := l.set.pool.submitter(r)
	for owner := l.set.owner.live(); f != nil && f != owner; f = f.parent() {
		if f.set == l.set {
			return false
		}
	}
	return true
}

// decideInTurn is Pool.decide once l is not busy. Meanwhile it releases the lock, and
// the submitter waits for every task that could make room.
func (l *lane) decideInTurn(r *Request, v *verdict) {
	s, p := l.set, l.set.pool
	w := p.newWait()
	f, blocked := p.submitter(r)
	l.producers.PushBack(&w.node, w)
	s.n++
	p.countBlocked(1)
	w.begin(s, f, blocked)
	p.settle()
	v.err = w.sleep(cmp.Or(r.Ctx, context.Background()))
	if v.err != nil {
		s.fail(v.err) // while it still keeps the set from being empty
	}

	p.s.mu.Lock()
	if v.err == nil {
		l.active--
		r.Owed = true
		p.decide(r, v)
	} else {
		r.IfFull = Try // so that it is not told again
	}
	if s.n--; !v.accepted() {
		s.handle = nil // as in Pool.submit
	}
	p.countBlocked(-1)
	l.moveUp()
	s.attend()
	p.settle()
}

// noteIdle forgets the key of l, which may be nil, if it has no task.
func (l *lane) noteIdle() {
	if l != nil && l.active == 0 && l.visitors == 0 && l.key != nil {
		l.key.forget()
	}
}
