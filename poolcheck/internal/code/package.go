package code

import (
	"cmp"
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"
)

// A Package is the SSA form of one package.
type Package struct {
	Funcs []*ssa.Function                         // with literals, and the package's initializer
	Calls map[*ssa.Function][]ssa.CallInstruction // of each of Funcs, by name
}

// Build makes the SSA form. The buildssa analyzer would leave out the literals
// in package variables. If noReturn is nil, every function is taken to return.
func Build(pass *analysis.Pass, noReturn func(*types.Func) bool) *Package {
	prog := ssa.NewProgram(pass.Fset, 0)
	prog.SetNoReturn(noReturn)
	for _, p := range pass.Pkg.Imports() {
		prog.CreatePackage(p, nil, nil, true)
	}
	pkg := prog.CreatePackage(pass.Pkg, pass.Files, pass.TypesInfo, false)
	pkg.Build()

	p := &Package{Family(pkg.Func("init")), map[*ssa.Function][]ssa.CallInstruction{}}
	for _, file := range pass.Files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				if fn := prog.FuncValue(pass.TypesInfo.Defs[decl.Name].(*types.Func)); fn != nil {
					p.Funcs = append(p.Funcs, Family(fn)...)
				}
			}
		}
	}
	for _, call := range Instructions[ssa.CallInstruction](p.Funcs...) {
		if callee := Callee(call.Common()); callee != nil {
			p.Calls[callee] = append(p.Calls[callee], call)
		}
	}
	return p
}

// Callee returns the function that call certainly calls, if its code is in the package, or nil.
func Callee(call *ssa.CallCommon) *ssa.Function {
	if fn := call.StaticCallee(); fn != nil {
		if fn = cmp.Or(fn.Origin(), fn); len(fn.Blocks) > 0 {
			return fn
		}
	}
	return nil
}

// IsExported reports whether other packages may call fn.
func IsExported(fn *ssa.Function) bool {
	obj := fn.Object()
	return obj != nil && obj.Exported() && obj.Pkg().Name() != "main"
}

// NewInfo returns a [types.Info] that asks for all that [Build] needs.
func NewInfo() *types.Info {
	return &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Instances: map[*ast.Ident]types.Instance{},
		Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Implicits: map[ast.Node]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
		Scopes: map[ast.Node]*types.Scope{}, FileVersions: map[*ast.File]string{},
	}
}

// An Importer is a function that serves as a [types.Importer].
type Importer func(path string) (*types.Package, error)

// Import calls f.
func (f Importer) Import(path string) (*types.Package, error) { return f(path) }
