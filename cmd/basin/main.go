// Basin measures whether pooling pays and how big a pool should be, and finds
// where pools are missing or misused. Run "basin --help" for its commands.
//
// The exit status is 0 when done, 1 for findings or a failed run, and 2 for
// wrong usage or unreadable input.
package main

import (
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/basin/basin/lab/cli"
)

// commands is the command line. Package cli says how a command is written.
type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	Compare labCommand `cmd:"" passthrough:"" help:"Does pooling pay? Runs each scenario with and without a pool."`
	Sweep   labCommand `cmd:"" passthrough:"" help:"How many workers, and how long a queue?"`
	Report  labCommand `cmd:"" passthrough:"" help:"Make one HTML page of a saved run."`

	Audit  auditCommand  `cmd:"" help:"Does a program reuse its connections, goroutines and pooled values?"`
	Advise adviseCommand `cmd:"" help:"Where would pooling pay? Reads allocs and CPU profiles."`
	Vet    vetCommand    `cmd:"" help:"Is a pool misused? Reads Go packages."`
	Test   testCommand   `cmd:"" passthrough:"" help:"Is a value used after Put? Runs go test, with its flags."`
}

func main() {
	serveGoVet()
	os.Args = append(os.Args[:1], asFlags(os.Args[1:])...) // the lab reads os.Args itself
	os.Exit(run(os.Args[1:], cli.Streams{Out: os.Stdout, Err: os.Stderr}))
}

// asFlags turns the go command's "help [command]" and "version" into flags.
func asFlags(args []string) []string {
	if len(args) > 0 && (args[0] == "help" || args[0] == "version") {
		return slices.Concat(args[1:], []string{"--" + args[0]})
	}
	return args
}

func run(args []string, s cli.Streams) int {
	c := new(commands)
	return cli.Run("basin", c, c.Audit.takeArgs(args), s,
		kong.Description("Does pooling pay, and how big should the pool be?"))
}
