package check

import (
	"go/ast"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/flow"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var escape = &Check{
	Name:  "escape",
	Finds: "pooled memory that is returned, stored or sent although it is put back",
	run: func(p *Pass) {
		for _, e := range events[flow.Escape](p) {
			r := e.Release
			if r.Kind != summary.PutBack {
				continue
			}
			format := "memory of %s is %s but %[1]s is put back %[3]s, so the pool's next user will overwrite it: copy the data first"
			if e.Whole {
				format = "%s is %s but is put back %s, so the pool's next user will overwrite it: copy it, or leave the Put to its last user"
			}
			d := p.report(p.escapePos(e), format, p.nameOf(r), e.Route, p.where(r.Source))
			if expr := p.escaping(e); expr != nil && isInTime(e) {
				p.suggest(d, p.cloning(expr))
			}
		}
		for _, e := range events[flow.LateRead](p) {
			if r := e.Release; r.Kind == summary.PutBack {
				p.report(p.posOf(e.Request),
					"memory of %s is this request's body and is put back %s, but the transport may read a body after the call returns: copy it, or put it back in the body's Close",
					p.nameOf(r), p.where(r.Source))
			}
		}
	},
}

// escaping returns the expression whose value escapes, or nil if the source does not spell it out.
func (p *Pass) escaping(e flow.Escape) ast.Expr {
	switch at := e.At.(type) {
	case *ssa.Return:
		if ret := syntaxAt[*ast.ReturnStmt](p, at.Pos()); ret != nil && len(ret.Results) == len(at.Results) {
			return ret.Results[e.Index]
		}
	case *ssa.Send, *ssa.Select:
		if send := syntaxAt[*ast.SendStmt](p, p.escapePos(e)); send != nil {
			return send.Value
		}
	case *ssa.Store, *ssa.MapUpdate:
		assign := syntaxAt[*ast.AssignStmt](p, at.Pos())
		if assign != nil && len(assign.Lhs) == 1 && at.Pos() < assign.TokPos {
			return assign.Rhs[0]
		}
	}
	return nil
}

// isInTime reports whether a copy that is made where e happens would come before the release.
func isInTime(e flow.Escape) bool {
	fn, put := e.At.Parent(), e.Release.Source
	if put.Parent() != fn {
		return put.Parent().Parent() == fn && code.IsDeferred(put.Parent())
	}
	_, deferred := put.(*ssa.Defer)
	return deferred || !code.Follows(e.At, put, nil)
}
