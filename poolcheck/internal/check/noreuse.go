package check

import (
	"bytes"
	"cmp"
	"go/token"
	"go/types"
	"slices"
	"sync"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/names"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var noReuse = &Check{
	Name:  "no-reuse",
	Finds: "a pool that cannot reuse anything",
	run: func(p *Pass) {
		for _, fn := range p.Funcs {
			p.checkLocalPools(fn)
		}
		p.checkUnfilledPools()
		eachCall((*Pass).checkNew)(p)
	},
}

// checkLocalPools reports a pool that lasts for one call, in which nothing is put before a Get.
func (p *Pass) checkLocalPools(fn *ssa.Function) {
	if fn.Parent() == nil && names.Startup(fn.Name()) || code.InTest(p.Fset, fn.Pos()) {
		return
	}
	for _, instr := range code.Instructions[ssa.Instruction](fn) {
		v, ok := instr.(ssa.Value)
		if !ok || !p.IsNewPool(v) {
			continue
		}
		var u summary.Usage
		p.Follow(&u, v, 0)
		uses := slices.Concat(u.Gets, u.Puts)
		assigned := code.Assignments(v) // a pointer in what is assigned may lead to an older pool
		if u.Escapes || u.Returned || len(uses) == 0 || len(assigned) > 0 && u.Indirect || u.Reuses(fn, instr.Block()) {
			continue
		}
		if slices.ContainsFunc(assigned, isCopy) {
			p.report(p.posOf(uses[0]), "this pool is a copy made in each call, so Get never finds what was put back: use it through a pointer")
		} else {
			p.report(p.posOf(uses[0]),
				"this pool is made anew in each call, so Get never finds what was put back: keep it in a package variable or a long-lived struct")
		}
	}
}

// isCopy reports whether the struct v may have been in some variable before.
func isCopy(v ssa.Value) bool {
	isOld := func(v ssa.Value) bool {
		made, ok := code.LoadedFrom(v).(*ssa.Alloc)
		return !ok || len(code.Assignments(made)) > 0
	}
	if call, i := code.ResultOf(v); call != nil && code.TypeName(v.Type()) == code.SyncPool {
		callee := call.Call.StaticCallee()
		return callee == nil || len(callee.Blocks) == 0 || slices.ContainsFunc(code.Returned(callee, i), isOld)
	}
	return isOld(v)
}

// checkUnfilledPools reports a pool in a private variable or field that nothing is put into.
func (p *Pass) checkUnfilledPools() {
	usages := map[types.Object]*summary.Usage{}
	var order []types.Object
	usageOf := func(obj types.Object) *summary.Usage {
		if obj == nil || obj.Pkg() != p.Pkg || obj.Exported() && p.Pkg.Name() != "main" || !code.IsPoolOrWrapper(obj.Type()) {
			return nil
		}
		if usages[obj] == nil {
			usages[obj], order = new(summary.Usage), append(order, obj)
		}
		return usages[obj]
	}
	for _, instr := range code.Instructions[ssa.Instruction](p.Funcs...) {
		switch instr := instr.(type) {
		case *ssa.FieldAddr:
			if f := code.FieldOf(instr); f != nil && !f.Embedded() && usageOf(f) != nil {
				p.Follow(usageOf(f), instr, 0)
			}
		case *ssa.Field:
			if s := code.StructOf(instr.X.Type()); s != nil && usageOf(s.Field(instr.Field).Origin()) != nil {
				p.Follow(usageOf(s.Field(instr.Field).Origin()), instr, 0)
			}
		}
		for _, op := range instr.Operands(nil) {
			if g, ok := (*op).(*ssa.Global); ok && usageOf(g.Object()) != nil {
				p.FollowInto(usageOf(g.Object()), g, instr, 0)
			}
		}
	}
	live := sync.OnceValue(p.reachable)
	canRun := func(call ssa.CallInstruction) bool { return slices.Contains(live(), call.Parent()) }
	for _, obj := range order {
		u := usages[obj]
		if len(u.Gets) == 0 || u.Escapes || u.Returned {
			continue
		}
		// A Put that cannot run counts only beside a Get that cannot either.
		filled := slices.ContainsFunc(u.Puts, canRun) || len(u.Puts) > 0 && !slices.ContainsFunc(u.Gets, canRun)
		if !filled && !p.inOtherBuilds(obj.Name()+".Put") {
			p.report(p.posOf(u.Gets[0]),
				"nothing is ever put back into %s, so each Get makes a new value: put values back when done, or remove the pool", obj.Name())
		}
	}
}

// reachable returns the functions that can run: all but the private ones that only dead code refers to.
func (p *Pass) reachable() []*ssa.Function {
	roots := slices.DeleteFunc(slices.Clone(p.Funcs), func(fn *ssa.Function) bool {
		return fn.Parent() != nil || !token.IsExported(fn.Name()) && fn.Signature.Recv() == nil && !names.Startup(fn.Name()) && !p.inOtherBuilds(fn.Name())
	})
	return code.Gather(len(p.Funcs), func(fn *ssa.Function) (named []*ssa.Function) {
		for _, instr := range code.Instructions[ssa.Instruction](fn) {
			for _, op := range instr.Operands(nil) {
				if callee, ok := (*op).(*ssa.Function); ok {
					named = append(named, cmp.Or(callee.Origin(), callee))
				}
			}
		}
		return named
	}, roots...)
}

// inOtherBuilds reports whether a file that the build tags leave out may contain text.
func (p *Pass) inOtherBuilds(text string) bool {
	return slices.ContainsFunc(p.IgnoredFiles, func(file string) bool {
		src, err := p.ReadFile(file)
		return err != nil || bytes.Contains(src, []byte(text))
	})
}

// checkNew reports a call of a pool's New that stands where a Get should.
func (p *Pass) checkNew(call ssa.CallInstruction) {
	addr, ok := code.LoadedFrom(call.Common().Value).(*ssa.FieldAddr)
	if !ok || call.Common().IsInvoke() || code.TypeName(addr.X.Type()) != code.SyncPool && code.TypeName(addr.X.Type()) != code.ObjPool || code.FieldOf(addr).Name() != "New" {
		return
	}
	if code.FieldOf(addr).Pkg() == p.Pkg {
		return // the pool's own code
	}
	fn := code.Outermost(call.Parent())
	here := summary.Site{Call: call, Pool: p.PoolOf(fn, addr.X, ""), Value: call.Value()}
	var gets, getsHere, usedAndPut bool
	for _, s := range p.SitesOf(here) {
		sameFunc := code.Outermost(s.Call.Parent()) == fn
		switch {
		case !s.IsPut:
			gets, getsHere = true, getsHere || sameFunc
		case sameFunc && s.Value == here.Value && len(code.Referrers(s.Value)) == 1:
			return // it fills the pool in advance
		case sameFunc && slices.ContainsFunc(p.Pooled(s), func(o summary.Origin) bool { return o.Root == here.Value }):
			usedAndPut = true
		}
	}
	if !getsHere && (usedAndPut || !gets) && !code.InTest(p.Fset, call.Pos()) {
		p.report(p.posOf(call), "calling New makes a new value each time, so nothing that is put back is reused: call Get")
	}
}
