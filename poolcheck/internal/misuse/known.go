package misuse

import (
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ssa"
)

const (
	basin       = "github.com/basin/basin/"
	syncPool    = "sync.Pool"
	objPool     = basin + "objpool.Pool"
	bufPool     = basin + "bufpool.Pool"
	buffer      = basin + "bufpool.Buffer"
	leaseType   = basin + "connpool.Lease"
	workPool    = basin + "workpool.Pool"
	contextType = "context.Context"
)

func getter(pool poolRef, clean bool) *summary {
	return &summary{Gets: []get{{Pool: pool, Clean: clean, Only: true}}}
}

func putter(pool poolRef, param int, clean bool, boxes ...int) *summary {
	s := freer(ref{Param: param}, putBack)
	s.Puts = []put{{Value: ref{Param: param}, Pool: pool, Clean: clean, Sized: clean}}
	s.Boxes = boxes
	return s
}

func freer(of ref, kind freeKind, stores ...store) *summary {
	return &summary{Outcomes: []outcome{{Frees: []free{{of, kind}}, Stores: stores}}}
}

func viewer(of ref, s shape) *summary {
	return &summary{Views: []view{{Of: of, Shape: s, Always: true}}}
}

func requester(body int) *summary {
	return &summary{Views: []view{{Into: fieldStep("Request", "Body", false), Of: ref{Param: body}}}}
}

func writer(param int, kind writeKind) *summary {
	return &summary{Writes: []write{{ref{Param: param}, kind}}}
}

var (
	nothing     = new(summary)
	receiver    = poolRef{}
	defaultPool = poolRef{Global: basin + "bufpool.default", Param: noParam}
	arenaMemory = ref{Path: arena + deref}

	// These stand for the methods of interfaces, whose code is unknown.
	anyGet    = getter(receiver, true)
	anyPut    = putter(receiver, 1, true)
	anyAppend = viewer(ref{Param: 1}, appended)
)

// known holds the summaries that are given rather than worked out: those of
// the pools themselves, and of functions whose code would mislead.
var known = map[string]*summary{
	syncPool + ".Get": getter(receiver, false),
	syncPool + ".Put": putter(receiver, 1, false, 1),
	objPool + ".Get":  getter(receiver, false),
	objPool + ".Put":  putter(receiver, 1, false),

	bufPool + ".Get":            anyGet,
	bufPool + ".Put":            anyPut,
	basin + "bufpool.Fixed.Get": anyGet,
	basin + "bufpool.Fixed.Put": anyPut,
	basin + "bufpool.Get":       getter(defaultPool, true),
	basin + "bufpool.Put":       putter(defaultPool, 0, true),
	buffer + ".Bytes":           viewer(arenaMemory, advanced),
	buffer + ".Next":            viewer(arenaMemory, advanced),
	buffer + ".Peek":            viewer(arenaMemory, advanced),
	buffer + ".AvailableBuffer": viewer(arenaMemory, advanced),
	buffer + ".Release":         freer(arenaMemory, putBack, store{To: ref{Path: arena}}),
	basin + "objpool.Of":        {MakesNew: true},

	basin + "slab.Slab.New":   viewer(arenaMemory, advanced),
	basin + "slab.Slab.Make":  viewer(arenaMemory, advanced),
	basin + "slab.Slab.Reset": freer(arenaMemory, slabReset, store{To: ref{Path: arena}}),

	basin + "connpool.Pool.Acquire":    {Leases: []int{0}},
	basin + "connpool.Pool.TryAcquire": {Leases: []int{0}},
	basin + "connpool.Pool.Do":         {Loans: []loan{{2, 1, released}}},
	leaseType + ".Value":               {Views: []view{{Shape: advanced}}, Borrows: []int{0}},
	leaseType + ".Release":             freer(ref{}, released),
	leaseType + ".Discard":             freer(ref{}, released),
	leaseType + ".Hijack":              freer(ref{}, hijacked),

	"sync.Map.Store":          {Keeps: []keep{{Param: 2}}},
	"sync.Map.LoadOrStore":    {Keeps: []keep{{Param: 2}}},
	"sync.Map.Swap":           {Keeps: []keep{{Param: 2}}},
	"sync.Map.Delete":         writer(0, empties),
	"sync.Map.LoadAndDelete":  writer(0, empties),
	"sync/atomic.Value.Store": {Keeps: []keep{{Param: 1}}},

	"net/http.NewRequest":            requester(2),
	"net/http.NewRequestWithContext": requester(3),

	// A Builder's Reset lets go of the memory that its strings share.
	"strings.Builder.String": nothing,
}

// knownSummary returns the given summary of the function called name, or nil.
func knownSummary(name string, sig *types.Signature) *summary {
	if s := known[name]; s != nil {
		return s
	}
	dot := strings.LastIndexByte(name, '.')
	owner, verb := name[:max(dot, 0)], name[dot+1:]
	switch {
	case owner == "bytes.Buffer" || owner == "strings.Builder":
		switch verb {
		case "Write", "WriteString", "WriteByte", "WriteRune", "ReadFrom":
			return writer(0, grows)
		case "Reset", "Truncate", "WriteTo":
			return writer(0, empties)
		case "Grow":
			return nothing
		}
	case owner == buffer:
		return nothing
	case strings.HasPrefix(owner, "sync/atomic"):
		return &summary{Counts: true}
	case isDecoder(owner, verb):
		for i := range sig.Params().Len() {
			if t, ok := sig.Params().At(i).Type().Underlying().(*types.Interface); ok && t.Empty() {
				if sig.Recv() != nil {
					i++
				}
				return writer(i, decodes)
			}
		}
	}
	return nil
}

// isDecoder recognizes the functions that leave alone the fields which their input omits.
func isDecoder(owner, verb string) bool {
	formats := []string{"json", "sonic", "xml", "gob", "yaml", "toml", "msgpack", "cbor", "bson", "mapstructure"}
	return (strings.HasPrefix(verb, "Unmarshal") || strings.HasPrefix(verb, "Decode")) &&
		slices.ContainsFunc(formats, func(f string) bool { return strings.Contains(owner, f) })
}

// interfaceSummary returns what convention says about a call of an interface's method.
func interfaceSummary(call *ssa.CallCommon) *summary {
	t, name, sig := call.Value.Type(), call.Method.Name(), call.Signature()
	switch {
	case name == "Get" || name == "Put":
		get, put := method(t, "Get"), method(t, "Put")
		if get == nil || put == nil || get.Results().Len() != 1 || put.Params().Len() != 1 || put.Results().Len() != 0 ||
			!strings.Contains(strings.ToLower(typeName(t)[strings.LastIndexByte(typeName(t), '.')+1:]), "pool") {
			break
		}
		if name == "Get" {
			return anyGet
		}
		return anyPut
	case name == "Sum" || name == "Seal" || name == "Open" || strings.HasPrefix(name, "Append"):
		if sig.Params().Len() > 0 && sig.Results().Len() > 0 && is[*types.Slice](sig.Params().At(0).Type()) &&
			types.Identical(sig.Params().At(0).Type(), sig.Results().At(0).Type()) {
			return anyAppend
		}
	}
	return nothing
}

// funcName returns a name such as "sync.Pool.Get", without type arguments.
func funcName(fn *types.Func) string {
	if recv := fn.Signature().Recv(); recv != nil {
		return typeName(recv.Type()) + "." + fn.Name()
	}
	if fn.Pkg() == nil {
		return fn.Name()
	}
	return fn.Pkg().Path() + "." + fn.Name()
}

// declared returns the function or method that call names, or nil.
func declared(call *ssa.CallCommon) *types.Func {
	if call.IsInvoke() {
		return call.Method
	}
	if fn, ok := call.Value.(*ssa.Function); ok {
		if obj, ok := fn.Object().(*types.Func); ok {
			return obj.Origin()
		}
	}
	return nil
}

// calleeName returns the funcName of what call names, the name of a builtin, or "".
func calleeName(call *ssa.CallCommon) string {
	if b, ok := call.Value.(*ssa.Builtin); ok {
		return b.Name()
	}
	if fn := declared(call); fn != nil {
		return funcName(fn)
	}
	return ""
}

// shortName returns the last part of calleeName.
func shortName(call *ssa.CallCommon) string {
	if fn := declared(call); fn != nil {
		return fn.Name()
	}
	return calleeName(call)
}

// arguments returns the arguments of call, the receiver first.
func arguments(call *ssa.CallCommon) []ssa.Value {
	if call.IsInvoke() {
		return append([]ssa.Value{call.Value}, call.Args...)
	}
	return call.Args
}

// isUnsafeView reports whether the builtin called name is one of package
// unsafe's, whose result shares memory with their first argument.
func isUnsafeView(name string) bool {
	return name == "String" || name == "StringData" || name == "Slice" || name == "SliceData"
}
