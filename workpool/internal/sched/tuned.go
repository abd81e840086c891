package sched

import (
	"cmp"
	"context"
	"time"

	"github.com/basin/basin/workpool/internal/tuner"
)

// Adjustments returns the last changes to the limit, oldest first. It returns
// nil unless p is the root of an adaptive tree.
func (p *Pool) Adjustments() (history []tuner.Adjustment) {
	if t := p.s.tuner; t != nil && p.parent == nil {
		p.Locked(func() { history = t.History() })
	}
	return history
}

// lacksRootSlot reports whether a higher limit at the root is all that a new task of p needs.
func (p *Pool) lacksRootSlot() bool {
	for ; p.parent != nil; p = p.parent {
		if p.paused || p.limit() != Unlimited && p.free() <= p.demand(Unlimited) {
			return false
		}
	}
	return !p.paused
}

// tuned is a scheduler as its tuner sees it.
type tuned struct{ *scheduler }

func (t tuned) Now() time.Duration { return t.clock() }
func (t tuned) Listen()            { t.shutGates() }
func (t tuned) SetLimit(limit int) { t.root.setLimit(limit) }

func (t tuned) Pressure() (waiting, full, paused bool) {
	return t.root.hasWork(), t.root.free() <= 0, t.root.paused
}

func (t tuned) Refresh() { t.root.updateWorking() }

// updateWorking updates p and those below it that have work, as workers may have emptied their rings.
func (p *Pool) updateWorking() {
	if p.hasOwnWork {
		p.update()
	}
	for sub := range p.working.All() {
		sub.updateWorking()
	}
}

func (t tuned) Output() tuner.Output {
	st, n := t.root.stats(), &t.root.n
	ended := st.Completed + st.Panicked
	return tuner.Output{
		Running:   n.running,
		Ended:     ended,
		Succeeded: st.Completed - st.Failed - st.TimedOut,
		Worked:    int64(ended) - int64(n.inlined) + int64(n.inline),
	}
}

// Next ignores a line under LIFO, whose length costs the next task no time.
func (t tuned) Next() context.Context {
	p := t.root
	if p.hasWork() {
		p = p.pick()
	}
	if s := cmp.Or(p.first(), p.knocking.Top()); s != nil && !p.cfg.LIFO {
		if next, _ := s.peek(false); next.Call() != nil {
			return next.Call()
		}
	}
	return context.Background()
}
