package workpool

import (
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"time"

	"github.com/basin/basin/internal/base/list"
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
	// OnPool means that they are blocked in a call to a workpool while they
	// hold a slot. If that is their own pool, they did not pass it their
	// context, and a stall is a deadlock.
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
		text += fmt.Sprintf("; likely a deadlock from nesting: %d of the running tasks are blocked on a workpool, "+
			"and a task that uses its own pool must pass the context that it was given", onPool)
	}
	return text
}

// watch is the scheduler's state for Config.StuckAfter.
type watch struct {
	busy  list.List[*worker] // those that hold a slot, longest first
	alarm alarm
}

// watched is a worker's state for Config.StuckAfter.
type watched struct {
	id            stacks.ID     // its goroutine
	since         time.Duration // when it took its slot
	slow, stalled bool          // it has been reported as such
}

// identify notes which goroutine the worker runs on. It must hold no slot.
func (w *worker) identify() {
	if w.s.cfg.StuckAfter > 0 {
		w.watched.id = stacks.Current()
	}
}

// watchLocked starts the clock on w, which has taken a slot.
func (s *scheduler) watchLocked(w *worker) {
	if s.cfg.StuckAfter > 0 {
		w.watched = watched{id: w.watched.id, since: s.nowLocked()}
		s.watch.busy.PushBack(&w.node, w)
		s.armWatchLocked()
	}
}

func (s *scheduler) armWatchLocked() {
	if !s.watch.alarm.set && s.watch.busy.Len() > 0 {
		s.watch.alarm.start(max(s.cfg.StuckAfter/4, time.Millisecond))
	}
}

// A finding is a Stuck that lacks only its stacks.
type finding struct {
	Stuck
	ids []stacks.ID
}

// patrol reports the tasks that have become stuck since it last looked.
func (s *scheduler) patrol() {
	root := s.root
	s.mu.Lock()
	s.watch.alarm.stop()
	s.armWatchLocked()
	findings := s.findStuckLocked()
	if len(findings) == 0 {
		s.unlock()
		return
	}
	root.n.reporting++
	s.unlock()

	onStuck := s.cfg.OnStuck
	if onStuck == nil {
		onStuck = logStuck
	}
	dump := stacks.Capture()
	for _, f := range findings {
		for _, g := range dump.Group(f.ids) {
			f.Stacks = append(f.Stacks, Stack{Count: g.Count, State: g.State, Trace: g.Trace, OnPool: onPool(g)})
		}
		root.callBack("OnStuck", func() { onStuck(f.Stuck) })
	}

	s.mu.Lock()
	defer s.unlock()
	root.n.reporting--
	root.noteEmptyLocked()
}

func (s *scheduler) findStuckLocked() []*finding {
	overdue := make(map[*Pool]int) // slots, in each pool and its sub-pools
	var workers []*worker
	for w := range s.watch.busy.All() {
		if s.nowLocked()-w.watched.since < s.cfg.StuckAfter {
			break
		}
		workers = append(workers, w)
		for p := w.pool; p != nil; p = p.parent {
			overdue[p]++
		}
	}

	type subject struct {
		pool    *Pool
		stalled bool
	}
	var findings []*finding
	bySubject := make(map[subject]*finding)
	for _, w := range workers {
		about := subject{pool: w.pool}
		for p := w.pool; p != nil; p = p.parent {
			if overdue[p] == p.n.running && !p.hasSlotLocked() && !p.paused && p.n.queued+p.n.blocked+p.resuming.Len() > 0 {
				about = subject{pool: p, stalled: true}
			}
		}
		if w.watched.stalled || w.watched.slow && !about.stalled {
			continue
		}
		w.watched.slow, w.watched.stalled = true, about.stalled
		f := bySubject[about]
		if f == nil {
			f = &finding{Stuck: Stuck{Pool: about.pool.path, Stalled: about.stalled, Stats: about.pool.statsLocked()}}
			bySubject[about] = f
			findings = append(findings, f)
		}
		f.For = s.nowLocked() - w.watched.since
		f.ids = append(f.ids, w.watched.id)
	}
	return findings
}

// onPool reports whether the goroutines of g are blocked in this package.
func onPool(g stacks.Group) bool {
	if !strings.HasPrefix(g.State, "chan receive") && !strings.HasPrefix(g.State, "select") {
		return false
	}
	for line := range strings.Lines(g.Trace) {
		if !strings.HasPrefix(line, "\t") && !strings.HasPrefix(line, "runtime.") {
			return strings.HasPrefix(line, reflect.TypeFor[Pool]().PkgPath()+".")
		}
	}
	return false
}

func logStuck(r Stuck) {
	slog.Warn("workpool: stuck", "pool", r.Pool, "stalled", r.Stalled, "report", r.String())
}
