package present

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/basin/basin/lab/result"
)

// compareText returns a run of compare, answer first. Unless full is set it
// leaves out the arms' own figures, provided that there are changes to show in
// their place.
func compareText(f *result.File, full bool) string {
	var b strings.Builder
	fmt.Fprintln(&b, strings.TrimSpace(Headline(f)+" "+Gist(f)))
	section := func(title string, t Table, left int) {
		if len(t.Rows) > 0 {
			fmt.Fprintf(&b, "\n%s\n", title)
			t.write(&b, "  ", left)
		}
	}
	section("Throughput, with 99% intervals:", verdicts(f.Compare), 3)
	changes := MainChanges(f.Compare)
	section("For each operation, against the first arm:", changes, len(changes.Header))

	if full = full || len(changes.Rows) == 0; full {
		for _, s := range f.Results {
			section(strings.TrimSuffix(s.Name+": "+s.About, ": "), Arms(s), 1)
			for _, c := range s.Comparisons {
				fmt.Fprintf(&b, "  %s: %s\n", c.Verdict, Sentence(c))
				for _, line := range Changes(c) {
					fmt.Fprintf(&b, "    %s\n", line)
				}
			}
		}
	}
	if notes := Notes(f.Compare); len(notes) > 0 {
		fmt.Fprintf(&b, "\n%s\n", strings.Join(notes, "\n"))
	}
	fmt.Fprintf(&b, "%s\n", Troubles(f))
	for _, fact := range Method(f) {
		fmt.Fprintf(&b, "%-8s %s\n", fact.Name+":", fact.Value)
	}
	if !full {
		b.WriteString("Add --full for each arm's figures.\n")
	}
	return b.String()
}

// verdicts returns every comparison, one a row.
func verdicts(c *result.Compare) Table {
	t := Table{Header: []string{"scenario", "verdict", "arms", "ratio", "interval", "trials"}}
	for _, s := range c.Results {
		name, trials := s.Name, 0
		for _, arm := range s.Arms {
			trials = max(trials, len(arm.Trials))
		}
		count := fmt.Sprint(trials)
		for _, c := range s.Comparisons {
			t.Rows = append(t.Rows, []string{name, string(c.Verdict), c.Arm + " / " + c.Against, ratio(c), Interval(c.Interval), count})
			name, count = "", ""
		}
	}
	return t
}

// Notes returns what the tables cannot say of each scenario.
func Notes(c *result.Compare) (notes []string) {
	for _, s := range c.Results {
		if main := Main(s); len(c.Results) > 1 && main.Reason == result.TooWide && main.Interval != nil {
			notes = append(notes, fmt.Sprintf("In %s, %s is %s.", s.Name, main.Arm, bounds(main.Interval)))
		}
		if s.Whole != "" {
			notes = append(notes, fmt.Sprintf("%s ran in whole trials, not in turns, because %s.", s.Name, s.Whole))
		}
	}
	return notes
}

// A measure is how to word a [result.Change].
type measure struct {
	of     result.Measure
	name   string
	column string // its name in the first line, if it belongs there
	format func(float64) string
	per    string
}

var measures = []measure{
	{result.Allocation, "bytes", "bytes/op", Bytes, " an operation"},
	{result.Allocations, "allocations", "allocs/op", Number, " an operation"},
	{result.Collections, "collections", "", func(x float64) string { return Number(1e6 * x) }, " in a million operations"},
	{result.CollectorTime, "collector time", "", Nanoseconds, " an operation"},
	{result.P99, "p99", "", Nanoseconds, ""},
}

// measureOf takes any measure that it does not know for one of the work's own.
func measureOf(c result.Change) measure {
	if i := slices.IndexFunc(measures, func(m measure) bool { return m.of == c.Of }); i >= 0 {
		return measures[i]
	}
	name := cmp.Or(c.Unit, string(c.Of))
	return measure{c.Of, name, name, own, ""}
}

// own formats a metric of the work's own, which may be tiny or negative.
func own(x float64) string {
	if x < 1 {
		return strconv.FormatFloat(x, 'g', 3, 64)
	}
	return Number(x)
}

// measuresIn returns those that any of the scenarios' main comparisons judged.
func measuresIn(scenarios ...result.Scenario) (list []measure) {
	seen := make(map[[2]string]bool)
	for _, s := range scenarios {
		for _, c := range Main(s).Changes {
			if key := [2]string{string(c.Of), c.Unit}; !seen[key] && len(list) < maxMeasures {
				seen[key], list = true, append(list, measureOf(c))
			}
		}
	}
	return list
}

// maxMeasures is the most that a table shows.
const maxMeasures = 24

func (m measure) in(c result.Comparison) *result.Change {
	if i := slices.IndexFunc(c.Changes, func(c result.Change) bool { return c.Of == m.of && measureOf(c).name == m.name }); i >= 0 {
		return &c.Changes[i]
	}
	return nil
}

// MainChanges returns what else changed in each scenario's main comparison, one
// a row. It leaves out a scenario, or a measure, of which nothing is known.
func MainChanges(c *result.Compare) Table {
	known := slices.DeleteFunc(slices.Clone(c.Results), func(s result.Scenario) bool { return len(Main(s).Changes) == 0 })
	columns := []column[result.Scenario]{{"scenario", func(s result.Scenario) string { return s.Name }}}
	for _, m := range measuresIn(known...) {
		columns = append(columns, column[result.Scenario]{m.name, func(s result.Scenario) string { return trend(m.in(Main(s))) }})
	}
	return tabulate(known, columns)
}

// Changes returns a line for each thing besides throughput that a comparison judged.
func Changes(c result.Comparison) (lines []string) {
	for _, change := range c.Changes {
		m := measureOf(change)
		figures := fmt.Sprintf(" (from %s to %s%s)", m.format(change.From), m.format(change.To), m.per)
		lines = append(lines, m.name+": "+trend(&change)+when(change.From != 0 || change.To != 0, figures))
	}
	return lines
}

var directions = map[result.Direction]string{result.Lower: "down", result.Higher: "up"}

// trend says in a few words which way a measure went, and how far at least and
// at most.
func trend(c *result.Change) string {
	if c == nil {
		return none
	}
	if c.From == 0 && c.To == 0 {
		return "none seen"
	}
	word := cmp.Or(directions[c.Direction], string(c.Direction))
	if c.Interval == nil {
		return word + when(c.From == 0 && c.Direction == result.Higher, " from none")
	}
	// Rounding outward keeps the interval true.
	const slack = 1e-6
	low, high := math.Floor(100*c.Interval.Low+slack)-100, math.Ceil(100*c.Interval.High-slack)-100
	switch {
	case low == 0 && high == 0:
		return word
	case c.Direction == result.Same:
		return fmt.Sprintf("same within %.0f%%", max(-low, high))
	case high >= 200 && Times(c.Interval.Low) == Times(c.Interval.High):
		return word + " " + Times(c.Interval.Low)
	case high >= 200:
		return word + when(c.Direction == result.Unclear, ",") + " " + Interval(c.Interval)
	case c.Direction == result.Unclear:
		return fmt.Sprintf("unclear, %+.0f%% to %+.0f%%", low, high)
	case low == high:
		return fmt.Sprintf("%s %.0f%%", word, math.Abs(low))
	case c.Direction == result.Lower:
		low, high = -high, -low
	}
	return fmt.Sprintf("%s %.0f%% to %.0f%%", word, low, high)
}

// trialsOfCompare describes how a run of compare took its trials.
func trialsOfCompare(s result.Settings) string {
	text := fmt.Sprintf("%d an arm", s.Trials)
	if s.Budget > 0 {
		text = "until clear, within " + Duration(s.Budget)
	}
	return text + ", each " + Duration(s.Duration) + when(s.Longer > 0, " or "+Duration(s.Longer)) + when(s.Turn > 0, ", whole or in turns of "+Duration(s.Turn))
}
