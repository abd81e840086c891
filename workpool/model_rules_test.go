package workpool_test

import (
	"slices"

	"github.com/basin/basin/workpool"
)

// This file has the promises that the tree model checks, with its pools at rest.

func (w *world) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() { w.step++ }()
	for _, b := range w.branches {
		w.checkBooks(b)
	}
	for _, p := range w.tasks {
		switch p.phase {
		case offered:
			if !w.mayBeFull(p) {
				w.fail("%v is blocked, though there is room", p)
			}
		case queued:
			w.checkQueued(p)
		case nesting:
			if p.waitIsOver() {
				w.fail("%v has not resumed, though its wait is over", p)
			}
		}
		if l := p.line; l != nil && p.unfinished() {
			if n := l.count(running, nesting); n > l.width {
				w.fail("%d tasks of the key or group of %v are open, with a limit of %d", n, p, l.width)
			}
			if n := l.count(queued, running, nesting) - 1; l.keyed && n > w.keyQueue {
				w.fail("%d tasks wait for the key of %v, with a bound of %d", n, p, w.keyQueue)
			}
		}
	}
}

func (p *puppet) waitIsOver() bool { return !slices.ContainsFunc(p.awaited, (*puppet).unfinished) }

// census counts the tasks of b and its sub-pools in each phase.
func (w *world) census(b *branch) (n [phases]int) {
	for _, p := range w.tasks {
		if p.pool.within(b) {
			n[p.phase]++
		}
	}
	return n
}

func (w *world) checkBooks(b *branch) {
	n, got := w.census(b), b.Stats()
	want := workpool.Stats{
		Limit: got.Limit, Workers: got.Workers,
		Running: n[running], Queued: n[queued], Waiting: n[offered],
		Accepted: uint64(n[queued] + n[running] + n[nesting] + n[completed] + n[panicked] + n[dropped]),
		Rejected: uint64(n[refused]), Completed: uint64(n[completed]), Panicked: uint64(n[panicked]), Dropped: uint64(n[dropped]),
		Cancelled: uint64(n[dropped]),
	}
	if got != want {
		w.fail("Stats of %s:\n got %+v\nwant %+v", b.Name(), got, want)
	}
	if n[running] > max(b.limit, b.held) {
		w.fail("%s has %d tasks running, with a limit of %d", b.Name(), n[running], b.limit)
	}
	b.held = w.slots(b)
}

// mayBeFull reports whether anything could justify not accepting p.
func (w *world) mayBeFull(p *puppet) bool {
	if l := p.line; l != nil && l.keyed && l.count(offered, queued, running, nesting)-1 > w.keyQueue {
		return true
	}
	if l := p.line; l != nil && !l.keyed && l.count(offered, queued, running, nesting) > l.width {
		return true
	}
	b := p.pool
	n, size := w.census(b), max(b.queueSize, 0)
	if w.hasFreeSlot(b) {
		return n[queued] >= size && (p.line != nil || n[queued] > 0) // which must be waiting for keys or groups
	}
	return n[queued]+max(w.slots(b)-b.limit, 0) >= size
}

// slots returns how many of b's slots are taken: one by each started task, but for
// those that are guests. It seats them from the bottom up, each with its nearest host.
func (w *world) slots(b *branch) (n int) {
	hosts := map[*puppet]bool{}
	for _, p := range slices.Backward(w.tasks) {
		if p.pool.within(b) && (p.phase == running || p.phase == nesting) && !w.seat(p, b, hosts) {
			n++
		}
	}
	return n
}

// seat reports whether a task that waits for p, however indirectly, has a slot in b and
// is not yet among hosts. If so it adds that one.
func (w *world) seat(p *puppet, b *branch, hosts map[*puppet]bool) bool {
	for _, q := range w.tasks {
		if !q.waitsFor(p) {
			continue
		}
		if q.pool.within(b) && !hosts[q] {
			hosts[q] = true
			return true
		}
		if w.seat(q, b, hosts) {
			return true
		}
	}
	return false
}

// waitsFor reports whether p waits for other, or for a task behind it on its key.
func (p *puppet) waitsFor(other *puppet) bool {
	return p.phase == nesting && slices.ContainsFunc(p.awaited, func(c *puppet) bool {
		return c == other || c.line != nil && c.line == other.line && c.unfinished()
	})
}

func (w *world) hasFreeSlot(b *branch) bool {
	return b == nil || !b.paused && w.slots(b) < b.limit && w.hasFreeSlot(b.parent)
}

// needsOnlyASlot reports whether neither its key nor its group holds p back.
func (p *puppet) needsOnlyASlot() bool {
	if p.line == nil {
		return true
	}
	ahead := p.line.count(running, nesting)
	for _, q := range p.line.tasks[:slices.Index(p.line.tasks, p)] {
		if q.phase == queued || q.phase == offered {
			ahead++
		}
	}
	return ahead < p.line.width
}

func (w *world) checkQueued(p *puppet) {
	if p.needsOnlyASlot() && w.hasFreeSlot(p.pool) {
		w.fail("%v waits beside a free slot", p)
	}
	if p.parent != nil && p.parent.phase == nesting && p.since < w.step && p.needsOnlyASlot() {
		for _, q := range w.tasks {
			if q.parent == nil && q.line == nil && q.pool == p.pool && q.phase == running && q.since == w.step && q.children == nil {
				w.fail("%v began, though %v is begun work", q, p)
			}
		}
	}
	if l := p.line; l != nil && l.keyed {
		for _, later := range l.tasks[slices.Index(l.tasks, p):] {
			if later.phase > queued && later.phase != dropped {
				w.fail("%v started before %v, which has the same key", later, p)
			}
		}
	}
}
