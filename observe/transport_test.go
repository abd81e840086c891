package observe_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/observe"
)

// pipes is a listener whose connections are in memory, and so at home in a bubble.
type pipes struct {
	net.Listener
	ctx   context.Context
	conns chan net.Conn
}

func (l pipes) Close() error { return nil }

func (l pipes) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

// serve makes base dial a server with the handler, unless it has a dialer. It
// returns a client that uses base through a Transport.
func serve(t *testing.T, base *http.Transport, handler http.HandlerFunc) (*http.Client, *observe.Transport) {
	l := pipes{ctx: t.Context(), conns: make(chan net.Conn)}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(l) }() // until the test ends
	t.Cleanup(func() { server.Close() })
	if base.DialContext == nil {
		base.DialContext = func(context.Context, string, string) (net.Conn, error) {
			client, conn := net.Pipe()
			select {
			case l.conns <- conn:
				return client, nil
			case <-l.ctx.Done():
				return nil, net.ErrClosed
			}
		}
	}
	transport := observe.NewTransport(base)
	return &http.Client{Transport: transport}, transport
}

func get(ctx context.Context, client *http.Client, url string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	return client.Do(req)
}

func drain(resp *http.Response) {
	_, _ = io.Copy(io.Discard, resp.Body) // some are cut off
	resp.Body.Close()
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

func TestEveryWayToEndARequestEndsItsLoan(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(resp *http.Response, cancel func())
		failed uint64
	}{
		"read":           {func(r *http.Response, _ func()) { _, _ = io.ReadAll(r.Body) }, 0},
		"closed twice":   {func(r *http.Response, _ func()) { r.Body.Close(); r.Body.Close() }, 0},
		"only cancelled": {func(_ *http.Response, cancel func()) { cancel() }, 0},
		"left too long":  {func(*http.Response, func()) { time.Sleep(time.Hour) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, transport := serve(t, new(http.Transport), hello)
				reg := registry(t, transport)
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				resp, err := get(ctx, client, "http://test") //nolint:bodyclose // that is what is tested
				must(t, err)
				if c := reg.Snapshot().ConnPools[0]; c.InUse != 1 || c.Acquired != 1 || c.Dialed != 1 || c.Source != observe.FromHTTP {
					t.Errorf("with the body open: %+v", c)
				}
				c.end(resp, cancel)
				synctest.Wait()
				if got := reg.Snapshot().ConnPools[0]; got.InUse != 0 || got.Waiting != 0 || got.Discarded != c.failed {
					t.Errorf("afterwards: %+v, want nothing in use and %d failed", got, c.failed)
				}
			})
		})
	}
}

func TestRequestsThatGetNoConnectionAreToldApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, transport := serve(t, &http.Transport{DialContext: func(_ context.Context, _, addr string) (net.Conn, error) {
			if addr != "down:80" {
				<-t.Context().Done()
			}
			return nil, errBroken
		}}, hello)
		client.Timeout = time.Minute
		impatient, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		for _, c := range []struct {
			ctx  context.Context
			url  string
			want error
		}{{impatient, "http://silent", context.Canceled}, {t.Context(), "http://silent", context.DeadlineExceeded}, {t.Context(), "http://down", errBroken}} {
			if _, err := get(c.ctx, client, c.url); !errors.Is(err, c.want) { //nolint:bodyclose // there is none
				t.Errorf("%s: got %v, want %v", c.url, err, c.want)
			}
		}
		c := registry(t, transport).Snapshot().ConnPools[0]
		if c.Timeouts != 1 || c.DialErrors != 1 || c.Waiting != 0 || c.Acquired != 0 || c.WaitTime != 61*time.Second {
			t.Errorf("got %+v", c)
		}
	})
}

func TestClientSeesNothingOfTheTransport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, transport := serve(t, new(http.Transport), func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/empty" {
				return
			}
			conn, rw, err := http.NewResponseController(w).Hijack()
			must(t, err)
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
			line, _ := rw.ReadString('\n')
			_, _ = io.WriteString(conn, line)
		})
		var reused []bool
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(c httptrace.GotConnInfo) { reused = append(reused, c.Reused) }})
		for i := range 3 {
			if i == 2 {
				client.CloseIdleConnections()
			}
			req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://test/empty", nil)
			must(t, err)
			resp, err := transport.RoundTrip(req) //nolint:bodyclose // an empty one need not be
			must(t, err)
			if resp.Request != req || req.Context() != ctx || resp.Body != http.NoBody {
				t.Errorf("the response has the request %p for %p, and the body %T", resp.Request, req, resp.Body)
			}
		}
		if len(reused) != 3 || reused[0] || !reused[1] || reused[2] {
			t.Errorf("the client's own hook saw reuse as %v, want it until CloseIdleConnections", reused)
		}

		resp, err := get(t.Context(), client, "http://test/upgrade")
		must(t, err)
		defer resp.Body.Close()
		_, err = io.WriteString(resp.Body.(io.Writer), "ping\n")
		must(t, err)
		if line, err := bufio.NewReader(resp.Body).ReadString('\n'); line != "ping\n" {
			t.Errorf("the upgraded connection echoed %q, %v", line, err)
		}
		if c := registry(t, transport).Snapshot().ConnPools[0]; c.Acquired != 4 || c.InUse != 0 || c.Dialed != 2 {
			t.Errorf("got %+v", c)
		}
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestLoansAreCountedThroughAnyRoundTripper(t *testing.T) {
	transport := observe.NewTransport(roundTripper(func(*http.Request) (*http.Response, error) {
		return &http.Response{Body: io.NopCloser(strings.NewReader("canned"))}, nil
	}))
	transport.CloseIdleConnections()
	resp, err := get(t.Context(), &http.Client{Transport: transport}, "http://test")
	must(t, err)
	defer resp.Body.Close()
	if c := registry(t, transport).Snapshot().ConnPools[0]; c.Acquired != 1 || c.InUse != 1 || c.Dialed != 0 {
		t.Errorf("got %+v", c)
	}
}

func TestTransportCountsWhatARealServerSees(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		var requests atomic.Uint64
		var clients sync.Map
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			clients.Store(r.RemoteAddr, true)
			if requests.Add(1)%2 == 0 {
				hello(w, r)
			}
		}))
		server.EnableHTTP2 = http2
		server.StartTLS()
		defer server.Close()
		server.Client().Transport.(*http.Transport).MaxConnsPerHost = 2 // so that no dial is left over
		transport := observe.NewTransport(server.Client().Transport)
		reg := registry(t, transport)
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				for range 25 {
					resp, err := get(t.Context(), &http.Client{Transport: transport}, server.URL)
					if err != nil {
						t.Error(err)
					} else if resp.ContentLength != 0 {
						drain(resp)
					}
					reg.Snapshot()
				}
			})
		}
		wg.Wait()
		var used uint64
		for range clients.Range {
			used++
		}
		if c := reg.Snapshot().ConnPools[0]; c.Acquired != 200 || c.InUse+c.Waiting != 0 || c.Discarded != 0 || c.Dialed < used || c.Dialed > 8 {
			t.Errorf("HTTP/2 %v: got %+v, for 200 requests on %d connections", http2, c, used)
		}
	}
}

func TestTransportMayReplaceTheDefault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		base := new(http.Transport)
		serve(t, base, hello)
		defer func(was http.RoundTripper) { http.DefaultTransport = was }(http.DefaultTransport)
		http.DefaultTransport = base
		transport := observe.NewTransport(nil)
		http.DefaultTransport = transport

		resp, err := get(t.Context(), http.DefaultClient, "http://server.test")
		must(t, err)
		drain(resp)
		if c := registry(t, transport).Snapshot().ConnPools[0]; c.Acquired != 1 {
			t.Errorf("%d loans, want 1", c.Acquired)
		}
	})
}
