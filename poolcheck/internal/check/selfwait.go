package check

import (
	"cmp"
	"math"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var selfWait = &Check{
	Name:  "self-wait",
	Finds: "a task that can deadlock its own workpool",
	run:   eachCall((*Pass).checkWaits),
}

// checkWaits looks into the task, if any, that call gives to a pool.
func (p *Pass) checkWaits(call ssa.CallInstruction) {
	common := call.Common()
	if !strings.HasPrefix(code.CalleeName(common), summary.Workpool) || len(common.Args) < 2 {
		return
	}
	pools := p.Origins(p.WorkpoolOf(common))
	task, receiver := p.funcOf(cmp.Or(p.flushOf(common), common.Args[len(common.Args)-1]))
	if len(pools) != 1 || task == nil || p.isUnlimited(pools[0].Root) {
		return
	}
	for _, w := range p.WaitsIn(task) {
		at := w.Call
		if receiver != nil {
			at = call
			if w.From == task.FreeVars[0] {
				w.From = receiver
			}
		}
		if p.waitsOn(w, pools[0]) && p.ContextSource(task, w.Ctx, 8) == code.NoParam {
			p.report(p.posOf(at),
				"the task submitted %s waits on its own pool with a context other than its own, so it keeps its slot and a full pool deadlocks: %s",
				p.where(call), remedy(common, w.Call.Common()))
		}
	}
}

func (p *Pass) waitsOn(w summary.Waiting, pool summary.Origin) bool {
	if w.From == nil {
		return w.Pool.Global == pool.Root.String() && w.Pool.Path == pool.Path
	}
	from := p.Origins(w.From)
	return len(from) == 1 && from[0].Root == pool.Root && from[0].Path.Join(w.Pool.Path) == pool.Path
}

// isUnlimited reports whether pool was made here with workpool.Unlimited workers.
func (p *Pass) isUnlimited(pool ssa.Value) bool {
	call, _ := code.ResultOf(pool)
	if call == nil {
		return false
	}
	for step, v := range p.InitialFields(code.LoadedFrom(code.ArgumentOf(&call.Call, summary.Workpool+"Config"))) {
		if n, ok := v.(*ssa.Const); ok && step.Name() == "MaxWorkers" && n.Int64() >= math.MaxInt32 {
			return true
		}
	}
	return false
}

// remedy says how the task that submit starts can make wait safe.
func remedy(submit, wait *ssa.CallCommon) string {
	switch {
	case code.CalleeName(wait) == code.WorkPool+".Close":
		return "call Shutdown with the context that Submit or Do gives the task"
	case code.CalleeName(wait) == summary.Workpool+"Batcher.Close":
		return "close the batcher outside the pool"
	case strings.HasSuffix(code.ShortName(submit), "Go"):
		return "start it with Submit, and pass on the context that it is given"
	}
	return "pass on the context that Submit or Do gives the task"
}

// funcOf returns the one function that v can be, or nil. For a method value, it also returns the receiver.
func (p *Pass) funcOf(v ssa.Value) (fn *ssa.Function, receiver ssa.Value) {
	from := p.Origins(v)
	if len(from) != 1 {
		return nil, nil
	}
	fn, _ = from[0].Root.(*ssa.Function)
	if closure, ok := from[0].Root.(*ssa.MakeClosure); ok {
		if fn = closure.Fn.(*ssa.Function); fn.Parent() == nil {
			receiver = closure.Bindings[0]
		}
	}
	return fn, receiver
}
