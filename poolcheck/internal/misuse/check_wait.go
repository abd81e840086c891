package misuse

import (
	"math"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// This file reports a task that waits on its own workpool with a context other than its own.

const workpool = basin + "workpool."

// argumentOf returns the first argument of call that has the named type, or nil.
func argumentOf(call *ssa.CallCommon, name string) ssa.Value {
	if i := slices.IndexFunc(call.Args, func(v ssa.Value) bool { return typeName(v.Type()) == name }); i >= 0 {
		return call.Args[i]
	}
	return nil
}

// maker returns the call of package workpool that made v, such as a group or a future, or nil.
func (c *checker) maker(v ssa.Value) *ssa.CallCommon {
	if from := c.origins(v); len(from) == 1 && from[0].path == "" {
		if call, _ := resultOf(from[0].root); call != nil && strings.HasPrefix(calleeName(&call.Call), workpool) {
			return &call.Call
		}
	}
	return nil
}

// workpoolOf returns the pool on which call, of package workpool, acts, or nil.
func (c *checker) workpoolOf(call *ssa.CallCommon) ssa.Value {
	if pool := argumentOf(call, workPool); pool != nil || len(call.Args) == 0 {
		return pool
	}
	if made := c.maker(call.Args[0]); made != nil {
		return argumentOf(made, workPool)
	}
	return nil
}

// A waiting is a call that waits for tasks of a pool.
type waiting struct {
	call ssa.CallInstruction
	from ssa.Value // pool.Path leads from it to the pool; nil for a global of the callee's choice
	pool poolRef
	ctx  ssa.Value // nil if the callee supplies one
}

// waitsIn returns the waits of fn and of the literals that it calls.
func (c *checker) waitsIn(fn *ssa.Function) (found []waiting) {
	for instr := range instructions(fn) {
		call, ok := instr.(ssa.CallInstruction)
		if _, isGo := instr.(*ssa.Go); !ok || isGo {
			continue
		}
		common := call.Common()
		w := waiting{call: call, ctx: argumentOf(common, contextType)}
		switch calleeName(common) {
		case workPool + ".Do", workPool + ".Wait", workpool + "Map", workpool + "Future.Wait", workpool + "Keyed.Wait":
			w.from = c.workpoolOf(common)
		case workpool + "Group.Wait":
			if made := c.maker(common.Args[0]); made != nil {
				w.from, w.ctx = c.workpoolOf(common), argumentOf(made, contextType)
			}
		default:
			if closure, ok := common.Value.(*ssa.MakeClosure); ok && len(common.Args) == 0 {
				found = append(found, c.waitsIn(closure.Fn.(*ssa.Function))...)
			}
			for _, inner := range c.summaryOf(common).Waits {
				w := waiting{call: call, pool: inner.Pool}
				if inner.Pool.Param != noParam {
					w.from = arguments(common)[inner.Pool.Param]
				}
				if inner.Context != noParam {
					w.ctx = arguments(common)[inner.Context]
				}
				found = append(found, w)
			}
		}
		if w.from != nil {
			found = append(found, w)
		}
	}
	return found
}

// contextSource returns which of fn's parameters ctx may derive from, or noParam.
func (c *checker) contextSource(fn *ssa.Function, ctx ssa.Value, depth int) int {
	if ctx == nil || depth == 0 {
		return noParam
	}
	for _, o := range c.origins(ctx) {
		if i := paramIndex(fn, o.root); i != noParam {
			return i
		}
		var inputs []ssa.Value
		if call, _ := resultOf(o.root); call != nil {
			inputs = slices.Clone(arguments(&call.Call))
			if own := argumentOf(&call.Call, contextType); own != nil {
				inputs = []ssa.Value{own}
			}
		}
		for _, v := range c.initialFields(o.root) {
			inputs = append(inputs, v)
		}
		for _, v := range inputs {
			if i := c.contextSource(fn, v, depth-1); i != noParam {
				return i
			}
		}
	}
	return noParam
}

func (c *checker) addWaits(s *summary, fn *ssa.Function) {
	if !c.usesWorkpool {
		return
	}
	for _, w := range c.waitsIn(fn) {
		if w.from != nil {
			w.pool = c.poolOf(fn, w.from, w.pool.Path)
		}
		if w.pool.Global != "" || w.pool.Param != noParam {
			s.Waits = add(s.Waits, wait{w.pool, c.contextSource(fn, w.ctx, 8)})
		}
	}
}

// checkWaits looks into the task, if any, that call gives to a pool.
func (c *checker) checkWaits(call ssa.CallInstruction) {
	common := call.Common()
	if !c.usesWorkpool || !strings.HasPrefix(calleeName(common), workpool) || len(common.Args) < 2 {
		return
	}
	pools, tasks := c.origins(c.workpoolOf(common)), c.origins(common.Args[len(common.Args)-1])
	if len(pools) != 1 || len(tasks) != 1 || c.isUnlimited(pools[0].root) {
		return
	}
	task, _ := tasks[0].root.(*ssa.Function)
	var receiver ssa.Value // of a method value
	if closure, ok := tasks[0].root.(*ssa.MakeClosure); ok {
		if task = closure.Fn.(*ssa.Function); task.Parent() == nil {
			receiver = closure.Bindings[0]
		}
	}
	if task == nil {
		return
	}
	for _, w := range c.waitsIn(task) {
		at := w.call
		if receiver != nil {
			at = call
			if w.from == task.FreeVars[0] {
				w.from = receiver
			}
		}
		if c.waitsOn(w, pools[0]) && c.contextSource(task, w.ctx, 8) == noParam {
			c.report(c.posOf(at), "self-wait",
				"the task submitted %s waits on its own pool with a context other than its own, so it keeps its slot and a full pool deadlocks: pass on the context that Submit or Do gives the task",
				c.where(call))
		}
	}
}

func (c *checker) waitsOn(w waiting, pool origin) bool {
	if w.from == nil {
		return w.pool.Global == pool.root.String() && w.pool.Path == pool.path
	}
	from := c.origins(w.from)
	return len(from) == 1 && from[0].root == pool.root && from[0].path+w.pool.Path == pool.path
}

// isUnlimited reports whether pool was made here with workpool.Unlimited workers.
func (c *checker) isUnlimited(pool ssa.Value) bool {
	call, _ := resultOf(pool)
	if call == nil {
		return false
	}
	for step, v := range c.initialFields(loadedFrom(argumentOf(&call.Call, workpool+"Config"))) {
		if n, ok := v.(*ssa.Const); ok && step.selector() == ".MaxWorkers" && n.Int64() >= math.MaxInt32 {
			return true
		}
	}
	return false
}
