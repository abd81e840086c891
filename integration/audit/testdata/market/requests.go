// Package market has a function for each fault, and for sound code that
// resembles it. A "want" comment gives a line's finding and part of its advice.
package market

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"
)

// bursts calls f so many times at once, ten times over.
func bursts(n int, f func()) {
	for range 10 {
		var wg sync.WaitGroup
		for range n {
			wg.Go(f) // want nothing
		}
		wg.Wait()
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func finish(resp *http.Response, err error) {
	must(io.Copy(io.Discard, must(resp, err).Body))
	resp.Body.Close()
}

// shop starts a server that answers once so many requests have come together.
func shop(together, size int, http2 bool) (url string, t *http.Transport) {
	var mu sync.Mutex
	var n int
	gate := make(chan struct{})
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		mine := gate
		if n++; n%together == 0 {
			time.Sleep(2 * time.Millisecond)
			close(gate)
			gate = make(chan struct{})
		}
		mu.Unlock()
		<-mine
		w.Write(make([]byte, size))
	}))
	if s.EnableHTTP2 = http2; http2 {
		s.StartTLS()
	} else {
		s.Start()
	}
	return s.URL + "/secret?token=secret", s.Client().Transport.(*http.Transport)
}

func client(t http.RoundTripper) *http.Client { return &http.Client{Transport: t} }

type logged struct{ http.RoundTripper }

func (l logged) RoundTrip(r *http.Request) (*http.Response, error) {
	return l.RoundTripper.RoundTrip(r)
}

func keepsTwo() {
	url, t := shop(20, 100, false)
	bursts(20, func() { finish(client(logged{t}).Get(url)) }) // want idle-limit: set MaxIdleConnsPerHost: 20 on
}

func keepsFiveInAll() {
	url, t := shop(20, 100, false)
	t.MaxIdleConnsPerHost, t.MaxIdleConns = 50, 5
	bursts(20, func() { finish(client(t).Get(url)) }) // want idle-limit: set MaxIdleConns: 20 on
}

func keepsEnough() {
	url, t := shop(20, 100, false)
	t.MaxIdleConnsPerHost = 20
	bursts(20, func() { finish(client(t).Get(url)) }) // want nothing: seldom dials
}

func burstsOnce() {
	url, t := shop(60, 100, false)
	var wg sync.WaitGroup
	for range 60 {
		wg.Go(func() { finish(client(t).Get(url)) }) // want nothing
	}
	wg.Wait()
}

func multiplexes() {
	url, t := shop(20, 100, true)
	t.MaxConnsPerHost = 1
	bursts(20, func() { finish(client(t).Get(url)) })            // want nothing: seldom dials
	bursts(20, func() { must(client(t).Get(url)).Body.Close() }) // want nothing: seldom dials
}

func makesTransports() {
	url, _ := shop(1, 100, false)
	bursts(3, func() { finish(client(&http.Transport{}).Get(url)) }) // want made-per-call: 30 were made
	url, t := shop(1, 100, true)
	bursts(3, func() { finish(client(t.Clone()).Get(url)) }) // want made-per-call: 30 were made
}

func hasATransportForEachServer() {
	bursts(3, func() {
		url, t := shop(1, 100, false)
		finish(client(t).Get(url)) // want nothing
	})
}

func oneCall(url string) {
	finish(client(&http.Transport{}).Get(url)) // want nothing
}

func closesConnections() {
	url, t := shop(1, 100, false)
	t.DisableKeepAlives = true
	bursts(5, func() { finish(client(t).Get(url)) }) // want keep-alive-off
	url, t = shop(1, 100, true)
	for range 30 {
		req := must(http.NewRequest("GET", url, nil))
		req.Close = true
		finish(client(t).Do(req)) // want keep-alive-off
	}
}

func meetsAServerThatCloses() {
	s := httptest.NewUnstartedServer(http.NotFoundHandler())
	s.Config.SetKeepAlivesEnabled(false)
	s.Start()
	bursts(5, func() { must(s.Client().Get(s.URL)).Body.Close() }) // want nothing: dials often
}

func leavesBodies() {
	url, t := shop(1, 100, false)
	bursts(3, func() { must(client(t).Get(url)) }) // want not-returned: 30 were left open
	url, t = shop(1, 1<<20, false)
	bursts(4, func() { must(client(t).Get(url)).Body.Close() }) // want not-returned: to its end
	url, t = shop(1, 100, false)
	for range 40 {
		must(client(t).Get(url)).Body.Close() // want not-returned before go1.27: to its end
	}
}

func followsStreams() {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.WriteString(w, "first\n")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	bursts(3, func() {
		lines := bufio.NewScanner(must(s.Client().Get(s.URL)).Body) // want nothing
		lines.Scan()
		go lines.Scan() // want nothing
	})
}

func upgrades() {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "Upgrade")
		w.Header().Set("Upgrade", "echo")
		w.WriteHeader(http.StatusSwitchingProtocols)
	}))
	req := must(http.NewRequestWithContext(context.Background(), "GET", s.URL, nil))
	_ = must(s.Client().Do(req)).Body.(io.ReadWriteCloser) // want nothing: too little
}

func queuesForOneConnection() {
	url, t := shop(1, 100, false)
	t.MaxConnsPerHost = 1
	bursts(15, func() { finish(client(t).Get(url)) }) // want waits: MaxConnsPerHost: 1
}
