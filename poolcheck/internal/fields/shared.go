package fields

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/names"
)

// Share marks the fields that have a //basin:ignore comment as shared. It returns
// the types that are shared whole: those with the comment, and those that run themselves.
func (s *Survey) Share(files []*ast.File, info *types.Info) (whole []*types.TypeName) {
	for _, file := range files {
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.GenDecl:
				for _, spec := range n.Specs {
					if t, ok := spec.(*ast.TypeSpec); ok && isIgnored(n.Doc, t.Doc, t.Comment) {
						whole = append(whole, info.Defs[t.Name].(*types.TypeName))
					}
				}
			case *ast.Field:
				if !isIgnored(n.Doc, n.Comment) {
					continue
				}
				for part := range ast.Preorder(n) { // an embedded field's name is in its type
					if id, ok := part.(*ast.Ident); ok {
						if f, ok := info.Defs[id].(*types.Var); ok {
							s.Uses[f] |= shared
						}
					}
				}
			}
		}
	}
	for _, fn := range s.pkg.Funcs {
		if recv := fn.Signature.Recv(); recv != nil && runsItself(fn) {
			whole = append(whole, types.Unalias(code.Pointee(recv.Type())).(*types.Named).Obj())
		}
	}
	return whole
}

func isIgnored(groups ...*ast.CommentGroup) bool {
	return slices.ContainsFunc(groups, func(g *ast.CommentGroup) bool {
		return g != nil && slices.ContainsFunc(g.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, "//basin:ignore") })
	})
}

// runsItself reports whether a method starts a goroutine on its receiver, which
// has the means to wait for it. Such a value, as a streaming decompressor, may
// be put back while that runs, and leave the wait to its next Reset.
func runsItself(method *ssa.Function) bool {
	t := code.StructOf(code.Pointee(method.Signature.Recv().Type()))
	if t == nil || !slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool {
		return code.Is[*types.Chan](f.Type()) || code.TypeName(f.Type()) == "sync.WaitGroup"
	}) {
		return false
	}
	var hasReceiver func(ssa.Value) bool
	hasReceiver = func(v ssa.Value) bool {
		switch v := code.Unwrap(v).(type) {
		case *ssa.MakeClosure:
			return slices.ContainsFunc(v.Bindings, hasReceiver)
		case *ssa.UnOp:
			return hasReceiver(v.X)
		case *ssa.FieldAddr:
			return hasReceiver(v.X)
		case *ssa.Alloc:
			return slices.Contains(code.Assignments(v), ssa.Value(method.Params[0]))
		}
		return v == method.Params[0]
	}
	return slices.ContainsFunc(code.Within[ssa.CallInstruction](method), func(call ssa.CallInstruction) bool {
		_, starts := call.(*ssa.Go)
		return (starts || names.Go(code.ShortName(call.Common()))) &&
			(hasReceiver(call.Common().Value) || slices.ContainsFunc(call.Common().Args, hasReceiver))
	})
}
