// Package vetdriver loads Go packages and runs an analyzer on them, as "basin vet" does.
package vetdriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/packages"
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

// A LoadError holds the compiler's messages about code that does not load.
type LoadError []string

func (e LoadError) Error() string { return strings.Join(e, "\n") }

// add appends the messages that e lacks. A package and its test build share their faults.
func (e *LoadError) add(messages ...string) {
	for _, msg := range messages {
		if !slices.Contains(*e, msg) {
			*e = append(*e, msg)
		}
	}
}

// Run analyzes the packages that match patterns, with their tests, and returns
// the findings in order of position. It sets cfg.Mode and cfg.Tests itself.
// If the code does not load, the error is a [LoadError].
// The analyzers may have facts about objects, but not about packages.
func Run(a *analysis.Analyzer, cfg packages.Config, patterns ...string) ([]Finding, error) {
	cfg.Context = cmp.Or(cfg.Context, context.Background())
	roots, err := list(cfg, patterns)
	units := analyze(a, &cfg, roots)
	if cfg.Context.Err() != nil {
		return nil, errors.New("interrupted")
	} else if err != nil {
		return nil, err
	}
	var problems LoadError
	for p := range packages.Postorder(roots) {
		if err := units[p].err; err != nil {
			return nil, err
		}
		problems.add(units[p].problems...)
	}
	if problems != nil {
		return nil, problems
	}
	findings := []Finding{}
	for _, p := range roots {
		findings = append(findings, units[p].findings...)
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	return findings, nil
}

// list returns each matching package once: with its tests, if it has any.
func list(cfg packages.Config, patterns []string) ([]*packages.Package, error) {
	cfg.Mode = packages.LoadImports | packages.NeedDeps | packages.NeedTypesSizes | packages.NeedModule |
		packages.NeedForTest | packages.NeedEmbedFiles
	cfg.Tests = true
	pkgs, err := packages.Load(&cfg, patterns...)
	switch {
	case err != nil:
		return nil, LoadError{goMessage(err)}
	case len(pkgs) == 0:
		return nil, LoadError{"no packages match " + strings.Join(patterns, " ")}
	}
	var problems LoadError
	for p := range packages.Postorder(pkgs) {
		for _, e := range p.Errors {
			problems.add(located(e.Pos, e.Msg))
		}
	}
	if problems != nil {
		return nil, problems
	}

	redundant := map[string]bool{}
	for _, p := range pkgs {
		if p.ForTest != "" {
			redundant[p.ForTest+".test"] = true // the generated main package
			redundant[p.PkgPath] = true
		}
	}
	return slices.DeleteFunc(pkgs, func(p *packages.Package) bool { return redundant[p.ID] }), nil
}

// goMessage returns what the go command said, without the loader's wrapping.
func goMessage(err error) string {
	cause, stderr, _ := strings.Cut(err.Error(), ": stderr: ")
	return cmp.Or(strings.TrimSpace(stderr), strings.TrimPrefix(cause, "err: "))
}

// located puts the position, if there is one, before msg.
func located(pos, msg string) string {
	if pos == "" || pos == "-" {
		return msg
	}
	return relative(pos) + ": " + msg
}

func relative(name string) string {
	dir, err := os.Getwd()
	if err != nil {
		return name
	}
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
