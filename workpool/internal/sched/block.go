package sched

import "github.com/basin/basin/internal/base/list"

// A submitter is the part of a wait that is for room.
type submitter struct {
	request Request          // its Task is nil once the outcome is decided
	err     error            // why the task was refused, or a doer's was dropped
	inPool  list.Node[*wait] // in pool.blocked or pool.outside
	ongoing bool             // its task is nested, or joins a group that had other work
	number  int64            // as in a turn
	ahead   uint64           // the tasks that the pool had accepted when it came
	pass    func()           // letPast
}

// block has r's task wait for room. Meanwhile the task competes for a slot, even in a
// pool that has no queue. Unless the submitter is a doer, block returns the outcome,
// and releases the lock until then.
func (p *Pool) block(r *Request) error {
	s, w := r.queue, r.doer()
	if w == nil {
		w = p.s.spareSubmitters.Get().init(p)
	}
	w.request, w.ongoing, w.ahead = *r, r.sponsor.live() != nil || r.ongoing(), p.serial
	p.countBlocked(w, 1)
	makers := &p.all // of room
	if s.full() {
		makers = &s.nest
		s.outside.PushBack(&w.node, w)
		p.outside.PushBack(&w.inPool, w)
	} else {
		w.knock()
		s.review()
	}
	if r.doer() != nil {
		return nil
	}

	if f, _ := p.submitter(r); f != nil {
		f.nest.AwaitRoom(&w.edge, makers, w.pass)
	}
	p.settle()
	if err := w.await(r.Ctx); err != nil {
		w.turnAway(err)
	}
	p.admitted--
	r.lost, r.queue = w.request.lost, nil // a key's may have gone
	err := w.err
	if w.reset(); len(p.s.spareSubmitters) < keepCapacity {
		p.s.spareSubmitters.Put(w)
	}
	return err
}

// knock has w wait for room in the pool. The caller must then review its set.
func (w *wait) knock() {
	s := w.request.queue
	p := s.pool
	w.node.Remove()
	w.inPool.Remove()
	p.turns++
	w.number = p.turns
	s.blocked.PushBack(&w.node, w)
	p.blocked.PushBack(&w.inPool, w)
}

// crowded reports whether a submitter waits for room and none is on its way to
// look for it.
//
// Like workers, submitters are woken one at a time, each by the one before. By
// the time one runs there is usually room for many tasks, so it goes on for a
// while before it blocks again, instead of parking once for every task.
func (p *Pool) crowded() bool { return p.blocked.Len() > 0 && p.admitted == 0 }

// admit lets blocked submitters in, if the queue has room. Pool.next offers them slots.
func (p *Pool) admit() {
	// A pop makes room and then looks at the gate, and this does the reverse,
	// so at least one of the two sees the other.
	for p.shutGate(); p.crowded() && p.hasRoom(true); {
		p.blocked.Front().letIn()
	}
}

// overdue reports whether w, which is blocked, has seen as many tasks leave the
// queue as were ahead of it. It then takes the next slot, or else tasks that
// are queued past the bound could keep the pool full for ever.
func (p *Pool) overdue(w *wait) bool { return p.admitted == 0 && p.left() >= max(w.ahead, p.letIn) }

// letIn accepts w's task.
func (w *wait) letIn() {
	r := &w.request
	p := r.queue.pool
	p.add(r, w.answer())
	r.queue.review()
	p.letIn = p.serial
}

// keyBlocked reports whether s is a key's, and has a blocked task, which no other may pass.
func (s *Set) keyBlocked() bool { return s.key != nil && s.blocked.Len() > 0 }

// admitAhead accepts the blocked tasks that are ahead of w on a key, or all if w is nil,
// because a later one is about to pass the bound.
func (s *Set) admitAhead(w *wait) {
	for s.keyBlocked() && s.blocked.Front() != w {
		s.blocked.Front().letIn()
	}
}

// letPast accepts w's task past the bound, because nothing else can make room.
func (w *wait) letPast() {
	s := w.request.queue
	s.admitAhead(w)
	w.letIn()
	s.pool.update()
}

// start accepts w's task, to run at once.
func (w *wait) start() job {
	r := &w.request
	return r.queue.start(r.queue.push(w.answer(), r.entry))
}

// turnAway refuses w's task. The caller must then settle the pool.
func (w *wait) turnAway(err error) {
	r := &w.request
	w.answer()
	if w.err = err; r.doer() != nil {
		w.end()
		r.Set.withdraw()
	}
	r.queue.vacate()
}

// answer ends w's wait for room, and returns its task. A doer goes on to wait for a slot.
func (w *wait) answer() Task {
	r := &w.request
	p, t := r.queue.pool, r.Task
	w.node.Remove()
	w.inPool.Remove()
	p.countBlocked(w, -1)
	if r.Task = nil; r.doer() == nil {
		p.admitted++
		w.end()
	}
	return t
}

func (p *Pool) countBlocked(w *wait, by int) {
	p.tally(func(n *counts) { n.blocked += by })
	if w.request.doer() != nil {
		p.s.doers += by
	}
}

// holdsProducer reports whether r's submitter must wait for the limit of s. The set's own
// tasks, and those nested in them, never do, because they may be what fills it.
func (s *Set) holdsProducer(r *Request) bool {
	if s.key != nil || s.limit == 0 || r.IfFull == Try || s.dropped != nil {
		return false
	}
	f, _ := s.pool.submitter(r)
	return !f.nestedIn(s, s.owner.live())
}

// awaitPlace waits until s is not busy, which is to wait for every task that could
// make room. Meanwhile it releases the lock.
func (s *Set) awaitPlace(r *Request) error {
	p, w := s.pool, s.pool.newWait()
	defer w.free()
	f, blocked := p.submitter(r)
	s.watch()
	s.outside.PushBack(&w.node, w)
	p.countBlocked(w, 1)
	defer p.countBlocked(w, -1)
	w.begin(s, f, blocked)
	if err := w.await(r.Ctx); err != nil {
		w.end()
		return err
	}
	s.reserved--
	r.Owed = true
	return nil
}
