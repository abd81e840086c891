// Soak puts every pool under a long, mixed and hostile load, and checks that
// nothing is lost, shared or leaked. Then it checks that an operation costs
// about the same in a pool of ten times the size.
//
//	go -C bench run ./soak                        ten minutes, then the costs
//	go -C bench run -race ./soak -duration 1m     the same load, in checked mode
//	go -C bench run ./soak -scale                 only the costs
//
// The load has nested waits, panics, cancellation, resizing, failing dials and pools
// that close under it. Its connections are fakes in memory. It is stopped 40 times, and
// the soak fails unless all of this holds:
//
//   - Each accepted task or batched item ran once or was reported, no refused one ran,
//     and keys and Map kept their order.
//   - No value or connection had two owners, and each connection was closed once.
//   - Stats match the soak's own counts, and no limit was passed, except after a nested
//     wait that ended early.
//   - Every pool came to rest within a minute, and Close left no goroutine.
//   - In a run of 30 s or more, the live heap grew by at most 512 KiB, and the
//     goroutines by at most 2.
//   - An operation costs at most 2.5 times as much at ten times its benchmark's size,
//     by medians of nine alternating rounds.
//
// The seed fixes the dice, not the scheduler, so a fault may need several runs
// to come back. Progress goes to standard error and results to standard output.
// The exit status is 1 after a fault, and 2 for wrong usage.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"

	"github.com/basin/basin/internal/base/checkmode"
)

func main() {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // connpool logs each planned panic
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr))
}

func run(args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("soak", flag.ContinueOnError)
	flags.SetOutput(stderr)
	var (
		duration  = flags.Duration("duration", 10*time.Minute, "how long the load lasts")
		seed      = flags.Uint64("seed", 0, "seed of the load (default: a new one)")
		scaleOnly = flags.Bool("scale", false, "only compare the cost of an operation at two sizes")
	)
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case flags.NArg() > 0:
		fmt.Fprintf(stderr, "soak: unexpected argument %q\n", flags.Arg(0))
		return 2
	case *duration <= 0:
		fmt.Fprintln(stderr, "soak: -duration must be positive")
		return 2
	}
	if *seed == 0 {
		*seed = uint64(rand.Uint32()) + 1
	}

	ok := *scaleOnly || soak(*duration, *seed, stdout, stderr)
	switch {
	case !ok: // a pool that has hung may still be taking processor time
	case checkmode.Enabled:
		fmt.Fprintln(stdout, "Costs are not measured in checked mode.")
	default:
		ok = compareSizes(stdout, scaled, 50*time.Millisecond)
	}
	if !ok {
		fmt.Fprintln(stdout, "FAIL")
		return 1
	}
	fmt.Fprintln(stdout, "PASS")
	return 0
}
