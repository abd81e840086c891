package sched

import (
	"context"
	"runtime/pprof"
	"time"

	"github.com/basin/basin/workpool/internal/crew"
	"github.com/basin/basin/workpool/internal/fifo"
	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/rank"
)

// Under Fair, while other pools have work, a worker stays with one for a turn. That ends
// after this much time or, for the sake of a synctest bubble's clock, this many tasks.
const (
	turnTime  = 50 * time.Microsecond
	turnTasks = 512
)

// A worker is a goroutine that runs tasks.
type worker struct {
	*crew.Worker
	s     *scheduler
	frame *frame // its task, if it has one
	home  home
	lease fifo.Lease[leased]
}

// work runs tasks until the crew retires member.
func (s *scheduler) work(member *crew.Worker) { (&worker{Worker: member, s: s}).main(false) }

// main is work. If awake is set, it begins by looking for a task.
//
// One deferred call guards all its tasks. Goexit cannot be stopped, so after
// that or a panic the worker carries on in a new goroutine.
func (w *worker) main(awake bool) {
	s, id := w.s, goroutine.Current()
	s.root.Locked(func() { s.homes.Add(&w.home, id) })
	running := false
	defer func() {
		if running {
			w.frame.abandon(s.cfg.Reporter.Panic(recover()), true)
		}
		if s.root.Locked(func() { s.homes.Remove(&w.home) }); running {
			go w.main(true)
		} else {
			s.crew.Alive.Done()
		}
	}()
	unlabel() // it has those of the goroutine that started it
	for ; awake || w.Sleep(); awake = false {
		has := !awake && w.claimHanded() || w.seek(!awake, false)
		for has {
			running = true
			dropped := w.frame.drain(&w.lease)
			running = false
			if dropped != nil {
				w.frame.abandon(dropped, false)
			}
			has = w.seek(false, dropped == nil)
		}
	}
}

// unlabel takes all profile labels off the goroutine.
func unlabel() { pprof.SetGoroutineLabels(context.Background()) }

// seek finishes the worker's task if that has returned, and finds it another. If there
// is none it parks the worker and reports false. It takes the lock.
func (w *worker) seek(woken, returned bool) bool {
	s := w.s
	s.Lock()
	if w.lease.Clear(); woken {
		s.crew.Arrive()
	} else {
		s.crew.Progress()
	}
	switch {
	case !returned || w.frame.releaseQuickly():
	case w.frame.stay():
		w.takeLease()
		s.Unlock()
		return true
	default:
		p := w.frame.pool
		if w.frame.release(nil); p.share != nil || !p.wantsSlot() { // or else advance settles p
			p.settle()
		}
	}
	if !w.advance() {
		s.crew.Park(w.Worker)
		s.armReaper()
		s.Unlock()
		if s.cfg.Labels {
			unlabel()
		}
		return false
	}
	var more []*crew.Worker
	if woken {
		more = s.crew.Reinforce(func(enough int) int { return s.granted.Len() + s.root.demand(enough) }, s.clock)
	}
	w.takeLease()
	s.Unlock()
	for _, other := range more {
		other.Rouse()
	}
	return true
}

// advance gives the worker a task with a slot. It reports false if there is none.
func (w *worker) advance() bool {
	s := w.s
	for w.frame = nil; w.frame == nil; {
		if f := s.granted.Front(); f != nil {
			f.listed.Remove()
			w.take(f)
			break
		}
		if !s.root.wantsSlot() {
			return false
		}
		p := s.root.pick()
		switch j, ok := p.next(); {
		case !ok:
		case j.doer() != nil:
			p.launch(j)
		default:
			if w.take(p.occupy(j)); j.set == nil {
				p.openGate()
			}
		}
		p.settle()
	}
	return true
}

func (w *worker) take(f *frame) { w.frame, w.home.Value, f.home = f, f, &w.home }

// drain runs f's task, and after it those that it can take from the same ring, or from l. If the
// last must be dropped, it returns why. It is called without the lock.
func (f *frame) drain(l *fifo.Lease[leased]) (dropped error) {
	p := f.pool
	s, timed, labelled, lifo := p.s, p.timed, p.s.cfg.Labels, p.cfg.LIFO
	for {
		if fn, ok := f.task.(Func); ok && (!timed || !f.stale()) {
			if labelled {
				pprof.SetGoroutineLabels(p.Background)
			}
			fn()
		} else if dropped = f.run(); dropped != nil {
			return dropped
		}
		if !labelled {
			unlabel() // the task may have left its own
		}
		if timed {
			f.lap()
		}
		if f.nested.Load() || f.Failed() || s.contested.Load() && f.turnIsOver() {
			return nil
		}
		var next leased
		var ok bool
		switch {
		case f.set != nil:
			next, ok = l.Next()
		case lifo:
			next.task, next.at, ok = p.popNewest()
		default:
			next.task, next.at, ok = p.ring.Pop()
		}
		if !ok {
			return nil
		}
		// If the gate was shut during the pop, a blocked submitter may have missed the
		// room that it made.
		if f.task, f.at = next.task, next.at; f.set == nil && p.ring.Gate() == 0 {
			p.Locked(p.settle)
		}
		f.Count++
	}
}

// turnIsOver reports whether the worker must let Fair choose again. The other
// policies shut the gates instead. It needs no lock.
func (f *frame) turnIsOver() bool {
	now := f.began
	if !f.pool.timed {
		now = f.pool.s.now()
	}
	return now-f.since >= turnTime || f.Count >= turnTasks
}

// keepCapacity is the most tasks for which a pool keeps an empty queue's
// memory beyond IdleTimeout.
const keepCapacity = 256

// armReaper keeps the reaper ticking while anything can expire. The first
// worker to go idle cannot tell whether a sub-pool has memory to give back, so
// a tree always gets one IdleTimeout of ticks.
func (s *scheduler) armReaper() {
	if s.reaper.IsSet() {
		return
	}
	if s.bloated() && (s.crew.Idle() > 0 || s.root.empty()) || s.crew.Surplus() || s.root.subs.Len() > 0 && s.crew.LatelyParked() {
		s.reaper.Start((s.cfg.IdleTimeout-1)/crew.Ticks + 1)
	}
}

func (s *scheduler) bloated() bool {
	return max(s.root.ring.Cap(), len(s.spareFrames), len(s.spareChunks)) > keepCapacity
}

// reap lets go of the workers and memory that have not been needed for
// IdleTimeout.
func (s *scheduler) reap() {
	s.Lock()
	defer s.Unlock()
	s.reaper.Stop()
	if round := s.crew.Tick(s.root.n.waiting); s.crew.Size() == 0 {
		s.shrink(0)
	} else if round {
		s.shrink(keepCapacity)
	}
	s.armReaper()
}

// shrink lets go of the spare memory of whatever has room for more than keep.
func (s *scheduler) shrink(keep int) {
	if keep == 0 || s.bloated() {
		s.spareFrames, s.spareSets, s.spareChunks, s.spareSubmitters = nil, nil, nil, nil
	}
	for _, p := range s.root.tree() {
		if p.ring.Cap() > keep {
			p.ring.Shrink()
		}
		if p.inLanes+p.blocked.Len() == 0 {
			var none rank.Heap[*Set]
			p.line, p.knocking, p.aged = none, none, none
		}
	}
}
