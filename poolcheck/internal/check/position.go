package check

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/flow"
)

// posOf returns the position of instr or, if the source does not spell it out, of code next to it.
func (p *Pass) posOf(instr ssa.Instruction) token.Pos {
	if call, ok := instr.(*ssa.Call); ok {
		if expr := p.callAt(call); expr != nil && p.line(expr.Pos()) == p.line(expr.Lparen) {
			return expr.Pos()
		}
	}
	b := instr.Block()
	after := slices.Clone(b.Instrs[slices.Index(b.Instrs, instr):])
	for _, next := range b.Succs {
		after = append(after, next.Instrs...)
	}
	for _, near := range after {
		if _, isPhi := near.(*ssa.Phi); !isPhi && near.Pos().IsValid() {
			return near.Pos()
		}
		if load, ok := near.(*ssa.UnOp); ok && load.X.Pos().IsValid() && isPart(load.X) {
			return load.X.Pos()
		}
	}
	if syntax := instr.Parent().Syntax(); syntax != nil {
		return syntax.End() - 1
	}
	return token.NoPos
}

// callAt returns the syntax of call, or nil.
func (p *Pass) callAt(call ssa.CallInstruction) *ast.CallExpr {
	lparen := call.Common().Pos()
	if expr := syntaxAt[*ast.CallExpr](p, lparen); expr != nil && expr.Lparen == lparen {
		return expr
	}
	return nil
}

func (p *Pass) fileAt(pos token.Pos) *ast.File {
	for _, f := range p.Files {
		if f.FileStart <= pos && pos <= f.FileEnd {
			return f
		}
	}
	return nil
}

func (p *Pass) line(pos token.Pos) int { return p.Fset.PositionFor(pos, false).Line }

func (p *Pass) typeString(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == p.Pkg {
			return ""
		}
		return pkg.Name()
	})
}

// syntaxAt returns the innermost node of type N around pos, or nil.
func syntaxAt[N ast.Node](p *Pass, pos token.Pos) (node N) {
	if file := p.fileAt(pos); file != nil {
		nodes, _ := astutil.PathEnclosingInterval(file, pos, pos+1)
		for _, n := range nodes {
			if n, ok := n.(N); ok {
				return n
			}
		}
	}
	return node
}

// where says where instr is, as in "at conn.go:12".
func (p *Pass) where(instr ssa.Instruction) string {
	at := p.Fset.Position(p.posOf(instr))
	return fmt.Sprintf("at %s:%d", filepath.Base(at.Filename), at.Line)
}

// nameOf returns what the source calls the value that r releases.
func (p *Pass) nameOf(r flow.Release) string {
	expr := p.callAt(r.At)
	if expr == nil || r.Of.Param == code.NoParam {
		return cmp.Or(r.Name, "the value")
	}
	args := expr.Args
	if sel, ok := ast.Unparen(expr.Fun).(*ast.SelectorExpr); ok && r.At.Common().Signature().Recv() != nil {
		args = append([]ast.Expr{sel.X}, args...)
	}
	if r.Of.Param >= len(args) {
		return "the value"
	}
	arg := args[r.Of.Param]
	for s, ok := arg.(*ast.SliceExpr); ok; s, ok = arg.(*ast.SliceExpr) {
		arg = s.X
	}
	return strings.TrimPrefix(types.ExprString(arg), "&") + r.Of.Path.String()
}

// escapePos returns the position of the statement or select case of e.
func (p *Pass) escapePos(e flow.Escape) token.Pos {
	if sel, ok := e.At.(*ssa.Select); ok {
		return sel.States[e.Index].Pos
	}
	return p.posOf(e.At)
}

func isPart(addr ssa.Value) bool {
	_, isElement := addr.(*ssa.IndexAddr)
	return isElement || code.FieldOf(addr) != nil
}
