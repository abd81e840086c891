package request

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// A Template is the request that the flags describe. Each {{placeholder}} in
// it stands for a column of a table.
type Template struct {
	Scheme, Host string // where every request goes; Host has a port only if one was given
	Path         string // for people: unfilled, and without the query, which may be secret
	Method       string
	Target, Body Pattern
	Headers      []Header
	Columns      []string // as first spelled in a placeholder
	Rows         Rows     // the table's values for Columns
}

// A Header is a header of a [Template].
type Header struct {
	Name  string
	Value Pattern
}

// NewTemplate checks the flags that describe a request. Headers have the form
// "Name: value". A body that begins with @ names a file, whose placeholders
// count only if there is to be a table.
func NewTemplate(method, address string, headers []string, body string, table bool) (*Template, error) {
	t := &Template{Method: strings.ToUpper(cmp.Or(method, http.MethodGet))}
	if method == "" && body != "" {
		t.Method = http.MethodPost
	}
	if !isToken(t.Method) || t.Method == http.MethodConnect {
		return nil, fmt.Errorf("--method must be one like GET or POST, not %q", method)
	}
	for _, h := range headers {
		name, value, ok := strings.Cut(h, ":")
		if !ok || !isToken(name) || !isLine(value) {
			return nil, errors.New(`--header must look like "Name: value"`)
		}
		t.addHeader(name, strings.TrimSpace(value))
	}
	if err := cmp.Or(t.setURL(strings.TrimSpace(address)), t.setBody(body, table)); err != nil {
		return nil, err
	}
	switch {
	case !table && len(t.Columns) > 0:
		return nil, fmt.Errorf("{{%s}} needs --data", t.Columns[0])
	case table && len(t.Columns) == 0:
		return nil, errors.New("--data needs a placeholder like {{column}} in --url, --header or --body")
	}
	return t, nil
}

func (t *Template) addHeader(name, value string) {
	name, place := http.CanonicalHeaderKey(name), inHeader
	if name == "Cookie" {
		place = inCookie
	}
	t.Headers = append(t.Headers, Header{name, t.parse(value, func(s string) (string, Place) { return s, place })})
}

// header returns the first value of a header, unfilled.
func (t *Template) header(name string) (value string, ok bool) {
	for _, h := range t.Headers {
		if h.Name == name {
			return string(h.Value.Text[0]), true
		}
	}
	return "", false
}

func (t *Template) setURL(address string) error {
	origin, target := splitURL(address)
	if placeholder.MatchString(origin) {
		return errors.New("--url can have placeholders only in its path and query")
	}
	u, err := url.Parse(origin)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("--url must begin with http:// or https://, a host and perhaps a port")
	}
	// An unset $PORT must not send the load to port 80.
	if port := u.Port(); port != "" || strings.HasSuffix(u.Host, ":") {
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return fmt.Errorf("--url's port must be from 1 to 65535, not %q", port)
		}
	}
	t.Scheme, t.Host = u.Scheme, u.Host
	t.Path, _, _ = strings.Cut(target, "?")
	if _, given := t.header("Authorization"); u.User != nil && !given {
		password, _ := u.User.Password()
		t.addHeader("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}

	place := inPath
	t.Target = t.parse(target, func(s string) (string, Place) {
		s = escapeTarget(s, place == inQuery)
		if strings.Contains(s, "?") {
			place = inQuery
		}
		return s, place
	})
	return nil
}

func (t *Template) setBody(body string, table bool) error {
	kind, declared := t.header("Content-Type")
	name, isFile := strings.CutPrefix(body, "@")
	if isFile {
		var err error
		if body, err = readBody(name); err != nil {
			return fmt.Errorf("--body: %w", err)
		}
		// Placeholders are found in text. Any other file is sent as it is.
		if table {
			data, _ := io.ReadAll(text(strings.NewReader(body))) // neither reader fails
			body = string(data)
		}
	}
	if !declared {
		if kind = guessType(body); kind != "" {
			t.addHeader("Content-Type", kind)
		}
	}

	place := placeOf(kind)
	if isFile && place == inQuery {
		body = strings.TrimRight(body, "\r\n") // an editor's, and no part of the last value
	}
	if isFile && !table {
		t.Body = Pattern{Text: [][]byte{[]byte(body)}}
		return nil
	}
	t.Body = t.parse(body, func(s string) (string, Place) {
		place = place.after(s)
		return s, place
	})
	return nil
}

// At returns request n, which is filled in from row n of the table.
func (t *Template) At(n int64) Request {
	var row []string
	if t.Rows.Len() > 0 {
		row = t.Rows.at(n)
	}
	r := Request{Method: t.Method, Target: t.Target.fill(row), Body: t.Body.fill(row), Header: make(http.Header, len(t.Headers))}
	for _, h := range t.Headers {
		r.Header[h.Name] = append(r.Header[h.Name], h.Value.fill(row))
	}
	return r
}

// check returns an error if one of a row's values cannot stand in its place.
func (t *Template) check(row []string) error {
	err := t.Body.check(t.Columns, row)
	for _, h := range t.Headers {
		err = cmp.Or(err, h.Value.check(t.Columns, row))
	}
	return err
}
