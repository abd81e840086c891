package request

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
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
	Rows    Rows            // method, target, status, body, and the indexes of its Headers as varints
	Headers Rows            // name and value; each is held once, as most requests repeat them
	Times   []time.Duration `json:"-"` // from the first request, or nil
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
	for indexes := []byte(row[4]); len(indexes) > 0; {
		i, size := binary.Uvarint(indexes)
		h := r.Headers.at(int64(i))
		header[h[0]], indexes = append(header[h[0]], h[1]), indexes[size:]
	}
	return Request{Method: row[0], Target: row[1], Status: status, Body: row[3], Header: header}
}

// Keep drops all but the first n requests.
func (r *Recording) Keep(n int) {
	if n < r.Rows.Len() {
		r.Rows = Rows{r.Rows.Data[:r.Rows.start(n)], r.Rows.Ends[:n*endSize]}
		r.Times = r.Times[:min(n, len(r.Times))]
	}
}

var (
	isHAR = regexp.MustCompile(`^\s*\{\s*"log"\s*:\s*\{`).Match
	// isJSON matches an array of objects, or objects that each take several lines.
	isJSON = regexp.MustCompile(`^\s*(\[\s*[{\]]|\{\s*\n)`).Match
)

// ReadRecording reads a recording, and returns what the user should know about
// the parts that it left out.
func ReadRecording(name string, consent Consent) (_ *Recording, notes []string, _ error) {
	r := &recorder{Consent: consent, unit: "line", indexes: make(map[[2]string]int)}
	err := readFile(name, maxLog, func(file io.Reader, size int64) error {
		file, err := unpack(name, file, maxLog)
		if err != nil {
			return err
		}
		in := bufio.NewReaderSize(text(file), maxLine)
		switch start, _ := in.Peek(1 << 10); { // an error will come again
		case isHAR(start):
			r.unit = "entry"
			err = r.readHAR(&limited{r: in, limit: maxHAR}, size)
		case isJSON(start):
			r.unit = "item"
			err = r.readJSON(in, bytes.TrimSpace(start)[0] == '[')
		default:
			err = r.readLines(in)
		}
		return cmp.Or(err, r.whyEmpty())
	})
	if err != nil {
		return nil, nil, err
	}
	return r.recording(), r.notes(), nil
}

// A recorder collects entries, and counts those that are not to be sent.
type recorder struct {
	Consent
	rows, headers Rows
	indexes       map[[2]string]int // into headers
	times         []int64           // in microseconds

	unit                 string // what an entry's number counts
	unreadable, firstBad int
	total                int // requests that could be read
	leftOut              [numReasons]int
	withheld, unsendable names // of headers
	origin               string
	origins              bool // there is more than one
	joined               bool // as in an entry
}

// names holds enough names for a note.
type names []string

func (n *names) add(name string) {
	if name = name[:min(len(name), 40)]; len(*n) < 5 && !slices.Contains(*n, name) {
		*n = append(*n, name)
	}
}

func (n names) String() string { return strings.Join(slices.Sorted(slices.Values(n)), ", ") }

// skip counts a line or an entry that could not be read.
func (r *recorder) skip(number int) {
	r.unreadable++
	r.firstBad = cmp.Or(r.firstBad, number)
}

// add keeps a request to send, or counts it as left out.
func (r *recorder) add(e entry) (err error) {
	if e.url == "" || !isMethod(e.method) || len(e.headers) > maxHeaders {
		r.skip(e.number)
		return nil
	}
	if why := e.whyNot(r.Consent); why != none {
		r.total++
		r.leftOut[why]++
		return nil
	}
	origin, target := e.target()
	if target == "" {
		r.skip(e.number)
		return nil
	}
	if e.bodyFile != "" {
		if e.body, err = readBody(e.bodyFile); err != nil {
			return fmt.Errorf("the body of the request on line %d: %w", e.number, err)
		}
	}
	r.total++
	r.joined = r.joined || e.joined
	r.origin = cmp.Or(r.origin, origin)
	r.origins = r.origins || origin != "" && origin != r.origin
	if !e.time.IsZero() {
		r.times = append(r.times, e.time.UnixMicro())
	}
	r.rows.add(e.method, target, strconv.Itoa(e.status), e.body, r.addHeaders(&e))
	return checkHeld(&r.rows, &r.headers)
}

// addHeaders keeps the headers of e that are to be sent, and returns their indexes.
func (r *recorder) addHeaders(e *entry) string {
	indexes := make([]byte, 0, 64)
	for _, h := range e.headers {
		name, value := h[0], h[1]
		i, held := r.indexes[h]
		switch {
		case isHop(name), name == "Host" && e.kind != target:
			continue
		case held:
		case !r.Credentials && isCredential(name):
			r.withheld.add(name)
			continue
		case !isToken(name) || !isLine(value) || value == "REDACTED":
			r.unsendable.add(name)
			continue
		default:
			i = r.headers.Len()
			r.headers.add(name, value)
			if len(r.indexes) < maxShared {
				r.indexes[[2]string{strings.Clone(name), strings.Clone(value)}] = i
			}
		}
		indexes = binary.AppendUvarint(indexes, uint64(i))
	}
	return string(indexes)
}

// maxShared bounds the search for repeated headers, since some never repeat.
const maxShared = 1 << 18

func (r *recorder) whyEmpty() error {
	switch {
	case r.rows.Len() > 0:
		return nil
	case r.leftOut[unsafeMethod] > 0:
		return errors.New("it has no GET or HEAD to send, and other methods are sent only with --replay-writes")
	case r.total > 0:
		return fmt.Errorf("it has no request to send. %s", strings.TrimSuffix(strings.Join(r.notes(), " "), "."))
	case r.unreadable > 0 && r.unit != "entry":
		return errFormat
	case r.unreadable > 0:
		return errors.New(`none of its entries has a "request" with a "method" and a "url"`)
	}
	return errors.New("it has no HTTP requests")
}

var errFormat = errors.New("it is not an access log (common, combined, AWS or JSON with a method and a path), a HAR file or vegeta targets")

func (r *recorder) notes() (list []string) {
	if r.unreadable > 0 {
		units := map[string]string{"line": "lines", "item": "items", "entry": "entries"}[r.unit]
		list = append(list, fmt.Sprintf("Unreadable %s were left out of the recording: %d, the first at %s %d.", units, r.unreadable, r.unit, r.firstBad))
	}
	for why, n := range r.leftOut {
		if n > 0 {
			list = append(list, fmt.Sprintf("%s were left out: %d of %d requests.%s", reasons[why].what, n, r.total, reasons[why].remedy))
		}
	}
	if r.withheld != nil {
		list = append(list, fmt.Sprintf("Recorded credentials were left out (%s). --replay-credentials sends them.", r.withheld))
	}
	if r.unsendable != nil {
		list = append(list, fmt.Sprintf("Headers that are malformed or redacted were left out of their requests (%s).", r.unsendable))
	}
	if r.joined {
		list = append(list, "The log has each path apart from its query. If that is nginx's $uri, which is decoded and rewritten, log $request_uri instead.")
	}
	if r.origins {
		list = append(list, "The recording names several hosts, and the requests to all of them go to --url.")
	}
	return list
}

func (r *recorder) recording() *Recording {
	if len(r.times) < r.rows.Len() {
		return &Recording{Rows: r.rows, Headers: r.headers}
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
	coarse := !slices.ContainsFunc(r.times, func(t int64) bool { return t%1e6 != 0 }) && r.unit != "entry"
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
	return &Recording{r.rows, r.headers, times}
}
