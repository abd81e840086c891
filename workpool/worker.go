package workpool

import (
	"context"
	"runtime/pprof"
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A worker is a goroutine that runs tasks.
type worker struct {
	s    *scheduler
	wake chan bool // true to look for a task, false to exit; never blocks its sender

	handed mailbox // see handOverAndUnlock

	// About the current task. These are written under mu.
	pool     *Pool
	lane     *lane
	accepted time.Duration // as in entry

	// Guarded by mu.
	node     list.Node[*worker] // in scheduler.idle, Pool.resuming or watch.busy
	since    time.Duration      // from occupyLocked
	parked   uint               // scheduler.ticks when it went idle
	lent     bool               // its task has lent its slot
	resuming *call              // its task, while that needs its slot back
	resumed  chan struct{}      // while in Pool.resuming; closed on leaving
	watched  watched
}

func (s *scheduler) newWorkerLocked() *worker {
	s.workers++
	s.alive.Add(1)
	return &worker{s: s, wake: make(chan bool, 1)}
}

// idleMain is main for a worker that starts on the idle stack.
func (w *worker) idleMain() {
	clearLabels()
	if <-w.wake {
		w.main(true)
	} else {
		w.s.alive.Done()
	}
}

// main runs tasks until the worker is no longer needed. If woken, it has been
// handed a task or is the worker that scheduler.waking stands for.
//
// One deferred call guards all its tasks. Goexit cannot be stopped, so after
// that or a panic the worker carries on in a new goroutine.
func (w *worker) main(woken bool) {
	var t task
	defer func() {
		if t == nil {
			w.s.alive.Done()
			return
		}
		w.abandon(t, newPanicError(recover()))
		go w.main(false)
	}()
	clearLabels()
	w.identify()
	for w.next(&t, woken) {
		woken = false
		w.drain(&t)
	}
}

// clearLabels removes the profile labels that the goroutine inherited from its
// creator or was left with by a task.
func clearLabels() { pprof.SetGoroutineLabels(context.Background()) }

// drain runs *t, and after it whatever it can take without the lock. It leaves
// in *t the last task, to be finished, or nil if there is nothing to finish.
func (w *worker) drain(t *task) {
	s := w.s
	for {
		f, bare := (*t).(funcTask)
		if bare && !w.pool.instrumented {
			f()
		} else if !w.run(t) {
			return
		}
		if w.lane != nil {
			return
		}
		next, ok := s.express.Pop()
		if !ok {
			return
		}
		if !bare {
			(*t).finish()
		}
		*t = next
		if s.crowded.Load() {
			s.mu.Lock()
			s.root.settleLocked()
			s.unlock()
		}
	}
}

// run runs or drops *t, and reports whether the worker still has its slot.
func (w *worker) run(t *task) bool {
	p := w.pool
	c, _ := (*t).links()
	c.begin(w)
	if p.s.cfg.Labels {
		pprof.SetGoroutineLabels(p.values(*t))
	}
	err := p.execute(*t, w.accepted)
	clearLabels()
	if err != nil {
		if p.halt.Cancelled() {
			err = errShutdown
		}
		dropped := *t
		*t = nil
		w.abandon(dropped, err)
		return false
	}
	return c.end()
}

// execute runs t, which was accepted at the time given, or says why not.
func (p *Pool) execute(t task, accepted time.Duration) error {
	if !p.clocked() {
		return t.run()
	}
	start := p.s.now()
	if limit := p.cfg.MaxQueueDelay; limit > 0 && start-accepted >= limit {
		return errStale
	}
	if p.timings == nil {
		return t.run()
	}
	var cancelled error
	defer func() {
		if cancelled == nil {
			p.record(start-accepted, p.s.now()-start)
		}
	}()
	cancelled = t.run()
	return cancelled
}

// abandon gives up the slot of t, which was dropped or panicked, and reports it.
func (w *worker) abandon(t task, err error) {
	t.fail(err) // first, so that the rest of its group does not start
	c, _ := t.links()
	c.end()
	p := w.pool
	p.s.mu.Lock()
	w.releaseLocked()
	l := p.loseLocked(t, err)
	p.settleLocked()
	p.s.unlock()
	l.report()
}

// next finishes *t, if it is not nil, and waits for another task to put there.
// It reports false, leaving nil, if the worker is to exit.
func (w *worker) next(t *task, woken bool) bool {
	s := w.s
	for {
		if handed := w.handed.take(); handed != nil {
			*t = handed
			return true
		}
		s.mu.Lock()
		if woken {
			s.waking = false
		}
		if *t != nil {
			p := w.pool
			w.releaseLocked()
			(*t).finish()
			p.settleLocked()
		}
		if *t = w.takeLocked(); *t != nil {
			s.unlock()
			return true
		}
		idle := s.parkLocked(w)
		s.unlock()
		if !idle || !<-w.wake {
			return false
		}
		woken = true
	}
}

// takeLocked returns a task that has a slot, or nil.
func (w *worker) takeLocked() task {
	s := w.s
	if e := s.granted.Front(); e != nil {
		t := e.task
		w.pool, w.lane, w.accepted, w.since = e.pool, e.lane, e.accepted, e.granted
		e.turn.Remove()
		e.freeLocked()
		s.watchLocked(w)
		return t
	}
	if s.root.hasSlotLocked() {
		if t, ok := s.express.Pop(); ok {
			w.pool, w.since = s.root, s.root.occupyLocked()
			return t
		}
	}
	return nil
}

// releaseLocked gives up what the worker held for its task. The caller must
// then settle the task's pool.
func (w *worker) releaseLocked() {
	if w.lent {
		w.lent = false
		w.stopResumingLocked()
		w.pool.countLocked(func(n *counts) { n.lent-- })
	} else {
		w.node.Remove()
		w.pool.vacateLocked(w.since)
	}
	w.lane.leaveLocked()
	w.pool, w.lane = nil, nil
}

// runInline runs t, which p has accepted, on the caller's goroutine.
func (p *Pool) runInline(t task) {
	c, _ := t.links()
	c.begin(nil)
	var err error
	returned := false
	defer func() {
		if !returned {
			err = newPanicError(recover())
		}
		c.end()
		if err != nil {
			t.fail(err)
		}
		p.s.mu.Lock()
		p.n.inline--
		if err != nil {
			defer p.loseLocked(t, err).report()
		} else {
			t.finish()
		}
		p.noteEmptyLocked()
		p.s.unlock()
	}()
	var accepted time.Duration
	if p.clocked() {
		accepted = p.s.now()
	}
	err = p.execute(t, accepted)
	returned = true
}
