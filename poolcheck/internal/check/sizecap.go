package check

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

var sizeCap = &Check{
	Name:     "size-cap",
	Finds:    "a growing buffer that is put back whatever its size",
	Optional: true,
	run: func(p *Pass) {
		for _, put := range p.firstPuts(func(s summary.Site) bool { return !p.Sizes(s) && !p.Configures(s, "Keep") && p.keepsGrowth(s) }) {
			p.report(p.posOf(put.Call),
				"a buffer that grows is put back whatever its size, so one large use can pin its memory for good: drop it if its capacity is over a limit")
		}
	},
}

// keepsGrowth reports whether put gives back a buffer that its users enlarge, alone or in a field.
func (p *Pass) keepsGrowth(put summary.Site) bool {
	t := summary.PooledType(put)
	fields := code.StructOf(code.Pointee(t))
	switch {
	case code.TypeName(t) == "bytes.Buffer":
		return true
	case isBytes(code.Pointee(t)):
		return slices.ContainsFunc(p.SitesOf(put), p.appendsTo)
	case fields == nil:
		return false
	}
	for i := range fields.NumFields() {
		field := p.Step(t, i)
		if p.isGrowingBuffer(fields.Field(i)) && !slices.ContainsFunc(p.EditsAt(put), func(e summary.Edit) bool {
			return e.Kind == summary.Zeroes && field.Within(e.Path)
		}) {
			return true
		}
	}
	return false
}

// appendsTo reports whether the function of s appends to the slice that it gets or puts, and keeps the result.
func (p *Pass) appendsTo(s summary.Site) bool {
	isLonger := func(o summary.Origin) bool { return o.Shape&summary.Appended != 0 }
	return slices.ContainsFunc(p.Pooled(s), isLonger) || slices.ContainsFunc(p.EditsAt(s), func(e summary.Edit) bool {
		st, ok := e.At.(*ssa.Store)
		return e.Kind == summary.Grows || ok && slices.ContainsFunc(p.Origins(st.Val), isLonger)
	})
}

// isGrowingBuffer reports whether f is this package's, and holds bytes that it adds to and then empties for reuse,
// whatever their size. Other lists, and other packages' types such as compressors, usually have a bound of their own.
func (p *Pass) isGrowingBuffer(f *types.Var) bool {
	if f.Pkg() != p.Pkg || p.UseOf(f).Renewed() {
		return false
	}
	if code.TypeName(f.Type()) == "bytes.Buffer" {
		return !code.Is[*types.Pointer](f.Type()) || p.UseOf(f).Recycled()
	}
	stores, _ := p.storesInUse(f)
	limited := slices.ContainsFunc(stores, func(st *ssa.Store) bool {
		emptied, ok := st.Val.(*ssa.Slice)
		return ok && code.IsZero(emptied.High) && consults(st.Parent(), f)
	})
	return isBytes(f.Type()) && p.UseOf(f).Recycled() && !limited &&
		slices.ContainsFunc(stores, func(st *ssa.Store) bool {
			return slices.ContainsFunc(p.Origins(st.Val), func(o summary.Origin) bool { return o.Shape&summary.Appended != 0 })
		})
}

func isBytes(t types.Type) bool {
	return types.Identical(t.Underlying(), types.NewSlice(types.Typ[types.Byte]))
}
