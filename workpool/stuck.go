package workpool

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/basin/basin/workpool/internal/sched"
	"github.com/basin/basin/workpool/internal/stacks"
)

// Stuck reports tasks that have held their slots for [Config.StuckAfter]. Each
// task is reported at most once as slow and once as part of a stall.
type Stuck struct {
	// Pool is the pool's name, after those of its ancestors: "root/sub".
	Pool string
	// Stalled means that the pool has a backlog, and that these tasks hold
	// all its slots. Otherwise they are only slow.
	Stalled bool
	// For is the time since the most recent of them took its slot.
	For time.Duration
	// Stats describes the pool at the time.
	Stats Stats
	// Stacks shows where the tasks are, most common first.
	Stacks []Stack
}

// A Stack is the place where some tasks are stuck.
type Stack struct {
	Count int    // tasks
	State string // such as "running" or "chan receive"
	Trace string // a function and then an indented file:line for each frame
	// OnPool means that they are blocked in a call to a workpool: for
	// room in a queue, or for a task of another tree of pools.
	OnPool bool
}

// String returns the report as text for people, stacks included.
func (r Stuck) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "workpool %q: %s\n", r.Pool, r.summary())
	for _, st := range r.Stacks {
		fmt.Fprintf(&b, "\n%d × [%s]\n%s", st.Count, st.State, st.Trace)
	}
	return b.String()
}

func (r Stuck) summary() string {
	var tasks, onPool int
	for _, st := range r.Stacks {
		tasks += st.Count
		if st.OnPool {
			onPool += st.Count
		}
	}
	age := r.For.Round(time.Millisecond)
	if !r.Stalled {
		return fmt.Sprintf("%d of %d running tasks have run for at least %v", tasks, r.Stats.Running, age)
	}
	text := fmt.Sprintf("no task has started for %v, with %d running, %d queued and %d submitters blocked",
		age, r.Stats.Running, r.Stats.Queued, r.Stats.Waiting)
	if onPool > 0 {
		text += fmt.Sprintf("; %d of the running tasks are blocked in a call to a workpool", onPool)
	}
	return text
}

func newStuck(r sched.Stuck) Stuck {
	report := Stuck{Pool: r.Pool, Stalled: r.Stalled, For: r.For, Stats: Stats(r.Stats)}
	for _, g := range r.Stacks {
		report.Stacks = append(report.Stacks, Stack{Count: g.Count, State: g.State, Trace: g.Trace, OnPool: onPool(g)})
	}
	return report
}

// onPool reports whether the goroutines of g are blocked in the engine.
func onPool(g stacks.Group) bool {
	if !strings.HasPrefix(g.State, "chan receive") && !strings.HasPrefix(g.State, "select") {
		return false
	}
	for line := range strings.Lines(g.Trace) {
		if !strings.HasPrefix(line, "\t") && !strings.HasPrefix(line, "runtime.") {
			return strings.HasPrefix(line, reflect.TypeFor[Pool]().PkgPath()+"/internal/")
		}
	}
	return false
}
