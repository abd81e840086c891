package sched

import (
	"context"
	"runtime/pprof"
	"sync"

	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/nest"
)

// This file runs tasks on the goroutines that wait for them.

// A doTask is a task that its submitter runs.
type doTask struct {
	ctx Follower
	fn  func(context.Context) error
}

func (p *Pool) newDoTask(ctx context.Context, fn func(context.Context) error) (t *doTask, caller *Call) {
	t = &doTask{fn: fn}
	return t, t.ctx.Init(p, ctx)
}

func (t *doTask) Call() *Call { return &t.ctx.Call }
func (*doTask) Finish(error)  {}

func (t *doTask) Run(ctx context.Context) error {
	fn := t.fn
	t.fn = nil // its context may outlive it
	return fn(ctx)
}

// Do waits for a slot, and calls fn in it. It returns fn's error, or why fn was
// refused, was dropped or panicked.
func (p *Pool) Do(ctx context.Context, fn func(context.Context) error) error {
	t, caller := p.newDoTask(ctx, fn)
	s, id := p.s, goroutine.Current()
	s.mu.Lock()
	if caller.running() != nil || s.frameOf(id) != nil || !p.startsAtOnce() {
		return p.do(&Request{Task: t, Ctx: ctx, Caller: caller}, id)
	}
	if p.plain && p.shares == nil {
		return p.doQuickly(t, id)
	}
	for q := p; q != nil; q = q.parent {
		q.n.accepted++
	}
	f := p.occupy(job{item: item{task: t}, at: p.stamp()})
	f.moveIn(id)
	p.settle()
	s.unlock()
	return f.runHere(ctx)
}

// startsAtOnce reports whether a new task of p has a slot that no other wants.
func (p *Pool) startsAtOnce() bool {
	for q := p; q != nil; q = q.parent {
		if q.free() <= 0 || q.paused || q.hasWork() || q.hasOwnWork {
			return false
		}
	}
	return p.stop == open
}

// do is Do by way of the queue, where the task's entry has a doer in place of a
// worker. It releases the lock.
func (p *Pool) do(r *Request, id goroutine.ID) error {
	s := p.s
	w := p.newWait()
	w.id, w.caller, r.doer = id, r.Caller, w //basin:ignore: r ends with this call
	if f, blocked := s.caller(id, r.Caller); f != nil && r.lane != nil {
		w.begin(r.lane.await(), f, blocked)
	} else if f != nil {
		r.Also = &w.own //basin:ignore: likewise
		w.begin(r.Also, f, blocked)
	}
	var v verdict
	p.decide(r, &v)
	r.lane.noteIdle()
	if victim := v.displaced; victim != nil {
		// This goroutine may be given a slot at any moment, which OnDrop must not hold.
		var reported sync.WaitGroup
		reported.Go(func() { s.lose(nil, *victim) })
		if v.displaced = nil; w.set == nil { // a callback could be in OnDrop's way
			defer reported.Wait()
		}
	}
	if !v.accepted() {
		if v.err != nil || v.inline {
			w.end()
		}
		s.unlock()
		if v.inline {
			return p.runOutside(r)
		}
		err := p.carryOut(r, &v)
		s.mu.Lock()
		if err != nil {
			w.end()
			s.unlock()
			return err
		}
	}
	if s.dispatch(); w.next != nil || w.over {
		s.unlock()
	} else if !w.park(r.Ctx) {
		s.unlock()
		reason := r.Ctx.Err()
		s.lose(r.Caller, p.shed(func() (loss, bool) { return w.entry.evictIfAny(reason) })...)
	}

	if w.next == nil { // it was dropped, and the report may still use w
		_ = w.own.Await(context.Background(), r.Caller, nil)
		return w.dropped
	}
	err := w.next.runHere(r.Ctx)
	w.free()
	return err
}

// dispatch gives free slots to the doers whose turn it is, which takes no worker.
func (s *scheduler) dispatch() {
	for s.nest.Settle(); s.doers > 0 && s.root.wantsSlot(); {
		p := s.root.pick()
		e := p.peek()
		if e == nil || e.doer == nil {
			return
		}
		p.launch(p.start(e))
		p.settle()
	}
}

// launch gives j a slot, and hands it to the goroutine that is to run it or to the
// next worker that looks. The caller must then update p.
func (p *Pool) launch(j job) {
	s, e := p.s, j.entry
	f, w := p.occupy(j), s.helper
	if e != nil && e.doer != nil {
		w = e.doer
	} else if e == nil || w == nil || w.over || w.next != nil || w.set != e.set && w.set != e.also {
		s.granted.PushBack(&f.granted, f)
		return
	}
	f.moveIn(w.id)
	w.next = f
	w.wake()
}

// help runs the tasks of w's set for as long as one can start without delay. w must
// be the calling task's own wait. ctx is as for runHere.
func (w *wait) help(ctx context.Context) {
	p, exiting := w.set.pool, true
	s := p.s
	defer func() {
		if exiting { // a task has called Goexit
			s.mu.Lock()
			_ = w.sleep(context.Background())
		}
	}()
	for {
		if s.helper = w; !w.over && w.set.ready.Len() > 0 && w.edge.CanHost(&p.slots) {
			w.set.startNext() // as settle would, after some searching
		}
		p.settle()
		f := w.next
		if s.helper, w.next = nil, nil; f == nil {
			exiting = false
			return
		}
		for again := true; again; {
			s.unlock()
			dropped := f.runGuarded(ctx)
			s.mu.Lock()
			if again = dropped == nil && f.takeSibling(w.set); !again && dropped == nil {
				f.release(nil)
			}
		}
	}
}

// takeSibling gives f, whose task has returned, the next task of the same group, and
// reports whether it could. That is what release and help would come to, for a group whose
// only waiter has f as its guest, but with no slot changing hands.
func (f *frame) takeSibling(s *Set) bool {
	p, last := f.pool, f.entry
	e := p.first(&s.ready)
	if e == nil || e.set != s || e.also != nil || e.submitter != nil || last.also != nil || s.lane != nil || s.waits.Len() > 1 ||
		!p.plain || p.shares != nil || p.halted() || p.free() < 0 || f.failed() || f.sets.Len() > 0 || !f.nest.Lodged() {
		return false
	}
	s.finish(f.task, nil) // e is left, so no wait ends
	last.finish(nil)
	f.serial, f.excess = f.serial+1, 0
	f.job, e.frame = p.start(e), f
	p.settle()
	return true
}

// runHere runs f's task on the goroutine that f has moved in with, which then gets the
// profile labels of ctx. It returns what Do does. It takes the lock.
func (f *frame) runHere(ctx context.Context) error {
	p := f.pool
	err := f.runGuarded(ctx)
	p.s.mu.Lock()
	if err == nil {
		err = f.err
		f.release(nil)
	}
	p.settle()
	p.s.unlock()
	return err
}

// runGuarded calls f's task. If that is dropped or panics, it abandons f and returns why.
func (f *frame) runGuarded(ctx context.Context) (lost error) {
	p, panicked := f.pool, true
	defer func() {
		if panicked {
			lost = p.s.cfg.PanicError(recover())
		}
		if p.s.cfg.Labels {
			f.restoreLabels(ctx)
		}
		if lost != nil {
			f.abandon(lost, panicked)
		} else if f.meter != nil {
			f.lap()
		}
	}()
	lost, panicked = f.run(), false
	return lost
}

// restoreLabels does as pprof.Do does, but knows the labels of a task that did not
// pass on its context.
func (f *frame) restoreLabels(ctx context.Context) {
	if o := f.outer; o != nil && o.task != nil && ctx.Value(labelKey) == nil {
		ctx = o.pool.labelsOf(o.task.Call(), o.set)
	}
	pprof.SetGoroutineLabels(ctx)
}

// runOutside runs r's task for CallerRuns, in a slot over the limit, and returns what
// Do does. It takes the lock.
func (p *Pool) runOutside(r *Request) (err error) {
	s, w := p.s, p.newWait()
	r.Watch.stop()
	s.mu.Lock()
	if f, blocked := s.caller(goroutine.Current(), nil); f != nil {
		w.begin(&w.own, f, blocked)
	}
	s.unlock()
	defer func() {
		s.mu.Lock()
		w.end()
		s.unlock()
		w.free()
	}()
	t, set, ctx := r.Task, r.Set, r.Ctx
	if !s.cfg.Labels || r.doer != nil {
		return p.runUncounted(ctx, t, set, &w.own)
	}
	// A goroutine's labels cannot be read, so the submitter's could not be put
	// back. It waits for a goroutine that has the task's.
	p.CallBack("a task", func() { _ = p.runUncounted(context.Background(), t, set, &w.own) })
	return nil
}

func (p *Pool) runUncounted(ctx context.Context, t Task, set, submitter *Set) error {
	s := p.s
	s.mu.Lock()
	f := p.enter(nest.Uncounted, set, nil, &submitter.nest)
	f.begin(job{item: item{t, set}, at: p.stamp()})
	f.moveIn(goroutine.Current())
	s.unlock()
	return f.runHere(ctx)
}
