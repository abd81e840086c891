package flow

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// An invocation is a call whose operands have been evaluated.
type invocation struct {
	site   ssa.CallInstruction
	callee *value
	args   []*value
}

func (w *walker) prepare(site ssa.CallInstruction) invocation {
	return invocation{site, w.eval(site.Common().Value), w.evalAll(code.Arguments(site.Common()))}
}

// call makes the call, and runs next for each way in which it can return.
func (w *walker) call(f *frame, inv invocation, next func(results []*value)) {
	w.at = inv.site
	common := inv.site.Common()
	if b, ok := common.Value.(*ssa.Builtin); ok {
		next([]*value{w.builtin(b.Name(), common, inv.args)})
		return
	}
	if len(inv.args) == 1 && code.IsLoopBody(inv.args[0].fn) && w.canEnter(f, inv.args[0].fn) {
		w.use(inv.callee)
		w.loop(f, inv, 2, func() { next(nil) })
		return
	}
	sum := w.pkg.OfCall(common)
	if fn := inv.callee.fn; fn != nil && !common.IsInvoke() && sameArity(fn.Signature, common.Signature()) {
		if w.canEnter(f, fn) {
			w.enter(f, inv, next)
			return
		}
		if len(fn.FreeVars) == 0 {
			sum = w.pkg.Of(fn)
		}
	}
	if inv.callee.param != 0 && !common.IsInvoke() {
		push(&w.trail, &w.callbacks, inv)
	}
	for _, r := range inv.callee.undoes {
		r.at = inv.site
		w.release(&r)
	}
	w.lend(f, inv, sum, func() { w.fork(f, inv, sum, next) })
}

// fork runs next after each outcome of the call that is possible on this path.
func (w *walker) fork(f *frame, inv invocation, sum *summary.Summary, next func(results []*value)) {
	possible := false
	for i := range sum.Outcomes {
		o := &sum.Outcomes[i]
		if w.backwards {
			o = &sum.Outcomes[len(sum.Outcomes)-1-i]
		}
		w.try(func() {
			w.at = inv.site
			for _, n := range o.Needs {
				if !w.meets(w.follow(inv.args[n.Of.Param], n.Of.Path), n) {
					return
				}
			}
			possible = true
			results := w.apply(inv, sum, o)
			if call, ok := inv.site.(*ssa.Call); ok && len(sum.Outcomes) > 1 {
				w.decide(call, o, append([]ssa.Value{call}, call.Call.Args...)...)
			}
			if len(sum.Outcomes) == 1 || w.admit(f, inv.site) {
				next(results)
			}
		})
	}
	if !possible {
		next(w.apply(inv, sum, new(summary.Outcome)))
	}
}

// sameArity tells a call from one that lies beyond a type assertion which must fail.
func sameArity(a, b *types.Signature) bool {
	return a.Params().Len() == b.Params().Len() && a.Results().Len() == b.Results().Len()
}

// canEnter reports whether fn is a literal or a method value that is not already running.
func (w *walker) canEnter(f *frame, fn *ssa.Function) bool {
	depth := 0
	for ; f != nil; f = f.caller {
		if depth++; f.fn == fn || depth > 4 {
			return false
		}
	}
	return len(fn.Blocks) > 0 && (fn.Parent() != nil || len(fn.FreeVars) > 0)
}

func (w *walker) enter(f *frame, inv invocation, next func([]*value)) {
	fn := inv.callee.fn
	w.entered[fn] = true
	if fn.Parent() == nil {
		w.callers[fn] = inv.site
	}
	w.bindOperands(inv)
	w.run(&frame{fn: fn, call: inv.site, caller: f, resume: func(results []*value) {
		if w.admit(f, inv.site) {
			next(results)
		}
	}}, fn.Blocks[0], 0)
}

// bindOperands gives the literal that inv calls its arguments and captured variables.
func (w *walker) bindOperands(inv invocation) {
	for i, p := range inv.callee.fn.Params {
		w.bind(p, inv.args[i])
	}
	for i, v := range inv.callee.fn.FreeVars {
		w.bind(v, inv.callee.bindings[i])
	}
}

// apply carries out one outcome of a call, and returns its results.
func (w *walker) apply(inv invocation, sum *summary.Summary, o *summary.Outcome) []*value {
	at := func(r summary.Ref) *value { return w.follow(inv.args[r.Param], r.Path) }
	w.useArguments(inv, sum)

	// Everything is named as it was before the call, so look it up first.
	results := w.results(inv, sum, o)
	var addrs, stored []*value
	var freed []*release
	for _, s := range o.Stores {
		addrs, stored = append(addrs, at(s.To)), append(stored, w.instantiate(s.Value, inv.args))
	}
	for _, f := range o.Frees {
		if o.AsksOwner(f) && at(f.Of).pooled == nil {
			continue
		}
		if f.Of.Path != summary.EachElement {
			freed = append(freed, &release{Free: f, at: inv.site, value: at(f.Of)})
			continue
		}
		for _, elem := range inv.args[f.Of.Param].backing().parts {
			// A helper for any number of values usually asks each whether it is the pool's.
			if elem.written != nil && !elem.content.made {
				freed = append(freed, &release{Free: summary.Unnamed(f.Kind), at: inv.site, value: elem.content})
			}
		}
	}

	if len(o.Frees) == 0 {
		w.applyUnknown(inv, sum)
	}
	for i, addr := range addrs {
		w.forget(addr)
		w.assign(addr, stored[i])
	}
	w.releaseAll(freed)
	return results
}

func (w *walker) results(inv invocation, sum *summary.Summary, o *summary.Outcome) []*value {
	common := inv.site.Common()
	sig := common.Signature()
	results := make([]*value, sig.Results().Len())
	for i := range results {
		results[i] = &value{guard: sum.Counts, inputs: inv.args}
		if i < len(o.Results) {
			results[i] = w.instantiate(o.Results[i], inv.args)
		}
	}
	switch name := code.CalleeName(common); {
	case name == "errors.New" || name == "fmt.Errorf":
		results[0].nonNil = true
	case isErrorTest(name):
		results[0].implies = w.operate(token.NEQ, inv.args[0], w.constant("nil"))
	case isPredicate(common) && len(sum.Writes) == 0 && !sum.Counts && !sum.ChangesHands():
		results[0] = w.operate(token.FUNC, inv.callee, inv.args[0])
	case strings.HasPrefix(name, "bytes.Split") || strings.HasPrefix(name, "bytes.Fields"):
		results[0].pieces = inv.args[0]
	}
	for _, v := range sum.Views {
		if len(o.Results) > 0 || !code.Refers(sig.Results().At(v.Result).Type(), true) {
			continue
		}
		of, r := w.follow(inv.args[v.Of.Param], v.Of.Path), results[v.Result]
		switch {
		case v.Into != "":
			r.wraps = true
			w.assign(w.follow(r, v.Into), viewOf(of, false))
		case slices.ContainsFunc(sum.Gets, func(g summary.Get) bool { return g.Result == v.Result }):
			// It is the pool's on some path, and that is the one on which it goes back.
		case of.literal == "" && (r.base == nil || of.isPooled()):
			r.base, r.whole = of, v.Always && v.Shape&summary.Advanced == 0 && !v.Of.Path.Has(access.Element)
		}
	}
	for _, g := range sum.Gets {
		if r := results[g.Result]; r.literal == "" && r.source() == nil && !r.outer {
			r.pooled = inv.site
		}
	}
	for _, u := range sum.Undos {
		if fn := results[u.Func]; fn.literal == "" {
			fn.undoes = append(fn.undoes, release{Free: summary.Unnamed(u.Kind), value: results[u.Of]})
		}
	}
	for _, i := range sum.Leases {
		w.borrow(inv.site, results, i)
	}
	return results
}

func isErrorTest(name string) bool { return name == "errors.Is" || name == "errors.As" }

// isPredicate reports whether call asks a named function a question about one value.
func isPredicate(call *ssa.CallCommon) bool {
	res := call.Signature().Results()
	return !call.IsInvoke() && code.Declared(call) != nil && len(call.Args) == 1 && res.Len() == 1 && code.IsBasic(res.At(0).Type(), types.IsBoolean)
}

func (w *walker) instantiate(t summary.Term, args []*value) *value {
	switch t.Kind {
	case summary.LiteralTerm:
		return w.constant(t.Literal)
	case summary.SameTerm:
		return w.follow(args[t.Of.Param], t.Of.Path)
	case summary.PartTerm:
		return viewOf(w.follow(args[t.Of.Param], t.Of.Path), false)
	}
	return &value{nonNil: t.Kind == summary.NonNilTerm}
}

// applyUnknown allows for a call of which only the possible effects are known.
func (w *walker) applyUnknown(inv invocation, sum *summary.Summary) {
	if code.Waits(inv.site) {
		w.synchronize()
	}
	for _, wr := range sum.Writes {
		if wr.To.Path.Has(access.Element) {
			continue
		}
		addr := w.follow(inv.args[wr.To.Param], wr.To.Path)
		switch {
		case wr.Kind == summary.Empties:
			w.empty(addr)
		case wr.Kind == summary.Reslices && addr.content != nil:
			set(&w.trail, &addr.content, viewOf(addr.content, false))
		case wr.Kind <= summary.Zeroes && !sum.Reuses(wr.To):
			w.forget(addr)
			w.assign(addr, new(value))
		}
	}
	for _, k := range sum.Keeps {
		w.applyKeep(k, inv.args)
	}
	w.passOn(inv)
	w.post(inv)
	for i, arg := range inv.args {
		w.blur(arg)
		if !w.entered[arg.fn] || len(sum.Loans) == 0 {
			w.forgetCaptured(arg)
		}
		if !slices.Contains(sum.Borrows, i) {
			w.handOver(arg)
		}
	}
}

func (w *walker) builtin(name string, call *ssa.CallCommon, args []*value) *value {
	switch {
	case name == "len" || name == "cap":
		return w.operate(token.FUNC, w.constant(name), args[0])
	case name == "recover":
		return w.constant("nil") // the walk does not follow panics
	case code.IsUnsafeView(name):
		return viewOf(args[0], false)
	}
	w.use(args...)
	switch name {
	case "append":
		result := viewOf(args[0], true)
		if code.IsClipped(call.Args[0]) {
			result = new(value)
		}
		if len(code.Listed(call.Args[len(args)-1])) > 0 {
			for _, elem := range args[1].backing().parts {
				set(&w.trail, &result.parts, append(result.parts, elem))
			}
		}
		return result
	case "copy":
		if s, ok := call.Args[0].Type().Underlying().(*types.Slice); ok && code.Refers(s.Elem(), false) {
			w.forget(args[0].backing())
		}
	case "clear", "delete":
		w.empty(args[0])
	}
	return new(value)
}

// applyKeep shares an argument as k says.
func (w *walker) applyKeep(k summary.Keep, args []*value) {
	v := w.follow(args[k.Of.Param], k.Of.Path)
	if k.Part {
		v = viewOf(v, false)
	}
	in := &value{outer: true}
	if k.In.Param != code.NoParam {
		in = args[k.In.Param]
	}
	switch {
	case k.How == summary.Sent:
		w.send(nil, in, v, 0)
	case k.How == summary.Assigned && k.In.Param != code.NoParam:
		w.assign(w.follow(in, k.In.Path), v)
	default:
		w.insert(in, v)
	}
}
