package sched

import (
	"context"
	"errors"
	"time"

	"github.com/basin/basin/workpool/internal/goroutine"
)

// These are reasons for which a task is refused.
var (
	ErrFull      = errors.New("workpool: pool is full")
	ErrClosed    = errors.New("workpool: pool is closed")
	ErrNoRoom    = errors.New("workpool: no room")
	ErrSelfWait  = errors.New("workpool: a task would wait for itself")
	errZeroLimit = errors.New("workpool: group has a limit of 0")
)

// maxExcess is how many of its submissions a task may have queued past a bound,
// before it waits for room like anybody else.
const maxExcess = 4096

// A Task is work for a pool. It may also be a [Loser].
type Task interface {
	// Call returns the task's context, or nil if it has none.
	Call() *Call
	// Run does the work. ctx stands for the Call, and is nil if that is.
	Run(ctx context.Context) error
	// Finish is called once for each accepted task that is in a Set, after the
	// task has given up its slot and been counted. err is what Run returned,
	// or why the task was dropped, or its panic. The engine's lock is held, so
	// Finish must not block, use the pool or reach the user's code.
	Finish(err error)
}

// A Func is a task with no context. Making it a Task does not allocate.
type Func func()

// Call returns nil.
func (Func) Call() *Call { return nil }

// Run calls f.
func (f Func) Run(context.Context) error { f(); return nil }

// Finish does nothing.
func (Func) Finish(error) {}

// IfFull says what a submitter wants from a full pool.
type IfFull int8

const (
	// Obey asks for what Overflow says. See Pool.overflow for nested tasks.
	Obey IfFull = iota
	// Try asks for ErrFull.
	Try
	// Probe asks for ErrNoRoom, which does not count as a rejection. A nested
	// task is accepted anyway.
	Probe
	// Insist asks for the task to be queued past the bound.
	Insist
)

// A Request asks a pool to accept a task.
type Request struct {
	Task   Task
	Set    *Set // nil if the task is detached
	Also   *Set // if not nil, stands for this task alone, and can be waited for
	IfFull IfFull
	// Ctx bounds the wait for room. It may be nil.
	Ctx context.Context
	// Caller is what [Pool.Caller] says of the submitter's context.
	Caller *Call
	// Watch, if not nil, can drop the task.
	Watch *Watch
	// Owed means that the task finishes work that was accepted earlier, so a
	// pool that is draining still takes it.
	Owed bool

	lane    *lane
	doer    *wait
	sponsor *frame // the task on whose behalf it passes a bound
}

func (r *Request) detached() bool { return r.doer == nil && (r.Set == nil || r.Set.keyed) }

// submitter is scheduler.caller for r.
func (p *Pool) submitter(r *Request) (f *frame, blocked bool) {
	if r.Set != nil {
		return r.Set.caller(goroutine.Current(), r.Caller)
	}
	return p.s.caller(goroutine.Current(), r.Caller)
}

// nestedIn returns the task that r is nested in, for which to wait for room might be
// to wait for itself, or nil. Detached work is nested only through a task's context.
func (p *Pool) nestedIn(r *Request) *frame {
	if r.detached() && r.Caller.running() == nil {
		return nil
	}
	if f, _ := p.submitter(r); f != nil && f.task != nil { // a callback has none
		return f
	}
	return nil
}

// Post submits a detached task. ctx, which may be nil, is the submitter's. If the
// pool is open and plainly has room, it needs only the door.
func (p *Pool) Post(ctx context.Context, t Task, ifFull IfFull) error {
	var at time.Duration
	if p.stamped {
		at = p.s.now()
	}
	p.door.Lock()
	switch {
	case !p.ring.Below(p.room):
		p.door.Unlock()
		return p.postSlowly(ctx, t, ifFull)
	case p.hasOwnWork: // so the scheduler already sees to this pool
		p.ring.Push(item{task: t}, at)
		p.door.Unlock()
	case p.parent == nil && p.s.singly():
		w := p.s.handOver(t)
		p.door.Unlock()
		w.rouse()
	default:
		p.ring.Push(item{task: t}, at)
		if p.parent != nil {
			p.door.Unlock()
			p.s.mu.Lock()
		}
		p.settle()
		p.s.unlock()
	}
	return nil
}

func (p *Pool) postSlowly(ctx context.Context, t Task, ifFull IfFull) error {
	r := Request{Task: t, IfFull: ifFull, Ctx: ctx}
	if ctx != nil {
		r.Caller = p.Caller(ctx)
	}
	return p.Submit(&r)
}

// Submit asks p to accept a task. After an error, the task is the caller's.
func (p *Pool) Submit(r *Request) error {
	p.s.mu.Lock()
	return p.submit(r)
}

// submit releases the lock.
func (p *Pool) submit(r *Request) error {
	var v verdict
	if r.Set != nil {
		r.lane = r.Set.lane
	}
	if r.lane != nil && r.lane.holdsProducer(r) {
		r.lane.decideInTurn(r, &v)
	} else {
		p.decide(r, &v)
	}
	if v.accepted() {
		p.s.unlock()
		return nil
	}
	if r.Set != nil {
		r.Set.handle = nil // it is about to be used without the lock
	}
	p.s.unlock()
	return p.carryOut(r, &v)
}

// A verdict is what a submitter has left to do once it has released the lock.
type verdict struct {
	err       error      // the task is refused
	blocked   *submitter // wait for room
	inline    bool       // run the task
	displaced *loss      // report the task that made room
	cancelled error      // the task was cancelled before it could be found
}

// accepted reports whether the task was accepted, and nothing is left to do.
func (v *verdict) accepted() bool {
	return v.err == nil && v.blocked == nil && !v.inline && v.displaced == nil && v.cancelled == nil
}

// decide accepts or refuses r's task, or arranges for something else. It
// settles p.
func (p *Pool) decide(r *Request, v *verdict) {
	l := r.lane
	switch {
	case l != nil && l.limit == 0:
		v.err = errZeroLimit
	case r.IfFull == Try && l.busy() && l.key == nil: // a group at its limit
		v.err = ErrNoRoom
	case p.stop != open && !p.drains(r):
		v.err = ErrClosed
	case r.IfFull == Insist || !l.full() && p.hasRoom(l.busy()):
		p.add(r, v)
		if p.parent == nil && p.hasOwnWork && (p.expiry.set || p.cfg.MaxQueueDelay == 0) {
			p.room = min(p.room, p.cfg.QueueSize-p.entries) // one more task changes nothing else
			return
		}
	default:
		if t := p.s.tuner; t != nil && !l.busy() {
			t.noteFull(p)
		}
		p.overflow(r, v)
	}
	p.settle()
}

// overflow decides about a task that finds its pool or its key full.
func (p *Pool) overflow(r *Request, v *verdict) {
	if r.IfFull == Try {
		p.reject(v)
		return
	}
	policy, f := p.cfg.Overflow, p.nestedIn(r)
	// Nested work passes the bound, except what a task leaves for another pool that sheds.
	nested := f != nil && (!r.detached() || f.pool == p || policy == Block || policy == CallerRuns)
	switch {
	case nested && (f.excess < maxExcess || r.doer != nil):
		r.sponsor = f
		p.add(r, v)
	case nested:
		r.sponsor = f
		v.blocked = p.block(r)
	case r.IfFull == Probe:
		v.err = ErrNoRoom
	case policy == Reject:
		p.reject(v)
	case policy == DropOldest:
		p.displace(r, v)
	case policy == CallerRuns && !p.paused && r.lane == nil:
		v.inline = true
		p.n.accepted++
		p.n.inline++
		p.n.inlined++
		if r.Set != nil {
			r.Set.n++
		}
	default:
		v.blocked = p.block(r)
	}
}

func (p *Pool) reject(v *verdict) {
	v.err = ErrFull
	for q := p; q != nil; q = q.parent {
		q.n.rejected++
	}
}

// add accepts r's task, room or no room.
func (p *Pool) add(r *Request, v *verdict) {
	switch plain := r.sponsor == nil && r.doer == nil; {
	case plain && r.Set == nil:
		p.lockDoor()
		p.ring.Push(item{task: r.Task}, p.stamp())
		p.unlockDoor()
	case plain && r.lane != nil && r.lane.holdBack(r.Task):
	default:
		e := p.newEntry(r)
		if f := r.sponsor; f != nil {
			e.sponsor = f.ref()
			f.excess++
		}
		e.enterLane()
		p.accept(e)
	}
	v.cancelled = r.cancelled()
}

// displace accepts r's task in place of the oldest of its key, if that is full,
// or else of the oldest in the pool.
func (p *Pool) displace(r *Request, v *verdict) {
	if l := r.lane; l != nil {
		l.visitors++ // the victim may be its only task
		defer func() { l.visitors-- }()
	}
	var victim loss
	var found bool
	if !r.lane.full() {
		victim, found = p.evictOldest(ErrDisplaced, anyAge)
	} else if e := r.lane.held.Front(); e != nil {
		victim, found = e.evict(ErrDisplaced), true
	}
	switch {
	case found:
		displaced := victim
		v.displaced = &displaced
		p.add(r, v)
	case !r.lane.full() && p.hasRoom(r.lane.busy()): // a worker has just made some
		p.add(r, v)
	default: // it is full of running tasks
		p.reject(v)
	}
}

// cancelled returns why r's task is no longer wanted, or nil.
func (r *Request) cancelled() error {
	switch {
	case r.Watch != nil && r.Watch.withdrawn != nil:
		return r.Watch.withdrawn
	case r.Set != nil:
		return r.Set.dropped
	}
	return nil
}

// carryOut does what v says. It is called without the lock.
func (p *Pool) carryOut(r *Request, v *verdict) error {
	switch {
	case v.blocked != nil:
		p.awaitRoom(r, v)
	case v.err != nil:
		r.refused(v.err)
	case v.inline:
		_ = p.runOutside(r) // its set hears the outcome
	case v.displaced != nil:
		p.s.lose(r.Caller, *v.displaced)
	}
	switch { // the submitter need not wait for a callback
	case v.cancelled == nil:
	case r.Watch != nil:
		go r.Watch.withdraw(v.cancelled)
	case p.s.cfg.OnDrop == nil && r.Set.listener != nil:
		r.Set.Drop(v.cancelled)
	default:
		go r.Set.Drop(v.cancelled)
	}
	return v.err
}

// refused tells r's set of a refusal that its submitter did not ask for. It is
// called without the lock.
func (r *Request) refused(err error) {
	r.Watch.stop()
	if r.IfFull != Try && r.IfFull != Probe {
		r.Set.fail(err)
	}
}
