// Package harness runs workloads against Basin and its peers and reports on them.
//
// It measures nothing itself. Package turns of the lab gives each arm of each
// trial a fresh process, warms it up, lets the arms take turns, and gives the
// intervals by which targets are judged.
package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Basin is the name of the arm that ratios and targets are about. Arms whose
// names begin with it are variants of Basin; all others are peers.
const Basin = "basin"

// A Workload is one job, done in several ways.
type Workload struct {
	Name    string
	About   string // one sentence for the report
	Unit    string // what one operation is, such as "task"; "" means "op"
	Ops     int    // operations in one iteration of an arm's loop; 0 means 1
	Procs   int    // GOMAXPROCS; 0 means the machine's
	Peak    bool   // also report PeakMemory
	Arms    []Arm
	Targets []Target
}

// An Arm is one way to do a workload's job. Run makes its pool and then calls
// [B.Time] or [B.Once]. Its process ends when it returns, so it need not clean up.
type Arm struct {
	Name string
	Run  func(b *B)
}

// A Metric is a figure measured in each trial. Less is better.
type Metric struct {
	Name string
	Kind Kind
}

// A Kind says how a metric's values are printed.
type Kind int

// The kinds of metric.
const (
	Count Kind = iota
	Nanoseconds
	Size // in bytes
)

// The metrics that every trial has. The first three are for one
// operation, and count all the goroutines of the process.
var (
	Time       = Metric{"time", Nanoseconds}
	Bytes      = Metric{"bytes", Size}
	Allocs     = Metric{"allocs", Count}
	PeakMemory = Metric{"peak memory", Size}
)

func isPeer(arm string) bool { return !strings.HasPrefix(arm, Basin) }

func (w *Workload) arm(name string) *Arm {
	i := slices.IndexFunc(w.Arms, func(a Arm) bool { return a.Name == name })
	if i < 0 {
		return nil
	}
	return &w.Arms[i]
}

// Validate reports names that are used twice, and targets that name an arm
// which their workload lacks.
func Validate(workloads []Workload) error {
	var errs []error
	seen := map[string]bool{}
	unique := func(name string) {
		if seen[name] {
			errs = append(errs, fmt.Errorf("%s is defined twice", name))
		}
		seen[name] = true
	}
	for _, w := range workloads {
		unique(w.Name)
		for _, a := range w.Arms {
			unique(w.Name + "/" + a.Name)
		}
		for _, t := range w.Targets {
			for _, name := range append([]string{t.arm}, t.peers...) {
				if name != Basin && w.arm(name) == nil {
					errs = append(errs, fmt.Errorf("%s has a target for the unknown arm %q", w.Name, name))
				}
			}
		}
	}
	return errors.Join(errs...)
}
