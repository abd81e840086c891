package sched

import "github.com/basin/basin/workpool/internal/nest"

// A submitter is a goroutine that waits for room.
type submitter struct {
	entry   *entry     // nil once the outcome is decided
	result  chan error // has room for the outcome
	ongoing bool       // its task is nested, or joins a group that had other work
	turn    uint64     // the tasks that came to the pool before it
	edge    nest.Wait  // if it is a task's
	pass    func()     // letPast
}

// block gives r's task an entry without accepting it. So the task keeps its
// place in its lane, and competes for a slot even in a pool that has no queue.
func (p *Pool) block(r *Request) *submitter {
	sub := p.s.spareSubmitters.Get()
	if sub.result == nil {
		sub.result = make(chan error, 1)
		sub.pass = sub.letPast
	}
	sub.ongoing = r.sponsor != nil || r.Set.ongoing()
	joined, _ := p.progress()
	sub.turn = joined + uint64(p.blocked.Len())
	e := p.newEntry(r)
	e.submitter, sub.entry = sub, e
	p.countBlocked(1)
	makers := &p.all // of room
	if e.lane.full() {
		makers = &e.lane.await().nest
		e.held = true
		e.lane.outside.PushBack(&e.turn, e)
		p.outside.PushBack(&e.age, e)
	} else {
		p.knock(e)
	}
	if r.doer == nil { // a doer has its wait already
		if f, _ := p.submitter(r); f != nil {
			f.nest.AwaitRoom(&sub.edge, makers, sub.pass)
		}
	}
	return sub
}

// letPast accepts sub's task past the bound, because nothing else can make room.
func (sub *submitter) letPast() {
	e := sub.entry
	p := e.pool
	if p.outside.Has(&e.age) {
		e.turn.Remove()
		e.age.Remove()
		p.knock(e)
	}
	p.letIn(e)
	p.update()
}

// knock lines up e, which is blocked, for room in the pool.
func (p *Pool) knock(e *entry) {
	p.blocked.PushBack(&e.age, e)
	if e.enterLane(); !e.held {
		p.lineUp(e)
	}
}

// awaitRoom waits until r's task is accepted or refused, and updates v. It is
// called without the lock.
func (p *Pool) awaitRoom(r *Request, v *verdict) {
	s, sub := p.s, v.blocked
	var done <-chan struct{}
	if r.Ctx != nil {
		done = r.Ctx.Done()
	}
	select {
	case v.err = <-sub.result:
	case <-done:
		p.giveUp(sub, r.Ctx.Err())
		v.err = <-sub.result
	}
	if v.err != nil {
		r.refused(v.err)
	}

	s.mu.Lock()
	defer s.unlock()
	s.spareSubmitters.Put(sub)
	p.admitted--
	if v.err == nil {
		v.cancelled = r.cancelled()
	} else if r.Set != nil {
		r.Set.n--
		r.Set.attend()
	}
	p.settle()
}

// giveUp refuses sub's task, unless its outcome is already decided. It takes
// the lock.
func (p *Pool) giveUp(sub *submitter, err error) {
	p.s.mu.Lock()
	defer p.s.unlock()
	if sub.entry != nil {
		p.turnAway(sub.entry, err)
		p.settle()
	}
}

// crowded reports whether a submitter waits for room and none is on its way to
// look for it.
//
// Like workers, submitters are woken one at a time, each by the one before. By
// the time one runs there is usually room for many tasks, so it goes on for a
// while before it blocks again, instead of parking once for every task.
func (p *Pool) crowded() bool { return p.blocked.Len() > 0 && p.admitted == 0 }

// admit lets the first blocked submitter in, if the queue has room. A slot is
// offered to it by Pool.next.
func (p *Pool) admit() {
	// A pop makes room and then looks at the gate, and this does the reverse,
	// so at least one of the two sees the other.
	p.shutGate()
	if p.hasRoom(true) {
		p.letIn(p.blocked.Front())
	}
}

// overdue reports whether e, which is blocked, has seen as many tasks leave the
// queue as were ahead of it. It then takes the next slot, or else tasks that
// are queued past the bound could keep the pool full for ever.
func (p *Pool) overdue(e *entry) bool {
	_, left := p.progress()
	return p.admitted == 0 && left >= e.submitter.turn
}

// letIn accepts e, which is blocked.
func (p *Pool) letIn(e *entry) {
	p.answer(e, nil)
	if !e.held {
		e.leaveLine()
	}
	p.accept(e)
}

// turnAway disposes of e, which is blocked, and gives its submitter err.
func (p *Pool) turnAway(e *entry, err error) {
	p.answer(e, err)
	set, also := e.set, e.also
	if e.leaveLine(); e.doer != nil {
		p.s.doers--
	}
	e.finish(nil)
	set.review()
	also.review()
}

func (p *Pool) answer(e *entry, err error) {
	e.age.Remove()
	p.countBlocked(-1)
	p.admitted++
	e.submitter.edge.End()
	e.submitter.entry = nil
	e.submitter.result <- err
	e.submitter = nil
}

func (p *Pool) countBlocked(n int) {
	for q := p; q != nil; q = q.parent {
		q.n.blocked += n
	}
}
