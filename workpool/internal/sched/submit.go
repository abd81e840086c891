package sched

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/nest"
	"github.com/basin/basin/workpool/internal/task"
)

// These are reasons for which a task is refused.
var (
	ErrFull      = errors.New("workpool: pool is full")
	ErrClosed    = errors.New("workpool: pool is closed")
	ErrNoRoom    = errors.New("workpool: no room")
	ErrSelfWait  = errors.New("workpool: a task would wait for itself")
	errZeroLimit = errors.New("workpool: group has a limit of 0")
	errInline    = errors.New("workpool: the submitter must run the task")
)

// maxExcess is how many of its submissions a task may have queued past a bound,
// before it waits for room like anybody else.
const maxExcess = 4096

// A Task is work for a pool.
type Task interface {
	// Call returns the task's context, or nil if it has none.
	Call() *Call
	// Run does the work. ctx stands for the Call, and is nil if that is.
	Run(ctx context.Context) error
	// Finish is called once for each accepted task that is in a Set, after the
	// task has given up its slot and been counted. err is what Run returned,
	// or why the task was dropped, or its panic. The engine's lock is held, so
	// Finish must not block, use the pool or reach the user's code. It may be left
	// out for a task of a key, or of a group whose Handle keeps its set to itself.
	Finish(err error)
}

// A Func is a task with no context.
type Func = task.Func[frame]

// An Awaited is the task of a Do or of a group's Submit.
type Awaited = task.Awaited[frame]

// A Call is the context of a task.
type Call = task.Call[frame]

// A Follower is a Call that also ends with another context.
type Follower = task.Follower[frame]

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
	Inner  *Set // if not nil, an inner set of Set that is to have the task
	IfFull IfFull
	// Ctx bounds the wait for room. It may be nil.
	Ctx context.Context
	// Caller is what [Pool.Caller] says of the submitter's context.
	Caller *Call
	// Owed means that the task finishes work that was accepted earlier, so a
	// pool that is draining still takes it.
	Owed bool

	queue   *Set     // whose lane is to have the task
	entry   *entry   // nil unless the task has one
	sponsor frameRef // the task on whose behalf it passes a bound
	lost    *Loss    // for the submitter to report
}

// lane returns the set whose lane r's task belongs in, or nil if it is in none.
func (r *Request) lane() *Set { return cmp.Or(r.Inner, r.Set) }

func (r *Request) doer() *wait { return r.entry.waiter() }

func (r *Request) detached() bool { return r.doer() == nil && (r.Set == nil || r.Set.keyed) }

// ongoing reports whether r is for a group that has other work.
func (r *Request) ongoing() bool { return r.Set != nil && r.Set.listener != nil && r.Set.n > 1 }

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
	if r.detached() && r.Caller.Running() == nil {
		return nil
	}
	if f, _ := p.submitter(r); f != nil && f.mode != nest.Slotless { // a callback is not a task
		return f
	}
	return nil
}

// Post submits a detached task. ctx, which may be nil, is the submitter's.
func (p *Pool) Post(ctx context.Context, t Task, ifFull IfFull) error {
	s, at := p.s, time.Duration(0)
	if p.stamped {
		at = s.now()
	}
	switch s.mu.Lock(); {
	case !p.ring.Below(p.room):
		s.mu.Unlock()
		r := Request{Task: t, IfFull: ifFull, Ctx: ctx}
		if ctx != nil {
			r.Caller = p.Caller(ctx)
		}
		return p.Submit(&r)
	case p.hasOwnWork: // so the scheduler already sees to this pool
		p.pushRing(t, at)
		s.mu.Unlock()
	case s.singly():
		w := s.handOver(t)
		s.mu.Unlock()
		w.Rouse()
	default:
		p.pushRing(t, at)
		s.endLease()
		p.settle()
		s.Unlock()
	}
	return nil
}

// Submit asks p to accept a task. After an error, the task is the caller's.
func (p *Pool) Submit(r *Request) error {
	p.s.mu.Lock()
	return p.submit(r)
}

// submit releases the lock. Its caller need not have ended the lease.
func (p *Pool) submit(r *Request) error {
	if r.Set != nil && p.addQuickly(r, r.lane()) {
		p.s.Unlock()
		return nil
	}
	p.s.endLease()
	err := p.offer(r)
	if err != nil {
		return p.refuse(r, err)
	}
	switch p.s.Unlock(); {
	case r.lost == nil:
	case r.lost.Cancelled() && p.s.cfg.OnDrop:
		go p.s.lose(nil, *r.lost) // the submitter need not wait for a callback
	default:
		p.s.lose(r.Caller, *r.lost)
	}
	return nil
}

// offer accepts r's task and settles p, or else returns an error for refuse. If the
// submitter has to wait, it releases the lock meanwhile.
func (p *Pool) offer(r *Request) error {
	s := r.lane()
	if s != nil {
		r.Set.n++
	} else if s = p.loose; s == nil {
		s = p.newLoose()
		p.loose = s
	}
	r.queue = s
	if s.busy() && s.holdsProducer(r) {
		if err := s.awaitPlace(r); err != nil {
			return err
		}
	}
	switch {
	case s.limit == 0:
		return errZeroLimit
	case r.IfFull == Try && s.busy() && s.key == nil: // a group at its limit
		return ErrNoRoom
	case p.stop != open && !p.drains(r):
		return ErrClosed
	case r.IfFull == Insist || !s.full() && !s.keyBlocked() && p.hasRoom(s.busy()) || r.Set != nil && r.Set.dropped != nil:
		p.add(r, r.Task)
	default:
		if t := p.s.tuner; t != nil && !s.busy() && p.lacksRootSlot() {
			t.TurnedAway()
		}
		if err := p.overflow(r); err != nil {
			return err
		}
	}
	p.settle()
	return nil
}

// overflow is offer for a task that finds its pool or its key full.
func (p *Pool) overflow(r *Request) error {
	if r.IfFull == Try {
		return p.reject()
	}
	policy, f := p.cfg.Overflow, p.nestedIn(r)
	switch {
	// Nested work passes the bound, except what a task leaves for another pool that sheds.
	case f != nil && (!r.detached() || f.pool == p || policy == Block || policy == CallerRuns):
		if r.sponsor = f.ref(); f.excess < maxExcess {
			r.queue.admitAhead(nil)
			p.add(r, r.Task)
			return nil
		}
	case r.IfFull == Probe:
		return ErrNoRoom
	case policy == Reject:
		return p.reject()
	case policy == DropOldest:
		return p.displace(r)
	case policy == CallerRuns && !p.paused && r.queue.limit == Unlimited:
		p.n.accepted++
		p.n.inline++
		p.n.inlined++
		return errInline
	}
	return p.block(r)
}

func (p *Pool) reject() error {
	p.tally(func(n *counts) { n.rejected++ })
	return ErrFull
}

// add accepts t, which is r's task, room or no room.
func (p *Pool) add(r *Request, t Task) {
	s := r.queue
	if f := r.sponsor.live(); f != nil {
		if f.excess++; r.entry == nil {
			r.entry = new(entry)
		}
		r.entry.sponsor = r.sponsor
	}
	if s.loose && r.entry == nil {
		p.pushRing(t, p.stamp())
	} else if place := s.push(t, r.entry); r.Set != nil && r.Set.dropped != nil {
		lost := s.evict(place, r.Set.dropped)
		r.lost = &lost
	} else {
		s.review()
	}
}

// displace accepts r's task in place of the oldest of its key, if that is full,
// or else of the oldest in the pool.
func (p *Pool) displace(r *Request) error {
	s := r.queue
	full := s.full()
	victim, found := new(Loss), false
	if s.reserved++; !full {
		*victim, found = p.evictOldest(ErrDisplaced, anyAge)
	} else {
		spared := s.ready // it is about to run
		for place := range s.cells.All() {
			if spared--; spared < 0 {
				*victim, found = s.evict(place, ErrDisplaced), true
				break
			}
		}
	}
	if s.reserved--; found {
		r.lost = victim
	} else if full || !p.hasRoom(s.busy()) { // unless a worker has just made some
		return p.reject()
	}
	s.admitAhead(nil)
	p.add(r, r.Task)
	return nil
}

// refuse acts on an error from offer, and returns what the submitter is to get. It
// releases the lock.
func (p *Pool) refuse(r *Request, err error) error {
	if r.queue != nil {
		r.queue.vacate()
	}
	p.settle()
	if err == errInline { //nolint:errorlint // it is never wrapped
		p.s.Unlock()
		if r.doer() != nil {
			return p.runOutside(r.Ctx, r.Task, r.Set, false)
		}
		// A goroutine's labels cannot be read, so the submitter's could not be put back.
		_ = p.runOutside(r.Ctx, r.Task, r.Set, p.s.cfg.Labels) // its set hears the outcome
		return nil
	}
	// A group hears of a refusal that it did not ask for, while the task still keeps it from being empty.
	if r.Set != nil && r.IfFull != Try {
		p.s.Unlock()
		r.Set.fail(err)
		p.s.Lock()
	}
	r.Set.withdraw()
	p.s.Unlock()
	return err
}

// withdraw takes a task that was refused out of s, which may be nil.
func (s *Set) withdraw() {
	if s != nil {
		s.n--
		s.attend()
	}
}
