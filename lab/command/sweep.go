package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/internal/load"
	"github.com/basin/basin/lab/internal/sweep"
	"github.com/basin/basin/lab/internal/work"
	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

const minSpeed, maxSpeed = 0.001, 1e6

type sweepCommand struct {
	Source work.Source `embed:""`

	Workers    []int          `group:"Grid" placeholder:"N" help:"Numbers of workers to try (default: search)."`
	Queue      []int          `group:"Grid" placeholder:"N" help:"Queue lengths to try; 0 is no queue (default: 16, or search)."`
	MaxWorkers *int           `group:"Grid" placeholder:"N" help:"Where the search for workers stops (default: 2048)."`
	Tasks      *int64         `group:"Grid" placeholder:"N" xor:"length" help:"Tasks in each trial."`
	Duration   *time.Duration `group:"Grid" placeholder:"TIME" xor:"length" help:"Length of each trial (default: 500ms, or 2s with --rate; longer for slow tasks)."`
	Trials     *int           `group:"Grid" placeholder:"N" help:"Trials of each point (default: 3, or 1 with --tasks, --duration or --load)."`
	Warmup     *time.Duration `group:"Grid" placeholder:"TIME" help:"The least warm-up before each trial (default: a quarter of it, up to 500ms; none with --tasks or --load replay)."`

	Load     string         `group:"Load" default:"saturate" enum:"saturate,constant,poisson,step,ramp,spike,replay" help:"One of saturate, constant, poisson, step, ramp, spike and replay."`
	Rate     *float64       `group:"Load" placeholder:"N" help:"Requests a second for an open-loop load: the peak of step, ramp and spike."`
	Speed    *float64       `group:"Load" placeholder:"X" help:"How many times as fast --load replay goes (default: 1)."`
	Overflow string         `group:"Load" default:"block" enum:"block,reject" help:"What a full pool does with an open-loop request: block or reject."`
	Grace    *time.Duration `group:"Load" placeholder:"TIME" help:"How long to wait for requests that are under way when time is up (default: 1s)."`
	P99      *time.Duration `group:"Load" placeholder:"TIME" name:"p99" help:"Recommend workers and a queue that meet this p99 latency."`

	Common common `embed:""`
}

func (c *sweepCommand) Run(ctx context.Context, s cli.Streams, l Lab) error {
	set, err := c.settings()
	if err != nil {
		return err
	}
	notes, err := c.Source.Prepare()
	if err != nil {
		return cli.Usagef("%w", err)
	}
	if set.Work = c.Source.String(); set.Work == "" {
		if l.Task.Op == nil {
			return cli.Usagef("sweep needs work to do: give --sleep, --cpu or --url")
		}
		set.Work = cmp.Or(l.Task.Name, "the program's own task")
	}
	plan := sweep.Plan{Source: c.Source, Runner: l.Runner, Progress: s.Err, Free: sweep.Free{
		Duration: c.Duration == nil && c.Tasks == nil && c.Load != load.Replay, Grace: c.Grace == nil, Trials: c.Trials == nil,
	}}
	if c.Load == load.Replay {
		if plan.Arrivals, err = c.arrivals(&set); err != nil {
			return err
		}
	}
	return c.Common.run(ctx, s, set, func(ctx context.Context, f *result.File) {
		for _, note := range notes {
			fmt.Fprintln(s.Err, present.Printable(note))
		}
		if c.Load == load.Replay {
			fmt.Fprintf(s.Err, "Each trial replays %s in %v.\n", present.Count(len(plan.Arrivals), "request"), set.Duration.Round(time.Millisecond))
		}
		f.Warnings = append(f.Warnings, notes...)
		plan.Run(ctx, f)
	})
}

// arrivals returns when the recorded requests are to be sent, and fills in the
// settings that follow from that. --tasks or --duration keeps only the first.
func (c *sweepCommand) arrivals(set *result.Settings) ([]time.Duration, error) {
	recording := c.Source.HTTP.Recording
	if recording.Times == nil {
		return nil, cli.Usagef("--load replay needs a time for every request, like 2026-03-14T09:30:00Z, which %s lacks: use --load constant or poisson, with --rate", *c.Source.HTTP.Replay)
	}
	var arrivals []time.Duration
	for _, t := range recording.Times[:min(int64(len(recording.Times)), or(c.Tasks, maxTasks))] {
		at := float64(t) / set.Speed
		if c.Duration != nil && at >= float64(*c.Duration) {
			break
		}
		if at >= float64(maxDuration) {
			return nil, cli.Usagef("the recording spans %v, so at --speed %v a trial would take over the limit of %v: raise --speed, or replay its start with --duration",
				slices.Max(recording.Times).Round(time.Second), set.Speed, maxDuration)
		}
		arrivals = append(arrivals, time.Duration(at))
	}

	// The last request is followed by a gap, as the others are.
	n := len(arrivals)
	set.Duration = min(arrivals[n-1]+max(arrivals[n-1]/time.Duration(max(n-1, 1)), minDuration), maxDuration)
	if c.Duration != nil && (n < len(recording.Times) || *c.Duration < set.Duration) {
		set.Duration = *c.Duration
	}
	set.Rate, set.Tasks = float64(n)/set.Duration.Seconds(), min(set.Tasks, int64(n))
	recording.Keep(n)
	return arrivals, nil
}

// settings checks the flags of the grid and the load, and fills in defaults.
func (c *sweepCommand) settings() (result.Settings, error) {
	set := result.Settings{
		Workers: slices.Compact(slices.Sorted(slices.Values(c.Workers))),
		Queues:  slices.Compact(slices.Sorted(slices.Values(c.Queue))),
		Tasks:   or(c.Tasks, 0), Load: c.Load, Rate: or(c.Rate, 0),
		Reject: c.Overflow == "reject", Grace: or(c.Grace, time.Second), P99: or(c.P99, 0),
	}
	open, replay := c.Load != load.Saturate, c.Load == load.Replay
	switch points := max(len(set.Workers), 1) * max(len(set.Queues), 1); {
	case c.Workers != nil && len(c.Workers) == 0:
		return set, cli.Usagef("--workers needs at least one number")
	case c.Queue != nil && len(c.Queue) == 0:
		return set, cli.Usagef("--queue needs at least one number")
	case replay && c.Source.HTTP.Replay == nil:
		return set, cli.Usagef("--load replay needs --replay")
	case replay && c.Rate != nil:
		return set, cli.Usagef("--load replay takes its rate from the recording: use --speed, not --rate")
	case !replay && c.Speed != nil:
		return set, cli.Usagef("--speed needs --load replay")
	case open && !replay && c.Rate == nil:
		return set, cli.Usagef("--load %s needs --rate", c.Load)
	case !open && c.Rate != nil:
		return set, cli.Usagef("--rate needs --load constant, poisson, step, ramp or spike")
	case !open && set.Reject:
		return set, cli.Usagef("--overflow reject needs an open-loop --load")
	case c.MaxWorkers != nil && len(c.Workers) > 0:
		return set, cli.Usagef("--max-workers bounds the search, which --workers replaces")
	case points > maxPoints:
		return set, cli.Usagef("the grid of --workers and --queue has %d points, over the limit of %d", points, maxPoints)
	}
	errs := []error{
		within("--max-workers", or(c.MaxWorkers, 1), 1, maxWorkers),
		within("--tasks", or(c.Tasks, 1), 1, maxTasks),
		within("--duration", or(c.Duration, minDuration), minDuration, maxDuration),
		within("--trials", or(c.Trials, 1), 1, maxSweepTrials),
		within("--warmup", or(c.Warmup, 0), 0, maxDuration),
		within("--rate", or(c.Rate, minRate), minRate, maxRate),
		within("--speed", or(c.Speed, 1), minSpeed, maxSpeed),
		within("--grace", set.Grace, 0, maxDuration),
		within("--p99", or(c.P99, time.Microsecond), time.Microsecond, maxDuration),
	}
	for _, n := range set.Workers {
		errs = append(errs, within("--workers", n, 1, maxWorkers))
	}
	for _, n := range set.Queues {
		errs = append(errs, within("--queue", n, 0, maxQueue))
	}
	if err := cmp.Or(errs...); err != nil {
		return set, err
	}

	if len(set.Workers) == 0 {
		set.MaxWorkers = or(c.MaxWorkers, 2048)
	}
	set.Trials = or(c.Trials, 1)
	switch {
	case replay:
		set.Speed = or(c.Speed, 1)
	case c.Tasks != nil && open:
		seconds := load.SecondsFor(c.Load, set.Rate, set.Tasks)
		if seconds > maxDuration.Seconds() {
			return set, cli.Usagef("--tasks %d at --rate %v would take over the limit of %v", set.Tasks, set.Rate, maxDuration)
		}
		set.Duration = max(time.Duration(seconds*float64(time.Second)), 1)
	case c.Tasks != nil:
	case c.Duration != nil:
		set.Duration = *c.Duration
	case open:
		set.Duration = 2 * time.Second
	default:
		set.Duration, set.Trials = 500*time.Millisecond, or(c.Trials, 3)
	}
	if c.Tasks == nil {
		set.Warmup = min(set.Duration/4, 500*time.Millisecond)
	}
	set.Warmup = or(c.Warmup, set.Warmup)
	return set, nil
}
