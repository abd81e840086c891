// Package trial runs each measurement in a fresh copy of the program, so that
// none inherits another's heap, pools or goroutines.
//
// The parent starts the copy with its own arguments and a variable that makes
// [Requested] true. It writes a [Spec] to the copy's standard input and keeps
// that open: the copy ends itself when it closes, however the parent died.
// The outcome comes back in a file, which leaves both output streams to the
// code that is being measured.
package trial

import (
	"context"
	"time"

	"github.com/basin/basin/internal/tool/lab/result"
)

// outcomeVariable names the file for a trial's outcome.
const outcomeVariable = "BASIN_LAB_TRIAL"

// Work mirrors lab.Work.
type Work struct {
	Name     string
	Op       func(context.Context) error
	Setup    func(context.Context) error
	Teardown func() error
}

// Scenario mirrors lab.Scenario.
type Scenario struct {
	Name, About string
	Arms        []Work
	Concurrency int
}

// Experiment mirrors lab.Experiment.
type Experiment struct {
	Scenarios []Scenario
	Task      Work
}

// A Spec says what to measure: an arm or a point.
type Spec struct {
	Name     string // for reports of failure
	LiveHeap int64
	Timeout  time.Duration // how far any stage may overrun
	Arm      *Arm
	Point    *Point
}

// An Arm is a trial of compare.
type Arm struct {
	Scenario, Arm    string
	Warmup, Duration time.Duration
	Profile          string // if set, the profiles' path without an extension
}

// longest returns the most time that the warm-up and measurement should take.
func (s Spec) longest() time.Duration {
	if s.Arm != nil {
		return s.Arm.Warmup + s.Arm.Duration
	}
	return s.Point.longest()
}

// An outcome is a trial's figures, or why there are none.
type outcome struct {
	Run   result.Run
	Error string
}

// A Runner runs a trial, as [Run] does.
type Runner func(context.Context, Spec) (result.Run, *result.Failure)
