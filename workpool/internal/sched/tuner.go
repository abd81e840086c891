package sched

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/basin/basin/workpool/internal/adapt"
)

// keepAdjustments is how many adjustments a pool remembers.
const keepAdjustments = 32

// Adjustment has the fields of workpool.Adjustment.
type Adjustment struct {
	Time     time.Time
	From, To int
	Reason   string
}

// Adjustments returns the last changes to the limit, oldest first. It returns
// nil unless p is the root of an adaptive tree.
func (p *Pool) Adjustments() []Adjustment {
	t := p.s.tuner
	if t == nil || p.parent != nil {
		return nil
	}
	p.s.lock()
	defer p.s.unlock()
	return append([]Adjustment{}, t.history...)
}

// A tuner sets the limit of an adaptive pool. It samples the root while that
// has a backlog, and leaves the decisions to package adapt.
type tuner struct {
	s *scheduler

	// As of the start of the sample. They are read outside the lock, because
	// one takes time and the other calls the user's context.
	pile adapt.PileGauge
	left atomic.Int64 // as in adapt.Sample

	// The rest is guarded by s.mu.

	state   adapt.State
	history []Adjustment

	alarm alarm         // ends the sample
	open  bool          // a sample is under way, and nothing has called for its alarm
	began time.Duration // when the sample did
	base  output        // at that time

	worked     int64 // output.worked at the end of the previous sample
	turnedAway bool  // in this sample or stall, a task found no room for want of a slot
}

// output counts the tasks that have run to an end.
type output struct {
	succeeded, failed uint64
	// worked counts those that had a slot. It also falls by one for each task
	// that CallerRuns finds cancelled, so only a rise means anything.
	worked int64
}

// newTuner gives s, which is new, its first limit.
func newTuner(s *scheduler) *tuner {
	t := &tuner{s: s, state: adapt.New(runtime.GOMAXPROCS(0), s.cfg.MinWorkers, s.root.limit())}
	t.alarm.ring = t.tick
	s.root.storeLimit(t.state.Limit())
	return t
}

// noteFull takes a pool that has no room for a task. If it has no queue,
// that may be the only sign of a backlog.
func (t *tuner) noteFull(p *Pool) {
	for ; p.parent != nil; p = p.parent {
		if p.paused || p.free() <= p.demand() {
			return
		}
	}
	if !p.paused {
		t.turnedAway = true
		t.observe()
	}
}

// backlog reports whether a higher limit would let more tasks run.
func (t *tuner) backlog() bool {
	root := t.s.root
	return !root.paused && (t.turnedAway || root.hasWork() && root.free() <= 0)
}

func (t *tuner) output() output {
	root := t.s.root
	st := root.stats()
	ended := st.Completed + st.Panicked
	succeeded := max(st.Completed-st.Failed-st.TimedOut, t.base.succeeded)
	return output{
		succeeded: succeeded,
		failed:    max(ended-succeeded, t.base.failed),
		worked:    int64(ended) - int64(root.n.inlined) + int64(root.n.inline),
	}
}

// observe follows every change to the tasks, slots or state of a pool,
// and makes sure that a backlog is being sampled.
func (t *tuner) observe() {
	switch {
	case t.alarm.set, t.s.root.stop == stopped:
	case t.open:
		if t.output().worked != t.worked || t.backlog() && !t.state.Stuck() {
			t.arm()
		}
	case t.backlog():
		t.begin(t.output())
		t.arm()
	}
}

func (t *tuner) begin(base output) { t.began, t.base = t.s.clock(), base }

// arm sets the alarm. In a synctest bubble, the odd nanosecond keeps it
// from ringing just as sleeping tasks wake, which would be a race.
func (t *tuner) arm() {
	t.open = false
	t.alarm.start(t.state.Interval() + time.Nanosecond)
}

func (t *tuner) tick() {
	s := t.s
	s.lock()
	t.alarm.stop()
	if s.root.stop != stopped {
		t.sample()
	}
	if !t.alarm.set {
		s.unlock()
		return
	}
	next := t.nextContext()
	s.alive.Add(1) // so that Close waits for this goroutine too
	defer s.alive.Done()
	s.unlock()

	var left time.Duration
	if deadline, ok := next.Deadline(); ok {
		left = max(time.Until(deadline), 1)
	}
	t.left.Store(int64(left))
	t.pile.Look()
}

// nextContext returns the context of the task that is next in a line, or
// an empty one. Under LIFO, the length of the line costs that task no time.
func (t *tuner) nextContext() context.Context {
	p := t.s.root
	if p.hasWork() {
		p = p.pick()
	}
	if s := cmp.Or(p.first(), p.knocking.Top()); s != nil && !p.cfg.LIFO {
		if task, _ := s.peek(false); task.Call() != nil {
			return task.Call()
		}
	}
	return context.Background()
}

// sample ends a sample, and begins another if the backlog is still there.
func (t *tuner) sample() {
	s := t.s
	for _, p := range s.root.tree() {
		if p.hasOwnWork {
			p.update() // workers may have emptied its ring
		}
	}
	out := t.output()
	sample := adapt.Sample{
		Elapsed:   s.clock() - t.began,
		Succeeded: int(out.succeeded - t.base.succeeded),
		Failed:    int(out.failed - t.base.failed),
		Stalled:   out.worked <= t.worked,
		Backlog:   t.backlog(),
		Running:   s.root.n.running,
		Pile:      t.pile.Size(),
		Left:      time.Duration(t.left.Load()),
	}
	t.worked = out.worked
	t.turnedAway = t.turnedAway && sample.Stalled && s.root.free() <= 0

	var reason string
	t.state, reason = t.state.Next(sample)
	t.begin(out)
	if sample.Backlog && !t.state.Stuck() {
		t.arm()
	} else {
		// With no timer left, a bubble can report that it is deadlocked.
		t.open = sample.Backlog || t.state.Provisional()
		s.shutGates() // so that observe hears of the next task to finish
	}
	t.apply(reason)
}

// resize sets the ceiling.
func (t *tuner) resize(ceiling int) {
	t.state = t.state.WithCeiling(ceiling)
	t.apply("Resize moved the ceiling")
	t.observe()
}

// apply gives the root the limit that t.state has.
func (t *tuner) apply(reason string) {
	root, limit := t.s.root, t.state.Limit()
	if limit == root.limit() {
		return
	}
	if len(t.history) == keepAdjustments {
		t.history = slices.Delete(t.history, 0, 1)
	}
	t.history = append(t.history, Adjustment{Time: time.Now(), From: root.limit(), To: limit, Reason: reason})
	root.setLimit(limit)
}
