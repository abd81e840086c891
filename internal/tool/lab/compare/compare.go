// Package compare runs the arms of scenarios against one another, and judges
// whether pooling pays.
package compare

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/basin/basin/internal/tool/lab/present"
	"github.com/basin/basin/internal/tool/lab/result"
	"github.com/basin/basin/internal/tool/lab/trial"
)

// A Plan is a run of compare.
type Plan struct {
	Scenarios []trial.Scenario
	Profiles  string // a directory, or "" for none
	Runner    trial.Runner
	Progress  io.Writer
}

// DefaultDuration returns how long to measure each trial, so that ten trials of
// every arm and their warm-ups take at most about a minute.
func DefaultDuration(scenarios []trial.Scenario) time.Duration {
	var arms int
	for _, s := range scenarios {
		arms += len(s.Arms)
	}
	d := (3500 * time.Millisecond / time.Duration(arms)).Round(10 * time.Millisecond)
	return min(max(d, 100*time.Millisecond), 500*time.Millisecond)
}

// Run carries out the plan with f's settings and seed, and adds what it finds
// to f. If ctx ends, it stops and judges the trials that had finished.
func (p Plan) Run(ctx context.Context, f *result.File) {
	f.Compare = &result.Compare{Results: []result.Scenario{}}
	order := rand.New(rand.NewPCG(f.Seed, 0))
	for i, s := range p.Scenarios {
		if ctx.Err() != nil {
			break
		}
		fmt.Fprintf(p.Progress, "[%d/%d] %s ", i+1, len(p.Scenarios), s.Name)
		r := p.scenario(ctx, f, s, order)
		fmt.Fprintf(p.Progress, " %s\n", r.Verdict)
		f.Results = append(f.Results, r)
	}
	f.Warnings = append(f.Warnings, warnings(f)...)
}

func (p Plan) scenario(ctx context.Context, f *result.File, s trial.Scenario, order *rand.Rand) result.Scenario {
	r := result.Scenario{Name: s.Name, About: s.About}
	for _, w := range s.Arms {
		r.Arms = append(r.Arms, result.Arm{Name: w.Name, Trials: []result.Metrics{}})
	}
	// An arm that has failed gets no more trials: ten hangs say no more than one.
	failed := make([]bool, len(s.Arms))
	try := func(arm int, duration time.Duration, profile string) (m result.Metrics, ok bool) {
		if failed[arm] || ctx.Err() != nil {
			return m, false
		}
		name := s.Name + ", " + s.Arms[arm].Name
		run, failure := p.Runner(ctx, trial.Spec{
			Name: name, LiveHeap: f.Settings.LiveHeap, Timeout: f.Settings.Timeout,
			Arm: &trial.Arm{Scenario: s.Name, Arm: s.Arms[arm].Name, Warmup: f.Settings.Warmup, Duration: duration, Profile: profile},
		})
		ok = failure == nil
		if ok && run.Completed == 0 {
			failure = &result.Failure{Trial: name, Reason: "every operation failed: " + run.FirstError}
		}
		if failure != nil && ctx.Err() == nil {
			failed[arm] = true
			f.Failures = append(f.Failures, *failure)
		}
		return run.Metrics, ok
	}

	// Each round runs every arm once, so a slow spell of the machine hits all alike.
	for range f.Settings.Trials {
		for _, arm := range order.Perm(len(s.Arms)) {
			if m, ok := try(arm, f.Settings.Duration, ""); ok {
				r.Arms[arm].Trials = append(r.Arms[arm].Trials, m)
			}
		}
		if ctx.Err() == nil {
			fmt.Fprint(p.Progress, ".")
		}
	}
	if p.Profiles != "" {
		// Profiling slows a trial, so these are extra and are not judged.
		for arm, w := range s.Arms {
			try(arm, max(f.Settings.Duration, time.Second), filepath.Join(p.Profiles, present.Slug(s.Name)+"."+present.Slug(w.Name)))
		}
	}

	for i := range r.Arms {
		r.Arms[i].Summary = summarize(r.Arms[i].Trials)
	}
	last := len(r.Arms) - 1
	for i, against := range r.Arms[:last] {
		c := judge(r.Arms[last], against)
		if failed[i] || failed[last] {
			c.Verdict, c.Reason = result.Inconclusive, "a trial failed"
		}
		r.Comparisons = append(r.Comparisons, c)
	}
	r.Verdict = r.Comparisons[0].Verdict
	return r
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
	var list, noisy []string
	var busiest float64
	for _, s := range f.Results {
		if c := s.Comparisons[0]; c.Reason == tooWide && slices.ContainsFunc(s.Arms, scattered) {
			noisy = append(noisy, s.Name)
		}
		for _, a := range s.Arms {
			m := a.Summary
			busiest = max(busiest, result.Ratio(float64(m.GCCycles), m.Elapsed.Seconds()))
			if m.GCCycles == 0 && m.BytesPerOp*m.Throughput > heavyAllocation {
				list = append(list, fmt.Sprintf("%s, %s allocates fast, yet most trials saw no collection and so miss its cost: raise --duration.", s.Name, a.Name))
			}
			if m.Errors > 0 && m.Completed > 0 {
				list = append(list, fmt.Sprintf("%s, %s: %d of %d operations failed, the first with: %s",
					s.Name, a.Name, m.Errors, m.Errors+m.Completed, m.FirstError))
			}
		}
	}
	if len(noisy) > 0 {
		list = append(list, fmt.Sprintf("Trials differ by over 20%%, which can hide a gain or a loss: "+
			"use a quieter machine, or more --trials (%s).", strings.Join(noisy, ", ")))
	}
	if f.Settings.LiveHeap < smallHeap && busiest > 50 {
		list = append(list, fmt.Sprintf("With so small a live heap the collector ran up to %s times a second, which flatters pooling. "+
			"Set --live-heap to what your program holds.", present.Number(busiest)))
	}
	return list
}

// scattered reports whether a trial is over 20% from its arm's median.
func scattered(a result.Arm) bool {
	return slices.ContainsFunc(throughputs(a), func(x float64) bool { return math.Abs(x/a.Summary.Throughput-1) > 0.2 })
}
