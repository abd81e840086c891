// Package revision sets the benchmarks of a working tree against those of a git
// revision.
//
// It checks nothing out. The revision is built in place, through an overlay of
// the files that differ. So a workspace, a relative replace line and generated
// files serve both sides, and only the packages that changed are compiled twice.
package revision

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/overlay"
	"github.com/basin/basin/lab/turns"
	"github.com/basin/basin/lab/userbench"
)

// A Plan says what to compare.
type Plan struct {
	Base     string   // the revision
	Bench    string   // a pattern, as for "go test -bench"
	Packages []string // patterns, as for the go command
	LiveHeap int64    // bytes that each side holds besides its own
	Flags    userbench.Flags
	Progress io.Writer
}

// A Pairing is the two sides, built.
type Pairing struct {
	Contests []turns.Contest // one for each benchmark that both sides have
	Go       string          // the toolchain's version
	Warnings []string

	builders []*userbench.Builder
}

// Close removes what was built.
func (g *Pairing) Close() (err error) {
	for _, b := range g.builders {
		err = errors.Join(err, b.Close())
	}
	return err
}

// Build builds both sides. The caller must close the result.
func (p Plan) Build(ctx context.Context) (*Pairing, error) {
	g := new(Pairing)
	if err := p.build(ctx, g); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (p Plan) build(ctx context.Context, g *Pairing) error {
	if err := userbench.CheckPattern(p.Bench); err != nil {
		return err
	}
	repo, err := openRepository(ctx)
	if err != nil {
		return err
	}
	commit, err := repo.resolve(ctx, p.Base)
	if err != nil {
		return err
	}
	diff, err := repo.difference(ctx, commit)
	if err != nil {
		return fmt.Errorf("cannot compare the working tree with %s: %w", p.Base, err)
	}
	tool, err := overlay.Find(ctx, "")
	if err != nil {
		return err
	}
	g.Go = tool.Version
	theirs, err := tool.UserOverlay(p.Flags.Overlay)
	if err != nil {
		return err
	}
	maps.DeleteFunc(diff.files, func(path string, _ []byte) bool { _, ok := theirs[path]; return ok })
	if len(diff.files) == 0 {
		g.Warnings = append(g.Warnings, "The working tree is the same as "+p.Base+".")
	}
	for _, name := range diff.submodules {
		g.Warnings = append(g.Warnings, "The submodule "+name+" has changed, and both sides use it as it is now.")
	}

	old, err := p.builder(g, tool, diff.files)
	if err != nil {
		return err
	}
	// The go command reads the list of vendored modules past any overlay.
	for _, root := range []string{tool.GOMOD, tool.GOWORK} {
		if _, changed := diff.files[filepath.Join(filepath.Dir(root), "vendor", "modules.txt")]; changed {
			old.Args = append(old.Args, "-mod=readonly")
		}
	}
	lenient := append([]string{"-e"}, p.Packages...)                                               // a package may be new
	if deps, err := old.List(ctx, append([]string{"-deps", "-test"}, lenient...)...); err == nil { // or side says why not
		if err := repo.checkNative(ctx, commit, diff, deps); err != nil {
			return err
		}
	}

	current, err := p.builder(g, tool, nil)
	if err != nil {
		return err
	}
	now, err := p.side(ctx, "the working tree", current, p.Packages)
	if err != nil {
		return err
	}
	if len(now) == 0 {
		return userbench.NoMatch(p.Bench, p.Packages)
	}
	then, err := p.side(ctx, p.Base, old, lenient)
	if err != nil {
		return fmt.Errorf("at %s: %w", p.Base, err)
	}
	return p.pair(g, then, now)
}

// builder returns one for the working tree, with the given files replaced.
func (p Plan) builder(g *Pairing, tool *overlay.Toolchain, files map[string][]byte) (*userbench.Builder, error) {
	b, err := userbench.NewBuilder(tool, p.Flags, overlay.Patch{KeepPool: true, Files: files})
	if err == nil {
		g.builders = append(g.builders, b)
	}
	return b, err
}

// side builds the packages that "go list" gives for the arguments, and finds
// their benchmarks.
func (p Plan) side(ctx context.Context, name string, b *userbench.Builder, list []string) ([]userbench.Benchmark, error) {
	packages, err := b.List(ctx, list...)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(p.Progress, "Building %s.\n", name)
	binaries, err := b.Benchmarked(ctx, packages)
	if err != nil {
		return nil, err
	}
	return userbench.Find(ctx, binaries, p.Bench, nil)
}

// pair makes a contest of each benchmark that both sides have.
func (p Plan) pair(g *Pairing, then, now []userbench.Benchmark) error {
	var added []string
	titles := userbench.Titles(now)
	for i, b := range now {
		j := slices.IndexFunc(then, func(old userbench.Benchmark) bool {
			return old.Name == b.Name && old.Package.Dir == b.Package.Dir
		})
		if j < 0 {
			added = append(added, titles[i])
			continue
		}
		g.Contests = append(g.Contests, turns.Contest{Name: titles[i], Arms: []turns.Arm{then[j].Arm(p.Base, p.LiveHeap), b.Arm("working tree", p.LiveHeap)}})
		then = slices.Delete(then, j, j+1)
	}
	if len(g.Contests) == 0 {
		return cli.Usagef("no benchmark that matches %s exists at %s: commit the benchmark before the change", p.Bench, p.Base)
	}
	if len(added) > 0 {
		g.Warnings = append(g.Warnings, fmt.Sprintf("Not compared, because %s lacks them: %s.", p.Base, strings.Join(added, ", ")))
	}
	if len(then) > 0 {
		g.Warnings = append(g.Warnings, fmt.Sprintf("Not compared, because the working tree lacks them: %s.", strings.Join(userbench.Titles(then), ", ")))
	}
	return nil
}
