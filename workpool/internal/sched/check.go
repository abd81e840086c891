package sched

import (
	"fmt"

	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/workpool/internal/nest"
)

// check ends the program if an invariant does not hold. It runs in checked mode, whenever the
// lock is about to be released.
func (s *scheduler) check() {
	defer checkmode.Throw()
	nest.Check(&s.root.slots)
	p, n := s.root, &s.root.n
	p.assert(min(n.running, n.waiting, n.queued, n.blocked, n.reporting, n.inline, n.hosting, n.visitors, s.doers, s.crew.Waking()) >= 0, "a count is negative")
	p.assert(n.visitors <= n.running+n.waiting && s.granted.Len() <= n.running && s.doers <= n.queued+n.blocked, "a count is too high")
	p.assert(s.contested.Load() == (n.working > 1), "workers do not know whether they have rivals")
	p.assert(p.stop != stopped || !s.reaper.IsSet() && !s.patrol.IsSet() && (s.tuner == nil || !s.tuner.Armed()), "a timer outlives it")
	p.assert(len(s.spareSets) == 0 || s.spareSets[len(s.spareSets)-1].helpers == 0, "a set that is in use is spare")
	p.assert(s.lessee == nil || s.tuner == nil || !s.tuner.Listening(), "a lease hides tasks from the tuner")
	p.check()
}

// check checks p, and its sub-pools unless they are many.
func (p *Pool) check() {
	onRing := p.ring.Len()
	wanted := p.ready+p.knockers > 0
	p.assert(p.hasOwnWork || !wanted, "it has work and does not know")
	p.assert(!p.hasOwnWork || wanted || onRing+p.n.running+p.n.waiting > 0, "it has no work and does not know")
	p.assert(p.share == nil || p.share.Knows(p.hasOwnWork, p.wantsSlot()), "a policy is out of date")
	p.assert(p.room <= 0 || p.stop == open && p.room-max(p.free(), 0) <= p.cfg.QueueSize-p.inLanes, "it offers room that it lacks")
	p.assert(p.cfg.MaxQueueDelay == 0 || p.expiry.IsSet() || p.inLanes == 0 && !p.hasOwnWork, "nothing will find its stale tasks")
	p.assert(!p.empty() || (p.whole == nil || p.whole.waits.Len() == 0) && (!p.closing || p.stop == stopped), "it is empty and has not said so")
	p.assert(p.stop != abandoned || p.spare() < 0, "it has given up and may start a task")
	p.assert(p.loose == nil || p.loose.running == 0, "it counts tasks that will never be counted out")
	if gate := p.ring.Gate(); gate > 0 {
		s, first := p.s, p.line.Top()
		rivals := s.exactShares && s.root.n.working > 0 && (s.root.n.working > 1 || !p.hasOwnWork)
		p.assert(p.spare() >= 0 && !rivals && (first == nil || !first.begun()) && !p.slots.Claimed() && !p.crowded(), "its gate is open to slots that others should have")
		p.assert(s.tuner == nil || !s.tuner.Listening(), "its gate hides tasks from the tuner")
		p.assert(gate <= p.barrier() || p.cfg.LIFO && gate != noBarrier, "its gate lets the ring pass the line")
	}
	if p.subs.Len() <= 8 {
		for sub := range p.subs.All() {
			sub.check()
		}
	}
}

func (p *Pool) assert(ok bool, otherwise string) {
	if !ok {
		panic(fmt.Sprintf("workpool: internal error in pool %q: %s; its counts are %+v", p.Path, otherwise, p.n))
	}
}
