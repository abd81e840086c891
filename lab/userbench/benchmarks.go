package userbench

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/internal/child"
	"github.com/basin/basin/lab/overlay"
	"github.com/basin/basin/lab/turns"
)

//go:embed testing.go.txt
var hooks []byte

// withHooks adds to p what lets a benchmark be listed, and run in turns.
func withHooks(p overlay.Patch) overlay.Patch {
	const file = "testing/benchmark.go"
	p.Edits = slices.Concat(p.Edits, []overlay.Edit{
		{File: file, Decl: "B.run", New: "defer b.basinFinish()"},
		{File: file, Decl: "B.runN", Old: "runtime.GC()", New: "basinCollect()"},
		{File: file, Decl: "B.ResetTimer", New: "basinReset()"},
		{File: file, Decl: "B.launch", Old: "if b.loop.n == 0", New: "if b.loop.n == 0 && !b.basinLaunch()"},
		{File: file, Decl: "B.loopSlowPath", New: "if b.timerOn && b.basinChosen() { return b.basinLoop() }"},
	})
	for _, method := range []string{"B.StartTimer", "B.StopTimer", "B.ResetTimer"} {
		p.Edits = append(p.Edits, overlay.Edit{File: file, Decl: method, Old: "runtime.ReadMemStats", New: "basinReadMemStats"})
	}
	files := map[string][]byte{"testing/basin.go": hooks}
	entries, _ := fs.ReadDir(child.Source, ".") // embedded
	for _, e := range entries {
		files["testing/internal/basinchild/"+e.Name()], _ = fs.ReadFile(child.Source, e.Name())
	}
	maps.Copy(files, p.Files)
	p.Files = files
	return p
}

// CheckPattern returns an error unless pattern suits "go test -bench".
func CheckPattern(pattern string) error {
	if _, err := regexp.Compile(pattern); err != nil {
		return cli.Usagef("--bench: %w", err)
	}
	return nil
}

// A Benchmark is one that has no sub-benchmarks, or is one.
type Benchmark struct {
	*Binary
	Name string
	args []string // the user's own, for the test binary
	ops  int64    // in its last round
}

// Find finds the benchmarks that match a pattern by running each of them once,
// with the user's arguments. It returns an error if one fails.
func Find(ctx context.Context, binaries []*Binary, pattern string, args []string) ([]Benchmark, error) {
	var all []Benchmark
	for _, bin := range binaries {
		found, err := bin.run(ctx, pattern, nil, slices.Concat(args, []string{"-test.benchtime=1x"}))
		if err != nil {
			return nil, err
		}
		for _, b := range found {
			b.args = args
			all = append(all, b)
		}
	}
	return all, nil
}

// NoMatch returns the error for finding no benchmark.
func NoMatch(pattern string, packages []string) error {
	return cli.Usagef("no benchmark in %s matches %s", strings.Join(packages, " "), pattern)
}

// Titles names the benchmarks, with their packages if they come from several.
func Titles(all []Benchmark) []string {
	several := slices.ContainsFunc(all, func(b Benchmark) bool { return b.Binary != all[0].Binary })
	titles := make([]string, len(all))
	for i, b := range all {
		titles[i] = b.Name
		if several {
			pkg := b.Package.Name
			if slices.ContainsFunc(all, func(o Benchmark) bool { return o.Binary != b.Binary && o.Package.Name == pkg }) {
				pkg = b.Package.ImportPath
			}
			titles[i] = pkg + "." + b.Name
		}
	}
	return titles
}

// Run runs the benchmark in the usual way for about the given time, with more
// environment and arguments, and returns the operations in its last round.
func (b Benchmark) Run(ctx context.Context, d time.Duration, env []string, args ...string) (ops int64, err error) {
	found, err := b.run(ctx, b.pattern(), env, slices.Concat(b.args, args, []string{"-test.benchtime=" + d.String()}))
	if len(found) == 0 {
		return 0, err
	}
	return found[0].ops, err
}

// Arm returns the benchmark as an arm of a contest, with so many more bytes of
// live heap, and more environment.
func (b Benchmark) Arm(name string, liveHeap int64, env ...string) turns.Arm {
	return turns.Arm{Name: name, Command: func() *exec.Cmd {
		cmd := exec.Command(b.Path, slices.Concat(b.args, only(b.pattern()), []string{"-test.benchtime=1x"})...)
		cmd.Dir = b.Package.Dir
		cmd.Env = slices.Concat(cmd.Environ(), env, []string{"BASIN_BENCHMARK=" + b.Name, fmt.Sprint("BASIN_LIVE_HEAP=", liveHeap)})
		return cmd
	}}
}

func (b Benchmark) pattern() string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(b.Name), "/", "$/^") + "$"
}

// only returns the arguments that run nothing but the matching benchmarks, once each.
func only(pattern string) []string {
	return []string{"-test.run=^$", "-test.bench=" + pattern, "-test.count=1"}
}

// patience is how long the benchmarks of one package may take to run once.
// Package testing sets no limit on benchmarks.
const patience = 10 * time.Minute

func (b *Binary) run(ctx context.Context, pattern string, env, args []string) ([]Benchmark, error) {
	list := filepath.Join(filepath.Dir(b.Path), "benchmarks")
	if err := os.WriteFile(list, nil, 0o666); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := b.Test(limited, slices.Concat(args, only(pattern))...)
	cmd.Env = slices.Concat(cmd.Env, env, []string{"BASIN_BENCHMARK_LIST=" + list})
	switch err := Run(cmd); {
	case ctx.Err() != nil:
		return nil, errors.New("interrupted")
	case limited.Err() != nil:
		return nil, fmt.Errorf("the benchmarks of %s did not end within %v", b.Package.ImportPath, patience)
	case err != nil:
		return nil, fmt.Errorf("a benchmark of %s failed: %w", b.Package.ImportPath, err)
	}
	data, err := os.ReadFile(list)
	var found []Benchmark
	for line := range bytes.Lines(data) {
		next := Benchmark{Binary: b}
		_, scanErr := fmt.Sscanf(string(line), "%q %d", &next.Name, &next.ops)
		if scanErr == nil && !slices.ContainsFunc(found, func(b Benchmark) bool { return b.Name == next.Name }) {
			found = append(found, next)
		}
	}
	return found, err
}
