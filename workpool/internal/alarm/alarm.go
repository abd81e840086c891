// Package alarm provides a timer for code that runs under a lock.
package alarm

import "time"

// An Alarm calls Ring after a delay, and makes its timer only when it is first needed.
// It is guarded by its user's lock. Ring must take that lock, call Stop, and bear being
// called when nothing is due.
type Alarm struct {
	Ring  func()
	timer *time.Timer
	set   bool
}

// IsSet reports whether a, which may be nil, has been started and not stopped since.
func (a *Alarm) IsSet() bool { return a != nil && a.set }

// Start has a ring after d.
func (a *Alarm) Start(d time.Duration) {
	a.set = true
	if a.timer == nil {
		a.timer = time.AfterFunc(d, a.Ring)
	} else {
		a.timer.Reset(d)
	}
}

// Stop undoes Start. a may be nil.
func (a *Alarm) Stop() {
	if a.IsSet() {
		a.set = false
		a.timer.Stop()
	}
}
