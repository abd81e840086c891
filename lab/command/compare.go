package command

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/alecthomas/kong"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/internal/compare"
	"github.com/basin/basin/lab/internal/trial"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/turns"
)

const maxBudget = 24 * time.Hour

type compareCommand struct {
	Scenarios []string       `arg:"" optional:"" name:"scenario" help:"Scenarios to run (default: all), or with --base the packages (default: .)."`
	List      bool           `help:"List the scenarios instead."`
	Budget    *time.Duration `placeholder:"TIME" help:"How long to spend on verdicts that are not yet clear (default: 55s to 110s, longer with more scenarios)."`
	Trials    *int           `placeholder:"N" help:"Take exactly this many trials, or with --budget at most this many. A verdict needs 5."`
	Duration  *time.Duration `placeholder:"TIME" help:"How long each arm works in a trial (default: 100ms, or 300ms if the arms are nearly even; longer if a collection is slow)."`
	Warmup    *time.Duration `placeholder:"TIME" help:"The least warm-up before each trial, which goes on until the arm is steady (default: 20ms, or half of --duration)."`
	Turn      *time.Duration `placeholder:"TIME" help:"How long one of nearly even arms works while the others are frozen, or 0 to run each arm's trial whole (default: 5ms)."`
	Profile   string         `placeholder:"DIR" help:"Save each arm's CPU and allocation profiles."`
	Full      bool           `xor:"format" group:"Output" help:"Print each arm's figures as well."`
	Revision  revisionFlags  `embed:""`
	Common    common         `embed:""`
}

func (c *compareCommand) Run(ctx context.Context, k *kong.Context, s cli.Streams, l Lab) error {
	c.Common.Formats.full = c.Full
	if c.Revision != (revisionFlags{}) {
		return c.againstRevision(ctx, k, s)
	}
	scenarios, err := choose(l.Scenarios, c.Scenarios)
	if err != nil {
		return err
	}
	if c.List {
		return c.list(s, scenarios)
	}
	set, err := c.settings(len(scenarios))
	if err != nil {
		return err
	}
	plan := compare.Plan{Scenarios: scenarios, Progress: s.Err}
	if c.Profile != "" {
		// A trial may change its directory.
		if plan.Profiles, err = filepath.Abs(c.Profile); err == nil {
			err = os.MkdirAll(plan.Profiles, 0o777)
		}
		if err = cmp.Or(err, writable(filepath.Join(c.Profile, "cpu.pprof"))); err != nil {
			return cli.Usagef("--profile: %w", err)
		}
	}
	return c.Common.run(ctx, s, set, func(ctx context.Context, f *result.File) { l.Compare(ctx, plan, f) })
}

// settings returns the flags' settings for a run of so many scenarios.
func (c *compareCommand) settings(scenarios int) (result.Settings, error) {
	set := turns.Defaults(scenarios)
	if c.Trials != nil {
		set.Trials, set.Budget = *c.Trials, 0
	}
	if c.Duration != nil {
		set.Duration, set.Longer, set.Warmup = *c.Duration, 0, *c.Duration/2
	}
	set.Budget, set.Warmup, set.Turn = or(c.Budget, set.Budget), or(c.Warmup, set.Warmup), or(c.Turn, set.Turn)
	return set, cmp.Or(
		within("--budget", or(c.Budget, maxBudget), minDuration, maxBudget),
		within("--trials", set.Trials, 1, turns.MaxTrials),
		within("--duration", set.Duration, minDuration, maxDuration),
		within("--warmup", set.Warmup, 0, maxDuration),
		within("--turn, unless 0,", cmp.Or(set.Turn, maxDuration), minDuration, maxDuration),
	)
}

func (c *compareCommand) list(s cli.Streams, scenarios []trial.Scenario) error {
	if c.Common.Formats.JSON {
		type entry struct {
			Name  string `json:"scenario"`
			About string `json:"about"`
		}
		var entries []entry
		for _, scenario := range scenarios {
			entries = append(entries, entry{scenario.Name, scenario.About})
		}
		return json.NewEncoder(s.Out).Encode(entries)
	}
	w := tabwriter.NewWriter(s.Out, 0, 0, 2, ' ', 0)
	for _, scenario := range scenarios {
		fmt.Fprintf(w, "%s\t%s\n", scenario.Name, scenario.About)
	}
	return w.Flush()
}

// choose returns the named scenarios, each once, or all if none is named.
func choose(all []trial.Scenario, names []string) ([]trial.Scenario, error) {
	if len(all) == 0 {
		return nil, cli.Usagef("this program has no scenarios to compare")
	}
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, s := range all {
		known = append(known, s.Name)
	}
	var chosen []trial.Scenario
	for i, name := range names {
		j := slices.Index(known, name)
		if j < 0 {
			return nil, cli.Usagef("unknown scenario %q: choose from %s", name, strings.Join(known, ", "))
		}
		if !slices.Contains(names[:i], name) {
			chosen = append(chosen, all[j])
		}
	}
	return chosen, nil
}
