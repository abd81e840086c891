// Package trial runs each measurement in a fresh copy of the program, so that
// none inherits another's heap, pools or goroutines.
//
// The copy is started with the program's own arguments, and reads a [Spec] from
// its standard input. Package turns tells it when to work, and sees that it ends.
package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/turns"
)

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
	Scenario, Arm string
	Profile       string // if set, the profiles' path without an extension
}

// Command returns the command that starts a copy of this program to serve s.
func (s Spec) Command() *exec.Cmd {
	self, err := os.Executable()
	data, jsonErr := json.Marshal(s)
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdin, cmd.Err = bytes.NewReader(data), errors.Join(err, jsonErr)
	return cmd
}

// A Runner measures a point, as [Run] does.
type Runner func(context.Context, Spec) (result.Run, *result.Failure)

// Run measures a point in a new process, and blocks until that has gone. If ctx
// ends first, the process is killed and the trial fails.
func Run(ctx context.Context, s Spec) (run result.Run, _ *result.Failure) {
	ageing := time.Duration(s.LiveHeap>>25) * time.Second // on a slow machine
	report, failure := turns.Alone(ctx, s.Name, s.Command(), result.Settings{Duration: ageing + s.Point.longest(), Timeout: s.Timeout})
	if failure != nil {
		return run, failure
	}
	if err := json.Unmarshal(report, &run); err != nil {
		return result.Run{}, &result.Failure{Trial: s.Name, Reason: "its report is unreadable: " + err.Error()}
	}
	return run, nil
}
