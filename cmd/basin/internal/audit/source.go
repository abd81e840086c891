package audit

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"

	"github.com/basin/basin/cmd/basin/internal/audit/probe"
	"github.com/basin/basin/lab/userbench"
)

// A holder is the variable or field that holds a pool.
type holder struct {
	name  string // within its package, as in "buffers" or "Server.buffers"
	at    probe.Line
	field bool
	local bool // it is only a function's variable or result, so a better name may exist
}

// A source is what one package's files say of its pools.
type source struct {
	globals map[string]holder     // every package-level variable
	pools   []holder              // those that are plainly a sync.Pool
	made    map[probe.Line]holder // by the line at which the pool's New function begins
	used    map[probe.Line]holder // by the line of a Get or Put
}

// A reader works out a [source]. It type-checks the package alone, against a
// sketch of sync, and ignores the errors. That is enough to follow a name
// within the package, takes no build, and works for any toolchain's code.
type reader struct {
	fset   *token.FileSet
	info   *types.Info
	pkg    *types.Package
	owners map[token.Pos]string // the type or variable that declares each field
}

const syncSketch = `package sync
type Pool struct{ New func() any }
func (*Pool) Get() any
func (*Pool) Put(any)`

type syncImporter struct{ fset *token.FileSet }

func (i syncImporter) Import(path string) (*types.Package, error) {
	if path != "sync" {
		return nil, errors.ErrUnsupported
	}
	file, err := parser.ParseFile(i.fset, "", syncSketch, 0)
	if err != nil {
		return nil, err
	}
	return (&types.Config{IgnoreFuncBodies: true}).Check(path, i.fset, []*ast.File{file}, nil)
}

func readSource(p *userbench.Package, readFile func(string) ([]byte, error)) *source {
	r := &reader{fset: token.NewFileSet(), owners: make(map[token.Pos]string), info: &types.Info{
		Defs: make(map[*ast.Ident]types.Object),
		Uses: make(map[*ast.Ident]types.Object),
	}}
	var files []*ast.File
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		name = filepath.Join(p.Dir, name)
		if src, err := readFile(name); err == nil {
			file, _ := parser.ParseFile(r.fset, name, src, parser.SkipObjectResolution) // a part will do
			files = append(files, file)
		}
	}
	config := types.Config{Importer: syncImporter{r.fset}, Error: func(error) {}}
	r.pkg, _ = config.Check(p.ImportPath, r.fset, files, r.info)
	for _, file := range files {
		r.findOwners(file)
	}

	s := &source{globals: map[string]holder{}, made: map[probe.Line]holder{}, used: map[probe.Line]holder{}}
	for _, name := range r.pkg.Scope().Names() {
		if v, ok := r.pkg.Scope().Lookup(name).(*types.Var); ok {
			s.globals[name] = holder{name: name, at: r.line(v.Pos())}
			if v.Type().String() == "sync.Pool" {
				s.pools = append(s.pools, s.globals[name])
			}
		}
	}
	shared := make(map[probe.Line]bool) // functions that are New to more than one holder
	for _, file := range files {
		ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
			if fn, h := r.making(n, stack); fn.IsValid() {
				if old, seen := s.made[r.line(fn)]; seen && old != h {
					shared[r.line(fn)] = true
				}
				s.made[r.line(fn)] = h
			} else if sel, ok := n.(*ast.SelectorExpr); ok && (r.isPool(sel.Sel, "Get") || r.isPool(sel.Sel, "Put")) {
				s.used[r.line(sel.Sel.Pos())] = r.holder(sel.X, stack)
			}
			return true
		})
	}
	for line := range shared {
		delete(s.made, line)
	}
	return s
}

func (r *reader) line(pos token.Pos) probe.Line {
	p := r.fset.Position(pos)
	return probe.Line{File: p.Filename, Line: p.Line}
}

func (r *reader) findOwners(file *ast.File) {
	ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok {
			if v, ok := r.info.Defs[id].(*types.Var); ok && v.IsField() {
				r.owners[v.Pos()] = enclosing(stack)
			}
		}
		return true
	})
}

// enclosing names the innermost type, or else the declaration, around a node.
func enclosing(stack []ast.Node) (name string) {
	for _, n := range slices.Backward(stack) {
		switch n := n.(type) {
		case *ast.TypeSpec:
			return n.Name.Name
		case *ast.FuncDecl:
			return n.Name.Name
		case *ast.ValueSpec:
			name = n.Names[0].Name
		}
	}
	return name
}

// isPool reports whether e names that field or method of sync.Pool.
func (r *reader) isPool(e ast.Expr, member string) bool {
	id, ok := e.(*ast.Ident)
	if !ok || id.Name != member {
		return false
	}
	obj := r.info.Uses[id]
	return obj != nil && obj.Pkg() != nil && obj.Pkg().Path() == "sync"
}

// making returns, if n gives a pool its New, where that function begins and
// what holds the pool. A field is placed here, where its pool is made.
func (r *reader) making(n ast.Node, stack []ast.Node) (token.Pos, holder) {
	var fn ast.Expr
	var h holder
	switch n := n.(type) {
	case *ast.KeyValueExpr:
		if r.isPool(n.Key, "New") {
			fn, h = n.Value, r.holder(destination(stack), stack)
		}
	case *ast.AssignStmt:
		if sel, ok := n.Lhs[0].(*ast.SelectorExpr); ok && r.isPool(sel.Sel, "New") {
			fn, h = n.Rhs[0], r.holder(sel.X, stack)
		}
	}
	if h.field || h.local {
		h.at = r.line(n.Pos())
	}
	switch fn := fn.(type) {
	case *ast.FuncLit:
		return fn.Pos(), h
	case *ast.Ident:
		if f, ok := r.info.Uses[fn].(*types.Func); ok {
			return f.Pos(), h
		}
	}
	return token.NoPos, holder{}
}

// destination returns what the literal at the top of the stack is stored in,
// or nil if it is returned or passed on.
func destination(stack []ast.Node) ast.Expr {
	for i := len(stack) - 2; i > 0; i-- {
		value, _ := stack[i+1].(ast.Expr)
		switch n := stack[i].(type) {
		case *ast.UnaryExpr, *ast.ParenExpr, *ast.CompositeLit: // the last holds many pools
			continue
		case *ast.KeyValueExpr:
			switch stack[i-1].(*ast.CompositeLit).Type.(type) {
			case *ast.MapType, *ast.ArrayType:
				continue
			}
			return n.Key
		case *ast.ValueSpec:
			if j := slices.Index(n.Values, value); 0 <= j && j < len(n.Names) {
				return n.Names[j]
			}
		case *ast.AssignStmt:
			if j := slices.Index(n.Rhs, value); 0 <= j && j < len(n.Lhs) {
				return n.Lhs[j]
			}
		}
		break
	}
	return nil
}

// holder names the variable or field that an expression for a pool denotes.
func (r *reader) holder(e ast.Expr, stack []ast.Node) holder {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return r.holder(e.X, stack)
	case *ast.StarExpr:
		return r.holder(e.X, stack)
	case *ast.IndexExpr:
		return r.holder(e.X, stack)
	case *ast.SelectorExpr:
		return r.holder(e.Sel, stack)
	case *ast.Ident:
		v, ok := r.info.ObjectOf(e).(*types.Var)
		switch {
		case !ok:
		case v.IsField():
			return holder{name: r.owners[v.Pos()] + "." + v.Name(), at: r.line(v.Pos()), field: true}
		case v.Parent() == r.pkg.Scope():
			return holder{name: v.Name(), at: r.line(v.Pos())}
		default:
			return holder{name: enclosing(stack) + "." + v.Name(), at: r.line(v.Pos()), local: true}
		}
	}
	return holder{name: enclosing(stack), at: r.line(stack[len(stack)-1].Pos()), local: true}
}
