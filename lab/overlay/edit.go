package overlay

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// An Edit changes one declaration of the standard library. New stands on one
// line, so that every line keeps its number.
type Edit struct {
	File string // relative to GOROOT/src, with slashes
	Decl string // a struct, a function, or a method such as "Pool.Get"

	// New replaces the first Old in the declaration. If Old is empty, New is a
	// function's first statement, or a struct's last field.
	Old, New string
}

// renamePool frees the names Get and Put, and adds fields to Pool.
func renamePool(fields string) []Edit {
	return []Edit{
		{File: "sync/pool.go", Decl: "Pool", New: fields},
		{File: "sync/pool.go", Decl: "Pool.Get", Old: "Get", New: "basinGet"},
		{File: "sync/pool.go", Decl: "Pool.Put", Old: "Put", New: "basinPut"},
	}
}

// apply returns the edited source of the file.
func (e Edit) apply(src []byte) ([]byte, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, e.File, src, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	decl, insertion := lookup(file, e.Decl)
	if decl == nil {
		return nil, fmt.Errorf("%s does not declare %s", e.File, e.Decl)
	}
	offset := fset.File(file.Pos()).Offset
	if e.Old == "" {
		text := e.New
		if _, ok := decl.(*ast.FuncDecl); ok {
			text += ";"
		}
		return slices.Concat(src[:offset(insertion)], []byte(text), src[offset(insertion):]), nil
	}
	i := bytes.Index(src[offset(decl.Pos()):offset(decl.End())], []byte(e.Old))
	if i < 0 {
		return nil, fmt.Errorf("%s in %s lacks %s", e.Decl, e.File, e.Old)
	}
	i += offset(decl.Pos())
	return slices.Concat(src[:i], []byte(e.New), src[i+len(e.Old):]), nil
}

// lookup returns the named declaration, and where to add a statement or field.
func lookup(file *ast.File, name string) (ast.Node, token.Pos) {
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.FuncDecl:
			full := n.Name.Name
			if n.Recv != nil {
				full = strings.TrimPrefix(types.ExprString(n.Recv.List[0].Type), "*") + "." + full
			}
			if full == name && n.Body != nil {
				return n, n.Body.Lbrace + 1
			}
		case *ast.TypeSpec:
			if s, ok := n.Type.(*ast.StructType); ok && n.Name.Name == name {
				return n, s.Fields.Closing
			}
		}
	}
	return nil, token.NoPos
}

// Source returns an embedded Go file without the "//go:build ignore" that
// keeps it out of Basin's own build.
func Source(file []byte) []byte {
	return bytes.Replace(file, []byte("//go:build ignore"), nil, 1)
}
