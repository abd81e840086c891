package flow

import (
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/basin/basin/poolcheck/internal/code"
)

// post shares the body of the HTTP request that inv sends, if it sends one:
// a transport may go on reading that after the call has returned.
func (w *walker) post(inv invocation) {
	call := inv.site.Common()
	switch code.CalleeName(call) {
	case "net/http.Post", "net/http.Client.Post":
	case "net/http.Client.Do", "net/http.Transport.RoundTrip", "net/http.RoundTripper.RoundTrip":
		made, _ := code.ResultOf(call.Args[len(call.Args)-1])
		if made == nil || !slices.Contains([]string{"net/http.NewRequest", "net/http.NewRequestWithContext"}, code.CalleeName(&made.Call)) {
			return
		}
		call = &made.Call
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
