package main

import (
	"strings"
	"testing"

	"github.com/basin/basin/lab/cli"
)

func TestHelpAndVersionAreFlagsOrCommands(t *testing.T) {
	for args, want := range map[string]string{
		"--help":      "Usage: basin <command>",
		"help":        "Usage: basin <command>",
		"help advise": "Usage: basin advise",
		"--version":   "basin " + cli.Version() + "\n",
		"version":     "basin " + cli.Version() + "\n",
	} {
		var out strings.Builder
		if status := run(asFlags(strings.Fields(args)), cli.Streams{Out: &out, Err: &out}); status != 0 || !strings.HasPrefix(out.String(), want) {
			t.Errorf("%s: status %d and %q, want 0 and %q", args, status, &out, want)
		}
	}
}
