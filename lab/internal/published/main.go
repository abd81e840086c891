// Published measures what docs/experiments.md reports, and rewrites its tables.
// Run it from the root of the repository, on an idle machine. It takes about two
// and a half minutes:
//
//	go run ./lab/internal/published DIR
//
// It keeps its runs in DIR, and takes only those that are not there yet.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/basin/basin/lab/internal/atomicfile"
	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

const begin, end = "<!-- begin generated tables -->\n", "<!-- end generated tables -->\n"

// commands make the saved runs: one of compare, and then two of sweep.
var commands = [...]struct{ file, args string }{
	{"compare.json", "compare"},
	{"workers.json", "sweep --sleep 10ms-59ms --workers 50,100,200,300 --tasks 10000"},
	{"queues.json", "sweep --sleep 10ms-59ms --workers 100 --queue 10,100,1000 --duration 3s"},
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: published DIR")
		os.Exit(2)
	}
	err := measure(os.Args[1])
	if err == nil {
		err = rewrite(os.Args[1], "docs/experiments.md")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "published:", err)
		os.Exit(1)
	}
}

func measure(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, c := range commands {
		name := filepath.Join(dir, c.file)
		if _, err := os.Stat(name); err == nil {
			continue
		}
		cmd := exec.Command("go", slices.Concat([]string{"run", "./cmd/basin"}, strings.Fields(c.args), []string{"--out", name})...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("basin %s: %w", c.args, err)
		}
	}
	return nil
}

func rewrite(dir, page string) error {
	var runs [len(commands)]*result.File
	for i, c := range commands {
		name := c.file
		f, err := result.Read(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		if f.Interrupted || len(f.Failures) > 0 || (f.Compare != nil) != (i == 0) {
			return fmt.Errorf("%s is incomplete, or from the wrong command", name)
		}
		runs[i] = f
	}
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return errors.New("the page lacks the comments that mark its tables")
	}
	var b strings.Builder
	writeCompare(&b, runs[0])
	writeSweeps(&b, runs[1], runs[2])
	return atomicfile.Write(page, []byte(before+begin+b.String()+end+after))
}

// A figure is one published measurement, without and with a pool.
type figure struct {
	scenario, name, published string
	measure                   func(result.Metrics) string
}

func timeFor(ops float64) func(result.Metrics) string {
	return func(m result.Metrics) string { return present.Nanoseconds(ops * 1e9 / m.Throughput) }
}

func bytesFor(ops float64) func(result.Metrics) string {
	return func(m result.Metrics) string { return present.Bytes(ops * m.BytesPerOp) }
}

func rate(m result.Metrics) string { return present.Number(m.Throughput) }

func p99(m result.Metrics) string { return present.Duration(m.Latency.P99) }

// totals returns an arm's summary with the collections of all its trials, as the
// summary has the operations of all. One trial has too few to go by.
func totals(a result.Arm) result.Metrics {
	m := a.Summary
	m.GCCycles, m.GCPause = 0, 0
	for _, t := range a.Trials {
		m.GCCycles, m.GCPause = m.GCCycles+t.GCCycles, m.GCPause+t.GCPause
	}
	return m
}

// These are for 100,000 requests.
func pauses(m result.Metrics) string {
	return present.Nanoseconds(1e5 * float64(m.GCPause) / float64(m.Completed))
}

func cycles(m result.Metrics) string {
	return present.Number(1e5 * float64(m.GCCycles) / float64(m.Completed))
}

var figures = []figure{
	{"buffer-1k", "time", "232 ns / 33 ns", timeFor(1)},
	{"buffer-1k", "allocated", "1,024 B / 0 B", bytesFor(1)},
	{"buffer-10k", "time", "1,299 ns / 133 ns", timeFor(1)},
	{"buffer-10k", "allocated", "10,240 B / 0 B", bytesFor(1)},
	{"json-decode", "time", "within 2%", timeFor(1)},
	{"json-decode", "allocated", "5,096 B / 234 B", bytesFor(1)},
	{"tiny", "time for 10,000", "3.02 ms / 1.36 ms", timeFor(1)},
	{"tiny-gc", "time for 10,000", "993 ms / 1.03 s", timeFor(10_000)},
	{"tiny-gc", "allocated for 10,000", "249 kB / 10.6 MB", bytesFor(10_000)},
	{"http-json", "requests a second", "12,430 / 11,892", rate},
	{"http-json", "p99", "48 ms / 63 ms", p99},
	{"http-json", "GC pauses", "2.1 s / 0.9 s", pauses},
	{"http-buffer", "requests a second", "12,000 / 28,500", rate},
	{"http-buffer", "collections", "150 / 42", cycles},
	{"http-gzip", "allocated a burst", "", bytesFor(1)},
	{"recurse", "time for 10,000", "41.4 ms / 5.6 ms", timeFor(1)},
}

func find(f *result.File, name string) (s result.Scenario) {
	if i := slices.IndexFunc(f.Results, func(s result.Scenario) bool { return s.Name == name }); i >= 0 {
		s = f.Results[i]
	}
	return s
}

func row(b *strings.Builder, cells ...string) {
	fmt.Fprintf(b, "| %s |\n", strings.Join(cells, " | "))
}

func table(b *strings.Builder, title string, header ...string) {
	fmt.Fprintf(b, "\n### %s\n\n", title)
	row(b, header...)
	row(b, slices.Repeat([]string{"---"}, len(header))...)
}

// verdict words a scenario's ith comparison, if it has one.
func verdict(s result.Scenario, i int) string {
	if i >= len(s.Comparisons) {
		return ""
	}
	c := s.Comparisons[i]
	if c.Interval == nil {
		return string(c.Verdict)
	}
	return fmt.Sprintf("%s, %s (%s)", c.Verdict, present.Times(c.Ratio), present.Interval(c.Interval))
}

func writeCompare(b *strings.Builder, f *result.File) {
	m := f.Machine
	fmt.Fprintf(b, "\nMeasured with %s on %s/%s, %s of %s, with a live heap of %s.\n",
		m.Go, m.OS, m.Arch, present.Count(m.Cores, "core"), m.CPU, present.Bytes(float64(f.Settings.LiveHeap)))

	table(b, "Verdicts", "Scenario", "Against no pool", "Against the usual pool")
	for _, s := range f.Results {
		row(b, "`"+s.Name+"`", verdict(s, 0), verdict(s, 1))
	}

	table(b, "Figures", "Scenario", "Figure", "Published: no pool / pool", "Measured: no pool / usual / Basin")
	for _, fig := range figures {
		var cells []string
		for _, arm := range find(f, fig.scenario).Arms {
			cells = append(cells, fig.measure(totals(arm)))
		}
		row(b, "`"+fig.scenario+"`", fig.name, fig.published, strings.Join(cells, " / "))
	}
}

func writeSweeps(b *strings.Builder, workers, queues *result.File) {
	table(b, "10,000 tasks that sleep 10 to 59 ms", "Workers", "Published, a second", "Measured", "Most that Little's law allows")
	published := map[int]string{50: "1,850", 100: "2,170", 200: "2,210", 300: "2,190"}
	const meanSleep = 34500 * time.Microsecond
	for _, p := range workers.Points {
		row(b, fmt.Sprint(p.Workers), published[p.Workers], rate(p.Metrics), present.Number(float64(p.Workers)/meanSleep.Seconds()))
	}
	fmt.Fprintf(b, "\n%s\n", present.Headline(workers))

	table(b, "The same tasks, behind queues", "Queue", "Published mean latency", "Measured", "Of which waiting", "Tasks a second")
	published = map[int]string{10: "15 ms", 100: "42 ms", 1000: "217 ms"}
	for _, p := range queues.Points {
		row(b, fmt.Sprint(p.Queue), published[p.Queue], present.Duration(p.Latency.Mean), present.Duration(p.Wait.Mean), rate(p.Metrics))
	}
	b.WriteString("\n")
}
