package afterput

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A source reads the program's files, to say what the race detector cannot.
type source struct {
	read     func(name string) ([]byte, error)
	dir      string // positions are given from here
	goroot   string
	packages []listedPackage

	fset  *token.FileSet
	files map[string]*ast.File // nil for one that cannot be read
}

// standard reports whether f is in the standard library.
func (s *source) standard(f frame) bool {
	return strings.HasPrefix(filepath.Clean(f.file), filepath.Join(s.goroot, "src")+string(filepath.Separator))
}

var moduleVersion = regexp.MustCompile(`@[^/]*`)

// locate returns the path of a file whose name -trimpath may have shortened.
func (s *source) locate(file string) string {
	importPath := moduleVersion.ReplaceAllString(path.Dir(file), "")
	for _, p := range s.packages {
		if p.ImportPath == importPath {
			return filepath.Join(p.Dir, path.Base(file))
		}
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
		if name := shortName(f.function); inPool(f) {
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

// call finds the call of a method on f's line. It returns the receiver, and the
// function that the call is in.
func (s *source) call(f frame, method string) (receiver ast.Expr, in *ast.FuncDecl) {
	file := s.parse(f.file)
	if file == nil {
		return nil, nil
	}
	for _, decl := range file.Decls {
		for n := range ast.Preorder(decl) {
			call, ok := n.(*ast.CallExpr)
			if !ok || s.fset.Position(call.Pos()).Line > f.line || s.fset.Position(call.Lparen).Line < f.line {
				continue
			}
			if fun, ok := call.Fun.(*ast.SelectorExpr); ok && fun.Sel.Name == method {
				in, _ = decl.(*ast.FuncDecl)
				return fun.X, in
			}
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
