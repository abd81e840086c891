package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

const (
	transport = "net/http.Transport"
	client    = "net/http.Client"
	database  = "database/sql.DB"
)

var perCall = &Check{
	Name:  "per-call",
	Finds: "an http.Transport or a sql.DB that is made for each call",
	run: func(p *Pass) {
		for _, made := range code.Instructions[*ssa.Alloc](p.Funcs...) {
			if code.TypeName(made.Type()) == transport {
				p.checkLife(made, made, transport, life{}, maxCalls)
			}
		}
		for _, call := range code.Instructions[*ssa.Call](p.Funcs...) {
			switch code.CalleeName(&call.Call) {
			case transport + ".Clone":
				p.checkLife(call, call, transport, life{}, maxCalls)
			case "database/sql.Open", "database/sql.OpenDB":
				p.checkLife(call, code.Result(call, 0), database, life{}, maxCalls)
			}
		}
	},
}

// maxCalls is how far a pool of connections is followed into callees, and out to callers.
const maxCalls = 4

// A life is all that becomes of a pool of connections in one function.
type life struct {
	used     bool
	closed   bool // or it keeps no connection
	lasts    bool // it is used in a loop, or goes where it cannot be followed
	returned bool
}

// checkLife reports the pool v, which is new at instr, if it serves one call of a function that has many.
func (p *Pass) checkLife(instr ssa.Instruction, v ssa.Value, kind string, l life, depth int) {
	fn := instr.Parent()
	l.follow(v, instr.Block(), maxCalls, map[ssa.Value]bool{})
	switch {
	case l.lasts || code.InTest(p.Fset, fn.Pos()):
	case l.returned:
		for _, site := range p.Calls[fn] {
			if call := site.Value(); call != nil && depth > 0 && code.Result(call, 0) != nil {
				p.checkLife(call, code.Result(call, 0), kind, life{closed: l.closed}, depth-1)
			}
		}
	case !l.used:
	case kind == transport && !l.closed && p.recurs(instr, false, maxCalls):
		p.report(p.posOf(instr), "this http.Transport serves one call, so each call dials anew and leaves its connection open: make it once, and share it")
	// Code that closes its database may be a one-off job, or have many databases to visit.
	case kind == database && (!l.closed || hasFixedArguments(instr)) && p.recurs(instr, l.closed, maxCalls):
		p.report(p.posOf(instr), "this sql.DB serves one call, so each call connects anew: open it once, and share it")
	}
}

// follow notes the uses of v, which is or holds a pool that is made in the block made.
func (l *life) follow(v ssa.Value, made *ssa.BasicBlock, depth int, seen map[ssa.Value]bool) {
	if seen[v] {
		return
	}
	seen[v] = true
	for _, instr := range code.Referrers(v) {
		switch instr := instr.(type) {
		case *ssa.BinOp:
		case *ssa.MakeInterface, *ssa.Phi, *ssa.UnOp:
			l.follow(instr.(ssa.Value), made, depth, seen)
		case *ssa.FieldAddr:
			if f := code.FieldOf(instr); f == nil {
				l.lasts = true
			} else if f.Name() == "DisableKeepAlives" {
				l.closed = true
			} else if slices.Contains([]string{transport, client, database, "net/http.RoundTripper"}, code.TypeName(f.Type())) {
				l.follow(instr, made, depth, seen)
			}
		case *ssa.Store:
			holder := instr.Addr
			if field, ok := holder.(*ssa.FieldAddr); ok && instr.Val == v {
				holder = field.X
			}
			if _, isLocal := holder.(*ssa.Alloc); isLocal {
				l.follow(holder, made, depth, seen)
			} else {
				l.lasts = l.lasts || instr.Val == v
			}
		case *ssa.MakeClosure: // a literal that sends requests may run any number of times
			var inner life
			inner.follow(instr.Fn.(*ssa.Function).FreeVars[slices.Index(instr.Bindings, v)], nil, depth, seen)
			l.closed, l.lasts = l.closed || inner.closed, l.lasts || inner.lasts || inner.used || inner.returned
		case *ssa.Return:
			l.returned = true
		case ssa.CallInstruction:
			l.call(instr, v, made, depth, seen)
		default:
			l.lasts = true
		}
	}
}

func (l *life) call(site ssa.CallInstruction, v ssa.Value, made *ssa.BasicBlock, depth int, seen map[ssa.Value]bool) {
	call := site.Common()
	_, starts := site.(*ssa.Go)
	i, callee, name := slices.Index(call.Args, v), code.Callee(call), code.ShortName(call)
	switch {
	case i < 0 || starts || code.InLoop(site.Block(), made):
		l.lasts = true
	case i == 0 && call.Signature().Recv() != nil && slices.Contains([]string{transport, client, database}, code.TypeName(v.Type())):
		l.closed = l.closed || name == "Close" || name == "CloseIdleConnections"
		l.used = l.used || !slices.Contains([]string{"Close", "CloseIdleConnections", "CancelRequest", "Clone", "Driver"}, name)
		l.lasts = l.lasts || slices.Contains([]string{"Conn", "Prepare", "PrepareContext"}, name) // which may be kept in its place
	case callee != nil && depth > 0:
		var inner life
		inner.follow(callee.Params[i], nil, depth-1, seen)
		l.used, l.closed, l.lasts = l.used || inner.used, l.closed || inner.closed, l.lasts || inner.lasts || inner.returned
	default:
		l.lasts = true
	}
}

// recurs reports whether instr runs for each HTTP request that is served or,
// unless onlyServed, in a loop or for each call of a library's function.
func (p *Pass) recurs(instr ssa.Instruction, onlyServed bool, depth int) bool {
	fn := instr.Parent()
	takes := func(name string) bool {
		return slices.ContainsFunc(fn.Params, func(v *ssa.Parameter) bool { return code.TypeName(v.Type()) == name })
	}
	// With no input, it is as likely a Run or a Start. A receiver that is copied is input.
	hasInput := fn.Signature.Params().Len() > 0 || len(fn.Params) > 0 && code.StructOf(fn.Params[0].Type()) != nil
	switch {
	case code.InTest(p.Fset, fn.Pos()):
		return false
	case takes("net/http.ResponseWriter") && takes("net/http.Request"):
		return true
	case !onlyServed && (code.InLoop(instr.Block(), nil) || code.IsExported(fn) && hasInput):
		return true
	}
	return depth > 0 && slices.ContainsFunc(p.Calls[fn], func(call ssa.CallInstruction) bool { return p.recurs(call, onlyServed, depth-1) })
}

// hasFixedArguments reports whether instr is a call with the same strings each time: constants, package variables or the environment's.
func hasFixedArguments(instr ssa.Instruction) bool {
	call, ok := instr.(*ssa.Call)
	return ok && !slices.ContainsFunc(call.Call.Args, func(arg ssa.Value) bool {
		_, isConstant := arg.(*ssa.Const)
		_, isGlobal := code.LoadedFrom(arg).(*ssa.Global)
		return !code.Is[*types.Basic](arg.Type()) || !isConstant && !isGlobal && (code.CallTo(arg, "os.Getenv") == nil || !hasFixedArguments(arg.(ssa.Instruction)))
	}) && len(call.Call.Args) > 0
}
