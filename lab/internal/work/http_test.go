package work

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/basin/basin/lab/internal/load"
	"github.com/basin/basin/lab/internal/request"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func prepare(t *testing.T, h HTTP) (*Source, load.Op) {
	t.Helper()
	s := &Source{HTTP: h}
	if _, err := s.Prepare(); err != nil {
		t.Fatal(err)
	}
	return s, s.Op(load.Config{})
}

func TestEachErrorNamesItsStatusOrCauseAndNoSecret(t *testing.T) {
	var seen atomic.Int64
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen.Add(1)
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/", http.StatusFound)
		case r.URL.Path == "/dropped":
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/short":
			w.Header().Set("Content-Length", "10")
		case r.URL.Path == "/garbled":
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, "secret\r\n\r\n")
			conn.Close()
		case r.Header.Get("Key") != "a, b" || r.URL.Query().Get("token") != "a secret" || password != "secret" || r.Host != "shop.test":
			w.WriteHeader(http.StatusForbidden)
		}
	})
	address := strings.Replace(server.URL, "//", "//user:secret@", 1)
	cases := map[string]string{
		"/?token=a secret#secret": "<nil>", "/": "status 403 Forbidden", "/moved": "status 302 Found",
		"/dropped": "connection closed without an answer", "/short": "answer cut short", "/garbled": "malformed HTTP response",
	}
	for path, want := range cases {
		s, op := prepare(t, HTTP{URL: new(address + path), Header: []string{"Key: a, b", "host: shop.test"}})
		if got := fmt.Sprint(op(t.Context(), 0)); !strings.HasSuffix(got, want) || strings.Contains(s.String(), "secret") {
			t.Errorf("%s: error %s, want %s", s, got, want)
		}
	}
	if int(seen.Load()) != len(cases) {
		t.Errorf("the server saw %d requests, want %d", seen.Load(), len(cases))
	}
}

func TestDroppedRequestIsNotSentAgainAndPoliteCloseIsNoError(t *testing.T) {
	var seen atomic.Int64
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		switch seen.Add(1) % 4 {
		case 0:
			panic(http.ErrAbortHandler)
		case 2:
			w.Header().Set("Connection", "close")
		}
	})
	_, op := prepare(t, HTTP{URL: &server.URL})
	for n := range int64(40) {
		if err := op(t.Context(), n); (err != nil) != (n%4 == 3) {
			t.Fatalf("request %d: error %v", n, err)
		}
	}
	if seen.Load() != 40 {
		t.Errorf("the server saw %d requests", seen.Load())
	}
}

func TestCompressionIsNeitherAskedForNorUndone(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept-Encoding") != r.URL.RawQuery {
			w.WriteHeader(http.StatusBadRequest)
		}
		w.Header().Set("Content-Encoding", "gzip")
		fmt.Fprint(w, "unpacking this would fail")
	})
	for _, h := range []HTTP{{URL: &server.URL}, {URL: new(server.URL + "?gzip"), Header: []string{"Accept-Encoding: gzip"}}} {
		if _, op := prepare(t, h); op(t.Context(), 0) != nil {
			t.Errorf("failed with the headers %q", h.Header)
		}
	}
}

func TestEachWorkerKeepsItsOwnConnection(t *testing.T) {
	const workers = 4
	for _, major := range []int{1, 2} {
		var conns atomic.Int64
		var together sync.WaitGroup
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			together.Done()
			if together.Wait(); r.ProtoMajor != major {
				w.WriteHeader(http.StatusHTTPVersionNotSupported)
			}
		}))
		server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context { conns.Add(1); return ctx }
		server.EnableHTTP2 = major == 2
		server.StartTLS()
		defer server.Close()

		c := newClient("https", server.Listener.Addr().String())
		c.transport.TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
		for range 3 {
			var sent sync.WaitGroup
			together.Add(workers)
			for range workers {
				sent.Go(func() {
					if status, err := c.send(t.Context(), request.Request{Target: "/", Header: http.Header{}}); status != http.StatusOK {
						t.Errorf("status %d, error %v", status, err)
					}
				})
			}
			sent.Wait()
		}
		if conns.Load() != workers {
			t.Errorf("HTTP/%d: %d workers made %d connections", major, workers, conns.Load())
		}
	}
}

func TestRecordingGoesOnlyToTheURLWithTheUsersHeaders(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the recorded host was sent a request") })
	got := make(chan string, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header["X-Id"], " ", string(body))
		w.WriteHeader(http.StatusNotFound)
	})
	name := filepath.Join(t.TempDir(), "recording")
	if err := os.WriteFile(name, []byte(`{"method": "PUT", "url": "`+other.URL+`/a%2Fb", "body": "aGk=", "header": {"X-Id": ["recorded"]}}
- - - [10/Oct/2025:13:55:37 +0200] "GET /`+other.URL[len("http:/"):]+` HTTP/1.1" 404 0`), 0o600); err != nil {
		t.Fatal(err)
	}
	_, op := prepare(t, HTTP{URL: &server.URL, Replay: &name, ReplayWrites: true, Header: []string{"x-id: mine"}})
	for n, want := range []string{"PUT /a%2Fb [mine] hi: status 404 Not Found", "GET " + other.URL[len("http:"):] + " [mine] : <nil>"} {
		if err := op(t.Context(), int64(n)); fmt.Sprint(<-got, ": ", err) != want {
			t.Errorf("request %d is not %s: error %v", n, want, err)
		}
	}
}

func TestLoggedTargetArrivesByteForByte(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0") // as an http.Server would refuse some
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for _, target := range []string{"/a?w=80%&h=60%", "/80%/é|{x}", "/a%2fb?", "/a#b", "//a/%2F?%"} {
		name := filepath.Join(t.TempDir(), "access.log")
		if err := os.WriteFile(name, []byte(`- - - [10/Oct/2025:13:55:37 +0200] "GET `+target+` HTTP/1.1" 200 0`), 0o600); err != nil {
			t.Fatal(err)
		}
		_, op := prepare(t, HTTP{URL: new("http://" + listener.Addr().String()), Replay: &name})
		var sent sync.WaitGroup
		sent.Go(func() { _ = op(t.Context(), 0) }) // which gets no answer
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		if line, _ := bufio.NewReader(conn).ReadString('\n'); line != "GET "+target+" HTTP/1.1\r\n" {
			t.Errorf("%s arrived as %q", target, line)
		}
		conn.Close()
		sent.Wait()
	}
}

func TestRecordedRefusalIsStillAnError(t *testing.T) {
	for status, want := range map[int]bool{304: true, 404: true, 401: false, 429: false, 503: false} {
		if succeeded(status, status) != want {
			t.Errorf("status %d as recorded: want success to be %v", status, want)
		}
	}
}

func TestReachingSendsNoRequest(t *testing.T) {
	server := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	s, _ := prepare(t, HTTP{URL: &server.URL})
	if err := s.Reach(t.Context()); err != nil {
		t.Error(err)
	}
	s, _ = prepare(t, HTTP{URL: new(strings.Replace(server.URL, "http", "https", 1))})
	if err := s.Reach(t.Context()); err == nil || !strings.Contains(err.Error(), "cannot connect to 127.0.0.1:") {
		t.Errorf("with TLS to a plain server: error %v", err)
	}
}
