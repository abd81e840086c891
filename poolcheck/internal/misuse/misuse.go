// Package misuse is the machinery of the poolcheck analyzer.
//
// It works on SSA form, in three layers. The first ignores control flow: it
// traces where values come from (origin.go), what a function changes
// (edits.go) and where it gets and puts (sites.go), and keeps that as a summary
// for callers, in this package and, as a fact, in others (summary.go).
//
// The second walks the paths through each function that gives something back
// (walk.go), with symbolic values (value.go) and the conditions met on the way
// (cond.go), so that a Put under a flag is told from one that always happens.
// It adds the function's distinct outcomes to its summary (outcome.go).
//
// The third is the checks, in the files named check_*.go.
//
// Where the code is beyond it, every layer assumes that the code is right.
package misuse

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/ssa"
)

// Options turn on the checks that correct code can also trip.
type Options struct {
	SizeCap    bool // a growing buffer is put back whatever its size
	Fields     bool // a reset leaves out a field
	Goroutines bool // a goroutine may outlast the Put of a value that it has
}

// A checker analyzes one package.
type checker struct {
	*analysis.Pass
	opts         Options
	funcs        []*ssa.Function // with literals, and the package's initializer
	funcVars     map[*ssa.Global]*ssa.Function
	usesWorkpool bool
	sites        []site
	fields       map[*types.Var]fieldUse
	findings     []analysis.Diagnostic

	// Answers that are worked out once.
	steps     map[*types.Var]path
	traced    map[ssa.Value][]origin
	edits     map[*ssa.Function][]edit
	summaries map[*ssa.Function]*summary

	// What the walks have seen.
	entered  map[*ssa.Function]bool            // literals walked as part of their callers
	callers  map[*ssa.Function]ssa.Instruction // the latest call of each method value
	overused map[ssa.Instruction]bool          // releases whose later use is reported
}

// Run analyzes the package of pass, whose analyzer must require [ctrlflow.Analyzer].
func Run(pass *analysis.Pass, opts Options) {
	if len(pass.Files) == 0 || isLowLevel(pass.Pkg.Path()) {
		return
	}
	// A fault of ours costs the findings in one package, not in all that import it.
	defer func() {
		if v := recover(); v != nil {
			pass.Report(analysis.Diagnostic{
				Pos: pass.Files[0].Package, Category: "internal",
				Message: fmt.Sprintf("this package could not be checked, which is a bug in poolcheck: %v", v),
			})
		}
	}()
	c := &checker{
		Pass:      pass,
		opts:      opts,
		funcVars:  map[*ssa.Global]*ssa.Function{},
		fields:    map[*types.Var]fieldUse{},
		steps:     map[*types.Var]path{},
		traced:    map[ssa.Value][]origin{},
		edits:     map[*ssa.Function][]edit{},
		summaries: map[*ssa.Function]*summary{},
		entered:   map[*ssa.Function]bool{},
		callers:   map[*ssa.Function]ssa.Instruction{},
		overused:  map[ssa.Instruction]bool{},
	}
	c.usesWorkpool = imports(pass.Pkg, basin+"workpool", map[*types.Package]bool{})
	c.build()
	c.surveyFields()
	c.findFuncVars()

	for _, fn := range c.funcs {
		if !c.entered[fn] && !isLoopBody(fn) && !isPackageInit(fn) {
			c.summary(fn)
		}
		if fn == outermost(fn) && !isPackageInit(fn) {
			c.sites = append(c.sites, c.sitesIn(fn)...)
		}
	}
	for _, fn := range c.funcs {
		c.checkLocalPools(fn)
		for instr := range instructions(fn) {
			if call, ok := instr.(ssa.CallInstruction); ok {
				c.checkBoxed(call)
				c.checkNew(call)
				c.checkWaits(call)
				c.checkZeroing(call)
			}
		}
	}
	c.checkUnfilledPools()
	c.checkStale()
	c.checkFields()
	c.checkSize()
	c.export()

	slices.SortStableFunc(c.findings, func(a, b analysis.Diagnostic) int { return cmp.Compare(a.Pos, b.Pos) })
	for _, d := range c.findings {
		pass.Report(d)
	}
}

// isLowLevel recognizes the packages that lie beneath sync.Pool, and hold nothing that a check needs.
func isLowLevel(path string) bool {
	return path == "runtime" || path == "syscall" || path == "unicode" || strings.HasPrefix(path, "internal/runtime/")
}

func imports(pkg *types.Package, path string, seen map[*types.Package]bool) bool {
	if seen[pkg] {
		return false
	}
	seen[pkg] = true
	return pkg.Path() == path || slices.ContainsFunc(pkg.Imports(), func(p *types.Package) bool { return imports(p, path, seen) })
}

// build makes the SSA form. The buildssa analyzer would leave out the literals in package variables.
func (c *checker) build() {
	prog := ssa.NewProgram(c.Fset, 0)
	prog.SetNoReturn(c.ResultOf[ctrlflow.Analyzer].(*ctrlflow.CFGs).NoReturn)
	for _, p := range c.Pkg.Imports() {
		prog.CreatePackage(p, nil, nil, true)
	}
	pkg := prog.CreatePackage(c.Pkg, c.Files, c.TypesInfo, false)
	pkg.Build()

	c.funcs = family(pkg.Func("init"))
	for _, file := range c.Files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				if fn := prog.FuncValue(c.TypesInfo.Defs[decl.Name].(*types.Func)); fn != nil {
					c.funcs = append(c.funcs, family(fn)...)
				}
			}
		}
	}
}

// findFuncVars finds the package variables that only ever hold one function.
func (c *checker) findFuncVars() {
	for _, fn := range c.funcs {
		for instr := range instructions(fn) {
			st, ok := instr.(*ssa.Store)
			if !ok {
				continue
			}
			if g, ok := st.Addr.(*ssa.Global); ok && g.Pkg == fn.Pkg {
				value, _ := st.Val.(*ssa.Function)
				if _, again := c.funcVars[g]; again {
					value = nil
				}
				c.funcVars[g] = value
			}
		}
	}
}

// export publishes the summaries that other packages can need.
func (c *checker) export() {
	publish := func(obj types.Object, fn *ssa.Function) {
		if obj == nil || !obj.Exported() || fn == nil {
			return
		}
		if s := *c.summary(fn); !s.empty() {
			// Only now is it known whether some other site of a pool resets its values.
			s.Gets = slices.Clone(s.Gets)
			for i, g := range s.Gets {
				s.Gets[i].Clean = g.Clean || slices.ContainsFunc(c.sites, func(other site) bool {
					return g.Pool.mayBe(other.pool) && (c.cleans(other) || c.configures(other, "Reset"))
				})
			}
			c.ExportObjectFact(obj, &s)
		}
	}
	for _, fn := range c.funcs {
		publish(fn.Object(), fn)
	}
	for g, fn := range c.funcVars {
		publish(g.Object(), fn)
	}
}
