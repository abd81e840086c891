package request

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"
)

// readHAR decodes one entry at a time, since most of a HAR file is responses.
func (r *recorder) readHAR(in io.Reader) error {
	d := json.NewDecoder(in)
	err := eachValue(d, '{', func(string) error { // which isHAR found to be "log"
		return eachValue(d, '{', func(key string) error {
			if key != "entries" {
				return d.Decode(new(json.RawMessage))
			}
			number := 0
			return eachValue(d, '[', func(string) error {
				number++
				return r.readEntry(d, number)
			})
		})
	})
	if err == nil && d.More() {
		return errors.New("more text follows the end of its JSON")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is truncated: its JSON ends early")
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("invalid JSON after byte %d: %w", d.InputOffset(), err)
	}
	return err
}

// eachValue reads an object or an array. It calls decode for each value in it,
// with the key if it has one.
func eachValue(d *json.Decoder, open json.Delim, decode func(key string) error) error {
	token, err := d.Token()
	if err == nil && token != open {
		err = fmt.Errorf("it is not a HAR file: %q is missing at byte %d", open, d.InputOffset())
	}
	for err == nil && d.More() {
		if open == '{' {
			if token, err = d.Token(); err != nil {
				break
			}
		}
		key, _ := token.(string)
		err = decode(key)
	}
	if err == nil {
		_, err = d.Token()
	}
	return err
}

// pairs are headers, or the fields of a form.
type pairs []struct{ Name, Value string }

var errTooLong = errors.New("too long")

// UnmarshalJSON refuses a list that would take far more memory than its text.
func (p *pairs) UnmarshalJSON(data []byte) error {
	if len(data) > maxLine {
		return errTooLong
	}
	return json.Unmarshal(data, (*[]struct{ Name, Value string })(p))
}

func (r *recorder) readEntry(d *json.Decoder, number int) error {
	var h struct {
		StartedDateTime string
		Request         struct {
			Method, URL string
			Headers     pairs
			PostData    struct {
				MimeType, Text string
				Params         pairs
			}
		}
		Response struct{ Status int }
	}
	err := d.Decode(&h)
	if _, wrong := errors.AsType[*json.UnmarshalTypeError](err); wrong || errors.Is(err, errTooLong) {
		r.skip(number)
		return nil
	} else if err != nil {
		return err
	}

	post := h.Request.PostData
	e := entry{number: number, method: strings.ToUpper(h.Request.Method), url: h.Request.URL, body: post.Text, status: h.Response.Status}
	e.time, _ = time.Parse(time.RFC3339, h.StartedDateTime) // only --load replay misses it
	for _, header := range h.Request.Headers {
		e.headers = append(e.headers, [2]string{header.Name, header.Value})
	}
	if post.Text == "" && placeOf(post.MimeType) == inQuery {
		var fields []string
		for _, p := range post.Params {
			fields = append(fields, url.QueryEscape(p.Name)+"="+url.QueryEscape(p.Value))
		}
		e.body = strings.Join(fields, "&")
	}
	if post.MimeType != "" && !slices.ContainsFunc(e.headers, func(h [2]string) bool { return strings.EqualFold(h[0], "Content-Type") }) {
		e.headers = append(e.headers, [2]string{"Content-Type", post.MimeType})
	}
	return r.add(e)
}
