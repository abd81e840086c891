package sched

import "github.com/basin/basin/internal/base/list"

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
		l.catchUp()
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
	if l.backlog.len > 0 && l.set.pushed > 0 && l.set.dropped == nil {
		l.pushBacklog()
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
}

func (l *lane) noteIdle() {
	if l.active == 0 && l.visitors == 0 && l.key != nil {
		l.key.forget()
	}
}
