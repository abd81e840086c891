package present

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/basin/basin/lab/result"
)

// Benchfmt writes every trial as a line of Go's benchmark format.
func Benchfmt(w io.Writer, f *result.File) error {
	var config []benchfmt.Config
	for _, c := range []Fact{{"goos", f.Machine.OS}, {"goarch", f.Machine.Arch}, {"cpu", f.Machine.CPU}} {
		if value := strings.Join(strings.Fields(Printable(c.Value)), " "); value != "" {
			config = append(config, benchfmt.Config{Key: c.Name, Value: []byte(value), File: true})
		}
	}
	var lines []*benchfmt.Result
	add := func(name string, m result.Metrics) {
		if m.Completed > 0 {
			name = fmt.Sprintf("%s-%d", name, f.Machine.GOMAXPROCS)
			lines = append(lines, &benchfmt.Result{Config: config, Name: []byte(name), Iters: int(min(m.Completed, 1<<31-1)), Values: values(m)})
		}
	}
	if f.Compare != nil {
		for _, s := range f.Results {
			for _, arm := range s.Arms {
				for _, m := range arm.Trials {
					add(fmt.Sprintf("Compare/scenario=%s/arm=%s", Slug(s.Name), Slug(arm.Name)), m)
				}
			}
		}
	} else if f.Sweep != nil {
		for _, p := range f.Points {
			for _, run := range p.Trials {
				add(fmt.Sprintf("Sweep/workers=%d/queue=%d", p.Workers, p.Queue), run.Metrics)
			}
		}
	}
	out := benchfmt.NewWriter(w)
	for _, line := range lines {
		if err := out.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func values(m result.Metrics) []benchfmt.Value {
	list := []benchfmt.Value{
		{Unit: "ns/op", Value: result.Ratio(1e9, m.Throughput)},
		{Unit: "B/op", Value: m.BytesPerOp},
		{Unit: "allocs/op", Value: m.AllocsPerOp},
		{Unit: "cpu-ns/op", Value: m.CPUPerOp},
	}
	for _, v := range []benchfmt.Value{
		{Unit: "p50-ns", Value: float64(m.Latency.P50)},
		{Unit: "p99-ns", Value: float64(m.Latency.P99)},
		{Unit: "peak-B", Value: float64(m.PeakMemory)},
	} {
		if v.Value > 0 { // or else it was not measured
			list = append(list, v)
		}
	}
	for i, v := range list {
		list[i].Value = math.Round(v.Value*100) / 100
	}
	// As in package testing, the work's own metric replaces another of its unit.
	for _, unit := range slices.Sorted(maps.Keys(m.Own)) {
		list = slices.DeleteFunc(list, func(v benchfmt.Value) bool { return v.Unit == unit })
		list = append(list, benchfmt.Value{Unit: strings.Join(strings.Fields(Printable(unit)), "-"), Value: m.Own[unit]})
	}
	return list
}
