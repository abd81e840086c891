package sched

import (
	"cmp"
	"context"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/meter"
	"github.com/basin/basin/workpool/internal/nest"
	"github.com/basin/basin/workpool/internal/task"
)

// A frame is the state of a task that has started, or of a callback. A worker keeps
// its frame, and so its slot, while it pops one task after another from a ring. What
// it uses for each comes first, because among thousands of workers each cache line
// is a miss.
type frame struct {
	// Owned by the goroutine that runs it, which writes pool, set, inner and entry only under the lock.
	job
	pool   *Pool
	began  time.Duration // when the task did, if something needs to know
	nested atomic.Bool   // the engine knows the task singly, so no other may follow it here
	meter  *meter.Meter  // nil unless tasks are timed or watched
	task.Runner[frame]

	// Guarded by the lock.
	nest    nest.Task
	mode    nest.Mode
	since   time.Duration     // from when Fair bills it
	serial  uint64            // how often it has been recycled; see frameRef
	waiting bool              // its goroutine is blocked in a wait, or runs a guest
	listed  list.Node[*frame] // in scheduler.granted
	metered list.Node[*frame] // in pool.meters.frames

	home    *home  // its goroutine, once it has one
	outer   *frame // the frame below it on that goroutine's stack
	ownHome home   // serves as home if the goroutine had none
	visitor bool   // it is counted, and has no worker of its own
	helped  bool   // outer runs it as a guest, and it is counted in outer's place

	depth   int            // of nesting
	excess  int            // its submissions that are queued past a bound
	glances map[*Set]*wait // see Handle.Glance
}

// A home holds the topmost frame of a goroutine, or nil for a worker that has none.
type home = goroutine.Entry[*frame]

// A frameRef refers to a frame until its task ends.
type frameRef struct {
	f      *frame
	serial uint64
}

func (f *frame) ref() frameRef { return frameRef{f, f.serial} }

// live returns the frame, or nil if its task has ended.
func (r frameRef) live() *frame {
	if r.f == nil || r.f.serial != r.serial {
		return nil
	}
	return r.f
}

// enter returns a frame in p and in the given sets, any of which may be nil.
func (p *Pool) enter(mode nest.Mode, set, also *Set, third *nest.Set) *frame {
	f := p.s.spareFrames.Get()
	f.pool, f.mode = p, mode
	f.nest.Enter(&p.slots, mode, set.node(), also.node(), third)
	return f
}

// occupy gives j a frame, and a slot in p and each of its ancestors, free or not.
// The caller must then update p.
func (p *Pool) occupy(j job) *frame {
	f := p.enter(nest.Counted, j.set, j.inner, nil)
	f.depth = max(j.set.nesting(), j.inner.nesting())
	f.begin(j)
	f.setRunning(true)
	p.guardLimit()
	return f
}

func (f *frame) begin(j job) {
	s, p := f.pool.s, f.pool
	f.job, f.Count = j, 1
	if p.timed {
		f.began = s.clock()
	}
	if p.meters != nil {
		if f.meter == nil {
			f.meter = meter.New(s.cfg.Timings)
		}
		p.meters.frames.PushBack(&f.metered, f)
	}
}

// setRunning counts f in or out of the tasks that are at work in a slot.
func (f *frame) setRunning(running bool) {
	p := f.pool
	p.tally(func(n *counts) { n.running += step(running) })
	switch {
	case p.share == nil:
	case running:
		f.since = p.share.Start()
	default:
		p.share.Stop(f.since, f.Count)
	}
	if running {
		f.watch()
	}
}

// moveIn makes f the topmost frame of a goroutine that is not a worker looking for a task.
func (f *frame) moveIn(id goroutine.ID) {
	h := f.pool.s.homes.Find(id)
	if h == nil {
		h = &f.ownHome
		f.pool.s.homes.Add(h, id)
	}
	f.home, f.outer, h.Value = h, h.Value, f
	if f.visitor = f.mode == nest.Counted; f.visitor {
		f.pool.tally(func(n *counts) { n.visitors++ })
	}
}

// leave gives up f's slots and goroutine, and recycles it. The caller must then
// settle its pool.
func (f *frame) leave() {
	p := f.pool
	f.serial, f.excess = f.serial+1, 0
	if f.nested.Load() {
		f.nested.Store(false)
	}
	if f.glances != nil {
		for _, w := range f.glances {
			w.end()
		}
		f.glances = nil
	}
	f.nest.Leave()
	switch {
	case f.helped:
		f.outer.resume(f)
	case f.mode == nest.Counted:
		f.setRunning(false)
	case f.mode == nest.Uncounted:
		p.n.inline--
	}
	if f.visitor {
		p.tally(func(n *counts) { n.visitors-- })
	}
	if f.metered.Linked() {
		f.metered.Remove()
		f.meter.Flush(&p.meters.total)
	}
	f.job, f.pool, f.Runner = job{}, nil, task.Runner[frame]{}
	f.depth, f.since, f.helped = 0, 0, false
	f.moveOut(p.s)
	f.outer = nil
}

// moveOut gives up f's goroutine, and recycles f.
func (f *frame) moveOut(s *scheduler) {
	if f.home.Value = f.outer; f.home == &f.ownHome {
		s.homes.Remove(f.home)
	}
	f.home, f.visitor = nil, false
	if s.spareFrames.Put(f); max(len(s.spareFrames), len(s.spareChunks)) > keepCapacity && s.crew.Size() == 0 {
		s.armReaper() // as a worker does when it goes idle
	}
}

// run calls f's task, or else returns why it must be dropped. It is called without the lock.
func (f *frame) run() (dropped error) {
	p, c := f.pool, f.task.Call()
	switch err := c.Ended(f.set.context()); {
	case f.stale():
		return ErrStale
	case err != nil && p.Halt.Cancelled():
		return ErrShutdown
	case err != nil:
		return err
	case p.s.cfg.Labels:
		pprof.SetGoroutineLabels(f.labels())
	}
	if f.Run(f.task.Run, c, f, f.depth); f.Err != nil {
		f.set.fail(f.Err)
	}
	return nil
}

// labels returns a context with the labels that f's task is profiled under. They must be on.
func (f *frame) labels() context.Context { return f.pool.Labels(f.task.Call(), f.set.context()) }

func (f *frame) stale() bool {
	delay := f.pool.cfg.MaxQueueDelay
	return delay > 0 && f.began-f.at >= delay
}

// abandon gives up f's task, which was dropped or panicked, and reports it. It
// takes the lock.
func (f *frame) abandon(err error, panicked bool) {
	s := f.pool.s
	l := f.pool.newLoss(f.job, err)
	if l.Panicked = panicked; panicked {
		f.lap()
	}
	l.announce() // first, so that the rest of its group does not start
	var caller *Call
	if w := f.doer(); w != nil {
		caller = w.caller
	}
	s.Lock()
	f.release(&l)
	l.Pool.settle()
	s.Unlock()
	s.report(caller, l)
}

// release ends f's task, which has returned unless it is lost, and the waits for
// it. The caller must then settle the pool.
func (f *frame) release(lost *Loss) {
	p, j, err := f.pool, f.job, f.Err
	if lost == nil && f.Late {
		p.tally(func(n *counts) { n.timedOut++ })
	} else if lost == nil && err != nil {
		p.tally(func(n *counts) { n.failed++ })
	}
	f.leave()
	if w := j.doer(); w != nil {
		w.end()
	}
	if lost != nil {
		lost.count()
	}
	if j.set == nil {
		return
	}
	s := j.lane()
	s.running--
	if s.vacate(); lost == nil {
		j.set.finish(j.task, err)
	}
	j.inner.attend()
	j.set.attend()
}

// lane returns the set whose lane j came from, or nil if j is in none.
func (j *job) lane() *Set { return cmp.Or(j.inner, j.set) }

func (j *job) doer() *wait { return j.entry.waiter() }
