package present

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/basin/basin/lab/result"
)

// Headline returns a run's verdict in one sentence.
func Headline(f *result.File) string {
	if f.Audit != nil {
		return auditHeadline(f.Audit)
	}
	if f.Compare != nil {
		if base := f.Settings.Base; base != "" {
			return strings.Replace(compareHeadline(f.Compare), "Pooling", "The change since "+base, 1)
		}
		return compareHeadline(f.Compare)
	}
	return sweepHeadline(f.Sweep)
}

// Warnings returns the run's warnings, led by its interruption if it had one.
func Warnings(f *result.File) []string {
	if !f.Interrupted {
		return f.Warnings
	}
	return append([]string{"The run was interrupted: these are the trials that had finished."}, f.Warnings...)
}

// A Fact is a named part of how a run was made.
type Fact struct{ Name, Value string }

// Method describes a run's machine and settings.
func Method(f *result.File) []Fact {
	m, s := f.Machine, f.Settings
	facts := []Fact{
		{"Machine", fmt.Sprintf("%s/%s, %s", m.OS, m.Arch, Count(m.Cores, "core")) + when(m.CPU != "", ", "+m.CPU)},
		{"Runtime", fmt.Sprintf("%s, GOMAXPROCS=%d", m.Go, m.GOMAXPROCS) + when(m.GOGC != "", ", GOGC="+m.GOGC) +
			when(m.GOMEMLIMIT != "", ", GOMEMLIMIT="+m.GOMEMLIMIT) + when(s.LiveHeap > 0 || f.Audit == nil && s.Base == "", ", live heap "+Bytes(float64(s.LiveHeap)))},
	}
	if f.Audit != nil {
		if facts = append(facts, Fact{"Ran", f.Ran}); f.Compare == nil {
			return facts
		}
	}
	trials := trialsOfCompare(s)
	if f.Sweep != nil {
		length := Duration(s.Duration)
		if s.Tasks > 0 {
			length = Number(float64(s.Tasks)) + " tasks"
		}
		trials = fmt.Sprintf("%d a point, each %s", s.Trials, length)
		facts = append(facts, sweepMethod(s)...)
	}
	return append(facts, Fact{"Trials", trials + when(s.Warmup > 0, " after a warm-up of at least "+Duration(s.Warmup)) + fmt.Sprintf(", seed %d", f.Seed)})
}

func when(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}

// Text returns a run as a terminal shows it.
func Text(f *result.File) string {
	if f.Sweep != nil {
		return Printable(sweepText(f))
	}
	if f.Audit != nil {
		return Printable(auditText(f))
	}
	return Printable(compareText(f, false))
}

// Full is like [Text], but a run of compare has each arm's figures as well.
func Full(f *result.File) string {
	if f.Compare == nil || f.Audit != nil {
		return Text(f)
	}
	return Printable(compareText(f, true))
}

// Troubles returns the part of [Text] that has the failures and warnings.
func Troubles(f *result.File) string {
	var b strings.Builder
	for _, failure := range f.Failures {
		fmt.Fprintf(&b, "\nFailed: %s: %s\n", failure.Trial, failure.Reason)
		if failure.Output != "" {
			fmt.Fprintf(&b, "    %s\n", strings.ReplaceAll(failure.Output, "\n", "\n    "))
		}
	}
	if warnings := Warnings(f); len(warnings) > 0 {
		fmt.Fprintf(&b, "\nWarning: %s\n", strings.Join(warnings, "\nWarning: "))
	}
	return Printable(b.String())
}

// Printable replaces the control characters with which text from a file or a
// server could drive a terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\r' {
			return -1
		}
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return utf8.RuneError
		}
		return r
	}, s)
}

// write aligns the first left columns to the left, and the rest to the right,
// which text/tabwriter cannot.
func (t Table) write(b *strings.Builder, indent string, left int) {
	if len(t.Rows) == 0 {
		return
	}
	rows := append([][]string{t.Header}, t.Rows...)
	widths := make([]int, len(t.Header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			width := widths[i]
			if i < left {
				width = -width
			}
			cells[i] = fmt.Sprintf("%*s", width, cell)
		}
		fmt.Fprintf(b, "%s%s\n", indent, strings.TrimRight(strings.Join(cells, "  "), " "))
	}
}
