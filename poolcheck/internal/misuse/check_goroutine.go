package misuse

import "go/token"

// This file reports, on request, a value that goes back while a goroutine may still have it.

// spawn starts a goroutine, which the walk does not follow.
func (w *walker) spawn(inv invocation) {
	for _, v := range append([]*value{inv.callee}, inv.args...) {
		w.handOver(v)
		if v.fn == nil || !writesCaptured(v.fn) {
			if gone := v.holdsGone(); gone != nil && (gone == v || v.fn != nil) {
				w.use(gone)
			}
		}
		w.forgetCaptured(v)
		w.share(share{value: v, by: inv.site, pos: inv.site.Pos()})
	}
}

func (w *walker) reportCaptured(pos token.Pos, r *release) {
	if w.opts.Goroutines {
		w.report(pos, "goroutine", "this goroutine may still use %s after it is given back %s: wait for the goroutine first, or let it give the value back",
			w.nameOf(r), w.where(r.at))
	}
}
