package advise

import (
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

// maxSourceSize is the size of the largest file of source that is read.
const maxSourceSize = 8 << 20

// A source reads the user's code, which says what a profile cannot: whether a
// line makes a struct or a string, and where a value was made.
type source struct {
	root   string // of the module in the current directory, or ""
	lines  *token.FileSet
	files  map[string]*ast.File // nil if it could not be read
	bodies map[*function]body
	made   map[use]origin
}

// A body is a function's declaration. It is zero if that was not found.
type body struct {
	file *ast.File
	decl ast.Decl
}

// A use is a line's use of a value, which one of a package's functions made.
type use struct {
	frame
	pkg string
}

// An origin is the line that a value came from, or 0.
type origin struct {
	line   int64
	pooled bool
}

func newSource() *source {
	dir, _ := os.Getwd() // without one, only whole paths are found
	return &source{
		root: moduleRoot(dir), lines: token.NewFileSet(),
		files: map[string]*ast.File{}, bodies: map[*function]body{}, made: map[use]origin{},
	}
}

// moduleRoot returns the nearest directory at or above dir that has a go.mod, or "".
func moduleRoot(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return ""
}

func (s *source) line(pos token.Pos) int64 { return int64(s.lines.Position(pos).Line) }

func (s *source) spans(n ast.Node, line int64) bool {
	return s.line(n.Pos()) <= line && line <= s.line(n.End())
}

func (s *source) parse(name string) *ast.File {
	file, ok := s.files[name]
	if !ok {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && info.Size() <= maxSourceSize && filepath.Ext(name) == ".go" {
			file, _ = parser.ParseFile(s.lines, name, nil, parser.SkipObjectResolution) // a part of it will do
		}
		s.files[name] = file
	}
	return file
}

// find returns the declaration that holds a frame. The program may have been built
// elsewhere, so it also looks for each ending of the path in the current module.
// A file counts only if it has the function where the profile says.
func (s *source) find(f frame) body {
	b, ok := s.bodies[f.function]
	if ok {
		return b
	}
	names := []string{f.file}
	for rest, more := f.file, s.root != ""; more; _, rest, more = strings.Cut(rest, "/") {
		names = append(names, filepath.Join(s.root, rest))
	}
	isClosure := closure.MatchString(f.name)
	for _, name := range names {
		file := s.parse(name)
		if file == nil {
			continue
		}
		if i := slices.IndexFunc(file.Decls, func(d ast.Decl) bool {
			fn, ok := d.(*ast.FuncDecl)
			if !ok || !s.spans(d, f.line) {
				return isClosure && s.spans(d, f.line)
			}
			return strings.Contains(f.name, "."+fn.Name.Name) && (isClosure || f.start == 0 || f.start == s.line(fn.Pos()))
		}); i >= 0 {
			b = body{file, file.Decls[i]}
			break
		}
	}
	s.bodies[f.function] = b
	return b
}

// constructs returns what a line makes that a pool could hold, each with the name
// of its type if the line has that. The keys are those of cost.shapes.
func (s *source) constructs(f frame) (made map[role]string, found bool) {
	b := s.find(f)
	if b.decl == nil {
		return nil, false
	}
	made = map[role]string{}
	note := func(shape role, typ ast.Expr) {
		name := made[shape]
		if name == "" && typ != nil {
			name = printable(types.ExprString(typ))
		}
		made[shape] = name
	}
	mayBeOther := false // than a map that grows: a string, or a slice in the map
	ast.Inspect(b.decl, func(n ast.Node) bool {
		if n == nil || !s.spans(n, f.line) {
			return false
		}
		if s.line(n.Pos()) != f.line {
			return true
		}
		switch n := n.(type) {
		case *ast.CallExpr:
			switch name := types.ExprString(n.Fun); {
			case len(n.Args) == 0:
			case name == "string" || name == "[]byte":
				mayBeOther = true
			case name == "new":
				note(0, n.Args[0])
			case name == "append":
				if _, oneOfMany := n.Args[0].(*ast.IndexExpr); oneOfMany {
					mayBeOther = true
				} else {
					note(growingSlice, nil)
				}
			case name == "make":
				if slice, ok := n.Args[0].(*ast.ArrayType); ok && len(n.Args) == 3 && types.ExprString(n.Args[1]) == "0" {
					note(growingSlice, slice.Elt)
				} else if ok {
					note(makingSlice, slice.Elt)
				} else if _, ok := n.Args[0].(*ast.MapType); ok {
					note(growingMap, n.Args[0])
				}
				return false
			}
		case *ast.CompositeLit:
			if isObject(n.Type) {
				note(0, n.Type)
			}
		case *ast.ValueSpec: // a variable that escapes
			if isObject(n.Type) && n.Values == nil {
				note(0, n.Type)
			}
		case *ast.IncDecStmt:
			if _, ok := n.X.(*ast.IndexExpr); ok {
				note(growingMap, nil)
			}
		case *ast.AssignStmt:
			if _, ok := n.Lhs[0].(*ast.IndexExpr); ok {
				note(growingMap, nil)
			}
			mayBeOther = mayBeOther || n.Tok == token.ADD_ASSIGN
		case *ast.BinaryExpr:
			mayBeOther = mayBeOther || n.Op == token.ADD
		}
		return true
	})
	if mayBeOther {
		delete(made, growingMap)
	}
	return made, true
}

// isObject reports whether typ may be a struct or an array.
func isObject(typ ast.Expr) bool {
	switch typ := typ.(type) {
	case *ast.ArrayType:
		return typ.Len != nil
	case *ast.Ident, *ast.SelectorExpr, *ast.IndexExpr, *ast.IndexListExpr:
		return true
	}
	return false
}

// maker returns the last line of f's function, up to its own, that has one of a
// package's names, or 0. If the name is in a type assertion, the value is pooled.
func (s *source) maker(f frame, pkg string, names []string) (line int64, pooled bool) {
	o, ok := s.made[use{f, pkg}]
	if ok {
		return o.line, o.pooled
	}
	b := s.find(f)
	if b.decl == nil {
		return 0, false
	}
	local := ""
	for _, spec := range b.file.Imports {
		if spec.Path.Value == `"`+pkg+`"` && spec.Name != nil {
			local = spec.Name.Name
		} else if spec.Path.Value == `"`+pkg+`"` {
			local = path.Base(pkg)
		}
	}
	named := func(e ast.Expr) bool {
		name, ok := strings.CutPrefix(strings.TrimPrefix(types.ExprString(e), "*"), local+".")
		return ok && slices.Contains(names, name)
	}
	ast.Inspect(b.decl, func(n ast.Node) bool {
		if n == nil || s.line(n.Pos()) > f.line {
			return false
		}
		switch n := n.(type) {
		case *ast.TypeAssertExpr:
			if n.Type != nil && named(n.Type) && strings.HasSuffix(types.ExprString(n.X), ".Get()") {
				o = origin{s.line(n.Pos()), true}
			}
		case *ast.SelectorExpr:
			if named(n) {
				o = origin{line: s.line(n.Pos())}
			}
		case *ast.StarExpr, *ast.FuncType: // which make nothing
			return false
		}
		return true
	})
	s.made[use{f, pkg}] = o
	return o.line, o.pooled
}

// requirement matches Basin itself, and a direct requirement of it.
var requirement = regexp.MustCompile(`(?m)^\s*(module|require)?\s*` + regexp.QuoteMeta(basinModule) + `(\s+v\S+)?\s*$`)

// requiresBasin reports whether the module that f is in does, if that is found.
func (s *source) requiresBasin(f frame) (requires, found bool) {
	b := s.find(f)
	if b.decl == nil {
		return false, false
	}
	name, _ := filepath.Abs(s.lines.File(b.decl.Pos()).Name())
	root := moduleRoot(filepath.Dir(name))
	text, err := os.ReadFile(filepath.Join(root, "go.mod"))
	return requirement.Match(text), root != "" && err == nil
}
