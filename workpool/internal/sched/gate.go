package sched

import "math"

// A pool's gate is the position on its ring up to which a worker that has finished a
// task may keep its slot and pop another. It is shut when it is at 0.

// noBarrier is the barrier while nothing is in line.
const noBarrier = math.MaxUint64

// barrier returns the position on the ring of the first task that came after
// the first in line.
func (p *Pool) barrier() uint64 {
	if e := p.line.Front(); e != nil {
		return e.queued
	}
	return noBarrier
}

// openGate lets the workers that have slots in p pop its ring without the lock,
// if nothing has a better claim to their slots. A task of p has just started,
// so p is neither paused nor over a limit.
func (p *Pool) openGate() {
	s := p.s
	rivals := s.root.n.working
	if p.hasOwnWork {
		rivals--
	}
	if s.claims.Len() > 0 || len(p.begun) > 0 || p.crowded() || s.exactShares && rivals > 0 || s.tuner != nil && s.tuner.open {
		return
	}
	if barrier := p.barrier(); p.ring.Gate() != barrier {
		p.ring.SetGate(barrier)
		include(&s.gates, &p.gate, p, true)
	}
}

// shutGate sends p's workers to the lock for their next tasks.
func (p *Pool) shutGate() {
	if p.gate.Linked() {
		p.gate.Remove()
		p.ring.SetGate(0)
	}
}

func (s *scheduler) shutGates() {
	for s.gates.Len() > 0 {
		s.gates.Front().shutGate()
	}
}
