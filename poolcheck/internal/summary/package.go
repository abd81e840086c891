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
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/fields"
)

// A Package holds what is known of the package being analyzed.
type Package struct {
	*analysis.Pass
	*code.Package
	Fields *fields.Survey
	Sites  []Site // complete once Summarize has returned

	refine    func(*Summary, *ssa.Function)
	targets   map[types.Object][]*ssa.Function
	freeLists map[types.Object]bool

	// Answers that are worked out once.
	steps     map[*types.Var]access.Path
	traced    map[ssa.Value][]Origin
	edits     map[*ssa.Function][]Edit
	summaries map[*ssa.Function]*Summary
}

// New prepares the package of pass, whose analyzer must require
// [ctrlflow.Analyzer] and have the facts of [FactTypes].
func New(pass *analysis.Pass) *Package {
	c := &Package{
		Package:   code.Build(pass, pass.ResultOf[ctrlflow.Analyzer].(*ctrlflow.CFGs).NoReturn),
		Pass:      pass,
		targets:   map[types.Object][]*ssa.Function{},
		freeLists: map[types.Object]bool{},
		steps:     map[*types.Var]access.Path{},
		traced:    map[ssa.Value][]Origin{},
		edits:     map[*ssa.Function][]Edit{},
		summaries: map[*ssa.Function]*Summary{},
	}
	c.Fields = fields.Take(c.Package)
	c.exportFields()
	c.findTargets()
	c.findFreeLists()
	return c
}

// Summarize summarizes every function, lists the sites, and exports the facts. It calls refine to add to each
// summary what depends on the path taken, and passes over the literals that refine has entered from their callers.
func (c *Package) Summarize(refine func(*Summary, *ssa.Function), entered map[*ssa.Function]bool) {
	c.refine = refine
	for _, fn := range c.Funcs {
		if code.IsPackageInit(fn) {
			continue
		}
		if !entered[fn] && !code.IsLoopBody(fn) {
			c.Of(fn)
		}
		if fn == code.Outermost(fn) {
			c.Sites = append(c.Sites, c.sitesIn(fn)...)
		}
	}
	c.export()
}

// export publishes the summaries that other packages can need.
func (c *Package) export() {
	publish := func(obj types.Object, sum *Summary) {
		if s := *sum; !s.empty() {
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
		if obj := fn.Object(); obj != nil && obj.Exported() {
			publish(obj, c.Of(fn))
		}
	}
	for obj := range c.targets {
		if obj.Exported() {
			publish(obj, c.behind(obj))
		}
	}
}

// exportFields publishes the exported fields whose memory the package reuses.
func (c *Package) exportFields() {
	for f, use := range c.Fields.Uses {
		if f.Exported() && f.Pkg() == c.Pkg && use.Recycled() && c.kept(f) {
			c.ExportObjectFact(f, new(keptField))
		}
	}
}

// UseOf returns what the package does with field f, which may be nil.
func (c *Package) UseOf(f *types.Var) fields.Use {
	if f == nil {
		return 0
	}
	return c.Fields.Uses[f.Origin()]
}

// kept reports whether the memory that field f refers to stays with its struct.
func (c *Package) kept(f *types.Var) bool {
	use := c.UseOf(f)
	if f.Pkg() != c.Pkg && !use.Recycled() && !code.Is[*types.Pointer](f.Type()) { // only its own package sees enough
		return f.Exported() && c.ImportObjectFact(f.Origin(), new(keptField))
	}
	return use.Tenure(f.Type()) >= fields.Likely
}

// Step returns the step to field i of the struct that t is or points to.
func (c *Package) Step(t types.Type, i int) access.Path {
	t = code.Pointee(t)
	s, ok := t.Underlying().(*types.Struct)
	if !ok {
		return access.Element // of a type parameter
	}
	f := s.Field(i)
	step, ok := c.steps[f]
	if !ok {
		name := code.TypeName(t)
		step = access.Field(name[strings.LastIndexByte(name, '.')+1:], f.Name(), c.kept(f))
		c.steps[f] = step
	}
	return step
}
