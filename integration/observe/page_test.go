package observe

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/integration/internal/browser"
	"github.com/basin/basin/observe"
	"github.com/basin/basin/workpool"
)

// texts returns the text of each element that selector matches.
func texts(p *browser.Page, selector string) []string {
	return browser.Eval[[]string](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent)`, selector))
}

func awaitText(p *browser.Page, selector, text string) {
	p.Wait(fmt.Sprintf(`[...document.querySelectorAll(%q)].some(e => !e.hidden && e.textContent.includes(%q))`, selector, text))
}

// awaitLooks waits until the page has been drawn n more times.
func awaitLooks(p *browser.Page, n int) {
	for range n {
		p.Wait(fmt.Sprintf(`document.getElementById("status").textContent !== %q`, texts(p, "#status")[0]))
	}
}

func TestPageTellsTroublesApart(t *testing.T) {
	if testing.Short() {
		t.Skip("a leak takes 30 s to show")
	}
	t.Parallel()
	const path = "/any/prefix/pools"
	mux := http.NewServeMux()
	mux.Handle(path, loadedProgram(t).Handler())
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	p := browser.Open(t, server.URL+path)
	for _, finding := range []string{"uselessbodies7", "stuckmailStuck for", "saturatedthumbnailsSaturated for", "leakingparsersLeaking: 50% of Gets"} {
		awaitText(p, "#findings li", finding) // its state, pool and text
	}
	if slices.Contains(texts(p, "#findings .name"), "exports") {
		t.Error("a task within its pool's StuckAfter is a finding")
	}
	want := []string{"exports", "mail", "requests", "requests › tenant\uFFFD", "requests › tenant\uFFFD#2", "thumbnails", "rows", "hooks", "db", "http", awkward, "parsers", "bodies"}
	if got := texts(p, ".panel .name"); !slices.Equal(got, want) {
		t.Errorf("pools = %q, want %q", got, want)
	}
	if browser.Eval[bool](p, `document.querySelector("img") !== null || "broken" in window`) {
		t.Error("a name became markup")
	}
	for _, title := range []string{"Utilisation", "Queue", "Hit rate", "Retained"} {
		p.Wait(fmt.Sprintf(`[...document.querySelectorAll("figure")].some(f =>
			f.querySelector(".title").textContent === %q && f.querySelector(".line")?.getBoundingClientRect().width > 20)`, title))
	}

	p.Screenshot("observe")

	// The finding's text changes each second, and so would clear a selection.
	box := browser.Eval[struct{ Left, Right, Top float64 }](p, `findings.querySelector(".text").getBoundingClientRect().toJSON()`)
	p.Do(chromedp.MouseEvent(chromedp.MousePressed, box.Left+1, box.Top+9, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	awaitLooks(p, 1)
	p.Do(chromedp.MouseEvent(chromedp.MouseMoved, box.Right-1, box.Top+9, chromedp.ButtonLeft),
		chromedp.MouseEvent(chromedp.MouseReleased, box.Right-1, box.Top+9, chromedp.ButtonLeft))
	selected := browser.Eval[string](p, `String(getSelection())`)
	awaitLooks(p, 2)
	p.ScreenshotTop("selection")
	if now := browser.Eval[string](p, `String(getSelection())`); now != selected || !strings.HasPrefix(now, "Stuck for") {
		t.Errorf("the selection %q has become %q", selected, now)
	}
	if got := texts(p, "#findings .text"); got[0] != selected || slices.ContainsFunc(got[1:], func(s string) bool { return strings.HasPrefix(s, "Stuck") }) {
		t.Errorf("with the first selected, the findings are %q", got)
	}
	p.Wait(fmt.Sprintf(`getSelection().removeAllRanges(), findings.querySelector(".text").textContent !== %q`, selected))

	p.PreferDark()
	p.Do(chromedp.EmulateViewport(420, 900))
	if browser.Eval[bool](p, `document.documentElement.scrollWidth > innerWidth`) {
		t.Error("the page is wider than a phone")
	}
	p.Screenshot("observe-dark-narrow")

	for _, address := range p.Requests() {
		if page, _, _ := strings.Cut(address, "?"); page != server.URL+path && page != "data:," {
			t.Errorf("the page asked for %s", address)
		}
	}
	if problems := p.Problems(); len(problems) > 0 {
		t.Errorf("the browser logged %q", problems)
	}
}

func TestPageFollowsTheRegistryAndOutlivesAnOutage(t *testing.T) {
	t.Parallel()
	var reg observe.Registry
	var down atomic.Bool
	page := http.StripPrefix("/debug/", reg.Handler())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		page.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	p := browser.Open(t, server.URL+"/debug/")
	awaitText(p, "#verdict", "No pools yet")
	must(t, reg.Add("first", new(bufpool.Pool)))
	awaitText(p, ".panel", "first")

	p.Do(chromedp.EmulateViewport(420, 150))
	p.Wait(`scrollTo(0, 1e6), scrollY > 100`)
	down.Store(true)
	awaitText(p, "#error", "status 502")
	if !browser.Eval[bool](p, `scrollY > 100 && document.elementFromPoint(200, 20).id === "error"`) {
		t.Error("a reader who has scrolled down does not see that contact is lost")
	}
	p.ScreenshotTop("lost-contact")
	if got := texts(p, ".panel .name"); len(got) != 1 {
		t.Errorf("during the outage the pools are %q, want the last known", got)
	}
	reg.Remove("first")
	down.Store(false)
	awaitText(p, "#verdict", "No pools yet")
	p.Wait(`document.getElementById("error").hidden`)

	// A look that is under way may end, but no other begins.
	browser.Eval[bool](p, `document.getElementById("pause").click();
		window.looks = 0;
		window.fetch = (real => (...args) => (looks++, real(...args)))(fetch);
		setTimeout(() => window.waited = true, 2500);
		true`)
	p.Wait(`window.waited`)
	if n := browser.Eval[int](p, `looks`); n != 0 {
		t.Errorf("the paused page looked %d times", n)
	}
	browser.Eval[bool](p, `document.getElementById("pause").click(); true`)
	p.Wait(`looks > 0`)
}

func TestPageOpenedDuringAnOverloadLeavesAGap(t *testing.T) {
	t.Parallel()
	root := workPool(t, workpool.Config{MaxWorkers: 8, OnPanic: func(context.Context, *workpool.PanicError) {}})
	flooded, err := root.Sub(workpool.SubConfig{Name: "flooded", MaxWorkers: 1, QueueSize: workpool.NoQueue})
	must(t, err)
	faulty := subPool(t, root, "faulty")
	var reg observe.Registry
	must(t, reg.Add("jobs", root))
	server := httptest.NewServer(reg.Handler())
	t.Cleanup(server.Close)

	reg.Snapshot()
	must(t, faulty.Go(func() { panic("oops") }))
	must(t, faulty.Wait(t.Context()))
	reg.Snapshot()
	time.Sleep(6 * time.Second) // nobody looks
	inBursts(t, func() error {
		_ = flooded.TryGo(func() { time.Sleep(time.Second) }) // most are refused
		return nil
	})
	time.Sleep(500 * time.Millisecond)

	p := browser.Open(t, server.URL)
	awaitText(p, "#incidents li", "floodedBegan at some time between")
	awaitText(p, "#incidents li", "Cost: 1 task panicked.")
	awaitLooks(p, 3)
	if !browser.Eval[bool](p, `[...document.querySelectorAll(".panel")][1].querySelector("svg").querySelectorAll(".line").length === 2`) {
		t.Error("the chart has no gap where nobody watched")
	}
	p.Screenshot("opened-late")

	// After a break too long to wait for here, the first look has only an incident.
	first := `verdict({Findings: [], Incidents: [{}], Page: {Panels: [{}], Omitted: 0, Patience: 10}, Watched: 0})`
	if got := browser.Eval[string](p, first); !strings.HasPrefix(got, "Too early to say") {
		t.Errorf("at the first look, the page says %q", got)
	}
}
