package flow

import (
	"go/types"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
)

// part returns the address of a field or element of v.
func (w *walker) part(v *value, step access.Path, index *value) *value {
	if v.literal != "" && !v.blank {
		return new(value)
	}
	for _, p := range v.parts {
		if p.index == index && p.step.Place() == step.Place() {
			return p
		}
	}
	p := &value{parent: v, step: step, index: index, blank: v.blank && step != access.Element, nonNil: true}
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
	case code.StructOf(t) != nil:
		copied := new(value)
		w.copyStruct(copied, addr, t, 0)
		return copied
	case code.Is[*types.Array](t):
		return new(value)
	case addr.content == nil && addr.blank:
		return w.zero(t)
	case addr.parent == nil:
		return w.content(addr, code.Is[*types.Slice](t))
	}
	return w.content(addr, addr.step.Kept())
}

func (w *walker) store(addr, v *value, t types.Type) {
	if code.StructOf(t) != nil {
		w.copyStruct(addr, v, t, 0)
		return
	}
	w.assign(addr, v)
	if code.Is[*types.Slice](t) && addr.literal == "" {
		set(&w.trail, &addr.adopts, true)
	}
}

func (w *walker) assign(addr, v *value) {
	if addr.literal != "" {
		return
	}
	var vacated *release
	if v.literal == "nil" && addr.content != nil && addr.parent != nil {
		vacated = addr.content.start().freed
	}
	if got := v.loan(); got != nil && addr.content.loan() != got {
		w.distinguish(w.at, got)
	}
	set(&w.trail, &addr.vacated, vacated)
	set(&w.trail, &addr.content, v)
	set(&w.trail, &addr.written, w.at)
	if addr.outlives() {
		push(&w.trail, &w.stored, addr)
	}
}

func (w *walker) copyStruct(dst, src *value, t types.Type, depth int) {
	s := code.StructOf(t)
	if depth > 2 || s.NumFields() > 64 {
		w.forget(dst)
		return
	}
	for i := range s.NumFields() {
		step, ft := w.pkg.Step(t, i), s.Field(i).Type()
		to, from := w.part(dst, step, nil), w.part(src, step, nil)
		if code.StructOf(ft) != nil {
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
func (w *walker) follow(v *value, p access.Path) *value {
	owned := v.parent == nil || v.step.Kept()
	for step := range p.Steps() {
		if step == access.Deref {
			v = w.content(v, owned)
		} else {
			v = w.part(v, step, nil)
		}
		owned = step.Kept()
	}
	return v
}
