package observe

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/basin/basin/examples/service/servicetest"
	"github.com/basin/basin/integration/internal/browser"
)

// send makes n requests at once, and counts their statuses.
func send(t *testing.T, service *servicetest.Process, method string, n int) map[int]int {
	var (
		wg       sync.WaitGroup
		mu       sync.Mutex
		statuses = map[int]int{}
	)
	for i := range n {
		wg.Go(func() {
			req, err := http.NewRequestWithContext(t.Context(), method, fmt.Sprint(service.URL, "/red/", i), strings.NewReader(""))
			var res *http.Response
			if err == nil {
				res, err = http.DefaultClient.Do(req)
			}
			if err != nil {
				t.Error(err)
				return
			}
			res.Body.Close()
			mu.Lock()
			defer mu.Unlock()
			statuses[res.StatusCode]++
		})
	}
	wg.Wait()
	return statuses
}

// overload is the one in docs/examples.md. It returns how many reads were shed,
// which is 192 unless the machine is slow to send them.
func overload(t *testing.T, service *servicetest.Process) int {
	statuses := send(t, service, http.MethodGet, 200)
	shed := statuses[http.StatusServiceUnavailable]
	if shed < 100 || !maps.Equal(statuses, map[int]int{http.StatusServiceUnavailable: shed, http.StatusNotFound: 200 - shed}) {
		t.Fatalf("the overload got the statuses %v", statuses)
	}
	return shed
}

// With BASIN_SCREENSHOTS set to a directory, this saves live-page.png there,
// which is the picture in docs/observe.md.
func TestPageTellsTheStoryOfTheService(t *testing.T) {
	t.Parallel()
	program := servicetest.Build(t, "../..")

	t.Run("an overload, and a visitor after it", func(t *testing.T) {
		t.Parallel()
		service := servicetest.Start(t, program, "--latency=1s")
		p := browser.Open(t, service.AdminURL)
		awaitText(p, "#verdict", "Nothing")
		// A finding lasts 10 s, which a busy machine may not give this test.
		browser.Eval[bool](p, `window.seen = new Set();
			new MutationObserver(() => seen.add([...findings.children].map(e => e.textContent).join("\n"))).observe(findings, {childList: true});
			true`)
		shed := overload(t, service)
		awaitText(p, "#verdict", "Nothing wrong now, after")
		seen := browser.Eval[[]string](p, `[...seen]`)
		if !slices.ContainsFunc(seen, func(s string) bool { return strings.HasPrefix(s, "saturatedworkers › red/readsShedding load") }) ||
			slices.ContainsFunc(seen, func(s string) bool { return strings.Count(s, "workers") > 1 }) {
			t.Errorf("one cause had the findings %q", seen)
		}
		if lost := browser.Eval[int](p, `window.lost = 0;
			for (const e of incidents.querySelectorAll(".text"))
				for (const m of e.textContent.matchAll(/(\d+) tasks? (rejected|dropped)/g)) lost += Number(m[1]);
			lost`); lost != shed {
			t.Errorf("the incidents cost %d tasks, and %d were shed", lost, shed)
		}
		if browser.Eval[bool](p, `[...document.querySelectorAll(".line")].some(line =>
			line.getAttribute("d").slice(1).split("L").map(xy => xy.split(",")).some((a, i, all) =>
				i > 0 && a[0] !== all[i-1][0] && a[1] !== all[i-1][1]))`) {
			t.Error("a chart slopes between two samples")
		}

		p.Do(chromedp.Navigate(service.AdminURL))
		awaitText(p, "#incidents li", "dropped.")
		before := len(texts(p, "#incidents li"))
		overload(t, service) // the connections are now idle, and due a check
		p.Wait(fmt.Sprint(`incidents.children.length > `, before))
		p.Do(chromedp.EmulateViewport(1200, 720))
		p.ScreenshotTop("live-page")
		p.Do(chromedp.EmulateViewport(390, 844))
		if browser.Eval[bool](p, `document.documentElement.scrollWidth > innerWidth ||
			[...document.querySelectorAll(".title")].some(e => e.scrollWidth > e.clientWidth)`) {
			t.Error("the page does not fit a phone")
		}
		p.Screenshot("service-phone")
	})

	t.Run("every call times out, and then every worker hangs", func(t *testing.T) {
		t.Parallel()
		service := servicetest.Start(t, program, "--latency=1h", "--grace=0")
		if statuses := send(t, service, http.MethodGet, 8); statuses[http.StatusBadGateway] < 3 {
			t.Fatalf("the reads got the statuses %v", statuses)
		}
		p := browser.Open(t, service.AdminURL)
		awaitText(p, "#incidents li", "loans failed")

		send(t, service, http.MethodPut, 8) // a job keeps its worker while it retries
		awaitText(p, "#findings li", "stuckworkersStuck for")
		awaitText(p, "#findings li", "failingbackend")
		p.ScreenshotTop("backend-hangs")
		if !browser.Eval[bool](p, `[...incidents.children].every(e => {
			const cost = e.textContent.match(/(\d+) loans failed/), text = e.textContent.match(/(\d+) of \d+ loans/);
			return !text || cost[1] === text[1];
		})`) {
			t.Errorf("an incident gives two counts: %q", texts(p, "#incidents li"))
		}
		if findings := texts(p, "#findings li"); len(findings) != 2 {
			t.Errorf("two pools in trouble have the findings %q", findings)
		}
	})
}
