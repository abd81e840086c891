package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/observe"
	"github.com/basin/basin/observe/basinprom"
	"github.com/basin/basin/workpool"
)

func init() {
	for _, n := range []int{10, 1000, 8000} {
		register(harness.Workload{
			Name: fmt.Sprint("Snapshot", n), Unit: "sub-pool", Ops: n,
			About: fmt.Sprintf("Read a workpool with Timings and %d busy sub-pools. Snapshot also names them, keeps their histories and judges them.", n),
			Arms: []harness.Arm{
				{Name: harness.Basin, Run: func(b *harness.B) {
					_, reg := watchedTenants(n)
					repeat(b, func() { reg.Snapshot() })
				}},
				{Name: "basin, the page's JSON", Run: func(b *harness.B) {
					_, reg := watchedTenants(n)
					repeat(b, fetching(reg.Handler(), "/?format=json"))
				}},
				{Name: "Stats and Timings", Run: func(b *harness.B) {
					pool, _ := watchedTenants(n)
					repeat(b, func() {
						for _, sub := range pool.Subs() {
							sub.Stats()
							sub.Timings()
						}
					})
				}},
			},
		})
	}
	for _, n := range []int{10, 1000} {
		register(harness.Workload{
			Name: fmt.Sprint("Scrape", n), Unit: "scrape",
			About: fmt.Sprintf("Serve Prometheus the metrics of a workpool with Timings and %d busy sub-pools. The peer serves the same series from client_golang's own metrics.", n),
			Arms: []harness.Arm{
				{Name: harness.Basin, Run: func(b *harness.B) { scrape(b, collected(n)) }},
				{Name: "client_golang", Run: func(b *harness.B) { scrape(b, sameSeries(collected(n))) }},
			},
		})
	}
	for _, callers := range []int{1, 16} {
		register(harness.Workload{
			Name: fmt.Sprint("Request", callers), Unit: "request", Ops: callers,
			About: fmt.Sprintf("%d at a time, fetch 1 KiB from a server in the same process over loopback, with a context that can be cancelled.", callers),
			Arms: []harness.Arm{
				{Name: harness.Basin, Run: requesting(callers, func(t http.RoundTripper) http.RoundTripper { return observe.NewTransport(t) })},
				{Name: "http.Transport", Run: requesting(callers, func(t http.RoundTripper) http.RoundTripper { return t })},
			},
			Targets: []harness.Target{harness.Within(harness.Time, 10)},
		})
	}
}

// watchedTenants returns a pool with n sub-pools, each of which has finished one
// task and is running another.
func watchedTenants(n int) (*workpool.Pool, *observe.Registry) {
	pool := harness.Must(workpool.New(workpool.Config{MaxWorkers: n + 1, Timings: true}))
	var started sync.WaitGroup
	started.Add(n)
	for i := range n {
		sub := harness.Must(pool.Sub(workpool.SubConfig{Name: fmt.Sprint("tenant-", i)}))
		harness.Check(sub.Do(context.Background(), func(context.Context) error { return nil }))
		harness.Check(sub.Go(func() { started.Done(); select {} }))
	}
	started.Wait()
	reg := new(observe.Registry)
	harness.Check(reg.Add("workers", pool))
	return pool, reg
}

func fetching(h http.Handler, target string) func() {
	req := httptest.NewRequest(http.MethodGet, target, nil)
	return func() { h.ServeHTTP(&httptest.ResponseRecorder{}, req) } // which keeps no body
}

func collected(tenants int) *prometheus.Registry {
	_, reg := watchedTenants(tenants)
	prom := prometheus.NewRegistry()
	prom.MustRegister(basinprom.NewCollector(reg))
	return prom
}

func scrape(b *harness.B, prom *prometheus.Registry) {
	repeat(b, fetching(promhttp.HandlerFor(prom, promhttp.HandlerOpts{}), "/metrics"))
}

// sameSeries returns a registry of vectors that hold the series of from.
func sameSeries(from *prometheus.Registry) *prometheus.Registry {
	prom := prometheus.NewRegistry()
	for _, f := range harness.Must(from.Gather()) {
		all := make([]prometheus.Labels, len(f.Metric))
		for i, m := range f.Metric {
			all[i] = prometheus.Labels{}
			for _, l := range m.Label {
				all[i][l.GetName()] = l.GetValue()
			}
		}
		names := slices.Collect(maps.Keys(all[0]))
		if h := f.Metric[0].Histogram; h != nil {
			opts := prometheus.HistogramOpts{Name: f.GetName(), Help: f.GetHelp()}
			for _, b := range h.Bucket {
				opts.Buckets = append(opts.Buckets, b.GetUpperBound())
			}
			vec := prometheus.NewHistogramVec(opts, names)
			for _, labels := range all {
				vec.With(labels).Observe(1e-6)
			}
			prom.MustRegister(vec)
			continue
		}
		vec := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: f.GetName(), Help: f.GetHelp()}, names)
		for _, labels := range all {
			vec.With(labels).Set(1)
		}
		prom.MustRegister(vec)
	}
	return prom
}

func requesting(callers int, wrap func(http.RoundTripper) http.RoundTripper) func(*harness.B) {
	return func(b *harness.B) {
		body := make([]byte, 1024)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { harness.Must(w.Write(body)) }))
		client := &http.Client{Transport: wrap(&http.Transport{MaxIdleConnsPerHost: callers})}
		get := func() {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			resp, err := client.Do(harness.Must(http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)))
			harness.Check(err)
			defer resp.Body.Close()
			harness.Must(io.Copy(io.Discard, resp.Body))
		}
		b.Time(func(n int) {
			inParallel(callers, func() {
				for range n {
					get()
				}
			})
		})
	}
}
