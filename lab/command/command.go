// Package command is the lab's command line: compare, sweep and report.
//
// The package serves Basin's command, and makes no promise of stability.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/alecthomas/kong"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/internal/atomicfile"
	"github.com/basin/basin/lab/internal/compare"
	"github.com/basin/basin/lab/internal/meter"
	"github.com/basin/basin/lab/internal/report"
	"github.com/basin/basin/lab/internal/trial"
	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

type commands struct {
	Compare compareCommand `cmd:"" help:"Find out whether pooling pays."`
	Sweep   sweepCommand   `cmd:"" help:"Find how many workers a pool needs, and how long a queue."`
	Report  reportCommand  `cmd:"" help:"Make one HTML page of a saved run."`
}

// A Lab is what the commands work on.
type Lab struct {
	trial.Experiment
	Runner  trial.Runner                                      // as trial.Run
	Compare func(context.Context, compare.Plan, *result.File) // as compare.Run
}

// Run runs a command line of the named program, and returns its exit status.
func (l Lab) Run(name string, args []string, s cli.Streams) int {
	if err := check(l.Experiment); err != nil {
		fmt.Fprintf(s.Err, "%s: lab.Experiment: %v\n", name, err)
		return 2
	}
	return cli.Run(name, new(commands), args, s, kong.Bind(l))
}

// formats are the flags that choose what goes to standard output.
type formats struct {
	JSON     bool `name:"json" xor:"format" help:"Print the result as JSON."`
	Benchfmt bool `xor:"format" help:"Print every trial in the format that benchstat reads."`
	full     bool // set by the commands that have --full
}

func (o formats) print(w io.Writer, f *result.File) error {
	if o.Benchfmt {
		return present.Benchfmt(w, f)
	}
	if !o.JSON {
		text := present.Text
		if o.full {
			text = present.Full
		}
		_, err := io.WriteString(w, text(f))
		return err
	}
	data, err := f.JSON()
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// common are the flags that compare and sweep share.
type common struct {
	LiveHeap *present.ByteSize `placeholder:"SIZE" help:"Live data for the collector to trace in each trial (default: 16MiB, or none for Go benchmarks)."`
	Output   `embed:""`
}

func (c common) run(ctx context.Context, s cli.Streams, set result.Settings, measure func(context.Context, *result.File)) error {
	set.LiveHeap = int64(or(c.LiveHeap, 16<<20))
	return c.Deliver(ctx, s, set, func(ctx context.Context, f *result.File) error {
		measure(ctx, f)
		return nil
	})
}

// Output are the flags of every command that measures and delivers a result.
type Output struct {
	Seed    uint64        `default:"1" help:"Seed for the order of trials, and for random tasks and arrivals."`
	Timeout time.Duration `default:"10s" help:"How far a trial may overrun before it counts as hung."`
	Out     string        `short:"o" placeholder:"FILE" group:"Output" help:"Save the result as JSON."`
	HTML    string        `name:"html" placeholder:"FILE" group:"Output" help:"Save the report as one HTML page."`
	Formats formats       `embed:"" group:"Output"`
}

// Deliver checks the flags, has measure fill in a result, and delivers that
// unless measure returns an error.
func (c Output) Deliver(ctx context.Context, s cli.Streams, set result.Settings, measure func(context.Context, *result.File) error) error {
	if err := within("--timeout", c.Timeout, time.Millisecond, time.Hour); err != nil {
		return err
	}
	if c.Out == "-" || c.HTML == "-" {
		return cli.Usagef("--out and --html need the name of a file, not -: --json prints the result")
	}
	if c.Out != "" && c.HTML != "" && sameFile(c.Out, c.HTML) {
		return cli.Usagef("--out and --html both name %s", c.Out)
	}
	// Find out now, and not after a minute of measuring.
	for _, name := range []string{c.Out, c.HTML} {
		if err := writable(name); err != nil {
			return err
		}
	}

	set.Timeout = c.Timeout
	start := time.Now()
	f := &result.File{
		Format: result.Format, Basin: cli.Version(), Started: start.UTC().Truncate(time.Second),
		Machine: meter.Machine(), Seed: c.Seed, Settings: set,
	}
	if f.Machine.Race {
		f.Warnings = append(f.Warnings, "This build has the race detector, which slows everything and makes sync.Pool drop one Put in four.")
	}
	if err := measure(ctx, f); err != nil {
		return err
	}
	f.Elapsed, f.Interrupted = time.Since(start), f.Interrupted || ctx.Err() != nil

	// Save first: printing to a closed pipe ends the process.
	err := errors.Join(save(c.Out, f.JSON), save(c.HTML, func() ([]byte, error) { return report.HTML(f) }))
	if !c.Formats.JSON && !c.Formats.Benchfmt {
		fmt.Fprintln(s.Err)
	}
	err = errors.Join(err, c.Formats.print(s.Out, f))
	if c.Formats.Benchfmt { // which has no room for them
		fmt.Fprint(s.Err, present.Troubles(f))
	}
	switch {
	case err != nil:
		return err
	case f.Interrupted:
		return errors.New("interrupted")
	case len(f.Failures) > 0:
		first := f.Failures[0]
		if f.Audit != nil {
			return fmt.Errorf("%s failed: %s", first.Trial, present.Printable(first.Reason))
		}
		return fmt.Errorf("a trial failed: %s: %s", first.Trial, present.Printable(first.Reason))
	}
	return nil
}

func writable(name string) error {
	if name == "" {
		return nil
	}
	if err := atomicfile.Check(name); err != nil {
		return cli.Usagef("cannot write %s: %w", name, err)
	}
	return nil
}

// save writes what contents returns to the named file, if one is named.
func save(name string, contents func() ([]byte, error)) error {
	if name == "" {
		return nil
	}
	data, err := contents()
	if err == nil {
		err = atomicfile.Write(name, data)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	a, errA = filepath.Abs(a)
	b, errB = filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}
