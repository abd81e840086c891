// Package overlay builds a user's program with a changed sync.Pool, and
// touches neither their files nor their toolchain.
//
// [Find] asks the user's go command which toolchain it would use. Then
// [Toolchain.Apply] derives a sync/pool.go from that toolchain's own, in which
// Get and Put are named basinGet and basinPut, and adds the caller's files,
// one of which defines Get and Put anew. The go command sees them through its
// -overlay flag. It caches by contents, so only the first build with a given
// patch compiles the standard library.
//
// Every error that the user can mend is one line, from [cli.Usagef].
//
// The package serves Basin's command, and makes no promise of stability.
package overlay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"go/version"
	"os/exec"
	"strings"

	"github.com/basin/basin/lab/cli"
)

// oldest is the first release whose internals the patches are written for.
const oldest = "go1.26"

// A Toolchain is the Go release that the go command chooses in a directory.
// The fields in capitals are as "go env" prints them.
type Toolchain struct {
	Dir     string `json:"-"` // where commands run; empty for the current directory
	Version string `json:"GOVERSION"`

	GOROOT, GOMODCACHE, GOMOD, GOWORK, GOFLAGS string
	GOOS, GOARCH, GOHOSTOS, GOHOSTARCH, CC     string

	Cgo string `json:"CGO_ENABLED"`
}

// Find returns the toolchain that the go command uses in dir, which the go
// command may first download. It refuses one that is too old to patch.
func Find(ctx context.Context, dir string) (*Toolchain, error) {
	t := &Toolchain{Dir: dir}
	var stderr bytes.Buffer
	cmd := t.Command(ctx, "env", "-json", "GOVERSION", "GOROOT", "GOMODCACHE", "GOMOD", "GOWORK", "GOFLAGS",
		"GOOS", "GOARCH", "GOHOSTOS", "GOHOSTARCH", "CC", "CGO_ENABLED")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, cli.Usagef("the go command is not on the PATH")
	case err != nil:
		return nil, cli.Usagef("go env failed: %s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	if err := json.Unmarshal(out, t); err != nil {
		return nil, cli.Usagef("cannot read what go env printed: %w", err)
	}
	// A development version is not valid, and gets the benefit of the doubt.
	if v, _, _ := strings.Cut(t.Version, " "); version.IsValid(v) && version.Compare(v, oldest) < 0 {
		return nil, cli.Usagef("this needs %s or later, and the go command here is %s: set GOTOOLCHAIN=%s.0 to download it", oldest, v, oldest)
	}
	return t, nil
}

// Command returns the go command with the given arguments, and no patch.
func (t *Toolchain) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = t.Dir
	return cmd
}

// NeedCC returns an error if the race detector cannot be built for want of cgo.
func (t *Toolchain) NeedCC() error {
	if t.GOOS == "darwin" { // its race runtime needs no cgo
		return nil
	}
	cc := "cc"
	if words := splitQuoted(t.CC); len(words) > 0 {
		cc = words[0]
	}
	if _, err := exec.LookPath(cc); err != nil {
		return cli.Usagef("the race detector needs a C compiler, and %q is not on the PATH: install one, or set CC", cc)
	}
	if t.Cgo != "1" {
		return cli.Usagef("the race detector needs cgo, which is turned off: set CGO_ENABLED=1")
	}
	return nil
}

// CutFlag removes a flag that takes a value from the go command's arguments,
// in any of its spellings, and returns its last value. It leaves alone what
// follows -args or --.
func CutFlag(args []string, name string) (value string, rest []string) {
	for i := 0; i < len(args); i++ {
		flag, v, joined := strings.Cut(args[i], "=")
		switch named := flag == "-"+name || flag == "--"+name; {
		case args[i] == "-args" || args[i] == "--args" || args[i] == "--":
			return value, append(rest, args[i:]...)
		case named && joined:
			value = v
		case named && i+1 < len(args):
			i++
			value = args[i]
		default:
			rest = append(rest, args[i])
		}
	}
	return value, rest
}

// splitQuoted splits a setting such as GOFLAGS as the go command does: at
// spaces, except in a word that begins with a quote.
func splitQuoted(s string) (words []string) {
	for s = strings.TrimSpace(s); s != ""; s = strings.TrimSpace(s) {
		end := " "
		if s[0] == '"' || s[0] == '\'' {
			end, s = s[:1], s[1:]
		}
		var word string
		word, s, _ = strings.Cut(s, end)
		words = append(words, word)
	}
	return words
}
