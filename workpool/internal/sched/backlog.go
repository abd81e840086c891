package sched

import (
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A backlog has the oldest of the tasks that a lane holds, for as long as none of them
// may have to leave from the middle. They are counted as entries are, but take a tenth
// of the memory, and the next is beside the last.
type backlog struct {
	len         int
	head, tail  int // places in first and last
	first, last *chunk
	node        list.Node[*lane] // in pool.backlogs
}

// A chunk is a piece of a backlog.
type chunk struct {
	next  *chunk
	tasks [chunkSize]heldTask
}

const chunkSize = 10

type heldTask struct {
	task Task
	at   time.Duration // as in entry
}

// holdBack accepts t into the backlog of l, which may be nil, if it belongs there, and
// reports whether it did. The pool must have room, and the caller must then update that.
func (l *lane) holdBack(t Task) bool {
	if !l.busy() || l.held.Len() > 0 || t.Call().follower() != nil {
		return false
	}
	p, b := l.set.pool, &l.backlog
	if p.cfg.MaxQueueDelay > 0 || p.cfg.Overflow == DropOldest {
		return false // the pool could not find its oldest task
	}
	switch {
	case b.len == 0:
		b.first = p.s.spareChunks.Get()
		b.last, b.head, b.tail = b.first, 0, 0
		p.backlogs.PushBack(&b.node, l)
	case b.tail == chunkSize:
		b.last.next = p.s.spareChunks.Get()
		b.last, b.tail = b.last.next, 0
	}
	b.last.tasks[b.tail] = heldTask{t, p.stamp()}
	b.tail++
	b.len++
	l.set.n++
	p.countAccepted(1)
	return true
}

// holdQuickly is holdBack for a key, if t would plainly be accepted.
func (l *lane) holdQuickly(t Task) bool {
	if !l.busy() || l.backlog.len >= l.bound {
		return false
	}
	p := l.set.pool
	p.lockDoor()
	room := p.ring.Below(min(p.room, p.cfg.QueueSize-p.entries))
	ok := room && p.stop == open && l.holdBack(t)
	if ok {
		p.room--
	}
	p.unlockDoor()
	return ok
}

// shift removes the oldest task from l's backlog, and leaves the counts to its caller.
func (l *lane) shift() heldTask {
	b := &l.backlog
	c := b.first
	h := c.tasks[b.head]
	c.tasks[b.head].task = nil
	b.head++
	if b.len--; b.len == 0 || b.head == chunkSize {
		b.first, b.head, c.next = c.next, 0, nil
		l.set.pool.s.spareChunks.Put(c)
	}
	if b.len == 0 {
		b.last = nil
		b.node.Remove()
	}
	return h
}

// unhold gives an entry to the oldest task of l's backlog. Unless l lets it through it
// is out of order, and must be evicted at once.
func (l *lane) unhold() *entry {
	p, h := l.set.pool, l.shift()
	l.set.n-- // it is about to be counted afresh
	p.countAccepted(-1)
	e := p.newEntry(&Request{Task: h.task, Set: l.set, lane: l})
	e.enterLane()
	p.accept(e)
	e.at = h.at
	return e
}

// dropBacklog empties the backlog of l, which may be nil, and returns how many tasks
// it had. The caller must count them as lost.
func (l *lane) dropBacklog() int {
	if l == nil {
		return 0
	}
	n := l.backlog.len
	l.backlog.node.Remove()
	l.backlog = backlog{}
	l.set.pool.countQueued(-n)
	return n
}

// followOn gives f, whose task has returned, the next task of the same key in the same
// slot and entry, and reports whether it could. That task would otherwise go to the
// back of the line, so it may stay only if there is a free slot for whoever is first.
func (f *frame) followOn() bool {
	p, e := f.pool, f.entry
	if e == nil || e.lane == nil {
		return false
	}
	l := e.lane
	if l.key == nil || l.backlog.len == 0 || l.outside.Len() > 0 || f.nested.Load() || f.late || e.also != nil || e.set.nested {
		return false
	}
	for q := p; q != nil; q = q.parent {
		if q.free() <= 0 || q.halted() {
			return false
		}
	}
	e.set.finish(f.task, nil) // the set has another task, so no wait for it ends
	h := l.shift()
	p.countQueued(-1)
	e.task, f.task, f.at = h.task, h.task, h.at
	f.tasks++
	if p.crowded() || p.s.tuner != nil {
		p.settle()
	}
	return true
}
