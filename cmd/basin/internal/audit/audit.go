// Package audit finds out how well an unchanged program reuses its connections,
// its goroutines and the values in each sync.Pool.
//
// It builds the program with package probe in its standard library, runs it,
// and names each pool from the executable's debugging information and
// from the source. Given benchmarks, it then times them with each pool off.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/basin/basin/cmd/basin/internal/audit/probe"
	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/overlay"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/userbench"
)

// A Plan is a run of audit.
type Plan struct {
	Packages []string // patterns, as for the go command
	Args     []string // for the program or the test binaries
	Flags    userbench.Flags
	Bench    string        // the benchmarks to time, or "" to count only
	Budget   time.Duration // for the timing; 0 to choose by the number of pools
	Main     bool          // run the program, even if its package has tests
	All      bool          // include dependencies and the standard library

	Stdin    io.Reader // the program's
	Progress io.Writer // also takes the program's output
}

// A run is a plan under way.
type run struct {
	Plan
	builder *userbench.Builder
	census  *census
	lines   *lines
	file    *result.File
}

// Run carries out the plan, and adds what it finds to f. A test that fails is
// among f's failures. An error means that there is nothing to report.
func (p Plan) Run(ctx context.Context, f *result.File) error {
	if err := userbench.CheckPattern(p.Bench); err != nil {
		return err
	}
	tool, err := overlay.Find(ctx, "")
	if err != nil {
		return err
	}
	f.Machine.Go = tool.Version
	for parts := probe.Parts(); ; {
		attempt := *f
		err := p.runWith(ctx, tool, parts, &attempt)
		misfit, _ := errors.AsType[*overlay.MisfitError](err)
		i := slices.IndexFunc(parts, func(part probe.Part) bool { return misfit != nil && misfit.Package == part.Package })
		if i < 0 {
			*f = attempt
			return err
		}
		f.Warnings = append(f.Warnings, fmt.Sprintf("%s are not counted: %v.", parts[i].Counts, misfit))
		parts = slices.Delete(parts, i, i+1)
	}
}

// runWith carries out the plan with those parts of the probe.
func (p Plan) runWith(ctx context.Context, tool *overlay.Toolchain, parts []probe.Part, f *result.File) (err error) {
	r := &run{Plan: p, file: f}
	if r.builder, err = userbench.NewBuilder(tool, p.Flags, probe.Patch(parts)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.builder.Close()) }()
	packages, err := r.builder.List(ctx, append([]string{"-deps", "-test"}, p.Packages...)...)
	if err != nil {
		return err
	}
	r.census = newCensus(packages, r.builder.ReadFile)
	r.lines = &lines{position: r.census.position, all: make(map[lineKey]*line)}
	named := slices.DeleteFunc(slices.Clone(packages), func(p *userbench.Package) bool { return !p.Named() })

	f.Audit = &result.Audit{Pools: []result.Pool{}}
	switch {
	case len(named) == 0:
		return cli.Usagef("no package matches %s", r.patterns())
	case p.Bench != "":
		err = r.benchmarks(ctx, named)
		f.Interrupted = ctx.Err() != nil
	case p.wantsProgram(named):
		err = r.program(ctx, named)
	default:
		err = r.tests(ctx, named)
		f.Interrupted = ctx.Err() != nil
	}
	if err != nil {
		return err
	}
	f.Connections, f.Goroutines = r.lines.results()
	r.census.addUnused(named)
	for _, pool := range r.census.sorted() {
		if r.shows(pool) {
			f.Pools = append(f.Pools, pool.result(p.Bench != ""))
		} else {
			f.Hidden++
		}
	}
	return nil
}

func (p Plan) patterns() string { return strings.Join(p.Packages, " ") }

func (p Plan) shows(pool *pool) bool { return p.All || pool.own }

// wantsProgram reports whether to run a main package rather than tests.
func (p Plan) wantsProgram(named []*userbench.Package) bool {
	programArgs := len(p.Args) > 0 && !strings.HasPrefix(p.Args[0], "-test.")
	return p.Main || len(named) == 1 && named[0].Name == "main" && (programArgs || !named[0].HasTests())
}

func (r *run) building() {
	fmt.Fprintln(r.Progress, "Building. The first audit with a toolchain also compiles its standard library.")
}

// program counts a main package until it exits or is interrupted.
func (r *run) program(ctx context.Context, named []*userbench.Package) error {
	if len(named) != 1 || named[0].Name != "main" {
		return cli.Usagef("--main needs one main package, which %s is not", r.patterns())
	}
	r.file.Ran = "the program " + r.patterns()
	r.building()
	bin, err := r.builder.Program(ctx, named[0])
	if err != nil {
		return err
	}
	fmt.Fprintf(r.Progress, "Running %s until it exits or you interrupt it.\n", r.file.Ran)
	cmd := exec.CommandContext(ctx, bin.Path, r.Args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = r.Stdin, r.Progress, r.Progress
	// A terminal interrupts the program too, and a second interrupt often
	// means "stop at once". So pass one on only if the program goes on.
	cmd.Cancel = func() error {
		time.AfterFunc(time.Second, func() { _ = cmd.Process.Signal(os.Interrupt) })
		return nil
	}
	cmd.WaitDelay = 10 * time.Second
	dieWithParent(cmd)
	_, err = r.count(bin, func(env string) error {
		cmd.Env = append(cmd.Environ(), env)
		if err := cmd.Run(); err != nil && ctx.Err() == nil && !interrupted(cmd.ProcessState) {
			r.fail(r.file.Ran, err)
		}
		return nil
	})
	return err
}

// interrupted reports whether an interrupt ended a process, perhaps before
// this one has noticed its own.
func interrupted(s *os.ProcessState) bool { return s != nil && s.String() == "signal: interrupt" }

// tests counts the packages' tests.
func (r *run) tests(ctx context.Context, named []*userbench.Package) error {
	r.file.Ran = "the tests of " + r.patterns()
	tested := slices.DeleteFunc(slices.Clone(named), func(p *userbench.Package) bool { return !p.HasTests() })
	if len(tested) == 0 {
		return cli.Usagef("there is nothing to run: %s has no tests, and is not one main package", r.patterns())
	}
	r.building()
	for i, p := range tested {
		bin, err := r.builder.Tests(ctx, p)
		if ctx.Err() != nil && i > 0 {
			break
		} else if err != nil {
			return err
		}
		fmt.Fprintf(r.Progress, "[%d/%d] testing %s\n", i+1, len(tested), p.ImportPath)
		_, err = r.count(bin, func(env string) error {
			cmd := bin.Test(ctx, append([]string{"-test.timeout=10m"}, r.Args...)...)
			cmd.Env = append(cmd.Env, env)
			dieWithParent(cmd)
			if err := userbench.Run(cmd); err != nil && ctx.Err() == nil {
				r.fail("the tests of "+p.ImportPath, err)
			}
			return nil
		})
		if err := cmp.Or(err, os.RemoveAll(filepath.Dir(bin.Path))); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) fail(what string, why error) {
	r.file.Failures = append(r.file.Failures, result.Failure{Trial: what, Reason: why.Error()})
}

// count has start run the binary with an entry in its environment, and adds
// what it did to the census and the lines. It returns what each pool did.
func (r *run) count(bin *userbench.Binary, start func(env string) error) (map[*pool]tally, error) {
	dir, err := r.builder.TempDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	env, err := probe.CountEnv(dir, filepath.Join(r.builder.GOROOT, "src"), r.census.ownDirs())
	if err != nil {
		return nil, err
	}
	if err := start(env); err != nil {
		return nil, err
	}
	counts, err := probe.Read(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the counts: %w", err)
	}
	if counts.Partial {
		r.file.Warnings = append(r.file.Warnings, bin.Package.ImportPath+" has more pools or lines than can be told apart, and some are left out.")
	}
	for _, p := range counts.Processes {
		r.lines.add(p)
	}
	return r.census.add(bin, counts.Rows), nil
}
