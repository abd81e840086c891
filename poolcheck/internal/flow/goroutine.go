package flow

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
		w.share(share{value: v, by: inv.site})
	}
}
