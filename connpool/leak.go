package connpool

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/basin/basin/internal/base/leases"
)

// A Leak reports a lease that has been held for [Config.LeakAfter].
type Leak struct {
	Held  time.Duration // so far
	Stack string        // of the call that acquired the lease
}

// A trace records where and when a lease began.
type trace struct {
	gen      uint64
	since    instant
	reported bool
	depth    int
	pcs      [32]uintptr
}

func init() {
	leases.Stacks = func(pool any) []string {
		if p, ok := pool.(interface{ leaseStacks() []string }); ok {
			return p.leaseStacks()
		}
		return nil
	}
}

// traceLease records the stack of c's new borrower, and watches for a leak.
func (p *core[T]) traceLease(c *conn[T]) {
	t := trace{gen: c.gen.Load(), since: p.now()}
	t.depth = runtime.Callers(4, t.pcs[:]) // from the caller of lease up

	p.mu.Lock()
	defer p.unlock()
	if c.trace == nil {
		c.trace = new(trace)
	}
	*c.trace = t
	p.reviewLeaseLocked(c, t.since)
}

// traceLocked returns the trace of c's lease, or nil if it has none now.
func (c *conn[T]) traceLocked() *trace {
	if c.trace == nil || c.trace.gen != c.gen.Load() {
		return nil
	}
	return c.trace
}

// reviewLeaseLocked reports c's lease if it is overdue, or else sets the alarm
// for when it will be.
func (p *core[T]) reviewLeaseLocked(c *conn[T], now instant) {
	t := c.traceLocked()
	if p.cfg.LeakAfter == 0 || t == nil || t.reported {
		return
	}
	if due := t.since.Add(p.cfg.LeakAfter); now < due {
		c.alarm.ringBy(due, now)
		return
	}
	t.reported = true
	p.reports++
	p.report(*t, now)
}

// report calls OnLeak in the background.
func (p *core[T]) report(t trace, now instant) {
	p.spawn("OnLeak", func() error {
		p.cfg.OnLeak(Leak{Held: now.Sub(t.since), Stack: t.stack()})
		return nil
	}, func(error) { // only a panic, which has been logged
		p.mu.Lock()
		defer p.unlock()
		p.reports--
		p.noteDrainedLocked()
	})
}

func (p *Pool[T]) leaseStacks() []string     { return p.core.leaseStacks() }
func (k *Keyed[K, T]) leaseStacks() []string { return k.hub.leaseStacks() }

// leaseStacks implements [leases.Stacks].
func (h *hub[T]) leaseStacks() []string {
	var traces []trace
	h.mu.Lock()
	for c := range h.all.All() {
		if t := c.traceLocked(); t != nil {
			traces = append(traces, *t)
		}
	}
	h.unlock()

	slices.SortFunc(traces, func(a, b trace) int { return cmp.Compare(a.since, b.since) })
	var stacks []string
	for _, t := range traces {
		stacks = append(stacks, t.stack())
	}
	return stacks
}

// stack formats the trace as a panic would.
func (t *trace) stack() string {
	var b strings.Builder
	frames := runtime.CallersFrames(t.pcs[:t.depth])
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		fmt.Fprintf(&b, "%s\n\t%s:%d\n", f.Function, f.File, f.Line)
	}
	return b.String()
}
