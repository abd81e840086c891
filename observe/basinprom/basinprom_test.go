package basinprom_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/basin/basin/observe"
	"github.com/basin/basin/observe/basinprom"
	"github.com/basin/basin/workpool"
)

// gather returns a line for each series, from a registry that checks them.
func gather(t *testing.T, reg *observe.Registry) (lines []string) {
	prom := prometheus.NewPedanticRegistry()
	prom.MustRegister(basinprom.NewCollector(reg))
	families, err := prom.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range families {
		for _, m := range f.Metric {
			var labels []string
			for _, l := range m.Label {
				labels = append(labels, l.GetValue())
			}
			series := fmt.Sprintf("%s %v %q", strings.TrimPrefix(f.GetName(), "basin_"), f.GetType(), labels)
			lines = append(lines, fmt.Sprint(series, " ", m.Gauge.GetValue()+m.Counter.GetValue()+m.Histogram.GetSampleSum()))
			for _, b := range m.Histogram.GetBucket() {
				lines = append(lines, fmt.Sprint(series, " le=", b.GetUpperBound(), " ", b.GetCumulativeCount()))
			}
		}
	}
	return lines
}

func TestCollectorReportsATreeWithAwkwardNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, err := workpool.New(workpool.Config{MaxWorkers: workpool.Unlimited, Timings: true})
		if err != nil {
			t.Fatal(err)
		}
		defer root.Close()
		for _, name := range []string{"", "\xff", "\xff"} {
			sub, err := root.Sub(workpool.SubConfig{Name: name, MaxWorkers: 2})
			if err != nil {
				t.Fatal(err)
			}
			if err := sub.Go(func() { time.Sleep(2 * time.Second) }); err != nil {
				t.Fatal(err)
			}
		}
		var reg observe.Registry
		if err := errors.Join(reg.Add("a\"\n", root), root.Wait(t.Context())); err != nil {
			t.Fatal(err)
		}

		got := gather(t, &reg)
		for _, want := range []string{
			`workpool_tasks_limit GAUGE ["a\"\n"] +Inf`,
			`workpool_tasks_completed_total COUNTER ["a\"\n"] 3`,
			`workpool_task_run_seconds HISTOGRAM ["a\"\n"] 6`,
			`workpool_task_run_seconds HISTOGRAM ["a\"\n"] le=1 0`,
			`workpool_task_run_seconds HISTOGRAM ["a\"\n"] le=100 3`,
			`subpool_tasks_limit GAUGE ["1" "a\"\n" "#1"] 2`,
			`subpool_tasks_completed_total COUNTER ["1" "a\"\n" "�"] 1`,
			`subpool_tasks_completed_total COUNTER ["1" "a\"\n" "�#2"] 1`,
		} {
			if !slices.Contains(got, want) {
				t.Errorf("no series %s", want)
			}
		}
		reg.Remove("a\"\n")
		if got := gather(t, &reg); len(got) > 0 {
			t.Errorf("after Remove there is still %s", got[0])
		}
	})
}

// subPoolSeries returns how many series Prometheus would store for sub-pools,
// the paths that have any, and how many sub-pools are said to have none.
func subPoolSeries(t *testing.T, prom prometheus.Gatherer) (n int, paths map[string]bool, omitted float64) {
	t.Helper()
	families, err := prom.Gather()
	if err != nil {
		t.Fatal(err)
	}
	paths = map[string]bool{}
	for _, f := range families {
		if f.GetName() == "basin_workpool_subpools_omitted" {
			omitted = f.Metric[0].Gauge.GetValue()
		}
		if !strings.HasPrefix(f.GetName(), "basin_subpool_") {
			continue
		}
		for _, m := range f.Metric {
			if n++; m.Histogram != nil {
				n += len(m.Histogram.Bucket) + 2
			}
			paths[m.Label[2].GetValue()] = true
		}
	}
	return n, paths, omitted
}

// tenants returns a function that adds a sub-pool to a workpool of reg's.
func tenants(t *testing.T, reg *observe.Registry, timings bool) func(name any) *workpool.Pool {
	root, err := workpool.New(workpool.Config{MaxWorkers: 1, Timings: timings})
	if err := errors.Join(err, reg.Add("p", root)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	return func(name any) *workpool.Pool {
		sub, err := root.Sub(workpool.SubConfig{Name: fmt.Sprint(name)})
		if err != nil {
			t.Fatal(err)
		}
		return sub
	}
}

func TestManyTenantsStayWithinTheStatedBound(t *testing.T) {
	for timings, want := range map[bool]int{false: 357, true: 71} {
		var reg observe.Registry
		add := tenants(t, &reg, timings)
		if _, err := add("first").Sub(workpool.SubConfig{Name: "deep"}); err != nil {
			t.Fatal(err)
		}
		for i := range 998 {
			add(i)
		}
		prom := prometheus.NewPedanticRegistry()
		prom.MustRegister(basinprom.NewCollector(&reg))
		if n, paths, omitted := subPoolSeries(t, prom); n > 5000 || len(paths) != want || omitted != float64(1000-want) || paths["first/deep"] {
			t.Errorf("Timings %v: %d series for %d sub-pools, and %v omitted; want the %d shallowest in 5,000", timings, n, len(paths), omitted, want)
		}
	}
}

func TestSubPoolsThatComeAndGoTakeFewNamesAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reg observe.Registry
		add := tenants(t, &reg, false)
		add("steady")
		prom := prometheus.NewPedanticRegistry()
		prom.MustRegister(basinprom.NewCollectorSize(&reg, 14*5))
		ever := map[string]bool{}
		for minute := range 90 {
			request := add(minute)
			_, paths, _ := subPoolSeries(t, prom)
			if !paths["steady"] {
				t.Fatalf("at minute %d, the steady sub-pool has lost its place", minute)
			}
			maps.Copy(ever, paths)
			request.Close()
			time.Sleep(time.Minute)
		}
		if len(ever) != 1+4+4 {
			t.Errorf("five places were given to %v in 90 minutes", ever)
		}
	})
}
