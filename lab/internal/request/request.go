// Package request makes the HTTP requests that sweep sends: from a [Template],
// which a table may fill in, or from a [Recording].
//
// Files are read once, before anything is sent, so that a mistake in one stops
// the run early and a log may go on growing. What was read then travels to each
// trial as JSON.
package request

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on what is read and held.
const (
	maxBody  = 16 << 20
	maxTable = 64 << 20
	maxHAR   = 256 << 20
	maxLog   = 2 << 30
	maxLine  = 1 << 20   // of a log, and a row of a table
	maxCells = 1 << 14   // in a row, as in a spreadsheet
	maxHeld  = 256 << 20 // of requests or rows, without what they do not send
	maxRows  = 5_000_000
)

// A Request has no scheme, host or port, so no file can say where it goes.
type Request struct {
	Method string
	Target string // the path and query, escaped
	Header http.Header
	Body   string
	Status int // of the recorded answer, if any
}

// URL returns the address of r on a host. Its RequestURI is r.Target byte for
// byte, unless that begins with "//" and is not escaped as package url would.
func (r Request) URL(scheme, host string) *url.URL {
	if !strings.HasPrefix(r.Target, "//") { // which, in Opaque, would name a host
		return &url.URL{Scheme: scheme, Host: host, Opaque: r.Target}
	}
	u := &url.URL{Scheme: scheme, Host: host}
	u.RawPath, u.RawQuery, u.ForceQuery = strings.Cut(r.Target, "?")
	u.Path, _ = url.PathUnescape(u.RawPath)
	return u
}

// splitURL splits an address before its path. The target has no fragment, and
// begins with a slash. The origin is empty if the address has no "://".
func splitURL(address string) (origin, target string) {
	target, _, _ = strings.Cut(address, "#")
	if scheme, rest, ok := strings.Cut(target, "://"); ok && !strings.ContainsAny(scheme, "/?") {
		end := len(scheme) + len("://") + strings.IndexAny(rest+"/", "/?")
		origin, target = target[:end], target[end:]
	}
	if !strings.HasPrefix(target, "/") {
		target = "/" + target
	}
	return origin, target
}

// escapeTarget escapes what a request line cannot hold, as a browser does, and
// leaves alone what is escaped already.
func escapeTarget(target string, inQuery bool) string {
	const hex = "0123456789abcdefABCDEF"
	return escapeBytes(target, func(i int) bool {
		c := target[i]
		inQuery = inQuery || c == '?'
		stray := c == '%' && (i+2 >= len(target) || strings.Trim(target[i+1:i+3], hex) != "")
		return stray || isUnprintable(c) || c == '"' || c == '<' || c == '>' || !inQuery && strings.IndexByte("\\^`{|}", c) >= 0
	})
}

// escapeBytes percent-encodes the bytes of s that must picks, by their index.
func escapeBytes(s string, must func(int) bool) string {
	var b strings.Builder
	b.Grow(len(s))
	for i, c := range []byte(s) {
		if must(i) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func isUnprintable(c byte) bool { return c <= ' ' || c > '~' }

// isToken reports whether s may be a method, or the name of a header.
var isToken = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$").MatchString

// isLine reports whether s may be the value of a header.
func isLine(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f })
}

// text returns r without its byte order mark, and as UTF-8 if that says UTF-16.
func text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// readFile passes the contents and size of a file to read, and adds the file's
// name to any error.
func readFile(name string, limit int64, read func(r io.Reader, size int64) error) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a directory", name)
	case info.Size() > limit:
		return fmt.Errorf("%s: %w", name, overLimit(limit))
	}
	if err := read(&limited{r: f, limit: limit}, info.Size()); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// unpack undoes the gzip that a file's name declares.
func unpack(name string, r io.Reader, limit int64) (io.Reader, error) {
	if !strings.HasSuffix(name, ".gz") {
		return r, nil
	}
	z, err := gzip.NewReader(r)
	if errors.Is(err, io.EOF) {
		err = errors.New("the file is empty")
	}
	return &limited{r: z, limit: limit}, err
}

func readBody(name string) (body string, err error) {
	err = readFile(name, maxBody, func(r io.Reader, _ int64) error {
		data, err := io.ReadAll(r)
		body = string(data)
		return err
	})
	return body, err
}

// A limited reader fails past its limit, where an [io.LimitedReader] would seem
// to end.
type limited struct {
	r           io.Reader
	read, limit int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if l.read += int64(n); l.read > l.limit {
		return 0, overLimit(l.limit)
	}
	return n, err
}

// overLimit is the error for a file of more than so many bytes.
type overLimit int64

func (limit overLimit) Error() string {
	return fmt.Sprintf("the file is over the limit of %d MiB", limit>>20)
}
