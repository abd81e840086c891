package misuse

import (
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"
)

// An edit is a change that a function may make to what path leads to from root.
type edit struct {
	root ssa.Value
	path path
	kind writeKind
	at   ssa.Instruction
}

// editsIn returns the edits of fn, of its literals and of what they call.
func (c *checker) editsIn(fn *ssa.Function) []edit {
	edits, ok := c.edits[fn]
	if ok {
		return edits
	}
	e := editor{checker: c}
	for _, e.at = range within[ssa.Instruction](fn) {
		switch instr := e.at.(type) {
		case *ssa.Store:
			e.store(instr)
		case *ssa.MapUpdate:
			e.update(instr)
		case *ssa.Slice:
			if isZero(instr.High) && !isZero(instr.Max) {
				e.record(instr.X, "", empties)
			}
		case ssa.CallInstruction:
			e.call(instr.Common())
		}
	}
	c.edits[fn] = e.found
	return e.found
}

type editor struct {
	*checker
	at    ssa.Instruction
	found []edit
}

func (e *editor) record(v ssa.Value, p path, kind writeKind) {
	for _, o := range e.origins(v) {
		if full := o.path + p; !full.tooLong() {
			e.found = append(e.found, edit{o.root, full, kind, e.at})
		}
	}
}

func (e *editor) store(st *ssa.Store) {
	if _, isVariable := st.Addr.(*ssa.Alloc); isVariable {
		return
	}
	for _, to := range e.origins(st.Addr) {
		e.found = append(e.found, edit{to.root, to.path, e.storeKind(to, st.Val), st})
		for field, v := range e.initialFields(loadedFrom(st.Val)) {
			if field.endsIn("+") && !isZero(v) && !isNew(v) { // as in *r = Reader{buf: buf}
				e.found = append(e.found, edit{to.root, to.path + field, reslices, st})
			}
		}
	}
}

func (e *editor) storeKind(to origin, v ssa.Value) writeKind {
	if isZero(v) || structOf(v.Type()) != nil && to.path == "" {
		return zeroes
	}
	if !is[*types.Slice](v.Type()) && !isTypeParam(v.Type()) {
		return replaces
	}
	kind := replaces
	for _, from := range e.origins(v) {
		switch {
		case from.root != to.root || from.path != to.path+deref:
		case from.shape&shortened != 0:
			return empties
		case from.shape.onlyGrows():
			kind = grows
		case kind != grows:
			kind = reslices
		}
	}
	return kind
}

// update counts an insertion as growth only in a map that is a value of its
// own. One in a field is as often a cache that is meant to last.
func (e *editor) update(up *ssa.MapUpdate) {
	if loadedField(up.Map) == nil && literalOf(up.Key) == "" {
		e.record(up.Map, "", grows)
	}
}

func (e *editor) call(call *ssa.CallCommon) {
	args, name := arguments(call), shortName(call)
	if _, ok := call.Value.(*ssa.Builtin); ok {
		if name == "clear" || name == "delete" {
			e.record(args[0], "", empties)
		}
		return
	}
	sum := e.summaryOf(call)
	explained := false
	for _, w := range sum.Writes {
		e.record(args[w.To.Param], w.To.Path, w.Kind)
		if variable, ok := unwrap(args[w.To.Param]).(*ssa.Alloc); ok && w.Kind == decodes {
			for _, v := range assignments(variable) { // decoders follow pointers
				e.record(v, "", decodes)
			}
		}
		explained = explained || w.Kind.resets()
	}
	switch fn := declared(call); {
	case fn == nil && sum == nothing:
		for _, arg := range args {
			e.record(arg, "", handsOff)
		}
	case fn != nil && !explained && isResetName(name):
		for _, arg := range args[:min(1, len(args))] {
			e.record(arg, "", handsOff)
		}
	case name == "UnmarshalVT":
		e.record(args[0], "", decodes)
	}
	for i, arg := range args {
		if !accumulates(concrete(arg)) {
			continue
		}
		switch isReceiver := i == 0 && call.IsInvoke(); {
		case isReceiver && strings.HasPrefix(name, "Write"):
			e.record(arg, "", grows)
		case isReceiver || !types.IsInterface(arg.Type()):
		case method(arg.Type(), "Read") != nil:
			e.record(arg, "", empties) // reading drains it
		case method(arg.Type(), "Write") != nil:
			e.record(arg, "", grows)
		}
	}
}

func isResetName(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "reset") || strings.HasPrefix(name, "clear") || name == "truncate"
}

// concrete returns the type that v had before it was converted to an interface.
func concrete(v ssa.Value) types.Type {
	switch v := v.(type) {
	case *ssa.MakeInterface:
		return v.X.Type()
	case *ssa.ChangeInterface:
		return v.X.Type()
	}
	return v.Type()
}

// accumulates reports whether a t remembers what is written to it, as buffers and hashes do.
func accumulates(t types.Type) bool {
	if name := typeName(t); name == "" || name == "bytes.Buffer" || name == "strings.Builder" {
		return name != ""
	}
	return method(t, "Write") != nil && method(t, "Reset") != nil && (method(t, "Sum") != nil || method(t, "Bytes") != nil)
}
