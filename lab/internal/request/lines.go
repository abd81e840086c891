package request

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// hopeless is how much of a file may be unreadable before its first request.
const hopeless = 8 << 20

// readLines reads an access log, or vegeta targets in either of their formats.
// No line of one can be taken for a line of another.
func (r *recorder) readLines(in *bufio.Reader) error {
	var target *entry // which the lines that follow may add to
	flush := func() error {
		if target == nil {
			return nil
		}
		defer func() { target = nil }()
		return r.add(*target)
	}
	for number, size := 1, 0; ; number++ {
		data, err := in.ReadSlice('\n')
		line := strings.TrimSpace(string(data))
		for size += len(data); errors.Is(err, bufio.ErrBufferFull) && (size <= hopeless || r.rows.Len() > 0); size += len(data) {
			line = "?" // too long to read
			data, err = in.ReadSlice('\n')
		}
		switch {
		case size > hopeless && r.rows.Len()+r.writes == 0:
			return errFormat
		case errors.Is(err, io.EOF) && line == "":
			return flush()
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case number == 1 && err != nil && strings.Contains(line, "\r"):
			return errors.New("its lines end in carriage returns alone: save it with LF or CRLF")
		case line == "" || line[0] == '#' || target != nil && target.extend(line):
			continue
		}
		if err := flush(); err != nil {
			return err
		}
		e, ok := parseLogLine(line)
		if !ok {
			e, ok = parseJSONTarget(line)
		}
		if e.number = number; ok {
			if err := r.add(e); err != nil {
				return err
			}
		} else if m := targetLine.FindStringSubmatch(line); m != nil {
			target = &entry{number: number, method: strings.ToUpper(m[1]), url: m[2]}
		} else {
			r.skip(number)
		}
	}
}

// parseLogLine reads the part that the common and combined formats share,
// whatever a server puts before and after it:
//
//	[10/Oct/2025:13:55:36 +0200] "GET /index.html HTTP/1.1" 200
func parseLogLine(line string) (e entry, ok bool) {
	before, rest, ok := strings.Cut(line, `] "`)
	if !ok {
		return e, false
	}
	stamp := before[strings.LastIndexByte(before, '[')+1:]
	var err error
	if e.time, err = time.Parse("02/Jan/2006:15:04:05 -0700", stamp); err != nil {
		if e.time, err = time.Parse(time.RFC3339, stamp); err != nil {
			return e, false
		}
	}
	request, rest := unquote(rest)
	status, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	if e.status, err = strconv.Atoi(status); err != nil || len(status) != 3 {
		return e, false
	}
	e.method, e.url, _ = strings.Cut(request, " ")
	if i := strings.LastIndex(e.url, " HTTP/"); i >= 0 {
		e.url = e.url[:i]
	}
	return e, true
}

// unquote reads up to a closing quote, and undoes the escapes of nginx and
// Apache.
func unquote(s string) (text, rest string) {
	var b strings.Builder
	for {
		i := strings.IndexAny(s, `"\`)
		if i < 0 {
			return "", ""
		}
		if b.WriteString(s[:i]); s[i] == '"' {
			return b.String(), s[i+1:]
		}
		c, _, tail, err := strconv.UnquoteChar(s[i:], '"')
		if err != nil || c > 0xff {
			c, tail = '\\', s[i+1:]
		}
		b.WriteByte(byte(c))
		s = tail
	}
}

var (
	targetLine = regexp.MustCompile(`^([A-Za-z-]+)\s+((?i:https?://|/).*?)(?: HTTP/[\d.]+)?$`)
	headerLine = regexp.MustCompile(`^([\w.-]+)\s*:\s*(.*)$`)
)

// extend adds a line to a vegeta target, if it is a header or names the body.
func (e *entry) extend(line string) bool {
	if name, ok := strings.CutPrefix(line, "@"); ok {
		e.bodyFile = name
		return true
	}
	m := headerLine.FindStringSubmatch(line)
	if m == nil || isHTTP(line) || len(e.headers) >= maxHeaders {
		return false
	}
	e.headers = append(e.headers, [2]string{m[1], m[2]})
	return true
}

// maxHeaders is more than any server accepts.
const maxHeaders = 1000

func parseJSONTarget(line string) (e entry, ok bool) {
	var t struct {
		Method, URL string
		Body        []byte
		Header      map[string][]string
	}
	if line[0] != '{' || json.Unmarshal([]byte(line), &t) != nil {
		return e, false
	}
	e = entry{method: strings.ToUpper(t.Method), url: t.URL, body: string(t.Body)}
	for _, name := range slices.Sorted(maps.Keys(t.Header)) {
		for _, value := range t.Header[name] {
			e.headers = append(e.headers, [2]string{name, value})
		}
	}
	return e, true
}
