package check

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// silenced reports whether a comment silences findings at pos. One that ends a
// line covers that line. One that has a line to itself covers the statement or
// declaration that follows its group of comments, or the whole file if that is
// the package clause. Both rules are golangci-lint's.
func (p *Pass) silenced(file *ast.File, pos token.Pos) bool {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if !silences(comment.Text) {
				continue
			}
			line := p.line(comment.Pos())
			next := firstNode(file, func(n ast.Node) bool { return p.line(n.Pos()) == p.line(group.End())+1 })
			beside := firstNode(file, func(n ast.Node) bool { return p.line(n.Pos()) == line || p.line(n.End()) == line })
			if line == p.line(pos) || next != nil && beside == nil && line < p.line(pos) && pos <= next.End() {
				return true
			}
		}
	}
	return false
}

var (
	ignore = regexp.MustCompile(`(?:^/\*|//)\s*basin:ignore(?:$|[^\w-])`)
	nolint = regexp.MustCompile(`//\s*nolint(?::\s*([\w-]+(?:\s*,\s*[\w-]+)*)|$|\s)`)
)

// silences reports whether comment is a basin:ignore, or a nolint for every linter or for this one.
func silences(comment string) bool {
	m := nolint.FindStringSubmatch(comment)
	return ignore.MatchString(comment) || m != nil && (m[1] == "" ||
		slices.ContainsFunc(strings.Split(strings.ToLower(m[1]), ","), func(linter string) bool {
			return slices.Contains([]string{"all", "poolcheck", "basin"}, strings.TrimSpace(linter))
		}))
}

// firstNode returns the outermost piece of code in file for which ok holds, or nil.
func firstNode(file *ast.File, ok func(ast.Node) bool) ast.Node {
	for n := range ast.Preorder(file) {
		switch n.(type) {
		case *ast.Comment, *ast.CommentGroup:
		default:
			if ok(n) {
				return n
			}
		}
	}
	return nil
}
