package request

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// readHAR reads each field by itself, whatever its type, since no two programs
// that write HAR files agree on them.
func (r *recorder) readHAR(in io.Reader, size int64) error {
	if size > maxHAR {
		return overLimit(maxHAR)
	}
	text := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := text.ReadFrom(in); err != nil {
		return err
	}
	data := text.Bytes()
	if !json.Valid(data) {
		return whyInvalid(data)
	}
	log := members(gjson.Get(string(data), "log"))
	if !log["entries"].IsArray() {
		return errors.New(`it is not a HAR file: its "log" has no list of "entries"`)
	}
	firefox := log["creator"].Get("name").Str == "Firefox"
	number := 0
	for value := range log["entries"].Values() {
		number++
		e := harEntry(members(value), firefox)
		e.number = number
		if err := r.add(e); err != nil {
			return err
		}
	}
	return nil
}

var errTruncated = errors.New("the file is truncated: its JSON ends early")

// whyInvalid returns what is wrong with data as JSON.
func whyInvalid(data []byte) error {
	switch err := json.NewDecoder(bytes.NewReader(data)).Decode(new(struct{})); {
	case err == nil:
		return errors.New("more text follows the end of its JSON")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errTruncated
	default:
		if e, ok := errors.AsType[*json.SyntaxError](err); ok {
			data = data[:min(int64(len(data)), e.Offset)]
		}
		return fmt.Errorf("invalid JSON on line %d: %w", 1+bytes.Count(data, []byte("\n")), err)
	}
}

// members returns the first members of an object, in one pass over its text.
func members(object gjson.Result) map[string]gjson.Result {
	m := make(map[string]gjson.Result)
	for key, value := range object.All() {
		if m[key.Str] = value; len(m) == maxHeaders {
			break
		}
	}
	return m
}

func harEntry(h map[string]gjson.Result, firefox bool) entry {
	request, response := members(h["request"]), members(h["response"])
	e := entry{
		method: strings.ToUpper(request["method"].Str), url: request["url"].Str,
		status: parseStatus(response["status"].String()), answerType: response["content"].Get("mimeType").Str,
	}
	e.time = parseTime(h["startedDateTime"].String()) // only --load replay misses it
	for header := range request["headers"].Values() {
		e.addHeader(header.Get("name").Str, header.Get("value").String())
	}

	// The format cannot say that a request stayed in the browser, so each has its
	// own way. Firefox only leaves out what the network would have told it.
	source := h["_fetchType"].Str
	e.local = h["_fromCache"].Str != "" || h["_fromCache"].Bool() || h["_was_pushed"].Bool() || response["_fetchedViaServiceWorker"].Bool() ||
		(strings.HasSuffix(source, " Cache") || source == "Service Worker") && e.status != 304 ||
		firefox && h["serverIPAddress"].Str == "" && response["headersSize"].Int() <= 0 ||
		e.status == 0 && cmp.Or(response["_error"].Str, response["_failureText"].Str) != ""

	post := members(request["postData"])
	if kind := post["mimeType"].Str; kind != "" && e.header("Content-Type") == "" {
		e.addHeader("Content-Type", kind)
	}
	var whole bool
	e.body, whole = harBody(post, &e)
	e.bodyLost = !whole || e.body == "" && request["bodySize"].Int() > 0
	return e
}

// harBody returns a request's body, and whether that is what was sent. Browsers
// omit the files in a form, and bytes that are not text are often mangled.
func harBody(post map[string]gjson.Result, e *entry) (body string, whole bool) {
	body = post["text"].Str
	switch {
	case body == "" && post["params"].Get("0").Exists():
		return formBody(post["params"], e.header("Content-Type"))
	case strings.EqualFold(cmp.Or(post["encoding"].Str, post["_encoding"].Str), "base64"):
		data, err := base64.StdEncoding.DecodeString(body)
		if err != nil {
			return "", false
		}
		body = string(data)
	case body != "" && e.header("Content-Encoding") != "" && !strings.EqualFold(e.header("Content-Encoding"), "identity"):
		return "", false // it was unpacked for display
	}
	length, err := strconv.Atoi(e.header("Content-Length"))
	return body, err != nil || length == len(body)
}

// formBody encodes a form of which a HAR file has only the fields.
func formBody(fields gjson.Result, contentType string) (body string, whole bool) {
	var b strings.Builder
	kind, params, _ := mime.ParseMediaType(contentType) // kind is empty if it fails
	if kind == formType {
		for f := range fields.Values() {
			fmt.Fprintf(&b, "&%s=%s", url.QueryEscape(f.Get("name").Str), url.QueryEscape(f.Get("value").String()))
		}
		return b.String()[1:], true
	}
	w := multipart.NewWriter(&b)
	if kind != "multipart/form-data" || w.SetBoundary(params["boundary"]) != nil {
		return "", false
	}
	for f := range fields.Values() {
		name, file, value := f.Get("name").Str, f.Get("fileName").Str, f.Get("value").String()
		if value == "(binary)" || file != "" && value == "" || b.Len() > maxBody {
			return "", false
		}
		if file == "" {
			_ = w.WriteField(name, value) // a Builder never fails
			continue
		}
		part, _ := w.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {multipart.FileContentDisposition(name, file)},
			"Content-Type":        {cmp.Or(f.Get("contentType").Str, "application/octet-stream")},
		})
		_, _ = io.WriteString(part, value)
	}
	_ = w.Close()
	return b.String(), true
}
