// Package tuner sets the limit of an adaptive pool. It samples the pool while that
// has a backlog, and leaves the decisions to package adapt.
package tuner

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/workpool/internal/adapt"
	"github.com/basin/basin/workpool/internal/alarm"
)

// keepAdjustments is how many adjustments a Tuner remembers.
const keepAdjustments = 32

// Adjustment has the fields of workpool.Adjustment.
type Adjustment struct {
	Time     time.Time
	From, To int
	Reason   string
}

// A Pool is what a Tuner tunes. Its lock guards the Tuner, and is held for its other methods.
type Pool interface {
	sync.Locker
	Now() time.Duration
	// Pressure reports whether a task waits for a slot, whether none is free, and
	// whether the pool is paused.
	Pressure() (waiting, full, paused bool)
	// Refresh brings what Pressure reports up to date.
	Refresh()
	Output() Output
	// Next returns the context of the task that is next to start, if to wait costs it time.
	Next() context.Context
	// Listen asks for a call of Observe when the next task finishes.
	Listen()
	SetLimit(int)
}

// Output counts a pool's tasks.
type Output struct {
	Running          int
	Ended, Succeeded uint64 // those that have run to an end, and the part that returned nil in time
	// Worked counts those of Ended that had a slot. It may also fall, so only a rise
	// means anything.
	Worked int64
}

// A Tuner must be told of every change to its pool, through Observe.
type Tuner struct {
	pool  Pool
	alive *sync.WaitGroup

	// As of the start of the sample. They are read outside the lock, because
	// one takes time and the other calls the user's context.
	pile adapt.PileGauge
	left atomic.Int64 // as in adapt.Sample

	state   adapt.State
	history []Adjustment
	stopped bool

	alarm             alarm.Alarm   // ends the sample
	open              bool          // a sample is under way, and nothing has called for its alarm
	began             time.Duration // when the sample did
	succeeded, failed uint64        // at that time

	worked     int64 // Output.Worked at the end of the previous sample
	turnedAway bool  // in this sample or stall, a task found no room for want of a slot
}

// New returns a Tuner, and the pool's first limit. alive counts its goroutines.
func New(p Pool, floor, ceiling int, alive *sync.WaitGroup) (t *Tuner, limit int) {
	t = &Tuner{pool: p, alive: alive, state: adapt.New(runtime.GOMAXPROCS(0), floor, ceiling)}
	t.alarm.Ring = t.tick
	return t, t.state.Limit()
}

// Stop ends the tuning for good.
func (t *Tuner) Stop() {
	t.stopped = true
	t.alarm.Stop()
}

// History returns the last changes to the limit, oldest first. It is never nil.
func (t *Tuner) History() []Adjustment { return append([]Adjustment{}, t.history...) }

// Armed reports whether t has a timer running.
func (t *Tuner) Armed() bool { return t.alarm.IsSet() }

// Listening reports whether t must hear of each task that finishes.
func (t *Tuner) Listening() bool { return t.open }

// TurnedAway says that a task found no room for want of a slot. If the pool has no
// queue, that may be the only sign of a backlog.
func (t *Tuner) TurnedAway() { t.turnedAway = true }

// backlog reports whether a higher limit would let more tasks run.
func (t *Tuner) backlog() bool {
	waiting, full, paused := t.pool.Pressure()
	return !paused && (t.turnedAway || waiting && full)
}

// Observe makes sure that a backlog is being sampled.
func (t *Tuner) Observe() {
	switch {
	case t.alarm.IsSet(), t.stopped:
	case t.open:
		if t.pool.Output().Worked != t.worked || t.backlog() && !t.state.Stuck() {
			t.arm()
		}
	case t.backlog():
		t.begin(t.pool.Output())
		t.arm()
	}
}

// begin starts a sample. A task is counted as failed later than as ended, so each
// count is kept from falling.
func (t *Tuner) begin(out Output) {
	t.began, t.succeeded = t.pool.Now(), max(out.Succeeded, t.succeeded)
	t.failed = max(out.Ended-t.succeeded, t.failed)
}

// arm sets the alarm. In a synctest bubble, the odd nanosecond keeps it
// from ringing just as sleeping tasks wake, which would be a race.
func (t *Tuner) arm() {
	t.open = false
	t.alarm.Start(t.state.Interval() + time.Nanosecond)
}

func (t *Tuner) tick() {
	t.pool.Lock()
	if t.alarm.Stop(); !t.stopped {
		t.sample()
	}
	if !t.alarm.IsSet() {
		t.pool.Unlock()
		return
	}
	next := t.pool.Next()
	t.alive.Add(1)
	defer t.alive.Done()
	t.pool.Unlock()

	var left time.Duration
	if deadline, ok := next.Deadline(); ok {
		left = max(time.Until(deadline), 1)
	}
	t.left.Store(int64(left))
	t.pile.Look()
}

// sample ends a sample, and begins another if the backlog is still there.
func (t *Tuner) sample() {
	t.pool.Refresh()
	out, began, succeeded, failed := t.pool.Output(), t.began, t.succeeded, t.failed
	t.begin(out)
	sample := adapt.Sample{
		Elapsed:   t.began - began,
		Succeeded: int(t.succeeded - succeeded),
		Failed:    int(t.failed - failed),
		Stalled:   out.Worked <= t.worked,
		Backlog:   t.backlog(),
		Running:   out.Running,
		Pile:      t.pile.Size(),
		Left:      time.Duration(t.left.Load()),
	}
	_, full, _ := t.pool.Pressure()
	t.worked, t.turnedAway = out.Worked, t.turnedAway && sample.Stalled && full

	next, reason := t.state.Next(sample)
	from := t.state.Limit()
	if t.state = next; sample.Backlog && !next.Stuck() {
		t.arm()
	} else {
		// With no timer left, a bubble can report that it is deadlocked.
		t.open = sample.Backlog || next.Provisional()
		t.pool.Listen()
	}
	t.apply(from, reason)
}

// Resize sets the ceiling.
func (t *Tuner) Resize(ceiling int) {
	from := t.state.Limit()
	t.state = t.state.WithCeiling(ceiling)
	t.apply(from, "Resize moved the ceiling")
	t.Observe()
}

// apply gives the pool the limit that t.state has, unless that is still from.
func (t *Tuner) apply(from int, reason string) {
	limit := t.state.Limit()
	if limit == from {
		return
	}
	if len(t.history) == keepAdjustments {
		t.history = slices.Delete(t.history, 0, 1)
	}
	t.history = append(t.history, Adjustment{Time: time.Now(), From: from, To: limit, Reason: reason})
	t.pool.SetLimit(limit)
}
