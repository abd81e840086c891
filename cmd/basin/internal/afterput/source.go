package afterput

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"iter"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// A source reads the program's files, to say what the race detector cannot.
type source struct {
	read     func(name string) ([]byte, error)
	dir      string // positions are given from here
	goroot   string
	packages map[string]*packages.Package // by import path

	fset  *token.FileSet
	files map[string]*ast.File // nil for one that cannot be read
}

// standard reports whether f is in the standard library.
func (s *source) standard(f frame) bool {
	p, _ := s.packageOf(f)
	return p != nil && p.Module == nil && !strings.Contains(p.PkgPath, ".") && p.PkgPath != "command-line-arguments" ||
		strings.HasPrefix(filepath.Clean(f.file), filepath.Join(s.goroot, "src")+string(filepath.Separator))
}

func (s *source) nonStandard(f frame) bool { return !s.standard(f) }

// own reports whether f is in the user's own code, and not a dependency's.
func (s *source) own(f frame) bool {
	p, _ := s.packageOf(f)
	return !s.standard(f) && (p == nil || p.Module == nil || p.Module.Main)
}

var typeArguments = regexp.MustCompile(`\[.*\]`)

// packageOf returns the package of f's function, or nil, and the function's name from the last element of its path on.
func (s *source) packageOf(f frame) (p *packages.Package, name string) {
	dir, name := path.Split(typeArguments.ReplaceAllString(f.function, ""))
	last, _, _ := strings.Cut(name, ".")
	return s.packages[dir+strings.ReplaceAll(last, "%2e", ".")], name
}

// name returns the name of f's function as the source would write it.
func (s *source) name(f frame) string {
	p, name := s.packageOf(f)
	if _, rest, _ := strings.Cut(name, "."); p != nil {
		return p.Name + "." + rest
	}
	return name
}

var moduleVersion = regexp.MustCompile(`@[^/]*`)

// locate returns the path of a file whose name -trimpath may have shortened.
func (s *source) locate(file string) string {
	if p := s.packages[moduleVersion.ReplaceAllString(path.Dir(file), "")]; p != nil {
		return filepath.Join(p.Dir, path.Base(file))
	}
	return file
}

func (s *source) position(file string, line int) string {
	if rel, err := filepath.Rel(s.dir, file); err == nil && filepath.IsLocal(rel) {
		file = rel
	}
	return fmt.Sprintf("%s:%d", file, line)
}

func (s *source) parse(name string) *ast.File {
	if s.files == nil {
		s.fset, s.files = token.NewFileSet(), make(map[string]*ast.File)
	}
	file, seen := s.files[name]
	if !seen {
		if src, err := s.read(name); err == nil {
			file, _ = parser.ParseFile(s.fset, name, src, parser.SkipObjectResolution)
		}
		s.files[name] = file
	}
	return file
}

// poolName names the pool of the Put with the given stack, as the source does.
// Where that is a wrapper's field, it goes on to name the wrapper.
func (s *source) poolName(stack []frame) string {
	method, kind := "Put", "a sync.Pool"
	for _, f := range stack { // the last of Basin's frames is what the program called
		if name := s.name(f); inPool(f) {
			method, kind = name[strings.LastIndex(name, ".")+1:], "the one behind "+name
			if name == "bufpool.Put" {
				return "bufpool.Default()"
			}
		}
	}
	if method != "Put" {
		return kind // the program did not name it
	}

	var name, declared string
	for _, f := range s.callers(stack) {
		receiver, in := s.call(f, method)
		if receiver == nil {
			break
		}
		_, rest, _ := strings.Cut(name, ".")
		name = strings.TrimSuffix(types.ExprString(receiver)+"."+rest, ".")
		declared = cmp.Or(s.declaration(f.file, in, receiver), declared)
		if in == nil || in.Recv == nil || len(in.Recv.List[0].Names) == 0 {
			break
		}
		if root, _, _ := strings.Cut(name, "."); root != in.Recv.List[0].Names[0].Name {
			break
		}
		method = in.Name.Name
	}
	if declared != "" {
		return name + ", declared at " + declared
	}
	return cmp.Or(name, kind)
}

// mistake returns what tells one mistake from another, given the program's frames of a Put: the
// line that chose to give the value back. Below that lie helpers, which put what they are handed.
func (s *source) mistake(stack []frame) string {
	for i, f := range stack {
		if i == len(stack)-1 || !s.standard(f) && !s.passesOn(f) {
			return s.position(f.file, f.line)
		}
	}
	return ""
}

// passesOn reports whether a call on f's line is given, or made on, a parameter of its function.
func (s *source) passesOn(f frame) bool {
	for call, in := range s.calls(f) {
		operands := call.Args
		if method, ok := call.Fun.(*ast.SelectorExpr); ok && len(operands) == 0 {
			operands = []ast.Expr{method.X}
		}
		if in != nil && slices.ContainsFunc(operands, func(e ast.Expr) bool {
			name, _, _ := strings.Cut(types.ExprString(e), ".")
			return len(declared[*ast.Field](in.Type, name)) > 0 || in.Recv != nil && len(declared[*ast.Field](in.Recv, name)) > 0
		}) {
			return true
		}
	}
	return false
}

// calls yields the calls on f's line, each with the function that it is in, or nil.
func (s *source) calls(f frame) iter.Seq2[*ast.CallExpr, *ast.FuncDecl] {
	return func(yield func(*ast.CallExpr, *ast.FuncDecl) bool) {
		file := s.parse(f.file)
		if file == nil {
			return
		}
		for _, decl := range file.Decls {
			in, _ := decl.(*ast.FuncDecl)
			for n := range ast.Preorder(decl) {
				call, ok := n.(*ast.CallExpr)
				if ok && s.fset.Position(call.Pos()).Line <= f.line && f.line <= s.fset.Position(call.Lparen).Line && !yield(call, in) {
					return
				}
			}
		}
	}
}

// call finds the call of a method on f's line. It returns the receiver, and the
// function that the call is in.
func (s *source) call(f frame, method string) (receiver ast.Expr, in *ast.FuncDecl) {
	for call, in := range s.calls(f) {
		if fun, ok := call.Fun.(*ast.SelectorExpr); ok && fun.Sel.Name == method {
			return fun.X, in
		}
	}
	return nil, nil
}

// declaration returns the position of the variable or field that e names in the
// given function and file, or "" if that is not plain to see.
func (s *source) declaration(file string, in *ast.FuncDecl, e ast.Expr) string {
	var found []*ast.Ident
	switch e := e.(type) {
	case *ast.IndexExpr:
		return s.declaration(file, in, e.X)
	case *ast.Ident:
		if in != nil {
			found = declared[*ast.ValueSpec](in, e.Name)
			found = append(found, declared[*ast.AssignStmt](in, e.Name)...)
			if len(found) == 0 && len(declared[*ast.Field](in, e.Name)) > 0 {
				return "" // a parameter says nothing of which pool it is
			}
		}
		if len(found) == 0 {
			found = inPackage[*ast.ValueSpec](s, file, e.Name)
		}
	case *ast.SelectorExpr:
		found = inPackage[*ast.Field](s, file, e.Sel.Name)
	}
	if len(found) != 1 {
		return ""
	}
	at := s.fset.Position(found[0].Pos())
	return s.position(at.Filename, at.Line)
}

// inPackage returns the declarations of name by an N, outside functions, in the
// package that a file belongs to.
func inPackage[N ast.Node](s *source, file, name string) (found []*ast.Ident) {
	entries, _ := os.ReadDir(filepath.Dir(file))
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".go" {
			continue
		}
		other := s.parse(filepath.Join(filepath.Dir(file), entry.Name()))
		if other == nil || other.Name.Name != s.parse(file).Name.Name {
			continue
		}
		for _, decl := range other.Decls {
			if _, ok := decl.(*ast.GenDecl); ok {
				found = append(found, declared[N](decl, name)...)
			}
		}
	}
	return found
}

// declared returns the declarations of name by an N within root.
func declared[N ast.Node](root ast.Node, name string) (found []*ast.Ident) {
	for n := range ast.Preorder(root) {
		if _, ok := n.(N); !ok {
			continue
		}
		switch n := n.(type) {
		case *ast.ValueSpec:
			found = append(found, n.Names...)
		case *ast.Field:
			found = append(found, n.Names...)
		case *ast.AssignStmt:
			for _, e := range n.Lhs {
				if id, ok := e.(*ast.Ident); ok && n.Tok == token.DEFINE {
					found = append(found, id)
				}
			}
		}
	}
	return slices.DeleteFunc(found, func(id *ast.Ident) bool { return id.Name != name })
}
