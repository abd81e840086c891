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

	"github.com/basin/basin/lab/internal/load"
	"github.com/basin/basin/lab/internal/trial"
	"github.com/basin/basin/lab/internal/work"
	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

// baseQueue is the queue on which workers are varied if the user names none:
// enough to keep them fed, and too short to bury their latency.
const baseQueue = 16

// maxStretch is the longest that the lab makes a trial, or a warm-up, of its own
// accord.
const maxStretch = time.Minute

// A Plan is a run of sweep.
type Plan struct {
	Source   work.Source
	Arrivals []time.Duration // for a load that replays them
	Free     Free
	Runner   trial.Runner
	Progress io.Writer
}

// Free says which settings the user left to the lab, which changes them to suit
// slow tasks.
type Free struct{ Duration, Grace, Trials bool }

type sweeper struct {
	Plan
	*result.File
	order  *rand.Rand
	failed map[result.Size]bool
	stop   func() // ends the run early

	allocates float64 // the most bytes a second of any trial so far
}

// Run carries out the plan with f's settings and seed, and adds what it finds
// to f. If ctx ends, it stops and judges the trials that had finished.
func (p Plan) Run(ctx context.Context, f *result.File) {
	f.Sweep = &result.Sweep{Points: []result.Point{}}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &sweeper{p, f, rand.New(rand.NewPCG(f.Seed, 0)), make(map[result.Size]bool), stop, 0}
	s.reach(ctx)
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
}

// reach stops the run if the service takes no connection.
func (s *sweeper) reach(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, s.Settings.Timeout)
	defer cancel()
	if err := s.Source.Reach(limited); err != nil && ctx.Err() == nil {
		s.Failures = append(s.Failures, result.Failure{Trial: "the service", Reason: err.Error()})
		s.stop()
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
			if ctx.Err() == nil && !s.failed[sizes[i]] && (p == nil || len(p.Trials) <= round && !s.longEnough(p)) {
				s.try(ctx, sizes[i], round)
			}
		}
	}
}

// longEnough reports whether a point's trial stretched to the length of
// all that were planned, and so can stand for them.
func (s *sweeper) longEnough(p *result.Point) bool {
	set := s.Settings
	return s.Free.Duration && s.Free.Trials && p.Sound() && p.Warmup+p.Elapsed >= time.Duration(set.Trials)*(set.Warmup+set.Duration)
}

// at returns the point of one size, or nil if it could not be measured.
func (s *sweeper) at(ctx context.Context, size result.Size) *result.Point {
	if s.measure(ctx, size); s.failed[size] || ctx.Err() != nil {
		return nil
	}
	return new(*s.Find(size)) // a copy, as later points move the others
}

func (s *sweeper) spec(size result.Size, round int) trial.Spec {
	set := s.Settings
	config := load.Config{
		Size: size, Shape: set.Load, Rate: set.Rate, Reject: set.Reject, Arrivals: s.Arrivals,
		Duration: set.Duration, Warmup: set.Warmup, Grace: set.Grace, Stall: set.Timeout, Target: set.P99,
		Seed: s.Seed + uint64(round), // every size meets the same arrivals and tasks
	}
	if set.Load == load.Saturate {
		config.Tasks = set.Tasks
		if s.Free.Duration {
			config.Stretch = maxStretch
		}
	}
	return trial.Spec{
		Name: present.Size(size), LiveHeap: set.LiveHeap, Timeout: set.Timeout,
		Point: &trial.Point{Load: config, Source: s.Source, Allocates: s.allocates},
	}
}

// lengthen makes an open loop's trials ten times as long as a task, if the first
// shows that they are not. A schedule cannot stretch as it goes, as a saturating
// load does.
func (s *sweeper) lengthen(first result.Run) (changed bool) {
	set := &s.Settings
	if set.Load == load.Saturate || len(s.Points) > 0 {
		return false
	}
	task := first.Service.Mean
	if first.Completed+first.Errors == 0 && first.Offered > 0 && first.Elapsed < set.Timeout {
		task = first.Elapsed // at least
	}
	if length := min(10*task, maxStretch).Round(time.Second); s.Free.Duration && length > set.Duration*3/2 {
		set.Duration, changed = length, true
	}
	if grace := min(2*task, maxStretch).Round(time.Second); s.Free.Grace && grace > set.Grace {
		set.Grace, changed = grace, true
	}
	return changed
}

func (s *sweeper) try(ctx context.Context, size result.Size, round int) {
	name := present.Size(size)
	fmt.Fprintf(s.Progress, "%s, trial %d/%d: ", name, round+1, s.Settings.Trials)
	run, failure := s.Runner(ctx, s.spec(size, round))
	if failure == nil && s.lengthen(run) {
		fmt.Fprintf(s.Progress, "too short, so again for %v: ", s.Settings.Duration+s.Settings.Grace)
		run, failure = s.Runner(ctx, s.spec(size, round))
	}
	if failure == nil {
		s.add(size, run)
		s.allocates = max(s.allocates, run.BytesPerOp*run.Throughput)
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
		s.reach(ctx)
	}
}

func whyNothing(r result.Run) string {
	switch {
	case r.Errors > 0:
		return "every request failed: " + r.FirstError
	case r.Offered == 0:
		return "no request fell due: raise --rate or --duration"
	}
	return fmt.Sprintf("no request was answered in %s: the target hangs, or needs a longer --duration or --timeout", present.Duration(r.Elapsed))
}

// add files a trial under its point, which then shows its median trial,
// of the sound ones if it has any.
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
	if slices.ContainsFunc(sorted, result.Run.Sound) {
		sorted = slices.DeleteFunc(sorted, func(r result.Run) bool { return !r.Sound() })
	}
	p.Run = sorted[(len(sorted)-1)/2]
}
