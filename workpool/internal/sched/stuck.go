package sched

import (
	"fmt"
	"time"

	"github.com/basin/basin/workpool/internal/nest"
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

	frames []string // their addresses
}

// watch starts the clock on f, which has begun or resumed, if stuck tasks are looked for.
func (f *frame) watch() {
	if s := f.pool.s; s.patrol != nil {
		f.meter.Restart(s.clock())
		s.armPatrol()
	}
}

func (s *scheduler) armPatrol() {
	if !s.patrol.IsSet() && s.root.n.running > 0 {
		s.patrol.Start(max(s.cfg.StuckAfter/4, time.Millisecond))
	}
}

// reportStuck reports the tasks that have become stuck since it last looked.
func (s *scheduler) reportStuck() {
	root := s.root
	s.lock()
	s.patrol.Stop()
	s.armPatrol()
	findings := s.findStuck()
	if len(findings) == 0 {
		s.unlock()
		return
	}
	root.n.reporting++
	s.unlock()

	dump := stacks.Capture("/sched.(*frame).") // each task is called by a method of its frame
	for _, f := range findings {
		f.Stacks = dump.Group(f.frames)
		root.shield("OnStuck", func() { s.cfg.OnStuck(*f) })
	}

	s.lock()
	defer s.unlock()
	root.n.reporting--
	root.settle()
}

func (s *scheduler) findStuck() []*Stuck {
	overdue := make(map[*Pool]int) // slots, in each pool and its sub-pools
	type suspect struct {
		frame *frame
		since time.Duration // as its meter said
	}
	var frames []suspect
	for _, q := range s.root.tree() {
		for f := range q.meters.frames.All() {
			since := f.meter.Since()
			if f.mode != nest.Counted || f.waiting || s.clock()-since < s.cfg.StuckAfter {
				continue
			}
			frames = append(frames, suspect{f, since})
			for p := q; p != nil; p = p.parent {
				overdue[p]++
			}
		}
	}
	stalled := make(map[*Pool]bool)
	for p, n := range overdue {
		if n == p.n.running && p.free() <= 0 && !p.paused {
			stalled[p] = p.onRings()+p.n.queued+p.n.blocked > 0
		}
	}

	type subject struct {
		pool    *Pool
		stalled bool
	}
	var findings []*Stuck
	bySubject := make(map[subject]*Stuck)
	for _, fr := range frames {
		about := subject{pool: fr.frame.pool}
		for p := fr.frame.pool; p != nil; p = p.parent {
			if stalled[p] {
				about = subject{pool: p, stalled: true}
			}
		}
		if !fr.frame.meter.Report(fr.since, about.stalled) {
			continue
		}
		f := bySubject[about]
		if f == nil {
			f = &Stuck{Pool: about.pool.Path, Stalled: about.stalled, For: anyAge, Stats: about.pool.stats()}
			bySubject[about] = f
			findings = append(findings, f)
		}
		f.For = min(f.For, s.clock()-fr.since)
		f.frames = append(f.frames, fmt.Sprintf("%p", fr.frame))
	}
	return findings
}
