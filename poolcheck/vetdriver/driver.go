package vetdriver

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"os"
	"reflect"
	"runtime"
	"sync"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/packages"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/fields"
)

// A driver parses, type-checks and analyzes each package in one step, and keeps
// only its types and facts. Package go/analysis/checker needs the syntax of
// all packages at once, which for the standard library is nine gigabytes.
type driver struct {
	*Program
	analyzer *analysis.Analyzer
	skimmed  map[string]bool // the packages whose declarations alone are read, by path
	fset     *token.FileSet
	units    map[*packages.Package]*unit // read-only once the work has begun
	facts    sync.Map                    // factKey to analysis.Fact
}

// A unit is the work on one package. Others may read it once done is closed.
type unit struct {
	done     chan struct{}
	types    *types.Package // nil if the package, or one that it imports, does not load
	problems []packages.Error
	findings []Finding
	result   any
	err      error // of an analyzer
}

type factKey struct {
	obj  types.Object
	kind reflect.Type
}

// analyze runs a on the packages, among the program's and all that they import, for which wanted holds.
// The analyzers may have facts about objects, but not about packages.
func (p *Program) analyze(a *analysis.Analyzer, wanted func(*packages.Package) bool) (*driver, error) {
	d := &driver{Program: p, analyzer: a, skimmed: map[string]bool{}, fset: token.NewFileSet(), units: map[*packages.Package]*unit{}}
	for pkg := range packages.Postorder(p.Packages) {
		d.units[pkg] = &unit{done: make(chan struct{})}
		if skimmed, seen := d.skimmed[pkg.PkgPath]; skimmed || !seen { // it may come again, with its tests
			d.skimmed[pkg.PkgPath] = !wanted(pkg)
		}
	}
	d.checkAll()
	if p.cfg.Context.Err() != nil {
		return nil, errInterrupted
	}
	loads := true
	for _, u := range d.units {
		if u.err != nil {
			return nil, u.err
		}
		loads = loads && u.problems == nil
	}
	if !loads {
		return d, p.checkVersion()
	}
	return d, nil
}

func (d *driver) gap(g fields.Gap) Gap {
	at := d.fset.Position(g.Pos)
	return Gap{relative(at.Filename), at.Line, g.What}
}

// checkAll checks each package after its imports.
func (d *driver) checkAll() {
	var wg sync.WaitGroup
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	for p, u := range d.units {
		wg.Go(func() {
			defer close(u.done)
			for _, imported := range p.Imports {
				if <-d.units[imported].done; d.units[imported].types == nil {
					return
				}
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			if d.cfg.Context.Err() == nil {
				d.check(p, u)
			}
		})
	}
	wg.Wait()
}

// check fills in u. The imports of p have been checked.
func (d *driver) check(p *packages.Package, u *unit) {
	if p.PkgPath == "unsafe" {
		u.types = types.Unsafe
		return
	}
	files := d.parse(p, u)
	if d.skimmed[p.PkgPath] { // what can be made of it will do
		u.types, _ = d.typeCheck(p, u, files)
		u.problems = nil
		return
	}
	if u.problems != nil {
		return
	}
	pkg, info := d.typeCheck(p, u, files)
	if u.problems != nil {
		return
	}
	u.types = pkg
	results := map[*analysis.Analyzer]any{}
	u.err = d.apply(d.analyzer, analysis.Pass{
		Fset: d.fset, Files: files, OtherFiles: p.OtherFiles, IgnoredFiles: p.IgnoredFiles, ReadFile: d.readFile,
		Pkg: pkg, TypesInfo: info, TypesSizes: p.TypesSizes,
		ResultOf:         results,
		ImportObjectFact: d.importFact,
		ExportObjectFact: d.exportFact,
		Report: func(diag analysis.Diagnostic) {
			pos := d.fset.Position(diag.Pos)
			u.findings = append(u.findings, Finding{relative(pos.Filename), pos.Line, pos.Column, diag.Category, diag.Message, d.fixOf(p, diag)})
		},
	})
	u.result = results[d.analyzer]
}

func (p *Program) readFile(name string) ([]byte, error) {
	if src, ok := p.cfg.Overlay[name]; ok {
		return src, nil
	}
	return os.ReadFile(name)
}

func (d *driver) parse(p *packages.Package, u *unit) (files []*ast.File) {
	for _, name := range p.CompiledGoFiles {
		src, err := d.readFile(name)
		if err != nil {
			u.problems = append(u.problems, packages.Error{Msg: err.Error()})
			continue
		}
		file, err := parser.ParseFile(d.fset, name, src, parser.ParseComments|parser.SkipObjectResolution)
		list, _ := errors.AsType[scanner.ErrorList](err)
		for _, e := range list {
			u.problems = append(u.problems, packages.Error{Pos: e.Pos.String(), Msg: e.Msg})
		}
		files = append(files, file)
	}
	return files
}

func (d *driver) typeCheck(p *packages.Package, u *unit, files []*ast.File) (*types.Package, *types.Info) {
	cfg := types.Config{
		Sizes:            p.TypesSizes,
		IgnoreFuncBodies: d.skimmed[p.PkgPath],
		Importer: code.Importer(func(path string) (*types.Package, error) {
			if path == "unsafe" { // cgo's output imports it unasked
				return types.Unsafe, nil
			}
			if imported := d.units[p.Imports[path]]; imported != nil {
				return imported.types, nil
			}
			return nil, errors.New("the go command does not list it")
		}),
		Error: func(err error) {
			e, _ := errors.AsType[types.Error](err)
			u.problems = append(u.problems, packages.Error{Pos: d.fset.Position(e.Pos).String(), Msg: e.Msg})
		},
	}
	if p.Module != nil && p.Module.GoVersion != "" {
		cfg.GoVersion = "go" + p.Module.GoVersion
	}
	info := code.NewInfo()
	pkg, _ := cfg.Check(p.PkgPath, d.fset, files, info) // cfg.Error has had the errors
	return pkg, info
}

// apply runs a, after the analyzers that it requires, and adds the results to pass.ResultOf.
func (d *driver) apply(a *analysis.Analyzer, pass analysis.Pass) error {
	for _, required := range a.Requires {
		if _, done := pass.ResultOf[required]; !done {
			if err := d.apply(required, pass); err != nil {
				return err
			}
		}
	}
	pass.Analyzer = a
	result, err := a.Run(&pass)
	if err != nil {
		return fmt.Errorf("%s on %s: %w", a.Name, pass.Pkg.Path(), err)
	}
	pass.ResultOf[a] = result
	return nil
}

func (d *driver) exportFact(obj types.Object, fact analysis.Fact) {
	d.facts.Store(factKey{obj, reflect.TypeOf(fact)}, fact)
}

func (d *driver) importFact(obj types.Object, fact analysis.Fact) bool {
	found, ok := d.facts.Load(factKey{obj, reflect.TypeOf(fact)})
	if ok {
		reflect.ValueOf(fact).Elem().Set(reflect.ValueOf(found).Elem())
	}
	return ok
}
