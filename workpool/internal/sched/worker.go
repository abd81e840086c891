package sched

import (
	"context"
	"errors"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/stacks"
)

// Under Fair a worker stays with one sub-pool for a turn, which ends after this
// much time or, for the sake of a synctest bubble's clock, this many tasks.
const (
	turnTime  = 50 * time.Microsecond
	turnTasks = 512
)

// A worker is a goroutine that runs tasks. What it uses for every task comes first, in
// one cache line, because among thousands of workers each line is a miss.
type worker struct {
	// Owned by its goroutine while that is awake, which writes pool and entry only
	// under the lock.
	job
	pool  *Pool         // where it has a task; nil if it has none
	tasks int           // how many it has run in this slot
	began time.Duration // when the task did, if something needs to know
	owed  int           // members of the task's set that it has run before this one, uncounted
	err   error         // what the task returned
	id    stacks.ID     // its goroutine, once something has needed to know

	// Guarded by the lock.
	since  time.Duration      // from Pool.occupy
	frame  *frame             // nil until the task nests
	node   list.Node[*worker] // in scheduler.idle or scheduler.busy
	parked uint32             // scheduler.ticks when it went idle
	fresh  bool               // it has no goroutine yet

	handed  uint32        // how many tasks it has been given with a wake-up; see handOver
	claimed atomic.Uint32 // how many of those it has started, or has had taken back

	// These never change.
	s     *scheduler
	wake  chan bool // true to look for a task, false to exit; never blocks its sender
	meter *meter    // nil unless tasks are timed or watched
}

// main runs tasks until the worker is no longer needed. If woken, it is one of
// the workers that scheduler.waking counts.
//
// One deferred call guards all its tasks. Goexit cannot be stopped, so after
// that or a panic the worker carries on in a new goroutine.
func (w *worker) main(woken bool) {
	defer func() {
		if w.pool == nil {
			w.s.alive.Done()
			return
		}
		err := w.s.cfg.PanicError(recover())
		w.lap()
		w.abandon(err, true)
		go w.main(false)
	}()
	unlabel() // it has those of the goroutine that started it
	if w.s.cfg.StuckAfter > 0 {
		w.id = stacks.Current()
	} else {
		w.id = ""
	}
	for {
		parked := false
		if woken && w.claimHanded() {
			parked, woken = w.runHanded(), false
		}
		for ; !parked && w.seek(woken); woken = false {
			w.drain()
		}
		if woken = <-w.wake; !woken {
			return
		}
	}
}

// unlabel takes all profile labels off the goroutine.
func unlabel() { pprof.SetGoroutineLabels(context.Background()) }

// seek finishes the worker's task, if it has one, and finds it another. If there is
// none it parks the worker and reports false. It takes the lock.
func (w *worker) seek(woken bool) bool {
	s := w.s
	s.mu.Lock()
	if woken {
		s.waking--
	}
	if !w.advance() {
		s.park(w)
		s.unlock()
		if s.cfg.Labels {
			unlabel()
		}
		return false
	}
	var more []*worker
	if woken {
		more = w.reinforcements()
	}
	s.unlock()
	for _, other := range more {
		other.rouse()
	}
	return true
}

// advance ends the worker's task, if it has one, and gives it another with a slot. It
// reports false if there is none.
func (w *worker) advance() bool {
	s := w.s
	if w.pool != nil {
		if w.followOn() {
			return true
		}
		w.release(nil)
	}
	if e := s.granted.Front(); e != nil {
		e.turn.Remove()
		w.begin(e.pool, e.job(), e.since)
		return true
	}
	for s.root.wantsSlot() {
		p := s.root.pick()
		j, ok := p.next()
		if ok {
			w.begin(p, j, p.occupy())
			if j.entry == nil {
				p.openGate()
			}
		}
		p.settle()
		if ok {
			return true
		}
	}
	return false
}

func (w *worker) begin(p *Pool, j job, since time.Duration) {
	w.pool, w.job, w.since, w.tasks = p, j, since, 1
	if w.meter != nil || p.stamped {
		w.began = w.s.clock()
	}
	if w.meter != nil {
		w.s.busy.PushBack(&w.node, w)
		w.watch()
	}
}

// drain runs the worker's task, and after it those that it can pop from the
// same ring. It is called without the lock.
func (w *worker) drain() {
	s, p := w.s, w.pool
	timed, maxDelay, labelled, lifo := w.meter != nil || p.stamped, p.cfg.MaxQueueDelay, s.cfg.Labels, p.cfg.LIFO
	for {
		if maxDelay > 0 && w.began-w.at >= maxDelay {
			w.abandon(ErrStale, false)
			return
		}
		alone := true // the task did not nest
		if f, ok := w.task.(Func); ok {
			if labelled {
				pprof.SetGoroutineLabels(p.labels)
			}
			f()
		} else {
			c, set := w.task.Call(), w.set
			if err := p.cancelled(c, set); err != nil {
				w.abandon(err, false)
				return
			}
			if labelled {
				pprof.SetGoroutineLabels(p.labelsOf(c, set))
			}
			c.begin(w)
			w.err = p.run(w.task, c, set)
			alone = c.end()
		}
		if !labelled {
			unlabel() // the task may have left its own
		}
		if timed {
			w.lap()
		}
		if !alone || w.entry != nil || s.divided.Load() && w.turnIsOver(timed) {
			return
		}
		var (
			next item
			at   time.Duration
			ok   bool
		)
		if lifo {
			next, at, ok = p.popNewest()
		} else {
			next, at, ok = p.ring.Pop()
		}
		if !ok {
			return
		}
		if next.set == nil && w.set == nil && p.ring.Gate() != 0 {
			w.task, w.at = next.task, at
		} else if !w.moveOn(next, at) {
			return
		}
		w.tasks++
	}
}

// turnIsOver reports whether the worker must let Fair choose again. The other
// policies shut the gates instead. It needs no lock.
func (w *worker) turnIsOver(timed bool) bool {
	now := w.began
	if !timed {
		now = w.s.now()
	}
	return now-w.since >= turnTime || w.tasks >= turnTasks
}

// cancelled returns why a task that is about to start must not, or nil. It is
// called without the lock.
func (p *Pool) cancelled(c *Call, set *Set) (err error) {
	if f := c.follower(); f != nil {
		f.unwatch()
		err = f.Err()
	} else if set != nil && set.Ctx != nil {
		err = set.Ctx.Err()
	}
	if err != nil && p.halt.Cancelled() {
		return ErrShutdown
	}
	return err
}

// run calls t, whose context is c. It is called without the lock.
func (p *Pool) run(t Task, c *Call, set *Set) (err error) {
	late := false
	switch {
	case c == nil:
		err = t.Run(nil) //nolint:staticcheck // it has no context
	case p.cfg.TaskTimeout == 0:
		err = t.Run(c)
	default:
		ctx, cancel := context.WithTimeout(c, p.cfg.TaskTimeout)
		defer cancel()
		err = t.Run(&timedCall{ctx, c})
		late = errors.Is(ctx.Err(), context.DeadlineExceeded)
	}
	if late || err != nil && errors.Is(err, context.DeadlineExceeded) {
		for q := p; q != nil; q = q.parent {
			q.timedOut.Add(1)
		}
	}
	if err != nil {
		if tuner := p.s.tuner; tuner != nil {
			tuner.failed.Add(1)
		}
		set.fail(err)
	}
	return err
}

// abandon gives up the worker's task, which was dropped or panicked, and
// reports it. It takes the lock.
func (w *worker) abandon(err error, panicked bool) {
	l := loss{pool: w.pool, task: w.task, set: w.set, err: err, panicked: panicked}
	l.announce() // first, so that the rest of its group does not start
	w.s.mu.Lock()
	w.release(&l)
	w.s.unlock()
	l.report()
}

// release ends the worker's task, which has returned unless it is lost. Its
// slot goes first to a task that waits for it, or to that task's other work.
func (w *worker) release(lost *loss) {
	p, e := w.pool, w.entry
	w.s.streak = 0
	from := p
	if w.frame == nil {
		p.vacate(w.since, w.tasks)
	} else {
		from = w.frame.end()
	}
	if w.meter != nil {
		w.node.Remove()
		w.meter.flush(p)
	}
	var also *Set
	set := w.set
	if e != nil {
		if set != nil {
			set.running--
		}
		if also = e.also; also != nil {
			also.running--
		}
		e.free()
	} else {
		set.memberLeft()
	}
	if w.owed > 0 {
		set.n -= w.owed
	}
	if lost != nil {
		lost.also = also
		lost.count(1)
	} else if set != nil {
		set.finish(w.task, w.err, also)
	}
	w.pool, w.job, w.frame, w.err, w.owed = nil, job{}, nil, nil, 0
	from = set.attend(also.attend(from))
	if lost != nil || !p.takesNext() {
		p.settleFrom(from)
	}
}

// takesNext reports whether a worker that looks for a task now is sure to look
// in p, and so to settle it, and whether nothing needs that done sooner.
func (p *Pool) takesNext() bool {
	s := p.s
	return s.root.shares == nil && p.wantsSlot() && s.granted.Len()+s.claims.Len()+p.blocked.Len() == 0
}
