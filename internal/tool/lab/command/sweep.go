package command

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/basin/basin/internal/tool/cli"
	"github.com/basin/basin/internal/tool/lab/load"
	"github.com/basin/basin/internal/tool/lab/result"
	"github.com/basin/basin/internal/tool/lab/sweep"
	"github.com/basin/basin/internal/tool/lab/trial"
	"github.com/basin/basin/internal/tool/lab/work"
)

type sweepCommand struct {
	Sleep      *string  `group:"Work" placeholder:"TIME" help:"Each task sleeps this long: 10ms, or a range like 10ms-59ms."`
	CPU        *string  `group:"Work" placeholder:"TIME" name:"cpu" help:"Each task computes this long: 200us, or a range."`
	Downstream *int     `group:"Work" placeholder:"N" help:"At most N tasks sleep at once, as behind a shared limit."`
	URL        *string  `group:"Work" placeholder:"URL" name:"url" help:"Each task is a GET of your own service."`
	Header     []string `group:"Work" placeholder:"'NAME: VALUE'" sep:"none" help:"A header for --url. May be repeated."`

	Workers    []int          `group:"Grid" placeholder:"N" help:"Numbers of workers to try (default: search)."`
	Queue      []int          `group:"Grid" placeholder:"N" help:"Queue lengths to try; 0 is no queue (default: 16, or search)."`
	MaxWorkers *int           `group:"Grid" placeholder:"N" help:"Where the search for workers stops (default: 2048)."`
	Tasks      *int64         `group:"Grid" placeholder:"N" xor:"length" help:"Tasks in each trial."`
	Duration   *time.Duration `group:"Grid" placeholder:"TIME" xor:"length" help:"Length of each trial (default: 500ms, or 2s with --rate)."`
	Trials     *int           `group:"Grid" placeholder:"N" help:"Trials of each point (default: 3, or 1 with --tasks, --duration or --rate)."`
	Warmup     *time.Duration `group:"Grid" placeholder:"TIME" help:"Warm-up before each trial (default: a quarter of it, up to 500ms; none with --tasks)."`

	Load     string         `group:"Load" default:"saturate" enum:"saturate,constant,poisson,step,ramp,spike" help:"One of saturate, constant, poisson, step, ramp and spike."`
	Rate     *float64       `group:"Load" placeholder:"N" help:"Requests a second for an open-loop load: the peak of step, ramp and spike."`
	Overflow string         `group:"Load" default:"block" enum:"block,reject" help:"What a full pool does with an open-loop request: block or reject."`
	Grace    time.Duration  `group:"Load" default:"1s" help:"How long to wait for requests that are under way when time is up."`
	P99      *time.Duration `group:"Load" placeholder:"TIME" name:"p99" help:"Recommend the queue that meets this p99 latency."`

	Common common `embed:""`
}

func (c *sweepCommand) Run(ctx context.Context, s cli.Streams, l Lab) error {
	set, err := c.settings()
	if err != nil {
		return err
	}
	plan := sweep.Plan{Runner: l.Runner, Progress: s.Err}
	if set.Work, err = c.chooseWork(&plan, l.Task); err != nil {
		return err
	}
	return c.Common.run(ctx, s, set, plan.Run)
}

// chooseWork gives the plan its task, and describes that.
func (c *sweepCommand) chooseWork(plan *sweep.Plan, own trial.Work) (description string, err error) {
	mixed := c.Sleep != nil || c.CPU != nil
	switch {
	case c.URL != nil && (mixed || c.Downstream != nil):
		return "", cli.Usagef("--url cannot be mixed with --sleep, --cpu or --downstream")
	case c.URL != nil:
		if plan.Get, err = work.NewGet(*c.URL, c.Header); err != nil {
			return "", cli.Usagef("%w", err)
		}
		return plan.Get.String(), nil
	case len(c.Header) > 0:
		return "", cli.Usagef("--header needs --url")
	case c.Downstream != nil && !mixed:
		return "", cli.Usagef("--downstream needs --sleep or --cpu")
	case !mixed && own.Op == nil:
		return "", cli.Usagef("sweep needs work to do: give --sleep, --cpu or --url")
	case !mixed:
		return cmp.Or(own.Name, "the program's own task"), nil
	}

	plan.Mix = &work.Mix{Downstream: or(c.Downstream, 0)}
	if err := cmp.Or(
		parseRange("--sleep", c.Sleep, &plan.Mix.Sleep),
		parseRange("--cpu", c.CPU, &plan.Mix.CPU),
		within("--downstream", or(c.Downstream, 1), 1, maxWorkers),
	); err != nil {
		return "", err
	}
	if c.CPU != nil {
		plan.Mix.Speed = work.Calibrate()
	}
	return plan.Mix.String(), nil
}

func parseRange(flag string, text *string, r *work.Range) (err error) {
	if text == nil {
		return nil
	}
	if *r, err = work.Parse(*text); err != nil {
		return cli.Usagef("%s: %w", flag, err)
	}
	return nil
}

// settings checks the flags of the grid and the load, and fills in defaults.
func (c *sweepCommand) settings() (result.Settings, error) {
	set := result.Settings{
		Workers: slices.Compact(slices.Sorted(slices.Values(c.Workers))),
		Queues:  slices.Compact(slices.Sorted(slices.Values(c.Queue))),
		Tasks:   or(c.Tasks, 0), Load: c.Load, Rate: or(c.Rate, 0),
		Reject: c.Overflow == "reject", Grace: c.Grace, P99: or(c.P99, 0),
	}
	open := c.Load != load.Saturate
	switch points := max(len(set.Workers), 1) * max(len(set.Queues), 1); {
	case c.Workers != nil && len(c.Workers) == 0:
		return set, cli.Usagef("--workers needs at least one number")
	case c.Queue != nil && len(c.Queue) == 0:
		return set, cli.Usagef("--queue needs at least one number")
	case open && c.Rate == nil:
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
		within("--grace", c.Grace, 0, maxDuration),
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
