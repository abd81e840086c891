// Package cli runs a kong command line and turns its outcome into an exit
// status: 0 done, 1 findings or a failed run, 2 wrong usage or unreadable input.
//
// A command is a struct with a Run method that returns an error. Run may take
// a [Streams], and a [context.Context] that ends at the first interrupt. It
// returns nil for status 0, [ErrReported] or any other error for 1, and an
// error from [Usagef] for 2.
//
// A flag may have one dash or two. What follows "--", or belongs to a
// passthrough command or argument, is left as it is.
//
// The package serves Basin's command, and makes no promise of stability.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
)

// Streams are where a command writes: results to Out, progress to Err.
type Streams struct {
	Out, Err io.Writer
}

// ErrReported gives status 1 and prints nothing, for a command that has
// already printed its findings or failures.
var ErrReported = errors.New("findings were reported")

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usagef is like [fmt.Errorf], for wrong usage or unreadable input. Its error,
// even wrapped, gives status 2.
func Usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// exit unwinds the parser once --help or --version has been answered.
type exit int

// Run parses args into grammar, runs the chosen command and returns the exit
// status. With no args it prints the help. An error is printed as one line.
func Run(name string, grammar any, args []string, s Streams, options ...kong.Option) (status int) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case exit:
			status = int(v)
		default:
			panic(v)
		}
	}()

	// Only a command that asks for the context takes over interrupts.
	stop := func() {}
	defer func() { stop() }()
	interruptible := func() (ctx context.Context) {
		ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		context.AfterFunc(ctx, stop) // a second interrupt ends the process
		return ctx
	}

	parser := kong.Must(grammar, slices.Concat([]kong.Option{
		kong.Name(name),
		kong.Writers(s.Out, s.Err),
		kong.Exit(func(status int) { panic(exit(status)) }),
		kong.Vars{"version": name + " " + Version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 100}),
		kong.Bind(s),
		kong.BindSingletonProvider(interruptible),
	}, numbers, options)...)

	if len(args) == 0 && parser.Model.DefaultCmd == nil {
		args = []string{"--help"}
	}
	command, err := parser.Parse(twoDashes(parser.Model.Node, args))
	if err != nil {
		err = usageError{err}
	} else {
		err = command.Run()
	}
	if err == nil {
		return 0
	}
	if !errors.Is(err, ErrReported) {
		fmt.Fprintf(s.Err, "%s: %s\n", name, oneLine.Replace(strings.TrimSpace(err.Error())))
	}
	if errors.As(err, new(usageError)) {
		return 2
	}
	return 1
}

var oneLine = strings.NewReplacer("\r\n", "; ", "\n", "; ", "\r", "; ")

// Version returns the version of Basin that the program was built with.
func Version() string {
	const module = "github.com/basin/basin"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if (m.Path == module+"/cmd/basin" || m.Path == module+"/lab") && m.Version != "" && m.Replace == nil {
				return m.Version
			}
		}
	}
	return "(devel)"
}
