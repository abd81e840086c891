// Package meter measures tasks where they run, so that workers write no memory in common.
package meter

import (
	"sync"
	"time"

	"github.com/basin/basin/internal/base/hist"
)

// Timings are how long some tasks have waited and run.
type Timings struct{ Wait, Run hist.Tally }

// A Total has the Timings that were flushed into it, or into a Total below it.
type Total struct {
	Timings
	Parent *Total
}

// A Meter measures tasks that run one after another. Its methods may be called concurrently.
type Meter struct {
	mu            sync.Mutex
	timings       *Timings      // nil unless they are kept
	since         time.Duration // when the task started or resumed
	slow, stalled bool          // it has been reported as such
}

// New returns a Meter, which keeps Timings if timed is set.
func New(timed bool) *Meter {
	m := new(Meter)
	if timed {
		m.timings = new(Timings)
	}
	return m
}

// Restart says that a task has started or resumed.
func (m *Meter) Restart(now time.Duration) {
	m.mu.Lock()
	m.since, m.slow, m.stalled = now, false, false
	m.mu.Unlock()
}

// Lap says that a task has ended, and that the next starts.
func (m *Meter) Lap(accepted, began, now time.Duration) {
	m.mu.Lock()
	if m.timings != nil {
		m.timings.Wait.Record(began - accepted)
		m.timings.Run.Record(now - began)
	}
	m.since, m.slow, m.stalled = now, false, false
	m.mu.Unlock()
}

// Since returns when the task started or resumed.
func (m *Meter) Since() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.since
}

// Report reports whether the task of which Since said that is still there, and has yet to be
// reported: once as slow, and once as part of a stall.
func (m *Meter) Report(since time.Duration, stalled bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.since != since || m.stalled || m.slow && !stalled {
		return false
	}
	m.slow, m.stalled = true, stalled
	return true
}

// Add adds the Timings of m, which keeps them, to t.
func (t *Timings) Add(m *Meter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t.add(m.timings)
}

func (t *Timings) add(u *Timings) {
	t.Wait.Add(&u.Wait)
	t.Run.Add(&u.Run)
}

// Flush moves m's Timings, if it keeps them, into total. No other method may be under way.
func (m *Meter) Flush(total *Total) {
	if m.timings != nil {
		for t := total; t != nil; t = t.Parent {
			t.add(m.timings)
		}
		*m.timings = Timings{}
	}
}
