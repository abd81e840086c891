package fields

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// A scope is one declaration that is being read, in source order.
type scope struct {
	*pkg
	vars     map[string]variable
	measured map[string]bool // the fields whose len is taken
	compared []*ast.SelectorExpr
}

// A variable is what has last been assigned to a name.
type variable struct {
	typ    ast.Expr // nil if unknown
	origin origin
}

// An origin is where an expression's memory is from: [fresh], [elsewhere], or
// the text of the selector that it is derived from.
type origin string

const (
	elsewhere origin = ""
	fresh     origin = "new"
)

func newScope(p *pkg) *scope {
	return &scope{pkg: p, vars: make(map[string]variable), measured: make(map[string]bool)}
}

func (s *scope) read(decl ast.Decl) {
	assigned := make(map[*ast.CompositeLit]bool)
	ast.PreorderStack(decl, nil, func(n ast.Node, stack []ast.Node) bool {
		switch n := n.(type) {
		case *ast.Field: // a receiver, parameter or result
			for _, name := range n.Names {
				s.vars[name.Name] = variable{typ: n.Type}
			}
		case *ast.StructType:
			return false
		case *ast.ValueSpec:
			s.declareVars(n)
		case *ast.RangeStmt:
			for _, v := range []ast.Expr{n.Key, n.Value} {
				if name, ok := v.(*ast.Ident); ok {
					delete(s.vars, name.Name)
				}
			}
		case *ast.AssignStmt:
			for i, to := range n.Lhs {
				from := n.Rhs[min(i, len(n.Rhs)-1)]
				if star, ok := to.(*ast.StarExpr); ok {
					lit, _ := from.(*ast.CompositeLit)
					assigned[lit] = true
					s.overwrite(star.X, lit)
				} else {
					s.assign(to, from, stack)
				}
			}
		case *ast.CompositeLit:
			if !assigned[n] {
				s.construct(n)
			}
		default:
			s.observe(n)
		}
		return true
	})
	// Code that weighs capacity against length may be filling an arena.
	for _, f := range s.compared {
		if !s.measured[f.Sel.Name] {
			s.noteField(f, recycled)
		}
	}
}

func (s *scope) declareVars(spec *ast.ValueSpec) {
	for i, name := range spec.Names {
		s.vars[name.Name] = variable{spec.Type, fresh}
		if len(spec.Values) > 0 {
			s.assign(name, spec.Values[min(i, len(spec.Values)-1)], nil)
		}
	}
}

// observe notes what an expression shows about a field.
func (s *scope) observe(n ast.Node) {
	switch n := n.(type) {
	case *ast.SliceExpr:
		// With a third index of 0, the point is not to reuse the array.
		if isZero(n.High) && !isZero(n.Max) {
			s.noteField(n.X, recycled)
		}
	case *ast.BinaryExpr:
		if f := argument(n.X, "cap"); f != nil && (n.Op == token.LSS || n.Op == token.GEQ) {
			s.compared = append(s.compared, f)
		}
	case *ast.UnaryExpr:
		if n.Op == token.AND {
			s.noteField(n.X, changed)
		}
	case *ast.CallExpr:
		if f := argument(n, "len"); f != nil {
			s.measured[f.Sel.Name] = true
		}
		if len(n.Args) > 0 && strings.HasPrefix(callee(n), "atomic.") {
			if addr, ok := n.Args[0].(*ast.UnaryExpr); ok {
				s.noteField(addr.X, shared)
			}
		}
	}
}

func (s *scope) noteField(e ast.Expr, u use) {
	if f, ok := e.(*ast.SelectorExpr); ok {
		s.note(s.typeOf(f.X), f.Sel.Name, u)
	}
}

// assign notes "to = from", which lies within the nodes of stack.
func (s *scope) assign(to, from ast.Expr, stack []ast.Node) {
	o := s.origin(from)
	switch to := to.(type) {
	case *ast.Ident:
		s.vars[to.Name] = variable{s.typeOf(from), o}
	case *ast.SelectorExpr:
		text, cond := types.ExprString(to), condition(stack)
		u := foreign
		switch {
		case o == origin(text):
			u = changed
		case o != fresh:
		case allocates(from) && (s.origin(to.X) == fresh || cond == text+" == nil"):
			u = made
		case strings.Contains(cond, text) || s.origin(to.X) == fresh:
			u = changed // such as when it is too small, or too large
		}
		s.noteField(to, u)
	}
}

// construct notes the making of a struct.
func (s *scope) construct(lit *ast.CompositeLit) {
	s.eachElement(lit, func(name string, value ast.Expr) {
		switch o := s.origin(value); {
		case o != fresh:
			s.note(lit.Type, name, foreign)
		case allocates(value):
			s.note(lit.Type, name, made)
		default:
			s.note(lit.Type, name, changed)
		}
	})
}

// overwrite notes "*p = lit", where lit is nil for any other value. Only the
// fields that are carried over keep their memory.
func (s *scope) overwrite(p ast.Expr, lit *ast.CompositeLit) {
	t := s.typeOf(p)
	var kept []string
	if lit != nil {
		t = lit.Type
		s.eachElement(lit, func(name string, value ast.Expr) {
			if s.origin(value) == origin(types.ExprString(p)+"."+name) {
				kept = append(kept, name)
			} else {
				s.note(t, name, foreign)
			}
		})
	}
	for _, f := range s.structs[s.key(t)] {
		if !slices.Contains(kept, f.name) {
			f.use |= foreign
		}
	}
}

func (s *scope) eachElement(lit *ast.CompositeLit, do func(name string, value ast.Expr)) {
	declared := s.structs[s.key(lit.Type)]
	for i, e := range lit.Elts {
		if pair, ok := e.(*ast.KeyValueExpr); ok {
			if name, ok := pair.Key.(*ast.Ident); ok {
				do(name.Name, pair.Value)
			}
		} else if i < len(declared) {
			do(declared[i].name, e)
		}
	}
}

// origin says where the memory that e refers to is from.
func (s *scope) origin(e ast.Expr) origin {
	if allocates(e) {
		return fresh
	}
	switch e := e.(type) {
	case *ast.Ident:
		if e.Name == "nil" {
			return fresh
		}
		return s.vars[e.Name].origin
	case *ast.SelectorExpr:
		return origin(types.ExprString(e))
	case *ast.SliceExpr:
		return s.origin(e.X)
	case *ast.CallExpr:
		// A function that is first handed a slice is taken to extend it.
		if len(e.Args) > 0 {
			if o := s.origin(e.Args[0]); o != fresh || callee(e) == "append" {
				return o
			}
		}
	}
	return elsewhere
}

// typeOf returns the type of e or of *e, or nil if that is not plain to see.
func (s *scope) typeOf(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.Ident:
		return s.vars[e.Name].typ
	case *ast.CompositeLit:
		return e.Type
	case *ast.TypeAssertExpr:
		return e.Type
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return s.typeOf(e.X)
		}
	case *ast.SelectorExpr:
		if f := s.field(s.key(s.typeOf(e.X)), e.Sel.Name); f != nil {
			return f.typ
		}
	case *ast.CallExpr:
		if callee(e) == "new" && len(e.Args) == 1 {
			return e.Args[0]
		}
		return s.results[callee(e)]
	}
	return nil
}

// allocates reports whether e itself makes new memory.
func allocates(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.CompositeLit:
		return true
	case *ast.UnaryExpr:
		return e.Op == token.AND && allocates(e.X)
	case *ast.CallExpr:
		switch callee(e) {
		case "make", "new":
			return true
		case "bytes.NewBuffer", "bufio.NewReader", "bufio.NewReaderSize", "bufio.NewWriter", "bufio.NewWriterSize":
			return len(e.Args) > 0 && (allocates(e.Args[0]) || types.ExprString(e.Args[0]) == "nil")
		}
	}
	return false
}

// condition returns the text of the innermost if that the stack is within.
func condition(stack []ast.Node) string {
	for _, n := range slices.Backward(stack) {
		if n, ok := n.(*ast.IfStmt); ok {
			return types.ExprString(n.Cond)
		}
	}
	return ""
}

// callee returns "f" or "pkg.F" for a call by such a name.
func callee(call *ast.CallExpr) string {
	from, name := typeName(call.Fun)
	if _, qualified := call.Fun.(*ast.SelectorExpr); qualified {
		return from + "." + name
	}
	return name
}

// argument returns x.f if e is builtin(x.f).
func argument(e ast.Expr, builtin string) *ast.SelectorExpr {
	if call, ok := e.(*ast.CallExpr); ok && len(call.Args) == 1 && callee(call) == builtin {
		f, _ := call.Args[0].(*ast.SelectorExpr)
		return f
	}
	return nil
}

func isZero(e ast.Expr) bool {
	lit, ok := e.(*ast.BasicLit)
	return ok && lit.Value == "0"
}
