// Package sweep measures a task on pools of many sizes, and finds the best.
package sweep

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/basin/basin/internal/tool/lab/load"
	"github.com/basin/basin/internal/tool/lab/present"
	"github.com/basin/basin/internal/tool/lab/result"
	"github.com/basin/basin/internal/tool/lab/trial"
	"github.com/basin/basin/internal/tool/lab/work"
)

// baseQueue is the queue on which workers are varied if the user names none:
// enough to keep them fed, and too short to bury their latency.
const baseQueue = 16

// A Plan is a run of sweep. Its task is the one of Mix and Get that is set, or
// else the experiment's own.
type Plan struct {
	Mix      *work.Mix
	Get      *work.Get
	Runner   trial.Runner
	Progress io.Writer
}

type sweeper struct {
	Plan
	*result.File
	order  *rand.Rand
	failed map[result.Size]bool
}

// Run carries out the plan with f's settings and seed, and adds what it finds
// to f. If ctx ends, it stops and judges the trials that had finished.
func (p Plan) Run(ctx context.Context, f *result.File) {
	f.Sweep = &result.Sweep{Points: []result.Point{}}
	s := &sweeper{p, f, rand.New(rand.NewPCG(f.Seed, 0)), make(map[result.Size]bool)}
	set := f.Settings
	queues := set.Queues
	if len(queues) == 0 {
		queues = []int{baseQueue}
	}

	if len(set.Workers) > 0 {
		s.measure(ctx, grid(set.Workers, queues)...)
	} else {
		s.searchWorkers(ctx, slices.Min(queues))
	}
	if size := s.candidate(); size != nil {
		if len(set.Queues) > 0 {
			s.measure(ctx, grid([]int{size.Workers}, queues)...)
		} else if len(set.Workers) == 0 || set.P99 > 0 {
			s.searchQueue(ctx, size.Workers)
		}
	}
	conclude(f)
	if p.Mix != nil && p.Mix.Sleep.Max > 0 && p.Mix.Sleep.Min < time.Millisecond {
		f.Warnings = append(f.Warnings, "Go may round a sleep under 1 ms up to about 1 ms: the service time shows what was slept.")
	}
}

// candidate returns the best size so far, or nil if no task has completed.
func (s *sweeper) candidate() *result.Size {
	size, _ := recommend(s.Points, s.Settings)
	return size
}

func grid(workers, queues []int) []result.Size {
	var sizes []result.Size
	for _, w := range workers {
		for _, q := range queues {
			sizes = append(sizes, result.Size{Workers: w, Queue: q})
		}
	}
	return sizes
}

// measure gives each size the trials that it lacks, in interleaved order.
func (s *sweeper) measure(ctx context.Context, sizes ...result.Size) {
	for round := range s.Settings.Trials {
		for _, i := range s.order.Perm(len(sizes)) {
			p := s.Find(sizes[i])
			if ctx.Err() == nil && !s.failed[sizes[i]] && (p == nil || len(p.Trials) <= round) {
				s.try(ctx, sizes[i], round)
			}
		}
	}
}

// at returns the point of one size, or nil if it could not be measured.
func (s *sweeper) at(ctx context.Context, size result.Size) *result.Point {
	if s.measure(ctx, size); s.failed[size] || ctx.Err() != nil {
		return nil
	}
	return new(*s.Find(size)) // a copy, as later points move the others
}

func (s *sweeper) try(ctx context.Context, size result.Size, round int) {
	set := s.Settings
	config := load.Config{
		Size: size, Shape: set.Load, Rate: set.Rate, Reject: set.Reject,
		Duration: set.Duration, Warmup: set.Warmup, Grace: set.Grace, Stall: set.Timeout,
		Seed: s.Seed + uint64(round), // every size meets the same arrivals and tasks
	}
	if set.Load == load.Saturate {
		config.Tasks = set.Tasks
	}
	name := present.Size(size)
	fmt.Fprintf(s.Progress, "%s, trial %d/%d: ", name, round+1, set.Trials)
	run, failure := s.Runner(ctx, trial.Spec{
		Name: name, LiveHeap: set.LiveHeap, Timeout: set.Timeout,
		Point: &trial.Point{Load: config, Mix: s.Mix, Get: s.Get},
	})
	if failure == nil {
		s.add(size, run)
		if run.Completed == 0 {
			failure = &result.Failure{Trial: name, Reason: whyNothing(run)}
		}
	}
	switch {
	case failure == nil:
		fmt.Fprintf(s.Progress, "%s a second\n", present.Number(run.Throughput))
	case ctx.Err() != nil:
		fmt.Fprintln(s.Progress, "interrupted")
	default:
		fmt.Fprintln(s.Progress, "failed")
		s.failed[size] = true
		s.Failures = append(s.Failures, *failure)
	}
}

func whyNothing(r result.Run) string {
	switch {
	case r.Errors > 0:
		return "every request failed: " + r.FirstError
	case r.Offered == 0:
		return "no request fell due: raise --rate or --duration"
	}
	return fmt.Sprintf("no request was answered in %s: the target hangs, or needs a longer run", present.Duration(r.Elapsed))
}

// add files a trial under its point, which then shows its median trial.
func (s *sweeper) add(size result.Size, run result.Run) {
	i, found := slices.BinarySearchFunc(s.Points, size, func(p result.Point, size result.Size) int {
		return cmp.Or(cmp.Compare(p.Workers, size.Workers), cmp.Compare(p.Queue, size.Queue))
	})
	if !found {
		s.Points = slices.Insert(s.Points, i, result.Point{Size: size})
	}
	p := &s.Points[i]
	p.Trials = append(p.Trials, run)
	sorted := slices.SortedFunc(slices.Values(p.Trials), func(a, b result.Run) int { return cmp.Compare(a.Throughput, b.Throughput) })
	p.Run = sorted[(len(sorted)-1)/2]
}
