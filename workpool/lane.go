package workpool

import "github.com/basin/basin/internal/base/list"

// A lane lets only so many of its tasks compete for slots, and holds the rest
// back in order. It serves one key of a Keyed, or a Group with a limit. It is
// guarded by the scheduler's mu.
type lane struct {
	limit  int
	active int // tasks that have been let through and have not finished
	held   list.List[*entry]
	onIdle func() // if not nil, called when the lane has no task
}

// full reports whether l, which may be nil, would hold a new task back.
func (l *lane) full() bool { return l != nil && l.active >= l.limit }

// enterLocked passes e through its lane, or marks it as held.
func (e *entry) enterLocked() {
	if e.held = e.lane.full(); !e.held && e.lane != nil {
		e.lane.active++
	}
}

// leaveLocked records that a task which l let through is gone, and lets the
// next one through. The caller must then settle the pool.
func (l *lane) leaveLocked() {
	if l == nil {
		return
	}
	if e := l.held.Front(); e != nil {
		e.turn.Remove()
		e.held = false
		e.pool.lineUpLocked(e)
		return
	}
	l.active--
	l.noteIdleLocked()
}

func (l *lane) noteIdleLocked() {
	if l != nil && l.active == 0 && l.onIdle != nil {
		l.onIdle()
	}
}

// discardLocked recycles e, which has been taken out of the pool's lists and
// will never run.
func (e *entry) discardLocked() {
	if !e.held {
		e.lane.leaveLocked()
	}
	e.freeLocked()
}
