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

	"github.com/basin/basin/internal/tool/cli"
	"github.com/basin/basin/internal/tool/lab/compare"
	"github.com/basin/basin/internal/tool/lab/result"
	"github.com/basin/basin/internal/tool/lab/trial"
)

type compareCommand struct {
	Scenarios []string       `arg:"" optional:"" name:"scenario" help:"Scenarios to run (default: all)."`
	List      bool           `help:"List the scenarios instead."`
	Trials    int            `default:"10" help:"Trials of each arm. A verdict needs 5."`
	Duration  *time.Duration `placeholder:"TIME" help:"Length of a trial (default: 100ms to 500ms, longer with fewer arms)."`
	Warmup    *time.Duration `placeholder:"TIME" help:"Warm-up before each trial (default: half its length)."`
	Profile   string         `placeholder:"DIR" help:"Save each arm's CPU and allocation profiles."`
	Common    common         `embed:""`
}

func (c *compareCommand) Run(ctx context.Context, s cli.Streams, l Lab) error {
	scenarios, err := choose(l.Scenarios, c.Scenarios)
	if err != nil {
		return err
	}
	if c.List {
		return c.list(s, scenarios)
	}
	set := result.Settings{Trials: c.Trials, Duration: or(c.Duration, compare.DefaultDuration(scenarios))}
	set.Warmup = or(c.Warmup, set.Duration/2)
	if err := cmp.Or(
		within("--trials", set.Trials, 1, maxCompareTrials),
		within("--duration", set.Duration, minDuration, maxDuration),
		within("--warmup", set.Warmup, 0, maxDuration),
	); err != nil {
		return err
	}
	plan := compare.Plan{Scenarios: scenarios, Runner: l.Runner, Progress: s.Err}
	if c.Profile != "" {
		// A trial may change its directory.
		if plan.Profiles, err = filepath.Abs(c.Profile); err == nil {
			err = os.MkdirAll(plan.Profiles, 0o777)
		}
		if err = cmp.Or(err, writable(filepath.Join(c.Profile, "cpu.pprof"))); err != nil {
			return cli.Usagef("--profile: %w", err)
		}
	}
	return c.Common.run(ctx, s, set, plan.Run)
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
