package work

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestSleepsSpanTheirRange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, err := Parse("10ms-59ms")
		if err != nil {
			t.Fatal(err)
		}
		op := Mix{Sleep: r}.Op(1)
		low, high := time.Hour, time.Duration(0)
		for range 1000 {
			start := time.Now()
			if err := op(t.Context()); err != nil {
				t.Fatal(err)
			}
			low, high = min(low, time.Since(start)), max(high, time.Since(start))
		}
		if low.Milliseconds() != 10 || high.Milliseconds() != 58 {
			t.Errorf("slept from %v to %v", low, high)
		}
	})
}

func TestDownstreamLimitsTheSleepers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		op := Mix{Sleep: Range{time.Second, time.Second}, Downstream: 4}.Op(1)
		start := time.Now()
		var tasks sync.WaitGroup
		for range 12 {
			tasks.Go(func() { _ = op(t.Context()) })
		}
		tasks.Wait()
		if took := time.Since(start); took != 3*time.Second {
			t.Errorf("took %v, want 3s", took)
		}
	})
}

// The clock stands still in a bubble, so a task that spun on it would hang.
func TestComputingIsAFixedAmountOfWork(t *testing.T) {
	mix := Mix{CPU: Range{time.Millisecond, time.Millisecond}, Speed: Calibrate()}
	synctest.Test(t, func(t *testing.T) {
		sink.Store(0)
		if err := mix.Op(1)(t.Context()); err != nil || sink.Load() == 0 {
			t.Errorf("error %v, result %d", err, sink.Load())
		}
	})
}

func TestGetAcceptsOnlySuccessAndKeepsSecretsOutOfItsName(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/moved":
			http.Redirect(w, r, "/", http.StatusFound)
		case r.Header.Get("Key") != "a, b" || r.URL.RawQuery != "token=secret":
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	address := strings.Replace(server.URL, "//", "//user:secret@", 1)
	for path, want := range map[string]string{"/?token=secret#secret": "<nil>", "/": "status 403 Forbidden", "/moved": "status 302 Found"} {
		g, err := NewGet(address+path, []string{"Key: a, b"})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(g.Op(1)(t.Context())); got != want || strings.Contains(g.String(), "secret") {
			t.Errorf("%s: error %s, want %s", g, got, want)
		}
	}
}
