package request

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// hopeless is how much of a file may be unreadable before its first request.
const hopeless = 8 << 20

// readLines reads an access log, or vegeta targets in either of their formats.
// No line of one can be taken for a line of another.
func (r *recorder) readLines(in *bufio.Reader) error {
	var open *entry // a target, which the lines that follow may add to
	flush := func() error {
		if open == nil {
			return nil
		}
		defer func() { open = nil }()
		return r.add(*open)
	}
	for number, size := 1, 0; ; number++ {
		data, err := in.ReadSlice('\n')
		line := strings.TrimSpace(string(data))
		for size += len(data); errors.Is(err, bufio.ErrBufferFull) && (size <= hopeless || r.total > 0); size += len(data) {
			line = "?" // too long to read
			data, err = in.ReadSlice('\n')
		}
		switch {
		case size > hopeless && r.total == 0:
			return errFormat
		case errors.Is(err, io.EOF) && line == "":
			return flush()
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case number == 1 && err != nil && strings.Contains(line, "\r"):
			return errors.New("its lines end in carriage returns alone: save it with LF or CRLF")
		case line == "" || line[0] == '#' || open != nil && open.extend(line):
			continue
		}
		if err := flush(); err != nil {
			return err
		}
		if e, ok := parseLine(line); ok {
			e.number = number
			if err := r.add(e); err != nil {
				return err
			}
		} else if m := targetLine.FindStringSubmatch(line); m != nil {
			open = &entry{kind: target, number: number, method: strings.ToUpper(m[1]), url: m[2]}
		} else {
			r.skip(number)
		}
	}
}

// readJSON reads a log whose objects are in one array, or else are indented.
func (r *recorder) readJSON(in io.Reader, array bool) error {
	item := &limited{r: in, limit: maxLine}
	d := json.NewDecoder(item)
	if array {
		_, _ = d.Token() // the caller has seen it
	}
	for number := 1; ; number++ {
		item.limit = item.read + maxLine
		var object json.RawMessage
		var err error
		if array && !d.More() {
			if _, err = d.Token(); errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			array = false
		}
		if err == nil {
			err = d.Decode(&object)
		}
		switch {
		case errors.Is(err, io.EOF) && !array:
			return nil
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return errTruncated
		case errors.Is(err, overLimit(item.limit)):
			return fmt.Errorf("item %d is over the limit of %d MiB for one request", number, maxLine>>20)
		case err != nil:
			return fmt.Errorf("item %d: %w", number, err)
		}
		e, ok := parseJSONLine(string(object))
		if e.number = number; !ok {
			r.skip(number)
		} else if err := r.add(e); err != nil {
			return err
		}
	}
}

// parseLine reads a line that is a whole request.
func parseLine(line string) (entry, bool) {
	if line[0] == '{' {
		return parseJSONLine(line)
	}
	if e, ok := parseCommonLine(line); ok {
		return e, true
	}
	return parseBalancerLine(line)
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
	if m == nil || isHTTP(line) {
		return false
	}
	e.addHeader(m[1], m[2])
	return true
}
