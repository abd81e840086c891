// Package vetdriver loads Go packages and analyzes them, for "basin vet" and "basin test".
package vetdriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/basin/basin/poolcheck"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/fields"
)

// A Finding is one diagnostic.
type Finding struct {
	File    string `json:"file"` // relative to the working directory, if it lies within
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Check   string `json:"check"`
	Message string `json:"message"`
	Fix     *Fix   `json:"-"` // nil if none is certainly right
}

func (f Finding) String() string {
	return fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message)
}

var errInterrupted = errors.New("interrupted")

// A LoadError holds the compiler's messages about code that does not load.
type LoadError []string

func (e LoadError) Error() string { return strings.Join(e, "\n") }

// A Gap is something that was not checked.
type Gap struct {
	File string // as in a [Finding]
	Line int
	What string
}

func (g Gap) String() string { return fmt.Sprintf("%s:%d: not checked: %s", g.File, g.Line, g.What) }

func sortGaps(gaps []Gap) []Gap {
	slices.SortFunc(gaps, func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, cmp.Compare(a.What, b.What))
	})
	return slices.Compact(gaps)
}

// A VersionError says that the code does not load, and that the go command is
// of a later release than the one that built this program.
type VersionError struct{ Toolchain string }

func (e VersionError) Error() string {
	return fmt.Sprintf("this command was built with %s and cannot read code for %s: install it again with GOTOOLCHAIN=%[2]s", runtime.Version(), e.Toolchain)
}

// A Program is some packages, and through them all that they import.
type Program struct {
	Packages []*packages.Package // each once: with its tests, if it has any and they were asked for
	cfg      packages.Config
}

// Vet runs [poolcheck.Analyzer], and returns its findings and gaps in order of
// position. If the code does not load, the error is a [LoadError] or a [VersionError].
func (p *Program) Vet() (findings []Finding, gaps []Gap, err error) {
	if err := p.loadError(func(pkg *packages.Package) []packages.Error { return pkg.Errors }); err != nil {
		return nil, nil, err
	}
	d, err := p.analyze(poolcheck.Analyzer, func(*packages.Package) bool { return true })
	if err == nil {
		err = p.loadError(func(pkg *packages.Package) []packages.Error { return d.units[pkg].problems })
	}
	if err != nil {
		return nil, nil, err
	}
	findings = []Finding{}
	for _, pkg := range p.Packages {
		findings = append(findings, d.units[pkg].findings...)
		unchecked, _ := d.units[pkg].result.([]fields.Gap)
		for _, g := range unchecked {
			gaps = append(gaps, d.gap(g))
		}
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	return findings, sortGaps(gaps), nil
}

// checkVersion returns a [VersionError] if the go command knows a later language than go/types does here.
func (p *Program) checkVersion() error {
	cmd := exec.CommandContext(p.cfg.Context, "go", "env", "GOVERSION")
	cmd.Dir, cmd.Env = p.cfg.Dir, p.cfg.Env
	out, _ := cmd.Output() // it has just listed the packages
	if words := strings.Fields(string(out)); len(words) > 0 && isLater(words[0], runtime.Version()) {
		return VersionError{words[0]}
	}
	return nil
}

// isLater reports whether one release of Go has a later language than another.
func isLater(release, than string) bool {
	lang := func(v string) string {
		v, _, _ = strings.Cut(v, " ")
		return version.Lang(v)
	}
	return lang(than) != "" && version.Compare(lang(release), lang(than)) > 0
}

// Load lists the packages that match patterns. It sets cfg.Mode itself, and its error is a [LoadError].
func Load(cfg packages.Config, patterns ...string) (*Program, error) {
	cfg.Context = cmp.Or(cfg.Context, context.Background())
	cfg.Mode = packages.LoadImports | packages.NeedDeps | packages.NeedTypesSizes | packages.NeedModule |
		packages.NeedForTest | packages.NeedEmbedFiles
	pkgs, err := packages.Load(&cfg, patterns...)
	switch {
	case cfg.Context.Err() != nil:
		return nil, errInterrupted
	case err != nil:
		return nil, LoadError{goMessage(err)}
	case len(pkgs) == 0:
		return nil, LoadError{"no packages match " + strings.Join(patterns, " ")}
	}
	redundant := map[string]bool{}
	for _, p := range pkgs {
		if p.ForTest != "" {
			redundant[p.ForTest+".test"] = true // the generated main package
			redundant[p.PkgPath] = true
		}
	}
	return &Program{slices.DeleteFunc(pkgs, func(p *packages.Package) bool { return redundant[p.ID] }), cfg}, nil
}

// goMessage returns what the go command said, without the loader's wrapping.
func goMessage(err error) string {
	cause, stderr, _ := strings.Cut(err.Error(), ": stderr: ")
	return cmp.Or(strings.TrimSpace(stderr), strings.TrimPrefix(cause, "err: "))
}

// loadError returns the distinct errors of all packages, or nil. A package and its test build share their faults.
func (p *Program) loadError(of func(*packages.Package) []packages.Error) error {
	var messages []string
	for pkg := range packages.Postorder(p.Packages) {
		for _, e := range of(pkg) {
			if e.Pos != "" && e.Pos != "-" {
				e.Msg = relative(e.Pos) + ": " + e.Msg
			}
			messages = code.Add(messages, e.Msg)
		}
	}
	if messages == nil {
		return nil
	}
	return LoadError(messages)
}

func relative(name string) string {
	dir, _ := os.Getwd() // without which Rel fails
	if rel, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return name
}

// CalledByGoVet reports whether args, the arguments of the program, are those
// that "go vet -vettool" gives its tool.
func CalledByGoVet(args []string) bool {
	if len(args) == 1 && (args[0] == "-flags" || args[0] == "-V=full") {
		return true
	}
	return len(args) > 0 && filepath.Base(args[len(args)-1]) == "vet.cfg" && (len(args) == 1 || strings.HasPrefix(args[0], "-"))
}
