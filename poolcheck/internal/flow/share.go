package flow

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/access"
	"github.com/basin/basin/poolcheck/internal/code"
	"github.com/basin/basin/poolcheck/internal/names"
)

// A share is a value that the path has made available to other code.
type share struct {
	value   *value
	in      *value // the collection that holds it, or nil
	on      *value // the channel that it was sent on, or nil
	by      ssa.Instruction
	posted  bool      // by sends it as the body of an HTTP request
	index   int       // of the case, if by is a select
	channel ssa.Value // on, as by names it
}

// escape notes that v, which is gone, leaves the function.
func (w *walker) escape(at ssa.Instruction, index int, route Route, v *value) {
	r := v.gone()
	w.emit(Escape{w.inSource(at), index, route, v == r.value && !r.adopted, w.describe(r)})
}

func (w *walker) noteReturned(ret *ssa.Return, results []*value) {
	n := len(results)
	failed := n > 1 && code.IsError(ret.Results[n-1].Type()) && results[n-1].nonNil
	for i, result := range results {
		if v := result.holdsGone(); v != nil && (!failed || v.base != nil) && (result.fn == nil || !writesCaptured(result.fn)) {
			w.escape(ret, i, Returned, v)
		}
	}
}

// noteStored looks at what the path leaves behind in variables and collections that outlive it.
func (w *walker) noteStored() {
	for _, addr := range w.stored {
		if !addr.outlives() || addr.content.fn != nil {
			continue
		}
		// A field that holds the pooled value itself, and is put back from there, is only left dangling.
		if v := addr.content.holdsGone(); v != nil && !w.isHome(addr, v) {
			w.escape(addr.written, 0, Stored, v)
		}
	}
	for _, s := range w.shared {
		if s.in != nil && s.in.outlives() {
			if v := s.value.holdsGone(); v != nil && s.on != nil {
				w.escape(s.by, s.index, Sent, v)
			} else if v != nil {
				w.escape(s.by, 0, Stored, v)
			}
		}
	}
}

// passOn allows for pooled memory that was stored in an argument for the sake
// of this call, as when middleware replaces a request's body for the next handler.
func (w *walker) passOn(inv invocation) {
	call := inv.site.Common()
	if code.Declared(call) != nil && !call.IsInvoke() && !names.NextHandler(code.ShortName(call)) {
		return
	}
	for _, addr := range w.stored {
		if addr.parent != nil && slices.ContainsFunc(inv.args, addr.isReachedThrough) &&
			addr.content.find((*value).isPooled) != nil && addr.content.holdsGone() == nil {
			w.forget(addr)
		}
	}
}

// isHome reports whether addr is where v lived when it was put back, as in Put(c.buf).
func (w *walker) isHome(addr, v *value) bool {
	r := v.gone()
	if v.backing().from == addr {
		return true
	}
	if addr.content.start() != r.value {
		return false
	}
	if r.argument() == nil {
		return r.Of.Path != ""
	}
	load, ok := code.Unwrap(r.argument()).(*ssa.UnOp)
	return ok && w.env[load.X] == addr
}

// abandon ends a path that the walk cuts short. In a function that never
// returns, that is the only chance to see what it has stored.
func (w *walker) abandon() {
	if len(w.shared) > 0 && len(w.freed) > 0 && w.neverReturns() {
		w.noteStored()
	}
}

func (w *walker) neverReturns() bool { return !slices.ContainsFunc(w.fn.Blocks, code.Returns) }

func (w *walker) send(channel ssa.Value, on, v *value, index int) {
	if gone := v.holdsGone(); gone != nil {
		w.escape(w.at, index, Sent, gone)
	}
	w.share(share{value: v, on: on, by: w.at, index: index, channel: channel})
}

// insert adds v to the collection in.
func (w *walker) insert(in, v *value) {
	if in.outlives() {
		w.share(share{value: v, in: in, by: w.at})
	} else if v.literal == "" {
		w.assign(w.part(in, access.Element, v), v)
		w.handOver(v)
	}
}

func (w *walker) share(s share) {
	w.handOver(s.value)
	if s.value.literal == "" {
		push(&w.trail, &w.shared, s)
	}
	if s.value.find((*value).isPooled) != nil {
		w.distinguish(s.by, nil)
	}
}

// empty allows for the removal of anything from the collection in.
func (w *walker) empty(in *value) {
	w.unshare(func(s share) bool { return in.isReachedThrough(s.in) })
	for _, p := range in.parts {
		if p.step == access.Element {
			w.forget(p)
		}
	}
}

// synchronize allows for a wait, which may be for the receivers of what was shared to finish.
func (w *walker) synchronize() {
	w.unshare(func(s share) bool { return s.in == nil || s.value.base == nil })
}

func (w *walker) unshare(done func(share) bool) {
	if slices.ContainsFunc(w.shared, done) {
		set(&w.trail, &w.shared, slices.DeleteFunc(slices.Clone(w.shared), done))
	}
}

// noteShares runs after a release: it looks for other goroutines that may still have the value.
func (w *walker) noteShares() {
	for _, s := range w.shared {
		if v := s.value.holdsGone(); v != nil && s.in == nil {
			if spawn, ok := s.by.(*ssa.Go); ok && s.on == nil {
				w.emit(Capture{spawn, w.describe(v.gone())})
			} else if s.posted {
				w.emit(LateRead{s.by, w.describe(v.gone())})
			} else {
				w.escape(s.by, s.index, Sent, v)
			}
		}
	}
}

// touch notes a read or write of the variable of type t at addr, if it lies in a pooled value
// that has been sent away. A channel in the value is how its receiver answers.
func (w *walker) touch(addr *value, t types.Type) {
	for _, s := range w.shared {
		if s.on != nil && s.value.isLive() && addr.parent == s.value && !code.Is[*types.Chan](t) {
			w.emit(UseAfterSend{w.at, s.by, s.channel})
		}
	}
}

// post shares the body of the HTTP request that inv sends, if it sends one:
// a transport may go on reading that after the call has returned.
func (w *walker) post(inv invocation) {
	call := inv.site.Common()
	switch code.CalleeName(call) {
	case "net/http.Post", "net/http.Client.Post":
	case "net/http.Client.Do", "net/http.Transport.RoundTrip", "net/http.RoundTripper.RoundTrip":
		if call = code.CallTo(call.Args[len(call.Args)-1], "net/http.NewRequest", "net/http.NewRequestWithContext"); call == nil {
			return
		}
	default:
		return
	}
	if body := call.Args[len(call.Args)-1]; isPlainReader(body) {
		w.share(share{value: w.eval(body), by: inv.site, posted: true})
	}
}

// isPlainReader reports whether v has no means to stop a late read, as a body of the user's own type may.
func isPlainReader(v ssa.Value) bool {
	return slices.Contains([]string{"bytes.Buffer", "bytes.Reader", code.Buffer}, code.TypeName(code.Concrete(v)))
}
