package misuse

import (
	"bytes"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// This file reports pools that cannot reuse anything.

// checkLocalPools reports a pool that lasts for one call and has one Get.
func (c *checker) checkLocalPools(fn *ssa.Function) {
	if name := outermost(fn).Name(); name == "main" || strings.HasPrefix(name, "init") || c.inTest(fn.Pos()) {
		return
	}
	for instr := range instructions(fn) {
		v, ok := instr.(ssa.Value)
		if !ok || !c.isNewPool(v) {
			continue
		}
		var u usage
		c.follow(&u, v, 0)
		if u.escapes || u.returned || len(u.gets) == 0 || slices.ContainsFunc(u.gets, func(get ssa.CallInstruction) bool {
			return get.Parent() != fn || slices.ContainsFunc(u.puts, func(put ssa.CallInstruction) bool { return precedes(put, get, instr.Block()) })
		}) {
			continue
		}
		get := u.gets[0]
		pool := c.summaryOf(get.Common()).Gets[0].Pool
		if pool.Param == noParam || len(c.origins(arguments(get.Common())[pool.Param])) != 1 || c.poolAt(fn, get, pool).Path.has(deref) {
			continue // v only points to the pool
		}
		if slices.ContainsFunc(assignments(v), func(from ssa.Value) bool { return !isNew(loadedFrom(from)) }) {
			c.report(c.posOf(get), "no-reuse", "this pool is a copy made in each call, so Get never finds what was put back: use it through a pointer")
		} else {
			c.report(c.posOf(get), "no-reuse",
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
		return !slices.ContainsFunc(referrers(closureOf(put.Parent())), func(instr ssa.Instruction) bool {
			_, deferred := instr.(*ssa.Defer)
			return deferred
		})
	}
	return follows(get, put, made)
}

// checkUnfilledPools reports a pool in a private variable or field that nothing is put into.
func (c *checker) checkUnfilledPools() {
	usages := map[types.Object]*usage{}
	var order []types.Object
	usageOf := func(obj types.Object) *usage {
		if obj == nil || obj.Pkg() != c.Pkg || obj.Exported() && c.Pkg.Name() != "main" || !isPoolOrWrapper(obj.Type()) {
			return nil
		}
		if usages[obj] == nil {
			usages[obj], order = new(usage), append(order, obj)
		}
		return usages[obj]
	}
	for _, fn := range c.funcs {
		for instr := range instructions(fn) {
			switch instr := instr.(type) {
			case *ssa.FieldAddr:
				if f := fieldOf(instr); f != nil && !f.Embedded() && usageOf(f) != nil {
					c.follow(usageOf(f), instr, 0)
				}
			case *ssa.Field:
				if s := structOf(instr.X.Type()); s != nil && usageOf(s.Field(instr.Field).Origin()) != nil {
					c.follow(usageOf(s.Field(instr.Field).Origin()), instr, 0)
				}
			}
			for _, op := range instr.Operands(nil) {
				if g, ok := (*op).(*ssa.Global); ok && usageOf(g.Object()) != nil {
					c.followInto(usageOf(g.Object()), g, instr, 0)
				}
			}
		}
	}
	for _, obj := range order {
		u := usages[obj]
		if len(u.gets) == 0 || u.escapes || u.returned {
			continue
		}
		// A Put that cannot run counts only beside a Get that cannot either.
		filled := slices.ContainsFunc(u.puts, c.canRun) || len(u.puts) > 0 && !slices.ContainsFunc(u.gets, c.canRun)
		if !filled && !c.inOtherBuilds(obj.Name()+".Put") {
			c.report(c.posOf(u.gets[0]), "no-reuse",
				"nothing is ever put back into %s, so each Get makes a new value: put values back when done, or remove the pool", obj.Name())
		}
	}
}

// canRun reports whether call is outside the private functions that nothing refers to.
func (c *checker) canRun(call ssa.CallInstruction) bool {
	fn := outermost(call.Parent())
	obj := fn.Object()
	if obj == nil || obj.Exported() || fn.Signature.Recv() != nil || obj.Name() == "main" || obj.Name() == "init" {
		return true
	}
	for _, used := range c.TypesInfo.Uses {
		if used == obj {
			return true
		}
	}
	return c.inOtherBuilds(obj.Name())
}

// inOtherBuilds reports whether a file that the build tags leave out may contain text.
func (c *checker) inOtherBuilds(text string) bool {
	return slices.ContainsFunc(c.IgnoredFiles, func(file string) bool {
		src, err := c.ReadFile(file)
		return err != nil || bytes.Contains(src, []byte(text))
	})
}

// checkNew reports a call of a pool's New that stands where a Get should.
func (c *checker) checkNew(call ssa.CallInstruction) {
	addr, ok := loadedFrom(call.Common().Value).(*ssa.FieldAddr)
	if !ok || call.Common().IsInvoke() || typeName(addr.X.Type()) != syncPool && typeName(addr.X.Type()) != objPool || fieldOf(addr).Name() != "New" {
		return
	}
	if fieldOf(addr).Pkg() == c.Pkg {
		return // the pool's own code
	}
	fn := outermost(call.Parent())
	here := site{call: call, pool: c.poolOf(fn, addr.X, ""), value: call.Value()}
	var gets, getsHere, usedAndPut bool
	for _, s := range c.sitesOf(here) {
		sameFunc := outermost(s.call.Parent()) == fn
		switch {
		case !s.isPut:
			gets, getsHere = true, getsHere || sameFunc
		case sameFunc && s.value == here.value && len(referrers(s.value)) == 1:
			return // it fills the pool in advance
		case sameFunc && slices.ContainsFunc(c.pooled(s), func(o origin) bool { return o.root == here.value }):
			usedAndPut = true
		}
	}
	if !getsHere && (usedAndPut || !gets) && !c.inTest(call.Pos()) {
		c.report(c.posOf(call), "no-reuse", "calling New makes a new value each time, so nothing that is put back is reused: call Get")
	}
}
