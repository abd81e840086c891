package observe

import (
	"crypto/sha256"
	_ "embed" // for the page
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/basin/basin/observe/internal/health"
)

var (
	//go:embed page/page.html
	pageHTML string
	//go:embed page/page.css
	pageCSS string
	//go:embed page/page.js
	pageJS string
)

// Handler returns the live page, which charts each pool and says in plain words
// what is wrong with which, and what went wrong earlier.
//
// With ?format=json it answers with the fields of a [Snapshot], and with Findings
// and Incidents. Match on their State, Pool and Sub. Their wording may change,
// and so may Page, which holds what the page draws.
//
// The page is read-only, needs no other address, and works wherever it is
// mounted. It has no access control: serve it as privately as net/http/pprof.
//
// Pools are sampled only by [Registry.Snapshot], as when an exporter is scraped,
// and by requests for JSON, which an open page makes every second. Refusals,
// drops and failures are found at the first look. Other troubles need 10 to 30
// seconds of looking.
func (r *Registry) Handler() http.Handler {
	// A checkout may have CRLF line ends, which a browser would turn into LF
	// before it hashed the text.
	css, js := strings.ReplaceAll(pageCSS, "\r", ""), strings.ReplaceAll(pageJS, "\r", "")
	return &handler{
		reg:  r,
		page: strings.NewReplacer("/*page.css*/", css, "/*page.js*/", js).Replace(pageHTML),
		policy: fmt.Sprintf("default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; style-src %s; script-src %s",
			hashSource(css), hashSource(js)),
	}
}

// hashSource returns what a content security policy needs to allow inline text.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

type handler struct {
	reg          *Registry
	page, policy string
}

func (h *handler) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	if req.Method != http.MethodGet && req.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "observe: this page is read-only", http.StatusMethodNotAllowed)
		return
	}
	// A write fails only if the client has gone, and then there is nobody to tell.
	switch format := req.URL.Query().Get("format"); format {
	case "", "html":
		header.Set("Content-Type", "text/html; charset=utf-8")
		header.Set("Content-Security-Policy", h.policy)
		_, _ = io.WriteString(w, h.page)
	case "json":
		header.Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(h.reg.view())
	default:
		http.Error(w, fmt.Sprintf("observe: format is %q, want html or json", format), http.StatusBadRequest)
	}
}

// A view is the handler's JSON.
type view struct {
	Snapshot
	health.Report
}

func (r *Registry) view() view {
	r.watchMu.Lock()
	defer r.watchMu.Unlock()
	return view{r.lookLocked(), r.watch.Report()}
}
