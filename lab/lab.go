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
// Trials inherit the environment, so GOMAXPROCS, GOGC and GOMEMLIMIT apply.
// They end when the lab does, and on Unix so do the processes that they started.
//
// # How compare measures
//
// The copies for a scenario's arms are alive together, each with its own live
// heap, and take turns in random order. The others are frozen while one works,
// so each pays for its own background work. A turn runs on until its operations
// and any collection have ended, so a freeze never counts as latency. It begins
// with cold caches, so its first operation is not timed if that is short. On
// Linux the turns of a round begin on the same processor, because processors
// differ in speed.
//
// An arm first warms up, in windows that double in length, until one is steady:
// its speed is within a quarter of the range of those before it, and it took
// little fresh memory. An arm that allocates and seldom collects does not wait
// for that. Its heap is grown as a long run would grow it, and starts at a random
// point between two collections. If it allocates over 32 MiB a second, trials last
// at least five times as long as a collection.
//
// An arm's first warm-up is up to a second long, and the others last until the
// last change that it saw. A trial in which the heap still grew is taken again
// after a longer one. Work that changes only later needs --warmup. A warm-up may
// take the arm's share of the budget for five trials, and at least 2 s, or 20 s
// with no budget. If most of an arm's trials ran out of that, or of 2 GiB
// of fresh memory, the arm is cold and has no ratio. Nor has one whose heap
// stays under 16 MiB, with over 100 collections and 60,000 page faults a second.
// Go gives such a heap back to the system in some processes, and not in others.
//
// Turns slow an arm that collects often, and so would distort a large ratio. If
// the first and last arms differed by 40% in a trial, the arms of the next run one
// after another, and a first trial is set aside. They always run so if one is idle
// for over a quarter of the time, if its Setup or Teardown fails beside the others,
// on an overloaded machine, and on Windows. Give --turn 0 for that if they would
// disturb one another in some other way, as by writing to the same file.
//
// A trial gives one ratio of throughputs. The estimate is the geometric mean of
// these, and the interval is Student's on their logarithms. Allocation, the
// collector's figures and a benchmark's own metrics may be zero, so they get
// Fieller's interval for the ratio of their means. A scenario may stop after 5,
// 8, 12, 18, 27, 40 or 60 trials if it is clear. Each such look is another chance
// to be wrong, so they share half of the 1% risk, and the last look has the rest.
// The p of a saved comparison does not allow for them. In a file from the first
// release, trials are not paired, and the ratio is that of the medians.
//
// An arm's own figures are the means of its trials, geometric for speed and
// latency, so they have the stated ratios. Allocation, CPU time and peak memory
// are those of the whole process. Short operations are timed at random, about
// one every 20 µs, and quantiles are exact to 1%.
//
// # How sweep measures
//
// Each size of pool is a point, and its trial of median throughput is shown.
// The search doubles the workers until two doublings gain nothing, and then
// closes in on the knee. With --workers alone, queues are searched only for
// --p99. Unless you set their length, trials grow to suit slow tasks, up to a
// minute and as long again to warm up.
//
// Every trial first grows its heap as a long run would. A saturating load that
// has a warm-up then prolongs it until the work is steady, as compare does.
//
// A point is recommended only if it is sound: it was steady, its queue turned
// over before measuring began, and it obeys Little's law. That means that
// throughput is at most 5% over workers / mean service time, and that the
// requests in the pool are within 15%, plus one, of their rate times their mean
// time there. A pool with no queue is the last choice, as it suits few callers.
//
// A point meets --p99 if 99% of the requests in all its trials succeeded within
// it. Under a saturating load, one request that hangs is enough to miss it,
// because its worker sent nothing more. Go may round a short sleep up to 1 ms,
// so the waits of a scheduled load include up to that much.
//
// # Limits
//
// A trial lasts at most an hour, with a live heap of up to 16 GiB. A scenario
// has up to 100 trials. A sweep has up to 256 points of 25 trials, 100,000
// workers, a queue of a million, and a billion for --tasks or --rate. Its
// --sleep and --cpu go up to a minute, and --downstream to 100,000.
//
// A request's body may have 16 MiB, a table 64 MiB, a HAR file 256 MiB, and a
// log 2 GiB. A line, a JSON object or a row may have 1 MiB, a row 16,384 cells,
// and a table's header must be in its first 100 lines. Up to 5 million rows or
// requests, and 256 MiB of them, are held in memory. A saved result may have
// 64 MiB, 1,000 points, and 300,000 objects and list items.
package lab

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/command"
	"github.com/basin/basin/lab/internal/compare"
	"github.com/basin/basin/lab/internal/trial"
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
