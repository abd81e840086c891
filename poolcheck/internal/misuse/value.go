package misuse

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// A value stands for what an expression evaluates to on the path being walked.
// Values that are certainly the same are one *value.
type value struct {
	// Where it comes from. These never change.
	param  int      // 1 + its index among the parameters, or 0
	outer  bool     // it exists before the call: a parameter, global or captured variable
	parent *value   // it is the address of a part of parent,
	step   path     // namely this one,
	index  *value   // at this index if it is an element
	from   *value   // it is what the address from held before the path wrote to it
	owned  bool     // and it is memory of the same object as from
	base   *value   // it shares memory with base,
	whole  bool     // starting at the same address
	pooled bool     // it comes from a pool
	guard  bool     // it tells about inputs[0]: see guards
	wraps  bool     // a constructor made it around another value
	pieces *value   // its elements are slices of this
	inputs []*value // it is computed from these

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
	lease   *lease
}

// A release is the moment at which a value goes back.
type release struct {
	free    // in the terms of the callee
	at      ssa.CallInstruction
	value   *value
	guarded bool // see guards
}

// argument returns the argument of the call that is itself what r releases, or nil.
func (r *release) argument() ssa.Value {
	if r.Of.Param == noParam || r.Of.Path != "" {
		return nil
	}
	return arguments(r.at.Common())[r.Of.Param]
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
func (v *value) source() *value {
	switch {
	case v.base != nil:
		return v.base
	case v.parent != nil:
		return v.parent
	}
	return v.from
}

// isReachedThrough reports whether v is holder, or was reached through it.
func (v *value) isReachedThrough(holder *value) bool {
	for ; v != nil; v = v.source() {
		if v == holder {
			return true
		}
	}
	return false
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
		if v.freed != nil && v.freed.Kind != hijacked {
			return v.freed
		}
	}
	return nil
}

// isLive reports whether v came from a pool and has not gone back.
func (v *value) isLive() bool { return v.pooled && v.freed == nil }

func (v *value) isPooled() bool {
	for ; v != nil; v = v.owner() {
		if v.pooled {
			return true
		}
	}
	return false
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
func (v *value) ref() (r ref, partial, ok bool) {
	for ; v != nil && v.param == 0; v = v.source() {
		switch {
		case v.base != nil:
			partial = partial || !v.whole
		case v.index != nil:
			return ref{}, false, false
		case v.parent != nil:
			r.Path = v.step + r.Path
		case v.from != nil:
			r.Path = deref + r.Path
		}
	}
	if v == nil || r.Path.tooLong() {
		return ref{}, false, false
	}
	r.Param = v.param - 1
	return r, partial, true
}

// part returns the address of a field or element of v.
func (w *walker) part(v *value, step path, index *value) *value {
	if v.literal != "" && !v.blank {
		return new(value)
	}
	for _, p := range v.parts {
		if p.step.sameField(step) && p.index == index {
			return p
		}
	}
	p := &value{parent: v, step: step, index: index, blank: v.blank && step != element, nonNil: true}
	push(&w.trail, &v.parts, p)
	return p
}

// content returns what the address holds.
func (w *walker) content(addr *value, owned bool) *value {
	if addr.literal != "" {
		return new(value)
	}
	if addr.content == nil {
		set(&w.trail, &addr.content, &value{from: addr, owned: owned})
	}
	return addr.content
}

// load returns the value of type t at addr.
func (w *walker) load(addr *value, t types.Type) *value {
	switch {
	case structOf(t) != nil:
		copied := new(value)
		w.copyStruct(copied, addr, t, 0)
		return copied
	case is[*types.Array](t):
		return new(value)
	case addr.content == nil && addr.blank:
		return w.zero(t)
	case addr.parent == nil:
		return w.content(addr, is[*types.Slice](t))
	}
	return w.content(addr, addr.step.endsIn("+"))
}

func (w *walker) store(addr, v *value, t types.Type) {
	if structOf(t) != nil {
		w.copyStruct(addr, v, t, 0)
		return
	}
	w.assign(addr, v)
	if is[*types.Slice](t) && addr.literal == "" {
		set(&w.trail, &addr.adopts, true)
	}
}

func (w *walker) assign(addr, v *value) {
	if addr.literal != "" {
		return
	}
	set(&w.trail, &addr.content, v)
	set(&w.trail, &addr.written, w.at)
	if addr.outlives() {
		push(&w.trail, &w.stored, addr)
	}
	if v.isPooled() {
		w.distinguish(w.at)
	}
}

func (w *walker) copyStruct(dst, src *value, t types.Type, depth int) {
	s := structOf(t)
	if depth > 2 || s.NumFields() > 64 {
		w.forget(dst)
		return
	}
	for i := range s.NumFields() {
		step, ft := w.step(t, i), s.Field(i).Type()
		to, from := w.part(dst, step, nil), w.part(src, step, nil)
		if structOf(ft) != nil {
			w.copyStruct(to, from, ft, depth+1)
		} else {
			w.assign(to, w.load(from, ft))
		}
	}
}

// forget drops all that is known about what addr and its parts hold.
func (w *walker) forget(addr *value) {
	if addr.literal != "" {
		return
	}
	set(&w.trail, &addr.blank, false)
	if addr.content != nil {
		set(&w.trail, &addr.content, new(value))
		set(&w.trail, &addr.written, w.at)
	}
	for _, p := range addr.parts {
		w.forget(p)
	}
}

// blur allows for unknown code that was given addr: it may have filled in
// what was blank, and replaced what had been put back.
func (w *walker) blur(addr *value) {
	if addr.literal != "" {
		return
	}
	if addr.blank {
		set(&w.trail, &addr.blank, false)
	}
	if c := addr.content; c != nil && (c.start().freed != nil && addr.parent != nil || c.literal != "" && addr.parent == nil) {
		set(&w.trail, &addr.content, new(value))
	}
	for _, p := range addr.parts {
		w.blur(p)
	}
}

// follow returns what p leads to from v.
func (w *walker) follow(v *value, p path) *value {
	owned := v.parent == nil || v.step.endsIn("+")
	for step := range p.steps() {
		if step == deref {
			v = w.content(v, owned)
		} else {
			v = w.part(v, step, nil)
		}
		owned = step.endsIn("+")
	}
	return v
}
