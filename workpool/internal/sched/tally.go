package sched

import "sync/atomic"

// A tally is what workers write to a set as they go from one of its members to the
// next, with no lock.
//
// So the set's lane, if it has one, may count members that have ended, and hold back
// tasks that could start. That costs nothing while a member is still on the ring, ahead
// of them. Whoever takes the last one makes the lane catch up.
type tally struct {
	taken atomic.Uint64 // members ever popped
	ended atomic.Int64  // members that have ended, and are still in lane.active
	last  atomic.Uint64 // Set.pushed while the lane is busy, and otherwise 0
}

// maxEnded bounds how many tasks a lane lets through in one critical section.
const maxEnded = 64

// behind reports whether s, which may be nil, has a lane that must catch up. It needs
// no lock.
func (s *Set) behind() bool {
	if s == nil {
		return false
	}
	last := s.last.Load()
	return last != 0 && (s.taken.Load() >= last || s.ended.Load() >= maxEnded)
}

// catchUp is moveUp, after taking in the members that have ended. l may be nil.
func (l *lane) catchUp() {
	if l == nil {
		return
	}
	s := l.set
	if s.pushed == 0 {
		l.moveUp()
		return
	}
	for {
		l.active -= int(s.ended.Swap(0))
		if l.moveUp(); !l.busy() {
			s.last.Store(0)
			return
		}
		// A worker adds to taken and ended, and then reads last. This does the
		// reverse, so at least one of the two sees the other.
		s.last.Store(s.pushed)
		if s.taken.Load() < s.pushed || s.ended.Load() == 0 {
			return
		}
	}
}

// prepare makes l, which may be nil, ready to judge a new task. If l is then busy,
// the workers know it.
func (l *lane) prepare(ifFull IfFull) {
	if l.busy() && (!l.holds() || ifFull == Try) {
		l.catchUp()
	}
}
