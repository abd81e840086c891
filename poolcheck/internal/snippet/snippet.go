// Package snippet gives the analyzer's tests a package to analyze, made from a
// few lines of source, without running the go command.
package snippet

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"testing"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"

	"github.com/basin/basin/poolcheck/internal/code"
)

// fakeSync is as much of package sync as a snippet can use.
const fakeSync = `package sync
type Pool struct{ New func() any }
func (*Pool) Get() any
func (*Pool) Put(any)`

// Pass returns a pass over a package that consists of src and a sync.Pool called pool.
// The first line of src is line 1 of p.go.
func Pass(t *testing.T, src string) *analysis.Pass {
	t.Helper()
	fset := token.NewFileSet()
	var imported *types.Package
	load := func(path, src string, info *types.Info) (*types.Package, []*ast.File) {
		file, err := parser.ParseFile(fset, path+".go", src, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		cfg := types.Config{Importer: code.Importer(func(string) (*types.Package, error) { return imported, nil })}
		pkg, err := cfg.Check(path, fset, []*ast.File{file}, info)
		if err != nil {
			t.Fatal(err)
		}
		return pkg, []*ast.File{file}
	}
	imported, _ = load("sync", fakeSync, nil)
	pass := &analysis.Pass{
		Fset:             fset,
		TypesInfo:        code.NewInfo(),
		ResultOf:         map[*analysis.Analyzer]any{},
		ImportObjectFact: func(types.Object, analysis.Fact) bool { return false },
		ExportObjectFact: func(types.Object, analysis.Fact) {},
	}
	pass.Pkg, pass.Files = load("p", `package p; import "sync"; var pool sync.Pool; `+src, pass.TypesInfo)
	for _, a := range slices.Concat(ctrlflow.Analyzer.Requires, []*analysis.Analyzer{ctrlflow.Analyzer}) {
		result, err := a.Run(pass)
		if err != nil {
			t.Fatal(err)
		}
		pass.ResultOf[a] = result
	}
	return pass
}
