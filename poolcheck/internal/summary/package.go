// Package summary works out what each function of a package may do to pools and
// to the memory that it is given, whichever way control flows.
//
// It traces where values come from (origin.go), what a function changes
// (edits.go), where it gets and puts (sites.go), and what its results and
// fields share with its parameters (views.go, keeps.go). A [Summary] keeps all
// that for callers, in this package and, as a fact, in others.
// The terms are defined in poolcheck/internal/doc.go.
package summary

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
)

// A Package holds what is known of the package being analyzed.
type Package struct {
	*analysis.Pass
	Funcs []*ssa.Function // with literals, and the package's initializer
	Sites []Site          // complete once Summarize has returned

	refine    func(*Summary, *ssa.Function)
	funcVars  map[*ssa.Global]*ssa.Function
	fields    map[*types.Var]fieldUse
	addresses map[*types.Var][]*ssa.FieldAddr

	// Answers that are worked out once.
	steps     map[*types.Var]access.Step
	traced    map[ssa.Value][]Origin
	edits     map[*ssa.Function][]Edit
	summaries map[*ssa.Function]*Summary
}

// New prepares the package of pass, whose analyzer must require
// [ctrlflow.Analyzer] and have the facts of [FactTypes].
func New(pass *analysis.Pass) *Package {
	c := &Package{
		Pass:      pass,
		funcVars:  map[*ssa.Global]*ssa.Function{},
		fields:    map[*types.Var]fieldUse{},
		addresses: map[*types.Var][]*ssa.FieldAddr{},
		steps:     map[*types.Var]access.Step{},
		traced:    map[ssa.Value][]Origin{},
		edits:     map[*ssa.Function][]Edit{},
		summaries: map[*ssa.Function]*Summary{},
	}
	c.build()
	c.surveyFields()
	c.findFuncVars()
	return c
}

// A Refiner adds to summaries what depends on the path taken.
type Refiner interface {
	// Refine completes s, the summary of fn. It may ask for the summaries of other functions.
	Refine(s *Summary, fn *ssa.Function)
	// Covered reports whether the literal fn was dealt with as part of the function that calls it.
	Covered(fn *ssa.Function) bool
}

// Summarize summarizes every function, lists the sites, and exports the facts.
func (c *Package) Summarize(r Refiner) {
	c.refine = r.Refine
	for _, fn := range c.Funcs {
		if code.IsPackageInit(fn) {
			continue
		}
		if !r.Covered(fn) && !code.IsLoopBody(fn) {
			c.Of(fn)
		}
		if fn == code.Outermost(fn) {
			c.Sites = append(c.Sites, c.sitesIn(fn)...)
		}
	}
	c.export()
}

// build makes the SSA form. The buildssa analyzer would leave out the literals in package variables.
func (c *Package) build() {
	prog := ssa.NewProgram(c.Fset, 0)
	prog.SetNoReturn(c.ResultOf[ctrlflow.Analyzer].(*ctrlflow.CFGs).NoReturn)
	for _, p := range c.Pkg.Imports() {
		prog.CreatePackage(p, nil, nil, true)
	}
	pkg := prog.CreatePackage(c.Pkg, c.Files, c.TypesInfo, false)
	pkg.Build()

	c.Funcs = code.Family(pkg.Func("init"))
	for _, file := range c.Files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				if fn := prog.FuncValue(c.TypesInfo.Defs[decl.Name].(*types.Func)); fn != nil {
					c.Funcs = append(c.Funcs, code.Family(fn)...)
				}
			}
		}
	}
}

// findFuncVars finds the package variables that only ever hold one function.
func (c *Package) findFuncVars() {
	for _, fn := range c.Funcs {
		for instr := range code.Instructions(fn) {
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
func (c *Package) export() {
	publish := func(obj types.Object, fn *ssa.Function) {
		if obj == nil || !obj.Exported() || fn == nil {
			return
		}
		if s := *c.Of(fn); !s.empty() {
			// Only now is it known whether some other site of a pool resets its values.
			s.Gets = slices.Clone(s.Gets)
			for i, g := range s.Gets {
				s.Gets[i].Clean = g.Clean || slices.ContainsFunc(c.Sites, func(other Site) bool {
					return g.Pool.MayBe(other.Pool) && (c.Cleans(other) || c.Configures(other, "Reset"))
				})
			}
			c.ExportObjectFact(obj, &s)
		}
	}
	for _, fn := range c.Funcs {
		publish(fn.Object(), fn)
	}
	for g, fn := range c.funcVars {
		publish(g.Object(), fn)
	}
}
