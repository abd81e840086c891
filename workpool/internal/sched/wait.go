package sched

import (
	"context"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/nest"
	"github.com/basin/basin/workpool/internal/park"
	"github.com/basin/basin/workpool/internal/task"
)

// A wait is a goroutine that waits for some tasks. It is ended under the lock, by
// whoever ends the last of them, so no slot can change hands in between.
type wait struct {
	s    *scheduler
	set  *Set
	node list.Node[*wait] // in set.waits, a Ticket, lane.blocked or lane.outside
	spot park.Spot
	over bool

	// These are for a wait on behalf of a task.
	edge    nest.Wait
	blocked *frame // the task, if the goroutine is its own
	glancer *frame // the task, if there is no goroutine; see Handle.Glance

	// These are for a goroutine that runs tasks itself; see do.go.
	id     goroutine.ID
	caller *task.Call[frame] // as in Request; Go 1.25 cannot resolve the alias here
	next   *frame            // a task that has been given to it
	woke   time.Duration     // when it took that up
	entry  entry             // that of the task of a Do
	own    Set               // stands for that task, or for a report

	submitter
}

// newWait needs no lock.
func (p *Pool) newWait() *wait {
	w, _ := p.s.spareWaits.Get().(*wait)
	if w == nil {
		w = new(wait)
	}
	return w.init(p)
}

func (w *wait) init(p *Pool) *wait {
	if w.pass == nil {
		w.s, w.entry.doer, w.pass = p.s, w, w.letPast
	}
	w.own.Init(p)
	return w
}

// free recycles w, which is over. It needs no lock.
func (w *wait) free() {
	w.reset()
	w.s.spareWaits.Put(w)
}

func (w *wait) reset() {
	w.set, w.caller, w.next, w.err, w.over = nil, nil, nil, nil, false
	if w.request.queue != nil {
		w.request = Request{}
	}
}

// frameOf returns the topmost frame of a goroutine, or nil.
func (s *scheduler) frameOf(id goroutine.ID) *frame {
	if h := s.homes.Find(id); h != nil {
		return h.Value
	}
	return nil
}

// caller returns the task on whose behalf the calling goroutine, id, uses the context
// of c, or nil. That is the goroutine's own if it has one, and then it is blocked by
// whatever blocks the goroutine. This is the fourth rule.
func (s *scheduler) caller(id goroutine.ID, c *Call) (f *frame, blocked bool) {
	f = s.frameOf(id)
	if blocked = f != nil; !blocked {
		f = c.Running()
	}
	if f == nil || f.set != nil {
		return f, blocked
	}
	if !f.nested.Load() {
		f.nested.Store(true)
	}
	// A worker ends c and then reads nested. This does the reverse, so either the
	// worker will come to the lock or the task is seen to have ended.
	if !blocked && c.Running() != f {
		return nil, false
	}
	return f, blocked
}

// caller is scheduler.caller for a use of s. Any goroutine may act for the task
// that a group is nested in.
func (s *Set) caller(id goroutine.ID, c *Call) (f *frame, blocked bool) {
	if f, blocked = s.pool.s.caller(id, c); f == nil && s.listener != nil {
		f = s.owner.live()
	}
	return f, blocked
}

// runsIn reports whether f, which may be nil, or a frame below it is in p, and in
// set unless that is nil.
func (f *frame) runsIn(p *Pool, set *Set) bool {
	for f != nil && (!f.pool.within(p) || set != nil && f.set != set && f.inner != set) {
		f = f.outer
	}
	return f != nil
}

// parent returns the task that f's is nested in, or nil.
func (f *frame) parent() *frame {
	if f.outer == nil && f.set != nil {
		return f.set.owner.live()
	}
	return f.outer
}

// nestedIn reports whether f, which may be nil, is in s or nested in a task that is, short of top.
func (f *frame) nestedIn(s *Set, top *frame) bool {
	for f != nil && f != top && f.set != s {
		f = f.parent()
	}
	return f != nil && f != top
}

// begin makes w a wait of f, which may be nil, for s.
func (w *wait) begin(s *Set, f *frame, blocked bool) {
	if w.set = s; f == nil {
		return
	}
	if p := s.pool; s == p.whole {
		f.nest.Await(&w.edge, &p.all, blocked)
	} else {
		s.depth = max(s.depth, f.depth+1)
		f.nest.Await(&w.edge, &s.nest, blocked)
		s.rank()
	}
	if blocked {
		w.blocked = f
		f.setWaiting(true)
	}
}

func (f *frame) setWaiting(waiting bool) {
	if f.waiting = waiting; f.mode == nest.Counted {
		f.setRunning(!waiting)
		f.pool.tally(func(n *counts) { n.waiting += step(waiting) })
	}
	f.pool.s.crew.Waiting(f.pool.s.root.n.waiting)
}

// end lets w's goroutine go on, which by the first rule needs no slot.
func (w *wait) end() {
	w.node.Remove()
	w.edge.End()
	if f := w.blocked; f != nil {
		f.setWaiting(false)
	} else if f := w.glancer; f != nil {
		delete(f.glances, w.set)
	}
	w.blocked, w.over = nil, true
	w.wake()
}

// wake has w's goroutine go on once the lock is released.
func (w *wait) wake() { w.s.woken.Add(&w.spot) }

// await blocks until w is over, or else returns the error of ctx. Meanwhile it releases the lock.
func (w *wait) await(ctx context.Context) (err error) {
	if !w.over {
		if err = w.spot.Park(ctx, w.s); err == nil {
			w.s.Lock()
		}
	}
	return err
}

// standBy calls work, and meanwhile has the calling task, if there is one, wait for
// the set that work is given. caller is as in [Request]. It takes the lock.
func (p *Pool) standBy(caller *Call, work func(*nest.Set)) {
	w, id := p.newWait(), goroutine.Current()
	set := &w.own.nest
	p.s.Lock()
	if f, blocked := p.s.caller(id, caller); blocked && f.waiting {
		set = f.nest.Awaits() // it has run a task from within this wait
	} else {
		w.begin(&w.own, f, blocked)
	}
	p.s.Unlock()
	defer w.free()
	defer p.Locked(w.end)
	work(set)
}

// Await blocks until t is punched or, if t is nil, until s is done. If ctx ends first, it
// returns ctx.Err(). caller is what [Pool.Caller] says of ctx.
func (s *Set) Await(ctx context.Context, caller *Call, t *Ticket) error {
	ended := ctx.Err()
	s.pool.s.Lock()
	return s.await(ctx, ended, caller, t)
}

// await releases the lock. ended is what ctx.Err returned before that was taken: a wait that
// has given up already must not begin, or it could start a guest.
func (s *Set) await(ctx context.Context, ended error, caller *Call, t *Ticket) error {
	waits, done := &s.waits, s.done()
	if t != nil {
		waits, done = &t.waits, t.punched
	}
	if done || ended != nil {
		if s.pool.s.Unlock(); done {
			return nil
		}
		return ended
	}
	w := s.pool.newWait()
	defer w.free()
	waits.PushBack(&w.node, w)
	f, blocked := s.caller(goroutine.Current(), caller)
	w.begin(s, f, blocked)
	err := w.spot.Park(ctx, w.s)
	if err != nil {
		w.end()
		s.pool.s.Unlock()
	}
	return err
}

// Join blocks until cond reports true. It cannot give up, which lets a task run those of s
// itself. The goroutine then gets the profile labels of ctx. Calls must not overlap.
//
// cond is called under the lock: at once, and after each task of s finishes. Like
// Task.Finish, it must not block or use the pool.
func (s *Set) Join(ctx context.Context, caller *Call, cond func() bool) {
	s.pool.s.Lock()
	s.join(ctx, caller, cond)
}

// join releases the lock.
func (s *Set) join(ctx context.Context, caller *Call, cond func() bool) {
	s.cond = cond
	if f := s.pool.s.frameOf(goroutine.Current()); f != nil && s.wantsSlot() {
		s.help(ctx, f)
	}
	_ = s.await(context.Background(), nil, caller, nil)
}

// done reports whether the waits for s are over.
func (s *Set) done() bool { return s.cond == nil && s.n == 0 || s.cond != nil && s.cond() }

// attend acts on the end of a task of s, which may be nil.
func (s *Set) attend() {
	if s != nil {
		s.attendWaits()
	}
}

func (s *Set) attendWaits() {
	for w := s.waits.Front(); w != nil && s.done(); w = s.waits.Front() {
		w.end()
	}
	if s.last && s.n == 0 && s.helpers == 0 {
		s.retire()
	}
}

// A Ticket ends one wait among many, at no cost to the others. The zero value is unused.
type Ticket struct {
	waits   list.List[*wait] // at most one
	punched bool
}

// Punch ends the wait that has t, and any later one. Only Task.Finish and the function
// given to [Pool.Locked] may call it.
func (t *Ticket) Punch() {
	if t.punched = true; t.waits.Len() > 0 {
		t.waits.Front().end()
	}
}

// Locked calls f under the lock.
func (p *Pool) Locked(f func()) {
	p.s.Lock()
	defer p.s.Unlock()
	f()
}
