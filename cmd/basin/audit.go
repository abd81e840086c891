package main

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/basin/basin/internal/tool/audit"
	"github.com/basin/basin/internal/tool/cli"
	"github.com/basin/basin/internal/tool/lab/command"
	"github.com/basin/basin/internal/tool/lab/result"
	"github.com/basin/basin/internal/tool/lab/turns"
	"github.com/basin/basin/internal/tool/userbench"
)

type auditCommand struct {
	Words  []string        `arg:"" optional:"" name:"package" help:"Packages (default: .), and after -- the arguments of the program or of the test binaries."`
	Bench  string          `placeholder:"REGEXP" xor:"what" help:"Time each pool, on and off, in the benchmarks that match."`
	Main   bool            `xor:"what" help:"Run a main package itself, even if it has tests."`
	All    bool            `help:"Include the pools of dependencies and of the standard library."`
	Budget time.Duration   `placeholder:"TIME" help:"How long --bench may take after the build (default: 100s, or 10s a pool if that is more)."`
	Flags  userbench.Flags `embed:""`
	Output command.Output  `embed:""`
}

func (c *auditCommand) Run(ctx context.Context, k *kong.Context, s cli.Streams) error {
	if c.Budget < 0 || c.Budget > 0 && c.Bench == "" {
		return cli.Usagef("--budget needs --bench, and a positive time")
	}
	plan := audit.Plan{
		Packages: c.Words, Flags: c.Flags, Bench: c.Bench, Budget: c.Budget, Main: c.Main, All: c.All,
		Stdin: os.Stdin, Progress: s.Err,
	}
	if i := slices.Index(k.Args, "--"); i >= 0 {
		plan.Args = k.Args[i+1:]
		plan.Packages = c.Words[:max(len(c.Words)-len(plan.Args), 0)]
	}
	if len(plan.Packages) == 0 {
		plan.Packages = []string{"."}
	}
	// An interrupt is the usual end of a program, so the plan says what it means.
	return c.Output.Deliver(context.WithoutCancel(ctx), s, turns.Defaults(1), func(_ context.Context, f *result.File) error {
		return plan.Run(ctx, f)
	})
}
