package sched

import "time"

// An alarm calls a function after a delay, and makes its timer only when it is
// first needed. It is guarded by the scheduler's mu. The function must take
// mu, call stop, and bear being called when nothing is due.
type alarm struct {
	ring  func()
	timer *time.Timer
	set   bool
}

func (a *alarm) start(d time.Duration) {
	a.set = true
	if a.timer == nil {
		a.timer = time.AfterFunc(d, a.ring)
	} else {
		a.timer.Reset(d)
	}
}

func (a *alarm) stop() {
	if a.set {
		a.set = false
		a.timer.Stop()
	}
}
