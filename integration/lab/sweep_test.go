package lab_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/basin/basin/integration/internal/browser"
)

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
