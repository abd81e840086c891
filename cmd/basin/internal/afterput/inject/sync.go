//go:build ignore

// This file is added to package sync. It only calls hooks, because nearly every
// package is compiled again when it changes.

package sync

// BasinHooks are set when a test binary starts. Each must be called straight
// from a method below, for it counts frames.
var BasinHooks struct {
	Probe func(x any) bool
	Put   func(p *Pool, x any)
	Reuse func(p *Pool, x any, replaceable bool) bool

	// CountingAllocs is the number of calls of testing.AllocsPerRun under way.
	CountingAllocs int
}

//go:noinline
func (p *Pool) Put(x any) {
	if put := BasinHooks.Put; put != nil && p != nil && x != nil {
		put(p, x)
	}
	p.basinPut(x)
}

//go:noinline
func (p *Pool) Get() any {
	x := p.basinGet()
	if reuse := BasinHooks.Reuse; reuse == nil || reuse(p, x, p.New != nil) {
		return x
	}
	if p.New == nil {
		return nil
	}
	return p.New()
}

// Basin's own pools find these methods by a type assertion. The receiver serves
// only to tell one pool from another.

//go:noinline
func (p *Pool) BasinProbe(x any) bool {
	probe := BasinHooks.Probe
	return probe != nil && x != nil && probe(x)
}

//go:noinline
func (p *Pool) BasinPut(x any) {
	if put := BasinHooks.Put; put != nil && x != nil {
		put(p, x)
	}
}

//go:noinline
func (p *Pool) BasinReuse(x any, replaceable bool) bool {
	reuse := BasinHooks.Reuse
	return reuse == nil || x == nil || reuse(p, x, replaceable)
}
