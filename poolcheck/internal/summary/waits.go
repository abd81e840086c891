package summary

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

// Workpool starts the names of what package workpool declares.
const Workpool = code.Basin + "workpool."

// maker returns the call of package workpool that made v, such as a group or a future, or nil.
func (c *Package) maker(v ssa.Value) *ssa.CallCommon {
	if from := c.Origins(v); len(from) == 1 && from[0].Path.Empty() {
		if call, _ := code.ResultOf(from[0].Root); call != nil && strings.HasPrefix(code.CalleeName(&call.Call), Workpool) {
			return &call.Call
		}
	}
	return nil
}

// parentOf returns the pool from which this function made the sub-pool v, or nil.
func (c *Package) parentOf(v ssa.Value) ssa.Value {
	if made := c.maker(v); made != nil && code.CalleeName(made) == code.WorkPool+".Sub" {
		return made.Args[0]
	}
	return nil
}

// WorkpoolOf returns the pool whose slots call, of package workpool, needs, or nil.
// For a sub-pool whose parent is known, that is the parent.
func (c *Package) WorkpoolOf(call *ssa.CallCommon) ssa.Value {
	pool := code.ArgumentOf(call, code.WorkPool)
	if pool == nil && len(call.Args) > 0 {
		if made := c.maker(call.Args[0]); made != nil {
			pool = code.ArgumentOf(made, code.WorkPool)
		}
	}
	for range 4 { // a bound, since a loop may make each pool from the last
		pool = cmp.Or(c.parentOf(pool), pool)
	}
	return pool
}

// A Waiting is a call that waits for tasks of a pool.
type Waiting struct {
	Call ssa.CallInstruction
	From ssa.Value // pool.Path leads from it to the pool; nil for a global of the callee's choice
	Pool PoolRef
	Ctx  ssa.Value // nil if the callee supplies one
}

// WaitsIn returns the waits of fn and of the literals that it calls.
func (c *Package) WaitsIn(fn *ssa.Function) (found []Waiting) {
	for instr := range code.Instructions(fn) {
		call, ok := instr.(ssa.CallInstruction)
		if _, isGo := instr.(*ssa.Go); !ok || isGo {
			continue
		}
		common := call.Common()
		w := Waiting{Call: call, Ctx: code.ArgumentOf(common, code.Context)}
		switch code.CalleeName(common) {
		case code.WorkPool + ".Do", Workpool + "Keyed.Do", Workpool + "Batcher.Flush", Workpool + "Batcher.Close",
			code.WorkPool + ".Wait", Workpool + "Map", Workpool + "Future.Wait", Workpool + "Keyed.Wait":
			w.From = c.WorkpoolOf(common)
		case code.WorkPool + ".Close", code.WorkPool + ".Shutdown":
			if c.parentOf(common.Args[0]) != nil {
				w.From = c.WorkpoolOf(common)
			}
		case Workpool + "Group.Wait":
			if made := c.maker(common.Args[0]); made != nil {
				w.From, w.Ctx = c.WorkpoolOf(common), code.ArgumentOf(made, code.Context)
			}
		default:
			if closure, ok := common.Value.(*ssa.MakeClosure); ok && len(common.Args) == 0 {
				found = append(found, c.WaitsIn(closure.Fn.(*ssa.Function))...)
			}
			for _, inner := range c.OfCall(common).Waits {
				w := Waiting{Call: call, Pool: inner.Pool}
				if inner.Pool.Param != code.NoParam {
					w.From = code.Arguments(common)[inner.Pool.Param]
				}
				if inner.Context != code.NoParam {
					w.Ctx = code.Arguments(common)[inner.Context]
				}
				found = append(found, w)
			}
		}
		if w.From != nil {
			found = append(found, w)
		}
	}
	return found
}

// ContextSource returns which of fn's parameters ctx may derive from, or NoParam.
func (c *Package) ContextSource(fn *ssa.Function, ctx ssa.Value, depth int) int {
	if ctx == nil || depth == 0 {
		return code.NoParam
	}
	for _, o := range c.Origins(ctx) {
		if i := code.ParamIndex(fn, o.Root); i != code.NoParam {
			return i
		}
		var inputs []ssa.Value
		if call, _ := code.ResultOf(o.Root); call != nil {
			inputs = slices.Clone(code.Arguments(&call.Call))
			if own := code.ArgumentOf(&call.Call, code.Context); own != nil {
				inputs = []ssa.Value{own}
			}
		}
		for _, v := range c.InitialFields(o.Root) {
			inputs = append(inputs, v)
		}
		for _, v := range inputs {
			if i := c.ContextSource(fn, v, depth-1); i != code.NoParam {
				return i
			}
		}
	}
	return code.NoParam
}

func (c *Package) addWaits(s *Summary, fn *ssa.Function) {
	if !c.usesWorkpool {
		return
	}
	for _, w := range c.WaitsIn(fn) {
		if w.From != nil {
			w.Pool = c.PoolOf(fn, w.From, w.Pool.Path)
		}
		if w.Pool.Global != "" || w.Pool.Param != code.NoParam {
			s.Waits = add(s.Waits, Wait{w.Pool, c.ContextSource(fn, w.Ctx, 8)})
		}
	}
}
