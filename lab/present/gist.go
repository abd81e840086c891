package present

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/basin/basin/lab/result"
)

// Gist returns what follows the headline of a run of compare: how much faster
// and how much leaner, as far as each is known. It is "" for any other run.
func Gist(f *result.File) string {
	switch {
	case f.Compare == nil || f.Audit != nil:
		return ""
	case len(f.Results) == 1:
		return gistOfOne(Main(f.Results[0]))
	}
	var parts []string
	for _, m := range measuresIn(f.Results...) {
		var lower, higher int
		for _, s := range f.Results {
			if c := m.in(Main(s)); c != nil && c.Direction == result.Lower {
				lower++
			} else if c != nil && c.Direction == result.Higher {
				higher++
			}
		}
		if m.column != "" && lower+higher > 0 {
			parts = append(parts, m.column+" "+join(when(lower > 0, fmt.Sprint("down in ", lower)), when(higher > 0, fmt.Sprint("up in ", higher))))
		}
	}
	return when(parts != nil, "It takes "+strings.Join(parts, ", and ")+".")
}

func gistOfOne(c result.Comparison) string {
	var sure []string
	var allocation []result.Direction
	for _, change := range c.Changes {
		m := measureOf(change)
		if change.Of == result.Allocation || change.Of == result.Allocations {
			allocation = append(allocation, change.Direction)
		}
		if word := directions[change.Direction]; word != "" && m.column != "" {
			sure = append(sure, fmt.Sprintf("%s %s from %s to %s", m.column, word, m.format(change.From), m.format(change.To)))
		}
	}
	var lean string
	switch less, more := slices.Contains(allocation, result.Lower), slices.Contains(allocation, result.Higher); {
	case less && !more:
		lean = "is leaner"
	case more && !less:
		lean = "allocates more"
	case less:
		lean = "allocates differently"
	case allocation != nil && !slices.Contains(allocation, result.Unclear):
		lean = "allocates the same"
	}
	claims := speed(c) + when(speed(c) != "" && lean != "", ", and ") + lean
	if claims == "" {
		return when(sure != nil, "It has "+join(sure...)+".")
	}
	return "It " + claims + when(sure != nil, ", with "+join(sure...)) + "."
}

// speed says what is known of an arm's speed, or is "".
func speed(c result.Comparison) string {
	switch {
	case c.Reason == result.TooWide && c.Interval != nil:
		return "is " + bounds(c.Interval)
	case c.Verdict == result.NoDifference:
		return "is as fast"
	case c.Verdict != result.Inconclusive:
		return "is " + Times(c.Ratio) + " as fast"
	}
	return ""
}

// bounds words what an interval that is too wide for a verdict still rules out.
func bounds(i *result.Interval) string {
	faster, slower := math.Round(100*(i.High-1)), math.Round(100*(1-i.Low))
	best, worst := fmt.Sprintf("at most %.0f%% faster", faster), fmt.Sprintf("at most %.0f%% slower", slower)
	switch {
	case faster <= 0:
		best = "no faster"
	case faster >= 100:
		best = "at most " + Times(i.High) + " as fast"
	}
	if slower <= 0 {
		worst = "no slower"
	}
	return best + " and " + worst
}

// join lists the parts that are not empty, with "and" before the last.
func join(parts ...string) string {
	parts = slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" })
	if n := len(parts); n > 1 {
		return strings.Join(parts[:n-1], ", ") + " and " + parts[n-1]
	}
	return strings.Join(parts, "")
}
