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
	s.Lock()
	s.patrol.Stop()
	s.armPatrol()
	findings := s.root.findStuck(nil)
	if len(findings) == 0 {
		s.Unlock()
		return
	}
	defer s.root.hold()()
	s.Unlock()

	dump := stacks.Capture("/sched.(*frame).") // each task is called by a method of its frame
	for _, f := range findings {
		f.Stacks = dump.Group(f.frames)
		s.cfg.Reporter.Stuck(f)
	}
}

// findStuck appends to found the stall of p, or else its slow tasks, and what else is stuck below it.
func (p *Pool) findStuck(found []Stuck) []Stuck {
	cutoff := p.s.clock() - p.s.cfg.StuckAfter
	var overdue []*frame
	for _, q := range p.tree() {
		for f := range q.meters.frames.All() {
			if f.mode == nest.Counted && !f.waiting && f.meter.Since() <= cutoff {
				overdue = append(overdue, f)
			}
		}
	}
	backlog := p.onRings()+p.n.queued+p.n.blocked > 0
	r := Stuck{Pool: p.Path, Stalled: backlog && len(overdue) == p.n.running && p.free() <= 0 && !p.paused, For: anyAge}
	for _, f := range overdue {
		if since := f.meter.Since(); since <= cutoff && (r.Stalled || f.pool == p) && f.meter.Report(since, r.Stalled) {
			r.For, r.frames = min(r.For, p.s.clock()-since), append(r.frames, fmt.Sprintf("%p", f))
		}
	}
	if r.frames != nil {
		r.Stats = p.stats()
		found = append(found, r)
	}
	if overdue != nil {
		for sub := range p.subs.All() {
			found = sub.findStuck(found)
		}
	}
	return found
}
