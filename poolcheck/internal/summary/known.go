package summary

import (
	"go/types"
	"strings"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/names"
)

func getter(pool PoolRef, clean bool) *Summary {
	return &Summary{Gets: []Get{{Pool: pool, Clean: clean, Only: true}}}
}

func putter(pool PoolRef, param int, clean, boxed bool) *Summary {
	s := freer(Ref{Param: param}, PutBack)
	s.Puts = []Put{{Ref{Param: param}, pool, clean, clean, boxed}}
	return s
}

func freer(of Ref, kind FreeKind, stores ...Store) *Summary {
	return &Summary{Outcomes: []Outcome{{Frees: []Free{{of, kind}}, Stores: stores}}}
}

func viewer(of Ref, s Shape) *Summary {
	return &Summary{Views: []View{{Of: of, Shape: s, Always: true}}}
}

func requester(body int) *Summary {
	return &Summary{Views: []View{{Into: access.Field("Request", "Body", false), Of: Ref{Param: body}}}}
}

func writer(param int, kind WriteKind) *Summary {
	return &Summary{Writes: []Write{{Ref{Param: param}, kind}}}
}

var (
	nothing     = new(Summary)
	receiver    = PoolRef{}
	defaultPool = PoolRef{Global: code.Basin + "bufpool.default", Param: code.NoParam}
	arenaMemory = Ref{Path: access.Arena + access.Deref}

	// These stand for the methods of interfaces, whose code is unknown.
	anyGet    = getter(receiver, true)
	anyPut    = putter(receiver, 1, true, false)
	anyAppend = viewer(Ref{Param: 1}, Appended)
)

// known holds the summaries that are given rather than worked out: those of
// the pools themselves, and of functions whose code would mislead.
var known = map[string]*Summary{
	code.SyncPool + ".Get": getter(receiver, false),
	code.SyncPool + ".Put": putter(receiver, 1, false, true),
	code.ObjPool + ".Get":  getter(receiver, false),
	code.ObjPool + ".Put":  putter(receiver, 1, false, false),

	code.BufPool + ".Get":            anyGet,
	code.BufPool + ".GetDirty":       anyGet,
	code.Basin + "bufpool.GetDirty":  getter(defaultPool, true),
	code.BufPool + ".Put":            anyPut,
	code.Basin + "bufpool.Fixed.Get": anyGet,
	code.Basin + "bufpool.Fixed.Put": anyPut,
	code.Basin + "bufpool.Get":       getter(defaultPool, true),
	code.Basin + "bufpool.Put":       putter(defaultPool, 0, true, false),
	code.Buffer + ".Bytes":           viewer(arenaMemory, Advanced),
	code.Buffer + ".Next":            viewer(arenaMemory, Advanced),
	code.Buffer + ".Peek":            viewer(arenaMemory, Advanced),
	code.Buffer + ".AvailableBuffer": viewer(arenaMemory, Advanced),
	code.Buffer + ".Release":         freer(arenaMemory, PutBack, Store{To: Ref{Path: access.Arena}}),
	code.Basin + "objpool.Of":        {MakesNew: true},

	code.Basin + "slab.Slab.New":   viewer(arenaMemory, Advanced),
	code.Basin + "slab.Slab.Make":  viewer(arenaMemory, Advanced),
	code.Basin + "slab.Slab.Reset": freer(arenaMemory, SlabReset, Store{To: Ref{Path: access.Arena}}),

	code.Basin + "connpool.Pool.Acquire":    {Leases: []int{0}},
	code.Basin + "connpool.Pool.TryAcquire": {Leases: []int{0}},
	code.Basin + "connpool.Pool.Do":         {Loans: []Loan{{2, 1, Released}}},
	code.Basin + "connpool.Keyed.Acquire":   {Leases: []int{0}},
	code.Basin + "connpool.Keyed.Do":        {Loans: []Loan{{3, 1, Released}}},
	code.Lease + ".Value":                   {Views: []View{{Shape: Advanced}}, Borrows: []int{0}},
	code.Lease + ".Release":                 freer(Ref{}, Released),
	code.Lease + ".Discard":                 freer(Ref{}, Released),
	code.Lease + ".Hijack":                  freer(Ref{}, Hijacked),

	"sync.Map.Store":          {Keeps: []Keep{{Of: Ref{Param: 2}}}},
	"sync.Map.LoadOrStore":    {Keeps: []Keep{{Of: Ref{Param: 2}}}},
	"sync.Map.Swap":           {Keeps: []Keep{{Of: Ref{Param: 2}}}},
	"sync.Map.Delete":         writer(0, Empties),
	"sync.Map.LoadAndDelete":  writer(0, Empties),
	"sync/atomic.Value.Store": {Keeps: []Keep{{Of: Ref{Param: 1}}}},

	"net/http.NewRequest":            requester(2),
	"net/http.NewRequestWithContext": requester(3),

	// A Builder's Reset lets go of the memory that its strings share.
	"strings.Builder.String": nothing,
	// This returns its input only if that is blank.
	"go/format.Source": nothing,

	"reflect.ValueOf":        viewer(Ref{}, 0),
	"reflect.Value.Set":      {Keeps: []Keep{{Of: Ref{Param: 1}}}},
	"reflect.Value.SetBytes": {Keeps: []Keep{{Of: Ref{Param: 1}}}},
}

// knownSummary returns the given summary of the function called name, or nil.
func knownSummary(name string, sig *types.Signature) *Summary {
	if s := known[name]; s != nil {
		return s
	}
	dot := strings.LastIndexByte(name, '.')
	owner, verb := name[:max(dot, 0)], name[dot+1:]
	switch {
	case owner == "bytes.Buffer" || owner == "strings.Builder":
		switch verb {
		case "Write", "WriteString", "WriteByte", "WriteRune", "ReadFrom":
			return writer(0, Grows)
		case "Reset", "Truncate":
			return writer(0, Empties)
		case "WriteTo":
			return writer(0, Drains)
		case "Grow":
			return nothing
		}
	case owner == code.Buffer:
		return nothing
	case strings.HasPrefix(owner, "sync/atomic"):
		return &Summary{Counts: true}
	case names.Decode(owner, verb):
		for i := range sig.Params().Len() {
			if t, ok := sig.Params().At(i).Type().Underlying().(*types.Interface); ok && t.Empty() {
				if sig.Recv() != nil {
					i++
				}
				return writer(i, Decodes)
			}
		}
	}
	return nil
}

// interfaceSummary returns what convention says about a call of an interface's method.
func interfaceSummary(call *ssa.CallCommon) *Summary {
	t, name, sig := call.Value.Type(), call.Method.Name(), call.Signature()
	switch {
	case name == "Get" || name == "Put":
		get, put := code.Method(t, "Get"), code.Method(t, "Put")
		if get == nil || put == nil || get.Results().Len() != 1 || put.Params().Len() != 1 || put.Results().Len() != 0 ||
			!names.Pool(code.TypeName(t)) {
			break
		}
		if name == "Get" {
			return anyGet
		}
		return anyPut
	case names.Append(name):
		if sig.Params().Len() > 0 && sig.Results().Len() > 0 && code.Is[*types.Slice](sig.Params().At(0).Type()) &&
			types.Identical(sig.Params().At(0).Type(), sig.Results().At(0).Type()) {
			return anyAppend
		}
	}
	return nothing
}
