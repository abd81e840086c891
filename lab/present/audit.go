package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/basin/basin/lab/result"
)

// A Todo is something that an audit says to change.
type Todo struct {
	Position, Figures, Advice string
}

// Todos returns what to change: connections, then goroutines, then pools.
func Todos(a *result.Audit) (todos []Todo) {
	add := func(position, figures string, first result.Fault, also []result.Fault) {
		for _, f := range append([]result.Fault{first}, also...) {
			if f.Finding != "" {
				todos = append(todos, Todo{position, figures, f.Advice})
			}
		}
	}
	for _, c := range a.Connections {
		uses := "HTTP requests"
		if c.Kind == result.SQL {
			uses = "uses of a database"
		}
		add(c.Position, fmt.Sprintf("%s %s, %s at once, %s dialled", whole(c.Uses), uses, whole(c.Peak), whole(c.Dials)), c.Fault, c.Also)
	}
	for _, g := range a.Goroutines {
		add(g.Position, fmt.Sprintf("%s goroutines, %s at once, %s alive at the end", whole(g.Started), whole(g.Peak), whole(g.Alive)), g.Fault, g.Also)
	}
	for _, p := range a.Pools {
		if needsChange(p) {
			figures := fmt.Sprintf("sync.Pool %s, %s Gets", p.Name, whole(p.Gets)) + when(p.Gets > 0, ", "+hitRate(p)+" hits")
			todos = append(todos, Todo{p.Position, figures, p.Advice})
		}
	}
	return todos
}

func needsChange(p result.Pool) bool {
	return !strings.HasPrefix(p.Advice, "keep it") && !strings.HasPrefix(p.Advice, "no advice")
}

func whole(n int64) string { return Number(float64(n)) }

// An AuditTable is the lines of one kind. Its last column is the advice.
type AuditTable struct {
	Title string
	Table
	Left int // the number of columns of text before the figures
}

// AuditTables returns every line of an audit, in the tables that have any.
func AuditTables(a *result.Audit) []AuditTable {
	type (
		conns      = result.Connections
		goroutines = result.Goroutines
		pool       = result.Pool
	)
	return slices.DeleteFunc([]AuditTable{
		{Title: "Connections", Left: 2, Table: tabulate(a.Connections, []column[conns]{
			{"at", func(c conns) string { return c.Position }},
			{"kind", func(c conns) string { return c.Kind }},
			{"uses", func(c conns) string { return whole(c.Uses) }},
			{"at once", func(c conns) string { return whole(c.Peak) }},
			{"dials", func(c conns) string { return whole(c.Dials) }},
			{"advice", func(c conns) string { return c.Advice }},
		})},
		{Title: "Goroutines", Left: 1, Table: tabulate(a.Goroutines, []column[goroutines]{
			{"at", func(g goroutines) string { return g.Position }},
			{"started", func(g goroutines) string { return whole(g.Started) }},
			{"at once", func(g goroutines) string { return whole(g.Peak) }},
			{"alive", func(g goroutines) string { return whole(g.Alive) }},
			{"advice", func(g goroutines) string { return g.Advice }},
		})},
		{Title: "Pools", Left: 2, Table: tabulate(a.Pools, []column[pool]{
			{"pool", func(p pool) string { return p.Name }},
			{"at", func(p pool) string { return p.Position }},
			{"Gets", func(p pool) string { return whole(p.Gets) }},
			{"hits", hitRate},
			{"GC misses", func(p pool) string { return whole(p.MissesAfterGC) }},
			{"not put", func(p pool) string { return whole(p.NotPutBack) }},
			{"largest", func(p pool) string { return cmp.Or(when(p.Largest == 0, none), Bytes(float64(p.Largest))) }},
			{"advice", func(p pool) string { return p.Advice }},
		})},
	}, func(t AuditTable) bool { return len(t.Rows) == 0 })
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
	needsTime := func(t result.Timing) bool { return t.Verdict == result.Inconclusive && t.Reason != result.TinyHeap }
	if slices.ContainsFunc(f.Pools, func(p result.Pool) bool {
		return p.Verdict == result.Inconclusive && slices.ContainsFunc(p.Benchmarks, needsTime)
	}) {
		notes = append(notes, "To settle an inconclusive timing, raise --budget, narrow --bench, or use a quieter machine.")
	}
	if slices.ContainsFunc(f.Pools, func(p result.Pool) bool { return p.Untimed > 0 }) {
		notes = append(notes, "Each pool was timed in the benchmarks that use it most, and not in all. To choose others, narrow --bench.")
	}
	if f.Hidden > 0 {
		notes = append(notes, fmt.Sprintf("--all adds %s of dependencies and the standard library.", Count(f.Hidden, "sync.Pool")))
	}
	return notes
}

func auditHeadline(a *result.Audit) string {
	used := slices.ContainsFunc(a.Pools, func(p result.Pool) bool { return p.Gets+p.Puts > 0 })
	switch n := len(Todos(a)); {
	case n > 0:
		return fmt.Sprintf("This run found %s to change.", Count(n, "thing"))
	case used || len(a.Connections)+len(a.Goroutines) > 0:
		return "This run found nothing to change."
	}
	return "This run used no " + when(a.Connections != nil, "connection, goroutine or ") + "sync.Pool of yours."
}

func auditText(f *result.File) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n", Headline(f))
	for _, t := range Todos(f.Audit) {
		fmt.Fprintf(&b, "\n%s: %s\n  %s\n", t.Position, t.Figures, t.Advice)
	}
	if len(f.Unpooled) > 0 {
		b.WriteString("\nWorth pooling, and not pooled:\n")
	}
	for _, u := range f.Unpooled {
		fmt.Fprintf(&b, "  %s\n", Unpooled(u))
	}
	if t := Timings(f.Audit); len(t.Rows) > 0 {
		b.WriteString("\nWith and without each pool:\n")
		t.write(&b, "  ", 3)
	}
	rest, more := busiestSound(f.Audit)
	for _, t := range AuditTables(rest) {
		fmt.Fprintf(&b, "\n%s that need no change:\n", t.Title)
		t.writeWithAdvice(&b)
	}
	b.WriteString(Troubles(f))

	notes := AuditNotes(f)
	if more > 0 {
		notes = append(notes, fmt.Sprintf("--json and --html add %s with no finding.", Count(more, "quieter line")))
	}
	if f.Compare != nil {
		for _, fact := range Method(f) {
			notes = append(notes, fmt.Sprintf("%-8s %s", fact.Name+":", fact.Value))
		}
	}
	if len(notes) > 0 {
		fmt.Fprintf(&b, "\n%s\n", strings.Join(notes, "\n"))
	}
	return b.String()
}

// busiestSound returns the pools that need no change and the first few lines
// that need none, with the number of such lines that it leaves out.
func busiestSound(a *result.Audit) (_ *result.Audit, more int) {
	const few = 3
	conns := slices.DeleteFunc(slices.Clone(a.Connections), func(c result.Connections) bool { return c.Finding != "" })
	goroutines := slices.DeleteFunc(slices.Clone(a.Goroutines), func(g result.Goroutines) bool { return g.Finding != "" })
	return &result.Audit{
		Connections: conns[:min(few, len(conns))],
		Goroutines:  goroutines[:min(few, len(goroutines))],
		Pools:       slices.DeleteFunc(slices.Clone(a.Pools), needsChange),
	}, max(len(conns)-few, 0) + max(len(goroutines)-few, 0)
}

// writeWithAdvice leaves the advice, which is a sentence, out of the alignment.
func (t AuditTable) writeWithAdvice(b *strings.Builder) {
	last := len(t.Header) - 1
	figures, advice := Table{Header: t.Header[:last]}, []string{t.Header[last]}
	for _, row := range t.Rows {
		figures.Rows, advice = append(figures.Rows, row[:last]), append(advice, row[last])
	}
	var table strings.Builder
	figures.write(&table, "  ", t.Left)
	for line := range strings.Lines(table.String()) {
		if len(advice) > 0 { // a saved name may hold a newline
			fmt.Fprintf(b, "%s  %s\n", strings.TrimSuffix(line, "\n"), advice[0])
			advice = advice[1:]
		}
	}
}
