package flow

import "slices"

// spawn starts a goroutine, with which the path then shares all that it was given.
func (w *walker) spawn(f *frame, inv invocation) {
	given := append([]*value{inv.callee}, inv.args...)
	for _, v := range given {
		w.handOver(v)
		if v.fn == nil || !writesCaptured(v.fn) {
			if gone := v.holdsGone(); gone != nil && (gone == v || v.fn != nil) {
				w.use(gone)
			}
		}
	}
	for _, s := range w.preview(f, inv, given) {
		if s.on.outlives() {
			s.in = s.on // waiting for the goroutine is no wait for whoever receives
		}
		w.share(s)
	}
	for _, v := range given {
		w.forgetCaptured(v)
		w.share(share{value: v, by: inv.site})
	}
}

// preview walks a goroutine as if it ran at once, which shows how the values that it is
// given are related, and then undoes that. It returns what the goroutine sends and does not wait for.
func (w *walker) preview(f *frame, inv invocation, given []*value) (sent []share) {
	end := func([]*value) {
		w.noteStored()
		for _, s := range w.shared {
			if s.on != nil && !slices.Contains(sent, s) {
				sent = append(sent, s)
			}
		}
	}
	fn := inv.callee.fn
	isLiteral := fn != nil && w.canEnter(f, fn) && sameArity(fn.Signature, inv.site.Common().Signature())
	hasPooled := slices.ContainsFunc(given, func(v *value) bool { return v.find((*value).isPooled) != nil })
	if !hasPooled && (!isLiteral || !w.releases(fn)) {
		return nil
	}
	w.try(func() {
		set(&w.trail, &w.shared, nil)
		set(&w.trail, &w.stored, nil)
		if isLiteral {
			w.bindOperands(inv)
			w.run(&frame{fn: fn, call: inv.site, caller: f, resume: end}, fn.Blocks[0], 0)
			return
		}
		for _, k := range w.pkg.OfCall(inv.site.Common()).Keeps {
			w.applyKeep(k, inv.args)
		}
		end(nil)
	})
	w.at = inv.site
	return sent
}
