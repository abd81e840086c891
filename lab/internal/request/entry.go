package request

import (
	"net/http"
	"slices"
	"strings"
	"time"
)

// An entry is a request as a file has it.
type entry struct {
	kind        kind
	number      int // of its line, or of itself in a HAR file
	method, url string
	headers     [][2]string // with canonical names
	body        string
	bodyFile    string
	bodyKnown   bool // a log has the body, or says that there was none
	bodyLost    bool // the file shows that body is not what was sent
	joined      bool // a log has its path apart from its query
	local       bool // no server answered it
	status      int
	answerType  string
	time        time.Time // zero if it has none
}

// A kind says who wrote an entry.
type kind int

const (
	captured kind = iota // a browser or a proxy, in a HAR file
	logged               // a server, which has the target byte for byte, but seldom the body
	target               // a person, for vegeta, who means a Host header
)

// maxHeaders is more than any server accepts.
const maxHeaders = 1000

func (e *entry) addHeader(name, value string) {
	if len(e.headers) <= maxHeaders {
		e.headers = append(e.headers, [2]string{http.CanonicalHeaderKey(name), value})
	}
}

// header returns the first value of a header, or "".
func (e *entry) header(name string) string {
	for _, h := range e.headers {
		if h[0] == name {
			return h[1]
		}
	}
	return ""
}

// target returns what to put in the request line, or "" if that cannot hold it.
func (e *entry) target() (origin, target string) {
	if e.kind != logged {
		origin, target = splitURL(e.url)
		target = escapeBytes(target, func(i int) bool { return isUnprintable(target[i]) })
	} else if target = e.url; target[0] != '/' {
		origin, target = splitURL(e.url)
	}
	// A log in JSON may have the replacement character for any byte that is not UTF-8.
	if strings.ContainsFunc(target, func(r rune) bool { return r <= ' ' || r == 0x7f }) || strings.Contains(target, "\uFFFD") ||
		strings.HasPrefix(target, "//") && (Request{Target: target}).URL("", "").RequestURI() != target {
		return "", ""
	}
	return origin, target
}

// A reason is why a request is not sent.
type reason int

const (
	none reason = iota
	notHTTP
	stayedLocal
	endless
	unsafeMethod
	noBody
	numReasons
)

// reasons words each reason for a note, and may add what to do about it.
var reasons = [numReasons]struct{ what, remedy string }{
	notHTTP:      {what: "Requests that are not plain HTTP, such as WebSockets and tunnels,"},
	stayedLocal:  {what: "Requests that the browser answered from its cache, or that failed there,"},
	endless:      {what: "Event streams, whose answers need never end,"},
	unsafeMethod: {"Methods other than GET and HEAD", " --replay-writes sends them."},
	noBody:       {"Requests whose body was not recorded whole", " Vegeta targets can give them a body."},
}

// whyNot returns the reason to leave e out, if there is one.
func (e *entry) whyNot(consent Consent) reason {
	takesBody := e.method == http.MethodPost || e.method == http.MethodPut || e.method == http.MethodPatch
	switch {
	case e.url[0] != '/' && !isHTTP(e.url), e.method == http.MethodConnect,
		e.status == http.StatusSwitchingProtocols, strings.EqualFold(e.header("Upgrade"), "websocket"):
		return notHTTP
	case e.local:
		return stayedLocal
	case strings.HasPrefix(e.answerType, eventStream), e.answerType == "" && e.header("Accept") == eventStream:
		return endless
	case e.method != http.MethodGet && e.method != http.MethodHead && !consent.Writes:
		return unsafeMethod
	case e.bodyLost, e.kind == logged && takesBody && !e.bodyKnown:
		return noBody
	}
	return none
}

const eventStream = "text/event-stream"

func isHTTP(address string) bool {
	scheme, _, ok := strings.Cut(address, "://")
	return ok && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

func isMethod(s string) bool {
	return len(s) >= 3 && len(s) <= 20 && s[0] != '-' && !strings.ContainsFunc(s, func(r rune) bool { return (r < 'A' || r > 'Z') && r != '-' })
}

// isHop reports whether a header belonged to the recorded connection.
func isHop(name string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Content-Length", "Transfer-Encoding", "Te", "Trailer", "Upgrade", "Http2-Settings", "Expect":
		return true
	}
	return strings.HasPrefix(name, ":") || strings.HasPrefix(name, "Proxy-")
}

var (
	credentialWords = strings.Fields("cookie auth token secret session password jwt csrf xsrf apikey accesskey subscriptionkey")
	withoutDashes   = strings.NewReplacer("-", "", "_", "")
)

func isCredential(name string) bool {
	name = withoutDashes.Replace(strings.ToLower(name))
	return slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(name, word) })
}
