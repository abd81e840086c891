package summary

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/names"
)

// An Edit is a change that a function may make to what path leads to from root.
type Edit struct {
	Root ssa.Value
	Path access.Path
	Kind WriteKind
	At   ssa.Instruction
}

// EditsIn returns the edits of fn, of its literals and of what they call.
func (c *Package) EditsIn(fn *ssa.Function) []Edit {
	edits, ok := c.edits[fn]
	if ok {
		return edits
	}
	c.edits[fn] = nil // for a literal that calls itself
	e := editor{Package: c}
	for _, e.at = range code.Within[ssa.Instruction](fn) {
		switch instr := e.at.(type) {
		case *ssa.Store:
			e.store(instr)
		case *ssa.MapUpdate:
			e.update(instr)
		case *ssa.Slice:
			if code.IsZero(instr.High) && !code.IsZero(instr.Max) {
				e.record(instr.X, "", Empties)
			}
		case ssa.CallInstruction:
			e.call(instr.Common())
		}
	}
	c.edits[fn] = e.found
	return e.found
}

type editor struct {
	*Package
	at    ssa.Instruction
	found []Edit
}

func (e *editor) record(v ssa.Value, p access.Path, kind WriteKind) {
	for _, o := range e.Origins(v) {
		if full := o.Path + p; !full.TooLong() {
			e.found = append(e.found, Edit{o.Root, full, kind, e.at})
		}
	}
}

func (e *editor) store(st *ssa.Store) {
	if _, isVariable := st.Addr.(*ssa.Alloc); isVariable {
		return
	}
	for _, to := range e.Origins(st.Addr) {
		e.found = append(e.found, Edit{to.Root, to.Path, e.storeKind(to, st.Val), st})
		for _, addr := range code.Users[*ssa.FieldAddr](code.LoadedFrom(st.Val)) { // as in *r = Reader{buf: buf}
			field := e.Step(addr.X.Type(), addr.Field)
			if v := code.Initial(addr.X, field.Name()); field.Kept() && v != nil && !code.IsZero(v) && !code.IsNew(v) {
				e.found = append(e.found, Edit{to.Root, to.Path + field, Reslices, st})
			}
		}
	}
}

func (e *editor) storeKind(to Origin, v ssa.Value) WriteKind {
	if code.IsZero(v) || code.StructOf(v.Type()) != nil && to.Path == "" {
		return Zeroes
	}
	if !code.Is[*types.Slice](v.Type()) && !code.IsTypeParam(v.Type()) {
		return Replaces
	}
	kind := Replaces
	if code.IsNew(v) && isOutgrown(to.Path, e.at) {
		kind = Reslices
	}
	for _, from := range e.Origins(v) {
		switch {
		case from.Root != to.Root || from.Path != to.Path+access.Deref:
		case from.Shape&Shortened != 0:
			return Empties
		case from.Shape.OnlyGrows():
			kind = Grows
		case kind != Grows:
			kind = Reslices
		}
	}
	return kind
}

// isOutgrown reports whether st gives the kept field other memory only if the old has too little room.
// To its callers that is the same memory, since the field's next user gets whichever it is.
func isOutgrown(field access.Path, st ssa.Instruction) bool {
	f := code.FieldOf(st.(*ssa.Store).Addr)
	return field.Kept() && !code.IsUnavoidable(st.Block()) && slices.ContainsFunc(code.Within[*ssa.Call](st.Parent()), func(call *ssa.Call) bool {
		return code.CalleeName(&call.Call) == "cap" && code.LoadedField(call.Call.Args[0]) == f
	})
}

// update counts an insertion as growth only in a map that is a value of its
// own. One in a field is as often a cache that is meant to last.
func (e *editor) update(up *ssa.MapUpdate) {
	if code.LoadedField(up.Map) == nil && code.LiteralOf(up.Key) == "" {
		e.record(up.Map, "", Grows)
	}
}

func (e *editor) call(call *ssa.CallCommon) {
	args, name := code.Arguments(call), code.ShortName(call)
	if _, ok := call.Value.(*ssa.Builtin); ok {
		if name == "clear" || name == "delete" {
			e.record(args[0], "", Empties)
		}
		return
	}
	sum := e.OfCall(call)
	explained := false
	for _, w := range sum.Writes {
		e.record(args[w.To.Param], w.To.Path, w.Kind)
		if variable, ok := code.Unwrap(args[w.To.Param]).(*ssa.Alloc); ok && w.Kind == Decodes {
			for _, v := range code.Assignments(variable) { // decoders follow pointers
				e.record(v, "", Decodes)
			}
		}
		explained = explained || w.Kind.Resets()
	}
	switch fn := code.Declared(call); {
	case fn == nil && sum == nothing:
		e.callValue(call)
	case fn != nil && !explained && names.Reset(name):
		for _, arg := range args[:min(1, len(args))] {
			e.record(arg, "", HandsOff)
		}
	case names.DecodeSelf(name):
		e.record(args[0], "", Decodes)
	}
	for i, arg := range args {
		if !Accumulates(code.Concrete(arg)) {
			continue
		}
		switch isReceiver := i == 0 && call.IsInvoke(); {
		case isReceiver && names.Write(name):
			e.record(arg, "", Grows)
		case isReceiver || !types.IsInterface(arg.Type()):
		case code.Method(arg.Type(), "Read") != nil:
			e.record(arg, "", Drains)
		case code.Method(arg.Type(), "Write") != nil:
			e.record(arg, "", Grows)
		}
	}
}

// callValue records a call of a function value. Unless that is a literal, only its name tells what it does.
func (e *editor) callValue(call *ssa.CallCommon) {
	kind := Lends
	for _, o := range e.Origins(call.Value) {
		if closure, ok := o.Root.(*ssa.MakeClosure); ok {
			for _, w := range e.writesOf(closure.Fn.(*ssa.Function)) {
				if w.To.Param < len(call.Args) {
					e.record(call.Args[w.To.Param], w.To.Path, w.Kind)
				}
			}
		} else if names.ResetHook(o.Root.Name() + o.Path.String()) {
			kind = HandsOff
		}
	}
	for _, arg := range call.Args {
		e.record(arg, "", kind)
	}
}

// maxWrites bounds the writes that a summary lists one by one.
const maxWrites = 64

// writesOf returns the edits that fn makes through its parameters. Past the
// bound, the deepest are replaced by a note that their field is altered.
func (c *Package) writesOf(fn *ssa.Function) (writes []Write) {
	var all []Write
	for _, e := range c.EditsIn(fn) {
		if i := code.ParamIndex(fn, e.Root); i != code.NoParam && e.Kind != Lends {
			all = append(all, Write{Ref{i, e.Path}, e.Kind})
		}
	}
	slices.SortStableFunc(all, func(a, b Write) int { return max(a.To.Path.Len(), 2) - max(b.To.Path.Len(), 2) })
	seen := map[Write]bool{}
	for _, w := range all {
		if !seen[w] && len(writes) >= maxWrites && w.To.Path.Len() > 2 {
			w = Write{Ref{w.To.Param, w.To.Path.First()}, Alters}
		}
		if !seen[w] {
			seen[w], writes = true, append(writes, w)
		}
	}
	return writes
}

// Accumulates reports whether a t remembers what is written to it, as buffers and hashes do.
func Accumulates(t types.Type) bool {
	if name := code.TypeName(t); name == "" || name == "bytes.Buffer" || name == "strings.Builder" {
		return name != ""
	}
	return code.Method(t, "Write") != nil && code.Method(t, "Reset") != nil && (code.Method(t, "Sum") != nil || code.Method(t, "Bytes") != nil)
}
