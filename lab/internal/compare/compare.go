// Package compare runs the arms of scenarios against one another, to find out
// whether pooling pays. Package turns does the measuring and the judging.
package compare

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/basin/basin/lab/internal/trial"
	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/turns"
)

// A Plan is a run of compare.
type Plan struct {
	Scenarios []trial.Scenario
	Profiles  string // a directory, or "" for none
	Progress  io.Writer
}

// Run carries out the plan with f's settings and seed, and adds what it finds
// to f. If ctx ends, it stops and judges the trials that had finished.
func Run(ctx context.Context, p Plan, f *result.File) {
	var contests []turns.Contest
	for _, s := range p.Scenarios {
		c := turns.Contest{Name: s.Name, About: s.About}
		for _, w := range s.Arms {
			spec := trial.Spec{LiveHeap: f.Settings.LiveHeap, Arm: &trial.Arm{Scenario: s.Name, Arm: w.Name}}
			c.Arms = append(c.Arms, turns.Arm{Name: w.Name, Command: spec.Command})
		}
		contests = append(contests, c)
	}
	turns.Run(ctx, f, contests, p.Progress)
	if p.Profiles != "" {
		p.profile(ctx, f)
	}
	f.Warnings = append(f.Warnings, warnings(f)...)
}

// profile gives each arm that has not failed one more trial. Profiling slows a
// trial, so these are not judged.
func (p Plan) profile(ctx context.Context, f *result.File) {
	set := f.Settings
	set.Duration = max(set.Duration, time.Second)
	for _, s := range f.Results {
		for _, arm := range s.Arms {
			name := s.Name + ", " + arm.Name
			if slices.ContainsFunc(f.Failures, func(failure result.Failure) bool { return failure.Trial == name }) {
				continue
			}
			path := filepath.Join(p.Profiles, present.Slug(s.Name)+"."+present.Slug(arm.Name))
			spec := trial.Spec{LiveHeap: set.LiveHeap, Arm: &trial.Arm{Scenario: s.Name, Arm: arm.Name, Profile: path}}
			if _, failure := turns.Alone(ctx, name, spec.Command(), set); failure != nil && ctx.Err() == nil {
				f.Failures = append(f.Failures, *failure)
			}
		}
	}
}

const (
	// smallHeap is the live heap below which the fixed cost of each collection
	// was seen to slow an arm that allocates.
	smallHeap = 16 << 20
	// heavyAllocation is the bytes a second at which collecting them takes some
	// percent of a core.
	heavyAllocation = 200e6
)

func warnings(f *result.File) []string {
	var list []string
	var busiest float64
	for _, s := range f.Results {
		for _, a := range s.Arms {
			m := a.Summary
			busiest = max(busiest, result.Ratio(float64(m.GCCycles), m.Elapsed.Seconds()))
			collected := slices.ContainsFunc(a.Trials, func(m result.Metrics) bool { return m.GCCycles > 0 })
			if !collected && m.BytesPerOp*m.Throughput > heavyAllocation {
				list = append(list, fmt.Sprintf("%s, %s allocates fast, yet no trial saw a collection, so its cost is missed: raise --duration.", s.Name, a.Name))
			}
			if m.Errors > 0 && m.Completed > 0 {
				list = append(list, fmt.Sprintf("%s, %s: %d of %d operations failed, the first with: %s",
					s.Name, a.Name, m.Errors, m.Errors+m.Completed, m.FirstError))
			}
		}
	}
	list = append(list, Unsettled(f)...)
	if f.Settings.LiveHeap < smallHeap && busiest > 50 {
		list = append(list, fmt.Sprintf("With so small a live heap the collector ran up to %s times a second, which flatters pooling. "+
			"Set --live-heap to what your program holds.", present.Number(busiest)))
	}
	return list
}

// Unsettled returns a warning that says what to do, if more trials could settle
// any of f's verdicts.
func Unsettled(f *result.File) []string {
	var open []string
	for _, s := range f.Results {
		if s.Comparisons[0].Reason == result.TooWide {
			open = append(open, s.Name)
		}
	}
	if open == nil {
		return nil
	}
	advice := "a larger --budget"
	if f.Settings.Budget == 0 {
		advice = "more --trials"
	}
	return []string{fmt.Sprintf("To settle %s, use a quieter machine, %s or a longer --duration.", strings.Join(open, ", "), advice)}
}
