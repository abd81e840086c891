package harness

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

// report prints each workload's arms, and then the summary.
func report(w io.Writer, f *result.File, runs []*run) {
	for _, r := range runs {
		r.print(w)
	}
	m, set := f.Machine, f.Settings
	fmt.Fprintf(w, "### Summary\n\n%s %s/%s on %s, GOMAXPROCS %d, in %s. A trial gives each arm a fresh process, which warms up "+
		"and then works for %s in turns of %s (seed %d). The ratio is a peer's time over Basin's, with its 99%% interval: above 1, Basin is faster.\n\n",
		m.Go, m.OS, m.Arch, cmp.Or(m.CPU, "an unnamed processor"), m.GOMAXPROCS, present.Duration(f.Elapsed),
		present.Duration(set.Duration), present.Duration(set.Turn), f.Seed)
	if set.LiveHeap > 0 {
		fmt.Fprintf(w, "Each arm holds a live heap of %s, which counts in its peak memory.\n\n", present.Bytes(float64(set.LiveHeap)))
	}

	rows := [][]string{{"Workload", "Basin", "Fastest peer", "Ratio", "Targets"}}
	count := map[verdict]int{}
	for _, r := range runs {
		peer := best(r.peers(Time))
		for _, a := range r.Workload.Arms {
			own := r.series(a.Name, Time)
			var targets []string
			for _, t := range r.Targets {
				if t.arm == a.Name {
					figure, v := t.judge(r)
					count[v]++
					targets = append(targets, strings.TrimSuffix(fmt.Sprintf("%v: %s, %s", t, v, figure), ", "))
				}
			}
			if own.trials == nil || isPeer(a.Name) && targets == nil {
				continue
			}
			row := []string{r.Name, Time.format(own.figure), "", r.ratio(peer, own), strings.Join(targets, "; ")}
			if a.Name != Basin {
				row[0] += ", " + strings.TrimPrefix(a.Name, Basin+" ")
			}
			if peer.trials != nil {
				row[2] = peer.arm + ", " + Time.format(peer.figure)
			}
			rows = append(rows, row)
		}
	}
	printTable(w, rows)

	var counts []string
	for _, v := range []verdict{met, missed, unclear, notSteady, notRun} {
		if count[v] > 0 {
			counts = append(counts, fmt.Sprint(count[v], " ", v))
		}
	}
	if counts != nil {
		fmt.Fprintf(w, "Targets: %s.\n", strings.Join(counts, ", "))
	}
	if count[unclear] > 0 {
		fmt.Fprintln(w, "A target is unclear while its interval holds the bound. To settle it, run its workload with a larger -budget.")
	}
}

// print prints a workload's arms, one a row.
func (r *run) print(w io.Writer) {
	trials, reported := 0, map[string]float64{}
	for _, a := range r.Look.Arms {
		trials = max(trials, len(a.Trials))
		maps.Copy(reported, a.Summary.Own)
	}
	if trials == 0 {
		return
	}
	fmt.Fprintf(w, "### %s\n\n%s", r.Name, r.About)
	if r.Procs > 0 {
		fmt.Fprintf(w, " GOMAXPROCS is %d", r.Procs)
		if cores := runtime.NumCPU(); r.Procs > cores {
			fmt.Fprintf(w, " on %d cores: oversubscribed, so this shows robustness, not scaling", cores)
		}
		fmt.Fprint(w, ".")
	}
	fmt.Fprintf(w, " %s.\n\n", present.Count(trials, "trial"))

	unit := cmp.Or(r.Unit, "op")
	head, metrics := []string{"arm", "time/" + unit, "over Basin's", "bytes/" + unit, "allocs/" + unit}, []Metric{Bytes, Allocs}
	if r.Peak {
		reported[PeakMemory.key()] = 0
	}
	for _, key := range slices.Sorted(maps.Keys(reported)) {
		m := metricOf(key)
		head, metrics = append(head, m.Name), append(metrics, m)
	}
	rows := [][]string{head}
	for _, a := range r.Look.Arms {
		t := r.series(a.Name, Time)
		if t.trials == nil {
			continue
		}
		row := []string{a.Name, Time.format(t.figure), ""}
		if a.Name != Basin {
			row[2] = r.ratio(t, r.series(Basin, Time))
		}
		for _, m := range metrics {
			cell := ""
			if s := r.series(a.Name, m); s.trials != nil {
				cell = m.format(s.figure)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	printTable(w, rows)
}

// printTable prints a Markdown table that also lines up on a terminal, but for
// its last column, which may be long.
func printTable(w io.Writer, rows [][]string) {
	widths := make([]int, len(rows[0]))
	rule := make([]string, len(widths))
	for i := range widths {
		for _, row := range rows {
			if i < len(widths)-1 {
				widths[i] = max(widths[i], len([]rune(row[i])))
			}
		}
		rule[i] = strings.Repeat("-", max(widths[i], 3))
	}
	for _, row := range slices.Insert(rows, 1, rule) {
		for i, cell := range row {
			fmt.Fprintf(w, "| %-*s ", widths[i], cell)
		}
		fmt.Fprintln(w, "|")
	}
	fmt.Fprintln(w)
}

func (m Metric) format(v float64) string {
	switch m.Kind {
	case Nanoseconds:
		return present.Nanoseconds(v)
	case Size:
		return present.Bytes(v)
	}
	return present.Number(v)
}
