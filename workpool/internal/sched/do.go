package sched

import (
	"cmp"
	"context"
	"runtime/pprof"
	"sync"

	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/nest"
	"github.com/basin/basin/workpool/internal/task"
)

// This file runs tasks on the goroutines that wait for them.

// Do calls fn once it has a slot. It returns fn's error, or why fn was refused, was dropped or panicked.
func (p *Pool) Do(ctx context.Context, fn func(context.Context) error) error {
	s, id := p.s, goroutine.Current()
	if p.convoy.Arrive(id, &s.mu); p.plain {
		derived := task.Derived(ctx)
		s.mu.Lock()
		if s.endLease(); p.share == nil && p.startsAtOnce() && s.frameOf(id) == nil {
			return p.doQuickly(ctx, derived, fn, id)
		}
		s.mu.Unlock()
	}
	t, caller := p.NewAwaited(ctx, fn)
	s.Lock()
	return p.do(&Request{Task: t, Ctx: ctx, Caller: caller}, id)
}

// startsAtOnce reports whether a new task of p has a slot that no other wants.
func (p *Pool) startsAtOnce() bool {
	for q := p; q != nil; q = q.parent {
		if q.free() <= 0 || q.paused || q.hasWork() {
			return false
		}
	}
	return p.stop == open
}

// do is Do for any request. It releases the lock.
func (p *Pool) do(r *Request, id goroutine.ID) error {
	s, key := p.s, r.Inner
	waiter, blocked := s.caller(id, r.Caller)
	if (waiter == nil && p.startsAtOnce() || blocked && waiter.canHost(p)) && (key == nil || !key.busy()) {
		if p.tally(func(n *counts) { n.accepted++ }); key != nil {
			key.running++
			r.Set.n++
		}
		var f *frame
		if j := (job{task: r.Task, set: r.Set, inner: key, at: p.stamp()}); blocked {
			f = waiter.host(j)
		} else {
			f = p.occupy(j)
			f.moveIn(id)
		}
		p.settle()
		s.Unlock()
		return f.runHere(r.Ctx)
	}

	// The task is queued with a doer in place of a worker.
	w := p.newWait()
	w.id, w.caller, r.entry = id, r.Caller, &w.entry //basin:ignore: r ends with this call
	if waiter != nil && key == nil {
		r.Set = &w.own //basin:ignore: likewise
	}
	if waiter != nil {
		w.begin(r.lane(), waiter, blocked)
	}
	if s := cmp.Or(r.lane(), p.loose); s == nil || !p.addQuickly(r, s) {
		if err := p.offer(r); err != nil {
			w.end()
			return p.refuse(r, err)
		}
	}
	if victim := r.lost; victim != nil {
		// This goroutine may be given a slot at any moment, which OnDrop must not hold.
		var reported sync.WaitGroup
		if reported.Go(func() { s.lose(nil, *victim) }); waiter == nil { // a callback could be in OnDrop's way
			defer reported.Wait()
		}
	}
	if s.dispatch(); w.next != nil {
		s.Unlock()
	} else if err := w.spot.Park(r.Ctx, s); err != nil {
		w.giveUp(err)
	}
	if w.next == nil { // the report may still use w
		_ = w.own.Await(context.Background(), r.Caller, nil)
		return w.err
	}
	p.convoy.Woke()
	w.woke = s.now()
	err := w.next.runHere(r.Ctx)
	w.free()
	return err
}

// giveUp withdraws the task of w, a doer. It releases the lock.
func (w *wait) giveUp(err error) {
	p := w.own.pool
	var lost []Loss
	if w.request.Task != nil {
		w.turnAway(err)
	} else {
		lost = append(lost, w.entry.set.evict(w.entry.place, err))
	}
	p.settle()
	p.s.Unlock()
	p.s.lose(w.caller, lost...)
}

// dispatch gives free slots to the doers whose turn it is, which takes no worker.
func (s *scheduler) dispatch() {
	for s.nest.Settle(); s.doers > 0 && s.root.wantsSlot(); {
		p := s.root.pick()
		set, blocked := p.choose()
		if set == nil {
			return
		}
		if _, e := set.peek(blocked); e.waiter() == nil {
			return
		}
		j, _ := p.next()
		p.launch(j)
		p.settle()
	}
}

// launch gives j a slot, and hands it to its doer or to the next worker that looks.
// The caller must then update p.
func (p *Pool) launch(j job) {
	f := p.occupy(j)
	if w := j.doer(); w != nil {
		f.moveIn(w.id)
		w.next = f
		w.wake()
	} else {
		p.s.granted.PushBack(&f.listed, f)
	}
}

// runHere runs f's task on the goroutine that f has moved in with, which then gets the
// profile labels of ctx. It returns what Do does. It takes the lock.
func (f *frame) runHere(ctx context.Context) error {
	s := f.pool.s
	if lost := f.runGuarded(ctx); lost != nil {
		return lost
	}
	err := f.Err
	s.Lock()
	f.passOn()
	return err
}

// passOn ends f's task, which has returned on its caller's goroutine. It releases the lock.
func (f *frame) passOn() {
	p, id := f.pool, f.home.ID()
	if w := f.doer(); w != nil {
		p.convoy.Took(p.s.clock() - w.woke)
	}
	f.release(nil)
	if p.settle(); p.loose != nil && p.loose.wantsSlot() {
		p.convoy.Gave(id)
	}
	p.s.Unlock()
}

// runGuarded calls f's task. If that is dropped or panics, it abandons f and returns why.
func (f *frame) runGuarded(ctx context.Context) (lost error) {
	p, panicked := f.pool, true
	defer func() {
		if panicked {
			lost = p.s.cfg.Reporter.Panic(recover())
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
	if o := f.outer; o != nil && o.task != nil && !task.HasLabels(ctx) {
		ctx = o.labels()
	}
	pprof.SetGoroutineLabels(ctx)
}

// runOutside runs t for CallerRuns, in a slot over the limit, and returns what Do does.
// If apart is set it waits for another goroutine to do so, and returns nil. It takes the lock.
func (p *Pool) runOutside(ctx context.Context, t Task, set *Set, apart bool) (err error) {
	p.standBy(nil, func(awaited *nest.Set) {
		if apart {
			var other sync.WaitGroup
			other.Go(func() {
				p.callBack(nil, nil, awaited, func() { _ = p.runOutside(context.Background(), t, set, false) })
			})
			other.Wait()
			return
		}
		p.s.Lock()
		f := p.enter(nest.Uncounted, set, nil, awaited)
		if f.begin(job{task: t, set: set, at: p.stamp()}); set != nil {
			set.running++
		}
		f.moveIn(goroutine.Current())
		p.s.Unlock()
		err = f.runHere(ctx)
	})
	return err
}

// A task that waits for work of its own pool runs it, as a guest in its own slots. Those
// stay at work, so the guest takes over its host's place in the counts, and its bill.

// canHost reports whether f could run a task of p as its guest.
func (f *frame) canHost(p *Pool) bool {
	return f.pool == p && f.mode == nest.Counted && p.spare() >= 0
}

// host makes f wait for j, and returns a frame for j on the same goroutine. The
// wait is for the lane that j came from, if any. The caller must then settle the pool.
func (f *frame) host(j job) *frame {
	guest := f.pool.s.spareFrames.Get()
	guest.pool, guest.mode, guest.helped = f.pool, nest.Counted, true
	guest.depth, guest.since = max(f.depth+1, j.set.nesting()), f.since
	guest.home, guest.outer, f.home.Value = f.home, f, guest
	f.nest.Run(&guest.nest, j.set.node(), j.inner.node())
	f.waiting = true
	f.pool.tally(func(n *counts) { n.hosting++ })
	guest.begin(j)
	guest.watch()
	return guest
}

// resume undoes host.
func (f *frame) resume(guest *frame) {
	f.since, f.waiting = guest.since, false
	f.pool.tally(func(n *counts) { n.hosting-- })
	f.watch()
}

// help has f, which waits for s, run its tasks for as long as one can start. It
// releases the lock meanwhile. ctx is as for runHere. If s has a cond, it has only one task.
func (s *Set) help(ctx context.Context, f *frame) {
	p, exiting := s.pool, true
	s.depth = max(s.depth, f.depth+1)
	s.helpers++
	defer func() {
		if exiting { // a task has called Goexit
			p.s.Lock()
			s.helpers--
			s.attend()
			_ = s.await(context.Background(), nil, nil, nil)
		}
	}()
	s.rank()
	for s.wantsSlot() && !s.done() && f.canHost(p) {
		for guest := f.host(s.take()); ; guest.succeed(s) {
			p.settleQuickly()
			p.s.Unlock()
			lost := guest.runGuarded(ctx)
			if p.s.Lock(); lost != nil {
				break
			}
			if !guest.reusable(s) || !f.canHost(p) {
				guest.release(nil)
				break
			}
		}
	}
	s.helpers--
	if s.attend(); s.wantsSlot() {
		p.settle() // the limit of s may have held that task back until now
	}
	exiting = false
}
