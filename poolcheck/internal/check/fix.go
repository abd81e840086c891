package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// suggest adds fix to the finding d, if there are both and d has no fix yet.
func (p *Pass) suggest(d *analysis.Diagnostic, fix *analysis.SuggestedFix) {
	if d != nil && fix != nil && d.SuggestedFixes == nil && !ast.IsGenerated(p.fileAt(d.Pos)) {
		d.SuggestedFixes = []analysis.SuggestedFix{*fix}
	}
}

func insertion(pos token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: pos, End: pos, NewText: []byte(text)}
}

// cloning returns the fix that copies expr, if that is a slice whose elements refer to nothing.
func (p *Pass) cloning(expr ast.Expr) *analysis.SuggestedFix {
	file := p.fileAt(expr.Pos())
	slice, ok := p.TypesInfo.TypeOf(expr).Underlying().(*types.Slice)
	if v := p.TypesInfo.FileVersions[file]; !ok || !code.Is[*types.Basic](slice.Elem()) || code.Refers(slice.Elem(), true) || v != "" && version.Compare(v, "go1.21") < 0 {
		return nil
	}
	pkg := "slices"
	if types.Identical(p.TypesInfo.TypeOf(expr), types.NewSlice(types.Typ[types.Byte])) {
		pkg = "bytes"
	}
	edits := []analysis.TextEdit{insertion(expr.Pos(), pkg+".Clone("), insertion(expr.End(), ")")}
	_, found := p.Pkg.Scope().Innermost(expr.Pos()).LookupParent(pkg, expr.Pos())
	if imported, ok := found.(*types.PkgName); found == nil {
		edits = append(edits, importing(file, pkg))
	} else if !ok || imported.Imported().Path() != pkg {
		return nil // the name means something else here
	}
	return &analysis.SuggestedFix{Message: "Copy it with " + pkg + ".Clone", TextEdits: edits}
}

// importing returns the edit that makes file import a standard package, where gofmt would have it.
func importing(file *ast.File, pkg string) analysis.TextEdit {
	quoted := strconv.Quote(pkg)
	first := file.Decls[0]
	decl, ok := first.(*ast.GenDecl)
	if !ok || decl.Tok != token.IMPORT || !decl.Lparen.IsValid() || len(decl.Specs) == 0 {
		start := first.Pos()
		ast.Inspect(first, func(n ast.Node) bool {
			if n != nil {
				start = min(start, n.Pos()) // its doc comment
			}
			return n == first
		})
		return insertion(start, "import "+quoted+"\n\n")
	}
	for _, spec := range decl.Specs {
		if path := spec.(*ast.ImportSpec).Path.Value; path > quoted && !strings.Contains(path, ".") {
			return insertion(spec.Pos(), quoted+"\n\t")
		}
	}
	var after token.Pos // the last standard package
	for _, spec := range decl.Specs {
		if spec := spec.(*ast.ImportSpec); !strings.Contains(spec.Path.Value, ".") {
			if after = spec.End(); spec.Comment != nil {
				after = spec.Comment.End()
			}
		}
	}
	if !after.IsValid() {
		return insertion(decl.Lparen+1, "\n\t"+quoted+"\n")
	}
	return insertion(after, "\n\t"+quoted)
}

// resetAfter returns the fix that resets a buffer or hash as soon as get has taken it, if there is one.
func (p *Pass) resetAfter(get summary.Site) *analysis.SuggestedFix {
	assign, block := syntaxAt[*ast.AssignStmt](p, get.Call.Pos()), syntaxAt[*ast.BlockStmt](p, get.Call.Pos())
	if assign == nil || block == nil || len(assign.Lhs) != 1 || !slices.Contains(block.List, ast.Stmt(assign)) {
		return nil
	}
	taken := assign.Rhs[0]
	if assert, ok := taken.(*ast.TypeAssertExpr); ok {
		taken = assert.X
	}
	variable, ok := assign.Lhs[0].(*ast.Ident)
	if !ok || taken != ast.Expr(p.callAt(get.Call)) || p.line(block.Rbrace) == p.line(assign.End()) {
		return nil
	}
	t := p.TypesInfo.TypeOf(assign.Rhs[0])
	if reset := code.Method(t, "Reset"); reset == nil || reset.Params().Len() > 0 || !summary.Accumulates(t) || code.Users[*ssa.BinOp](get.Value) != nil { // it may be nil
		return nil
	}
	next := p.Fset.File(assign.Pos()).LineStart(p.line(assign.End()) + 1)
	if i := slices.Index(block.List, ast.Stmt(assign)) + 1; i < len(block.List) && block.List[i].Pos() < next {
		return nil
	}
	indent := strings.Repeat("\t", p.Fset.PositionFor(assign.Pos(), false).Column-1)
	return &analysis.SuggestedFix{
		Message:   "Reset " + variable.Name + " after Get",
		TextEdits: []analysis.TextEdit{insertion(next, indent+variable.Name+".Reset()\n")},
	}
}
