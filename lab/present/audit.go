package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/basin/basin/lab/result"
)

// Pools returns an audit's counts and advice, one pool a row.
func Pools(a *result.Audit) Table {
	type pool = result.Pool
	count := func(n int64) string { return Number(float64(n)) }
	return tabulate(a.Pools, []column[pool]{
		{"pool", func(p pool) string { return p.Name }},
		{"at", func(p pool) string { return p.Position }},
		{"Gets", func(p pool) string { return count(p.Gets) }},
		{"hits", hitRate},
		{"GC misses", func(p pool) string { return count(p.MissesAfterGC) }},
		{"not put", func(p pool) string { return count(p.NotPutBack) }},
		{"largest", func(p pool) string {
			if p.Largest == 0 {
				return none
			}
			return Bytes(float64(p.Largest))
		}},
		{"advice", func(p pool) string { return p.Advice }},
	})
}

// hitRate rounds down, so that 100% means no miss at all.
func hitRate(p result.Pool) string {
	if p.Gets <= 0 {
		return none
	}
	return Number(float64(int64(1000*float64(p.Gets-p.Misses)/float64(p.Gets)))/10) + "%"
}

// Timings returns what each pool does for each benchmark that it was timed in.
func Timings(a *result.Audit) Table {
	t := Table{Header: []string{"pool", "benchmark", "verdict", "throughput", "interval"}}
	for _, p := range a.Pools {
		for _, timing := range p.Benchmarks {
			t.Rows = append(t.Rows, []string{p.Name, timing.Benchmark, string(timing.Verdict), ratio(timing.Comparison), Interval(timing.Interval)})
		}
	}
	return t
}

// Unpooled describes a place where a pool is missing.
func Unpooled(u result.Unpooled) string {
	return fmt.Sprintf("%s at %s: %s, %.0f%% of the bytes allocated; use %s", u.Function, u.Position, u.Kind, 100*u.ByteShare, u.Use)
}

// AuditNotes says how to read an audit, and what it leaves out.
func AuditNotes(f *result.File) (notes []string) {
	if f.Compare != nil {
		notes = append(notes, "Throughput is with the pool, as a multiple of that with it turned off.",
			"A pool that is off still makes its values on the heap. Code with no pool might use the stack, and do better.")
	} else if len(f.Pools) > 0 && !slices.ContainsFunc(f.Pools, func(p result.Pool) bool { return p.Verdict != "" }) {
		notes = append(notes, "Counts show whether a pool works. To see whether it pays, add --bench.")
	}
	var untimed int
	for _, p := range f.Pools {
		untimed += p.Untimed
	}
	if untimed > 0 {
		notes = append(notes, "Each pool was timed in the benchmarks that use it most, and not in all. To choose others, narrow --bench.")
	}
	if f.Hidden > 0 {
		notes = append(notes, fmt.Sprintf("--all adds %s of dependencies and the standard library.", Count(f.Hidden, "pool")))
	}
	return notes
}

func auditHeadline(a *result.Audit) string {
	var used, change int
	for _, p := range a.Pools {
		if p.Gets+p.Puts > 0 {
			used++
		}
		if !strings.HasPrefix(p.Advice, "keep it") && !strings.HasPrefix(p.Advice, "no advice") {
			change++
		}
	}
	switch {
	case used == 0:
		return "This run used no sync.Pool of yours."
	case change == 0:
		return fmt.Sprintf("This run used %s, and found nothing to change.", Count(used, "pool"))
	}
	return fmt.Sprintf("This run used %s, and found %d to change.", Count(used, "pool"), change)
}

func auditText(f *result.File) string {
	var b strings.Builder
	if f.Compare != nil {
		for _, fact := range Method(f) {
			fmt.Fprintf(&b, "%-8s %s\n", fact.Name+":", fact.Value)
		}
		b.WriteString("\n")
		Timings(f.Audit).write(&b, "", 3)
		b.WriteString("\n")
	}

	// Advice is a sentence, so it is not aligned with the figures.
	pools := Pools(f.Audit)
	last := len(pools.Header) - 1
	figures, advice := Table{Header: pools.Header[:last]}, pools.Header[last:]
	for _, row := range pools.Rows {
		figures.Rows, advice = append(figures.Rows, row[:last]), append(advice, row[last])
	}
	var table strings.Builder
	figures.write(&table, "", 2)
	for line := range strings.Lines(table.String()) {
		if len(advice) > 0 { // a saved name may hold a newline
			fmt.Fprintf(&b, "%s  %s\n", strings.TrimSuffix(line, "\n"), advice[0])
			advice = advice[1:]
		}
	}

	if len(f.Unpooled) > 0 {
		b.WriteString("\nWorth pooling, and not pooled:\n")
	}
	for _, u := range f.Unpooled {
		fmt.Fprintf(&b, "  %s\n", Unpooled(u))
	}
	b.WriteString(Troubles(f))
	fmt.Fprintf(&b, "\n%s\n", strings.Join(append([]string{Headline(f)}, AuditNotes(f)...), "\n"))
	return strings.TrimLeft(b.String(), "\n")
}
