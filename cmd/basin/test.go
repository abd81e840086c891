package main

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/basin/basin/cmd/basin/internal/afterput"
	"github.com/basin/basin/lab/cli"
)

// testCommand hands its arguments to go test.
type testCommand struct {
	Args []string `arg:"" optional:""`
}

const testHelp = `Usage: basin test [--unchecked] [go test flags] [packages]

Runs go test -race, and also fails a test that uses a pooled value after Put, keeps
a view of its memory, or puts it twice. It covers sync.Pool, objpool and bufpool.

The flags and packages are those of go test: see "go help testflag". The exit
status is 1 for findings or failed tests, and 2 if the code does not build.
A last line counts the fields that could not be checked, and --unchecked lists them.
`

func (c *testCommand) Run(ctx context.Context, s cli.Streams) error {
	if len(c.Args) > 0 && slices.Contains([]string{"-h", "-help", "--help"}, c.Args[0]) {
		_, err := io.WriteString(s.Out, testHelp)
		return err
	}
	args := slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool { return arg == "--unchecked" || arg == "-unchecked" })
	gaps, err := afterput.Run(ctx, args, s)
	if err == nil || errors.Is(err, cli.ErrReported) {
		printGaps(s.Err, gaps, len(args) < len(c.Args))
	}
	return err
}
