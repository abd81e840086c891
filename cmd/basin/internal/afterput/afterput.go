// Package afterput runs go test so that it fails on a use after Put.
//
// The tests are built with the race detector and a changed sync.Pool. At each
// Put a stand-in for the pool's next user writes to the value, as far as the
// detector knows. That write is ordered after the Put, and nothing is ordered
// after it, so any later touch by the old owner is a race. A Get that reuses the
// value first has the detector forget the write.
//
// The stand-in is in the folder inject. Package owned tells it which memory to
// write to, from what package fields has read in the source. This package
// builds with them, and puts the detector's reports into plain words.
package afterput

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/overlay"
)

//go:embed inject/*.go owned/owned.go
var sources embed.FS

// Run is "go test args". Its error is as package cli describes: findings and
// failed tests give status 1, and code that does not build gives 2.
func Run(ctx context.Context, args []string, s cli.Streams) error {
	dir, args := overlay.CutFlag(args, "C")
	userOverlay, args := overlay.CutFlag(args, "overlay")
	listArgs, err := selection(args)
	if err != nil {
		return err
	}
	tool, err := overlay.Find(ctx, dir)
	if err != nil {
		return err
	}
	if err := tool.NeedCC(); err != nil {
		return err
	}
	files, err := patch(tool.GOROOT)
	if err != nil {
		return err
	}
	build, err := tool.Apply(overlay.Patch{Files: files, UserOverlay: userOverlay})
	if err != nil {
		return err
	}
	defer build.Close()

	packages, err := list(ctx, build, listArgs)
	if err != nil {
		return err
	}
	facts, err := saveTemp(readFacts(packages, build.ReadFile))
	if err != nil {
		return err
	}
	defer os.Remove(facts)

	here, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	out := newOutput(s, build.Blame, &source{read: build.ReadFile, dir: here, goroot: build.GOROOT, packages: packages})
	cmd := build.Command(ctx, "test", slices.Concat([]string{"-race"}, args)...)
	cmd.Env = append(cmd.Environ(), "BASIN_TEST_FACTS="+facts)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return out.verdict(pipe(cmd, out))
}

// pipe runs cmd and hands its output to out, line by line.
func pipe(cmd *exec.Cmd, out *output) error {
	stdout, stderr := &lineWriter{line: out.stdout}, &lineWriter{line: out.stderr}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err := cmd.Run()
	stdout.flush()
	stderr.flush()
	out.flush()
	return err
}

// patch returns the files to add to the standard library at goroot.
func patch(goroot string) (map[string][]byte, error) {
	allocs, err := os.ReadFile(filepath.Join(goroot, "src", "testing", "allocs.go"))
	if err != nil {
		return nil, cli.Usagef("cannot read the toolchain's source: %w", err)
	}
	files := map[string][]byte{
		"testing/allocs.go": bytes.Replace(allocs, []byte("func AllocsPerRun("), []byte("func basinAllocsPerRun("), 1),
	}
	for to, from := range map[string]string{
		"runtime/basin.go": "inject/runtime.go",
		"sync/basin.go":    "inject/sync.go",
		"testing/basin.go": "inject/testing.go",
		"testing/internal/testdeps/basin_standin.go": "inject/standin.go",
		"testing/internal/testdeps/basin_owned.go":   "owned/owned.go",
	} {
		src, err := sources.ReadFile(from)
		if err != nil {
			return nil, err
		}
		files[to] = bytes.Replace(overlay.Source(src), []byte("\npackage owned"), []byte("\npackage testdeps"), 1)
	}
	return files, nil
}

// saveTemp writes the facts to a temporary file, and returns its name.
func saveTemp(facts string) (string, error) {
	f, err := os.CreateTemp("", "basin-facts-")
	if err != nil {
		return "", err
	}
	_, err = io.WriteString(f, facts)
	if err = errors.Join(err, f.Close()); err != nil {
		return "", fmt.Errorf("cannot write a temporary file: %w", errors.Join(err, os.Remove(f.Name())))
	}
	return f.Name(), nil
}
