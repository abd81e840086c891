package code

import (
	"go/types"

	"golang.org/x/tools/go/ssa"
)

// The types that the analyzer knows, as [TypeName] spells them. Basin starts the names of its own.
const (
	Basin    = "github.com/basin/basin/"
	SyncPool = "sync.Pool"
	ObjPool  = Basin + "objpool.Pool"
	BufPool  = Basin + "bufpool.Pool"
	Buffer   = Basin + "bufpool.Buffer"
	Lease    = Basin + "connpool.Lease"
)

// FuncName returns a name such as "sync.Pool.Get", without type arguments.
func FuncName(fn *types.Func) string {
	if recv := fn.Signature().Recv(); recv != nil {
		return TypeName(recv.Type()) + "." + fn.Name()
	}
	return fn.Pkg().Path() + "." + fn.Name()
}

// Declared returns the function or method that call names, or nil.
func Declared(call *ssa.CallCommon) *types.Func {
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

// CalleeName returns the [FuncName] of what call names, the name of a builtin, or "".
func CalleeName(call *ssa.CallCommon) string {
	if b, ok := call.Value.(*ssa.Builtin); ok {
		return b.Name()
	}
	if fn := Declared(call); fn != nil {
		return FuncName(fn)
	}
	return ""
}

// ShortName returns the last part of [CalleeName].
func ShortName(call *ssa.CallCommon) string {
	if fn := Declared(call); fn != nil {
		return fn.Name()
	}
	return CalleeName(call)
}

// Arguments returns the arguments of call, the receiver first.
func Arguments(call *ssa.CallCommon) []ssa.Value {
	if call.IsInvoke() {
		return append([]ssa.Value{call.Value}, call.Args...)
	}
	return call.Args
}

// IsUnsafeView reports whether the builtin called name is one of package
// unsafe's, whose result shares memory with their first argument.
func IsUnsafeView(name string) bool {
	return name == "String" || name == "StringData" || name == "Slice" || name == "SliceData"
}
