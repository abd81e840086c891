package command

import (
	"context"
	"errors"

	"github.com/alecthomas/kong"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/internal/compare"
	"github.com/basin/basin/lab/internal/revision"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/turns"
	"github.com/basin/basin/lab/userbench"
)

// revisionFlags make compare judge Go benchmarks instead of scenarios.
type revisionFlags struct {
	Base  string          `placeholder:"REV" group:"Your own change" help:"Judge the working tree against this git revision."`
	Bench string          `placeholder:"REGEXP" group:"Your own change" help:"The Go benchmarks to judge it by."`
	Build userbench.Flags `embed:""`
}

func (c *compareCommand) againstRevision(ctx context.Context, k *kong.Context, s cli.Streams) error {
	r := c.Revision
	if r.Base == "" || r.Bench == "" {
		return cli.Usagef("to judge a change, give both --base REV and --bench REGEXP")
	}
	for _, p := range k.Path {
		if f := p.Flag; f != nil && (f.Name == "list" || f.Name == "profile") {
			return cli.Usagef("--%s is for scenarios, and does not go with --base", f.Name)
		}
	}
	set, err := c.settings(1)
	if err != nil {
		return err
	}
	set.Base, set.LiveHeap = r.Base, int64(or(c.Common.LiveHeap, 0))
	plan := revision.Plan{Base: r.Base, Bench: r.Bench, Packages: c.Scenarios, LiveHeap: set.LiveHeap, Flags: r.Build, Progress: s.Err}
	if len(plan.Packages) == 0 {
		plan.Packages = []string{"."}
	}
	return c.Common.Deliver(ctx, s, set, func(ctx context.Context, f *result.File) error {
		sides, err := plan.Build(ctx)
		if err != nil {
			return err
		}
		set, err := c.settings(len(sides.Contests))
		f.Settings.Budget, f.Machine.Go = set.Budget, sides.Go
		f.Warnings = append(f.Warnings, sides.Warnings...)
		turns.Run(ctx, f, sides.Contests, s.Err)
		f.Warnings = append(f.Warnings, compare.Unsettled(f)...)
		return errors.Join(err, sides.Close())
	})
}
