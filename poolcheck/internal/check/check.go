// Package check holds the checks, which turn events and summaries into findings.
//
// A check is a [Check] that [All] lists.
// The terms are defined in poolcheck/internal/doc.go.
package check

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/fields"
	"github.com/basin/basin/poolcheck/internal/flow"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// A Check finds one kind of misuse.
type Check struct {
	Name     string // the category of its findings, and the name of its flag if it has one
	Finds    string // what it reports, as a phrase
	Optional bool   // correct code can also trip it, so it runs only on request
	run      func(*Pass)
}

// All is the table of checks.
var All = []*Check{
	escape, useAfterPut, doublePut, noReset, closeTwice, pooledContext, writer, wrongType, noReuse, nonPointer, perCall,
	lease, slab, zeroing,
	sizeCap, partialReset, goroutine,
}

// A Pass is the run of one check on one package.
type Pass struct {
	*summary.Package
	check    *Check
	events   []flow.Event
	findings []analysis.Diagnostic
}

// Run reports the findings of checks in the package of pass, whose analyzer
// must be as [summary.New] requires. It returns what it could not check.
func Run(pass *analysis.Pass, checks []*Check) (gaps []fields.Gap) {
	if len(pass.Files) == 0 || isLowLevel(pass.Pkg.Path()) {
		return nil
	}
	// A fault of ours costs the findings in one package, not in all that import it.
	defer func() {
		if v := recover(); v != nil {
			pass.Report(analysis.Diagnostic{
				Pos: pass.Files[0].Package, Category: "internal",
				Message: fmt.Sprintf("this package could not be checked, which is a bug in poolcheck: %v", v),
			})
		}
	}()
	p := &Pass{Package: summary.New(pass)}
	p.events = flow.Walk(p.Package)
	for _, p.check = range checks {
		p.check.run(p)
	}
	slices.SortStableFunc(p.findings, func(a, b analysis.Diagnostic) int { return cmp.Compare(a.Pos, b.Pos) })
	for _, d := range p.findings {
		pass.Report(d)
	}
	for _, e := range events[flow.Unfinished](p) {
		gaps = append(gaps, fields.Gap{Pos: e.Func.Pos(), What: "some paths through " + code.Outermost(e.Func).RelString(p.Pkg) + ", which has too many that differ"})
	}
	for f, use := range p.Fields.Uses {
		if f.Pkg() == p.Pkg && use.Pooled() && use.Tenure(f.Type()) == fields.Unknown {
			gaps = append(gaps, use.Gap(f))
		}
	}
	return gaps
}

// isLowLevel recognizes the packages that lie beneath sync.Pool, and hold nothing that a check needs.
func isLowLevel(path string) bool {
	return path == "runtime" || path == "syscall" || path == "unicode" || strings.HasPrefix(path, "internal/runtime/")
}

// report records a finding, unless it is silenced or its line already has one of this check.
// It returns the finding that the line then has, or nil.
func (p *Pass) report(pos token.Pos, format string, args ...any) *analysis.Diagnostic {
	file := p.fileAt(pos)
	if file == nil || p.silenced(file, pos) {
		return nil
	}
	for i, d := range p.findings {
		if d.Category == p.check.Name && p.fileAt(d.Pos) == file && p.line(d.Pos) == p.line(pos) {
			return &p.findings[i]
		}
	}
	p.findings = append(p.findings, analysis.Diagnostic{Pos: pos, Category: p.check.Name, Message: fmt.Sprintf(format, args...)})
	return &p.findings[len(p.findings)-1]
}

// events returns the events of type E.
func events[E flow.Event](p *Pass) (found []E) {
	for _, e := range p.events {
		if e, ok := e.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// eachCall returns a check's run function that calls f for every call in the package.
func eachCall(f func(*Pass, ssa.CallInstruction)) func(*Pass) {
	return func(p *Pass) {
		for _, call := range code.Instructions[ssa.CallInstruction](p.Funcs...) {
			f(p, call)
		}
	}
}

// reportUses reports the first use, that is not silenced, after each release of the given kind.
// The arguments of format are the value's name and the place of the release.
func (p *Pass) reportUses(kind summary.FreeKind, format string) {
	reported := map[ssa.Instruction]bool{}
	for _, e := range events[flow.Use](p) {
		if r := e.Release; r.Kind == kind && !reported[r.At] {
			reported[r.At] = p.report(p.posOf(e.At), format, p.nameOf(r), p.where(r.Source)) != nil
		}
	}
}

// reportEscapes reports each escape of a value that has a release of the given kind.
// The arguments of format are the value's name, the route and the place of the release.
func (p *Pass) reportEscapes(kind summary.FreeKind, format string) {
	for _, e := range events[flow.Escape](p) {
		if r := e.Release; r.Kind == kind {
			p.report(p.escapePos(e), format, p.nameOf(r), e.Route, p.where(r.Source))
		}
	}
}

// holds reports whether v may be the value that s gets or puts.
func (p *Pass) holds(s summary.Site, v ssa.Value) bool {
	return slices.ContainsFunc(p.Origins(v), func(o summary.Origin) bool {
		return slices.ContainsFunc(p.Pooled(s), func(pooled summary.Origin) bool { return o.Root == pooled.Root && o.Path == pooled.Path })
	})
}
