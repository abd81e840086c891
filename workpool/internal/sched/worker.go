package sched

import (
	"context"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/list"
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
	frame *frame // its task, if it has one; written under the lock
	lease lease

	// Guarded by the lock.
	home   home
	node   list.Node[*worker] // in scheduler.idle
	parked uint32             // scheduler.ticks when it went idle
	fresh  bool               // it has no goroutine yet

	handed  uint32        // how many tasks it has been given with a wake-up; see handOver
	claimed atomic.Uint32 // how many of those it has started, or has had taken back

	// These never change.
	s    *scheduler
	wake chan bool // true to look for a task, false to exit; never blocks its sender
}

// A start says how a worker's goroutine begins.
type start int

const (
	summoned  start = iota // as one of those that scheduler.waking counts
	parked                 // on the idle stack
	recovered              // in place of one that a task has ended
)

// main runs tasks until the worker is no longer needed.
//
// One deferred call guards all its tasks. Goexit cannot be stopped, so after
// that or a panic the worker carries on in a new goroutine.
func (w *worker) main(how start) {
	s, id := w.s, goroutine.Current()
	s.mu.Lock()
	s.homes.Add(&w.home, id)
	s.mu.Unlock()
	running := false
	defer func() {
		if running {
			w.frame.abandon(s.cfg.PanicError(recover()), true)
		}
		s.mu.Lock()
		s.homes.Remove(&w.home)
		w.frame = nil
		s.mu.Unlock()
		if running {
			go w.main(recovered)
		} else {
			s.alive.Done()
		}
	}()
	unlabel() // it has those of the goroutine that started it
	for woken := how == summoned; how != parked || <-w.wake; how = parked {
		woken = woken || how == parked
		has := woken && w.claimHanded() || w.seek(woken, false)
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
		s.waking--
	} else {
		s.streak = 0
	}
	switch {
	case !returned || w.frame.releaseQuickly():
	case w.frame.stay():
		w.takeLease()
		s.unlock()
		return true
	default:
		p := w.frame.pool
		if w.frame.release(nil); !p.takesNext() {
			p.settle()
		}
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
	w.takeLease()
	s.unlock()
	for _, other := range more {
		other.rouse()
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
				pprof.SetGoroutineLabels(p.labels)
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
		if f.nested.Load() || f.failed() || s.contested.Load() && f.turnIsOver() {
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
		f.tasks++
	}
}

// turnIsOver reports whether the worker must let Fair choose again. The other
// policies shut the gates instead. It needs no lock.
func (f *frame) turnIsOver() bool {
	now := f.began
	if !f.pool.timed {
		now = f.pool.s.now()
	}
	return now-f.since >= turnTime || f.tasks >= turnTasks
}

// takesNext reports whether a worker that looks for a task now is sure to look
// in p, and so to settle it, and whether nothing needs that done sooner.
func (p *Pool) takesNext() bool {
	s := p.s
	return s.root.shares == nil && p.wantsSlot() && s.granted.Len()+p.blocked.Len() == 0 && !s.nest.Unsettled()
}
