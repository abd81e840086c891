// Package fields reads Go source to learn which fields of a struct refer to
// memory that the struct's next user will reuse.
//
// A running program cannot tell: an encoder's buffer and a reader's input are
// both a []byte. But the source cuts the first back with buf[:0], and assigns
// the second from a parameter. So a field is owned if it is recycled, or is
// made with its struct and never assigned again, unless anything gives it
// memory from elsewhere or always gives it new memory.
//
// Only syntax is read, which is quick and needs no build. Where the type in a
// selector is not plain to see, doubt falls on every field of that name.
package fields

import (
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"github.com/basin/basin/cmd/basin/internal/afterput/owned"
)

// A use is a set of things that code does with a field.
type use uint8

const (
	made     use = 1 << iota // given new memory when its struct is made, or when it is nil
	recycled                 // cut back, cleared, or asked whether it is large enough
	changed                  // assigned from itself, or sometimes given new memory
	foreign                  // given memory from elsewhere, or new memory every time
	shared                   // touched atomically, or marked with the directive

	doubts = changed | foreign | shared
)

const directive = "//basin:ignore"

type field struct {
	name string
	typ  ast.Expr
	use  use
}

// A Reader gathers facts from packages. The zero value is ready to use.
type Reader struct {
	structs  map[string][]*field // by import path and name
	shared   []string            // types that have the directive, or run themselves
	exported map[string]use      // doubts about exported fields of unknown types
}

// A pkg is a package that is being read.
type pkg struct {
	*Reader
	path    string
	byName  map[string][]*field
	results map[string]ast.Expr // the first result of each function
}

// Read reads the files of one package. It passes over what does not parse.
func (r *Reader) Read(path string, sources map[string][]byte) {
	if r.structs == nil {
		r.structs, r.exported = make(map[string][]*field), make(map[string]use)
	}
	p := &pkg{r, path, make(map[string][]*field), make(map[string]ast.Expr)}
	var files []*ast.File
	for name, src := range sources {
		if file, err := parser.ParseFile(token.NewFileSet(), name, src, parser.SkipObjectResolution|parser.ParseComments); err == nil {
			files = append(files, file)
			ast.Inspect(file, p.declare)
		}
	}
	for _, file := range files {
		for _, decl := range file.Decls {
			newScope(p).read(decl)
			if f, ok := decl.(*ast.FuncDecl); ok && f.Recv.NumFields() == 1 && p.runsItself(f) {
				p.shared = append(p.shared, p.key(f.Recv.List[0].Type))
			}
		}
	}
}

// runsItself reports whether a method starts a goroutine on its receiver, which
// has the means to wait for it. Such a value, as a streaming decompressor, may
// be put back while that runs, and leave the wait to its next Reset.
func (p *pkg) runsItself(method *ast.FuncDecl) bool {
	receiver := method.Recv.List[0]
	canWait := slices.ContainsFunc(p.structs[p.key(receiver.Type)], func(f *field) bool {
		_, isChan := f.typ.(*ast.ChanType)
		_, name := typeName(f.typ)
		return isChan || name == "WaitGroup"
	})
	if !canWait || len(receiver.Names) == 0 {
		return false
	}
	for n := range ast.Preorder(method) {
		call, _ := n.(*ast.CallExpr)
		_, starts := n.(*ast.GoStmt)
		if !starts && (call == nil || !strings.HasSuffix(callee(call), ".Go")) {
			continue
		}
		for n := range ast.Preorder(n) {
			if id, ok := n.(*ast.Ident); ok && id.Name == receiver.Names[0].Name {
				return true
			}
		}
	}
	return false
}

// declare records the structs and functions that n declares.
func (p *pkg) declare(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.FuncDecl:
		if n.Recv == nil && n.Type.Results.NumFields() > 0 {
			p.results[n.Name.Name] = n.Type.Results.List[0].Type
		}
	case *ast.ValueSpec:
		p.declarePool(n.Names[0], n)
	case *ast.AssignStmt:
		if name, ok := n.Lhs[0].(*ast.Ident); ok && n.Tok == token.DEFINE {
			p.declarePool(name, n.Rhs[0])
		}
	case *ast.GenDecl:
		for _, spec := range n.Specs {
			t, ok := spec.(*ast.TypeSpec)
			if !ok {
				continue
			}
			key := p.path + "." + t.Name.Name
			if ignored(n.Doc, t.Doc, t.Comment) {
				p.shared = append(p.shared, key)
			}
			if s, ok := t.Type.(*ast.StructType); ok {
				p.declareFields(key, s)
			}
		}
	}
	return true
}

// declarePool records that the Get of a generic pool returns its type argument.
func (p *pkg) declarePool(name *ast.Ident, decl ast.Node) {
	for n := range ast.Preorder(decl) {
		switch n := n.(type) {
		case *ast.FuncLit:
			return
		case *ast.IndexExpr:
			get := name.Name + ".Get"
			if earlier, ok := p.results[get]; ok && p.key(earlier) != p.key(n.Index) {
				p.results[get] = nil // two pools have one name
			} else {
				p.results[get] = n.Index
			}
			return
		}
	}
}

func (p *pkg) declareFields(key string, s *ast.StructType) {
	for _, decl := range s.Fields.List {
		names := decl.Names
		if names == nil {
			_, name := typeName(decl.Type)
			names = []*ast.Ident{{Name: name}}
		}
		for _, name := range names {
			f := p.field(key, name.Name) // types in two functions may have one name
			if f == nil {
				f = &field{name: name.Name, typ: decl.Type}
				p.structs[key] = append(p.structs[key], f)
				p.byName[f.name] = append(p.byName[f.name], f)
			}
			if ignored(decl.Doc, decl.Comment) {
				f.use |= shared
			}
		}
	}
}

func ignored(groups ...*ast.CommentGroup) bool {
	return slices.ContainsFunc(groups, func(g *ast.CommentGroup) bool {
		return g != nil && slices.ContainsFunc(g.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, directive) })
	})
}

// typeName returns the name of the type t or *t, and of the package that it is
// imported from. Both are empty for a type with no name.
func typeName(t ast.Expr) (from, name string) {
	switch t := t.(type) {
	case *ast.Ident:
		return "", t.Name
	case *ast.SelectorExpr:
		_, from = typeName(t.X)
		return from, t.Sel.Name
	case *ast.StarExpr:
		return typeName(t.X)
	case *ast.IndexExpr:
		return typeName(t.X)
	case *ast.IndexListExpr:
		return typeName(t.X)
	}
	return "", ""
}

// key returns the key in structs of the type t or *t, if it is this package's.
func (p *pkg) key(t ast.Expr) string {
	if from, name := typeName(t); from == "" {
		return p.path + "." + name
	}
	return ""
}

func (p *pkg) field(key, name string) *field {
	for _, f := range p.structs[key] {
		if f.name == name {
			return f
		}
	}
	return nil
}

// note records a use of the named field of type t, which may be nil.
func (p *pkg) note(t ast.Expr, name string, u use) {
	if f := p.field(p.key(t), name); f != nil {
		f.use |= u
		return
	}
	if len(p.byName[name]) > 1 {
		u &= doubts
	}
	for _, f := range p.byName[name] {
		f.use |= u
	}
	if token.IsExported(name) {
		p.exported[name] |= u & doubts
	}
}

// Facts returns what has been learnt, as [owned.Finder.Learn] takes it.
func (r *Reader) Facts() string {
	var lines []string
	for _, key := range r.shared {
		lines = append(lines, key+" "+owned.Shared+"\n")
	}
	for key, fields := range r.structs {
		for _, f := range fields {
			if fact := conclude(f.use|r.exported[f.name], f.typ); fact != "" {
				lines = append(lines, key+"."+f.name+" "+fact+"\n")
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "")
}

func conclude(u use, t ast.Expr) string {
	switch {
	case u&shared != 0:
		return owned.Shared
	case u&foreign == 0 && (u&recycled != 0 || u == made):
		return owned.Owned
	case u&foreign == 0:
		return ""
	}
	// A struct's own fields count unless this is said. No other type needs it.
	switch t.(type) {
	case *ast.ArrayType, *ast.StarExpr, *ast.MapType, *ast.FuncType, *ast.ChanType:
		return ""
	}
	return owned.Foreign
}
