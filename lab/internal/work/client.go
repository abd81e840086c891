package work

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"syscall"

	"github.com/basin/basin/lab/internal/request"
)

// A client sends each request once, on a connection that no other is using.
//
// An [http.Client] is too helpful to measure with. It sends a request again if
// the server drops it, puts all callers on one HTTP/2 connection, and follows
// redirects elsewhere. A client also uses no proxy, and neither asks for
// compression nor undoes it.
type client struct {
	scheme, host string
	address      string // the host with its port
	transport    http.Transport

	mu   sync.Mutex
	idle []*http.ClientConn
}

func newClient(scheme, host string) *client {
	u := url.URL{Scheme: scheme, Host: host}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[scheme])
	return &client{
		scheme: scheme, host: host, address: net.JoinHostPort(u.Hostname(), port),
		transport: http.Transport{DisableCompression: true, ForceAttemptHTTP2: true},
	}
}

func (c *client) dial(ctx context.Context) (*http.ClientConn, error) {
	return c.transport.NewClientConn(ctx, c.scheme, c.address)
}

// take returns the most recently used connection that is still open, or a new one.
func (c *client) take(ctx context.Context) (*http.ClientConn, error) {
	for {
		c.mu.Lock()
		last := len(c.idle) - 1
		if last < 0 {
			c.mu.Unlock()
			return c.dial(ctx)
		}
		conn := c.idle[last]
		c.idle = c.idle[:last]
		c.mu.Unlock()

		if conn.Reserve() == nil {
			return conn, nil
		}
		_ = conn.Close() // the server has, or is about to
	}
}

// send sends a request, reads the whole answer and returns its status.
func (c *client) send(ctx context.Context, r request.Request) (status int, _ error) {
	req, err := http.NewRequestWithContext(ctx, r.Method, "", strings.NewReader(r.Body))
	if err != nil {
		return 0, err
	}
	req.URL, req.Header, req.Host = r.URL(c.scheme, c.host), r.Header, r.Header.Get("Host")

	conn, err := c.take(ctx)
	if err != nil {
		return 0, err
	}
	resp, err := conn.RoundTrip(req)
	if err == nil {
		if _, err = io.Copy(io.Discard, resp.Body); err != nil {
			err = errCutShort
		}
		resp.Body.Close()
	}
	if err != nil || resp.Close {
		_ = conn.Close() // nothing more is wanted of it
	} else {
		c.mu.Lock()
		c.idle = append(c.idle, conn)
		c.mu.Unlock()
	}
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, nil
}

var errCutShort = errors.New("answer cut short")

// statusError uses the standard text, since a server's own may vary.
func statusError(status int) error {
	return errors.New(strings.TrimSpace(fmt.Sprintf("status %d %s", status, http.StatusText(status))))
}

// cause rewords an error so that all of its kind read alike, and can be counted
// together. It drops ports, stream numbers and quoted parts of the exchange,
// which may be secret.
func cause(err error) error {
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("DNS: " + e.Err)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return err
	}
	if e, ok := errors.AsType[net.Error](err); ok && e.Timeout() {
		return errors.New("timed out")
	}
	switch text := err.Error(); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, net.ErrClosed), strings.Contains(text, "closed idle connection"):
		return errors.New("connection closed without an answer")
	case strings.Contains(text, "stream error"):
		return errors.New("HTTP/2 stream reset")
	case strings.Contains(text, "GOAWAY"):
		return errors.New("HTTP/2 connection shut down")
	default:
		text, _, _ = strings.Cut(text, `"`)
		return errors.New(strings.TrimRight(text, ": "))
	}
}
