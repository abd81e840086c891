package lab_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/basin/basin/integration/internal/browser"
)

func write(t *testing.T, dir, name, contents string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestSweepReportChartsWorkersQueuesAndLoad(t *testing.T) {
	p := open(t, saved(t, "sweep-v1.json"), 10)
	shows(t, p, "h1", "The knee is at 16 workers.")
	shows(t, p, ".config", "workpool.Config{MaxWorkers: 16, QueueSize: 100}")
	shows(t, p, "h2", "Against workers|Against queue length|Against ramp load")
	p.Screenshot("sweep")

	centre := browser.Eval[[2]float64](p, `(r => [r.x + r.width/2, r.y + r.height/2])(
		(document.querySelector(".u-over").scrollIntoView(), document.querySelector(".u-over").getBoundingClientRect()))`)
	p.Do(chromedp.MouseEvent("mouseMoved", centre[0], centre[1]))
	p.Wait(`document.querySelector(".u-legend").textContent.includes("16 workers")`)

	p.PreferDark()
	p.Wait(`getComputedStyle(document.body).backgroundColor != "rgb(255, 255, 255)"`)
	p.Screenshot("sweep-dark")
}

func TestSweepReportFitsAPhone(t *testing.T) {
	p := open(t, saved(t, "reject-v1.json"), 6)
	p.Do(chromedp.EmulateViewport(390, 800))
	p.Wait(`innerWidth == 390 && document.documentElement.scrollWidth <= innerWidth`)
	p.Wait(`[...document.querySelectorAll("header *, figure, figcaption")].every(e => e.scrollWidth <= e.clientWidth + 1)`)
	shows(t, p, ".config", "of requests were rejected")
	p.Screenshot("sweep-narrow")
}

func TestSweepPostsEachRowOfATable(t *testing.T) {
	got := make(chan string, 3)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- fmt.Sprintln(r.Method, r.RequestURI, r.Header.Get("X-Token"), r.Header.Get("Content-Type"), string(body))
	}))
	defer server.Close()
	dir := t.TempDir()
	write(t, dir, "accounts.csv", "\uFEFFAccounts;;\r\nID;Name;Token\r\n1;\"Ann \"\"A\"\"\";secret1\r\n;;\r\n2/b;Zoë;secret2\r\n")
	write(t, dir, "order.json", `{"name": "{{name}}"}`)
	out := run(t, dir, 0, "basin sweep -workers=1 -tasks 3 -timeout 2m -json -data accounts.csv -body @order.json -header X-Token:{{token}} -url "+server.URL+"/{{id}}")
	first, second := `POST /1 secret1 application/json {"name": "Ann \"A\""}`+"\n", `POST /2%2Fb secret2 application/json {"name": "Zoë"}`+"\n"
	if all := <-got + <-got + <-got; all != first+second+first || strings.Contains(out, "secret") {
		t.Errorf("the server got:\n%s\nand the result is:\n%s", all, out)
	}
}

func TestSweepLoadsAServiceWithExactlyItsTasks(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%10 == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	f := parse(t, run(t, t.TempDir(), 0, "basin sweep --workers 1,4 --tasks 50 --timeout 2m --json --url "+server.URL))
	if p := f.Points[1]; requests.Load() != 100 || p.Completed != 45 || p.Errors != 5 {
		t.Errorf("the server saw %d requests; a point has %+v", requests.Load(), p.Metrics)
	}
}

func TestSilentServiceFailsTheRunAndStillGetsAReport(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	dir := t.TempDir()
	f := parse(t, run(t, dir, 1, "basin sweep --workers 4 --load constant --rate 500 --duration 200ms --grace 100ms --timeout 2m --json --html report.html --url "+server.URL))
	if p := f.Points[0]; p.Offered != 100 || p.Unfinished != 100 {
		t.Errorf("offered %d, of which %d are unfinished; want 100 of each", p.Offered, p.Unfinished)
	}
	shows(t, open(t, dir, 1), ".failure", "no request was answered")
}
