// Package lab measures whether pooling pays for your own code, and how big a
// pool it needs.
//
// Describe the work in an [Experiment] and pass it to [Main]. The program then
// has the compare, sweep and report commands of the basin tool, with the same
// flags and output:
//
//	go run . compare --html report.html
//	go run . sweep --p99 100ms
//
// Every trial runs in a fresh copy of the program, started with the same
// arguments. Whatever comes before Main therefore runs again each time: it
// must be quick, build the same experiment and leave standard input alone.
// Anything costly belongs in [Work.Setup].
//
// In compare, the copies for a scenario's arms are alive together and take
// turns, each frozen while another works. If an arm mostly waits, or its Setup
// or Teardown fails beside the others, they run one after another instead.
// Give --turn 0 for that if they would disturb one another in some other way,
// as by writing to the same file.
package lab

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/basin/basin/internal/tool/cli"
	"github.com/basin/basin/internal/tool/lab/command"
	"github.com/basin/basin/internal/tool/lab/compare"
	"github.com/basin/basin/internal/tool/lab/trial"
)

// An Experiment is all that a program can measure. It needs Scenarios, a Task
// or both.
type Experiment struct {
	// Scenarios are what compare runs.
	Scenarios []Scenario

	// Task is what sweep runs on pools of different sizes, unless its flags
	// describe other work.
	Task Work
}

// A Scenario is one job, done in several ways.
type Scenario struct {
	// Name selects the scenario on the command line. It is required.
	Name string

	// About describes it in a line.
	About string

	// Arms are the ways, at least two. The verdict judges the last against the
	// first, so begin with no pool and end with the pool in question.
	Arms []Work

	// Concurrency is the number of goroutines that call an arm's Op at once.
	// Zero means one.
	Concurrency int
}

// Work is something to measure. Each process runs just one Work, so its
// functions may share variables freely, with one another and with those of any
// other Work.
type Work struct {
	// Name labels the work. An arm needs one.
	Name string

	// Op does the work once, and is required. It must be safe for concurrent use
	// if it is a Task, or if its Scenario has a Concurrency above one.
	//
	// A call that returns an error is counted as an error, and not as
	// throughput. A panic fails the trial. A Task's context is cancelled when
	// its time is up.
	Op func(context.Context) error

	// Setup, if set, runs before the warm-up and is not measured. Its context
	// lasts as long as the trial. An error fails the trial.
	Setup func(context.Context) error

	// Teardown, if set, runs after the measurement, though not if the trial
	// crashes, hangs or is interrupted. An error fails the trial.
	Teardown func() error
}

// Main runs the command in the program's arguments and exits: with status 0
// when done, 1 if a trial failed or the run was interrupted, and 2 for wrong
// usage, an unreadable file or a mistake in e.
func Main(e Experiment) {
	l := command.Lab{Runner: trial.Run, Compare: compare.Run}
	l.Task = trial.Work(e.Task)
	for _, s := range e.Scenarios {
		scenario := trial.Scenario{Name: s.Name, About: s.About, Concurrency: s.Concurrency}
		for _, arm := range s.Arms {
			scenario.Arms = append(scenario.Arms, trial.Work(arm))
		}
		l.Scenarios = append(l.Scenarios, scenario)
	}
	if trial.Requested() {
		trial.Serve(l.Experiment)
	}
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	os.Exit(l.Run(name, os.Args[1:], cli.Streams{Out: os.Stdout, Err: os.Stderr}))
}
