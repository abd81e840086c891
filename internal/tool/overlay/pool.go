package overlay

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
)

// patchPool returns the source of sync/pool.go with Get and Put renamed and
// with fields appended to Pool. Every line keeps its number.
func patchPool(src []byte, fields string) ([]byte, error) {
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "sync/pool.go", src, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	type insertion struct {
		at   token.Pos
		text string
	}
	var insertions []insertion
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			if n.Recv != nil && types.ExprString(n.Recv.List[0].Type) == "*Pool" && (n.Name.Name == "Get" || n.Name.Name == "Put") {
				insertions = append(insertions, insertion{n.Name.Pos(), "basin"})
			}
			return false
		case *ast.TypeSpec:
			if s, ok := n.Type.(*ast.StructType); ok && n.Name.Name == "Pool" {
				insertions = append(insertions, insertion{s.Fields.Closing, fields})
			}
		}
		return true
	})
	if len(insertions) != 3 {
		return nil, errors.New("sync/pool.go does not declare Pool, Get and Put")
	}
	out := slices.Clone(src)
	for _, in := range slices.Backward(insertions) {
		out = slices.Insert(out, fset.Position(in.at).Offset, []byte(in.text)...)
	}
	return out, nil
}

// Source returns an embedded Go file without the "//go:build ignore" that
// keeps it out of Basin's own build.
func Source(file []byte) []byte {
	return bytes.Replace(file, []byte("//go:build ignore"), nil, 1)
}
