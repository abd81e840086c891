package sched

import (
	"github.com/basin/basin/workpool/internal/crew"
	"github.com/basin/basin/workpool/internal/rank"
)

// keepCapacity is the most tasks for which a pool keeps an empty queue's
// memory beyond IdleTimeout.
const keepCapacity = 256

// minWorkers returns how many workers never expire.
func (s *scheduler) minWorkers() int { return min(s.cfg.MinWorkers, s.root.limit()) }

// maxWorkers returns how many workers could have a task.
func (s *scheduler) maxWorkers() int {
	if s.root.stop == stopped {
		return 0
	}
	return min(s.root.limit(), Unlimited-s.peakWaiting) + s.peakWaiting
}

// warm brings the number of workers within the root's bounds.
func (s *scheduler) warm() {
	s.crew.Bound(s.minWorkers(), s.maxWorkers())
	s.armReaper()
}

// armReaper keeps the reaper ticking while anything can expire. The first
// worker to go idle cannot tell whether a sub-pool has memory to give back, so
// a tree always gets one IdleTimeout of ticks.
func (s *scheduler) armReaper() {
	if s.reaper.IsSet() {
		return
	}
	idle := s.crew.Idle() > 0
	if s.bloated() && (idle || s.root.empty()) || idle && s.crew.Size() > s.minWorkers() || s.root.subs.Len() > 0 && s.crew.LatelyParked() {
		s.reaper.Start((s.cfg.IdleTimeout-1)/crew.Ticks + 1)
	}
}

func (s *scheduler) bloated() bool {
	return max(s.root.ring.Cap(), len(s.spareFrames), len(s.spareChunks)) > keepCapacity
}

// reap lets go of the workers and memory that have not been needed for
// IdleTimeout.
func (s *scheduler) reap() {
	s.lock()
	defer s.unlock()
	s.reaper.Stop()
	s.peakWaiting = s.root.n.waiting
	if round := s.crew.Tick(s.minWorkers()); s.crew.Size() == 0 {
		s.shrink(0)
	} else if round {
		s.shrink(keepCapacity)
	}
	s.armReaper()
}

// shrink lets go of the spare memory of whatever has room for more than keep.
func (s *scheduler) shrink(keep int) {
	if keep == 0 || s.bloated() {
		s.spareFrames, s.spareSets, s.spareChunks, s.spareSubmitters = nil, nil, nil, nil
	}
	for _, p := range s.root.tree() {
		if p.ring.Cap() > keep {
			p.ring.Shrink()
		}
		if p.inLanes+p.blocked.Len() == 0 {
			var none rank.Heap[*Set]
			p.line, p.knocking, p.aged = none, none, none
		}
	}
}
