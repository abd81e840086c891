package request

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Recording is the requests of an access log, a HAR file or vegeta targets,
// in the order of their times if they all have one.
type Recording struct {
	Rows  Rows            // method, target, status and body; then each header's name and value
	Times []time.Duration `json:"-"` // from the first request, or nil
}

// Consent is what the user has asked to send of a recording.
type Consent struct {
	Writes      bool // methods other than GET and HEAD
	Credentials bool // cookies, authorization and the like
}

// At returns request n. After the last it starts again.
func (r *Recording) At(n int64) Request {
	row := r.Rows.at(n)
	status, _ := strconv.Atoi(row[2]) // written by add
	header := make(http.Header)
	for i := 4; i < len(row); i += 2 {
		header[row[i]] = append(header[row[i]], row[i+1])
	}
	return Request{Method: row[0], Target: row[1], Status: status, Body: row[3], Header: header}
}

// Keep drops all but the first n requests.
func (r *Recording) Keep(n int) {
	if n < r.Rows.Len() {
		r.Rows = Rows{r.Rows.Data[:r.Rows.Ends[n-1]], r.Rows.Ends[:n]}
		r.Times = r.Times[:min(n, len(r.Times))]
	}
}

var isHAR = regexp.MustCompile(`^\s*\{\s*"log"\s*:\s*\{`).Match

// ReadRecording reads a recording, and returns what the user should know about
// the parts that it left out.
func ReadRecording(name string, consent Consent) (_ *Recording, notes []string, _ error) {
	r := &recorder{Consent: consent, unit: "line", withheld: make(map[string]bool)}
	err := readFile(name, maxLog, func(file io.Reader) error {
		file, err := unpack(name, file, maxLog)
		if err != nil {
			return err
		}
		in := bufio.NewReaderSize(text(file), maxLine)
		if start, _ := in.Peek(1 << 10); isHAR(start) { // an error will come again
			r.unit = "entry"
			err = r.readHAR(&limited{r: in, limit: maxHAR})
		} else {
			err = r.readLines(in)
		}
		return cmp.Or(err, r.whyEmpty())
	})
	if err != nil {
		return nil, nil, err
	}
	return r.recording(), r.notes(), nil
}

// An entry is a request as a file has it.
type entry struct {
	number      int // of its line, or of itself in a HAR file
	method, url string
	headers     [][2]string
	body        string
	bodyFile    string
	status      int
	time        time.Time // zero if it has none
}

// A recorder collects entries, and counts those that are not to be sent.
type recorder struct {
	Consent
	rows  Rows
	times []int64 // in microseconds

	unit                 string // what an entry's number counts
	unreadable, firstBad int
	writes, foreign      int             // left out for their method, and for not being plain HTTP
	withheld             map[string]bool // names of headers
	origin               string
	origins              bool // there is more than one
}

// skip counts a line or an entry that could not be read.
func (r *recorder) skip(number int) {
	r.unreadable++
	r.firstBad = cmp.Or(r.firstBad, number)
}

var (
	isMethod = regexp.MustCompile(`^[A-Z][A-Z-]{2,19}$`).MatchString
	isHTTP   = regexp.MustCompile(`^(?i)https?://`).MatchString
	// isHop matches the headers that belonged to the recorded connection.
	isHop        = regexp.MustCompile(`^(Host|Connection|Keep-Alive|Content-Length|Transfer-Encoding|Te|Trailer|Upgrade|Expect|Proxy-.*)$`).MatchString
	isCredential = regexp.MustCompile(`(?i)cookie|auth|token|secret|session|password|jwt|[cx]srf|(api|access|subscription)[-_]?key`).MatchString
)

func (r *recorder) add(e entry) (err error) {
	safe := e.method == http.MethodGet || e.method == http.MethodHead
	switch {
	case e.url == "" || !safe && !isMethod(e.method):
		r.skip(e.number)
		return nil
	case e.url[0] != '/' && !isHTTP(e.url) || e.method == http.MethodConnect:
		r.foreign++
		return nil
	case !safe && !r.Writes:
		r.writes++
		return nil
	}
	if e.bodyFile != "" {
		if e.body, err = readBody(e.bodyFile); err != nil {
			return fmt.Errorf("the body of the request on line %d: %w", e.number, err)
		}
	}

	origin, target := splitURL(e.url)
	row := []string{e.method, escapeTarget(target, false), strconv.Itoa(e.status), e.body}
	for _, h := range e.headers {
		switch name := http.CanonicalHeaderKey(h[0]); {
		case strings.HasPrefix(name, ":") || isHop(name):
		case !r.Credentials && isCredential(name):
			if len(r.withheld) < 5 { // enough for a note
				r.withheld[fmt.Sprintf("%.40s", name)] = true
			}
		case !isToken(name) || !isLine(h[1]):
			r.skip(e.number)
			return nil
		default:
			row = append(row, name, h[1])
		}
	}
	r.origin = cmp.Or(r.origin, origin)
	r.origins = r.origins || origin != "" && origin != r.origin
	if !e.time.IsZero() {
		r.times = append(r.times, e.time.UnixMicro())
	}
	return r.rows.add(row...)
}

func (r *recorder) whyEmpty() error {
	switch {
	case r.rows.Len() > 0:
		return nil
	case r.writes > 0:
		return errors.New("it has no GET or HEAD, and other methods are sent only with --replay-writes")
	case r.unreadable > 0 && r.unit == "line":
		return errFormat
	}
	return errors.New("it has no HTTP requests")
}

var errFormat = errors.New("it is not an access log in the common or combined format, a HAR file or vegeta targets")

func (r *recorder) notes() (list []string) {
	total := r.rows.Len() + r.writes + r.foreign
	if r.unreadable > 0 {
		units := map[string]string{"line": "lines", "entry": "entries"}[r.unit]
		list = append(list, fmt.Sprintf("Unreadable %s were left out of the recording: %d, the first at %s %d.", units, r.unreadable, r.unit, r.firstBad))
	}
	if r.writes > 0 {
		list = append(list, fmt.Sprintf("Methods other than GET and HEAD were left out: %d of %d requests. --replay-writes sends them.", r.writes, total))
	}
	if r.foreign > 0 {
		list = append(list, fmt.Sprintf("Requests that name no HTTP path, such as WebSockets and tunnels, were left out: %d of %d.", r.foreign, total))
	}
	if len(r.withheld) > 0 {
		list = append(list, fmt.Sprintf("Recorded credentials were left out (%s). --replay-credentials sends them.", strings.Join(slices.Sorted(maps.Keys(r.withheld)), ", ")))
	}
	if r.origins {
		list = append(list, "The recording names several hosts, and the requests to all of them go to --url.")
	}
	return list
}

func (r *recorder) recording() *Recording {
	if len(r.times) < r.rows.Len() {
		return &Recording{Rows: r.rows}
	}
	if !slices.IsSorted(r.times) {
		order := make([]int, len(r.times))
		for i := range order {
			order[i] = i
		}
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(r.times[a], r.times[b]), a-b) })
		r.rows = r.rows.pick(order)
		slices.Sort(r.times)
	}

	// A log has only whole seconds. Sending a second's requests at its start
	// would make bursts that never happened, so they are spread over it.
	coarse := !slices.ContainsFunc(r.times, func(t int64) bool { return t%1e6 != 0 }) && r.unit == "line"
	times := make([]time.Duration, 0, len(r.times))
	for rest := r.times; len(rest) > 0; {
		n, _ := slices.BinarySearch(rest, rest[0]+1)
		at := time.UnixMicro(rest[0]).Sub(time.UnixMicro(r.times[0]))
		for i := range n {
			if coarse {
				times = append(times, at+time.Second*time.Duration(i)/time.Duration(n))
			} else {
				times = append(times, at)
			}
		}
		rest = rest[n:]
	}
	return &Recording{r.rows, times}
}
