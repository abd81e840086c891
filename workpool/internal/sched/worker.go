package sched

import (
	"context"
	"runtime/pprof"
	"time"

	"github.com/basin/basin/workpool/internal/crew"
	"github.com/basin/basin/workpool/internal/goroutine"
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
	lease lease
}

// work runs tasks until the crew retires member.
func (s *scheduler) work(member *crew.Worker) { (&worker{Worker: member, s: s}).main(false) }

// main is work. If awake is set, it begins by looking for a task.
//
// One deferred call guards all its tasks. Goexit cannot be stopped, so after
// that or a panic the worker carries on in a new goroutine.
func (w *worker) main(awake bool) {
	s, id := w.s, goroutine.Current()
	s.mu.Lock()
	s.homes.Add(&w.home, id)
	s.mu.Unlock()
	running := false
	defer func() {
		if running {
			w.frame.abandon(s.cfg.Reporter.Panic(recover()), true)
		}
		s.mu.Lock()
		s.homes.Remove(&w.home)
		s.mu.Unlock()
		if running {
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
	s.lock()
	clear(w.lease.tasks)
	if w.lease.tasks = w.lease.tasks[:0]; woken {
		s.crew.Arrive()
	} else {
		s.crew.Progress()
	}
	switch {
	case !returned || w.frame.releaseQuickly():
	case w.frame.stay():
		w.takeLease()
		s.unlock()
		return true
	default:
		p := w.frame.pool
		if w.frame.release(nil); s.root.shares != nil || !p.wantsSlot() { // or else advance settles p
			p.settle()
		}
	}
	if !w.advance() {
		s.crew.Park(w.Worker, s.maxWorkers())
		s.armReaper()
		s.unlock()
		if s.cfg.Labels {
			unlabel()
		}
		return false
	}
	var more []*crew.Worker
	if woken {
		more = s.crew.Reinforce(func() int { return s.granted.Len() + s.root.demand() }, s.clock)
	}
	w.takeLease()
	s.unlock()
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
			if w.take(p.occupy(j)); j.set == nil && j.entry == nil {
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
func (f *frame) drain(l *lease) (dropped error) {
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
		var (
			next Task
			at   time.Duration
			ok   bool
		)
		switch {
		case f.set != nil:
			next, at, ok = l.next()
		case lifo:
			next, at, ok = p.popNewest()
		default:
			next, at, ok = p.ring.Pop()
		}
		if !ok {
			return nil
		}
		// If the gate was shut during the pop, a blocked submitter may have missed the
		// room that it made.
		if f.task, f.at = next, at; f.set == nil && p.ring.Gate() == 0 {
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
