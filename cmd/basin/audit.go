package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/basin/basin/cmd/basin/internal/audit"
	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/command"
	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/turns"
	"github.com/basin/basin/lab/userbench"
)

type auditCommand struct {
	Packages []string         `arg:"" optional:"" name:"package" help:"Packages (default: .), and after -- the arguments of the program or of the test binaries."`
	Bench    string           `placeholder:"REGEXP" xor:"what" help:"Time each pool, on and off, in the benchmarks that match."`
	Main     bool             `xor:"what" help:"Run a main package itself, even if it has tests."`
	All      bool             `help:"Include the pools of dependencies and of the standard library."`
	Budget   time.Duration    `placeholder:"TIME" help:"How long --bench may take after the build (default: 100s, or 10s a pool if that is more)."`
	LiveHeap present.ByteSize `placeholder:"SIZE" help:"Live data for the collector to trace while --bench times (default: none)."`
	Flags    userbench.Flags  `embed:""`
	Output   command.Output   `embed:""`

	args []string
}

// takeArgs keeps what follows "--" in an audit's command line, and returns the
// rest. The parser has no place for a second list.
func (c *auditCommand) takeArgs(line []string) []string {
	if i := slices.Index(line, "--"); i > 0 && line[0] == "audit" {
		line, c.args = line[:i], line[i+1:]
	}
	return line
}

func (c *auditCommand) Run(ctx context.Context, s cli.Streams) error {
	if c.Budget < 0 || c.Budget > 0 && c.Bench == "" {
		return cli.Usagef("--budget needs --bench, and a positive time")
	}
	if c.LiveHeap > 0 && c.Bench == "" {
		return cli.Usagef("--live-heap needs --bench")
	}
	set := turns.Defaults(1)
	set.LiveHeap = int64(c.LiveHeap)
	plan := audit.Plan{
		Packages: c.Packages, Args: c.args, Flags: c.Flags, Bench: c.Bench, Budget: c.Budget, Main: c.Main, All: c.All,
		Stdin: os.Stdin, Progress: s.Err,
	}
	if len(plan.Packages) == 0 {
		plan.Packages = []string{"."}
	}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		var stop func()
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	// An interrupt is the usual end of a program, so the plan says what it means.
	return c.Output.Deliver(context.WithoutCancel(ctx), s, set, func(_ context.Context, f *result.File) error {
		return plan.Run(ctx, f)
	})
}
