package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

type command struct{ err error }

func (c *command) Run(ctx context.Context, s Streams) error {
	fmt.Fprint(s.Out, "ran")
	return errors.Join(c.err, ctx.Err())
}

func TestOutcomeBecomesStatusAndOneLine(t *testing.T) {
	for _, tt := range []struct {
		name, args     string
		err            error
		status         int
		stdout, stderr string
	}{
		{"done", "do", nil, 0, "ran", ""},
		{"findings", "do", ErrReported, 1, "ran", ""},
		{"failure", "do", errors.New("a\nb"), 1, "ran", "tool: a; b\n"},
		{"bad input", "do", fmt.Errorf("x: %w", Usagef("bad")), 2, "ran", "tool: x: bad\n"},
		{"wrong flag", "do --nope", nil, 2, "", "tool: unknown flag --nope\n"},
		{"no arguments", "", nil, 0, "Usage: tool", ""},
		{"version", "--version", nil, 0, "tool " + Version(), ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			var grammar struct {
				Version kong.VersionFlag
				Do      command `cmd:""`
			}
			grammar.Do.err = tt.err
			var stdout, stderr strings.Builder
			status := Run("tool", &grammar, strings.Fields(tt.args), Streams{&stdout, &stderr})
			if status != tt.status || !strings.HasPrefix(stdout.String(), tt.stdout) || stderr.String() != tt.stderr {
				t.Errorf("got %d, %q, %q; want %d, %q, %q", status, &stdout, &stderr, tt.status, tt.stdout, tt.stderr)
			}
		})
	}
}
