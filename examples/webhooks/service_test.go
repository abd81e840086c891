package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A request is what a receiver saw.
type request struct {
	id, body string
	at       time.Time
}

// A receiver is a webhook endpoint on loopback.
type receiver struct {
	url  string
	mu   sync.Mutex
	seen []request
}

// receive starts a receiver. answer is told how many requests came before.
func receive(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, before int)) *receiver {
	rec := new(receiver)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails the test that reads it
		rec.mu.Lock()
		before := len(rec.seen)
		rec.seen = append(rec.seen, request{r.Header.Get("Webhook-Id"), string(body), time.Now()})
		rec.mu.Unlock()
		answer(w, r, before)
	}))
	t.Cleanup(server.Close)
	rec.url = server.URL
	return rec
}

func (r *receiver) requests() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen
}

func accepts(http.ResponseWriter, *http.Request, int)     {}
func hangs(_ http.ResponseWriter, r *http.Request, _ int) { <-r.Context().Done() }

func answers(status int, header ...string) func(http.ResponseWriter, *http.Request, int) {
	return func(w http.ResponseWriter, _ *http.Request, _ int) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start serves the endpoints. stop ends that, and returns the log and serve's error.
func start(t *testing.T, grace time.Duration, endpoints ...string) (address string, stop func() (string, error)) {
	var log strings.Builder
	cfg := defaults()
	cfg.log = slog.New(slog.NewTextHandler(&log, nil))
	for _, e := range endpoints {
		check(t, cfg.addEndpoint(e))
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- serve(ctx, l, cfg, grace) }()
	return "http://" + l.Addr().String(), func() (string, error) {
		cancel()
		err := <-served
		return log.String(), err
	}
}

// post sends an event, checks the status, and returns the answer.
func post(t *testing.T, url, body string, status int) string {
	t.Helper()
	res, err := http.Post(url, "text/plain", strings.NewReader(body))
	check(t, err)
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode != status {
		t.Fatalf("%s: got %s, %q and error %v, want status %d", url, res.Status, answer, err, status)
	}
	return strings.TrimSpace(string(answer))
}

func TestEventsOfAKeyStayInOrderThroughARetry(t *testing.T) {
	t.Parallel()
	steady := receive(t, accepts)
	busy := receive(t, func(w http.ResponseWriter, r *http.Request, before int) {
		if before == 0 {
			answers(http.StatusTooManyRequests, "Retry-After", "2")(w, r, before)
		}
	})
	address, stop := start(t, time.Minute, "acme="+steady.url, "acme="+busy.url)
	first := post(t, address+"/events/acme?key=k", "a", http.StatusAccepted)
	post(t, address+"/events/acme?key=k", "b", http.StatusAccepted)
	post(t, address+"/events/other", "c", http.StatusNotFound)
	post(t, address+"/events/acme", strings.Repeat("d", maxEvent+1), http.StatusRequestEntityTooLarge)
	_, err := stop()
	check(t, err)

	for rec, want := range map[*receiver]string{steady: "ab", busy: "aab"} {
		var got string
		for _, r := range rec.requests() {
			if got += r.body; (r.id == first) != (r.body == "a") {
				t.Errorf("%q came with the id %q", r.body, r.id)
			}
		}
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	if seen := busy.requests(); seen[1].at.Sub(seen[0].at) < 2*time.Second {
		t.Errorf("the retry came after %v", seen[1].at.Sub(seen[0].at))
	}
}

func TestWhatIsNotDeliveredIsLoggedOnce(t *testing.T) {
	t.Parallel()
	elsewhere := receive(t, accepts)
	var endpoints, ids []string
	for i, answer := range []func(http.ResponseWriter, *http.Request, int){
		hangs, answers(http.StatusInternalServerError), answers(http.StatusGone), answers(http.StatusTemporaryRedirect, "Location", elsewhere.url),
	} {
		endpoints = append(endpoints, fmt.Sprint(i, "=", receive(t, answer).url, "/secret"))
	}
	address, stop := start(t, 500*time.Millisecond, endpoints...)
	for i := range endpoints {
		ids = append(ids, post(t, fmt.Sprint(address, "/events/", i), "", http.StatusAccepted))
	}
	log, err := stop()
	for _, id := range ids {
		if strings.Count(log, id) != 1 {
			t.Errorf("%s is not logged once", id)
		}
	}
	if err == nil || t.Failed() || strings.Contains(log, "secret") || len(elsewhere.requests()) > 0 {
		t.Errorf("serve returned %v, %d redirects were followed, and the log is:\n%s", err, len(elsewhere.requests()), log)
	}
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	date := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	for text, want := range map[string]time.Duration{"120": 2 * time.Minute, date: time.Hour, "": 0, "-1": 0, "soon": 0} {
		if got := retryAfter(text); got > want || got < want*9/10 {
			t.Errorf("%q is %v, want %v", text, got, want)
		}
	}
}

func TestBadEndpointsAreRefused(t *testing.T) {
	for _, text := range []string{"", "acme", "=http://127.0.0.1", "acme=127.0.0.1:80", "acme=ftp://127.0.0.1", "acme=http://"} {
		if defaults().addEndpoint(text) == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
