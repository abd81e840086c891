package harness

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/basin/basin/internal/base/units"
)

// A result holds every round of one workload.
type result struct {
	workload *Workload
	extra    []Metric // beyond Time, Bytes and Allocs, in order of appearance
	values   map[series][]float64
}

type series struct {
	arm    string
	metric Metric
}

func newResult(w *Workload) *result {
	return &result{workload: w, values: map[series][]float64{}}
}

func (r *result) add(arm string, m Metric, v float64) {
	if m != Time && m != Bytes && m != Allocs && !slices.Contains(r.extra, m) {
		r.extra = append(r.extra, m)
	}
	s := series{arm, m}
	r.values[s] = append(r.values[s], v)
	slices.Sort(r.values[s])
}

func (r *result) median(arm string, m Metric) (v float64, ok bool) {
	sorted := r.values[series{arm, m}]
	if len(sorted) == 0 {
		return 0, false
	}
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2, true
}

func printHeader(w io.Writer, o *options) {
	fmt.Fprintf(w, "%s %s/%s on %s, GOMAXPROCS %d. Medians of %d interleaved rounds of about %v, each in a fresh process (seed %d).\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH,
		cmp.Or(procField("/proc/cpuinfo", "model name"), "an unnamed processor"),
		runtime.GOMAXPROCS(0), o.rounds, o.duration, o.seed)
	fmt.Fprintln(w, "Spread runs from the fastest round to the slowest. The ratio is an arm's time over Basin's: above 1, Basin is faster.")
}

func (r *result) print(w io.Writer) {
	wl := r.workload
	fmt.Fprintf(w, "\n### %s\n\n%s", wl.Name, wl.About)
	if wl.Procs > 0 {
		fmt.Fprintf(w, " GOMAXPROCS is %d", wl.Procs)
		if cores := runtime.NumCPU(); wl.Procs > cores {
			fmt.Fprintf(w, " on %d cores: oversubscribed, so this shows robustness, not scaling", cores)
		}
		fmt.Fprint(w, ".")
	}
	fmt.Fprint(w, "\n\n")

	unit := cmp.Or(wl.Unit, "op")
	head := []string{"arm", "time/" + unit, "spread", "ratio", "bytes/" + unit, "allocs/" + unit}
	for _, m := range r.extra {
		head = append(head, m.Name)
	}
	rows := [][]string{head}
	for _, a := range wl.Arms {
		if row := r.row(a.Name); row != nil {
			rows = append(rows, row)
		}
	}
	printTable(w, rows, 1)
}

// row returns the cells of an arm, or nil if it did not run.
func (r *result) row(arm string) []string {
	t, ok := r.median(arm, Time)
	if !ok {
		return nil
	}
	times := r.values[series{arm, Time}]
	spread := fmt.Sprintf("-%.0f%% +%.0f%%", 100*(1-times[0]/t), 100*(times[len(times)-1]/t-1))
	row := []string{arm, Time.format(t), spread, ""}
	if own, ok := r.median(Basin, Time); ok {
		row[3] = ratio(t, own)
	}
	for _, m := range append([]Metric{Bytes, Allocs}, r.extra...) {
		cell := ""
		if v, ok := r.median(arm, m); ok {
			cell = m.format(v)
		}
		row = append(row, cell)
	}
	return row
}

func printTargets(w io.Writer, results []*result) {
	rows := [][]string{{"workload", "target", "measured", "verdict"}}
	count := map[verdict]int{}
	for _, r := range results {
		for _, t := range r.workload.Targets {
			figure, v := t.judge(r)
			count[v]++
			rows = append(rows, []string{r.workload.Name, t.String(), figure, string(v)})
		}
	}
	if len(rows) == 1 {
		return
	}
	fmt.Fprintf(w, "\n### Targets\n\n%d met, %d missed", count[met], count[missed])
	if count[notRun] > 0 {
		fmt.Fprintf(w, ", %d not run", count[notRun])
	}
	fmt.Fprint(w, ".\n\n")
	printTable(w, rows, len(rows[0]))
}

// printTable prints a Markdown table that also lines up on a terminal. Its
// first left columns are aligned left, and the others right.
func printTable(w io.Writer, rows [][]string, left int) {
	widths := make([]int, len(rows[0]))
	rule := make([]string, len(widths))
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], 3, len([]rune(row[i])))
		}
		rule[i] = strings.Repeat("-", widths[i])
		if i < left {
			widths[i] = -widths[i]
		} else {
			rule[i] = rule[i][1:] + ":"
		}
	}
	for _, row := range slices.Insert(rows, 1, rule) {
		for i, cell := range row {
			fmt.Fprintf(w, "| %*s ", widths[i], cell)
		}
		fmt.Fprintln(w, "|")
	}
}

func (m Metric) format(v float64) string {
	switch m.Kind {
	case Nanoseconds:
		return units.Nanoseconds(v)
	case Size:
		return units.Bytes(v)
	}
	return units.Digits(v)
}

func ratio(a, b float64) string {
	switch {
	case a == b:
		return "1×"
	case b == 0:
		return "∞"
	}
	return units.Digits(a/b) + "×"
}
