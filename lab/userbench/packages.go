// Package userbench builds the packages of a program that has never heard of
// Basin, and runs their ordinary Go benchmarks as arms of the lab.
//
// It adds a file to package testing, through which a benchmark works for a
// turn whenever the lab asks. The user's own files are compiled as they are.
//
// The package serves Basin's command, and makes no promise of stability.
package userbench

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/overlay"
)

// Flags are the go command's flags that a command passes on. Others can be
// given in GOFLAGS.
type Flags struct {
	Tags    string `placeholder:"LIST" group:"Build" help:"Build tags, as for the go command."`
	Overlay string `placeholder:"FILE" group:"Build" help:"An overlay, as for the go command."`
}

// A Builder builds the user's packages with a patch.
type Builder struct {
	*overlay.Build
	Args []string // build flags
	temp string
}

// NewBuilder returns a builder that applies p, and the hooks for benchmarks.
// The caller must close it.
func NewBuilder(tool *overlay.Toolchain, flags Flags, p overlay.Patch) (*Builder, error) {
	if tool.GOOS != tool.GOHOSTOS || tool.GOARCH != tool.GOHOSTARCH && tool.GOARCH != "386" {
		return nil, cli.Usagef("a program for %s/%s cannot run here: unset GOOS and GOARCH", tool.GOOS, tool.GOARCH)
	}
	p.UserOverlay = flags.Overlay
	build, err := tool.Apply(withHooks(p))
	if err != nil {
		return nil, err
	}
	// These override GOFLAGS. The race detector makes sync.Pool drop values,
	// and trimmed paths lead to no source.
	b := &Builder{Build: build, Args: []string{"-race=false", "-trimpath=false"}}
	if flags.Tags != "" {
		b.Args = append(b.Args, "-tags="+flags.Tags)
	}
	if b.temp, err = os.MkdirTemp("", "basin-bin-"); err != nil {
		return nil, errors.Join(err, build.Close())
	}
	return b, nil
}

// Close removes what was built.
func (b *Builder) Close() error { return errors.Join(os.RemoveAll(b.temp), b.Build.Close()) }

// TempDir returns a new directory that lasts until Close.
func (b *Builder) TempDir() (string, error) { return os.MkdirTemp(b.temp, "") }

// A Package is part of what "go list" says of a package.
type Package struct {
	ImportPath, Name, Dir, ForTest string

	GoFiles, CgoFiles, SFiles, TestGoFiles, XTestGoFiles []string
	Imports, Deps, Match                                 []string

	Module *struct{ Main bool }
}

// HasTests reports whether the package has test files.
func (p *Package) HasTests() bool { return len(p.TestGoFiles)+len(p.XTestGoFiles) > 0 }

// Named reports whether the package is one that the patterns name, rather than
// a dependency or a variant compiled for a test.
func (p *Package) Named() bool { return len(p.Match) > 0 && p.ForTest == "" }

// List runs "go list" with the arguments, which end in patterns.
func (b *Builder) List(ctx context.Context, args ...string) ([]*Package, error) {
	const fields = "-json=ImportPath,Name,Dir,ForTest,GoFiles,CgoFiles,SFiles,TestGoFiles,XTestGoFiles,Imports,Deps,Match,Module"
	out, err := b.run(ctx, "list", slices.Concat([]string{fields}, args)...)
	if err != nil {
		return nil, err
	}
	var packages []*Package
	for d := json.NewDecoder(bytes.NewReader(out)); ; {
		p := new(Package)
		if err := d.Decode(p); errors.Is(err, io.EOF) {
			return packages, nil
		} else if err != nil {
			return nil, fmt.Errorf("cannot read what go list printed: %w", err)
		}
		packages = append(packages, p)
	}
}

// A Binary is a package's program, or its tests.
type Binary struct {
	Package *Package
	Path    string
}

// Program builds a main package, and links in package os if it lacks that.
func (b *Builder) Program(ctx context.Context, p *Package) (*Binary, error) {
	names := p.names()
	if !slices.Contains(p.Deps, "os") {
		file := filepath.Join(p.Dir, "basin_imports.go")
		if err := b.Add(map[string][]byte{file: []byte(`package main; import _ "os"`)}); err != nil {
			return nil, err
		}
		if p.ImportPath == listOfFiles {
			names = append(names, file)
		}
	}
	return b.link(ctx, p, ".exe", "build", names...)
}

// Tests builds a package's tests.
func (b *Builder) Tests(ctx context.Context, p *Package) (*Binary, error) {
	return b.link(ctx, p, ".test.exe", "test", append([]string{"-c", "-vet=off"}, p.names()...)...)
}

// listOfFiles is the import path of a package that was named by its files.
const listOfFiles = "command-line-arguments"

// names returns the go command's arguments for the package.
func (p *Package) names() (names []string) {
	if p.ImportPath != listOfFiles {
		return []string{p.ImportPath}
	}
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles, p.TestGoFiles, p.XTestGoFiles) {
		names = append(names, filepath.Join(p.Dir, name))
	}
	return names
}

// Benchmarked builds the tests of those packages that may have a benchmark.
func (b *Builder) Benchmarked(ctx context.Context, packages []*Package) ([]*Binary, error) {
	var binaries []*Binary
	for _, p := range packages {
		if slices.ContainsFunc(slices.Concat(p.TestGoFiles, p.XTestGoFiles), func(name string) bool {
			src, _ := b.ReadFile(filepath.Join(p.Dir, name))
			return bytes.Contains(src, []byte("func Benchmark"))
		}) {
			bin, err := b.Tests(ctx, p)
			if err != nil {
				return nil, err
			}
			binaries = append(binaries, bin)
		}
	}
	return binaries, nil
}

func (b *Builder) link(ctx context.Context, p *Package, suffix, verb string, args ...string) (*Binary, error) {
	dir, err := b.TempDir()
	if err != nil {
		return nil, err
	}
	if os.PathSeparator == '/' {
		suffix = strings.TrimSuffix(suffix, ".exe")
	}
	path := filepath.Join(dir, filepath.Base(p.Dir)+suffix)
	if _, err := b.run(ctx, verb, append([]string{"-o", path}, args...)...); err != nil {
		return nil, err
	}
	return &Binary{p, path}, nil
}

// run returns what a go command prints, or its first complaint.
func (b *Builder) run(ctx context.Context, verb string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := b.Command(ctx, verb, slices.Concat(b.Args, args)...)
	cmd.Env = append(cmd.Environ(), "GOTMPDIR="+b.temp) // where Close finds what a killed command left
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	switch {
	case err == nil:
		return out, nil
	case ctx.Err() != nil:
		return nil, errors.New("interrupted")
	}
	return nil, cmp.Or(b.Blame(stderr.Bytes()), cli.Usagef("cannot build: %s", cmp.Or(complaint(stderr.String()), err.Error())))
}

// complaint returns the first message in the go command's output, on one line.
func complaint(output string) string {
	var words []string
	for line := range strings.Lines(output) {
		switch {
		case strings.HasPrefix(line, "#"), strings.HasPrefix(line, "go: downloading "):
		case len(words) > 0 && !strings.HasPrefix(line, "\t"):
			return strings.Join(words, " ")
		default:
			words = append(words, strings.Fields(line)...)
		}
	}
	return strings.Join(words, " ")
}

// Test returns a command that runs the tests in their package's directory, as
// "go test" does.
func (b *Binary) Test(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, b.Path, args...)
	cmd.Dir = b.Package.Dir
	cmd.Env = cmd.Environ()
	return cmd
}
