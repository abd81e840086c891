package check

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var writer = &Check{
	Name:  "writer",
	Finds: "an io.Writer that keeps the slice which it is given",
	run: func(p *Pass) {
		for _, fn := range p.Funcs {
			sig := fn.Signature
			if fn.Name() != "Write" || sig.Recv() == nil || sig.Params().Len() != 1 || !isBytes(sig.Params().At(0).Type()) ||
				sig.Results().Len() != 2 || code.InTest(p.Fset, fn.Pos()) { // a test knows who writes to its fakes
				continue
			}
			if slices.ContainsFunc(p.Of(fn).Keeps, func(k summary.Keep) bool { return k.Of == summary.Ref{Param: 1} && k.How != summary.Assigned }) {
				p.report(fn.Pos(), "Write keeps %s, but callers such as fmt, log and bufio use that memory again as soon as it returns: keep a bytes.Clone of it", fn.Params[1].Name())
			}
		}
	},
}

var batch = &Check{
	Name:  "batch",
	Finds: "a Batcher's Flush function that keeps its slice",
	run: eachCall(func(p *Pass, call ssa.CallInstruction) {
		if code.CalleeName(call.Common()) != code.Basin+"workpool.NewBatcher" {
			return
		}
		given := p.Sole(code.Initial(code.LoadedFrom(call.Common().Args[1]), "Flush")).Root
		if closure, ok := given.(*ssa.MakeClosure); ok {
			given = closure.Fn
		}
		flush, _ := given.(*ssa.Function)
		if flush == nil || len(flush.Params) != 2 {
			return
		}
		isBatch := func(v ssa.Value) bool {
			return slices.ContainsFunc(p.Origins(v), func(o summary.Origin) bool { return o.Root == flush.Params[1] && o.Path == "" })
		}
		if slices.ContainsFunc(code.Within[ssa.Instruction](flush), code.Waits) {
			return // it may wait for whoever it gives the slice to
		}
		for _, instr := range code.Instructions[ssa.Instruction](flush) {
			if slices.ContainsFunc(p.keptBy(instr), isBatch) {
				at := instr
				if flush.Synthetic != "" {
					at = call
				}
				p.report(p.posOf(at), "Flush keeps its slice, but the batcher reuses that for a later batch: copy it with slices.Clone")
			}
		}
	}),
}

// keptBy returns the values that instr leaves where they outlive its function.
func (p *Pass) keptBy(instr ssa.Instruction) (kept []ssa.Value) {
	outlives := func(v ssa.Value) bool {
		return slices.ContainsFunc(p.Origins(v), func(o summary.Origin) bool {
			_, isParam := o.Root.(*ssa.Parameter)
			return isParam || o.Root.Parent() != instr.Parent() || instr.Parent().Synthetic != ""
		})
	}
	switch instr := instr.(type) {
	case *ssa.Send:
		return []ssa.Value{instr.X}
	case *ssa.Go:
		return instr.Call.Args
	case *ssa.MapUpdate:
		if outlives(instr.Map) {
			return []ssa.Value{instr.Value}
		}
	case *ssa.Store:
		if call := code.CallTo(instr.Val, "append"); call != nil && outlives(instr.Addr) {
			return code.Listed(call.Args[1])
		} else if outlives(instr.Addr) {
			return []ssa.Value{instr.Val}
		}
	case *ssa.Call:
		for _, k := range p.OfCall(&instr.Call).Keeps {
			if args := code.Arguments(&instr.Call); k.Of.Path == "" && (k.In.Param == code.NoParam || outlives(args[k.In.Param])) {
				kept = append(kept, args[k.Of.Param])
			}
		}
	}
	return kept
}
