package work

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/basin/basin/lab/internal/load"
	"github.com/basin/basin/lab/internal/request"
)

// HTTP is a task that sends a request and reads the answer.
type HTTP struct {
	URL               *string  `group:"Requests" placeholder:"URL" name:"url" help:"Each task is a request to your own service."`
	Method            string   `group:"Requests" placeholder:"METHOD" help:"The request's method (default: GET, or POST with --body)."`
	Header            []string `group:"Requests" placeholder:"'NAME: VALUE'" sep:"none" help:"A header. May be repeated."`
	Body              string   `group:"Requests" placeholder:"TEXT" help:"The request's body, or @FILE."`
	Data              *string  `group:"Requests" placeholder:"FILE" help:"A table. {{column}} in the URL, headers and body takes each row's value in turn; {{1}} is the first column of one with no header."`
	Replay            *string  `group:"Requests" placeholder:"FILE" help:"Send the requests of an access log, a HAR file or vegeta targets to the host of --url."`
	ReplayWrites      bool     `group:"Requests" help:"Also send the recording's methods other than GET and HEAD."`
	ReplayCredentials bool     `group:"Requests" help:"Also send the recording's cookies and authorization."`

	Template  *request.Template  `kong:"-"`
	Recording *request.Recording `kong:"-"` // if set, the template adds only its headers
}

func (h *HTTP) given() bool {
	return h.URL != nil || h.Method != "" || h.Header != nil || h.Body != "" || h.Data != nil ||
		h.Replay != nil || h.ReplayWrites || h.ReplayCredentials
}

func (h *HTTP) prepare() (notes []string, err error) {
	switch {
	case h.URL == nil:
		return nil, errors.New("a request needs --url, which says where it goes")
	case h.Replay == nil && (h.ReplayWrites || h.ReplayCredentials):
		return nil, errors.New("--replay-writes and --replay-credentials need --replay")
	case h.Replay != nil && (h.Method != "" || h.Body != ""):
		return nil, errors.New("--replay takes methods and bodies from its file, so it cannot have --method or --body")
	}
	if h.Template, err = request.NewTemplate(h.Method, *h.URL, h.Header, h.Body, h.Data != nil); err != nil {
		return nil, err
	}
	if h.Data != nil {
		if notes, err = h.Template.ReadTable(*h.Data); err != nil {
			return nil, fmt.Errorf("--data: %w", err)
		}
	}
	if h.Replay == nil {
		return notes, nil
	}

	var more []string
	consent := request.Consent{Writes: h.ReplayWrites, Credentials: h.ReplayCredentials}
	if h.Recording, more, err = request.ReadRecording(*h.Replay, consent); err != nil {
		return nil, fmt.Errorf("--replay: %w", err)
	}
	if h.Template.At(0).Target != "/" {
		more = append(more, "The path and query of --url are not used: each request has its recorded ones.")
	}
	return slices.Concat(notes, more), nil
}

// String leaves out the address's user, query and fragment: results get shared.
func (h *HTTP) String() string {
	t := h.Template
	s := fmt.Sprintf("%s %s://%s%s", t.Method, t.Scheme, t.Host, t.Path)
	if h.Recording != nil {
		s = fmt.Sprintf("%s to %s://%s", count(h.Recording.Rows, "request", *h.Replay), t.Scheme, t.Host)
	}
	if h.Data != nil {
		s += ", with " + count(t.Rows, "row", *h.Data)
	}
	return s
}

func count(rows request.Rows, noun, file string) string {
	if rows.Len() != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s of %s", rows.Len(), noun, filepath.Base(file))
}

func (h *HTTP) op(load.Config) load.Op {
	c := newClient(h.Template.Scheme, h.Template.Host)
	return func(ctx context.Context, n int64) error {
		r := h.Template.At(n)
		if h.Recording != nil {
			own := r.Header
			r = h.Recording.At(n)
			maps.Copy(r.Header, own)
		}
		status, err := c.send(ctx, r)
		if err != nil {
			return cause(err)
		}
		if !succeeded(status, r.Status) {
			return statusError(status)
		}
		return nil
	}
}

// succeeded reports whether a status is the right answer. Real traffic has
// redirects and missing pages, so those count if they were recorded. A refusal
// or a server's error never does.
func succeeded(status, recorded int) bool {
	return status/100 == 2 || status == recorded && (status/100 == 3 || status == http.StatusNotFound || status == http.StatusGone)
}

func (h *HTTP) reach(ctx context.Context) error {
	c := newClient(h.Template.Scheme, h.Template.Host)
	conn, err := c.dial(ctx)
	if err != nil {
		return fmt.Errorf("cannot connect to %s: %w", c.address, cause(err))
	}
	_ = conn.Close() // it was reached
	return nil
}
