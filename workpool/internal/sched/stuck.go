package sched

import (
	"time"

	"github.com/basin/basin/workpool/internal/stacks"
)

// Stuck describes tasks that have held their slots for Config.StuckAfter, as
// workpool.Stuck does.
type Stuck struct {
	Pool    string
	Stalled bool
	For     time.Duration
	Stats   Stats
	Stacks  []stacks.Group

	ids []stacks.ID
}

// watch starts the clock on w, which has a meter and has taken a slot.
func (w *worker) watch() {
	if s, m := w.s, w.meter; s.cfg.StuckAfter > 0 {
		m.mu.Lock()
		m.since, m.slow, m.stalled = s.clock(), false, false
		m.mu.Unlock()
		s.armPatrol()
	}
}

func (s *scheduler) armPatrol() {
	if !s.patrol.set && s.root.n.running > 0 {
		s.patrol.start(max(s.cfg.StuckAfter/4, time.Millisecond))
	}
}

// reportStuck reports the tasks that have become stuck since it last looked.
func (s *scheduler) reportStuck() {
	root := s.root
	s.mu.Lock()
	s.patrol.stop()
	s.armPatrol()
	findings := s.findStuck()
	if len(findings) == 0 {
		s.unlock()
		return
	}
	root.n.reporting++
	s.unlock()

	dump := stacks.Capture()
	for _, f := range findings {
		f.Stacks = dump.Group(f.ids)
		root.CallBack("OnStuck", func() { s.cfg.OnStuck(*f) })
	}

	s.mu.Lock()
	defer s.unlock()
	root.n.reporting--
	root.settle()
}

func (s *scheduler) findStuck() []*Stuck {
	overdue := make(map[*Pool]int) // slots, in each pool and its sub-pools
	var workers []*worker
	for w := range s.busy.All() {
		w.meter.mu.Lock()
		if w.frame != nil && w.frame.lent || s.clock()-w.meter.since < s.cfg.StuckAfter {
			w.meter.mu.Unlock()
			continue
		}
		defer w.meter.mu.Unlock() // so that it stays with this task
		workers = append(workers, w)
		for p := w.pool; p != nil; p = p.parent {
			overdue[p]++
		}
	}
	stalled := make(map[*Pool]bool)
	for p, n := range overdue {
		if n == p.n.running && p.free() <= 0 && !p.paused {
			onRings, _ := p.rings()
			stalled[p] = onRings+p.n.queued+p.n.blocked+p.resuming.Len() > 0
		}
	}

	type subject struct {
		pool    *Pool
		stalled bool
	}
	var findings []*Stuck
	bySubject := make(map[subject]*Stuck)
	for _, w := range workers {
		m, about := w.meter, subject{pool: w.pool}
		for p := w.pool; p != nil; p = p.parent {
			if stalled[p] {
				about = subject{pool: p, stalled: true}
			}
		}
		if m.stalled || m.slow && !about.stalled {
			continue
		}
		m.slow, m.stalled = true, about.stalled
		f := bySubject[about]
		if f == nil {
			f = &Stuck{Pool: about.pool.path, Stalled: about.stalled, For: anyAge, Stats: about.pool.stats()}
			bySubject[about] = f
			findings = append(findings, f)
		}
		f.For = min(f.For, s.clock()-m.since)
		f.ids = append(f.ids, w.id)
	}
	return findings
}
