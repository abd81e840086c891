package present

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/basin/basin/lab/result"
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
	}
	// These are what a size must pass to meet the target.
	if set := f.Settings; set.P99 > 0 {
		if set.Rate > 0 {
			columns = append(columns, column[point]{"p99 when full", func(p point) string { return latency(p.P99WhenFull()) }})
		}
		columns = append(columns, column[point]{"in time", func(p point) string {
			served, missed := p.InTime(set)
			return Number(math.Floor(1000*result.Ratio(float64(served), float64(served+missed)))/10) + "%"
		}})
	}
	columns = append(columns, []column[point]{
		{"mean wait", func(p point) string { return latency(p.Wait.Mean) }},
		{"mean service", func(p point) string { return latency(p.Service.Mean) }},
		{"errors", func(p point) string { return Number(float64(p.Errors)) }},
	}...)
	if f.Settings.Reject {
		columns = append(columns, column[point]{"rejected", func(p point) string { return Number(float64(p.Rejected)) }})
	}
	// A saturated pool is always full when its time is up.
	if f.Settings.Rate > 0 || f.Settings.Tasks > 0 {
		columns = append(columns, column[point]{"unfinished", func(p point) string { return Number(float64(p.Unfinished)) }})
	}
	if slices.ContainsFunc(f.Points, func(p point) bool { return p.Hung > 0 }) {
		columns = append(columns, column[point]{"hung", func(p point) string { return Number(float64(p.Hung)) }})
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

// Causes returns the errors of all trials by their status or cause, commonest
// first.
func Causes(f *result.File) Table {
	type total struct {
		result.Cause
		worst result.Size
		most  int64
	}
	var totals []*total
	byText := make(map[string]*total)
	var ended int64
	for _, p := range f.Points {
		here := make(map[string]int64)
		for _, r := range p.Trials {
			ended += r.Completed + r.Errors
			for _, c := range r.Causes {
				t := byText[c.Text]
				if t == nil {
					t = &total{Cause: result.Cause{Text: c.Text}}
					byText[c.Text], totals = t, append(totals, t)
				}
				t.Count += c.Count
				if here[c.Text] += c.Count; here[c.Text] > t.most {
					t.worst, t.most = p.Size, here[c.Text]
				}
			}
		}
	}
	slices.SortStableFunc(totals, func(a, b *total) int { return cmp.Compare(b.Count, a.Count) })
	if len(totals) > maxCauses {
		rest := totals[maxCauses-1]
		for _, t := range totals[maxCauses:] {
			rest.Count += t.Count
		}
		rest.Text, totals = "all the rest", totals[:maxCauses]
	}
	return tabulate(totals, []column[*total]{
		{"error", func(t *total) string { return strings.Join(strings.Fields(t.Text), " ") }},
		{"most with", func(t *total) string { return Size(t.worst) }},
		{"in all trials", func(t *total) string { return Number(float64(t.Count)) }},
		{"share", func(t *total) string { return share(t.Count, ended) }},
	})
}

// maxCauses is the most rows that a table of errors has.
const maxCauses = 20

func share(n, of int64) string {
	percent := 100 * result.Ratio(float64(n), float64(of))
	if percent < 0.01 {
		return "<0.01%"
	}
	return Number(percent) + "%"
}

// Losses returns a sentence about the requests that the recommended pool did not
// serve, or "" if there are none to speak of.
func Losses(f *result.File) string {
	if f.Recommended == nil || f.Find(*f.Recommended) == nil {
		return ""
	}
	p := f.Find(*f.Recommended)
	offered := p.Sum(func(r result.Run) int64 { return r.Offered })
	var parts []string
	if n := p.Sum(func(r result.Run) int64 { return r.Rejected }); n > offered/100 {
		parts = append(parts, share(n, offered)+" of requests were rejected")
	}
	if n := p.Sum(func(r result.Run) int64 { return r.Errors }); n > offered/100 {
		parts = append(parts, share(n, offered)+" of requests failed")
	}
	if n := p.Sum(func(r result.Run) int64 { return r.Hung }); n > 0 {
		parts = append(parts, Count(int(n), "request")+" hung")
	}
	if parts == nil {
		return ""
	}
	return "With the recommended size, " + strings.Join(parts, " and ") + "."
}

func sweepHeadline(s *result.Sweep) string {
	var workers []int
	for _, p := range s.Points {
		if p.Throughput > 0 {
			workers = append(workers, p.Workers)
		}
	}
	switch {
	case s.Knee != nil && s.Recommended != nil && s.Recommended.Workers != *s.Knee:
		return fmt.Sprintf("Use %s. The knee is at %d.", Count(s.Recommended.Workers, "worker"), *s.Knee)
	case s.Knee != nil:
		return fmt.Sprintf("The knee is at %s.", Count(*s.Knee, "worker"))
	case len(workers) == 0:
		return "There is no knee: no task was completed."
	case s.Recommended == nil && !slices.ContainsFunc(s.Points, result.Point.Sound):
		return "There is no knee: no point is sound."
	case slices.Min(workers) == slices.Max(workers):
		return "There is no knee to find: only one number of workers was measured."
	}
	return fmt.Sprintf("There is no knee: throughput is still rising at %s.", Count(slices.Max(workers), "worker"))
}

// Findings returns the sentences that follow a sweep's headline.
func Findings(f *result.File) []string {
	if f.Recommended == nil {
		if !slices.ContainsFunc(f.Points, func(p result.Point) bool { return p.Completed > 0 }) {
			return nil
		}
		return []string{"No size is recommended, because none of the fastest points is sound: see the warnings. " +
			"Trials that are too short are the usual cause, so raise --duration or --tasks."}
	}
	p := f.Find(*f.Recommended)
	var best float64
	var longest time.Duration
	held := 0
	for _, p := range f.Points {
		best, longest = max(best, p.Throughput), max(longest, p.Warmup+p.Elapsed)
		if p.Little.Holds {
			held++
		}
	}
	list := []string{fmt.Sprintf("With %s, the pool completes %s tasks a second (the best seen was %s), and p99 is %s.",
		Size(p.Size), Number(p.Throughput), Number(best), Duration(p.Latency.P99))}

	if target := Duration(f.Settings.P99); f.MeetsP99 != nil && *f.MeetsP99 {
		list = append(list, fmt.Sprintf("That meets the p99 of %s.%s No longer queue that was measured would meet it when full.",
			target, when(f.Settings.Rate > 0, " With the queue full, p99 would be about "+Duration(p.P99WhenFull())+".")))
	} else if f.MeetsP99 != nil {
		list = append(list, fmt.Sprintf("No queue meets the p99 of %s: none that was measured serves 99%% of requests that fast, "+
			"within 5%% of the best throughput.", target))
	}
	if f.Knee != nil && p.Workers > *f.Knee {
		reason := "the fastest points are not sound"
		if f.MeetsP99 != nil && *f.MeetsP99 {
			reason = "no queue that was measured meets the target"
		}
		list = append(list, "It takes more workers than the knee, where "+reason+".")
	}
	if s := f.Settings; s.Rate == 0 && s.Tasks == 0 && longest > 2*(s.Warmup+s.Duration) {
		list = append(list, fmt.Sprintf("Some trials ran on until enough tasks had ended, for up to %s.", Duration(longest)))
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
	if losses := Losses(f); losses != "" {
		s += "// " + losses + "\n"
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
	if s.Speed > 0 {
		shape = fmt.Sprintf("replay at speed %v, %s a second on average", s.Speed, Number(s.Rate))
	} else if s.Rate > 0 {
		shape = fmt.Sprintf("%s, rate %s a second", s.Load, Number(s.Rate))
	}
	if s.Reject {
		shape += ", rejected when full"
	}
	return []Fact{{"Work", s.Work}, {"Load", shape}}
}

// sweepText puts the answer last, where the eye is.
func sweepText(f *result.File) string {
	var b strings.Builder
	for _, fact := range Method(f) {
		fmt.Fprintf(&b, "%-8s %s\n", fact.Name+":", fact.Value)
	}
	for i, t := range []Table{Points(f), Causes(f)} {
		if len(t.Rows) > 0 {
			b.WriteString("\n")
			t.write(&b, "", []int{0, 2}[i]) // columns of words
		}
	}
	fmt.Fprintf(&b, "%s\n%s\n", Troubles(f), Headline(f))
	for _, finding := range Findings(f) {
		fmt.Fprintln(&b, finding)
	}
	if f.Recommended != nil {
		fmt.Fprintf(&b, "\n%s\n", Config(f))
	}
	return b.String()
}
