package report

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"slices"

	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

// sweepFuncs are the functions that only sweep.html calls.
var sweepFuncs = template.FuncMap{
	"findings": present.Findings, "config": present.Config, "points": present.Points, "causes": present.Causes,
	"chosen":        func(s *result.Sweep, i int) bool { return s.Recommended != nil && s.Points[i].Size == *s.Recommended },
	"sweepSections": sweepSections,
}

// A section is a heading and its charts.
type section struct {
	Title  string
	Charts []chart
}

func sweepSections(f *result.File) []section {
	if len(f.Points) == 0 {
		return nil
	}
	// Without advice, the charts follow the fastest point and mark none.
	chosen := new(slices.MaxFunc(f.Points, func(a, b point) int { return cmp.Compare(a.Throughput, b.Throughput) }))
	var workers, queue *mark
	if f.Recommended != nil {
		chosen = f.Find(*f.Recommended)
		workers = &mark{fmt.Sprintf("chosen: %d", chosen.Workers), float64(chosen.Workers)}
		queue = &mark{fmt.Sprintf("chosen: %d", chosen.Queue), float64(chosen.Queue)}
	}
	var target *mark
	if p99 := f.Settings.P99; p99 > 0 {
		target = &mark{"target " + present.Duration(p99), float64(p99)}
	}
	sections := []section{byWorkers(f.Sweep, chosen.Queue, workers, target), byQueue(f, chosen.Workers, queue, target)}
	if len(chosen.Timeline) > 0 {
		sections = append(sections, byLoad(chosen, f.Settings.Load, target))
	}
	return sections
}

// line returns a series with a value for each item. Zero is a gap if gaps is set.
func line[T any](label string, items []T, gaps bool, field func(T) float64) series {
	s := series{Label: label, Values: make([]*float64, len(items))}
	for i, item := range items {
		if v := field(item); v != 0 || !gaps {
			s.Values[i] = &v
		}
	}
	return s
}

func percentiles[T any](items []T, latency func(T) result.Latency) []series {
	return []series{
		line("p50", items, true, func(t T) float64 { return float64(latency(t).P50) }),
		line("p95", items, true, func(t T) float64 { return float64(latency(t).P95) }),
		line("p99", items, true, func(t T) float64 { return float64(latency(t).P99) }),
	}
}

// over gives the charts one horizontal axis.
func over(label string, x []float64, at *mark, charts ...chart) []chart {
	for i := range charts {
		charts[i].XLabel, charts[i].X, charts[i].XMark = label, x, at
	}
	return charts
}

type point = result.Point

func latencyCharts(points []point, note string, target *mark) (latency, parts chart) {
	latency = chart{Title: "Latency", Note: note, Unit: "ns", YMark: target,
		Series: percentiles(points, func(p point) result.Latency { return p.Latency })}
	parts = chart{Title: "Queue wait and service time", Note: note, Unit: "ns", Series: []series{
		line("mean wait", points, true, func(p point) float64 { return float64(p.Wait.Mean) }),
		line("mean service", points, true, func(p point) float64 { return float64(p.Service.Mean) }),
	}}
	return latency, parts
}

// maxLines is the number of colours in page.css.
const maxLines = 6

func byWorkers(s *result.Sweep, chosen int, choice, target *mark) section {
	var workers []float64
	tried := make(map[int]int)
	for _, p := range s.Points {
		workers = append(workers, float64(p.Workers))
		tried[p.Queue]++
	}
	slices.Sort(workers)
	workers = slices.Compact(workers)
	row := func(queue int) []point {
		points := make([]point, len(workers))
		for _, p := range s.Points {
			if p.Queue == queue {
				points[slices.Index(workers, float64(p.Workers))] = p
			}
		}
		return points
	}

	// The queues that were tried on the most numbers of workers.
	most := slices.Max(slices.Collect(maps.Values(tried)))
	maps.DeleteFunc(tried, func(_, n int) bool { return n < most })
	queues := slices.Sorted(maps.Keys(tried))
	widest := chosen
	if tried[chosen] == 0 {
		widest = queues[0]
	}
	shown, note := fewQueues(queues, chosen), ""
	if len(shown) < len(queues) {
		note = fmt.Sprintf(", for %d of the queues", len(shown))
	}
	perQueue := func(field func(point) float64) (lines []series) {
		for _, q := range shown {
			lines = append(lines, line(fmt.Sprintf("queue %d", q), row(q), true, field))
		}
		return lines
	}

	ceiling := line("ceiling by Little's law", row(widest), true, func(p point) float64 { return p.Little.Ceiling })
	ceiling.Guide = true
	latency, _ := latencyCharts(row(widest), fmt.Sprintf("with queue %d", widest), target)
	return section{"Against workers", over("workers", workers, choice,
		chart{Title: "Throughput", Note: "tasks a second" + note, Series: append(perQueue(func(p point) float64 { return p.Throughput }), ceiling)},
		latency,
		chart{Title: "CPU", Note: "cores busy" + note, Series: perQueue(point.Cores)},
		chart{Title: "Memory", Note: "peak" + note, Unit: "bytes", Series: perQueue(func(p point) float64 { return float64(p.PeakMemory) })},
	)}
}

// fewQueues returns as many queues as there are colours for, from the shortest to
// the longest. The chosen one comes last, so that it is drawn on top.
func fewQueues(queues []int, chosen int) (few []int) {
	others := slices.DeleteFunc(slices.Clone(queues), func(q int) bool { return q == chosen })
	n := min(len(others), maxLines-1)
	for i := range n {
		few = append(few, others[i*(len(others)-1)/max(n-1, 1)])
	}
	return append(few, chosen)
}

func byQueue(f *result.File, workers int, choice, target *mark) section {
	points := slices.DeleteFunc(slices.Clone(f.Points), func(p point) bool { return p.Workers != workers })
	slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.Queue, b.Queue) })
	var queues []float64
	for _, p := range points {
		queues = append(queues, float64(p.Queue))
	}
	latency, parts := latencyCharts(points, "with "+present.Count(workers, "worker"), target)
	if target != nil && f.Settings.Rate > 0 {
		latency.Series = append(latency.Series, line("p99 when full", points, true, func(p point) float64 { return float64(p.P99WhenFull()) }))
	}
	return section{"Against queue length", over("queue length", queues, choice, latency, parts)}
}

// byLoad follows one point through its schedule: a ramp against its rate, and
// any other shape against time.
func byLoad(p *point, shape string, target *mark) section {
	type slice = result.Slice
	parts, label := p.Timeline, "seconds"
	position := func(s slice) float64 { return s.End.Seconds() }
	if shape == "ramp" {
		label, position = "requests due a second", func(s slice) float64 { return s.Rate }
	}
	var x []float64
	for _, s := range parts {
		x = append(x, position(s))
	}
	due := line("due", parts, false, func(s slice) float64 { return s.Rate })
	due.Guide = true
	return section{fmt.Sprintf("Against %s load, with %s", shape, present.Size(p.Size)), over(label, x, nil,
		chart{Title: "Throughput", Note: "tasks a second", Series: []series{line("completed", parts, false, func(s slice) float64 { return s.Throughput }), due}},
		chart{Title: "Latency", Note: "by when a request was due", Unit: "ns", YMark: target, Series: percentiles(parts, func(s slice) result.Latency { return s.Latency })},
		chart{Title: "CPU", Note: "cores busy", Series: []series{line("cores", parts, false, func(s slice) float64 { return s.Cores })}},
		chart{Title: "Memory", Note: "held by the runtime", Unit: "bytes", Series: []series{line("memory", parts, true, func(s slice) float64 { return float64(s.Memory) })}},
	)}
}
