package present

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/basin/basin/internal/tool/lab/result"
)

// none stands for a figure that was not measured.
const none = "-"

func latency(d time.Duration) string {
	if d == 0 {
		return none
	}
	return Duration(d)
}

// Points returns a sweep's figures, one point a row.
func Points(f *result.File) Table {
	type point = result.Point
	columns := []column[point]{
		{"workers", func(p point) string { return strconv.Itoa(p.Workers) }},
		{"queue", func(p point) string { return strconv.Itoa(p.Queue) }},
		{"tasks/s", func(p point) string { return Number(p.Throughput) }},
		{"p50", func(p point) string { return latency(p.Latency.P50) }},
		{"p95", func(p point) string { return latency(p.Latency.P95) }},
		{"p99", func(p point) string { return latency(p.Latency.P99) }},
		{"mean wait", func(p point) string { return latency(p.Wait.Mean) }},
		{"mean service", func(p point) string { return latency(p.Service.Mean) }},
		{"errors", func(p point) string { return Number(float64(p.Errors)) }},
	}
	if f.Settings.Reject {
		columns = append(columns, column[point]{"rejected", func(p point) string { return Number(float64(p.Rejected)) }})
	}
	// A saturated pool is always full when its time is up.
	if f.Settings.Rate > 0 || f.Settings.Tasks > 0 {
		columns = append(columns, column[point]{"unfinished", func(p point) string { return Number(float64(p.Unfinished)) }})
	}
	return tabulate(f.Points, append(columns, []column[point]{
		{"cores", func(p point) string { return fmt.Sprintf("%.2f", p.Cores()) }},
		{"peak memory", func(p point) string { return Bytes(float64(p.PeakMemory)) }},
		{"ceiling/s", func(p point) string { return Number(p.Little.Ceiling) }},
		{"Little's law", func(p point) string {
			switch {
			case p.Completed == 0:
				return none
			case p.Little.Holds:
				return "holds"
			}
			return fmt.Sprintf("%s ≠ %s", Number(p.Little.Observed), Number(p.Little.Predicted))
		}},
	}...))
}

func sweepHeadline(s *result.Sweep) string {
	var workers []int
	for _, p := range s.Points {
		if p.Throughput > 0 {
			workers = append(workers, p.Workers)
		}
	}
	switch {
	case s.Knee != nil:
		return fmt.Sprintf("The knee is at %s.", Count(*s.Knee, "worker"))
	case len(workers) == 0:
		return "There is no knee: no task was completed."
	case slices.Min(workers) == slices.Max(workers):
		return "There is no knee to find: only one number of workers was measured."
	}
	return fmt.Sprintf("There is no knee: throughput is still rising at %s.", Count(slices.Max(workers), "worker"))
}

// Findings returns the sentences that follow a sweep's headline.
func Findings(f *result.File) []string {
	if f.Recommended == nil {
		return nil
	}
	p := f.Find(*f.Recommended)
	var best float64
	held := 0
	for _, p := range f.Points {
		best = max(best, p.Throughput)
		if p.Little.Holds {
			held++
		}
	}
	list := []string{fmt.Sprintf("With %s, the pool completes %s tasks a second (the best seen was %s), and p99 is %s.",
		Size(p.Size), Number(p.Throughput), Number(best), Duration(p.Latency.P99))}

	if target := Duration(f.Settings.P99); f.MeetsP99 != nil && *f.MeetsP99 {
		list = append(list, fmt.Sprintf("That meets the p99 of %s. No longer queue that was measured would, when full.", target))
		if f.Knee != nil && p.Workers > *f.Knee {
			list = append(list, "It takes more workers than the knee, where no queue that was measured meets the target.")
		}
	} else if f.MeetsP99 != nil {
		list = append(list, fmt.Sprintf("No queue meets the p99 of %s: none that was measured serves 99%% of requests that fast, "+
			"within 5%% of the best throughput.", target))
	}
	if t := f.Textbook; t != nil {
		list = append(list, fmt.Sprintf("The textbook estimate, cores / (1 - blocked share), is %d / (1 - %.4f) = %s workers. "+
			"It assumes that only the processors set a limit.", t.Cores, t.BlockedShare, Number(math.Round(t.Workers))))
	}
	return append(list, fmt.Sprintf("Little's law holds at %d of %s.", held, Count(len(f.Points), "point")))
}

// Config returns Go source for the recommended pool, or "" if there is none.
func Config(f *result.File) string {
	size := f.Recommended
	if size == nil {
		return ""
	}
	var s string
	if f.Knee == nil {
		s += "// The fastest size measured, not a knee: more workers may be faster.\n"
	}
	if f.MeetsP99 != nil && !*f.MeetsP99 {
		s += fmt.Sprintf("// This misses the p99 of %s.\n", Duration(f.Settings.P99))
	}
	queue := strconv.Itoa(size.Queue)
	if size.Queue == 0 {
		queue = "workpool.NoQueue"
	}
	s += fmt.Sprintf("workpool.Config{MaxWorkers: %d, QueueSize: %s", size.Workers, queue)
	if f.Settings.Reject {
		s += ", Overflow: workpool.Reject"
	}
	return s + "}"
}

func sweepMethod(s result.Settings) []Fact {
	shape := "saturating"
	if s.Rate > 0 {
		shape = fmt.Sprintf("%s, rate %s a second", s.Load, Number(s.Rate)) + when(s.Reject, ", rejected when full")
	}
	return []Fact{{"Work", s.Work}, {"Load", shape}}
}

// sweepText puts the answer last, where the eye is.
func sweepText(f *result.File) string {
	var b strings.Builder
	for _, fact := range Method(f) {
		fmt.Fprintf(&b, "%-8s %s\n", fact.Name+":", fact.Value)
	}
	b.WriteString("\n")
	Points(f).write(&b, "", 0)
	fmt.Fprintf(&b, "%s\n%s\n", Troubles(f), Headline(f))
	if f.Recommended != nil {
		fmt.Fprintf(&b, "%s\n\n%s\n", strings.Join(Findings(f), "\n"), Config(f))
	}
	return b.String()
}
