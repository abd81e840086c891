package misuse

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/ssa"
)

const directive = "//basin:ignore"

// report records a finding, unless its line already has one, and tells whether it is visible.
func (c *checker) report(pos token.Pos, category, format string, args ...any) bool {
	file := c.fileAt(pos)
	if file == nil || c.silenced(file, pos) {
		return false
	}
	if !slices.ContainsFunc(c.findings, func(d analysis.Diagnostic) bool {
		return d.Category == category && c.fileAt(d.Pos) == file && c.line(d.Pos) == c.line(pos)
	}) {
		c.findings = append(c.findings, analysis.Diagnostic{Pos: pos, Category: category, Message: fmt.Sprintf(format, args...)})
	}
	return true
}

// silenced reports whether the directive ends the line of pos, or has the line above to itself.
func (c *checker) silenced(file *ast.File, pos token.Pos) bool {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			text := strings.Replace(comment.Text, "// ", "//", 1)
			if rest, ok := strings.CutPrefix(text, directive); !ok || rest != "" && rest[0] != ' ' && rest[0] != '\t' {
				continue
			}
			if line := c.line(comment.Pos()); line == c.line(pos) || line == c.line(pos)-1 && !c.hasCode(file, line) {
				return true
			}
		}
	}
	return false
}

func (c *checker) hasCode(file *ast.File, line int) (found bool) {
	ast.Inspect(file, func(n ast.Node) bool {
		if _, isComment := n.(*ast.CommentGroup); n == nil || isComment {
			return false
		}
		found = found || c.line(n.Pos()) == line || c.line(n.End()) == line
		return !found
	})
	return found
}

func (c *checker) line(pos token.Pos) int { return c.Fset.PositionFor(pos, false).Line }

func (c *checker) fileAt(pos token.Pos) *ast.File {
	for _, f := range c.Files {
		if f.FileStart <= pos && pos <= f.FileEnd {
			return f
		}
	}
	return nil
}

func (c *checker) inTest(pos token.Pos) bool {
	return strings.HasSuffix(c.Fset.Position(pos).Filename, "_test.go")
}

// callAt returns the syntax of call, or nil.
func (c *checker) callAt(call ssa.CallInstruction) *ast.CallExpr {
	lparen := call.Common().Pos()
	if file := c.fileAt(lparen); file != nil {
		nodes, _ := astutil.PathEnclosingInterval(file, lparen, lparen+1)
		for _, n := range nodes {
			if expr, ok := n.(*ast.CallExpr); ok && expr.Lparen == lparen {
				return expr
			}
		}
	}
	return nil
}

// posOf returns the position of instr or, if the source does not spell it out, of code next to it.
func (c *checker) posOf(instr ssa.Instruction) token.Pos {
	if caller := c.callers[instr.Parent()]; caller != nil {
		instr = caller
	}
	if call, ok := instr.(*ssa.Call); ok {
		if expr := c.callAt(call); expr != nil && c.line(expr.Pos()) == c.line(expr.Lparen) {
			return expr.Pos()
		}
	}
	instrs := instr.Block().Instrs
	for _, near := range instrs[slices.Index(instrs, instr):] {
		if near.Pos().IsValid() {
			return near.Pos()
		}
		if load, ok := near.(*ssa.UnOp); ok && load.X.Pos().IsValid() && isPart(load.X) {
			return load.X.Pos()
		}
	}
	if _, ok := instr.(*ssa.Return); !ok {
		for _, next := range instr.Block().Succs {
			for _, near := range next.Instrs {
				if _, isPhi := near.(*ssa.Phi); !isPhi && near.Pos().IsValid() {
					return near.Pos()
				}
			}
		}
	}
	if syntax := instr.Parent().Syntax(); syntax != nil {
		return syntax.End() - 1
	}
	return token.NoPos
}

func isPart(addr ssa.Value) bool {
	_, isElement := addr.(*ssa.IndexAddr)
	return isElement || fieldOf(addr) != nil
}

// where says where instr is, as in "at conn.go:12".
func (c *checker) where(instr ssa.Instruction) string {
	p := c.Fset.Position(c.posOf(instr))
	return fmt.Sprintf("at %s:%d", filepath.Base(p.Filename), p.Line)
}

// nameOf returns what the source calls the value that r releases.
func (c *checker) nameOf(r *release) string {
	expr := c.callAt(r.at)
	if expr == nil || r.Of.Param == noParam {
		return cmp.Or(r.value.name, "the value")
	}
	args := expr.Args
	if sel, ok := ast.Unparen(expr.Fun).(*ast.SelectorExpr); ok && r.at.Common().Signature().Recv() != nil {
		args = append([]ast.Expr{sel.X}, args...)
	}
	if r.Of.Param >= len(args) {
		return "the value"
	}
	arg := args[r.Of.Param]
	for {
		switch e := arg.(type) {
		case *ast.SliceExpr:
			arg = e.X
		case *ast.UnaryExpr:
			arg = e.X
		default:
			return types.ExprString(arg) + r.Of.Path.selector()
		}
	}
}

func (c *checker) typeString(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == c.Pkg {
			return ""
		}
		return p.Name()
	})
}
