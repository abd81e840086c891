package flow

import (
	"cmp"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/summary"
)

// A value stands for what an expression evaluates to on the path being walked.
// Values that are certainly the same are one *value.
type value struct {
	// Where it comes from. These never change.
	param  int                 // 1 + its index among the parameters, or 0
	outer  bool                // it exists before the call: a parameter, global or captured variable
	parent *value              // it is the address of a part of parent,
	step   access.Path         // namely this one,
	index  *value              // at this index if it is an element
	from   *value              // it is what the address from held before the path wrote to it
	owned  bool                // and it is memory of the same object as from
	base   *value              // it shares memory with base,
	whole  bool                // starting at the same address
	pooled ssa.CallInstruction // it comes from a pool, by this call
	made   bool                // the function has allocated it
	guard  bool                // it tells about inputs[0]: see guards
	wraps  bool                // a constructor made it around another value
	pieces *value              // its elements are slices of this
	inputs []*value            // it is computed from these

	fn       *ssa.Function // for a function,
	bindings []*value      // with the variables it captures
	undoes   []release     // or what it frees, if a helper returned it
	name     string        // in the source, if it is lent to a literal
	tuple    []*value
	not      *value    // for a condition: its opposite,
	implies  *value    // or what must hold if it does,
	equal    [2]*value // or the two values that it says are equal,
	less     [2]*value // or in ascending order

	// What the path has made of it. These change only through set.
	literal string // the constant that it equals
	nonNil  bool
	bounds  *interval // of a number, or nil
	blank   bool      // what it addresses is zero, except where written
	parts   []*value
	content *value          // what it addresses
	written ssa.Instruction // where content was stored, or nil if it was there before
	adopts  bool            // content is a slice, which goes back with this pointer to it
	freed   *release
	vacated *release // content is nil, in place of a slice that went back then
	lease   *lease
}

// A release is the moment at which a value goes back.
type release struct {
	summary.Free // in the terms of the callee
	at           ssa.CallInstruction
	value        *value
	adopted      bool // value is a slice that goes back in a field of what the call is given
	guarded      bool // see guards
}

// argument returns the argument of the call that is itself what r releases, or nil.
func (r *release) argument() ssa.Value {
	if r.Of.Param == code.NoParam || r.Of.Path != "" {
		return nil
	}
	return code.Arguments(r.at.Common())[r.Of.Param]
}

// A trail records changes to the walk's state, so that they can be undone
// when the walk backs up to try another path.
type trail []func()

func set[T any](t *trail, p *T, v T) {
	old := *p
	*t = append(*t, func() { *p = old })
	*p = v
}

func push[T any](t *trail, list *[]T, v T) { set(t, list, append(*list, v)) }

// try runs f and then undoes its changes.
func (t *trail) try(f func()) {
	mark := len(*t)
	f()
	for len(*t) > mark {
		(*t)[len(*t)-1]()
		*t = (*t)[:len(*t)-1]
	}
}

func viewOf(base *value, whole bool) *value {
	if base.literal != "" {
		return new(value)
	}
	return &value{base: base, whole: whole}
}

// start returns the value that v is a reslice of, from the same address on.
func (v *value) start() *value {
	for v.base != nil && v.whole {
		v = v.base
	}
	return v
}

// backing returns the value whose memory v shares.
func (v *value) backing() *value {
	for v.base != nil {
		v = v.base
	}
	return v
}

// source returns the value that v was reached through, or nil.
func (v *value) source() *value { return cmp.Or(v.base, v.parent, v.from) }

// isReachedThrough reports whether v is holder, or was reached through it.
func (v *value) isReachedThrough(holder *value) bool {
	return v != nil && (v == holder || v.source().isReachedThrough(holder))
}

// root returns the first of the values that v was reached through.
func (v *value) root() *value {
	for v.source() != nil {
		v = v.source()
	}
	return v
}

// owner returns the value whose memory v is a part of, or nil. What has been
// taken out of a field, and the field overwritten, no longer has one.
func (v *value) owner() *value {
	if v.from != nil && (!v.owned || v.isTaken()) {
		return nil
	}
	return v.source()
}

// isTaken reports whether the variable that v was loaded from has since been overwritten.
func (v *value) isTaken() bool {
	return v.from != nil && (v.from.content == nil || v.from.content.backing() != v)
}

// gone returns the release that took v's memory away, or nil.
func (v *value) gone() *release {
	for ; v != nil; v = v.owner() {
		if v.freed != nil && v.freed.Kind != summary.Hijacked {
			return v.freed
		}
	}
	return nil
}

// isLive reports whether v came from a pool and has not gone back.
func (v *value) isLive() bool { return v.pooled != nil && v.freed == nil }

func (v *value) isPooled() bool { return v.loan() != nil }

// loan returns the call that took v's memory from a pool, or nil.
func (v *value) loan() ssa.CallInstruction {
	for ; v != nil; v = v.owner() {
		if v.pooled != nil {
			return v.pooled
		}
	}
	return nil
}

// outlives reports whether the caller, or other code, can reach v after the return.
func (v *value) outlives() bool {
	for ; v != nil && v.freed == nil && !v.isTaken(); v = v.source() {
		if v.outer {
			return true
		}
	}
	return false
}

// find returns the first value, of v and those that the path has stored in it, for which ok holds.
func (v *value) find(ok func(*value) bool) *value {
	budget := 200
	var search func(v *value) *value
	search = func(v *value) *value {
		if budget--; v == nil || budget < 0 || v.literal != "" {
			return nil
		}
		if ok(v) {
			return v
		}
		if v.written != nil {
			if found := search(v.content); found != nil {
				return found
			}
		}
		for _, list := range [][]*value{v.parts, v.bindings, {v.base, v.pieces}} {
			for _, next := range list {
				if found := search(next); found != nil {
					return found
				}
			}
		}
		return nil
	}
	return search(v)
}

// holdsGone returns a value that is gone, among v and those stored in it, or nil.
func (v *value) holdsGone() *value {
	var harmless []*value
	return v.find(func(held *value) bool {
		if endsLease(held.fn) {
			harmless = append(harmless, held.bindings...)
		}
		if slices.Contains(harmless, held) {
			return false
		}
		// A copy of a whole struct may carry along a field that nobody will look at.
		return held.gone() != nil && (held == v || held.freed == nil || held.from == nil || held.isPooled() || v.base != nil)
	})
}

// ref returns how a caller can name v, and whether v is only a part of that.
func (v *value) ref() (r summary.Ref, partial, ok bool) {
	for ; v != nil && v.param == 0 && !r.Path.TooLong(); v = v.source() {
		if v.index != nil {
			return summary.Ref{}, false, false
		}
		r.Path, partial = v.lastStep()+r.Path, partial || v.base != nil && !v.whole
	}
	if v == nil || r.Path.TooLong() {
		return summary.Ref{}, false, false
	}
	return summary.Ref{Param: v.param - 1, Path: r.Path}, partial, true
}

// lastStep returns the step from v's source to v.
func (v *value) lastStep() access.Path {
	if v.base == nil && v.from != nil {
		return access.Deref
	}
	return v.step
}
