package code

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"
)

// The types that the analyzer knows, as [TypeName] spells them. Basin starts the names of its own.
const (
	Basin    = "github.com/basin/basin/"
	SyncPool = "sync.Pool"
	ObjPool  = Basin + "objpool.Pool"
	BufPool  = Basin + "bufpool.Pool"
	Buffer   = Basin + "bufpool.Buffer"
	Lease    = Basin + "connpool.Lease"
)

// FuncName returns a name such as "sync.Pool.Get", without type arguments.
func FuncName(fn *types.Func) string {
	if recv := fn.Signature().Recv(); recv != nil {
		return TypeName(recv.Type()) + "." + fn.Name()
	}
	return fn.Pkg().Path() + "." + fn.Name()
}

// Declared returns the function or method that call names, or nil.
func Declared(call *ssa.CallCommon) *types.Func {
	if call.IsInvoke() {
		return call.Method
	}
	if fn, ok := call.Value.(*ssa.Function); ok {
		if obj, ok := fn.Object().(*types.Func); ok {
			return obj.Origin()
		}
	}
	return nil
}

// CalleeName returns the [FuncName] of what call names, the name of a builtin, or "".
func CalleeName(call *ssa.CallCommon) string {
	if b, ok := call.Value.(*ssa.Builtin); ok {
		return b.Name()
	}
	if fn := Declared(call); fn != nil {
		return FuncName(fn)
	}
	return ""
}

// CallTo returns the call of which v is a result, if its [CalleeName] is one of names, or nil.
func CallTo(v ssa.Value, names ...string) *ssa.CallCommon {
	if call, _ := ResultOf(v); call != nil && slices.Contains(names, CalleeName(&call.Call)) {
		return &call.Call
	}
	return nil
}

// ShortName returns the last part of [CalleeName].
func ShortName(call *ssa.CallCommon) string {
	if fn := Declared(call); fn != nil {
		return fn.Name()
	}
	return CalleeName(call)
}

// Arguments returns the arguments of call, the receiver first.
func Arguments(call *ssa.CallCommon) []ssa.Value {
	if call.IsInvoke() {
		return append([]ssa.Value{call.Value}, call.Args...)
	}
	return call.Args
}

// IsUnsafeView reports whether the builtin called name is one of package
// unsafe's, whose result shares memory with their first argument.
func IsUnsafeView(name string) bool {
	return name == "String" || name == "StringData" || name == "Slice" || name == "SliceData"
}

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
