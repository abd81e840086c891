package check

import (
	"bytes"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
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

// checkLocalPools reports a pool that lasts for one call and has one Get.
func (p *Pass) checkLocalPools(fn *ssa.Function) {
	if name := code.Outermost(fn).Name(); name == "main" || strings.HasPrefix(name, "init") || code.InTest(p.Fset, fn.Pos()) {
		return
	}
	for instr := range code.Instructions(fn) {
		v, ok := instr.(ssa.Value)
		if !ok || !p.IsNewPool(v) {
			continue
		}
		var u summary.Usage
		p.Follow(&u, v, 0)
		if u.Escapes || u.Returned || len(u.Gets) == 0 || slices.ContainsFunc(u.Gets, func(get ssa.CallInstruction) bool {
			return get.Parent() != fn || slices.ContainsFunc(u.Puts, func(put ssa.CallInstruction) bool { return precedes(put, get, instr.Block()) })
		}) {
			continue
		}
		get := u.Gets[0]
		pool := p.OfCall(get.Common()).Gets[0].Pool
		if pool.Param == code.NoParam || len(p.Origins(code.Arguments(get.Common())[pool.Param])) != 1 || p.PoolAt(fn, get, pool).Path.Has(access.Deref) {
			continue // v only points to the pool
		}
		if slices.ContainsFunc(code.Assignments(v), func(from ssa.Value) bool { return !code.IsNew(code.LoadedFrom(from)) }) {
			p.report(p.posOf(get), "this pool is a copy made in each call, so Get never finds what was put back: use it through a pointer")
		} else {
			p.report(p.posOf(get),
				"this pool is made anew in each call, so Get never finds what was put back: keep it in a package variable or a long-lived struct")
		}
	}
}

// precedes reports whether put may run before get, on a pool that block made makes.
func precedes(put, get ssa.CallInstruction, made *ssa.BasicBlock) bool {
	if _, deferred := put.(*ssa.Defer); deferred {
		return false
	}
	if put.Parent() != get.Parent() {
		return !slices.ContainsFunc(code.Referrers(code.ClosureOf(put.Parent())), func(instr ssa.Instruction) bool {
			_, deferred := instr.(*ssa.Defer)
			return deferred
		})
	}
	return code.Follows(get, put, made)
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
	for _, fn := range p.Funcs {
		for instr := range code.Instructions(fn) {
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
	}
	for _, obj := range order {
		u := usages[obj]
		if len(u.Gets) == 0 || u.Escapes || u.Returned {
			continue
		}
		// A Put that cannot run counts only beside a Get that cannot either.
		filled := slices.ContainsFunc(u.Puts, p.canRun) || len(u.Puts) > 0 && !slices.ContainsFunc(u.Gets, p.canRun)
		if !filled && !p.inOtherBuilds(obj.Name()+".Put") {
			p.report(p.posOf(u.Gets[0]),
				"nothing is ever put back into %s, so each Get makes a new value: put values back when done, or remove the pool", obj.Name())
		}
	}
}

// canRun reports whether call is outside the private functions that nothing refers to.
func (p *Pass) canRun(call ssa.CallInstruction) bool {
	fn := code.Outermost(call.Parent())
	obj := fn.Object()
	if obj == nil || obj.Exported() || fn.Signature.Recv() != nil || obj.Name() == "main" || obj.Name() == "init" {
		return true
	}
	for _, used := range p.TypesInfo.Uses {
		if used == obj {
			return true
		}
	}
	return p.inOtherBuilds(obj.Name())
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
	here := summary.Site{Call: call, Pool: p.PoolOf(fn, addr.X, access.Path{}), Value: call.Value()}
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
