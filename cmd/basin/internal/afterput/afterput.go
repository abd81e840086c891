// Package afterput runs go test so that it fails on a use after Put.
//
// The tests are built with the race detector and a changed sync.Pool. At each
// Put a stand-in for the pool's next user writes to the value, as far as the
// detector knows. That write is ordered after the Put, and nothing is ordered
// after it, so any later touch by the old owner is a race. A Get that reuses the
// value first has the detector forget the write.
//
// The stand-in is in the folder inject. Package owned tells it which memory to
// write to, from what poolcheck has read in the source. This package
// builds with them, and puts the detector's reports into plain words.
package afterput

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/basin/basin/cmd/basin/internal/afterput/owned"
	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/overlay"
	"github.com/basin/basin/poolcheck/vetdriver"
)

//go:embed inject/*.go owned/owned.go
var sources embed.FS

// Run is "go test args". It returns the fields of pooled values that it could
// not check. Its error is as package cli describes: findings and failed tests
// give status 1, and code that does not build gives 2.
func Run(ctx context.Context, args []string, s cli.Streams) ([]vetdriver.Gap, error) {
	dir, args := overlay.CutFlag(args, "C")
	userOverlay, args := overlay.CutFlag(args, "overlay")
	flags, patterns, err := selection(args)
	if err != nil {
		return nil, err
	}
	tool, err := overlay.Find(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := tool.NeedCC(); err != nil {
		return nil, err
	}
	pkgs, fields, err := survey(ctx, tool, userOverlay, flags, patterns)
	if err != nil {
		return nil, err
	}
	files, err := patch(tool.GOROOT, fields)
	if err != nil {
		return nil, err
	}
	build, err := tool.Apply(overlay.Patch{Files: files, Edits: []overlay.Edit{compareStrings}, UserOverlay: userOverlay})
	if err != nil {
		return nil, err
	}
	defer build.Close()

	here, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	out := newOutput(s, build.Blame, &source{read: build.ReadFile, dir: here, goroot: build.GOROOT, packages: pkgs})
	cmd := build.Command(ctx, "test", slices.Concat([]string{"-race"}, args)...)
	// The detector's reports must come here, and whole. Of two settings the later counts.
	cmd.Env = append(cmd.Environ(), "GORACE="+os.Getenv("GORACE")+" log_path=stderr strip_path_prefix=")
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return fields.Unchecked, out.verdict(pipe(cmd, out))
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

// compareStrings shows the detector the strings that tests compare, which it otherwise never sees read.
var compareStrings = overlay.Edit{File: "reflect/deepequal.go", Decl: "deepValueEqual", New: "basinRead(v1); basinRead(v2)"}

// patch returns the files to add to the standard library at goroot. The facts
// about fields are compiled in, so that go test's cache knows when they change.
func patch(goroot string, fields vetdriver.Fields) (map[string][]byte, error) {
	allocs, err := os.ReadFile(filepath.Join(goroot, "src", "testing", "allocs.go"))
	if err != nil {
		return nil, cli.Usagef("cannot read the toolchain's source: %w", err)
	}
	var facts strings.Builder
	for _, list := range []struct {
		fact  string
		names []string
	}{{owned.Shared, fields.Shared}, {owned.Foreign, fields.Foreign}, {owned.Owned, fields.Owned}} {
		for _, name := range list.names {
			fmt.Fprintln(&facts, name, list.fact)
		}
	}
	files := map[string][]byte{
		"testing/internal/testdeps/basin_facts.go": fmt.Appendf(nil, "package testdeps\n\nconst facts = %q\n", &facts),
		"testing/allocs.go":                        bytes.Replace(allocs, []byte("func AllocsPerRun("), []byte("func basinAllocsPerRun("), 1),
	}
	for to, from := range map[string]string{
		"runtime/basin.go": "inject/runtime.go",
		"reflect/basin.go": "inject/reflect.go",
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
