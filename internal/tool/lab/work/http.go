package work

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"
)

// A Get is a task that fetches one address.
type Get struct {
	URL    string
	Header http.Header
	name   string
}

// NewGet checks an address, and headers of the form "Name: value".
func NewGet(address string, headers []string) (*Get, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("--url must begin with http:// or https:// and a host")
	}
	// An unset $PORT must not send the load to port 80.
	if port := u.Port(); port != "" || strings.HasSuffix(u.Host, ":") {
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, fmt.Errorf("--url's port must be from 1 to 65535, not %q", port)
		}
	}
	u.User, u.RawQuery, u.Fragment = nil, "", "" // results get shared, and these hold secrets
	g := &Get{URL: address, Header: http.Header{}, name: "GET " + u.String()}
	for _, h := range headers {
		name, value, ok := strings.Cut(h, ":")
		if !ok || !validHeader(name, value) {
			return nil, errors.New(`--header must look like "Name: value"`)
		}
		g.Header.Add(name, strings.TrimSpace(value))
	}
	return g, nil
}

// validHeader reports whether the name is an HTTP token, and the value one line.
func validHeader(name, value string) bool {
	delimiter := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/;<=>?@[\]{}`, r) }
	control := func(r rune) bool { return r != '\t' && unicode.IsControl(r) }
	return name != "" && !strings.ContainsFunc(name, delimiter) && !strings.ContainsFunc(value, control)
}

// String leaves out the address's user, query and fragment.
func (g *Get) String() string { return g.name }

// Op returns the task, which keeps a connection for each worker. Any answer
// but 2xx is an error. It uses no proxy and follows no redirect, so the load
// goes only where the user sent it.
func (g *Get) Op(workers int) func(context.Context) error {
	client := &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: workers, MaxConnsPerHost: workers, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, g.URL, nil)
		if err != nil {
			return err
		}
		maps.Copy(req.Header, g.Header)
		req.Host = g.Header.Get("Host")
		resp, err := client.Do(req)
		if err != nil {
			return errors.Unwrap(err) // without the address
		}
		defer resp.Body.Close()
		if _, err := io.Copy(io.Discard, resp.Body); err != nil {
			return err
		}
		if resp.StatusCode/100 != 2 {
			return fmt.Errorf("status %s", resp.Status)
		}
		return nil
	}
}
